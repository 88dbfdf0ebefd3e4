//! A table and the columns wanted go in; one reader's share of their values comes out, or the first row that is wrong.
//!
//! One pass is the rule. A column that turns from whole numbers to fractions late takes a second.

use super::column::Column;
use super::flaw::{Fault, Flaw};
use super::grid::{Filled, Grid};
use super::relay::{self, Baton, Leg, Verdict};
use super::rows::{MAX_ROW, Row, Splitter};
use super::{Table, text};
use crate::error::{Error, Result, refuse};
use crate::memory::Trail;
use crate::{Share, Stored};
use isofold_types::{DType, Layout};
use std::ops::Range;

/// In a long table, this much of the body is read ahead to find the columns' types.
const PREVIEW: usize = 64 << 10;
/// The most bytes before its own that a reader splits, to fall into step with the quotes.
const RUN_UP: usize = 64 << 10;
/// Readers compare this much of each end of their texts.
const COMPARED: usize = 4 << 10;

impl Table {
    /// Each column as an array of its own type.
    pub(super) fn columns(&self, positions: &[usize], share: Share) -> Result<Vec<Stored>> {
        let mut columns = self.preview(positions, share)?;
        let first = self.fill(positions, &mut columns, share)?;
        let stale = positions.iter().zip(&columns).filter(|(_, column)| column.stale);
        let (late, mut again): (Vec<usize>, Vec<Column>) = stale.map(|(at, column)| (*at, *column)).unzip();
        let second = if late.is_empty() { None } else { Some(self.fill(&late, &mut again, share)?) };
        let mut redone = 0..;
        let arrays = positions.iter().zip(&columns).enumerate().map(|(index, (&position, column))| {
            let (filled, index) = match &second {
                Some(second) if column.stale => (second, redone.next().unwrap_or(0)),
                _ => (&first, index),
            };
            let dtype = column.dtype.unwrap_or(DType::F64);
            let start = index * filled.pitch;
            let block = filled.block.slice(start..start + filled.rows * dtype.size());
            let array = Stored::new(Layout::dense(dtype, &[filled.rows]), block);
            Ok(array.of(share).warn(self.warning(position, column, share)?))
        });
        arrays.collect()
    }

    /// The whole table as rows by columns, in the type that holds them all.
    pub(super) fn matrix(&self, share: Share) -> Result<Stored> {
        let positions: Vec<usize> = (0..self.width()).collect();
        let mut columns = self.preview(&positions, share)?;
        loop {
            unify(&mut columns)?;
            let Filled { block, pitch, rows } = self.fill(&positions, &mut columns, share)?;
            let dtype = unify(&mut columns)?;
            if columns.iter().all(|column| !column.stale) {
                let strides = vec![1, (pitch / dtype.size()) as isize];
                let layout = Layout { strides, ..Layout::dense(dtype, &[rows, columns.len()]) };
                let gaps = columns.iter().position(|column| column.missing.0 > 0).unwrap_or(0);
                let warning = self.warning(gaps, &columns[gaps], share)?;
                return Ok(Stored::new(layout, block).of(share).warn(warning));
            }
        }
    }

    /// The columns as the first rows show them, which is the same for every reader.
    fn preview(&self, positions: &[usize], share: Share) -> Result<Vec<Column>> {
        let (body, len) = (self.frame.body, self.text.len());
        let ends = [0..len.min(COMPARED), len.saturating_sub(COMPARED)..len];
        let [head, tail] = ends.map(|end| crc32fast::hash(&self.text[end]) as usize);
        share.compare(&[len, head, tail, body, self.width(), positions.len()].map(|word| word as u64))?;

        let mut leg = Leg::new(Baton { at: body, columns: vec![Column::new(self.habits); positions.len()] });
        if len > body + 4 * PREVIEW {
            self.run(positions, &mut leg, body + PREVIEW)?;
        }
        leg.flaw.map_or(Ok(leg.exit.columns), |flaw| Err(self.explain(flaw, share)))
    }

    /// Reads the rows of `share`, and leaves the `columns` as a reading of all rows would.
    fn fill(&self, positions: &[usize], columns: &mut Vec<Column>, share: Share) -> Result<Filled> {
        let top = Baton { at: self.frame.body, columns: columns.iter().map(Column::rewound).collect() };
        let own = share.of(self.text.len() - top.at);
        let own = top.at + own.start..top.at + own.end;
        let mut leg = Leg::new(Baton { at: self.likely_row(&own), ..top.clone() });
        let mut filled = self.run(positions, &mut leg, own.end)?;
        for _ in 0..share.readers() {
            match relay::judge(&share.gathered(&leg.report(&top))?, &top, share.number()) {
                Verdict::Again(entry) if entry == leg.entry => {}
                Verdict::Again(entry) => {
                    drop(filled);
                    leg = Leg::new(entry);
                    filled = self.run(positions, &mut leg, own.end)?;
                }
                Verdict::Whole(whole) => {
                    self.check(positions, &whole, share)?;
                    *columns = whole.exit.columns;
                    return Ok(filled);
                }
            }
        }
        Err(Error::Input("the file has changed while it was read".into()))
    }

