//! What is wrong with a row, and where it starts, go in; a message comes out.
//!
//! A flaw is a few numbers, so readers can tell each other of one, and none counts lines for one that proves false.

use super::cell::{self, Class};
use super::frame::Header;
use super::rows::{Row, Splitter};
use super::{Table, text, too_long};
use crate::Share;
use crate::error::{Error, quoted};

/// Totals are sought in so many rows at the end of a table, as far as they lie within so many bytes.
const FOOT_ROWS: usize = 8;
const FOOT_BYTES: usize = 64 << 10;

const TOTALS: [&str; 6] = ["total", "totals", "subtotal", "grand total", "summe", "gesamt"];
/// These name data too, such as a rating or a method. So they count only where no data follows.
const SUMMARIES: [&str; 6] = ["sum", "mean", "average", "avg", "mittelwert", "durchschnitt"];
/// What may stand beside them.
const STATISTICS: [&str; 12] =
    ["count", "n", "min", "minimum", "max", "maximum", "median", "sd", "std", "stdev", "var", "variance"];

/// Why a row cannot join its table, or a cell its column.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    NotNumber,
    /// It is a number, but not in the column's notation.
    OtherNotation,
    NotBool,
    /// Nothing in the column shows what the mark in a number like `1,234` means.
    Doubtful,
    TooLong,
    Ragged,
    MayBeComment,
    Totals,
}

#[derive(Clone, Copy)]
pub(super) struct Flaw {
    pub fault: Fault,
    /// Where the row starts in the text.
    pub row: usize,
    /// The column, if one cell is at fault.
    pub position: usize,
}

impl Flaw {
    pub(super) fn of_row(fault: Fault, row: usize) -> Flaw {
        Flaw { fault, row, position: 0 }
    }

    /// No flaw is all zeros.
    pub(super) fn to_words(flaw: Option<Flaw>) -> [usize; 3] {
        flaw.map_or([0; 3], |flaw| [flaw.fault as usize + 1, flaw.row, flaw.position])
    }

    pub(super) fn from_words([code, row, position]: [usize; 3]) -> Option<Flaw> {
        use Fault::*;
        let faults = [NotNumber, OtherNotation, NotBool, Doubtful, TooLong, Ragged, MayBeComment, Totals];
        let fault = faults.into_iter().find(|&fault| fault as usize + 1 == code)?;
        Some(Flaw { fault, row, position })
    }
}

impl Table {
    /// Whether a comment is a line like `#ff8800,3`, which could as well be data. `#1,3` is a row commented out.
    pub(super) fn may_be_data(&self, comment: &Row) -> bool {
        let Some(first) = comment.cells[0].strip_prefix(b"#") else { return false };
        let is_value = |cell: &[u8]| cell::classify(cell) == Class::Value;
        let spaced = first.first().is_none_or(u8::is_ascii_whitespace);
        let shaped = comment.has_width(self.width()) && comment.cells[1..].iter().any(|cell| is_value(cell));
        shaped && !spaced && !(is_value(first) && self.starts_with_numbers)
    }

    /// The first of the table's last few rows that is labelled as totals or means, which would spoil every sum. The
    /// very last starts at `last`.
    pub(super) fn totals(&self, last: usize) -> Option<usize> {
        let from = last.saturating_sub(FOOT_BYTES).max(self.frame.body).min(last);
        let starts = memchr::memrchr2_iter(b'\n', b'\r', &self.text[from..last]).map(|end| from + end + 1);
        let rows = starts.map(|start| self.row_at(start)).filter(|row| !row.is_blank() && !row.comment);
        // A line within a quoted cell seldom has the table's width and a value.
        let is_whole = |row: &Row| {
            row.has_width(self.width()) && row.cells.iter().any(|cell| cell::classify(cell) == Class::Value)
        };
        let is_statistic = |row: &Row| is_labelled(row, &SUMMARIES) || is_labelled(row, &STATISTICS);
        // A table that starts with a statistic, as that of pandas' `describe` does, has them as its data.
        let (mut is_foot, mut found) = (!is_statistic(&self.row_at(self.frame.body)), None);
        for row in rows.take(FOOT_ROWS).filter(|row| row.start == last || is_whole(row)) {
            if is_labelled(&row, &TOTALS) || (is_foot && is_labelled(&row, &SUMMARIES)) {
                found = Some(row.start);
            } else if is_whole(&row) && !is_statistic(&row) {
                is_foot = false;
            }
        }
        found
    }

    fn row_at(&self, start: usize) -> Row<'_> {
        let mut row = Row::default();
        // The row was split once already, so this cannot fail.
        Splitter::new(&self.text, start, self.delimiter).next(&mut row).ok();
        row
    }

    /// The error for a flaw, which all the readers of `share` ask for together.
    #[cold]
    pub(super) fn explain(&self, flaw: Flaw, share: Share) -> Error {
        let line = match text::shared_line_at(&self.text, flaw.row, share) {
            Ok(line) => line,
            Err(error) => return error,
        };
        let row = self.row_at(flaw.row);
        let about_row = |complaint: &str| format!("{} {complaint}", self.describe_line(line, flaw.row));
        let about_cell = |complaint: &str| {
            let cell = text::decode(row.cells.get(flaw.position).copied().unwrap_or_default());
            format!("row {line}, column {}: {} {complaint}", self.names.shown(flaw.position), quoted(&cell))
        };
        let under_header = flaw.row == self.frame.body && self.frame.header != Header::None;
        Error::Input(match flaw.fault {
            Fault::NotBool => about_cell("is not true or false, as the cells above it are"),
            Fault::OtherNotation if self.habits.is_given() => {
                about_cell("is not a number with the decimal mark that was given")
            }
            Fault::OtherNotation => about_cell(
                "does not use the decimal mark of the numbers above it; if one mark separates thousands, \
                 name the other with --decimal point or --decimal comma",
            ),
            Fault::NotNumber
                if under_header && row.cells.iter().all(|cell| cell::classify(cell) != Class::Value) =>
            {
                about_cell(
                    "is not a number; if this row holds units, start it with \"# \", and if it holds the names, \
                     give its number with --header",
                )
            }
            Fault::NotNumber => about_cell("is not a number"),
            Fault::Doubtful => about_cell(
                "may have a decimal mark or a mark between thousands; say which mark is decimal \
                 with --decimal point or --decimal comma",
            ),
            Fault::TooLong => return too_long(line),
            Fault::Ragged => about_row(&self.miscount(&row)),
            Fault::MayBeComment => about_row(
                "may be a comment or data; put a space after the # of a comment, or quotes round a cell \
                 that starts with #",
            ),
            Fault::Totals => about_row(
                "looks like a row of totals or means; delete it or start it with \"# \", or change its label if it is data",
            ),
        })
    }

    fn miscount(&self, row: &Row) -> String {
        let found = if row.cells.len() < self.width() { row.cells.len() } else { row.filled() };
        let (plural, width) = (if found == 1 { "" } else { "s" }, self.width());
        let other = if self.frame.header == Header::None { "the table" } else { "the header" };
        format!("has {found} cell{plural}, but {other} has {width}")
    }
}

fn is_labelled(row: &Row, labels: &[&str]) -> bool {
    let label = row.cells.iter().copied().find(|cell| !cell.is_empty()).unwrap_or_default();
    let label = label.strip_suffix(b":").unwrap_or(label);
    labels.iter().any(|known| label.eq_ignore_ascii_case(known.as_bytes()))
}
