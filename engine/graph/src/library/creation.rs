//! Arrays that are computed from each element's position, and never stored.

use super::value::{check_size, common_dtype, shape_of};
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::tape::Binary;
use crate::typed::Tensor;
use isofold_types::{DType, Scalar, Shape};

pub(super) fn define(table: &mut Table) {
    for (name, like, value) in [("zeros", "zeros_like", 0.0), ("ones", "ones_like", 1.0)] {
        table.add(name, "shape dtype?", move |call| {
            let dtype = call.dtype("dtype")?.unwrap_or(DType::F64);
            Ok(call.graph.constant(Scalar::new(value)).cast(dtype).broadcast(&call.shape("shape")?).into())
        });
        table.add(like, "x dtype?", move |call| {
            let x = call.tensor("x")?;
            Ok(x.lit(value).cast(call.dtype("dtype")?.unwrap_or(x.dtype())).broadcast(&x.shape()).into())
        });
    }
    table.add("full", "shape fill_value dtype?", |call| {
        let value = call.whole("fill_value")?;
        let value = call.get("fill_value").to(call.graph, call.dtype("dtype")?.unwrap_or(value.dtype()))?;
        Ok(stretch(value, &call.shape("shape")?)?.into())
    });
    table.add("full_like", "x fill_value dtype?", |call| {
        let x = call.tensor("x")?;
        let value = call.get("fill_value").to(call.graph, call.dtype("dtype")?.unwrap_or(x.dtype()))?;
        Ok(stretch(call.settled(value)?, &x.shape())?.into())
    });
    table.add("arange", "start stop? step? dtype?", arange);
    table.add("linspace", "start stop num? endpoint? * dtype?", |call| {
        let [start, stop] = call.operands(|dtype| Ok(if dtype.is_float() { dtype } else { DType::F64 }))?;
        if !shape_of(&[start, stop])?.is_empty() {
            refuse!("the ends of `linspace` must be scalars");
        }
        let count = call.given("num").map_or(Ok(50), |count| call.length("num", count))?;
        let closed = call.given("endpoint").is_none() || call.flag("endpoint")?;
        let points = linspace(call.settled(start)?, call.settled(stop)?, count, closed);
        let dtype = call.dtype("dtype")?.unwrap_or(points.dtype());
        Ok(if dtype.is_integer() { points.unary(crate::tape::Unary::Floor) } else { points }
            .cast(dtype)
            .into())
    });
    table.add("position", "x axis?", |call| {
        let shape = call.extent("x")?;
        let Some(axis) = call.given("axis") else { return Ok(call.graph.positions(&shape).into()) };
        let axis = call.axis(axis, &shape)?;
        let line = [&[shape[axis]], &vec![1; shape.len() - axis - 1][..]].concat();
        Ok(call.graph.positions(&line).broadcast(&shape).into())
    });
    table.add("random", "shape seed? dtype?", random);
}

/// `x` broadcast to a shape that the user gave.
pub(super) fn stretch<'g>(x: Tensor<'g>, shape: &[usize]) -> Outcome<Tensor<'g>> {
    if crate::typed::broadcast(&x.shape(), shape).as_deref() != Some(shape) {
        refuse!("the shape {} does not broadcast to {}", Shape(&x.shape()), Shape(shape));
    }
    Ok(x.broadcast(shape))
}

/// `count` points from `start`, of which the last is `stop` itself if the range is closed.
pub(super) fn linspace<'g>(start: Tensor<'g>, stop: Tensor<'g>, count: usize, closed: bool) -> Tensor<'g> {
    let graph = start.graph;
    let (position, steps) =
        (graph.positions(&[count]), graph.size((count as i64 - i64::from(closed)).max(1)));
    let points = position.cast(start.dtype()) * ((stop - start) / steps.cast(start.dtype())) + start;
    if closed { position.equal(steps).select(stop, points) } else { points }
}

fn arange<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let (zero, one) = (Val::Int(0), Val::Int(1));
    let [start, stop] =
        call.given("stop").map_or([&zero, call.get("start")], |stop| [call.get("start"), stop]);
    let step = call.given("step").unwrap_or(&one);
    let float = common_dtype(call.graph, &[start, stop, step])?.is_float();
    let [start, stop, step] =
        call.unify([start, stop, step], |_| Ok(if float { DType::F64 } else { DType::I64 }))?;
    let [Some(first), Some(last), Some(stride)] = [start, stop, step].map(Tensor::pin) else {
        refuse!("the arguments of `arange` must be numbers known before the kernel runs");
    };
    let count = match [first, last, stride].map(Scalar::to_integer) {
        _ if stride.to_f64() == 0.0 => refuse!("the step of `arange` is 0"),
        [Some(first), Some(last), Some(stride)] => {
            ((last - first + stride - stride.signum()) / stride) as f64
        }
        _ => ((last.to_f64() - first.to_f64()) / stride.to_f64()).ceil(),
    };
    if count.is_nan() {
        refuse!("the length of `arange` is not a number");
    }
    let count = count.max(0.0) as usize;
    check_size(&[count])?;
    let mut points = call.graph.positions(&[count]).cast(start.dtype());
    // NumPy steps by the distance between the first two points, which may be rounded.
    let step = if float { (start + step) - start } else { step };
    if step.literal().map(Scalar::to_f64) != Some(1.0) {
        points = points * step;
    }
    if start.literal().map(Scalar::word) != Some(0) {
        points = points + start;
    }
    Ok(points.cast(call.dtype("dtype")?.unwrap_or(points.dtype())).into())
}

/// Uniform floats in [0, 1) from the top bits of each word, or unsigned integers that are those bits.
fn random<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let seed = call.given("seed").unwrap_or(&Val::Int(0));
    let own = call.settled(seed.tensor(call.graph)?)?;
    if own.ndim() > 0 || own.dtype().is_float() {
        refuse!("the seed of `random` must be a whole number, not {}", seed.describe());
    }
    let word = call
        .graph
        .positions(&call.shape("shape")?)
        .cast(DType::U64)
        .binary(Binary::Philox, own.cast(DType::U64));
    let top = |bits: usize| word.binary(Binary::Shr, word.lit((64 - bits) as f64));
    Ok(match call.dtype("dtype")?.unwrap_or(DType::F64) {
        DType::F32 => {
            top(24).cast(DType::I32).cast(DType::F32) * call.graph.constant(Scalar::new(f32::EPSILON / 2.0))
        }
        DType::F64 => {
            top(53).cast(DType::I64).cast(DType::F64) * call.graph.constant(Scalar::new(f64::EPSILON / 2.0))
        }
        DType::Bool => top(1).cast(DType::Bool),
        integer => top(8 * integer.size()).cast(integer),
    }
    .into())
}
