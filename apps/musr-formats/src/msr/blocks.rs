//! A file's text goes in; its lines come out, sorted into blocks and without the blank ones and comments.

use std::path::Path;

use super::line::{Line, Notes, digits, is_blank, split, suggestion};
use super::statistic::is_sector;
use super::text;
use crate::{Error, Result};

/// The words that open a block.
pub(super) const NAMES: [&str; 9] =
    ["FITPARAMETER", "THEORY", "FUNCTIONS", "GLOBAL", "RUN", "COMMANDS", "FOURIER", "PLOT", "STATISTIC"];

const MAX_RUNS: usize = 20_000;
const MAX_PLOTS: usize = 1000;

/// The lines of each block, its heading first. A block that the file lacks is empty.
#[derive(Default)]
pub(super) struct Blocks<'a> {
    pub title: &'a str,
    pub parameters: Vec<Line<'a>>,
    pub theory: Vec<Line<'a>>,
    pub functions: Vec<Line<'a>>,
    pub global: Vec<Line<'a>>,
    pub runs: Vec<Vec<Line<'a>>>,
    pub commands: Vec<Line<'a>>,
    pub fourier: Vec<Line<'a>>,
    pub plots: Vec<Vec<Line<'a>>>,
    pub statistic: Vec<Line<'a>>,
}

/// The block that `line` opens, if it stands in the block `within`. FOURIER's `plot POWER` and STATISTIC's
/// `run block 1` open none.
fn heading(line: Line, within: Option<&str>) -> Option<&'static str> {
    let word = line.keyword().trim_end_matches([':', '-']);
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
    let name = NAMES.into_iter().find(|&name| {
        name.eq_ignore_ascii_case(word) || (name != "RUN" && name.eq_ignore_ascii_case(singular))
    })?;
    let next = split(line.text, 0).0.get(1).copied();
    let is_content = match (name, within) {
        ("PLOT", Some("FOURIER")) => next.is_some_and(|word| digits(word).is_none()),
        ("RUN", Some("STATISTIC")) => next.is_some_and(|word| word.eq_ignore_ascii_case("block")),
        _ => false,
    };
    (!is_content).then_some(name)
}

/// Whether `line` is nearly the heading of a block that shapes the fit. Its lines would count as the last block's.
fn is_misspelt_heading(line: Line) -> bool {
    let names = ["FITPARAMETER", "THEORY", "FUNCTIONS", "GLOBAL", "COMMANDS"];
    matches!(split(line.text, 0).0[..], [word] if word.len() > 4 && !suggestion(word, names).is_empty())
}

impl<'a> Blocks<'a> {
    pub fn split(text: &'a str, path: &'a Path, notes: &mut Notes) -> Result<Blocks<'a>> {
        let mut lines = (1..).zip(text::lines(text)).map(|(number, (text, _))| Line { path, number, text });
        let first = lines.next().ok_or_else(|| Error::new(path, "the file is empty"))?;
        let mut blocks = Blocks { title: first.text.trim(), ..Blocks::default() };
        let mut within = None;
        for line in lines {
            let start = line.text.trim_start_matches(is_blank);
            let is_result = within == Some("STATISTIC") && is_sector(start);
            if start.is_empty() || (start.starts_with('#') && !is_result) {
                continue;
            }
            if let Some(name) = heading(line, within) {
                blocks.open(name, line, notes)?;
                within = Some(name);
            } else if is_misspelt_heading(line) {
                return Err(line.unknown("the name of a block", []));
            }
            match within {
                Some(name) => blocks.last(name).push(line),
                None => notes.add(line.error("this line stands before the first block, and is ignored")),
            }
        }

        if blocks.parameters.is_empty() && heading(first, None) == Some("FITPARAMETER") {
            return Err(first.error("the first line is the title; FITPARAMETER comes after it"));
        }
        let sizes = [
            ("FITPARAMETER", blocks.parameters.len()),
            ("THEORY", blocks.theory.len()),
            ("RUN", blocks.runs.len()),
        ];
        match sizes.into_iter().find(|&(_, size)| size == 0) {
            Some((name, _)) => Err(Error::new(path, format!("there is no {name} block"))),
            None => Ok(blocks),
        }
    }

    fn open(&mut self, name: &str, line: Line, notes: &mut Notes) -> Result<()> {
        let (list, most) = match name {
            "RUN" => (&mut self.runs, MAX_RUNS),
            "PLOT" => (&mut self.plots, MAX_PLOTS),
            _ => {
                if !matches!(name, "FOURIER" | "STATISTIC") {
                    if let Some(first) = self.last(name).first() {
                        return Err(
                            line.error(format!("a {name} block has begun already, in line {}", first.number))
                        );
                    }
                    line.take::<0>(&line.values(0)?, "", notes)?;
                }
                return Ok(());
            }
        };
        if list.len() == most {
            return Err(line.error(format!("a file may have at most {most} {name} blocks")));
        }
        list.push(Vec::new());
        Ok(())
    }

    /// The block of this name that was opened last.
    fn last(&mut self, name: &str) -> &mut Vec<Line<'a>> {
        match name {
            "FITPARAMETER" => &mut self.parameters,
            "THEORY" => &mut self.theory,
            "FUNCTIONS" => &mut self.functions,
            "GLOBAL" => &mut self.global,
            "RUN" => self.runs.last_mut().expect("the block is open"),
            "COMMANDS" => &mut self.commands,
            "FOURIER" => &mut self.fourier,
            "PLOT" => self.plots.last_mut().expect("the block is open"),
            _ => &mut self.statistic,
        }
    }
}
