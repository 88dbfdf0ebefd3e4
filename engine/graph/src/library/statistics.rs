//! Means and variances, spelled with sums.

use super::floats::is_finite;
use super::reductions::Lines;
use super::{Call, Table};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Unary};
use crate::typed::Tensor;
use isofold_types::DType;

pub(super) fn define(table: &mut Table) {
    for name in ["mean", "nanmean"] {
        table.add(name, "x axis? dtype? * keepdims? where?", |call| {
            let lines = Lines::of(call)?;
            lines.result(call, mean(&lines, floats(call, &lines)?))
        });
    }
    for (name, root) in [("var", false), ("nanvar", false), ("std", true), ("nanstd", true)] {
        table.add(name, "x axis? dtype? * ddof? keepdims? where?", move |call| {
            let lines = Lines::of(call)?;
            let x = floats(call, &lines)?;
            let variance = variance(call, &lines, x)?;
            lines.result(call, if root { variance.unary(Unary::Sqrt) } else { variance }.cast(x.dtype()))
        });
    }
}

/// The elements in the type that they are summed in.
fn floats<'g>(call: &Call<'_, 'g>, lines: &Lines<'g>) -> Outcome<Tensor<'g>> {
    match call.dtype("dtype")? {
        Some(dtype) if !dtype.is_float() => {
            refuse!("the dtype of `{}` must be float32 or float64, not {dtype}", call.name())
        }
        Some(dtype) => Ok(lines.x.cast(dtype)),
        None => Ok(if lines.x.dtype().is_float() { lines.x } else { lines.x.cast(DType::F64) }),
    }
}

/// The division is in `f64`, where every count is exact.
fn mean<'g>(lines: &Lines<'g>, x: Tensor<'g>) -> Tensor<'g> {
    (lines.sum(x).cast(DType::F64) / lines.count().cast(DType::F64)).cast(x.dtype())
}

/// Each element less a value near the mean of its line.
fn deviations<'g>(lines: &Lines<'g>, x: Tensor<'g>) -> Tensor<'g> {
    let (own, centre) = (lines.x, lines.spread(mean(lines, x)));
    if !own.dtype().is_integer() || own.dtype().size() < 8 {
        return x - centre;
    }
    // No float can hold these integers, so they are subtracted first.
    let centre = centre.unary(Unary::Rint).cast(own.dtype());
    let below = own.less(centre);
    let gap = below.select(centre - own, own - centre).cast(DType::U64).cast(x.dtype());
    below.select(-gap, gap)
}

/// Two passes, in `f64` once the sums are made. The sum of the deviations takes out the rounding of the mean.
fn variance<'g>(call: &Call<'_, 'g>, lines: &Lines<'g>, x: Tensor<'g>) -> Outcome<Tensor<'g>> {
    let deviation = deviations(lines, x);
    let [squares, drift] = [deviation * deviation, deviation].map(|terms| lines.sum(terms).cast(DType::F64));
    let (count, zero) = (lines.count().cast(DType::F64), squares.lit(0.0));
    let ddof = call.given("ddof").map_or(Ok(zero), |ddof| call.settled(ddof.to(call.graph, DType::F64)?))?;
    if ddof.ndim() > 0 {
        refuse!("the ddof of `{}` must be a scalar", call.name());
    }
    let corrected =
        is_finite(squares).select((squares - drift * (drift / count)).binary(Binary::Max, zero), squares);
    let freedom = count - ddof;
    Ok(match call.name().starts_with("nan") {
        true => zero.less(freedom).select(corrected / freedom, zero.lit(f64::NAN)),
        false => corrected / freedom.binary(Binary::Max, zero),
    })
}
