//! A pass with folds goes in; the shares of `fold.c`, for its body and for its merges, come out.

use super::{Budget, MAX_DIRECT_SPILLS, WARP, power_below};
use crate::emit::{Accumulator, inlined_size};
use crate::tuning::Tuning;
use isofold_graph::plan::{Fold, LANES, Pass, ROWS, TILE};

/// A word of the table of digits gains less than 2^16 from a spill, and has 31 bits.
const MAX_TABLE_SPILLS: usize = 1 << 15;

/// How `fold.c` divides its work.
#[derive(Clone, Debug)]
pub(crate) struct FoldGeometry {
    /// Threads in a group.
    pub group: usize,
    /// Whether neighbouring threads take neighbouring lines, and not neighbouring lanes.
    pub across: bool,
    /// A thread's adjacent lines.
    pub lines: usize,
    /// A thread's adjacent lanes.
    pub lanes: usize,
    /// The rows of a tile, or fewer in a line that is shorter than one.
    pub rows: usize,
    /// A thread's leaves in each line and lane.
    pub chunk: usize,
    /// The leaves in a batch.
    pub unroll: usize,
    /// The kernel can take up to 2^`depth` batches.
    pub depth: usize,
    /// A group's chunks in each line.
    pub chunks: usize,
    /// Whether whole batches have code of their own, with no tests.
    pub fast_path: bool,
    /// Copies of a line's digits in local memory; 0 to spill to global memory.
    pub table_copies: usize,
}

impl FoldGeometry {
    /// For the body of a pass, in slices of up to `lines` lines of `span` elements.
    pub fn body(pass: &Pass, across: bool, lines: usize, span: usize, tuning: &Tuning) -> FoldGeometry {
        let accumulator = Accumulator::new(pass);
        let cost = pass.body.tape.cost();
        let code = inlined_size(&pass.body.tape).max(cost).saturating_add(fold_code(pass));
        let mut budget = Budget::new(&pass.body, code, 0, tuning);
        let rows = span.div_ceil(LANES).min(ROWS).next_power_of_two();
        // A costly tape on few elements needs threads more than it needs wide loads.
        let sparse = cost >= 64 && lines * span < tuning.threads * budget.pack * rows;
        if sparse {
            budget = Budget { pack: 1, elements: 1 };
        }
        let max_lanes = budget.pack.min(power_below(32 / accumulator.ordered_bytes().max(1)));
        let finish_copies = tuning.batch_code / inlined_size(&pass.finish.tape).max(1);
        let max_lines = power_below((64 / accumulator.bytes()).min(finish_copies));
        let mut geometry = FoldGeometry {
            group: group_size(&accumulator, tuning).min(tuning.group),
            across,
            lines: 1,
            lanes: 1,
            rows,
            chunk: rows,
            unroll: 1,
            depth: 0,
            chunks: 1,
            fast_path: false,
            table_copies: 0,
        };
        let mut longest_chunk = ROWS;
        let mut least_near = 1;
        if across {
            let width = pass.kept[pass.kept.len() - 1].min(lines);
            let pack = max_lanes.min(max_lines);
            geometry.lines = if width >= 4 * pack || width.is_multiple_of(pack) { pack } else { 1 };
            least_near = width.div_ceil(geometry.lines).next_power_of_two().min(WARP).min(geometry.group);
            // Under a narrow matrix a warp spans several chunks, and those are adjacent if each is one lane.
            if least_near >= WARP / 4 {
                geometry.chunk = tuning.chunk;
                longest_chunk = tuning.chunk.max(ROWS);
            }
        } else {
            geometry.lanes = max_lanes.min(span.next_power_of_two());
        }
        let leaves = geometry.leaves(span).next_power_of_two();
        geometry.unroll =
            (budget.elements / geometry.lines / geometry.lanes).min(if across { leaves } else { rows });
        geometry.unroll = geometry.unroll.min(longest_chunk);
        if !across && span < TILE && lines >= tuning.threads / 8 {
            // Short lines leave a thread too little to ask for, so it takes several.
            geometry.lines = (budget.elements / geometry.lanes / geometry.unroll).min(max_lines).min(4);
        }
        geometry.chunk = geometry.chunk.min(leaves).max(geometry.unroll);
        if across || sparse {
            let enough = power_below(lines.div_ceil(geometry.lines) * leaves / tuning.threads);
            geometry.chunk = geometry.chunk.min(enough).max(geometry.unroll);
        }
        if geometry.chunk > geometry.unroll {
            geometry.depth = (longest_chunk / geometry.unroll).ilog2() as usize;
        }
        geometry.chunks = (leaves / geometry.chunk).min(geometry.group / least_near);
        geometry.fast_path = budget.elements > 1 && span >= geometry.lanes;
        if accumulator.line_digits > 0 {
            let copies = (tuning.table_bytes / (8 * accumulator.line_digits)).min(WARP);
            // Each element may spill, and so may both doubles of each join.
            let spills = geometry.group
                * geometry.lines
                * (geometry.chunk * geometry.lanes + 2 * geometry.group.ilog2() as usize);
            if copies >= geometry.group_lines() && spills / power_below(copies) <= MAX_TABLE_SPILLS {
                geometry.table_copies = power_below(copies);
            }
        }
        geometry
    }

