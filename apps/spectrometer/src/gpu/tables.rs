//! A batch's plan goes in; the words that its kernels read come out, with a list of their launches.
//!
//! The words start with the steps' states, a byte each. The answer's sums are kept in the slots after the plan's own.

use super::sizes::Sizes;
use crate::backend::{Job, Plan, Run, Target};
use std::ops::Range;

/// No slot, or no block.
pub(super) const NOWHERE: u32 = u32::MAX;

/// A list among the words.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct List {
    pub at: usize,
    pub count: usize,
}

/// As many runs as scratch memory holds the frames of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chunk {
    pub runs: List,
    pub codes: List,
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    pub words: Vec<u32>,
    pub pieces: List,
    /// The blocks that it closes, which follow each other.
    pub closes: List,
    pub chunks: Vec<Chunk>,
    pub folds: Vec<List>,
    /// Whether any frame needs the steps' fills.
    pub needs_fills: bool,
    /// The codes of the chunk that is being made.
    codes: Vec<u32>,
}

impl Tables {
    pub fn fill(&mut self, job: &Job, sizes: &Sizes, plan: &Plan) {
        self.words.clear();
        self.words.resize(plan.states.len().div_ceil(4), 0);
        bytemuck::cast_slice_mut(&mut self.words)[..plan.states.len()].copy_from_slice(&plan.states);
        self.needs_fills = job.gated && (job.taps > 1 || plan.runs.iter().any(|run| run.live != run.whole));
        self.add_pieces(job, sizes, plan);
        self.add_closes(sizes, plan);
        self.add_runs(sizes, plan);
        self.add_folds(sizes, plan);
    }

    /// The list of entries of this many words, from `at` to the end.
    fn list_from(&self, at: usize, entry: usize) -> List {
        List { at, count: (self.words.len() - at) / entry }
    }

    fn add_pieces(&mut self, job: &Job, sizes: &Sizes, plan: &Plan) {
        let at = self.words.len();
        for tally in &plan.tallies {
            let grain_of = |sample: usize| sample * job.polarisations * job.parts() / sizes.grain;
            let Range { start, end } = grain_of(tally.samples.start)..grain_of(tally.samples.end);
            for first in (start..end).step_by(sizes.piece) {
                self.words.extend([
                    first as u32,
                    end.min(first + sizes.piece) as u32,
                    ring(sizes, tally.block),
                ]);
            }
        }
        self.pieces = self.list_from(at, 3);
    }

    fn add_closes(&mut self, sizes: &Sizes, plan: &Plan) {
        let (at, mut latest) = (self.words.len(), [[NOWHERE, 0, 0]; 2]);
        for (block, kept) in plan.tallies.iter().filter_map(|tally| Some((tally.block, tally.closes?))) {
            for gate in (0..2).filter(|&gate| kept[gate] > 0) {
                latest[gate] = [ring(sizes, block), kept[gate] as u32, (kept[gate] >> 32) as u32];
            }
            self.words.extend(latest.as_flattened());
        }
        self.closes = self.list_from(at, 6);
    }

    /// A run is cut only if it would not fit a chunk of its own. Its parts then meet in its target.
    fn add_runs(&mut self, sizes: &Sizes, plan: &Plan) {
        self.chunks.clear();
        let mut at = self.words.len();
        for run in &plan.runs {
            let (mut from, to) = (run.from.unwrap_or(NOWHERE), slot(sizes, run.to));
            let Some(room) = sizes.bundles else {
                self.words.extend([code(run, run.first as usize, false), run.live, run.whole, from, to]);
                continue;
            };
            let mut rest = run.live;
            loop {
                let (live, count) = (lowest_bits(rest, room), room.min(rest.count_ones() as usize));
                if self.codes.len() + count > room {
                    at = self.end_chunk(at);
                }
                self.words.extend([self.codes.len() as u32, live, run.whole, from, to]);
                self.codes
                    .extend(Run { live, ..*run }.frames().map(|(frame, whole)| code(run, frame, whole)));
                (from, rest) = (to, rest ^ live);
                if rest == 0 {
                    break;
                }
            }
        }
        if !plan.runs.is_empty() {
            self.end_chunk(at);
        }
    }

    /// Ends the chunk whose runs start `at`, and returns where the next starts.
    fn end_chunk(&mut self, at: usize) -> usize {
        let codes = List { at: self.words.len(), count: self.codes.len() };
        self.chunks.push(Chunk { runs: self.list_from(at, 5), codes });
        self.words.append(&mut self.codes);
        self.words.len()
    }

    fn add_folds(&mut self, sizes: &Sizes, plan: &Plan) {
        self.folds.clear();
        for (level, folds) in plan.folds.iter().enumerate() {
            let at = self.words.len();
            self.folds.push(List { at, count: folds.len() });
            self.words.resize(at + 4 * folds.len(), 0);
            for (number, fold) in folds.iter().enumerate() {
                let first = self.words.len() as u32;
                self.words.extend(plan.terms(level, fold));
                let entry =
                    [fold.from.unwrap_or(NOWHERE), slot(sizes, fold.to), first, self.words.len() as u32];
                self.words[at + 4 * number..][..4].copy_from_slice(&entry);
            }
        }
    }
}

/// A block's place in the rings of totals and baselines.
pub(super) fn ring(sizes: &Sizes, block: u64) -> u32 {
    (block % sizes.capacity.blocks as u64) as u32
}

fn slot(sizes: &Sizes, target: Target) -> u32 {
    match target {
        Target::Slot(slot) => slot,
        Target::Output(place) => sizes.capacity.slots as u32 + place,
    }
}

/// What `c/frames.h` knows a frame of a gate by.
fn code(run: &Run, frame: usize, whole: bool) -> u32 {
    4 * frame as u32 + 2 * u32::from(run.gate) + u32::from(whole)
}

/// At most `count` of a mask's set bits.
fn lowest_bits(mask: u32, count: usize) -> u32 {
    mask ^ (0..count.min(32)).fold(mask, |rest, _| rest & rest.wrapping_sub(1))
}
