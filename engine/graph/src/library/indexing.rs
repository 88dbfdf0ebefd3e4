//! Subscripts and gathers.

use super::arithmetic::floor_divide;
use super::value::{check_size, shape_of};
use super::{Call, Table, Val, neighbours};
use crate::error::{Outcome, refuse};
use crate::tape::Binary;
use crate::typed::{Axis, Cause, Tensor};
use isofold_types::{DType, Scalar, Shape};

pub(super) fn define(table: &mut Table) {
    table.add("#index", "x indices", index);
    table.add("#unpack", "x count member", |call| {
        match (call.get("x"), call.length("count", call.get("count"))?) {
            (Val::Tuple(members) | Val::List(members), count) if members.len() == count => {
                Ok(members[call.length("member", call.get("member"))?].clone())
            }
            (other, count) => refuse!("expected {count} values, but found {}", other.describe()),
        }
    });
    table.add("take", "x indices axis? * mode?", |call| {
        let x = call.whole("x")?;
        let (x, axis) = match call.given("axis") {
            Some(axis) => (x, call.axis(axis, &x.shape())?),
            None => (x.ravel(), 0),
        };
        Ok(gather(call, x, axis, &[call.tensor("indices")?])?.into())
    });
    table.add("diff", "x n? axis?", |call| {
        let mut x = call.whole("x")?;
        let axis = call.axis(call.given("axis").unwrap_or(&Val::Int(-1)), &x.shape())?;
        let order = call.given("n").map_or(Ok(1), |order| call.length("order", order))?;
        if order > 64 {
            refuse!("`diff` takes an order of at most 64, not {order}");
        }
        for _ in 0..order {
            let mut shape = x.shape().to_vec();
            shape[axis] = shape[axis].saturating_sub(1);
            let from = |start| {
                (0..shape.len())
                    .map(|i| Axis { start: if i == axis { start } else { 0 }, step: 1, along: Some(i) })
                    .collect()
            };
            let (later, earlier) = (x.view(from(1), &shape), x.view(from(0), &shape));
            x = if x.dtype() == DType::Bool { later ^ earlier } else { later - earlier };
        }
        Ok(x.into())
    });
}

/// An index that is in range for every element, and an error where the given one is not.
pub(super) fn in_range<'g>(call: &Call<'_, 'g>, index: Tensor<'g>, len: usize) -> Outcome<Tensor<'g>> {
    if !index.dtype().is_integer() {
        let hint = if index.dtype() == DType::Bool {
            "select with `where`, as in sum(x, where=x > 0)"
        } else {
            "cast it, as in int64(i)"
        };
        refuse!("an index must be an integer, not {}; {hint}", index.dtype());
    } else if len == 0 && index.size() > 0 {
        refuse!("nothing can be taken from an axis of length 0");
    }
    let signed = index.dtype().is_signed();
    let (wide, count) =
        (index.cast(if signed { DType::I64 } else { DType::U64 }), call.graph.size(len as i64));
    match call.get("mode") {
        Val::None | Val::Text("raise") => {
            let wrapped =
                if signed { wide.is_negative().select(wide + count, wide) } else { wide.cast(DType::I64) };
            let bad = count.cast(DType::U64).at_most(wrapped.cast(DType::U64));
            bad.select(count.lit(0.0), wrapped).unless(bad, wide, call.site(Cause::Index { len, signed }))
        }
        Val::Text("wrap") => Ok(floor_divide(wide, count.cast(wide.dtype())).1.cast(DType::I64)),
        Val::Text("clip") => {
            let last = count.cast(wide.dtype()) - wide.lit(1.0);
            Ok(wide.binary(Binary::Max, wide.lit(0.0)).binary(Binary::Min, last).cast(DType::I64))
        }
        other => refuse!("the mode must be 'raise', 'wrap' or 'clip', not {}", other.describe()),
    }
}

fn gather<'g>(
    call: &Call<'_, 'g>,
    x: Tensor<'g>,
    axis: usize,
    indices: &[Tensor<'g>],
) -> Outcome<Tensor<'g>> {
    let shape = x.shape();
    check_size(&[&shape[..axis], &shape_of(indices)?, &shape[axis + indices.len()..]].concat())?;
    let checked = indices.iter().zip(&shape[axis..]).map(|(&index, &len)| in_range(call, index, len));
    Ok(x.take(axis, &checked.collect::<Outcome<Vec<_>>>()?))
}

