//! COMMANDS: lines go in; the [`Command`]s in their order, and the [`Settings`], come out.

use super::line::{Line, Notes, digits, has_decimal_comma, quoted, suggestion};
use super::{BackEnd, Command, Given, Parameter, RunBlock, Settings};
use crate::Result;

const MAX_LINES: usize = 1000;
const MAX_POINTS: usize = 10_000;

/// Of a scan or a contour, as in Minuit2.
const DEFAULT_POINTS: usize = 41;

const PLAIN: [(&str, Command); 8] = [
    ("MINIMIZE", Command::Minimize),
    ("MIGRAD", Command::Migrad),
    ("SIMPLEX", Command::Simplex),
    ("HESSE", Command::Hesse),
    ("MINOS", Command::Minos),
    ("SAVE", Command::Save),
    ("RESTORE", Command::Restore),
    ("MNPLOT", Command::Plot),
];

const BACK_ENDS: [(&str, BackEnd); 4] = [
    ("OpenMP", BackEnd::OpenMp),
    ("CUDA", BackEnd::Cuda),
    ("OpenCL-CPU", BackEnd::OpenClCpu),
    ("OpenCL-GPU", BackEnd::OpenClGpu),
];

/// The commands that `Reader::read` takes one by one.
const OTHERS: [&str; 11] = [
    "FIX",
    "RELEASE",
    "FIT_RANGE",
    "SCAN",
    "CONTOURS",
    "SECTOR",
    "MAX_LIKELIHOOD",
    "CHI_SQUARE",
    "SCALE_N0_BKG",
    "STRATEGY",
    "PRINT_LEVEL",
];

/// musrfit accepts these, and does nothing.
const IDLE: [&str; 5] = ["EIGEN", "INTERACTIVE", "MACHINE_PRECISION", "USER_COVARIANCE", "USER_PARAM_STATE"];

pub(super) fn parse(
    block: &[Line],
    parameters: &[Parameter],
    runs: &[RunBlock],
    notes: &mut Notes,
) -> Result<(Vec<Given<Command>>, Settings)> {
    if let Some(line) = block.get(MAX_LINES + 1) {
        return Err(line.error(format!("COMMANDS may have at most {MAX_LINES} lines")));
    }
    let mut reader = Reader {
        names: Names::new(parameters),
        runs: runs.len(),
        notes,
        settings: Settings::default(),
        likelihood: None,
        chi_square: None,
        scale: None,
        strategy: None,
    };
    let mut commands = Vec::new();
    for &line in block.iter().skip(1) {
        commands.extend(reader.read(line)?.map(|command| line.given(command)));
    }

    let Reader { mut settings, likelihood, chi_square, .. } = reader;
    if let Some(line) = likelihood {
        settings.likelihood = runs.iter().all(|run| run.fit_type.has_counts());
        if !settings.likelihood {
            notes.add(
                line.error("MAX_LIKELIHOOD needs fit type 0 or 4 in every block, so chi-square is used"),
            );
        } else if let Some(line) = chi_square {
            notes.add(line.error("CHI_SQUARE has no effect beside MAX_LIKELIHOOD"));
        }
    }
    Ok((commands, settings))
}

/// The parameters by name.
struct Names<'a> {
    parameters: &'a [Parameter],
    /// Each name in lower case, and its index, sorted.
    folded: Vec<(String, usize)>,
}

