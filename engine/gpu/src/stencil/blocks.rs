//! A plain sweep goes in; the shape of its blocks comes out, with the sweeps that a trip should take, if any pays.

use super::grid::{Grid, floor_power, straight_size};
use crate::tuning::Tuning;
use isofold_graph::stencil::Stencil;

/// What decides between two ways to sweep, in picoseconds on an H100: a byte of memory, an instruction, a launch.
const BYTE: f64 = 0.34;
const INSTRUCTION: f64 = 0.042;
const LAUNCH: f64 = 3e6;
/// The instructions that a trip spends on finding and moving a cell's data.
const OVERHEAD: f64 = 24.0;

/// See `block.c`.
#[derive(Debug)]
pub(crate) struct BlockGeometry {
    /// A group's threads along each axis.
    pub threads: [usize; 3],
    /// A thread's cells along each axis.
    pub patch: [usize; 3],
    /// Adjacent cells that one instruction moves.
    pub pack: usize,
    /// How far a cell reads along each axis. Both sides count alike, since a mirror turns one into the other.
    pub reach: [usize; 3],
    /// The buffers in a patch.
    pub held: Vec<usize>,
    /// Those that are read from other patches.
    pub shown: Vec<usize>,
    /// The most sweeps in a trip; at least 2.
    pub sweeps: usize,
}

impl BlockGeometry {
    pub fn new(stencil: &Stencil, grid: &Grid, tuning: &Tuning) -> Option<BlockGeometry> {
        let sweep = &stencil.plain;
        if stencil.part.is_some() || sweep.finish.is_some() {
            return None;
        }
        let neighbours = [&sweep.cell, &sweep.inner].map(|tape| stencil.neighbours(tape)).concat();
        let reach = [0, 1, 2].map(|axis| {
            neighbours.iter().map(|(_, offset)| offset[axis].unsigned_abs() as usize).max().unwrap_or(0)
        });
        let keep = |wanted: &dyn Fn(usize) -> bool| -> Vec<usize> {
            grid.buffers.iter().copied().filter(|&buffer| wanted(buffer)).collect()
        };
        let is_field = |buffer: usize| stencil.fields.iter().any(|field| field.buffer == buffer);
        let held = keep(&|buffer| is_field(buffer) || neighbours.iter().any(|read| read.0 == buffer));
        let shown = keep(&|buffer| neighbours.iter().any(|read| read.0 == buffer && read.1 != [0; 3]));
        let bytes = |buffers: &[usize], least: usize| -> usize {
            buffers.iter().map(|&buffer| stencil.buffers[buffer].dtype.size().max(least)).sum()
        };

        let group = tuning.group;
        let room = (tuning.stencil.patch_bytes / bytes(&held, 4).max(4))
            .min(tuning.local_bytes / group / bytes(&shown, 1).max(1))
            .min(2 * tuning.batch_code / straight_size(&sweep.cell)?)
            .min(32);
        let cells = 1 << room.checked_ilog2()?;
        let pack = grid.pack.min(4).min(cells);
        let (threads, patch) = arrange(grid.rank, reach, group, cells, pack);
        let mut geometry = BlockGeometry { threads, patch, pack, reach, held, shown, sweeps: 0 };

        let fits = |&sweeps: &usize| {
            (0..3).all(|axis| geometry.rims(sweeps)[axis] < geometry.extent(axis).div_ceil(2))
        };
        let depths = (2..=tuning.stencil.trip_sweeps).take_while(fits);
        if tuning.stencil.greedy {
            geometry.sweeps = depths.last()?;
            return Some(geometry);
        }
        let written = |fields: &mut dyn Iterator<Item = usize>| {
            bytes(&fields.map(|field| stencil.fields[field].buffer).collect::<Vec<_>>(), 1)
        };
        let (count, size) = (stencil.cells().len() as f64, straight_size(&sweep.inner)? as f64);
        let traffic = |written: usize| (bytes(&geometry.held, 1) + written) as f64 * BYTE;
        let single =
            LAUNCH + count * traffic(written(&mut stencil.computed())).max((size + OVERHEAD) * INSTRUCTION);
        let memory = count * traffic(written(&mut (0..stencil.fields.len())));
        let time = |sweeps: usize| {
            // A few blocks take as long as enough to fill the device.
            let blocks =
                geometry.counts(stencil, sweeps).iter().product::<usize>().max(tuning.threads / 1024);
            let work = (blocks * geometry.cells()) as f64 * (sweeps as f64 * size + OVERHEAD) * INSTRUCTION;
            (LAUNCH + memory.max(work) + memory.min(work) / 2.0) / sweeps as f64
        };
        // Trips are evened out, so most are shorter than the limit, and one fewer is worth a little.
        let best = depths.clone().map(time).fold(f64::INFINITY, f64::min);
        geometry.sweeps = depths.filter(|&sweeps| time(sweeps) <= (1.04 * best).min(0.9 * single)).last()?;
        Some(geometry)
    }

    fn extent(&self, axis: usize) -> usize {
        self.threads[axis] * self.patch[axis]
    }

    /// The cells of a block.
    pub fn cells(&self) -> usize {
        (0..3).map(|axis| self.extent(axis)).product()
    }

    /// The cells at each end of a block that are not stored after these sweeps. A core starts at a whole pack.
    pub fn rims(&self, sweeps: usize) -> [usize; 3] {
        let [z, y, x] = self.reach.map(|reach| reach.min(1 << 20) * sweeps);
        [z, y, x.next_multiple_of(self.pack)]
    }

    /// The blocks along each axis.
    pub fn counts(&self, stencil: &Stencil, sweeps: usize) -> [usize; 3] {
        [0, 1, 2].map(|axis| stencil.shape[axis].div_ceil(self.extent(axis) - 2 * self.rims(sweeps)[axis]))
    }
}

/// The threads of a group and the cells of a patch, along each axis. Each doubling goes where the rim costs most.
fn arrange(
    rank: usize,
    reach: [usize; 3],
    group: usize,
    cells: usize,
    pack: usize,
) -> ([usize; 3], [usize; 3]) {
    let (mut threads, mut patch) = ([1, 1, floor_power(group / 8).min(8)], [1, 1, pack]);
    let neediest = |axes: std::ops::Range<usize>, threads: [usize; 3], patch: [usize; 3]| {
        let need = |axis: usize| reach[axis] as f64 / (threads[axis] * patch[axis]) as f64;
        axes.max_by(|&p, &q| need(p).total_cmp(&need(q))).unwrap_or(2)
    };
    while patch.iter().product::<usize>() < cells {
        // Neighbouring threads load neighbouring packs only while a patch is one pack wide.
        patch[neediest(3 - rank..2, threads, patch)] *= 2;
    }
    while threads.iter().product::<usize>() < group {
        threads[neediest(3 - rank..3, threads, patch)] *= 2;
    }
    (threads, patch)
}
