//! Decides how sweeps are grouped into trips over memory. A stencil goes in, and depths, strips and threads come out.

use super::geometry::Reach;
use crate::Cpu;
use crate::tuning::Tuning;
use isofold_graph::plan::TILE;
use isofold_graph::stencil::Stencil;
use isofold_graph::tape::Op;
use std::fmt;

/// A tape that costs more than this for each byte that it moves hardly waits for memory.
const COST_PER_BYTE: usize = 8;
/// Threads stay awake from one trip to the next, so this much less work than usual is worth sharing.
const AWAKE: u64 = 2;

/// How the trips of one kind go.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    /// The most sweeps in a trip.
    pub depth: usize,
    /// How many cells of each slice are swept before the next ones. If `None`, all.
    pub strip: Option<usize>,
    /// The most threads.
    pub threads: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Routes {
    pub cost: Cost,
    /// For sweeps without folds.
    pub plain: Route,
    /// For trips in which any sweep folds. A tile must be folded in order, so these have no strips.
    pub folding: Route,
}

/// What a sweep takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    cells: usize,
    /// Of memory, for each cell.
    bytes: usize,
    /// A low estimate, for each cell.
    picos: u64,
}

impl Cost {
    fn new(stencil: &Stencil) -> Cost {
        let (cells, tape) = (stencil.cells().len(), &stencil.plain.cell);
        let loaded = |buffer| {
            tape.insts.iter().any(|inst| matches!(inst.op, Op::Load { buffer: b, .. } if b == buffer))
        };
        let streamed = (0..stencil.buffers.len()).filter(|&b| loaded(b) && stencil.buffers[b].len >= cells);
        let written = stencil.computed().map(|field| stencil.fields[field].buffer);
        let bytes =
            streamed.chain(written).map(|buffer| stencil.buffers[buffer].dtype.size()).sum::<usize>().max(1);
        // Narrow elements fill a vector sooner.
        let widest = tape.insts.iter().map(|inst| inst.dtype.size()).fold(1, usize::max).min(4);
        Cost {
            cells,
            bytes,
            picos: (tape.cost() as u64).saturating_mul(2 * widest as u64).saturating_add(10 * bytes as u64),
        }
    }

    /// How many threads a trip of this depth is worth. With seams, they meet twice.
    pub fn threads(&self, depth: usize, tuning: &Tuning) -> usize {
        let nanos = self.picos.saturating_mul((self.cells * depth) as u64) / 1000 / depth.min(2) as u64;
        if nanos < tuning.parallel_nanos / AWAKE { 1 } else { (nanos / tuning.thread_nanos).max(1) as usize }
    }

    /// The fewest cells that are worth a task.
    pub fn task_cells(&self, tuning: &Tuning) -> usize {
        (tuning.task_nanos * 1000 / self.picos) as usize + 1
    }
}

impl Routes {
    pub fn new(cpu: &Cpu, stencil: &Stencil, reach: Reach) -> Routes {
        let (tuning, cost) = (&cpu.tuning, Cost::new(stencil));
        let deepest = |threads: usize, grain: usize| {
            // Threads also gain by meeting less often, so for them a trip pays even if the grid is in cache.
            let pays = stencil.plain.cell.cost() <= COST_PER_BYTE * cost.bytes.max(4)
                && (threads > 1 || cost.cells * cost.bytes > tuning.trip_bytes);
            let most =
                if stencil.part.is_none() && (pays || tuning.always_block) { tuning.most_sweeps } else { 1 };
            // Each thread's share must hold the seams at both its ends.
            let lag = reach.cells.next_multiple_of(grain).max(1);
            let fitting = ((cost.cells / threads).saturating_sub(grain) / 2 / lag).saturating_sub(1);
            if threads > 1 || reach.ring { fitting.clamp(1, most) } else { most }
        };
        // The cache holds the cells between the first sweep's front and the last one's, and what those two read.
        let cached = tuning.trip_bytes / cost.bytes;
        let whole = |cached: usize| (cached / reach.cells.max(1)).saturating_sub(2);
        let flat = |threads, cached, grain| Route {
            depth: whole(cached).clamp(1, deepest(threads, grain)),
            strip: None,
            threads,
        };
        let plain = |threads| {
            let striped = |depth: usize| {
                let (slices, skew) =
                    (((depth + 2) * reach.cells).div_ceil(reach.slice), depth * reach.across);
                let strip = (cached / slices.max(1)).checked_sub(skew)?;
                let fits = strip >= tuning.least_strip.max(2 * skew) && 2 * strip <= reach.slice;
                fits.then_some(Route { depth, strip: Some(strip), threads })
            };
            let flat = flat(threads, cached, tuning.grain);
            let deep = deepest(threads, tuning.grain).min(tuning.most_sweeps / 2).max(1);
            let strips =
                (whole(cached) < deep.div_ceil(2)).then(|| (flat.depth..=deep).rev().find_map(striped));
            strips.flatten().unwrap_or(flat)
        };
        // Where strips would be needed, the next cache out is still quicker than memory.
        let folding = |threads| flat(threads, if whole(cached) < 4 { 4 * cached } else { cached }, TILE);
        // More threads may leave room only for trips that are too shallow to be worth them.
        let best = |route: &dyn Fn(usize) -> Route| {
            let routes = (1..=cpu.usable_threads(cost.threads(tuning.most_sweeps, tuning))).map(route);
            routes.rev().find(|route| route.threads <= cost.threads(route.depth, tuning)).expect("one thread")
        };
        Routes { cost, plain: best(&plain), folding: best(&folding) }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.depth {
            1 => write!(f, "one sweep in a trip"),
            depth => write!(f, "up to {depth} sweeps in a trip"),
        }?;
        self.strip.iter().try_for_each(|strip| write!(f, ", in strips of {strip}"))?;
        write!(f, ", on {} thread{}", self.threads, if self.threads == 1 { "" } else { "s" })
    }
}
