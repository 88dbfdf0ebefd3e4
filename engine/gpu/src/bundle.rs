//! The passes that are left go in; how many of them can share one launch comes out.
//!
//! A small map takes less time than its launch, so those that follow each other, and do not wait for each other, go
//! together.

use crate::slices::Slicing;
use crate::tuning::Tuning;
use isofold_graph::plan::{Pass, Sink};
use isofold_graph::tape::{Inst, Op};

pub(crate) fn bundle_len(passes: &[Pass], slicings: &[Slicing], tuning: &Tuning) -> usize {
    let (mut written, mut arrays) = (Vec::new(), 0);
    let joins = |(pass, slicing): &(&Pass, &Slicing)| {
        let is_whole = slicing.count() == 1 && slicing.in_bytes + slicing.out_bytes == 0;
        let only_stores =
            pass.folds.is_empty() && pass.sinks.iter().all(|sink| matches!(sink, Sink::Store(_)));
        let read = |inst: &Inst| match inst.op {
            Op::Load { buffer, .. } | Op::Gather { buffer, .. } => Some(Sink::Store(buffer)),
            _ => None,
        };
        let reads = || pass.finish.tape.insts.iter().filter_map(read);
        let waits = reads().any(|buffer| written.contains(&buffer));
        written.extend(&pass.sinks);
        arrays += reads().count() + pass.sinks.len();
        is_whole && only_stores && !waits && pass.lines() <= tuning.bundle_lines && arrays < tuning.arguments
    };
    passes.iter().zip(slicings).take_while(joins).count()
}
