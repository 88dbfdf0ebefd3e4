//! The start of a table's text goes in; its first rows, cut with the likeliest delimiter, come out.

use super::cell::{self, Class};
use super::rows::{Row, Splitter, TooLong};
use super::{Decimal, Delimiter, Options};
use std::collections::BTreeMap;

/// A sample ends after this many rows, or after `ENOUGH_CELLS` once it has a header and a few rows.
const ROWS: usize = 128;
const ENOUGH_CELLS: usize = 1 << 14;
/// The table must start within this many bytes.
pub(super) const WINDOW: usize = 16 << 20;

/// A row that is not blank or a comment.
pub(super) struct Line<'a> {
    pub row: Row<'a>,
    pub classes: Vec<Class>,
    /// Whether any cell is a value.
    pub has_value: bool,
    /// The start of the last comment with a letter in it between the line before and this one.
    pub comment_above: Option<usize>,
}

impl Line<'_> {
    /// Whether this is text with the width of `next`, which has values.
    fn heads(&self, next: &Line) -> bool {
        !self.has_value && next.has_value && self.classes.len() == next.classes.len()
    }
}

/// The evidence that lines of one width are the table, weightiest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Tally {
    headed: bool,
    values: usize,
    lines: usize,
    last: usize,
}

/// The first rows of a table under one delimiter.
pub(super) struct Sample<'a> {
    /// `None` if each line is one cell.
    pub delimiter: Option<Delimiter>,
    pub lines: Vec<Line<'a>>,
    /// The number of cells in the lines that are most like a table.
    pub width: usize,
    /// How many lines with values have that number.
    pub support: usize,
}

impl<'a> Sample<'a> {
    pub(super) fn take(
        text: &'a [u8],
        start: usize,
        delimiter: Option<Delimiter>,
    ) -> Result<Sample<'a>, TooLong> {
        let (mut splitter, mut row) = (Splitter::new(text, start, delimiter), Row::default());
        let (mut lines, mut cells, mut comment_above) = (Vec::new(), 0, None);
        while lines.len() < ROWS && (cells < ENOUGH_CELLS || lines.len() < 6) && row.end < start + WINDOW {
            if !splitter.next(&mut row)? {
                break;
            } else if row.comment {
                let line = text[row.start..row.end].trim_ascii();
                let has_letter = line.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
                comment_above = if line[0] == b'#' && has_letter { Some(row.start) } else { comment_above };
            } else if !row.is_blank() {
                let classes: Vec<Class> = row.cells.iter().map(|cell| cell::classify(cell)).collect();
                let has_value = classes.contains(&Class::Value);
                cells += classes.len();
                lines.push(Line {
                    row: row.clone(),
                    classes,
                    has_value,
                    comment_above: comment_above.take(),
                });
            }
        }
        let mut widths: BTreeMap<usize, Tally> = BTreeMap::new();
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.has_value) {
            let tally = widths.entry(line.classes.len()).or_default();
            tally.headed |= lines[..index].last().is_some_and(|above| above.heads(line));
            tally.values += line.classes.iter().filter(|&&class| class == Class::Value).count();
            (tally.lines, tally.last) = (tally.lines + 1, index);
        }
        let (width, Tally { lines: support, .. }) =
            widths.into_iter().max_by_key(|&(_, tally)| tally).unwrap_or_default();
        Ok(Sample { delimiter, lines, width, support })
    }

    /// The lines with values and the table's width.
    pub(super) fn typical(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.has_value && line.classes.len() == self.width)
    }

    /// The first line of text that has the table's width and comes just before a typical line.
    pub(super) fn header(&self) -> Option<&Line<'a>> {
        let is_headed = |pair: &&[Line]| pair[0].heads(&pair[1]) && pair[0].classes.len() == self.width;
        self.lines.windows(2).find(is_headed).map(|pair| &pair[0])
    }

    fn is_headed(&self) -> bool {
        self.header().is_some()
    }

    /// Whether the `rival` delimiter lies inside this sample's cells: as a decimal mark, or under a header.
    fn encloses(&self, rival: u8) -> bool {
        let header = self.header().map(|line| line.row.start);
        let body = self.typical().filter(|line| Some(line.row.start) > header);
        let mut cells = body.flat_map(|line| line.row.cells.iter().zip(&line.classes));
        cells.all(|(cell, &class)| {
            let inside = cell.first() != Some(&rival) && cell.last() != Some(&rival);
            !cell.contains(&rival) || (inside && (header.is_some() || class == Class::Value))
        })
    }

    /// Whether each typical line is two whole numbers that could be one number with a decimal comma.
    pub(super) fn could_be_one_column(&self, text: &[u8]) -> bool {
        let whole_line =
            |line: &Line| cell::float(text[line.row.start..line.row.end].trim_ascii(), Decimal::Comma);
        self.delimiter == Some(Delimiter::Comma) && self.typical().all(|line| whole_line(line).is_some())
    }
}

