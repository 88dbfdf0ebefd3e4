//! Changes go in; the file's bytes come out. A line that no change touches keeps its bytes, and one that is
//! rewritten keeps its comment and its ending.

use std::collections::BTreeMap;
use std::path::Path;

use super::line::{is_blank, quoted, split};
use super::parameters::{exact, fixed};
use super::{Msr, Source, Statistic, text};
use crate::{Error, Result};

const ESTIMATE: &str = "# estimated bkg:";

/// What a RUN block left open, and the data settled. `None` leaves a line as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// For each source, its `t0` or `addt0` values in the file's order.
    pub t0: Vec<Option<Vec<f64>>>,
    /// `data`, for each group.
    pub data: Option<Vec<[usize; 2]>>,
    /// `background`, for each group.
    pub background: Option<Vec<[usize; 2]>>,
    /// The background of each group, where it was estimated from a range of bins.
    pub estimated_background: Vec<f64>,
}

/// A line that is added. Those that follow the same line come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Added {
    T0(usize),
    Background,
    Data,
    Statistic(usize),
}

/// Changes to a [`Msr`]. A later one replaces an earlier one of the same line.
#[derive(Clone, Debug)]
pub struct Edit<'a> {
    msr: &'a Msr,
    /// Each line's text and ending.
    lines: Vec<(&'a str, &'a str)>,
    /// By line number. `None` removes the line.
    changed: BTreeMap<usize, Option<String>>,
    /// By the number of the line that they follow.
    added: BTreeMap<(usize, Added), String>,
    /// The first change that a file cannot hold.
    fault: Option<Error>,
}

impl Msr {
    /// Starts a changed copy of the file.
    pub fn edit(&self) -> Edit<'_> {
        let lines = text::lines(&self.text).collect();
        Edit { msr: self, lines, changed: BTreeMap::new(), added: BTreeMap::new(), fault: None }
    }
}

