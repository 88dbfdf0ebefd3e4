//! Dot products and norms, spelled with sums.

use super::arithmetic::{abs, multiply};
use super::reductions::Lines;
use super::value::check_size;
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Op, Unary};
use crate::typed::{Tensor, broadcast};
use isofold_maths::Function;
use isofold_types::{DType, Shape};

pub(super) fn define(table: &mut Table) {
    table.add("dot", "x y", |call| {
        let [x, y] = factors(call)?;
        if x.ndim() == 0 || y.ndim() == 0 {
            return Ok(multiply(x, y).into());
        }
        // Every row of `x` meets every matrix of `y`.
        let (own, stack) = (x.shape(), y.ndim().saturating_sub(2));
        let (rows, last) = own.split_at(own.len() - 1);
        let rows_apart = [rows, &vec![1; stack], last, &vec![1; usize::from(y.ndim() > 1)]].concat();
        contract([x, y], &rows_apart, &y.shape())
    });
    table.add("matmul @", "x y", |call| {
        let [x, y] = factors(call)?;
        let (left, mut right) = (x.shape(), y.shape().to_vec());
        if x.ndim() == 0 || y.ndim() == 0 {
            refuse!("`{}` needs arrays, not scalars; use `*`", call.name());
        } else if x.ndim() > 1 && y.ndim() > 1 {
            right.insert(y.ndim() - 2, 1);
        }
        contract([x, y], &[&left[..], &vec![1; usize::from(y.ndim() > 1)]].concat(), &right)
    });
    table.add("norm", "x ord? axis? keepdims?", norm);
}

fn factors<'g>(call: &Call<'_, 'g>) -> Outcome<[Tensor<'g>; 2]> {
    let dtype = call.whole("x")?.dtype().promote(call.whole("y")?.dtype());
    Ok([call.whole("x")?.cast(dtype), call.whole("y")?.cast(dtype)])
}

/// Multiplies the factors in these shapes, and sums along the last axis of `x`.
fn contract<'g>([x, y]: [Tensor<'g>; 2], left: &[usize], right: &[usize]) -> Outcome<Val<'g>> {
    let from_end = y.ndim().min(2);
    let aligned = x.shape()[x.ndim() - 1] == y.shape()[y.ndim() - from_end];
    let Some(shape) = broadcast(left, right).filter(|_| aligned) else {
        refuse!("the shapes {} and {} are not aligned for a product", Shape(&x.shape()), Shape(&y.shape()));
    };
    check_size(&shape)?;
    let terms = multiply(x.reshape(left), y.reshape(right));
    let reduced = (0..shape.len()).map(|axis| axis + from_end == shape.len()).collect();
    Ok(Lines::along(terms, reduced).sum(terms).into())
}

/// A vector's norm of any order, or the root of the sum of all squares.
fn norm<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let lines = Lines::of(call)?;
    let x = if lines.x.dtype().is_float() { lines.x } else { lines.x.cast(DType::F64) };
    if matches!(call.get("ord"), Val::None | Val::Text("fro")) {
        return lines.result(call, lines.sum(x * x).unary(Unary::Sqrt));
    }
    let order = call.tensor("ord")?;
    let Some(value) = order.pin().filter(|_| lines.reduced.iter().filter(|&&reduced| reduced).count() == 1)
    else {
        refuse!(
            "`norm` takes a number for `ord`, and then one axis; matrix norms other than 'fro' are not offered"
        );
    };
    let power = |base: Tensor<'g>, exponent: f64| {
        base.map(Op::Maths(Function::Pow, base.id, x.lit(exponent).id), x.dtype())
    };
    let norm = match value.to_f64() {
        0.0 => lines.sum(x.cast(DType::Bool).cast(DType::I64)).cast(x.dtype()),
        1.0 => lines.sum(abs(x)),
        2.0 => lines.sum(x * x).unary(Unary::Sqrt),
        f64::INFINITY => lines.extreme(call, abs(x), Binary::Max)?,
        f64::NEG_INFINITY => lines.extreme(call, abs(x), Binary::Min)?,
        order => power(lines.sum(power(abs(x), order)), 1.0 / order),
    };
    lines.result(call, norm)
}