/// Samples the text with the delimiter that makes the most regular rows of numbers.
///
/// A rarer character wins over a commoner one, since cells often hold commas and blanks.
pub(super) fn detect<'a>(text: &'a [u8], start: usize, options: &Options) -> Result<Sample<'a>, TooLong> {
    use Delimiter::*;
    if options.delimiter.is_some() {
        return Sample::take(text, start, options.delimiter);
    }
    let single = Sample::take(text, start, None)?;
    let seen = &text[start..single.lines.last().map_or(start, |line| line.row.end)];
    let mut samples = Vec::new();
    for delimiter in [Tab, Semicolon, Pipe, Comma, Blanks] {
        let also = if delimiter == Blanks { b'\t' } else { delimiter.byte() };
        if memchr::memchr2(delimiter.byte(), also, seen).is_some() {
            samples.push(Sample::take(text, start, Some(delimiter))?);
        }
    }
    let best =
        samples.iter().filter(|sample| sample.width > 1).map(|sample| sample.support).max().unwrap_or(0);
    let best = best.max(single.support);
    if best == 0 {
        // There is no number to go by: the file is a bare header, or all text.
        let splits = |sample: &Sample| sample.lines.last().is_some_and(|line| line.classes.len() > 1);
        return Ok(samples.into_iter().find(splits).unwrap_or(single));
    }

    let blanks = samples.pop_if(|sample| sample.delimiter == Some(Blanks));
    // A header vouches for a delimiter even if the rows under it are ragged.
    samples.retain(|sample| sample.width > 1 && (2 * sample.support > best || sample.is_headed()));
    let blanks = blanks
        .filter(|sample| sample.width > 1 && 2 * sample.support + usize::from(sample.is_headed()) > best);
    let chosen = samples.iter().position(Sample::is_headed).unwrap_or(0);
    let Some(chosen) = samples.into_iter().nth(chosen) else { return Ok(blanks.unwrap_or(single)) };
    let decimal_comma = chosen.delimiter == Some(Comma) && options.decimal == Some(Decimal::Comma);
    let vouched = chosen.is_headed() && !decimal_comma;
    let beats_chosen = |blanks: &Sample| match chosen.delimiter {
        Some(Tab) => pads(&chosen, blanks),
        rival => {
            let better = match (blanks.is_headed(), vouched) {
                (true, true) => blanks.support > chosen.support,
                (false, false) => blanks.support >= chosen.support,
                (headed, _) => headed,
            };
            better && rival.is_some_and(|rival| blanks.encloses(rival.byte()))
        }
    };
    if let Some(blanks) = blanks.filter(beats_chosen) {
        return Ok(blanks);
    }
    // Rows like `1,5` under a header of one cell are one column with decimal commas.
    let one_title = |pair: &[Line]| !pair[0].has_value && pair[0].classes.len() == 1 && pair[1].has_value;
    let one_column = decimal_comma || (options.decimal.is_none() && chosen.lines.windows(2).any(one_title));
    Ok(if one_column && !vouched && chosen.could_be_one_column(text) { single } else { chosen })
}

/// Whether tabs only pad the columns: they give ragged rows, where runs of blanks give even rows of numbers.
fn pads(tabs: &Sample, blanks: &Sample) -> bool {
    blanks.support > tabs.support && blanks.typical().all(|line| !line.classes.contains(&Class::Text))
}
