//! A stencil goes in; the facts about it that all of its kernels share come out.

use crate::emit::inlined_size;
use crate::tuning::Tuning;
use isofold_graph::stencil::{Edge, Stencil};
use isofold_graph::tape::{Op, Tape};

#[derive(Debug)]
pub(crate) struct Grid {
    /// The axes from the first that is longer than 1; at least one.
    pub rank: usize,
    /// As [`Stencil::reach`].
    pub reach: [[usize; 2]; 3],
    /// The stencil's, but unused on an axis along which nothing is read.
    pub edges: [[Edge; 2]; 3],
    /// Whether coordinates and the numbers of cells have 32 bits.
    pub narrow: bool,
    /// Whether a sweep may run beside the finish of the one before: it needs no scalar from it, and overwrites
    /// nothing that a verdict would want back.
    pub lags: bool,
    /// The grid buffers.
    pub buffers: Vec<usize>,
    /// The most cells that one instruction moves in each of those.
    pub pack: usize,
    /// For a computed field, the last of the fields that its values pass through. A sweep frees that one's memory.
    pub last_heir: Vec<usize>,
}

impl Grid {
    pub fn new(stencil: &Stencil, tuning: &Tuning) -> Grid {
        let reach = stencil.reach();
        let buffers: Vec<usize> =
            (0..stencil.buffers.len()).filter(|&buffer| stencil.is_grid(buffer)).collect();
        let widest = buffers.iter().map(|&buffer| stencil.buffers[buffer].dtype.size()).max().unwrap_or(1);
        let spans = [0, 1, 2].map(|axis| {
            stencil.shape[axis].saturating_add(reach[axis][0].max(reach[axis][1]).saturating_mul(2))
        });
        let extent = spans.into_iter().fold(1, usize::saturating_mul).saturating_add(2 * stencil.halo());
        let heir = |&field: &usize| stencil.fields.iter().position(|other| other.inherits == Some(field));
        let last_heir = |field| std::iter::successors(Some(field), heir).take(stencil.fields.len()).last();
        Grid {
            rank: 3 - stencil.shape[..2].iter().take_while(|&&len| len == 1).count(),
            reach,
            edges: [0, 1, 2]
                .map(|axis| if reach[axis] == [0, 0] { [Edge::Unused; 2] } else { stencil.edges[axis] }),
            narrow: extent <= tuning.stencil.narrow_cells && spans.iter().all(|&span| span < 1 << 30),
            lags: stencil.scalars.is_empty() && !stencil.checked,
            buffers,
            pack: (tuning.pack_bytes.min(16) / widest).clamp(1, tuning.stencil.pack),
            last_heir: (0..stencil.fields.len()).filter_map(last_heir).collect(),
        }
    }
}

/// The instructions of a tape, if it has no loop. One with a loop gains nothing from being unrolled.
pub(super) fn straight_size(tape: &Tape) -> Option<usize> {
    tape.insts.iter().all(|inst| !matches!(inst.op, Op::Repeat(_))).then(|| inlined_size(tape).max(1))
}

/// The greatest power of two up to `limit`, or 1.
pub(super) fn floor_power(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}
