//! A sweep goes in; each group's and each thread's share of it comes out.

use super::grid::{Grid, floor_power, straight_size};
use crate::emit::Accumulator;
use crate::tuning::Tuning;
use isofold_graph::plan::{LANES, ROWS, TILE};
use isofold_graph::stencil::Stencil;
use isofold_types::DType;
use std::collections::HashSet;

/// About how many registers a thread needs besides those of its neighbours.
const OTHER_REGISTERS: usize = 36;

#[derive(Debug)]
pub(crate) struct SweepGeometry {
    /// Threads in a group.
    pub group: usize,
    /// Groups that the compiler must leave room for on one multiprocessor.
    pub resident: usize,
    /// Adjacent cells that a thread takes at once.
    pub pack: usize,
    /// Whether the interior has code of its own.
    pub two_tapes: bool,
    /// Whether one launch takes many sweeps, with all of its groups resident.
    pub together: bool,
    pub shares: Shares,
    /// The number of shares.
    pub count: usize,
    /// The size of a share's part; 0 without folds.
    pub part_bytes: usize,
}

#[derive(Debug)]
pub(crate) enum Shares {
    /// Without folds. See `bricks.h`.
    Bricks(Bricks),
    /// With folds. See `tiles.h`.
    Tiles {
        /// Lanes in a share.
        width: usize,
        /// Rows that a thread takes.
        depth: usize,
        /// Parts that a thread folds at once.
        run: usize,
    },
}

#[derive(Debug)]
pub(crate) struct Bricks {
    /// The logarithm of a group's threads along each axis.
    pub bits: [usize; 3],
    /// A brick's cells along each axis.
    pub extents: [usize; 3],
    /// The bricks along each axis.
    pub counts: [usize; 3],
    /// Where they start on the outermost axis.
    pub first_layer: usize,
    /// A thread takes this many packs, `step` apart on that axis.
    pub steps: usize,
    pub step: usize,
}

impl SweepGeometry {
    pub fn new(
        stencil: &Stencil,
        tested: bool,
        together: bool,
        grid: &Grid,
        tuning: &Tuning,
    ) -> SweepGeometry {
        let sweep = stencil.sweep(tested);
        let copies = straight_size(&sweep.cell).map_or(0, |size| tuning.batch_code / size);
        let mut pack = grid.pack.min(floor_power(copies));
        while pack > 2 && window_registers(stencil, tested, pack) > tuning.stencil.window {
            pack /= 2;
        }
        // Threads that each take little suit a long tape, and a small grid.
        let brief = together || copies < 2;
        let (mut group, mut part_bytes) = (if together { 2 * tuning.group } else { tuning.group }, 0);
        let (shares, count) = if sweep.folds.is_empty() {
            let bricks = Bricks::new(stencil, grid, group, pack, brief, tuning);
            let count = bricks.counts.iter().product();
            (Shares::Bricks(bricks), count)
        } else {
            let operands = sweep.cell.output_dtypes().split_off(stencil.computed().count());
            part_bytes = Accumulator::of(&sweep.folds, &operands).bytes();
            while group > 1 && local_bytes(group, pack, part_bytes) > tuning.local_bytes {
                group /= 2;
            }
            let depth = if brief { 1 } else { tuning.stencil.depth };
            let row_threads = (ROWS / depth).max(group * pack / LANES).min(group);
            let (width, run) =
                (group / row_threads * pack, floor_power(tuning.stencil.run_bytes / part_bytes));
            let count = stencil.cells().len().div_ceil(TILE) * (LANES / width);
            (Shares::Tiles { width, depth: ROWS / row_threads, run: run.clamp(2, 16) }, count)
        };
        // A compiler takes all the registers that it may, but spills are worse: so only plain cases are held tight.
        let is_plain =
            copies >= 16 && part_bytes <= 4 && sweep.cell.insts.iter().all(|inst| inst.dtype != DType::F64);
        let fitting = 256 / (window_registers(stencil, tested, pack) + OTHER_REGISTERS);
        let resident =
            (if is_plain { fitting.clamp(2, 4) } else { 2 }) * tuning.group / group.max(tuning.group);
        SweepGeometry { group, resident, pack, two_tapes: copies >= 2, together, shares, count, part_bytes }
    }

    /// An upper bound on a group's local memory.
    pub fn local_bytes(&self) -> usize {
        local_bytes(self.group, self.pack, self.part_bytes)
    }

    /// Whether a group folds all the parts in one step, so that every group can afford to.
    pub fn folds_quickly(&self) -> bool {
        match self.shares {
            Shares::Bricks(_) => true,
            Shares::Tiles { run, .. } => self.count <= self.group * run,
        }
    }
}

/// The registers that hold all the neighbours of a pack.
fn window_registers(stencil: &Stencil, tested: bool, pack: usize) -> usize {
    let of_pack =
        |(buffer, [z, y, x]): (usize, [i64; 3])| (0..pack as i64).map(move |i| (buffer, [z, y, x + i]));
    let window: HashSet<_> =
        stencil.neighbours(&stencil.sweep(tested).cell).into_iter().flat_map(of_pack).collect();
    window.iter().map(|&(buffer, _)| stencil.buffers[buffer].dtype.size().div_ceil(4)).sum()
}

/// `SHARE_SLOTS` and `PART_SLOTS`, for the widest share.
fn local_bytes(group: usize, pack: usize, part_bytes: usize) -> usize {
    (group * pack + 2 * (group * pack).min(LANES) + 2 * group + 9) * part_bytes
}

impl Bricks {
    fn new(
        stencil: &Stencil,
        grid: &Grid,
        group: usize,
        pack: usize,
        brief: bool,
        tuning: &Tuning,
    ) -> Bricks {
        let (outer, cells) = (3 - grid.rank, stencil.cells());
        let layer: usize = stencil.shape[outer + 1..].iter().product();
        let (first_layer, mut lens) = (cells.start / layer, stencil.shape);
        lens[outer] = cells.end.div_ceil(layer) - first_layer;

        let widest =
            grid.buffers.iter().map(|&buffer| stencil.buffers[buffer].dtype.size()).max().unwrap_or(1);
        let needs = [lens[0], lens[1], lens[2].div_ceil(pack)].map(usize::next_power_of_two);
        let mut threads = [1, 1, floor_power(tuning.stencil.brick_bytes[grid.rank - 1] / (pack * widest))];
        threads[2] = threads[2].min(needs[2]).min(group).min(if grid.rank > 1 { 32 } else { group });
        while threads.iter().product::<usize>() < group {
            // The outermost axis also has the steps, so it needs fewer threads.
            let order = if threads[1] < 4 * threads[0] { [1, 0, 2] } else { [0, 1, 2] };
            threads[order.into_iter().find(|&axis| threads[axis] < needs[axis]).unwrap_or(2)] *= 2;
        }
        let mut extents = [threads[0], threads[1], threads[2] * pack];
        let step = extents[outer];
        let spare = if brief { 1 } else { cells.len() / pack / tuning.threads };
        let steps = tuning.stencil.steps[grid.rank - 1].min(spare).clamp(1, lens[outer].div_ceil(step));
        extents[outer] *= steps;
        let counts = [0, 1, 2].map(|axis| lens[axis].div_ceil(extents[axis]));
        Bricks {
            bits: threads.map(|count| count.ilog2() as usize),
            extents,
            counts,
            first_layer,
            steps,
            step,
        }
    }
}