impl<'a> Names<'a> {
    fn new(parameters: &'a [Parameter]) -> Names<'a> {
        let mut folded: Vec<_> = parameters.iter().map(|p| p.name.to_ascii_lowercase()).zip(0..).collect();
        folded.sort();
        Names { parameters, folded }
    }

    /// The parameter with this number or name. Letter case matters only where names differ by nothing else.
    fn find(&self, line: Line, word: &str) -> Result<usize> {
        if let Some(number) = digits(word) {
            return line.parameter(number, self.parameters.len());
        }
        let key = word.to_ascii_lowercase();
        let alike = &self.folded[self.folded.partition_point(|(name, _)| *name < key)..];
        let alike = &alike[..alike.partition_point(|(name, _)| *name == key)];
        let found = alike.iter().find(|&&(_, index)| alike.len() == 1 || self.parameters[index].name == word);
        found.map(|&(_, index)| index).ok_or_else(|| {
            let hint = suggestion(word, self.parameters.iter().map(|parameter| parameter.name.as_str()));
            line.error(format!("no parameter is called {}{hint}", quoted(word)))
        })
    }
}

struct Reader<'a, 'n> {
    names: Names<'a>,
    runs: usize,
    notes: &'n mut Notes,
    settings: Settings,
    likelihood: Option<Line<'a>>,
    chi_square: Option<Line<'a>>,
    scale: Option<Line<'a>>,
    strategy: Option<Line<'a>>,
}

impl<'a> Reader<'a, '_> {
    fn read(&mut self, line: Line<'a>) -> Result<Option<Command>> {
        let keyword = line.keyword().to_ascii_uppercase();
        let takes_names = matches!(keyword.as_str(), "FIX" | "RELEASE" | "CONTOURS");
        let words = line.values(if takes_names { usize::MAX } else { 0 })?;
        if let Some(word) = words.iter().find(|word| !takes_names && has_decimal_comma(word)) {
            let word = quoted(word);
            return Err(
                line.error(format!("{word} is ambiguous: write a decimal point, or a blank after the comma"))
            );
        }
        let words: Vec<&str> =
            words.iter().flat_map(|word| word.split(',')).filter(|word| !word.is_empty()).collect();
        if let Some((_, command)) = PLAIN.into_iter().find(|(name, _)| *name == keyword) {
            line.take::<0>(&words, "", self.notes)?;
            return Ok(Some(command));
        }
        Ok(Some(match keyword.as_str() {
            "FIX" => Command::Fix(self.parameters(line, &words)?),
            "RELEASE" => Command::Release(self.parameters(line, &words)?),
            "FIT_RANGE" => self.fit_range(line, &words)?,
            "SCAN" => self.scan(line, &words)?,
            "CONTOURS" => self.contours(line, &words)?,
            _ => return self.set(line, &keyword, &words).map(|()| None),
        }))
    }

