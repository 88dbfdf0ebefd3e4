//! Decides how sweeps are grouped into trips over memory. A stencil goes in, and depths, strips and threads come out.

use super::geometry::Reach;
use crate::Cpu;
use isofold_graph::plan::TILE;
use isofold_graph::stencil::Stencil;
use isofold_graph::tape::Op;
use std::fmt;

/// A tape that costs more than this for each byte that it moves hardly waits for memory.
const COST_PER_BYTE: usize = 8;
/// Threads that sweep again and again stay awake, so this much less work than usual is worth one.
const AWAKE: u64 = 4;

/// How the trips of one kind go.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    /// The most sweeps in a trip.
    pub depth: usize,
    /// How many cells of each slice are swept before the next ones. If `None`, all.
    pub strip: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Routes {
    pub threads: usize,
    /// The fewest cells that are worth a task.
    pub task_cells: usize,
    /// For sweeps without folds.
    pub plain: Route,
    /// For trips in which any sweep folds. A tile must be folded in order, so these have no strips.
    pub folding: Route,
}

impl Routes {
    pub fn new(cpu: &Cpu, stencil: &Stencil, reach: Reach) -> Routes {
        let (tuning, cells, tape) = (&cpu.tuning, stencil.cells().len(), &stencil.plain.cell);
        let size = |buffer: usize| stencil.buffers[buffer].dtype.size();
        let loaded = |buffer| {
            tape.insts.iter().any(|inst| matches!(inst.op, Op::Load { buffer: b, .. } if b == buffer))
        };
        let streamed = (0..stencil.buffers.len()).filter(|&b| loaded(b) && stencil.buffers[b].len >= cells);
        let written = stencil.computed().map(|field| stencil.fields[field].buffer);
        let bytes = streamed.chain(written).map(size).sum::<usize>().max(1);
        let picos = 12.0 * tape.cost() as f64 + 10.0 * bytes as f64;
        let nanos = (picos * cells as f64 / 1e3) as u64;
        let wanted = if nanos < tuning.parallel_nanos / AWAKE {
            1
        } else {
            nanos.saturating_mul(AWAKE) / tuning.thread_nanos
        };
        let threads = cpu.usable_threads(wanted as usize);
        // Threads also gain by meeting less often, so for them a trip pays even if the grid is in cache.
        let pays = stencil.part.is_none()
            && (tuning.always_block
                || tape.cost() <= COST_PER_BYTE * bytes
                    && (threads > 1 || cells * bytes > tuning.trip_bytes));
        let most = if pays { tuning.most_sweeps } else { 1 };
        // Each thread's share must hold the seams at both its ends.
        let deepest = |grain: usize| match threads > 1 || reach.ring {
            true => {
                let lag = reach.cells.next_multiple_of(grain).max(1);
                ((cells / threads).saturating_sub(grain) / 2 / lag).saturating_sub(1).clamp(1, most)
            }
            false => most,
        };
        // The cache holds the cells between the first sweep's front and the last one's, and what those two read.
        let cached = tuning.trip_bytes / bytes;
        let whole = |cached: usize| (cached / reach.cells.max(1)).saturating_sub(2);
        let flat = |cached, grain| Route { depth: whole(cached).clamp(1, deepest(grain)), strip: None };
        let striped = |depth: usize| {
            let (slices, skew) = (((depth + 2) * reach.cells).div_ceil(reach.slice), depth * reach.across);
            let strip = (cached / slices.max(1)).checked_sub(skew)?;
            (strip >= tuning.least_strip.max(2 * skew) && 2 * strip <= reach.slice)
                .then_some(Route { depth, strip: Some(strip) })
        };
        let plain = flat(cached, tuning.grain);
        let deep = deepest(tuning.grain).min(tuning.most_sweeps / 2).max(1);
        let strips = (whole(cached) < deep.div_ceil(2)).then(|| (plain.depth..=deep).rev().find_map(striped));
        Routes {
            threads,
            task_cells: (tuning.task_nanos as f64 * 1e3 / picos) as usize + 1,
            plain: strips.flatten().unwrap_or(plain),
            // Where strips would be needed, the next cache out is still quicker than memory.
            folding: flat(if whole(cached) < 4 { 4 * cached } else { cached }, TILE),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.depth {
            1 => write!(f, "one sweep in a trip"),
            depth => write!(f, "up to {depth} sweeps in a trip"),
        }?;
        self.strip.map_or(Ok(()), |strip| write!(f, ", in strips of {strip}"))
    }
}