    /// For merging parts. Only what [`FoldGeometry::merging`] sets may differ between launches.
    pub fn merge(pass: &Pass, tuning: &Tuning) -> FoldGeometry {
        let accumulator = Accumulator::new(pass);
        let copies = tuning.batch_code / fold_code(pass).saturating_mul(8);
        let unroll =
            power_below((tuning.batch_bytes / accumulator.bytes()).min(copies).min(tuning.chunk).min(16));
        FoldGeometry {
            group: group_size(&accumulator, tuning).min(tuning.merge_group),
            across: false,
            lines: 1,
            lanes: 1,
            rows: 1,
            chunk: unroll,
            unroll,
            depth: (tuning.chunk / unroll).min(4).ilog2() as usize,
            chunks: 1,
            fast_path: unroll > 1,
            table_copies: 0,
        }
    }

    /// This merge, for lines of `count` parts.
    pub fn merging(&self, count: usize) -> FoldGeometry {
        let leaves = count.next_power_of_two();
        let longest = self.unroll << self.depth;
        // Where one launch cannot do, the first spreads over as many groups as it can.
        let chunk = if leaves > longest * self.group {
            self.unroll.max(2)
        } else {
            (leaves / self.group).max(self.unroll)
        };
        FoldGeometry { chunk, chunks: (leaves / chunk).clamp(1, self.group), ..self.clone() }
    }

    /// The leaves of a line of `span` elements, up to its last real one.
    fn leaves(&self, span: usize) -> usize {
        let tile = self.rows * LANES;
        let before = (span - 1) / tile;
        (before * LANES + (span - before * tile).min(LANES)).div_ceil(self.lanes) * self.rows
    }

    /// The parts, one to a group, of a line of `span` elements.
    pub fn parts(&self, span: usize) -> usize {
        self.leaves(span).div_ceil(self.chunk * self.chunks)
    }

    pub fn group_lines(&self) -> usize {
        self.group / self.chunks * self.lines
    }

    /// Whether a thread meets the elements of a line in rising order.
    pub fn is_rising(&self) -> bool {
        self.rows == 1 || self.chunk <= self.rows
    }

    /// Whether no digit of an exact sum can overflow in a line of this length.
    pub fn holds_exact_sums(&self, len: usize) -> bool {
        len <= MAX_DIRECT_SPILLS || (self.table_copies > 0 && self.parts(len) <= MAX_DIRECT_SPILLS / 2)
    }
}

/// The instructions that feed one element to all the folds.
fn fold_code(pass: &Pass) -> usize {
    let code = |fold: &Fold| match fold {
        Fold::Simple(_) => 1,
        Fold::ArgMin | Fold::ArgMax => 6,
        Fold::Exact => 48,
        Fold::Custom(tape) => 1 + 2 * inlined_size(tape).max(tape.cost()).min(1 << 20),
    };
    pass.folds.iter().map(code).sum()
}

/// A group has a slot in local memory for each accumulator, and a thread's accumulators take 64 bytes or one's size.
fn group_size(accumulator: &Accumulator, tuning: &Tuning) -> usize {
    let room = tuning.local_bytes - if accumulator.line_digits > 0 { tuning.table_bytes + 8 } else { 0 };
    power_below(room / accumulator.bytes().max(64))
}
