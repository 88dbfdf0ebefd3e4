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

/// The first rows of a table under one delimiter.
pub(super) struct Sample<'a> {
    /// `None` if each line is one cell.
    pub delimiter: Option<Delimiter>,
    pub lines: Vec<Line<'a>>,
    /// The commonest number of cells among the lines with values.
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
        // For each width: how many values, how many lines, and the last line, which breaks a tie.
        let mut widths: BTreeMap<usize, (usize, usize, usize)> = BTreeMap::new();
        for line in lines.iter().filter(|line| line.has_value) {
            let (values, count, last) = widths.entry(line.classes.len()).or_default();
            *values += line.classes.iter().filter(|&&class| class == Class::Value).count();
            (*count, *last) = (*count + 1, line.row.start);
        }
        let (width, (_, support, _)) = widths.into_iter().max_by_key(|&(_, tally)| tally).unwrap_or_default();
        Ok(Sample { delimiter, lines, width, support })
    }

    /// The lines with values and the commonest width.
    pub(super) fn typical(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.has_value && line.classes.len() == self.width)
    }

    /// Whether a line of text with the table's width comes just before a typical line.
    fn is_headed(&self) -> bool {
        let fits = |line: &Line| line.classes.len() == self.width;
        self.lines.windows(2).any(|pair| !pair[0].has_value && pair[1].has_value && pair.iter().all(fits))
    }

    /// Whether every comma in the typical lines is inside a number.
    fn commas_are_decimal(&self) -> bool {
        let mut cells = self.typical().flat_map(|line| line.row.cells.iter().zip(&line.classes));
        cells.all(|(cell, &class)| {
            let inside = cell.first() != Some(&b',') && cell.last() != Some(&b',');
            !cell.contains(&b',') || (class == Class::Value && inside)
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
    let blanks = blanks.filter(|sample| sample.width > 1 && 2 * sample.support > best);
    let chosen = samples.iter().position(Sample::is_headed).unwrap_or(0);
    let Some(chosen) = samples.into_iter().nth(chosen) else { return Ok(blanks.unwrap_or(single)) };
    if chosen.delimiter == Some(Tab) && blanks.as_ref().is_some_and(|blanks| pads(&chosen, blanks)) {
        return Ok(blanks.unwrap_or(chosen));
    }
    if chosen.delimiter != Some(Comma) || (chosen.is_headed() && options.decimal != Some(Decimal::Comma)) {
        return Ok(chosen);
    }
    // The commas may be decimal marks: between blanks, or in a single column.
    if let Some(blanks) =
        blanks.filter(|blanks| blanks.support >= chosen.support && blanks.commas_are_decimal())
    {
        return Ok(blanks);
    }
    let one_column = match options.decimal {
        Some(mark) => mark == Decimal::Comma,
        None => single.is_headed(),
    };
    Ok(if one_column && chosen.could_be_one_column(text) { single } else { chosen })
}

/// Whether tabs only pad the columns: they give ragged rows, where runs of blanks give even rows of numbers.
fn pads(tabs: &Sample, blanks: &Sample) -> bool {
    blanks.support > tabs.support && blanks.typical().all(|line| !line.classes.contains(&Class::Text))
}
