//! The arithmetic operators, powers and casts.

use super::floats::copysign;
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Op, Unary};
use crate::typed::{Cause, Loop, Tensor, common_shape, ids};
use isofold_maths::Function;
use isofold_types::DType;

/// The largest whole literal exponent, of either sign, that makes a float's power a chain of products.
const LONGEST_CHAIN: f64 = 16.0;

pub(super) fn define(table: &mut Table) {
    table.add("add +", "x y", |call| call.operands(Ok).map(|[x, y]| add(x, y).into()));
    table.add("multiply *", "x y", |call| call.operands(Ok).map(|[x, y]| multiply(x, y).into()));
    table.add("subtract -", "x y", |call| {
        call.operands(|dtype| signed(dtype, "^")).map(|[x, y]| (x - y).into())
    });
    table.add("negative #-", "x", |call| call.operands(|dtype| signed(dtype, "~")).map(|[x]| (-x).into()));
    table.add("positive #+", "x", |call| Ok(call.tensor("x")?.into()));
    table.add("divide true_divide /", "x y", |call| {
        let [x, y] = call.operands(|dtype| Ok(if dtype.is_float() { dtype } else { DType::F64 }))?;
        Ok((x / y).into())
    });
    table.add("floor_divide //", "x y", |call| {
        call.operands(numeric).map(|[x, y]| floor_divide(x, y).0.into())
    });
    table.add("remainder mod %", "x y", |call| {
        call.operands(numeric).map(|[x, y]| floor_divide(x, y).1.into())
    });
    table.add("fmod", "x y", |call| call.operands(numeric).map(|[x, y]| x.binary(Binary::Rem, y).into()));
    table.add("power pow **", "x y", power);
    table.add("square", "x", |call| call.operands(numeric).map(|[x]| (x * x).into()));
    table.add("reciprocal", "x", |call| call.operands(numeric).map(|[x]| (x.lit(1.0) / x).into()));
    table.add("abs absolute", "x", |call| Ok(abs(call.tensor("x")?).into()));
    table.add("sign", "x", |call| {
        let [x] = call.operands(numeric)?;
        let zero_or_nan = x.equal(x).select(x.lit(0.0), x);
        Ok(x.lit(0.0).less(x).select(x.lit(1.0), x.is_negative().select(x.lit(-1.0), zero_or_nan)).into())
    });

    for (name, dtype) in DType::ALL
        .map(|dtype| (dtype.name(), dtype))
        .into_iter()
        .chain([("float", DType::F64), ("int", DType::I64)])
    {
        table.add(name, "x", move |call| Ok(call.get("x").to(call.graph, dtype)?.into()));
    }
    table.add("astype array asarray copy", "x dtype?", |call| match call.dtype("dtype")? {
        Some(dtype) => Ok(call.get("x").to(call.graph, dtype)?.into()),
        None => Ok(call.tensor("x")?.into()),
    });
    table.add("view", "x dtype", |call| {
        let x = call.tensor("x")?;
        let dtype = call.dtype("dtype")?.unwrap_or(x.dtype());
        if dtype.size() != x.dtype().size() {
            refuse!("{} cannot be viewed as {dtype}, which has another size", x.dtype());
        }
        Ok(if dtype.size() == 1 { x.cast(dtype) } else { x.bitcast(dtype) }.into())
    });
}

/// Bools count as the smallest integer.
fn numeric(dtype: DType) -> Outcome<DType> {
    Ok(if dtype == DType::Bool { DType::I8 } else { dtype })
}

fn signed(dtype: DType, instead: &str) -> Outcome<DType> {
    if dtype == DType::Bool {
        refuse!("bools have no `-`; use `{instead}`, or cast them as in int8(x)");
    }
    Ok(dtype)
}

pub(super) fn add<'g>(x: Tensor<'g>, y: Tensor<'g>) -> Tensor<'g> {
    if x.dtype() == DType::Bool { x | y } else { x + y }
}

pub(super) fn multiply<'g>(x: Tensor<'g>, y: Tensor<'g>) -> Tensor<'g> {
    if x.dtype() == DType::Bool { x & y } else { x * y }
}

