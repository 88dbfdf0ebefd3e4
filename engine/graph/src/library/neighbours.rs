//! The functions of a step: neighbours by offset, weights, and lists of cells.

use super::arithmetic::multiply;
use super::indexing::in_range;
use super::value::common_dtype;
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::typed::{Axis, Grid, Offset, Tensor, broadcast};
use isofold_types::{DType, Shape};

/// An offset may be this long, or as long as its axis.
const MAX_OFFSET: usize = 1024;
const MAX_WEIGHTS: usize = 4096;

pub(super) fn define(table: &mut Table) {
    table.add("#at", "x indices", neighbour);
    table.add("correlate", "x weights", |call| weigh(call, 1));
    table.add("convolve", "x weights", |call| weigh(call, -1));
    table.add("listed", "x indices * mode?", |call| {
        let x = call.tensor("x")?;
        let cells = in_range(call, call.whole("indices")?, x.size())?;
        Ok(cells.scatter(cells.lit(1.0), x.size()).cast(DType::Bool).reshape(&x.shape()).into())
    });
}

/// Whether a subscript is an offset. In a step, whole numbers are one unless the array's axes are not the grid's.
pub(super) fn is_offset(call: &Call) -> bool {
    let (Some(grid), Val::Array(x) | Val::Number(x)) = (&call.graph.grid, call.get("x")) else {
        return false;
    };
    let (items, axes) = (call.get("indices").parts(), grid.shape.len());
    let is_scalar = |item: &Val| match item {
        Val::Array(item) | Val::Number(item) => item.ndim() == 0,
        other => matches!(other, Val::Int(_)),
    };
    items.iter().all(is_scalar)
        && (x.ndim() == axes || x.ndim() == 0 || (x.ndim() < axes && items.len() >= axes))
}

/// The argument `x`, which must fit the grid.
fn cells<'g>(call: &Call<'_, 'g>) -> Outcome<(Tensor<'g>, &'g Grid)> {
    let Some(grid) = &call.graph.grid else { refuse!("only a step of `iterate` can read neighbours") };
    let x = call.tensor("x")?;
    if x.varies() {
        refuse!("a variable of a loop or a reducer has no neighbours");
    } else if grid.shape.is_empty() {
        refuse!("there is no grid to take neighbours from; give an array, or the grid's shape");
    } else if broadcast(&x.shape(), &grid.shape).as_ref() != Some(&grid.shape) {
        refuse!(
            "an array of shape {} has no neighbours on the grid of shape {}; for one of its elements, use `take`",
            Shape(&x.shape()),
            Shape(&grid.shape)
        );
    }
    Ok((x, grid))
}

pub(super) fn neighbour<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let ((x, grid), items) = (cells(call)?, call.get("indices").parts());
    if items.len() != grid.shape.len() {
        let amount = if items.len() > grid.shape.len() { "many" } else { "few" };
        refuse!(
            "the offset has too {amount} axes: {}, for a grid of shape {}",
            items.len(),
            Shape(&grid.shape)
        );
    }
    let mut offset = Offset::default();
    for ((at, item), &len) in offset.iter_mut().zip(items).zip(&grid.shape) {
        let limit = MAX_OFFSET.max(len);
        *at = match call.integer("offset", item) {
            Ok(at) if at.unsigned_abs() <= limit as u128 => at as i64,
            Ok(at) => refuse!("the offset {at} is too long; along this axis the limit is {limit}"),
            Err(_) => refuse!(
                "an offset must be a whole number known before the sweep, not {}; for any other cell, use `take`",
                item.describe()
            ),
        };
    }
    Ok(if call.get("x").is_plain() { Val::Number } else { Val::Array }(x.shifted(offset)?))
}

/// The shape of a table, and its elements in C order. The numbers of a list stay plain.
fn elements<'g>(call: &Call<'_, 'g>, table: &Val<'g>) -> Outcome<(Vec<usize>, Vec<Val<'g>>)> {
    let whole = call.settled(table.tensor(call.graph)?)?;
    let (shape, flat) = (whole.shape().to_vec(), whole.ravel());
    let values = match table {
        _ if whole.size() > MAX_WEIGHTS => {
            refuse!("there are {} weights; the limit is {MAX_WEIGHTS}", whole.size())
        }
        _ if shape.is_empty() => vec![table.clone()],
        Val::List(rows) | Val::Tuple(rows) => {
            rows.iter().map(|row| Ok(elements(call, row)?.1)).collect::<Outcome<Vec<_>>>()?.concat()
        }
        _ => (0..whole.size() as i64)
            .map(|start| flat.view(vec![Axis { start, step: 0, along: None }], &[]).into())
            .collect(),
    };
    Ok((shape, values))
}

/// Adds up the weighted neighbours in the weights' C order. A weight written as 0 is left out.
fn weigh<'g>(call: &Call<'_, 'g>, direction: i64) -> Outcome<Val<'g>> {
    let ((x, grid), (shape, weights)) = (cells(call)?, elements(call, call.get("weights"))?);
    if shape.len() != grid.shape.len() || weights.is_empty() {
        refuse!("weights of shape {} do not suit a grid of shape {}", Shape(&shape), Shape(&grid.shape));
    }
    let dtype = common_dtype(call.graph, &weights.iter().chain([call.get("x")]).collect::<Vec<_>>())?;
    let x = x.cast(dtype.promote(if dtype == DType::Bool { DType::U8 } else { dtype }));
    let mut total: Option<Tensor> = None;
    for (mut number, weight) in weights.iter().enumerate() {
        let mut offset = Offset::default();
        for (at, &len) in offset.iter_mut().zip(&shape).rev() {
            *at = direction * ((number % len) as i64 - len as i64 / 2);
            number /= len;
        }
        let weight = weight.to(call.graph, x.dtype())?;
        let term = match weight.literal().map(|weight| weight.to_f64()) {
            Some(0.0) => continue,
            Some(1.0) => x.shifted(offset)?,
            _ => multiply(x.shifted(offset)?, weight),
        };
        total = Some(total.map_or(term, |total| total + term));
    }
    Ok(total.unwrap_or(x.lit(0.0).broadcast(&grid.shape)).into())
}
