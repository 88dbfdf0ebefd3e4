//! Pieces of an array go in, from any thread and in any order; the whole array comes out, and few pages stay resident.

use crate::Result;
use crate::memory::{Block, Evictor, Scratch};
use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The mapped bytes that reading may hold, and that writing may.
const RESIDENT: usize = 48 << 20;
/// Reading one byte of a cached file can map this many.
const READ_GRAIN: usize = 2 << 20;
const WRITE_GRAIN: usize = 128 << 10;
/// The most that is copied between two looks at the footprint.
const STEP: usize = 4 << 20;

/// The regions of mapped memory that were touched since their pages were last dropped.
struct Footprint {
    grain: usize,
    regions: HashSet<usize>,
    last: usize,
}

impl Footprint {
    fn new(grain: usize) -> Footprint {
        Footprint { grain, regions: HashSet::new(), last: usize::MAX }
    }

    #[inline]
    fn touch(&mut self, bytes: &[u8]) {
        let (start, shift) = (bytes.as_ptr().addr(), self.grain.trailing_zeros());
        let (first, last) = (start >> shift, (start + bytes.len()) >> shift);
        if (first, last) != (self.last, self.last) {
            if self.regions.len() * self.grain > RESIDENT {
                Evictor.evict();
                self.regions.clear();
            }
            self.regions.extend(first..=last);
            self.last = last;
        }
    }
}

/// Is told of all that is read from a file, and drops its pages in time.
pub(super) struct Reading(Mutex<Footprint>);

impl Reading {
    pub(super) fn new() -> Reading {
        Reading(Mutex::new(Footprint::new(READ_GRAIN)))
    }

    pub(super) fn touch(&self, bytes: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).touch(bytes);
    }
}

/// An array's bytes, zero at first.
pub(super) struct Canvas(Mutex<Pen>);

/// The sole right to write on a canvas.
pub(super) struct Pen {
    bytes: Scratch,
    footprint: Footprint,
}

impl Canvas {
    pub(super) fn new(bytes: usize) -> Result<Canvas> {
        Ok(Canvas(Mutex::new(Pen { bytes: Scratch::new(bytes)?, footprint: Footprint::new(WRITE_GRAIN) })))
    }

    pub(super) fn pen(&self) -> MutexGuard<'_, Pen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn finish(self) -> Block {
        let block = self.0.into_inner().unwrap_or_else(PoisonError::into_inner).bytes.freeze();
        if block.is_mapped() {
            Evictor.evict();
        }
        block
    }
}

impl Pen {
    #[inline]
    pub(super) fn write(&mut self, mut at: usize, bytes: &[u8]) {
        for piece in bytes.chunks(STEP) {
            let place = &mut self.bytes[at..at + piece.len()];
            self.footprint.touch(place);
            place.copy_from_slice(piece);
            at += piece.len();
        }
    }

    /// Makes every element this one.
    pub(super) fn fill(&mut self, element: &[u8]) {
        let (run, len) = (element.repeat(8192), self.bytes.len());
        for at in (0..len).step_by(run.len()) {
            self.write(at, &run[..run.len().min(len - at)]);
        }
    }
}
