//! A pass, the size of its slices and a tuning go in; each thread's and each group's share comes out.
//!
//! Every count here is a power of two, so that every share is a subtree of the promised order.

mod fold;
mod map;
mod wide;

pub(crate) use fold::FoldGeometry;
pub(crate) use map::{MapGeometry, Table, map_width};

use crate::emit::Walk;
use crate::tuning::Tuning;
use isofold_graph::plan::{Fold, Pass, Stage};
use isofold_graph::tape::Op;

/// Threads that read one run of memory together.
const WARP: usize = 32;
/// The cost of a tape that takes longer than its loads.
const COSTLY: usize = 64;
/// The least that memory delivers at once.
const SECTOR_BYTES: u64 = 32;
/// Exact sums of longer lines must spill through local memory, or a digit could overflow.
const MAX_DIRECT_SPILLS: usize = 1 << 30;

/// The greatest power of two that is at most `limit`, or 1.
pub(crate) fn power_below(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

/// Each load of a stage: its buffer, its affine function and the size of its type.
pub(crate) fn loads(stage: &Stage) -> impl Iterator<Item = (usize, usize, usize)> {
    stage.tape.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { buffer, at } => Some((buffer, at, inst.dtype.size())),
        _ => None,
    })
}

/// Whether one of the body's affine functions takes each of its values more than once in a line.
pub(crate) fn is_broadcast(pass: &Pass, affine: usize) -> bool {
    pass.body.affines[affine].strides[pass.kept.len()..].contains(&0)
}

/// Whether a fold's neighbouring threads should take neighbouring lines, because those lie closer in memory.
pub(crate) fn goes_across(pass: &Pass) -> bool {
    let traffic = |side: usize| -> u64 {
        let step = |at: usize| Walk::both(pass, &pass.body.affines[at])[side].inner().1.unsigned_abs();
        loads(&pass.body).map(|(_, at, size)| step(at).saturating_mul(size as u64).min(SECTOR_BYTES)).sum()
    };
    let needs_table = pass.line_len() > MAX_DIRECT_SPILLS && pass.folds.contains(&Fold::Exact);
    pass.lines() > 1 && pass.line_len() > 1 && traffic(0) < traffic(1) && !needs_table
}

/// If a large array is walked across its order in memory, the elements between two that are neighbours there.
pub(crate) fn tile_width(shape: &[usize], strides: &[i64], size: usize, tuning: &Tuning) -> Option<usize> {
    let step = |axis: usize| strides[axis].unsigned_abs().saturating_mul(size as u64);
    let closest = (0..shape.len()).filter(|&axis| step(axis) != 0).min_by_key(|&axis| step(axis))?;
    let width = shape[closest + 1..].iter().product();
    let is_large = width >= tuning.tile_width && shape.iter().product::<usize>() >= 8 * tuning.threads;
    (is_large && step(closest) < SECTOR_BYTES && step(shape.len() - 1) >= SECTOR_BYTES).then_some(width)
}

/// How many elements a thread may have under way at once.
struct Budget {
    /// Adjacent ones, which it moves together.
    pack: usize,
    /// All of them.
    elements: usize,
}

impl Budget {
    fn new(stage: &Stage, code: usize, widest_store: usize, tuning: &Tuning) -> Budget {
        let sizes = || loads(stage).map(|(.., size)| size);
        let widest = sizes().chain([widest_store]).max().filter(|&size| size > 0).unwrap_or(4);
        let copies = power_below(tuning.batch_code / code.max(1)).min(64);
        let pack = power_below(tuning.pack_bytes / widest).min(copies).min(16);
        let bytes = sizes().sum::<usize>().max(widest);
        Budget { pack, elements: power_below(tuning.batch_bytes / bytes).clamp(pack, copies) }
    }
}
