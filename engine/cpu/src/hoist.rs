//! Computes a broadcast operand once, and not once for each use. A pass goes in; smaller passes that store such
//! values come out, and the pass then loads them.
//!
//! Values that vary along the same axes share a pass over those axes alone.

use crate::tapes::{looped, part};
use crate::tuning::Tuning;
use isofold_graph::plan::{Affine, Buffer, Pass, Role, Sink, Stage};
use isofold_graph::tape::{Binary, Inst, Op, Unary, Value};
use isofold_types::{DType, dense_strides};
use std::collections::{BTreeMap, BTreeSet};

/// A bit for each axis.
type Axes = u64;

/// The values that vary along some axes.
#[derive(Default)]
struct Family {
    /// What they cost for each element.
    cost: usize,
    /// Those that the rest of the tape reads.
    wanted: BTreeSet<Value>,
}

/// The passes to run first, if any pay. Their temporaries are added to `buffers`.
pub(crate) fn hoist(pass: &mut Pass, buffers: &mut Vec<Buffer>, tuning: &Tuning) -> Vec<Pass> {
    let lens = [pass.kept.as_slice(), &pass.reduced].concat();
    let (stage, lens) =
        if pass.folds.is_empty() { (&mut pass.finish, &pass.kept) } else { (&mut pass.body, &lens) };
    let elements: usize = lens.iter().product();
    if lens.len() < 2 || elements.saturating_mul(stage.tape.cost()) < tuning.hoisted_operations {
        return Vec::new();
    }
    let mut passes = Vec::new();
    // Those with more axes go first, and take with them what only they need.
    let mut done = BTreeSet::from([0]);
    while let Some((axes, family)) = families(stage).into_iter().rev().find(|(axes, _)| done.insert(*axes)) {
        let own: Vec<usize> = (0..lens.len()).filter(|axis| axes >> axis & 1 == 1).collect();
        let len: usize = own.iter().map(|&axis| lens[axis]).product();
        let saved = family.cost.saturating_sub(family.wanted.len()).saturating_mul(elements);
        if len <= elements / tuning.least_reuse
            && !family.wanted.is_empty()
            && saved >= tuning.hoisted_operations
            && len * family.wanted.len() <= tuning.hoisted_elements
        {
            let mut first = store(stage, lens, &own, &Vec::from_iter(family.wanted), buffers);
            passes.splice(..0, hoist(&mut first, buffers, tuning).into_iter().chain([first]));
        }
    }
    passes
}

/// The families of a stage, but for the values that cannot leave it.
fn families(stage: &Stage) -> BTreeMap<Axes, Family> {
    let (tape, mut families) = (&stage.tape, BTreeMap::<Axes, Family>::new());
    let mut axes: Vec<Axes> = Vec::with_capacity(tape.insts.len());
    for (inst, looped) in tape.insts.iter().zip(looped(tape)) {
        axes.push(match inst.op {
            _ if looped => Axes::MAX,
            Op::Load { at, .. } | Op::Index(at) => stage.affines[at]
                .strides
                .iter()
                .rev()
                .fold(0, |axes, &stride| axes << 1 | Axes::from(stride != 0)),
            ref op => op.operands().into_iter().fold(0, |all, operand| all | axes[operand.0]),
        });
    }
    let mut wanted = vec![false; axes.len()];
    tape.outputs.iter().for_each(|output| wanted[output.0] = true);
    for (at, inst) in tape.insts.iter().enumerate().rev() {
        // A bool is quicker to compute than to load, so what it compares is stored instead.
        let stays = wanted[at] && inst.dtype == DType::Bool;
        for operand in inst.op.operands() {
            wanted[operand.0] |= stays || axes[operand.0] != axes[at];
        }
        if !stays && cost(inst) > 0 && axes[at] != Axes::MAX {
            let family = families.entry(axes[at]).or_default();
            family.cost += cost(inst);
            family.wanted.extend(wanted[at].then_some(Value(at)));
        }
    }
    families
}

/// In multiplications.
fn cost(inst: &Inst) -> usize {
    match inst.op {
        Op::Const(_) | Op::Param(_) | Op::Input(_) | Op::Index(_) | Op::Load { .. } => 0,
        Op::Maths(..) | Op::Call(..) | Op::Binary(Binary::Rem | Binary::Philox, ..) => 30,
        Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _) | Op::Gather { .. } | Op::Cast(_) => 8,
        _ => 1,
    }
}

/// The pass that stores some values over some of the stage's axes. The stage loads them instead.
fn store(
    stage: &mut Stage,
    lens: &[usize],
    axes: &[usize],
    values: &[Value],
    buffers: &mut Vec<Buffer>,
) -> Pass {
    let pick = |affine: &Affine| Affine {
        offset: affine.offset,
        strides: axes.iter().map(|&axis| affine.strides[axis]).collect(),
    };
    let finish = Stage { tape: part(&stage.tape, values), affines: stage.affines.iter().map(pick).collect() };
    let mut pass = Pass { kept: axes.iter().map(|&axis| lens[axis]).collect(), finish, ..Pass::default() };
    let mut affine = Affine { offset: 0, strides: vec![0; lens.len()] };
    axes.iter()
        .zip(dense_strides(&pass.kept))
        .for_each(|(&axis, stride)| affine.strides[axis] = stride as i64);
    for value in values {
        let inst = &mut stage.tape.insts[value.0];
        inst.op = Op::Load { buffer: buffers.len(), at: stage.affines.len() };
        stage.affines.push(affine.clone());
        pass.sinks.push(Sink::Store(buffers.len()));
        buffers.push(Buffer { dtype: inst.dtype, len: pass.lines(), role: Role::Temporary });
    }
    stage.tape = part(&stage.tape, &stage.tape.outputs);
    pass
}