    /// A guess at the start of the first row that does not start before these `bytes`. A splitter that starts within a
    /// quoted cell is nearly always back in step when the cell has ended.
    fn likely_row(&self, bytes: &Range<usize>) -> usize {
        if bytes.start == self.frame.body {
            return bytes.start;
        }
        let from = bytes.start.saturating_sub(1 + RUN_UP.min(bytes.len() / 8));
        let near = &self.text[..self.text.len().min(from + MAX_ROW)];
        let mut at = text::next_line(near, from).max(self.frame.body);
        let (mut splitter, mut row) = (Splitter::new(&self.text, at, self.delimiter), Row::default());
        while at < bytes.start && splitter.next(&mut row).unwrap_or(false) {
            at = row.end;
        }
        at
    }

    /// Takes a new `leg` over the rows that start before `end`, or up to its first flaw.
    fn run(&self, positions: &[usize], leg: &mut Leg, end: usize) -> Result<Filled> {
        let is_bool = |columns: &[Column], index: usize| columns[index].dtype == Some(DType::Bool);
        let (Baton { at, columns }, width) = (&mut leg.exit, self.width());
        let mut grid = Grid::new(columns.len(), self.most_rows(end.min(*at)..end))?;
        let mut splitter = Splitter::new(&self.text, *at, self.delimiter);
        let (mut row, mut trail) = (Row::default(), Trail::new(&self.text));
        leg.flaw = 'rows: loop {
            if *at >= end {
                break None;
            } else if splitter.next(&mut row).is_err() {
                break Some(Flaw::of_row(Fault::TooLong, *at));
            }
            trail.reach(row.start);
            if row.comment {
                if self.may_be_data(&row) {
                    break Some(Flaw::of_row(Fault::MayBeComment, row.start));
                }
            } else if !row.is_blank() {
                if !row.has_width(width) {
                    break Some(Flaw::of_row(Fault::Ragged, row.start));
                }
                grid.make_room(|index| is_bool(columns, index))?;
                for ((place, column), &position) in grid.next_row().zip(columns.iter_mut()).zip(positions) {
                    match column.word(row.cells[position], row.start) {
                        Ok(word) => *place = word.to_le_bytes(),
                        Err(fault) => break 'rows Some(Flaw { fault, row: row.start, position }),
                    }
                }
                leg.last = row.start;
            }
            *at = row.end;
        };
        let filled = grid.finish(|index| is_bool(columns, index))?;
        leg.rows = filled.rows;
        Ok(filled)
    }

    /// A bound on the rows that start in these bytes: each has a line end, and a delimiter between its cells.
    fn most_rows(&self, bytes: Range<usize>) -> usize {
        let bytes = self.text.slice(bytes);
        let count = |piece: &[u8]| {
            memchr::memchr_iter(b'\n', piece).count() + memchr::memchr_iter(b'\r', piece).count()
        };
        1 + bytes.pieces().map(count).sum::<usize>().min(bytes.len() / self.width())
    }

    /// Refuses a flaw, and then what only the `whole` table shows.
    fn check(&self, positions: &[usize], whole: &Leg, share: Share) -> Result<()> {
        let totals = || {
            let row = self.totals(whole.last).filter(|_| whole.rows > 1)?;
            Some(Flaw::of_row(Fault::Totals, row))
        };
        if let Some(flaw) = whole.flaw.or_else(totals) {
            return Err(self.explain(flaw, share));
        }
        for (&position, column) in positions.iter().zip(&whole.exit.columns) {
            if let Some(row) = column.doubt {
                return Err(self.explain(Flaw { fault: Fault::Doubtful, row, position }, share));
            }
            if whole.rows > 0 && column.missing.0 == whole.rows {
                refuse!("column {} has no values", self.names.shown(position));
            }
        }
        Ok(())
    }

    fn warning(&self, position: usize, column: &Column, share: Share) -> Result<Option<String>> {
        let (count @ 1.., first) = column.missing else { return Ok(None) };
        let cells = if count == 1 { "cell is" } else { "cells are" };
        let (name, line) = (self.names.shown(position), text::shared_line_at(&self.text, first, share)?);
        Ok(Some(format!("column {name}: {count} empty or NA {cells} read as nan, the first in row {line}")))
    }
}

/// Widens the columns that have a type to one type, and returns it.
fn unify(columns: &mut [Column]) -> Result<DType> {
    let types = || columns.iter().filter_map(|column| column.dtype);
    let Some(dtype) = types().reduce(DType::promote) else { return Ok(DType::F64) };
    if dtype != DType::Bool && types().any(|other| other == DType::Bool) {
        refuse!(
            "the table mixes true and false with numbers, so it is not one array; name a column, as in FILE:c0"
        );
    }
    columns.iter_mut().for_each(|column| column.widen(dtype));
    Ok(dtype)
}
