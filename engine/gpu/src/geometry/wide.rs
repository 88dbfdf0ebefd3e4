//! A pass with folds goes in; the shares of `wide.c` come out, if that frame suits it better than `fold.c`.

use super::{FoldGeometry, WARP, is_broadcast, loads, power_below};
use crate::emit::{Accumulator, Slots, inlined_size};
use crate::hoist::hoist;
use crate::tuning::Tuning;
use isofold_graph::plan::{LANES, Pass, ROWS};

/// A group takes up to 2^this steps.
const DEPTH: usize = 5;
/// Steps that take about as long as one more launch.
const QUICK_STEPS: usize = 4;
/// The frame folds 16 runs of 16 slots at most.
const MAX_GROUP: usize = 256;
/// It numbers elements in 32 bits, padding included.
const MAX_LINE: usize = 1 << 31;

impl FoldGeometry {
    /// For the body of a pass that goes along its lines, in slices of up to `lines` lines of `span` elements.
    pub fn wide(pass: &Pass, lines: usize, span: usize, tuning: &Tuning) -> Option<FoldGeometry> {
        let slots = Slots::new(pass).filter(|_| suits(pass, span, tuning))?;
        let (bytes, (_, rest)) = (slots.count * slots.size, hoist(pass));
        let rows = span.div_ceil(LANES).min(ROWS).next_power_of_two();
        let code = inlined_size(&rest.tape).max(rest.tape.cost()).saturating_add(slots.count);
        let early = loads(&rest).filter(|&(_, at, _)| !is_broadcast(pass, at));
        let item_bytes: usize = early.map(|(.., size)| size).sum();
        // A thread holds its items, and a subtree for each doubling of its share.
        let fits = |&unroll: &usize| {
            unroll * item_bytes + unroll.ilog2() as usize * bytes <= tuning.share_bytes
                && code.saturating_mul(unroll) <= tuning.batch_code
                && unroll * tuning.threads <= lines * span
                && unroll <= rows
        };
        let unroll = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
        let mut geometry = FoldGeometry { wide: true, rows, unroll, depth: DEPTH, ..FoldGeometry::single() };
        geometry.fast_path = unroll > 1;

        // Small groups wait less at their barriers, which counts once there are enough to fill the device.
        let shares = geometry.leaves(span).div_ceil(unroll);
        let largest = if lines * shares < tuning.threads { MAX_GROUP } else { MAX_GROUP / 2 };
        let largest = largest.min(tuning.group).min(shares.next_power_of_two().max(WARP));
        let local_bytes = |group: usize| bytes * (group + 1 + group.div_ceil(16) + DEPTH + 1);
        let mut groups = (1..=largest.ilog2()).rev().map(|bits| 1 << bits);
        let group = groups.find(|&group| local_bytes(group) <= tuning.local_bytes)?;

        let whole = shares.div_ceil(group).next_power_of_two();
        let busy = power_below(lines * shares.div_ceil(group) / tuning.wide_groups);
        let steps = if whole <= QUICK_STEPS { whole } else { busy.min(whole).min(1 << DEPTH) };
        Some(FoldGeometry { group, chunks: group, chunk: steps * unroll, ..geometry })
    }

    /// The same kernel as it merges. Only what [`FoldGeometry::merging`] sets may differ between launches.
    pub fn wide_merge(&self) -> FoldGeometry {
        let depth = QUICK_STEPS.ilog2() as usize;
        FoldGeometry { wide: true, group: self.group, chunks: self.group, depth, ..FoldGeometry::single() }
    }
}

/// A group has only one line, so lines must not be short; and the fewer the folds, the less there is to gain.
fn suits(pass: &Pass, span: usize, tuning: &Tuning) -> bool {
    let broadcasts = loads(&pass.body).filter(|&(_, at, _)| is_broadcast(pass, at)).count();
    let many_folds = Accumulator::new(pass).ordered_bytes() >= tuning.wide_bytes && span >= tuning.wide_span;
    let many_operands = broadcasts >= tuning.wide_broadcasts && span >= 8 * tuning.wide_span;
    (many_folds || many_operands) && pass.line_len() <= MAX_LINE
}