pub(super) fn abs(x: Tensor) -> Tensor {
    if x.dtype().is_float() || x.dtype().is_signed() { x.unary(Unary::Abs) } else { x }
}

/// The quotient rounded down, and the remainder, which has the divisor's sign.
pub(super) fn floor_divide<'g>(x: Tensor<'g>, y: Tensor<'g>) -> (Tensor<'g>, Tensor<'g>) {
    let (zero, one) = (x.lit(0.0), x.lit(1.0));
    let power_of_two = y.literal().and_then(|y| y.to_integer()).filter(|&y| y > 0 && y.count_ones() == 1);
    if let Some(power) = power_of_two {
        return (x.binary(Binary::Shr, x.lit(power.ilog2().into())), x & (y - one));
    }
    let left = x.binary(Binary::Rem, y);
    if x.dtype().is_unsigned() {
        return (x / y, left);
    }
    let overshot = left.differs(zero) & (left.is_negative() ^ y.is_negative());
    let remainder = overshot.select(left + y, left);
    if x.dtype().is_signed() {
        return (overshot.select(x / y - one, x / y), remainder);
    }
    // `near` is a whole number but for the rounding of its division.
    let near = overshot.select((x - left) / y - one, (x - left) / y);
    let floor = near.unary(Unary::Floor);
    let whole = x.lit(0.5).less(near - floor).select(floor + one, floor);
    let quotient = y.equal(zero).select(x / y, near.equal(zero).select(copysign(zero, x / y), whole));
    (quotient, left.equal(zero).select(copysign(zero, y), remainder))
}

fn power<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let [x, y] = call.operands(numeric)?;
    let literal = y.literal();
    Ok(match (literal.and_then(|n| n.to_integer()), literal.map(|n| n.to_f64())) {
        (Some(n @ ..0), _) => {
            refuse!("an integer cannot be raised to the negative power {n}; cast it to a float")
        }
        (Some(n), _) => chain(x, n as u64),
        _ if !x.dtype().is_float() => integer_power(call, x, y)?,
        (_, Some(0.5)) => x.unary(Unary::Sqrt),
        (_, Some(n)) if n == n.trunc() && n.abs() <= LONGEST_CHAIN => {
            if n < 0.0 {
                x.lit(1.0) / chain(x, -n as u64)
            } else {
                chain(x, n as u64)
            }
        }
        _ => x.map(Op::Maths(Function::Pow, x.id, y.id), x.dtype()),
    }
    .into())
}

/// From the top bit of `n` down, each further bit squares the result, and a set bit then multiplies it by `x`.
fn chain(x: Tensor, n: u64) -> Tensor {
    let Some(top) = n.checked_ilog2() else { return x.lit(1.0).broadcast(&x.shape()) };
    (0..top).rev().fold(x, |power, bit| if n >> bit & 1 == 1 { power * power * x } else { power * power })
}

fn integer_power<'g>(call: &Call<'_, 'g>, x: Tensor<'g>, y: Tensor<'g>) -> Outcome<Tensor<'g>> {
    let (graph, one) = (call.graph, x.lit(1.0));
    let negative = call.site(Cause::Value("an integer cannot be raised to the negative power {}"));
    let y = if y.dtype().is_signed() { y.unless(y.is_negative(), y, negative)? } else { y };
    let (binder, shape) = (graph.binder(), common_shape(&[x, y]));
    let vars @ [product, square, bits] = [0, 1, 2].map(|member| graph.var(binder, member, x.dtype(), &shape));
    let next = [
        (bits & one).equal(one).select(product * square, product),
        square * square,
        bits.binary(Binary::Shr, one),
    ];
    let last = graph.repeat(Loop {
        binder,
        rounds: graph.size(64).id,
        round: graph.round(binder).id,
        vars: ids(&vars),
        first: ids(&[one, x, y]),
        condition: Some(x.lit(0.0).less(bits).id),
        next: ids(&next),
    });
    Ok(last[0])
}