    fn set(&mut self, line: Line<'a>, keyword: &str, words: &[&'a str]) -> Result<()> {
        if let Some(&(_, back_end)) = BACK_ENDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(keyword)) {
            if let Some(other) = self.settings.back_end.filter(|other| other.value != back_end) {
                self.notes.add(line.error(format!("this back end replaces that of line {}", other.line)));
            }
            self.settings.back_end = Some(line.given(back_end));
            return line.take::<0>(words, "", self.notes).map(drop);
        }
        match keyword {
            "MAX_LIKELIHOOD" | "CHI_SQUARE" => {
                line.take::<0>(words, "", self.notes)?;
                *if keyword == "CHI_SQUARE" { &mut self.chi_square } else { &mut self.likelihood } =
                    Some(line);
            }
            "SCALE_N0_BKG" => {
                let scale = self.choice(line, words, &["FALSE", "TRUE"], "TRUE or FALSE")? == 1;
                if let Some(other) = self.scale.replace(line).filter(|_| scale != self.settings.scale_n0_bkg)
                {
                    return Err(line.error(format!("this contradicts line {}", other.number)));
                }
                self.settings.scale_n0_bkg = scale;
            }
            "STRATEGY" => {
                let strategy =
                    self.choice(line, words, &["0", "1", "2", "LOW", "DEFAULT", "HIGH"], "0, 1 or 2")? % 3;
                if let Some(other) =
                    self.strategy.replace(line).filter(|_| strategy != self.settings.strategy)
                {
                    let cause =
                        format!("a fit has one strategy, so this replaces that of line {}", other.number);
                    self.notes.add(line.error(cause));
                }
                self.settings.strategy = strategy;
            }
            "PRINT_LEVEL" => {
                self.settings.print_level =
                    Some(self.choice(line, words, &["0", "1", "2", "3"], "0, 1, 2 or 3")?);
            }
            "SECTOR" => {
                if words.is_empty() || self.settings.sectors.len() + words.len() > MAX_LINES {
                    return Err(line.error(format!("SECTOR needs from 1 to {MAX_LINES} times")));
                }
                self.settings.sectors.extend(line.reals(words)?.into_iter().map(|time| line.given(time)));
            }
            "SET" if words.join(" ").eq_ignore_ascii_case("BATCH") => {}
            "END" if words.join(" ").eq_ignore_ascii_case("RETURN") => {}
            _ if IDLE.contains(&keyword) => self.notes.add(line.error(format!("{keyword} has no effect"))),
            _ => {
                let named = PLAIN.map(|(name, _)| name).into_iter().chain(BACK_ENDS.map(|(name, _)| name));
                return Err(line.unknown("a command", named.chain(OTHERS)));
            }
        }
        Ok(())
    }

    /// Which of `options` the line's one word is.
    fn choice(&mut self, line: Line<'a>, words: &[&'a str], options: &[&str], usage: &str) -> Result<u8> {
        let [word] = line.take(words, usage, self.notes)?;
        let found = (0..).zip(options).find(|(_, option)| option.eq_ignore_ascii_case(word));
        let cause = || format!("{} needs {usage}, not {}", quoted(line.keyword()), quoted(word));
        found.map(|(index, _)| index).ok_or_else(|| line.error(cause()))
    }

    fn parameters(&self, line: Line, words: &[&str]) -> Result<Vec<usize>> {
        if words.is_empty() {
            return Err(line.error(format!("{} needs parameters, by number or name", quoted(line.keyword()))));
        }
        words.iter().map(|word| self.names.find(line, word)).collect()
    }

    fn fit_range(&self, line: Line, words: &[&str]) -> Result<Command> {
        match words.as_chunks() {
            ([], [word]) if word.eq_ignore_ascii_case("RESET") => Ok(Command::ResetFitRange),
            (&[pair], []) => Ok(Command::FitRange(vec![line.fit_range(pair)?; self.runs])),
            (pairs, []) if pairs.len() == self.runs => {
                pairs.iter().map(|&pair| line.fit_range(pair)).collect::<Result<_>>().map(Command::FitRange)
            }
            _ => Err(line.error(format!(
                "FIT_RANGE needs RESET, a start and an end, or such a pair for each of the {} RUN blocks",
                self.runs
            ))),
        }
    }

    fn scan(&self, line: Line, words: &[&str]) -> Result<Command> {
        let range = match *words.get(2..).unwrap_or_default() {
            [] => None,
            [low, high] => match (line.real(low)?, line.real(high)?) {
                (0.0, 0.0) => None,
                (low, high) if low < high => Some((low, high)),
                (low, high) => return Err(line.error(format!("a scan cannot run from {low} up to {high}"))),
            },
            _ => return Err(line.error("a scan is written `SCAN [parameter [points [low high]]]`")),
        };
        let parameter = words.first().map(|word| self.names.find(line, word)).transpose()?;
        Ok(Command::Scan { parameter, points: points(line, words.get(1))?, range })
    }

    fn contours(&self, line: Line, words: &[&str]) -> Result<Command> {
        let ([x, y] | [x, y, _]) = words else {
            return Err(line.error("a contour is written `CONTOURS parameter parameter [points]`"));
        };
        let parameters = [self.names.find(line, x)?, self.names.find(line, y)?];
        if parameters[0] == parameters[1] {
            return Err(line.error("a contour needs two different parameters"));
        }
        Ok(Command::Contours { parameters, points: points(line, words.get(2))? })
    }
}

fn points(line: Line, word: Option<&&str>) -> Result<usize> {
    word.map_or(Ok(DEFAULT_POINTS), |word| line.whole(word, "the number of points", 1..=MAX_POINTS))
}
