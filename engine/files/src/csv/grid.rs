//! Words go in row by row; one block comes out, in which each column's values are adjacent.
//!
//! A large table passes through a batch on the heap into one temporary file, whatever its width.

use crate::Result;
use crate::memory::{ALIGN, Block, HEAP_EACH, Scratch, disk, fits_heap};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

const WORD: usize = size_of::<u64>();

pub(super) struct Grid {
    /// Room for `batch_rows` words of each column.
    batch: Scratch,
    batch_rows: usize,
    /// How many rows the batch holds, and how many went before it.
    held: usize,
    flushed: usize,
    /// The bytes from one column to the next in the finished block.
    pitch: usize,
    file: Option<File>,
}

/// A finished grid. Column `i` starts at byte `i * pitch`.
pub(super) struct Filled {
    pub block: Block,
    pub pitch: usize,
    pub rows: usize,
}

impl Grid {
    pub(super) fn new(columns: usize, most_rows: usize) -> Result<Grid> {
        let rows = most_rows.max(1).next_multiple_of(ALIGN / WORD);
        let (batch_rows, file) = if fits_heap(columns * rows * WORD) {
            (rows, None)
        } else {
            // An odd number of cache lines keeps the columns of a row out of each other's cache sets.
            let batch_rows = ((HEAP_EACH / ALIGN / columns).min(1 << 12) | 1) * (ALIGN / WORD);
            (batch_rows.min(rows), Some(disk::temporary(0).map_err(disk::temporary_failed)?))
        };
        let batch = Scratch::on_heap(columns * batch_rows * WORD);
        Ok(Grid { batch, batch_rows, held: 0, flushed: 0, pitch: rows * WORD, file })
    }

    /// The next row's place in each column.
    #[inline]
    pub(super) fn next_row(&mut self) -> impl Iterator<Item = &mut [u8; WORD]> {
        self.held += 1;
        self.batch.as_chunks_mut().0[self.held - 1..].iter_mut().step_by(self.batch_rows)
    }

    /// Makes room for a row. `is_bool` tells which columns keep one byte of each word.
    #[inline]
    pub(super) fn make_room(&mut self, is_bool: impl Fn(usize) -> bool) -> Result<()> {
        if self.held < self.batch_rows {
            Ok(())
        } else {
            self.flush(&is_bool).map_err(disk::temporary_failed)
        }
    }

    fn flush(&mut self, is_bool: &dyn Fn(usize) -> bool) -> io::Result<()> {
        for (index, column) in self.batch.chunks_mut(self.batch_rows * WORD).enumerate() {
            let size = if is_bool(index) { 1 } else { WORD };
            if size == 1 {
                (0..self.held).for_each(|row| column[row] = column[row * WORD]);
            }
            if let Some(file) = &mut self.file {
                file.seek(SeekFrom::Start((index * self.pitch + self.flushed * size) as u64))?;
                file.write_all(&column[..self.held * size])?;
            }
        }
        self.flushed += std::mem::take(&mut self.held);
        Ok(())
    }

    pub(super) fn finish(mut self, is_bool: impl Fn(usize) -> bool) -> Result<Filled> {
        self.flush(&is_bool).map_err(disk::temporary_failed)?;
        let size = self.batch.len() / (self.batch_rows * WORD) * self.pitch;
        let block = match &self.file {
            Some(file) => {
                file.set_len(size as u64).and_then(|()| Block::map(file)).map_err(disk::temporary_failed)?
            }
            None => self.batch.freeze(),
        };
        Ok(Filled { block, pitch: self.pitch, rows: self.flushed })
    }
}
