//! Comparisons, logic, and the functions that choose between values.

use super::value::{common_dtype, shape_of};
use super::{Call, Table, Val};
use crate::error::Outcome;
use crate::tape::{Binary, integer_range};
use crate::typed::Tensor;
use isofold_types::DType;

pub(super) fn define(table: &mut Table) {
    let comparisons = [
        ("equal ==", Binary::Eq, false),
        ("not_equal !=", Binary::Ne, false),
        ("less <", Binary::Lt, false),
        ("less_equal <=", Binary::Le, false),
        ("greater >", Binary::Lt, true),
        ("greater_equal >=", Binary::Le, true),
    ];
    for (names, op, swap) in comparisons {
        let sides = if swap { ["y", "x"] } else { ["x", "y"] };
        table.add(names, "x y", move |call| Ok(compare(call, op, sides.map(|side| call.get(side)))?.into()));
    }
    for (name, op) in [("logical_and", Binary::And), ("logical_or", Binary::Or), ("logical_xor", Binary::Xor)]
    {
        table.add(name, "x y", move |call| {
            call.operands(|_| Ok(DType::Bool)).map(|[x, y]| x.binary(op, y).into())
        });
    }
    table.add("logical_not", "x", |call| Ok((!call.tensor("x")?.cast(DType::Bool)).into()));
    table.add("where", "condition x y", |call| {
        let condition = call.tensor("condition")?.cast(DType::Bool);
        let [x, y] = call.unify([call.get("x"), call.get("y")], Ok)?;
        shape_of(&[condition, x, y])?;
        Ok(condition.select(x, y).into())
    });
    for (name, skipping, op) in [("minimum", "fmin", Binary::Min), ("maximum", "fmax", Binary::Max)] {
        table.add(name, "x y", move |call| call.operands(Ok).map(|[x, y]| extreme(op, x, y).into()));
        table.add(skipping, "x y", move |call| {
            let [x, y] = call.operands(Ok)?;
            Ok(extreme(op, is_nan(x).select(y, x), is_nan(y).select(x, y)).into())
        });
    }
    table.add("clip", "x min? max?", clip);
}

/// The operation that `Min` or `Max` is for this type.
pub(super) fn extreme_op(op: Binary, dtype: DType) -> Binary {
    match (op, dtype) {
        (Binary::Min, DType::Bool) => Binary::And,
        (Binary::Max, DType::Bool) => Binary::Or,
        _ => op,
    }
}

pub(super) fn extreme<'g>(op: Binary, x: Tensor<'g>, y: Tensor<'g>) -> Tensor<'g> {
    x.binary(extreme_op(op, x.dtype()), y)
}

pub(super) fn is_nan(x: Tensor) -> Tensor {
    if x.dtype() == DType::Bool { x & x.lit(0.0) } else { x.differs(x) }
}

/// Integers compare exactly, whatever their types and however large a literal is.
fn compare<'g>(call: &Call<'_, 'g>, op: Binary, sides: [&Val<'g>; 2]) -> Outcome<Tensor<'g>> {
    let dtype = common_dtype(call.graph, &sides)?;
    let fits = sides.iter().all(|side| side.fits(dtype));
    if dtype != DType::F64 && fits {
        let [x, y] = call.unify(sides, |_| Ok(if dtype == DType::Bool { DType::U8 } else { dtype }))?;
        return Ok(x.binary(op, y));
    }
    match sides.map(|side| side.tensor(call.graph).ok().filter(|tensor| !tensor.dtype().is_float())) {
        [Some(x), Some(y)] => {
            shape_of(&[x, y])?;
            let [x_below, y_below] = [x, y].map(|side| side.dtype().is_signed().then(|| side.is_negative()));
            Ok(match (x.dtype().promote(y.dtype()), x_below, y_below) {
                (DType::F64, Some(below), _) => {
                    below.select(below.lit(f64::from(op != Binary::Eq)), x.cast(DType::U64).binary(op, y))
                }
                (DType::F64, _, Some(below)) => {
                    below.select(below.lit(f64::from(op == Binary::Ne)), x.binary(op, y.cast(DType::U64)))
                }
                (wide, ..) => x.cast(wide).binary(op, y.cast(wide)),
            })
        }
        _ => call.unify(sides, |_| Ok(DType::F64)).map(|[x, y]| x.binary(op, y)),
    }
}

fn clip<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let given: Vec<&Val> = call.values.iter().filter(|value| !value.is_none()).collect();
    let dtype = common_dtype(call.graph, &given)?;
    let (low, high) = integer_range(dtype);
    let mut x = call.get("x").to(call.graph, dtype)?;
    for (name, op) in [("min", Binary::Max), ("max", Binary::Min)] {
        let bound = match call.get(name) {
            Val::None => continue,
            Val::Int(bound)
                if dtype.is_integer() && (if op == Binary::Max { *bound < low } else { *bound > high }) =>
            {
                continue;
            }
            bound => bound.to(call.graph, dtype)?,
        };
        shape_of(&[x, bound])?;
        x = extreme(op, x, bound);
    }
    Ok(x.into())
}