impl<'a> Edit<'a> {
    /// Sets the title. Line breaks and other control characters become blanks.
    pub fn title(&mut self, title: &str) {
        let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}');
        self.changed.insert(1, Some(title.replace(breaks, " ").trim().into()));
    }

    /// Writes a parameter's result, rounded by its errors, and a phase less its whole turns. After MINOS,
    /// `error` is the negative one. An `error` of 0 fixes the parameter, which then keeps every digit.
    pub fn result(&mut self, index: usize, value: f64, error: f64, positive_error: Option<f64>) {
        self.result_within(index, value, error, positive_error, f64::INFINITY);
    }

    /// The same, with further decimals if rounding would move the value by more than `slack`.
    pub fn result_within(
        &mut self,
        index: usize,
        value: f64,
        error: f64,
        positive_error: Option<f64>,
        slack: f64,
    ) {
        let value = if error == 0.0 { value } else { self.msr.reduced(index, value) };
        let words = self.msr.parameters[index].rounded(value, error, positive_error, slack);
        self.parameter(index, &[value, error, positive_error.unwrap_or(0.0)], words);
    }

    /// Sets where a parameter starts, with every digit.
    pub fn start(&mut self, index: usize, value: f64, step: f64) {
        self.parameter(index, &[value, step], [exact(value), exact(step), "none".into()]);
    }

    fn parameter(&mut self, index: usize, numbers: &[f64], words: [String; 3]) {
        let parameter = &self.msr.parameters[index];
        if let Some(number) = numbers.iter().find(|number| !number.is_finite()) {
            self.refuse(
                parameter.line,
                format!("{number} cannot be written for {}", quoted(&parameter.name)),
            );
        }
        let line = parameter.line(index, words) + self.remark(parameter.line, 1);
        self.changed.insert(parameter.line, Some(line));
    }

    /// Names another data file in RUN block `run`: in its RUN line if `index` is 0, and else in an ADDRUN.
    pub fn source(&mut self, run: usize, index: usize, source: &Source) {
        let line = self.msr.runs[run].sources[index].line;
        let Source { name, beamline, institute, format, .. } = source;
        let code =
            format!("{} {name} {beamline} {institute} {format}", if index == 0 { "RUN" } else { "ADDRUN" });
        let reads_back = split(&code, 1).0[1..] == [name, beamline, institute, format.name()];
        if !reads_back || code.contains(char::is_control) {
            let cause = "cannot be written here: a name has no blanks, and does not start with `#` or `(`";
            self.refuse(line, format!("{} {cause}", quoted(name)));
        } else if !self.msr.encoding.holds(&code) {
            self.refuse(
                line,
                format!("{} cannot be written in Latin-1; save this file as UTF-8", quoted(name)),
            );
        }
        self.changed.insert(line, Some(with_remark(code, self.remark(line, 1))));
    }

    /// Stores what was found in RUN block `run`. New lines go above `fit`, or else at the block's end.
    pub fn found(&mut self, run: usize, found: &Found) {
        let (block, places) = (&self.msr.runs[run], &self.msr.places[run]);
        let t0 = |source: usize| found.t0.get(source).cloned().flatten();
        if let Some(values) = t0(0) {
            self.store(run, places.t0, Added::T0(0), t0_line("t0", &values));
        }
        // A block has an `addt0` line for every ADDRUN, or for none.
        if found.t0.iter().skip(1).any(Option::is_some) {
            for (source, given) in block.t0.iter().enumerate().skip(1) {
                let values = t0(source).unwrap_or_else(|| given.iter().map(|t0| t0.value).collect());
                if values.is_empty() {
                    self.refuse(block.sources[source].line, "this ADDRUN's t0 is not known".into());
                }
                self.store(
                    run,
                    places.addt0.get(source - 1).copied(),
                    Added::T0(source),
                    t0_line("addt0", &values),
                );
            }
        }
        if let Some(ranges) = &found.data {
            self.store(run, places.data, Added::Data, keyword_line("data", ranges.as_flattened()));
        }
        self.background(run, found);
    }

    fn background(&mut self, run: usize, found: &Found) {
        let places = &self.msr.places[run];
        let code = match (&found.background, places.background) {
            (Some(ranges), _) => keyword_line("background", ranges.as_flattened()),
            (None, Some(line)) if !found.estimated_background.is_empty() => {
                keyword_line("background", &split(self.lines[line - 1].0, 0).0[1..])
            }
            _ => return,
        };
        // The user's own comment stays, whether it stands before the estimate or after it.
        let remark = places.background.map_or("", |line| self.remark(line, 0));
        let (before, after) = remark.split_once(ESTIMATE).unwrap_or((remark, ""));
        let after = without_number(after);
        let after = after.strip_prefix("/ ").map_or(after, without_number);
        let decimals =
            if found.estimated_background.first().is_some_and(|&level| level >= 1e3) { 2 } else { 4 };
        let levels: Vec<String> =
            found.estimated_background.iter().map(|&level| fixed(level, decimals)).collect();
        let estimate = match (levels.is_empty(), after.is_empty()) {
            (true, true) => String::new(),
            (true, false) => "#".into(),
            (false, _) => format!("{ESTIMATE} {}", levels.join(" / ")),
        };
        let parts: Vec<&str> =
            [before.trim_end(), &estimate, after].into_iter().filter(|s| !s.is_empty()).collect();
        let line = with_remark(code, &parts.join(" "));
        match places.background {
            Some(number) => _ = self.changed.insert(number, Some(line)),
            None => _ = self.added.insert((places.anchor, Added::Background), line),
        }
    }

    /// Replaces the results in the STATISTIC block, which is added if the file has none.
    pub fn statistic(&mut self, statistic: &Statistic) {
        self.added.retain(|(_, kind), _| !matches!(kind, Added::Statistic(_)));
        let mut lines = statistic.results(self.msr.settings.likelihood);
        let after = if let Some((&heading, results)) = self.msr.statistic.split_first() {
            let old = self.lines[heading - 1].0;
            let comment = old.find('#').map_or("", |start| &old[start..]);
            self.changed.insert(heading, Some(with_remark(statistic.heading(), comment)));
            self.changed.extend(results.iter().map(|&line| (line, None)));
            heading
        } else {
            lines.splice(0..0, ["#".repeat(63), statistic.heading()]);
            self.lines.len()
        };
        self.added
            .extend(lines.into_iter().enumerate().map(|(i, line)| ((after, Added::Statistic(i)), line)));
    }

    /// The changed file.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        let mut out = String::with_capacity(self.msr.text.len() + 256);
        let mut added = self.added.iter().peekable();
        let mut ending = "\n";
        for (number, &(text, own_ending)) in (1..).zip(&self.lines) {
            let is_followed = added.peek().is_some_and(|((after, _), _)| *after == number);
            if !own_ending.is_empty() {
                ending = own_ending;
            }
            if let Some(text) = self.changed.get(&number).map_or(Some(text), Option::as_deref) {
                out.extend([text, if is_followed { ending } else { own_ending }]);
            }
            while let Some((_, text)) = added.next_if(|((after, _), _)| *after == number) {
                out.extend([text, ending]);
            }
        }
        Ok(self.msr.encoding.encode(&out))
    }

    /// The changed file, read again as if it lay at `path`.
    pub fn parse(&self, path: &Path) -> Result<Msr> {
        Msr::parse(&self.bytes()?, path)
    }

    /// Rewrites the block's `own` line, or adds one if it has none.
    fn store(&mut self, run: usize, own: Option<usize>, kind: Added, code: String) {
        match own {
            Some(line) => _ = self.changed.insert(line, Some(with_remark(code, self.remark(line, 0)))),
            None => _ = self.added.insert((self.msr.places[run].anchor, kind), code),
        }
    }

    /// The note or comment that ends a line.
    fn remark(&self, line: usize, names: usize) -> &'a str {
        split(self.lines[line - 1].0, names).1.trim_end_matches(is_blank)
    }

    fn refuse(&mut self, line: usize, cause: String) {
        self.fault.get_or_insert(Error::at(&self.msr.path, line, cause));
    }
}

/// `text` without its first word, if that is a number.
fn without_number(text: &str) -> &str {
    let text = text.trim_start();
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    if word.parse::<f64>().is_ok() { rest.trim_start() } else { text }
}

fn with_remark(code: String, remark: &str) -> String {
    if remark.is_empty() { code } else { format!("{code}   {remark}") }
}

fn keyword_line(keyword: &str, values: &[impl ToString]) -> String {
    values.iter().fold(format!("{keyword:<16}"), |line, value| format!("{line}{:<7} ", value.to_string()))
}

/// A whole t0 is written with `.0`, and any other with every digit.
fn t0_line(keyword: &str, values: &[f64]) -> String {
    keyword_line(keyword, &values.iter().map(|t0| format!("{t0:?}")).collect::<Vec<_>>())
}
