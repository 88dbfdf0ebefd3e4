//! A pass with folds goes in; the shares of `fold.c`, for its body and for its merges, come out.

use super::{Budget, COSTLY, MAX_DIRECT_SPILLS, SECTOR_BYTES, WARP, power_below};
use crate::emit::{Accumulator, inlined_size};
use crate::tuning::Tuning;
use isofold_graph::plan::{Fold, LANES, Pass, ROWS, TILE};

/// A word of the table of digits gains less than 2^16 from a spill, and has 31 bits.
const MAX_TABLE_SPILLS: usize = 1 << 15;

/// How `fold.c` or `wide.c` divides its work.
#[derive(Clone, Debug)]
pub(crate) struct FoldGeometry {
    /// Whether the frame is `wide.c`. There a group has one line, and its threads' batches alternate.
    pub wide: bool,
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
    /// One thread with one leaf.
    pub(super) fn single() -> FoldGeometry {
        FoldGeometry {
            wide: false,
            group: 1,
            across: false,
            lines: 1,
            lanes: 1,
            rows: 1,
            chunk: 1,
            unroll: 1,
            depth: 0,
            chunks: 1,
            fast_path: false,
            table_copies: 0,
        }
    }

    /// For the body of a pass, in slices of up to `lines` lines of `span` elements.
    pub fn body(pass: &Pass, across: bool, lines: usize, span: usize, tuning: &Tuning) -> FoldGeometry {
        if !across && let Some(wide) = FoldGeometry::wide(pass, lines, span, tuning) {
            return wide;
        }
        let accumulator = Accumulator::new(pass);
        let cost = pass.body.tape.cost();
        let code = inlined_size(&pass.body.tape).max(cost).saturating_add(fold_code(pass));
        let mut budget = Budget::new(&pass.body, code, 0, tuning);
        let rows = span.div_ceil(LANES).min(ROWS).next_power_of_two();
        // A costly tape on few elements needs threads more than it needs wide loads.
        let sparse = cost >= COSTLY && lines * span < tuning.threads * budget.pack * rows;
        if sparse {
            budget = Budget { pack: 1, elements: 1 };
        }
        let max_lanes = budget.pack.min(power_below(32 / accumulator.ordered_bytes().max(1)));
        let finish_copies = tuning.batch_code / inlined_size(&pass.finish.tape).max(1);
        let max_lines = power_below((64 / accumulator.bytes()).min(finish_copies).min(budget.pack.max(4)));
        let mut geometry = FoldGeometry {
            group: group_size(&accumulator, max_lines, tuning),
            across,
            rows,
            chunk: rows,
            ..FoldGeometry::single()
        };
        let (mut longest_chunk, mut least_near) = (ROWS, 1);
        if across {
            let width = pass.kept[pass.kept.len() - 1].min(lines);
            let pack = max_lanes.min(max_lines);
            geometry.lines = if width >= 4 * pack || width.is_multiple_of(pack) { pack } else { 1 };
            least_near = width.div_ceil(geometry.lines).next_power_of_two().min(WARP).min(geometry.group);
            // Under a narrow matrix a warp spans several chunks, and those are adjacent if each is one lane.
            if least_near == WARP.min(geometry.group) {
                (geometry.chunk, longest_chunk) = (tuning.chunk, tuning.chunk.max(ROWS));
            } else {
                geometry.group = (geometry.group / 2).max(least_near);
            }
            // Memory is quickest with few long rows open at once.
            if width >= geometry.group * geometry.lines {
                budget.elements = budget.elements.min(4 * geometry.lines);
            }
        } else {
            geometry.lanes = max_lanes.min(span.next_power_of_two());
        }
        let leaves = geometry.leaves(span).next_power_of_two();
        let packs = budget.elements / geometry.lines / geometry.lanes;
        geometry.unroll = packs.min(if across { leaves.min(longest_chunk) } else { rows });
        if !across && span < TILE && lines >= tuning.threads / 8 {
            // Short lines leave a thread too little to ask for, so it takes several.
            geometry.lines = (packs / geometry.unroll).min(max_lines).min(4);
        }
        let busy_chunk = if across || sparse {
            power_below(lines.div_ceil(geometry.lines) * leaves / tuning.threads)
        } else {
            leaves
        };
        geometry.chunk = geometry.chunk.min(leaves).min(busy_chunk).max(geometry.unroll);
        if geometry.chunk > geometry.unroll {
            geometry.depth = (longest_chunk / geometry.unroll).ilog2() as usize;
        }
        geometry.chunks = (leaves / geometry.chunk).min(geometry.group / least_near);
        geometry.fast_path = budget.elements > 1 && span >= geometry.lanes;
        geometry.table_copies = geometry.fit_table(&accumulator, tuning);
        geometry
    }

    /// The copies of a line's digits that this geometry can keep in local memory.
    fn fit_table(&self, accumulator: &Accumulator, tuning: &Tuning) -> usize {
        let room = tuning.table_bytes.checked_div(8 * accumulator.line_digits).unwrap_or(0).min(WARP);
        // Each element may spill, and so may both doubles of each join.
        let spills = self.group * self.lines * (self.chunk * self.lanes + 2 * self.group.ilog2() as usize);
        let copies = power_below(room);
        if room >= self.group_lines() && spills / copies <= MAX_TABLE_SPILLS { copies } else { 0 }
    }

    /// For merging parts. Only what [`FoldGeometry::merging`] sets may differ between launches.
    pub fn merge(pass: &Pass, tuning: &Tuning) -> FoldGeometry {
        let accumulator = Accumulator::new(pass);
        // A thread reads a run of its own, which is slow once that is longer than a sector or two.
        let copies = tuning.batch_code / fold_code(pass).saturating_mul(8);
        let unroll = power_below((SECTOR_BYTES as usize / accumulator.bytes()).max(2).min(copies));
        FoldGeometry {
            group: group_size(&accumulator, 1, tuning),
            chunk: unroll,
            unroll,
            depth: 1,
            fast_path: unroll > 1,
            ..FoldGeometry::single()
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
        let chunks = if self.wide { self.group } else { (leaves / chunk).clamp(1, self.group) };
        FoldGeometry { chunk, chunks, ..self.clone() }
    }

    /// The leaves of a line of `span` elements, up to its last real one.
    pub(super) fn leaves(&self, span: usize) -> usize {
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

/// The most threads whose accumulators, one for each of their `lines`, fit in local memory.
fn group_size(accumulator: &Accumulator, lines: usize, tuning: &Tuning) -> usize {
    let room = tuning.local_bytes - if accumulator.line_digits > 0 { tuning.table_bytes + 8 } else { 0 };
    power_below(room / accumulator.bytes() / lines).min(tuning.group)
}
