//! The sizes and thresholds of a division. None changes a result.

use isofold_graph::plan::{LANES, TILE};

#[derive(Clone, Copy)]
pub(super) struct Tuning {
    /// A pass of fewer operations is not cut. One core does this many in about the time that it takes to wake others.
    pub least_work: f64,
    /// The grains that the least share should have, which bounds how far it is from its weight.
    pub grains: usize,
    /// By how much cutting along the lines must be better balanced to be chosen, since it needs a join.
    pub reluctance: f64,
    /// The elements that one piece should put in a temporary at most. The default keeps that on the heap.
    pub spool: usize,
    /// The partial results that one fold joins: a power of two, and one row at most, so that it is plain pairwise.
    pub fan_in: usize,
    /// A remote member picks runs of this many bytes out of the host's memory by itself.
    pub long_run: usize,
}

impl Tuning {
    const DEFAULT: Tuning =
        Tuning { least_work: 5e5, grains: 32, reluctance: 0.1, spool: 3 << 19, fan_in: LANES, long_run: 256 };

    pub fn from_seed(seed: u64) -> Tuning {
        let Some(seed) = (seed as usize).checked_sub(1) else { return Tuning::DEFAULT };
        Tuning {
            least_work: 0.0,
            grains: [1, 1000, 3][seed % 3],
            reluctance: [f64::NEG_INFINITY, 0.1][seed % 2],
            spool: [usize::MAX, 3 * TILE][seed / 2 % 2],
            fan_in: [2, 4, 2, 8, LANES][seed % 5],
            long_run: usize::MAX,
        }
    }
}
