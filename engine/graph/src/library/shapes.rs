//! An array's attributes, and the views that rearrange its axes.

use super::creation::stretch;
use super::value::check_size;
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::typed::Axis;
use isofold_types::{Shape, checked_size};

pub(super) fn define(table: &mut Table) {
    table.add("shape", "x", |call| {
        Ok(Val::Tuple(
            call.extent("x")?.iter().map(|&len| Val::Number(call.graph.size(len as i64))).collect(),
        ))
    });
    table.add("size", "x", |call| {
        Ok(Val::Number(call.graph.size(call.extent("x")?.iter().product::<usize>() as i64)))
    });
    table.add("ndim", "x", |call| Ok(Val::Int(call.tensor("x")?.ndim() as i128)));
    table.add("dtype", "x", |call| Ok(Val::DType(call.tensor("x")?.dtype())));
    table.add("len", "x", |call| match call.extent("x")?.first() {
        Some(&len) => Ok(Val::Number(call.graph.size(len as i64))),
        None => refuse!("a scalar has no `len`"),
    });
    table.add("reshape", "x shape...", reshape);
    table.add("ravel flatten", "x", |call| Ok(call.whole("x")?.ravel().into()));
    table.add("broadcast_to", "x shape", |call| Ok(stretch(call.whole("x")?, &call.shape("shape")?)?.into()));
    table.add("transpose", "x axes?...", transpose);
    table.add("swapaxes", "x axis1 axis2", |call| {
        let x = call.whole("x")?;
        let mut order: Vec<usize> = (0..x.ndim()).collect();
        order.swap(call.axis(call.get("axis1"), &x.shape())?, call.axis(call.get("axis2"), &x.shape())?);
        Ok(x.permute(&order).into())
    });
    table.add("flip", "x axis?", |call| {
        let x = call.whole("x")?;
        let (shape, flipped) = (x.shape(), call.axes(&x.shape())?);
        let axis = |i: usize| match flipped[i] {
            true => Axis { start: shape[i] as i64 - 1, step: -1, along: Some(i) },
            false => Axis { start: 0, step: 1, along: Some(i) },
        };
        Ok(x.view((0..shape.len()).map(axis).collect(), &shape).into())
    });
    table.add("expand_dims", "x axis", |call| {
        let x = call.whole("x")?;
        let mut shape = [&x.shape()[..], &[1]].concat();
        check_size(&shape)?;
        let axis = call.axis(call.get("axis"), &shape)?;
        shape[axis..].rotate_right(1);
        Ok(x.reshape(&shape).into())
    });
    table.add("squeeze", "x axis?", |call| {
        let x = call.whole("x")?;
        let axes: Vec<(usize, bool)> = x.shape().iter().copied().zip(call.axes(&x.shape())?).collect();
        if call.given("axis").is_some() && axes.iter().any(|&(len, named)| named && len != 1) {
            refuse!("only an axis of length 1 can be squeezed out of the shape {}", Shape(&x.shape()));
        }
        Ok(x.reshape(&axes.iter().filter(|&&axis| axis != (1, true)).map(|axis| axis.0).collect::<Vec<_>>())
            .into())
    });
}

fn reshape<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let x = call.whole("x")?;
    let asked: Vec<i128> =
        call.get("shape").members().iter().map(|len| call.integer("shape", len)).collect::<Outcome<_>>()?;
    let length = |&len: &i128| if len == -1 { 1 } else { usize::try_from(len).unwrap_or(usize::MAX) };
    let mut shape: Vec<usize> = asked.iter().map(length).collect();
    let open: Vec<usize> = (0..asked.len()).filter(|&axis| asked[axis] == -1).collect();
    if let ([axis], Some(rest @ 1..)) = (&open[..], checked_size(&shape)) {
        shape[*axis] = x.size() / rest;
    }
    if open.len() > 1 || checked_size(&shape) != Some(x.size()) {
        let asked = asked.iter().map(i128::to_string).collect::<Vec<_>>().join(", ");
        refuse!("an array of shape {} cannot be reshaped to ({asked})", Shape(&x.shape()));
    }
    Ok(x.reshape(&shape).into())
}

fn transpose<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let x = call.whole("x")?;
    let order: Vec<usize> = match call.given("axes") {
        Some(axes) => {
            axes.members().iter().map(|axis| call.axis(axis, &x.shape())).collect::<Outcome<_>>()?
        }
        None => (0..x.ndim()).rev().collect(),
    };
    if order.len() != x.ndim() || (0..x.ndim()).any(|axis| !order.contains(&axis)) {
        refuse!(
            "`transpose` needs each axis of the shape {} once, but got {}",
            Shape(&x.shape()),
            Shape(&order)
        );
    }
    Ok(x.permute(&order).into())
}
