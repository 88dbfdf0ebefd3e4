//! What a task may touch of each buffer. Whole buffers go in, and disjoint pieces come out, so that the compiler
//! itself sees that threads cannot race.

use crate::machine::Few;
use isofold_simd::{Runs, patch};
use std::ops::Range;

/// Consecutive elements of a grid buffer.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece<B> {
    /// The cell that the first element belongs to. A halo or a margin may start before cell 0.
    pub first: i64,
    pub bytes: B,
}

/// All that may be read of a buffer. Only a task that goes round the grid's end has a second piece.
#[derive(Clone, Copy, Default)]
pub(super) struct View<'a>([Piece<&'a [u8]>; 2]);

impl<'a> View<'a> {
    pub fn whole(first: i64, bytes: &'a [u8]) -> Self {
        View([Piece { first, bytes }, Piece::default()])
    }

    /// Where the element of a cell would be. It is good only for fetching.
    pub fn address(&self, cell: usize, size: usize) -> usize {
        let Piece { first, bytes } = self.0[0];
        bytes.as_ptr().addr().wrapping_add_signed((cell as i64 - first) as isize * size as isize)
    }

    /// The elements of `len` cells, if they are all here.
    #[inline]
    pub fn lend(&self, first: i64, len: usize, size: usize) -> Option<&'a [u8]> {
        let within = |piece: &Piece<&'a [u8]>| {
            let start = usize::try_from(first - piece.first).ok()?;
            piece.bytes.get(start * size..(start + len) * size)
        };
        within(&self.0[0]).or_else(|| within(&self.0[1]))
    }

    /// Copies runs of a block whose first element is that of the cell `first`. What is missing of a single run is
    /// skipped: it lies beyond an edge, where no value matters.
    pub fn copy(&self, first: i64, runs: Runs, size: usize, out: &mut [u8]) {
        let (start, out) = (first + runs.start as i64, &mut out[runs.start * size..]);
        if runs.count > 1 {
            // The same goes for whole rows, so any of several runs may be missing too.
            match self.lend(start, (runs.count - 1) * runs.pitch + runs.len, size) {
                Some(values) => patch(size, values, Runs { start: 0, ..runs }, out),
                None => (0..runs.count).for_each(|run| {
                    self.copy(start, Runs::one(run * runs.pitch..run * runs.pitch + runs.len), size, out)
                }),
            }
            return;
        }
        for piece in &self.0 {
            let end = piece.first + (piece.bytes.len() / size) as i64;
            let (from, to) = (start.max(piece.first), end.min(start + runs.len as i64));
            if from < to {
                let values =
                    &piece.bytes[(from - piece.first) as usize * size..][..(to - from) as usize * size];
                out[(from - start) as usize * size..][..values.len()].copy_from_slice(values);
            }
        }
    }
}

/// A task's share of a buffer.
pub(super) enum Window<'a> {
    /// No sweep of the trip writes the buffer.
    Shared(View<'a>),
    Own {
        size: usize,
        pieces: [Piece<&'a mut [u8]>; 2],
    },
}

/// One for each of a job's buffers.
pub(super) type Windows<'a> = Few<Window<'a>>;

impl<'a> Window<'a> {
    pub fn view(&self) -> View<'_> {
        match self {
            Window::Shared(view) => *view,
            Window::Own { pieces, .. } => {
                View(pieces.each_ref().map(|piece| Piece { first: piece.first, bytes: &*piece.bytes }))
            }
        }
    }

    /// The elements of some cells, and the size of one.
    pub fn room(&mut self, cells: &Range<usize>) -> (&mut [u8], usize) {
        let Window::Own { size, pieces } = self else { unreachable!("a shared buffer is never written") };
        let room = pieces.iter_mut().find_map(|piece| {
            let start = usize::try_from(cells.start as i64 - piece.first).ok()?;
            piece.bytes.get_mut(start * *size..(start + cells.len()) * *size)
        });
        (room.expect("a task owns the cells that it computes"), *size)
    }

    /// Splits off all that comes before a cell, or all that is left.
    pub fn take(&mut self, end: Option<usize>) -> Window<'a> {
        match self {
            Window::Shared(view) => Window::Shared(*view),
            Window::Own { size, pieces: [rest, _] } => {
                let len = end.map_or(rest.bytes.len() / *size, |end| (end as i64 - rest.first) as usize);
                let bytes = rest.bytes.split_off_mut(..len * *size).expect("a cell of the buffer");
                let piece = Piece { first: rest.first, bytes };
                rest.first += len as i64;
                Window::Own { size: *size, pieces: [piece, Piece::default()] }
            }
        }
    }

    /// Adds another part of the same buffer.
    pub fn join(&mut self, other: Window<'a>) {
        if let (Window::Own { pieces, .. }, Window::Own { pieces: [piece, _], .. }) = (self, other) {
            pieces[1] = piece;
        }
    }
}
