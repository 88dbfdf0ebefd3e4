//! What to do with one batch: first its tallies, then its runs, then each level of folds.
//!
//! A *sum* is [`Job::sum_len`](super::Job::sum_len) floats of one gate. A back end owns numbered *slots* for sums, which
//! last from batch to batch and whose layout is its own affair. Each run or fold starts from +0 or from a slot, adds
//! its terms in turn, and stores the result. Within a level they touch different slots, so they may go side by side.

use std::ops::Range;

/// The terms of a sum, at every level of the tree.
pub(crate) const GROUP: usize = 32;

/// The state of a step that is in neither gate. The other states are the gates, 0 and 1.
pub(crate) const LOST: u8 = 2;

/// Steps, samples and frames are counted from the start of the batch, and samples in one polarisation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// One for each step. A plain recording has none: it is all gate 0.
    pub states: Vec<u8>,
    /// The number in the stream of the block that holds step 0.
    pub first_block: u64,
    /// The steps of that block that come before step 0.
    pub phase: usize,
    /// The sample at which frame 0 starts. Frame f starts f N later, and reads taps times N samples.
    pub start: usize,
    /// All that no earlier batch has tallied, in order. It is empty without baselines or a histogram.
    pub tallies: Vec<Tally>,
    /// Those of gate 0 in the order of time, then those of gate 1.
    pub runs: Vec<Run>,
    /// The levels above the runs, lowest first. There are none if M is at most 32.
    pub folds: Vec<Vec<Fold>>,
    /// How many sums the answer holds. Each is the target of one run or fold of the top level.
    pub outputs: usize,
}

/// Samples of one block, to be added to its totals and to the histogram unless they are lost.
///
/// A block's baseline needs only the blocks before it, so the runs need not wait for the tally of the last block.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    /// Whole steps, unless the recording is plain.
    pub samples: Range<usize>,
    /// The block's number in the stream.
    pub block: u64,
    /// If the job has baselines and these are the block's last samples: how many of one polarisation each gate
    /// has kept in the whole block.
    pub closes: Option<[u64; 2]>,
}

/// Where a sum is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// A slot. If the sum starts from a slot, it is that one.
    Slot(u32),
    /// A place in the answer.
    Output(u32),
}

/// The sum over up to 32 consecutive frames of one gate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub gate: u8,
    /// The frame of bit 0.
    pub first: u32,
    /// The frames to transform and add, lowest first. It is 0 only where `from` is a slot.
    pub live: u32,
    /// The live frames that need no baseline, since the gate keeps all that they read. Only they count for kurtosis.
    pub whole: u32,
    /// The slot to start from, or `None` for +0.
    pub from: Option<u32>,
    pub to: Target,
}

/// The sum of up to 32 sums of the level below.
#[derive(Clone, Debug)]
pub(crate) struct Fold {
    /// Which runs, or folds of the level below. Nothing else reads their slots, so a back end that adds them as
    /// it goes need not store them. It is empty only where `from` is a slot.
    pub terms: Range<u32>,
    /// The slot to start from, or `None` for +0.
    pub from: Option<u32>,
    pub to: Target,
}

impl Plan {
    /// The slots that hold the terms of a fold in `folds[level]`, in order.
    pub fn terms(&self, level: usize, fold: &Fold) -> impl Iterator<Item = u32> {
        fold.terms.clone().map(move |term| {
            let term = term as usize;
            match if level == 0 { self.runs[term].to } else { self.folds[level - 1][term].to } {
                Target::Slot(slot) => slot,
                Target::Output(_) => unreachable!("only the top level has outputs"),
            }
        })
    }
}

impl Run {
    /// Each live frame in turn, and whether it is whole.
    pub fn frames(&self) -> impl Iterator<Item = (usize, bool)> {
        let live = (0..GROUP).filter(|bit| self.live >> bit & 1 == 1);
        live.map(|bit| (self.first as usize + bit, self.whole >> bit & 1 == 1))
    }
}
