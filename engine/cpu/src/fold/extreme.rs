//! `Fold::ArgMin` and `Fold::ArgMax`.
//!
//! Along a line, a chunk's best value is found at the speed of `min` or `max`, and its place is sought only if it
//! is the best so far. Across lines, each element of a chunk keeps its own best until the group ends.

use super::{Folder, Operands, Partial};
use crate::machine::Memory;
use bytemuck::{cast_slice, cast_slice_mut};
use isofold_graph::tape::Binary;
use isofold_simd::{Block, Reducer, Seeker, Target, fill};
use isofold_types::DType;

/// The place of the worst value, before any element has been seen.
const NOWHERE: i64 = i64::MAX;

pub(super) struct Extreme {
    target: Target,
    size: usize,
    reducer: Reducer,
    seeker: Seeker,
    /// How many elements of each line a chunk has, if lines are interleaved.
    across: Option<usize>,
    width: usize,
    best: Block,
    places: Vec<i64>,
    /// For each element of an interleaved chunk, its place in its line less that of the chunk.
    offsets: Vec<i64>,
    scratch: Block,
}

impl Extreme {
    pub fn new(target: Target, op: Binary, dtype: DType, across: Option<usize>) -> Extreme {
        Extreme {
            target,
            size: dtype.size(),
            reducer: Reducer::new(target, op, dtype),
            seeker: Seeker::new(target, op, dtype),
            across,
            width: 0,
            best: Block::default(),
            places: Vec::new(),
            offsets: Vec::new(),
            scratch: Block::default(),
        }
    }

    /// Brings the best of each line to the first `width` elements.
    fn settle(&mut self) {
        while self.places.len() > self.width {
            let half = self.places.len() / 2;
            let ((best, values), (at, places)) =
                (self.best.split_at_mut(half * self.size), self.places.split_at_mut(half));
            self.seeker.improve(values, places, 0, best, at);
            self.places.truncate(half);
        }
    }
}

impl Folder for Extreme {
    fn lines(&mut self, operands: Operands<'_>, len: usize, results: &mut [&mut [u8]]) {
        let (values, places) = (operands.get(0), cast_slice_mut(results[0]));
        let best = self.scratch.room(places.len() * self.size);
        self.reducer.lines(values, len, best);
        self.seeker.locate(values, len, best, places);
    }

    fn begin(&mut self, width: usize) {
        let count = width * self.across.unwrap_or(1);
        if self.width != width {
            self.offsets = (0..count).map(|element| (element / width) as i64).collect();
            self.width = width;
        }
        fill(self.target, self.seeker.worst(), self.best.room(count * self.size));
        self.places.clear();
        self.places.resize(count, NOWHERE);
    }

    fn push(&mut self, operands: Operands<'_>, first: usize) {
        let values = operands.get(0);
        if self.across.is_some() {
            return self.seeker.improve(
                values,
                &self.offsets,
                first as i64,
                &mut self.best,
                &mut self.places,
            );
        }
        let (len, candidate) = (values.len() / self.size, self.scratch.room(self.size));
        self.reducer.lines(values, len, candidate);
        if self.places[0] == NOWHERE || self.seeker.beats(candidate, &self.best) {
            self.best[..self.size].copy_from_slice(candidate);
            self.seeker.locate(values, len, candidate, &mut self.places);
            self.places[0] += first as i64;
        }
    }

    fn resume(&mut self, _: Memory<'_>, partial: Partial) {
        let Partial::Extreme(values, places) = partial else { unreachable!("a partial of another fold") };
        self.seeker.improve(&values, &places, 0, &mut self.best, &mut self.places);
    }

    fn suspend(&mut self, _: Memory<'_>) -> Partial {
        self.settle();
        Partial::Extreme(std::mem::take(&mut self.best), self.places.clone())
    }

    fn finish(&mut self, _: Memory<'_>, results: &mut [&mut [u8]]) {
        self.settle();
        results[0].copy_from_slice(cast_slice(&self.places));
    }
}
