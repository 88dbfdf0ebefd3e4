//! Changes to a pass that keep its results and suit the CPU. A pass goes in, and a quicker one comes out.

use super::estimate::loads;
use crate::fold::Kind;
use crate::machine::{Code, Grid};
use isofold_graph::plan::{Fold, Pass};
use isofold_graph::tape::{Binary, Op};
use isofold_types::DType;
use std::cmp::Reverse;
use std::sync::Arc;

/// Puts the reduced axes in the order of memory, if no fold can tell.
pub(super) fn sort_reduced_axes(pass: &mut Pass) {
    if !pass.ignores_order() {
        return;
    }
    let kept = pass.kept.len();
    let distance = |axis: usize| -> u128 {
        loads(&pass.body)
            .map(|(size, strides)| size as u128 * u128::from(strides[kept + axis].unsigned_abs()))
            .sum()
    };
    let mut order: Vec<usize> = (0..pass.reduced.len()).collect();
    order.sort_by_key(|&axis| Reverse(distance(axis)));
    pass.permute_reduced(&order);
}

/// How each fold is run. If `widen`, a sum of narrow integers takes over their cast from the body.
pub(super) fn folds(pass: &mut Pass, widen: bool) -> Vec<Kind> {
    let (tape, mut kinds, mut first) = (&mut pass.body.tape, Vec::new(), 0);
    for fold in &pass.folds {
        let operand = tape.outputs[first];
        let dtype = tape.dtype(operand);
        kinds.push(match (fold, &tape.insts[operand.0].op) {
            (Fold::Simple(Binary::Add), &Op::Cast(narrow))
                if widen && dtype.is_integer() && dtype.size() == 8 && is_narrow(tape.dtype(narrow)) =>
            {
                tape.outputs[first] = narrow;
                if !tape.outputs.contains(&operand)
                    && !tape.insts.iter().any(|inst| inst.op.operands().contains(&operand))
                {
                    tape.insts[operand.0].op = Op::Const(0);
                }
                Kind::Widening(tape.dtype(narrow))
            }
            (&Fold::Simple(op), _) => Kind::Native(op, dtype),
            (Fold::ArgMin, _) => Kind::Extreme(Binary::Min, dtype),
            (Fold::ArgMax, _) => Kind::Extreme(Binary::Max, dtype),
            (Fold::Exact, _) => Kind::Exact(dtype),
            (Fold::Custom(combine), _) => {
                Kind::Custom(Arc::new(Code::compile(combine, Grid::default())), combine.output_dtypes())
            }
        });
        first += fold.width();
    }
    kinds
}

fn is_narrow(dtype: DType) -> bool {
    !dtype.is_float() && dtype.size() < 8
}
