//! Passes and their stages go in, and come out narrowed, reordered, extended or pruned.

use super::block::{Block, units};
use isofold_graph::plan::{Affine, Fold, Pass, Stage};
use isofold_graph::tape::{Binary, Inst, Op, Tape, Value};
use isofold_types::DType;
use std::cmp::Reverse;

/// The pass over a block of its lines.
pub(super) fn on_lines(pass: &Pass, block: &Block) -> Pass {
    let mut part = Pass { kept: block.shape(), ..pass.clone() };
    part.body.affines.iter_mut().chain(&mut part.finish.affines).for_each(|affine| block.reframe(affine, 0));
    part
}

/// A pass's body and folds over a block of each line. The block's first `outer` axes become the first kept ones.
pub(super) fn on_elements(pass: &Pass, block: &Block, outer: usize) -> Pass {
    let (mut body, shape) = (pass.body.clone(), block.shape());
    for affine in &mut body.affines {
        block.reframe(affine, pass.kept.len());
        affine.strides[..pass.kept.len() + outer].rotate_right(outer);
    }
    let (kept, reduced) = ([&shape[..outer], &pass.kept].concat(), shape[outer..].to_vec());
    Pass { kept, reduced, body, folds: pass.folds.clone(), ..Pass::default() }
}

/// The kept axes and then the reduced ones.
pub(super) fn all_axes(pass: &Pass) -> Vec<usize> {
    [&pass.kept[..], &pass.reduced].concat()
}

/// The strides that number the elements of some axes in C order, times `scale`.
pub(super) fn numbering(axes: &[usize], scale: usize) -> Vec<i64> {
    units(axes).into_iter().map(|unit| (unit * scale) as i64).collect()
}

/// The different elements that a function names.
pub(super) fn touched(axes: &[usize], affine: &Affine) -> usize {
    axes.iter().zip(&affine.strides).filter(|(_, stride)| **stride != 0).map(|(len, _)| len).product()
}

/// The strides of the body's load that touches the most elements.
pub(super) fn leading_strides(pass: &Pass) -> Option<&[i64]> {
    let place =
        |inst: &Inst| if let Op::Load { at, .. } = inst.op { Some(&pass.body.affines[at]) } else { None };
    let (loads, axes) = (pass.body.tape.insts.iter().filter_map(place), all_axes(pass));
    loads.max_by_key(|affine| touched(&axes, affine)).map(|affine| &affine.strides[..])
}

/// The numbers of some axes, with the longest stride first.
pub(super) fn memory_order(strides: &[i64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..strides.len()).collect();
    order.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));
    order
}

/// Makes the elements of each line follow the order of memory, as far as the leading load goes.
pub(super) fn follow_memory(pass: &mut Pass) {
    let strides = leading_strides(pass).map(|strides| &strides[pass.kept.len()..]);
    if let Some(order) = strides.filter(|strides| !strides.contains(&0)).map(memory_order) {
        pass.permute_reduced(&order);
    }
}

/// Restores what a [`Pass`] promises of its axes.
pub(super) fn tidy(pass: &mut Pass) {
    let mut affines: Vec<&mut Affine> = pass.body.affines.iter_mut().collect();
    merge(&mut pass.reduced, pass.kept.len(), &mut affines);
    affines.extend(&mut pass.finish.affines);
    merge(&mut pass.kept, 0, &mut affines);
}

/// Drops axes of length 1, and merges neighbours that walk as one. The axes' strides start at `first`.
fn merge(axes: &mut Vec<usize>, first: usize, affines: &mut [&mut Affine]) {
    for axis in (0..axes.len()).rev() {
        let at = first + axis;
        let continues = |&inner: &usize| {
            affines
                .iter()
                .all(|affine| affine.strides[at] == affine.strides[at + 1].wrapping_mul(inner as i64))
        };
        if axes[axis] == 1 || axes.get(axis + 1).is_some_and(continues) {
            let len = axes.remove(axis);
            axes.get_mut(axis).into_iter().for_each(|inner| *inner *= len);
            affines.iter_mut().for_each(|affine| _ = affine.strides.remove(at));
        }
    }
}

/// The tapes that may read buffers beside the stages' own.
pub(super) fn combines(folds: &mut [Fold]) -> impl Iterator<Item = &mut Tape> {
    folds.iter_mut().filter_map(|fold| if let Fold::Custom(tape) = fold { Some(tape) } else { None })
}

/// Drops what a stage's outputs do not need, but for loops, and the affine functions that go with it.
pub(super) fn prune(stage: &Stage) -> Stage {
    let insts = &stage.tape.insts;
    let is_loop = |inst: &Inst| matches!(inst.op, Op::Var(_) | Op::Repeat(_) | Op::While(_) | Op::End(_));
    let mut live: Vec<bool> = insts.iter().map(is_loop).collect();
    stage.tape.outputs.iter().for_each(|output| live[output.0] = true);
    for (number, inst) in insts.iter().enumerate().rev() {
        if live[number] {
            inst.op.operands().into_iter().for_each(|operand| live[operand.0] = true);
        }
    }
    let (mut pruned, mut values) = (Stage::default(), vec![Value(0); insts.len()]);
    for (number, inst) in insts.iter().enumerate().filter(|&(number, _)| live[number]) {
        let mut op = inst.op.clone().map(|operand| values[operand.0]);
        if let Op::Load { at, .. } | Op::Index(at) = &mut op {
            *at = pruned.place(stage.affines[*at].clone());
        }
        values[number] = pruned.push(op, inst.dtype);
    }
    pruned.tape.outputs = stage.tape.outputs.iter().map(|output| values[output.0]).collect();
    pruned
}

/// Adds instructions to the end of a stage.
pub(super) trait Append {
    fn push(&mut self, op: Op, dtype: DType) -> Value;
    /// The number of a new affine function.
    fn place(&mut self, affine: Affine) -> usize;
    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value;

    fn load(&mut self, buffer: usize, dtype: DType, affine: Affine) -> Value {
        let at = self.place(affine);
        self.push(Op::Load { buffer, at }, dtype)
    }

    fn index(&mut self, affine: Affine) -> Value {
        let at = self.place(affine);
        self.push(Op::Index(at), DType::I64)
    }

    /// An operation on an `i64` and a constant.
    fn with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.push(Op::Const(b as u64), DType::I64);
        self.binary(op, a, b)
    }
}

impl Append for Stage {
    fn push(&mut self, op: Op, dtype: DType) -> Value {
        self.tape.insts.push(Inst { op, dtype });
        Value(self.tape.insts.len() - 1)
    }

    fn place(&mut self, affine: Affine) -> usize {
        self.affines.push(affine);
        self.affines.len() - 1
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let dtype = if op.compares() { DType::Bool } else { self.tape.dtype(a) };
        self.push(Op::Binary(op, a, b), dtype)
    }
}
