//! STATISTIC: a fit's scores go in, and the block's lines come out. Old results are found, but never read.

use std::time::{SystemTime, UNIX_EPOCH};

use super::line::{Line, Notes, is_blank, numbered};
use crate::data::date;

const FAILED: &str = "*** FIT DID NOT CONVERGE ***";

/// Starts the lines of a sector. They are comments, because musrfit refuses any other line that it does not know.
const SECTOR: &str = "# sector ";

/// Whether a comment is one of those.
pub(super) fn is_sector(comment: &str) -> bool {
    comment.split_once(", up to ").is_some_and(|(start, _)| numbered(start, SECTOR).is_some())
}

/// The objective over some of the points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// chisq or maxLH.
    pub value: f64,
    /// The same, with the model in place of the data's variance.
    pub expected: Option<f64>,
    /// The degrees of freedom.
    pub ndf: i64,
}

/// The scores of a fit, or of one sector. What is `None` or empty is not written.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// Of all RUN blocks together.
    pub total: Score,
    /// Of each.
    pub blocks: Vec<Score>,
}

/// What the STATISTIC block reports.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
    /// When the fit ended.
    pub time: SystemTime,
    /// `None` if it did not converge.
    pub summary: Option<Summary>,
    /// For each SECTOR, its end and its scores.
    pub sectors: Vec<(f64, Summary)>,
}

/// The numbers of the heading and of the lines of results, which the next fit replaces.
pub(super) fn lines(block: &[Line], notes: &mut Notes) -> Vec<usize> {
    let starts = ["statistic", "chisq", "maxlh", "expected ", "run block", "*** fit", SECTOR];
    let mut numbers = Vec::new();
    for line in block {
        let text = line.text.trim_start_matches(is_blank).to_ascii_lowercase();
        if numbers.is_empty() || starts.iter().any(|start| text.starts_with(start)) {
            numbers.push(line.number);
        } else {
            notes.add(line.error("this line stands in STATISTIC, and is ignored"));
        }
    }
    numbers
}

/// A moment as the heading gives it, in UTC.
pub fn timestamp(time: SystemTime) -> String {
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    date::from_unix(u32::try_from(seconds).unwrap_or(u32::MAX)).unwrap_or("1970-01-01 00:00:00 UTC".into())
}

impl Statistic {
    pub(super) fn heading(&self) -> String {
        format!("STATISTIC --- {}", timestamp(self.time))
    }

    /// The lines below the heading.
    pub(super) fn results(&self, likelihood: bool) -> Vec<String> {
        let name = if likelihood { "maxLH" } else { "chisq" };
        let Some(summary) = &self.summary else { return vec![FAILED.into()] };
        let mut lines: Vec<String> = summary.lines(name).iter().map(|line| format!("  {line}")).collect();
        for (number, (end, summary)) in (1..).zip(&self.sectors) {
            lines.extend(
                summary.lines(name).iter().map(|line| format!("{SECTOR}{number}, up to {end}: {line}")),
            );
        }
        lines
    }
}

impl Summary {
    fn lines(&self, name: &str) -> Vec<String> {
        let Score { value, expected, ndf } = self.total;
        let total = |name: &str, value: f64| match ndf {
            1.. => format!("{name} = {value:.1}, NDF = {ndf}, {name}/NDF = {:.6}", value / ndf as f64),
            _ => format!("{name} = {value:.1}, NDF = {ndf}"),
        };
        let mut lines = vec![total(name, value)];
        lines.extend(expected.map(|value| total(&format!("expected {name}"), value)));
        for (number, block) in (1..).zip(&self.blocks).filter(|(_, block)| block.ndf > 0) {
            let (ndf, reduced) = (block.ndf, block.value / block.ndf as f64);
            lines.push(match block.expected.map(|expected| expected / ndf as f64) {
                Some(expected) => {
                    format!("run block {number}: (NDF/red.{name}/red.{name}_e) = ({ndf}/{reduced:.6}/{expected:.6})")
                }
                None => format!("run block {number}: (NDF/red.{name}) = ({ndf}/{reduced:.6})"),
            });
        }
        lines
    }
}
