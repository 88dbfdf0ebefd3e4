//! What a pass costs. A stage or a pass goes in, and rough bytes or times come out.

use crate::machine::Code;
use isofold_graph::plan::{Fold, Pass, Sink, Stage};
use isofold_graph::tape::{Op, Tape};
use isofold_types::DType;

/// The size and strides of each load of a stage.
pub(super) fn loads(stage: &Stage) -> impl Iterator<Item = (usize, &[i64])> {
    stage.tape.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { at, .. } => Some((inst.dtype.size(), stage.affines[at].strides.as_slice())),
        _ => None,
    })
}

/// The bytes of memory that each element may bring in. Those of a mapped file come a page at a time.
pub(super) fn touched(stage: &Stage, code: &Code) -> usize {
    let loads = code.accesses.iter().filter(|access| access.buffer.is_some()).map(|access| {
        let stride =
            access.inner.axes.last().filter(|_| access.panel.is_none()).map_or(1, |axis| axis.stride);
        access.size * stride.unsigned_abs().clamp(1, 4096 / access.size as u64) as usize
    });
    let gathers = stage.tape.insts.iter().filter(|inst| matches!(inst.op, Op::Gather { .. }));
    loads.sum::<usize>() + 64 * gathers.count()
}

/// A low estimate of the time for one line on one core. It only decides how finely work is shared.
pub(super) fn picos_per_line(pass: &Pass) -> f64 {
    let moving = |stage| loads(stage).filter(|(_, strides)| strides.last() != Some(&0));
    let bytes = |stage| moving(stage).map(|(size, _)| size).sum::<usize>() as f64;
    let per_line = bytes(&pass.body) * pass.line_len() as f64 + bytes(&pass.finish);
    // Beyond a core's own cache, reading is several times slower.
    let byte = if per_line * pass.lines() as f64 > f64::from(1 << 20) { 35.0 } else { 10.0 };
    // A vector holds half as many doubles.
    let has_doubles = |tape: &Tape| tape.insts.iter().any(|inst| inst.dtype == DType::F64);
    let tape = |tape: &Tape| if has_doubles(tape) { 24.0 } else { 12.0 } * tape.cost() as f64;
    let stage = |stage| bytes(stage) * byte + tape(&stage.tape);
    let folds = pass.folds.iter().map(|fold| match fold {
        Fold::Simple(_) | Fold::ArgMin | Fold::ArgMax => 5.0,
        Fold::Exact => 60.0,
        Fold::Custom(combine) => 100.0 + tape(combine),
    });
    let sinks = pass.sinks.iter().map(|sink| if matches!(sink, Sink::Store(_)) { 4.0 * byte } else { 400.0 });
    (stage(&pass.body) + folds.sum::<f64>()) * pass.line_len() as f64
        + stage(&pass.finish)
        + sinks.sum::<f64>()
        + 1.0
}
