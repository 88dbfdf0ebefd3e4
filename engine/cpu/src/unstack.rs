//! Reduces a transposed array in the order of its memory, where the promised order allows. A pass goes in, and
//! two come out.
//!
//! If the last reduced axis is a whole number of tiles long, it falls into segments of 2^k tiles, and each is a
//! subtree. The first pass takes the segments as its lines, and reduces neighbours side by side. The second
//! combines their values, at most one for each tile, by a plain pairwise tree.

use crate::schedule::prefers_across;
use crate::tuning::Tuning;
use isofold_graph::plan::{Affine, Buffer, Fold, Pass, Role, Sink, Stage, TILE};
use isofold_graph::tape::{Inst, Op, Tape, Value};

/// The two passes, if they are quicker. Their temporaries are added to `buffers`.
pub(crate) fn unstack(pass: &Pass, buffers: &mut Vec<Buffer>, tuning: &Tuning) -> Option<[Pass; 2]> {
    let [ref outer @ .., rows, len] = pass.reduced[..] else { return None };
    let segment = 1 << len.trailing_zeros();
    let trees = pass.folds.iter().all(|fold| matches!(fold, Fold::Simple(_) | Fold::Custom(_)));
    if segment < TILE || !trees || pass.ignores_order() {
        return None;
    }
    // Lines are numbered by segment and then by row, so that neighbouring lines are neighbours in memory.
    let (segments, before) = (len / segment, [&pass.kept, outer].concat());
    let kept = [&before[..], &[segments, rows]].concat();
    let mut first = Pass { kept, reduced: vec![segment], ..pass.clone() };
    for affine in &mut first.body.affines {
        affine.strides.insert(before.len(), affine.strides[before.len() + 1].wrapping_mul(segment as i64));
    }
    if !prefers_across(&first, tuning) {
        return None;
    }
    let mut strides: Vec<i64> =
        isofold_types::dense_strides(&first.kept).into_iter().map(|stride| stride as i64).collect();
    strides.swap(before.len(), before.len() + 1);
    let mut second =
        Pass { reduced: [outer, &[rows, segments]].concat(), body: Stage::default(), ..pass.clone() };
    (first.finish, first.sinks) = (Stage::default(), Vec::new());
    for (member, dtype) in pass.body.tape.output_dtypes().into_iter().enumerate() {
        let give = |tape: &mut Tape, op| {
            tape.insts.push(Inst { op, dtype });
            tape.outputs.push(Value(member));
        };
        give(&mut first.finish.tape, Op::Input(member));
        first.sinks.push(Sink::Store(buffers.len()));
        give(&mut second.body.tape, Op::Load { buffer: buffers.len(), at: member });
        second.body.affines.push(Affine { offset: 0, strides: strides.clone() });
        buffers.push(Buffer { dtype, len: first.lines(), role: Role::Temporary });
    }
    Some([first, second])
}
