//! A file's text goes in; its lines come out, sorted into blocks and without the blank ones and comments.

use std::path::Path;

use super::line::{Line, Notes, digits, is_blank, split, suggestion};
use super::statistic::SECTOR;
use crate::{Error, Result, text};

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

/// The block that `line` opens, if it stands in the block `within`.
fn heading(line: Line, within: Option<&str>) -> Option<&'static str> {
    let word = line.keyword().trim_end_matches([':', '-']);
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
    let name = NAMES.into_iter().find(|&name| {
        name.eq_ignore_ascii_case(word) || (name != "RUN" && name.eq_ignore_ascii_case(singular))
    })?;
    // FOURIER has a keyword `plot`, which a word follows in place of a number.
    let is_keyword = (name, within) == ("PLOT", Some("FOURIER"))
        && split(line.text, 0).0.get(1).is_some_and(|word| digits(word).is_none());
    (!is_keyword).then_some(name)
}

impl<'a> Blocks<'a> {
    pub fn split(text: &'a str, path: &'a Path, notes: &mut Notes) -> Result<Blocks<'a>> {
        let mut lines = (1..).zip(text::lines(text)).map(|(number, (text, _))| Line { path, number, text });
        let first = lines.next().ok_or_else(|| Error::new(path, "the file is empty"))?;
        let mut blocks = Blocks { title: first.text.trim(), ..Blocks::default() };
        let (mut within, mut misspelt) = (None, None);
        for line in lines {
            let start = line.text.trim_start_matches(is_blank);
            let is_result = within == Some("STATISTIC") && start.starts_with(SECTOR);
            if start.is_empty() || (start.starts_with('#') && !is_result) {
                continue;
            }
            if let Some(name) = heading(line, within) {
                blocks.open(name, line, notes)?;
                within = Some(name);
            }
            if let Some(name) = within {
                blocks.last(name).push(line);
            } else if !notes.is_full() {
                if misspelt.is_none() && !suggestion(line.keyword(), ["FITPARAMETER"]).is_empty() {
                    misspelt = Some(line.unknown("the name of a block", []));
                }
                notes.add(line.error("this line stands before the first block, and is ignored"));
            }
        }

        let missing = |name: &str| Error::new(path, format!("there is no {name} block"));
        if blocks.parameters.is_empty() {
            return Err(match heading(first, None) {
                Some("FITPARAMETER") => {
                    first.error("the first line is the title; FITPARAMETER comes after it")
                }
                _ => misspelt.unwrap_or_else(|| missing("FITPARAMETER")),
            });
        }
        // A misspelt heading leaves its lines in the block above, which is the better place to report it.
        for (name, is_absent) in [("THEORY", blocks.theory.is_empty()), ("RUN", blocks.runs.is_empty())] {
            if is_absent {
                let above = [&blocks.parameters, &blocks.theory, &blocks.functions, &blocks.global];
                let is_near =
                    |line: &&Line| !line.text.contains('=') && !suggestion(line.keyword(), [name]).is_empty();
                let meant = above.into_iter().flatten().find(is_near);
                return Err(
                    meant.map_or_else(|| missing(name), |line| line.unknown("the name of a block", []))
                );
            }
        }
        Ok(blocks)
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
