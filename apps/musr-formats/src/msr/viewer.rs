//! PLOT: lines go in; what a plot needs comes out. A bad line is only noted, since no fit needs it.

use super::line::{Line, MAX_WHOLE, Notes, Scope, numbered, quoted};
use super::{Phase, Plot, RunBlock, Unit};
use crate::{Error, Result};

const PLOT: [&str; 11] = [
    "runs",
    "range",
    "sub_ranges",
    "use_fit_ranges",
    "view_packing",
    "lifetimecorrection",
    "logx",
    "logy",
    "rrf_freq",
    "rrf_phase",
    "rrf_packing",
];

/// Reads each line after the heading, and turns its errors into notes.
pub(super) fn each(
    block: &[Line],
    notes: &mut Notes,
    mut read: impl FnMut(Line, &str, &[&str]) -> Result<()>,
) {
    for &line in &block[1..] {
        let keyword = line.keyword().to_ascii_lowercase();
        if let Err(error) = line.values(0).and_then(|words| read(line, &keyword, &words)) {
            notes.add(Error { cause: format!("this line is ignored: {}", error.cause), ..error });
        }
    }
}

pub(super) fn plot(block: &[Line], runs: &[RunBlock], scope: Scope, notes: &mut Notes) -> Plot {
    let mut plot = Plot { runs: (0..runs.len()).collect(), line: block[0].number, ..Plot::default() };
    // `sub_ranges` has a pair for each run, so `runs` is read first, wherever it stands.
    let mut block = block.to_vec();
    block[1..].sort_by_key(|line| !line.keyword().eq_ignore_ascii_case("runs"));
    each(&block, notes, |line, keyword, words| {
        let packing = || line.whole(only(line, words)?, "the packing", 1..=MAX_WHOLE).map(Some);
        match keyword {
            "runs" => plot.runs = drawn(line, words, runs.len())?,
            "range" => (plot.x_ranges, plot.y_range) = ranges(line, words, 1)?,
            "sub_ranges" => (plot.x_ranges, plot.y_range) = ranges(line, words, plot.runs.len())?,
            "use_fit_ranges" => {
                plot.y_range = ranges(line, words, 0)?.1.or(plot.y_range);
                plot.use_fit_ranges = true;
            }
            "view_packing" => plot.view_packing = packing()?,
            "rrf_packing" => plot.rrf_packing = packing()?,
            "lifetimecorrection" => plot.lifetime_correction = true,
            "logx" => plot.log_x = true,
            "logy" => plot.log_y = true,
            "rrf_freq" => {
                let [value, name] = words else { return Err(line.error("it needs a value and a unit")) };
                plot.rrf_frequency = Some(if name.eq_ignore_ascii_case("kHz") {
                    (line.real(value)? / 1e3, Unit::Megahertz)
                } else {
                    (line.real(value)?, unit(line, name)?)
                });
            }
            "rrf_phase" => {
                let word = only(line, words)?;
                plot.rrf_phase = Some(match numbered(word, "par") {
                    Some(number) => Phase::Parameter(line.parameter(number, scope.parameters)?),
                    None => Phase::Degrees(line.real(word)?),
                });
            }
            _ => return Err(line.unknown("a keyword of PLOT", PLOT)),
        }
        Ok(())
    });
    plot.lifetime_correction |= plot.runs.iter().any(|&run| runs[run].lifetime_correction);
    plot
}

pub(super) fn only<'a>(line: Line, words: &[&'a str]) -> Result<&'a str> {
    if let [word] = words { Ok(word) } else { Err(line.error("it needs one value")) }
}

pub(super) fn unit(line: Line, word: &str) -> Result<Unit> {
    match word.to_ascii_lowercase().as_str() {
        "mhz" => Ok(Unit::Megahertz),
        "mc/s" | "mc" => Ok(Unit::Angular),
        "gauss" | "g" => Ok(Unit::Gauss),
        "tesla" | "t" => Ok(Unit::Tesla),
        _ => Err(line.error(format!("{} is none of Gauss, Tesla, MHz and Mc/s", quoted(word)))),
    }
}

/// Numbers and ranges like `1 3-5`, of RUN blocks among `count`.
fn drawn(line: Line, words: &[&str], count: usize) -> Result<Vec<usize>> {
    let mut runs = Vec::new();
    for word in words.iter().flat_map(|word| word.split(',')).filter(|word| !word.is_empty()) {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let first = line.whole(first, "a RUN block's number", 1..=count)?;
        runs.extend(first - 1..line.whole(last, "a RUN block's number", first..=count)?);
        if runs.len() > count {
            return Err(line.error("it names a RUN block twice"));
        }
    }
    if runs.is_empty() { Err(line.error("it names no RUN block")) } else { Ok(runs) }
}

type Range = (f64, f64);

/// `count` ranges of x, and perhaps one of y.
pub(super) fn ranges(line: Line, words: &[&str], count: usize) -> Result<(Vec<Range>, Option<Range>)> {
    if words.len() != 2 * count && words.len() != 2 * count + 2 {
        return Err(line.error(format!("it needs {} or {} numbers", 2 * count, 2 * count + 2)));
    }
    let mut ranges: Vec<Range> = line.reals(words)?.chunks(2).map(|pair| (pair[0], pair[1])).collect();
    if let Some((low, high)) = ranges.iter().find(|(low, high)| low >= high) {
        return Err(line.error(format!("the range from {low} to {high} is empty")));
    }
    let y = if ranges.len() > count { ranges.pop() } else { None };
    Ok((ranges, y))
}
