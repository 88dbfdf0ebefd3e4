//! A table and the columns wanted go in; their values come out, or the first row that is wrong.
//!
//! One pass is the rule. A column that turns from whole numbers to fractions late takes a second.

use super::cell::{self, Class};
use super::column::{Column, Fault};
use super::frame::Header;
use super::grid::{Filled, Grid};
use super::rows::{Row, Splitter};
use super::{Table, text, too_long};
use crate::Stored;
use crate::error::{Error, Result, quoted, refuse};
use crate::memory::Trail;
use isofold_types::{DType, Layout};

/// In a long table, this much of the body is read ahead to find the columns' types.
const PREVIEW: usize = 64 << 10;

/// A column's position in the table, and its state.
type Wanted = (usize, Column);

impl Table {
    /// Each column as an array of its own type.
    pub(super) fn columns(&self, positions: &[usize]) -> Result<Vec<Stored>> {
        let mut wanted = self.preview(positions)?;
        let first = self.fill(&mut wanted)?;
        let mut again: Vec<Wanted> = rewound(wanted.iter().filter(|(_, column)| column.stale));
        let second = if again.is_empty() { None } else { Some(self.fill(&mut again)?) };
        let mut redone = 0..;
        let arrays = wanted.iter().enumerate().map(|(index, wanted)| {
            let (filled, index) = match &second {
                Some(second) if wanted.1.stale => (second, redone.next().unwrap_or(0)),
                _ => (&first, index),
            };
            let dtype = wanted.1.dtype.unwrap_or(DType::F64);
            let start = index * filled.pitch;
            let block = filled.block.slice(start..start + filled.rows * dtype.size());
            Stored::new(Layout::dense(dtype, &[filled.rows]), block).warn(self.warning(wanted))
        });
        Ok(arrays.collect())
    }

    /// The whole table as rows by columns, in the type that holds them all.
    pub(super) fn matrix(&self) -> Result<Stored> {
        let mut wanted = self.preview(&(0..self.width()).collect::<Vec<_>>())?;
        loop {
            unify(&mut wanted)?;
            wanted = rewound(wanted.iter());
            let Filled { block, pitch, rows } = self.fill(&mut wanted)?;
            let dtype = unify(&mut wanted)?;
            if wanted.iter().all(|(_, column)| !column.stale) {
                let strides = vec![1, (pitch / dtype.size()) as isize];
                let layout = Layout { strides, ..Layout::dense(dtype, &[rows, wanted.len()]) };
                let gaps = wanted.iter().find(|(_, column)| column.missing.0 > 0);
                return Ok(Stored::new(layout, block).warn(gaps.and_then(|gaps| self.warning(gaps))));
            }
        }
    }

    fn preview(&self, positions: &[usize]) -> Result<Vec<Wanted>> {
        let mut wanted: Vec<Wanted> =
            positions.iter().map(|&position| (position, Column::new(self.habits))).collect();
        if self.text.len() > self.frame.body + 4 * PREVIEW {
            self.each_row(self.frame.body + PREVIEW, |row| {
                wanted.iter_mut().try_for_each(|wanted| self.word(row, wanted).map(drop))
            })?;
        }
        Ok(rewound(wanted.iter()))
    }

    fn fill(&self, wanted: &mut [Wanted]) -> Result<Filled> {
        let is_bool = |wanted: &[Wanted], index: usize| wanted[index].1.dtype == Some(DType::Bool);
        let mut grid = Grid::new(wanted.len(), self.most_rows())?;
        let last = self.each_row(self.text.len(), |row| {
            grid.make_room(|index| is_bool(wanted, index))?;
            for (place, wanted) in grid.next_row().zip(wanted.iter_mut()) {
                *place = self.word(row, wanted)?.to_le_bytes();
            }
            Ok(())
        })?;
        let filled = grid.finish(|index| is_bool(wanted, index))?;
        if let Some(last) = last.filter(|_| filled.rows > 1) {
            self.check_not_totals(&self.row_at(last))?;
        }
        wanted.iter().try_for_each(|wanted| self.check_column(wanted, filled.rows))?;
        Ok(filled)
    }

    /// A bound on the rows of the body: each has a line end, and a delimiter between its cells.
    fn most_rows(&self) -> usize {
        let body = self.text.slice(self.frame.body..self.text.len());
        let count = |piece: &[u8]| {
            memchr::memchr_iter(b'\n', piece).count() + memchr::memchr_iter(b'\r', piece).count()
        };
        1 + body.pieces().map(count).sum::<usize>().min(body.len() / self.width())
    }

    /// Visits the data rows that start before `end`, and returns the start of the last.
    fn each_row(&self, end: usize, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<Option<usize>> {
        let mut splitter = Splitter::new(&self.text, self.frame.body, self.delimiter);
        let (mut row, mut trail, mut last) = (Row::default(), Trail::new(&self.text), None);
        while splitter.next(&mut row).map_err(|row| too_long(&self.text, row))? && row.start < end {
            trail.reach(row.start);
            if row.comment {
                self.check_comment(&row)?;
            } else if !row.is_blank() {
                if !row.has_width(self.width()) {
                    return Err(self.ragged(&row));
                }
                visit(&row)?;
                last = Some(row.start);
            }
        }
        Ok(last)
    }

    #[inline(always)]
    fn word(&self, row: &Row, (position, column): &mut Wanted) -> Result<u64> {
        column.word(row.cells[*position], row.start).map_err(|fault| self.bad_cell(row, *position, fault))
    }

    fn row_at(&self, start: usize) -> Row<'_> {
        let mut row = Row::default();
        // The row was split once already, so this cannot fail.
        Splitter::new(&self.text, start, self.delimiter).next(&mut row).ok();
        row
    }