fn place(index: i128, len: usize) -> Outcome<usize> {
    if !(-(len as i128)..len as i128).contains(&index) {
        refuse!("index {index} is out of bounds for an axis of length {len}");
    }
    Ok(index.rem_euclid(len as i128) as usize)
}

/// The start, step and length of a slice.
fn range<'g>(
    call: &Call<'_, 'g>,
    [start, stop, step]: &[Val<'g>; 3],
    len: usize,
) -> Outcome<(i64, i64, usize)> {
    let read =
        |value: &Val<'g>, usual| if value.is_none() { Ok(usual) } else { call.integer("slice", value) };
    let len = len as i128;
    let step = read(step, 1)?.clamp(-len.max(1), len.max(1));
    if step == 0 {
        refuse!("the step of a slice is 0");
    }
    let (low, high, first, last) = if step > 0 { (0, len, 0, len) } else { (-1, len - 1, len, -len - 1) };
    let [start, stop] = [read(start, first)?, read(stop, last)?]
        .map(|at| if at < 0 { at + len } else { at }.clamp(low, high));
    Ok((start as i64, step as i64, ((stop - start + step - step.signum()) / step).max(0) as usize))
}

/// Slices and whole literals make a view, from which any other indices then gather.
fn index<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let items = call.get("indices").parts();
    match (call.get("x"), items) {
        (Val::Tuple(members) | Val::List(members), [Val::Int(at)]) => {
            return Ok(members[place(*at, members.len())?].clone());
        }
        (Val::Tuple(members), [Val::Slice(parts)]) => {
            let (start, step, len) = range(call, parts, members.len())?;
            return Ok(Val::Tuple(
                (0..len as i64).map(|i| members[(start + i * step) as usize].clone()).collect(),
            ));
        }
        _ if neighbours::is_offset(call) => return neighbours::neighbour(call),
        _ => {}
    }
    let x = call.whole("x")?;
    let own = x.shape();
    let used = items.iter().filter(|item| !matches!(item, Val::None | Val::Ellipsis)).count();
    let dots = items.iter().filter(|item| matches!(item, Val::Ellipsis)).count();
    if used > own.len() || dots > 1 {
        refuse!("too many indices for an array of shape {}", Shape(&own));
    }
    let is_index = |item: &Val| !matches!(item, Val::None | Val::Ellipsis | Val::Slice(_));
    let literal = |item: &Val<'g>| {
        item.tensor(call.graph)
            .ok()?
            .literal()
            .filter(|at| at.dtype().is_integer())
            .and_then(Scalar::to_integer)
    };
    let gathers = items.iter().any(|item| is_index(item) && literal(item).is_none());
    let (mut axes, mut shape, mut picks) = (Vec::new(), Vec::new(), Vec::new());
    for item in items.iter().chain(&[Val::Ellipsis][dots..]) {
        let count = match item {
            Val::None => 0,
            Val::Ellipsis => own.len() - used,
            _ => 1,
        };
        shape.extend(item.is_none().then_some(1));
        for &len in &own[axes.len()..][..count] {
            let (start, step, kept) = match (item, literal(item)) {
                (Val::Slice(parts), _) => range(call, parts, len)?,
                (_, Some(at)) if !gathers => {
                    axes.push(Axis { start: place(at, len)? as i64, step: 0, along: None });
                    continue;
                }
                _ => (0, 1, len),
            };
            if is_index(item) {
                picks.push((shape.len(), item.tensor(call.graph)?));
            }
            axes.push(Axis { start, step, along: Some(shape.len()) });
            shape.push(kept);
        }
    }
    check_size(&shape)?;
    let mut view = x.view(axes, &shape);
    if picks.iter().all(|(_, index)| index.ndim() == 0) {
        for &(axis, index) in picks.iter().rev() {
            view = gather(call, view, axis, &[index])?;
        }
        return Ok(view.into());
    }
    // As in NumPy, indices that stand apart put their shape first.
    let (mut axes, indices): (Vec<usize>, Vec<Tensor>) = picks.into_iter().unzip();
    if items.split(|item| !is_index(item)).filter(|run| !run.is_empty()).count() == 1 {
        return Ok(gather(call, view, axes[0], &indices)?.into());
    }
    axes.extend((0..shape.len()).filter(|axis| !axes.contains(axis)).collect::<Vec<_>>());
    Ok(gather(call, view.permute(&axes), 0, &indices)?.into())
}
