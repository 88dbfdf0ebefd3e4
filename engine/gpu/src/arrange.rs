//! A plan goes in; one with the same results, whose folds read memory in a better order, comes out.
//!
//! Where no fold can tell one order from another, the reduced axes are sorted. Elsewhere a transposed load is
//! first copied, by a tiled map, into a temporary in the promised order.

use crate::geometry::{goes_across, loads, tile_width};
use crate::tuning::Tuning;
use isofold_graph::plan::{Affine, Buffer, Pass, Plan, Role, Sink};
use isofold_graph::tape::{Inst, Op, Value};
use isofold_types::dense_strides;
use std::cmp::Reverse;

/// The new plan has the old one's buffers first. With it comes, for each pass, the old pass that it serves;
/// of those that serve one, the last does its work.
pub(crate) fn arrange(plan: &Plan, tuning: &Tuning) -> (Plan, Vec<usize>) {
    let (mut arranged, mut origins) = (plan.clone(), Vec::new());
    let mut room = (tuning.memory / 2).min(tuning.max_buffer);
    for (origin, mut pass) in std::mem::take(&mut arranged.passes).into_iter().enumerate() {
        if pass.ignores_order() {
            sort_reduced_axes(&mut pass);
        }
        if !goes_across(&pass) {
            (0..pass.body.tape.insts.len())
                .for_each(|inst| straighten(&mut arranged, &mut pass, inst, &mut room, tuning));
        }
        arranged.passes.push(pass);
        origins.resize(arranged.passes.len(), origin);
    }
    (arranged, origins)
}

/// Puts the axes with the longest steps through memory first, unless some load is broadcast along one.
fn sort_reduced_axes(pass: &mut Pass) {
    let kept = pass.kept.len();
    let strides = || loads(&pass.body).map(|(_, at, _)| &pass.body.affines[at].strides[kept..]);
    let Some(leading) = strides().find(|strides| !strides.contains(&0)) else { return };
    let mut order: Vec<usize> = (0..leading.len()).collect();
    order.sort_by_key(|&axis| Reverse(leading[axis].unsigned_abs()));
    pass.permute_reduced(&order);
}

/// If an instruction of the body is a transposed load, adds a pass that copies it, and loads the copy instead.
fn straighten(plan: &mut Plan, pass: &mut Pass, inst: usize, room: &mut usize, tuning: &Tuning) {
    let Inst { op: Op::Load { buffer, at }, dtype } = &mut pass.body.tape.insts[inst] else { return };
    let affine = &mut pass.body.affines[*at];
    let axes = pass.kept.iter().chain(&pass.reduced).copied().zip(affine.strides.iter().copied());
    let (shape, strides): (Vec<usize>, Vec<i64>) = axes.filter(|&(_, stride)| stride != 0).unzip();
    let copy = Buffer { dtype: *dtype, len: shape.iter().product(), role: Role::Temporary };
    if copy.bytes() > *room || tile_width(&shape, &strides, dtype.size(), tuning).is_none() {
        return;
    }
    *room -= copy.bytes();
    let mut copying = Pass { kept: shape, sinks: vec![Sink::Store(plan.buffers.len())], ..Pass::default() };
    copying.finish.affines.push(Affine { offset: affine.offset, strides });
    copying.finish.tape.insts.push(Inst { op: Op::Load { buffer: *buffer, at: 0 }, dtype: *dtype });
    copying.finish.tape.outputs.push(Value(0));
    let moving = affine.strides.iter_mut().filter(|stride| **stride != 0);
    moving.zip(dense_strides(&copying.kept)).for_each(|(stride, dense)| *stride = dense as i64);
    (affine.offset, *buffer) = (0, plan.buffers.len());
    plan.buffers.push(copy);
    plan.passes.push(copying);
}