    /// A message about a cell, which `complaint` continues.
    fn about_cell(&self, row: &Row, position: usize, complaint: &str) -> Error {
        let (line, name) = (text::line_at(&self.text, row.start), self.names.shown(position));
        Error::Input(format!(
            "row {line}, column {name}: {} {complaint}",
            quoted(&text::decode(row.cells[position]))
        ))
    }

    #[cold]
    fn bad_cell(&self, row: &Row, position: usize, fault: Fault) -> Error {
        let under_header = row.start == self.frame.body && self.frame.header != Header::None;
        let complaint = match fault {
            Fault::NotBool => "is not true or false, as the cells above it are",
            Fault::OtherNotation if self.habits.is_given() => {
                "is not a number with the decimal mark that was given"
            }
            Fault::OtherNotation => {
                "does not use the decimal mark of the numbers above it; if one mark separates thousands, \
                 name the other with --decimal point or --decimal comma"
            }
            Fault::NotNumber
                if under_header && row.cells.iter().all(|cell| cell::classify(cell) != Class::Value) =>
            {
                "is not a number; if this row holds units, start it with \"# \", and if it holds the names, \
                 give its number with --header"
            }
            Fault::NotNumber => "is not a number",
        };
        self.about_cell(row, position, complaint)
    }

    #[cold]
    fn ragged(&self, row: &Row) -> Error {
        let found = if row.cells.len() < self.width() { row.cells.len() } else { row.filled() };
        let (plural, width) = (if found == 1 { "" } else { "s" }, self.width());
        let other = if self.frame.header == Header::None { "the table" } else { "the header" };
        let place = self.describe_row(row.start);
        Error::Input(format!("{place} has {found} cell{plural}, but {other} has {width}"))
    }

    /// Refuses a line like `#ff8800,3`, which could as well be data. `#1,3` is a row commented out.
    fn check_comment(&self, row: &Row) -> Result<()> {
        let Some(first) = row.cells[0].strip_prefix(b"#") else { return Ok(()) };
        let is_value = |cell: &[u8]| cell::classify(cell) == Class::Value;
        let spaced = first.first().is_none_or(u8::is_ascii_whitespace);
        let shaped = row.has_width(self.width()) && row.cells[1..].iter().any(|cell| is_value(cell));
        if shaped && !spaced && !(is_value(first) && self.starts_with_numbers) {
            refuse!(
                "{} may be a comment or data; put a space after the # of a comment, or quotes round a cell \
                 that starts with #",
                self.describe_row(row.start)
            );
        }
        Ok(())
    }

    /// Refuses a last row of totals, which would double every sum.
    fn check_not_totals(&self, row: &Row) -> Result<()> {
        const LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];
        let label = row.cells.iter().find(|cell| !cell.is_empty()).copied().unwrap_or_default();
        let label = label.strip_suffix(b":").unwrap_or(label);
        if LABELS.iter().any(|known| label.eq_ignore_ascii_case(known.as_bytes())) {
            refuse!(
                "{} looks like a row of totals; delete it or start it with \"# \", or change its label if it is data",
                self.describe_row(row.start)
            );
        }
        Ok(())
    }

    fn check_column(&self, (position, column): &Wanted, rows: usize) -> Result<()> {
        if let Some(start) = column.doubt {
            let complaint = "may have a decimal mark or a mark between thousands; say which mark is decimal \
                             with --decimal point or --decimal comma";
            return Err(self.about_cell(&self.row_at(start), *position, complaint));
        }
        if rows > 0 && column.missing.0 == rows {
            refuse!("column {} has no values", self.names.shown(*position));
        }
        Ok(())
    }

    fn warning(&self, (position, column): &Wanted) -> Option<String> {
        let (count, first) = column.missing;
        (count > 0).then(|| {
            let cells = if count == 1 { "cell is" } else { "cells are" };
            let (name, line) = (self.names.shown(*position), text::line_at(&self.text, first));
            format!("column {name}: {count} empty or NA {cells} read as nan, the first in row {line}")
        })
    }
}

fn rewound<'a>(wanted: impl Iterator<Item = &'a Wanted>) -> Vec<Wanted> {
    wanted.map(|(position, column)| (*position, column.rewound())).collect()
}

/// Widens the columns that have a type to one type, and returns it.
fn unify(wanted: &mut [Wanted]) -> Result<DType> {
    let types = || wanted.iter().filter_map(|(_, column)| column.dtype);
    let Some(dtype) = types().reduce(DType::promote) else { return Ok(DType::F64) };
    if dtype != DType::Bool && types().any(|other| other == DType::Bool) {
        refuse!(
            "the table mixes true and false with numbers, so it is not one array; name a column, as in FILE:c0"
        );
    }
    wanted.iter_mut().for_each(|(_, column)| column.widen(dtype));
    Ok(dtype)
}
