//! Maths functions, rounding, and the sign and class of a float.

use super::comparison::is_nan;
use super::value::{common_float, shape_of};
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Op, Unary};
use crate::typed::Tensor;
use isofold_maths::{Function, Real};
use isofold_types::{DType, Scalar};
use std::f64::consts::PI;

pub(super) fn define(table: &mut Table) {
    for function in Function::ALL {
        let names = match function {
            Function::Pow => "#pow",
            Function::Asin => "arcsin asin",
            Function::Acos => "arccos acos",
            Function::Atan => "arctan atan",
            Function::Atan2 => "arctan2 atan2",
            Function::Asinh => "arcsinh asinh",
            Function::Acosh => "arccosh acosh",
            Function::Atanh => "arctanh atanh",
            _ => function.name(),
        };
        table.add(names, if function.arity() == 1 { "x" } else { "x1 x2" }, move |call| {
            let [x, y] =
                if function.arity() == 1 { call.floats().map(|[x]| [x, x])? } else { call.floats()? };
            Ok(x.map(Op::Maths(function, x.id, y.id), x.dtype()).into())
        });
    }
    for (name, op) in [("sqrt", Unary::Sqrt), ("rint", Unary::Rint), ("fabs", Unary::Abs)] {
        table.add(name, "x", move |call| call.floats().map(|[x]| x.unary(op).into()));
    }
    for (name, op) in [("floor", Unary::Floor), ("ceil", Unary::Ceil), ("trunc", Unary::Trunc)] {
        table.add(name, "x", move |call| {
            call.operands(Ok).map(|[x]| if x.dtype().is_float() { x.unary(op) } else { x }.into())
        });
    }
    for (names, factor) in [("deg2rad radians", PI / 180.0), ("rad2deg degrees", 180.0 / PI)] {
        table.add(names, "x", move |call| call.floats().map(|[x]| (x * x.lit(factor)).into()));
    }
    table.add("round around", "x decimals?", round);
    table.add("fma", "x y z", |call| {
        call.floats().map(|[x, y, z]| x.map(Op::Fma(x.id, y.id, z.id), x.dtype()).into())
    });
    table.add("copysign", "x y", |call| call.floats().map(|[x, y]| copysign(x, y).into()));
    table.add("signbit", "x", |call| call.floats().map(|[x]| sign_bit(x).into()));
    table.add("isnan", "x", |call| Ok(is_nan(call.tensor("x")?).into()));
    table.add("isinf", "x", |call| {
        call.floats().map(|[x]| x.unary(Unary::Abs).equal(x.lit(f64::INFINITY)).into())
    });
    table.add("isfinite", "x", |call| call.floats().map(|[x]| is_finite(x).into()));
    table.add("isclose", "x y rtol? atol?", |call| {
        let [rtol, atol] = [1e-5, 1e-8].map(|usual| Val::Number(call.graph.constant(Scalar::new(usual))));
        let values = [
            call.get("x"),
            call.get("y"),
            call.given("rtol").unwrap_or(&rtol),
            call.given("atol").unwrap_or(&atol),
        ];
        let [x, y, rtol, atol] =
            call.unify(values, |dtype| Ok(if dtype.is_float() { dtype } else { DType::F64 }))?;
        let near = (x - y).unary(Unary::Abs).at_most(atol + rtol * y.unary(Unary::Abs));
        Ok(((near & is_finite(y)) | x.equal(y)).into())
    });
    table.add("nan_to_num", "x * nan? posinf? neginf?", nan_to_num);
    table.add("#constant_like", "x value", |call| {
        let plain = call.get("x").is_plain();
        let value = call.get("value").to(call.graph, common_float(call.graph, &[call.get("x")])?)?;
        Ok(if plain { Val::Number(value) } else { Val::Array(value) })
    });
}

pub(super) fn is_finite(x: Tensor) -> Tensor {
    x.unary(Unary::Abs).less(x.lit(f64::INFINITY))
}

/// A NaN's is clear.
fn sign_bit(x: Tensor) -> Tensor {
    x.bitcast(if x.dtype() == DType::F32 { DType::I32 } else { DType::I64 }).is_negative()
}

pub(super) fn copysign<'g>(x: Tensor<'g>, y: Tensor<'g>) -> Tensor<'g> {
    sign_bit(y).select(-x.unary(Unary::Abs), x.unary(Unary::Abs))
}

/// Scales, rounds ties to even, and scales back, as NumPy does.
fn round<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let x = call.tensor("x")?;
    let decimals = call.given("decimals").map_or(Ok(0), |decimals| call.integer("decimals", decimals))?;
    let most = if x.dtype() == DType::F32 { 38 } else { 308 };
    if !x.dtype().is_float() && decimals >= 0 {
        return Ok(x.into());
    } else if decimals.unsigned_abs() > most {
        refuse!("`round` of {} takes at most {most} decimals, not {decimals}", x.dtype());
    }
    let float = if x.dtype().is_float() { x } else { x.cast(DType::F64) };
    let scale = float.lit(Real::pow(10.0, decimals.abs() as f64));
    let rounded = match decimals {
        0 => float.unary(Unary::Rint),
        1.. => (float * scale).unary(Unary::Rint) / scale,
        _ => (float / scale).unary(Unary::Rint) * scale,
    };
    Ok(rounded.cast(x.dtype()).into())
}

fn nan_to_num<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let x = call.tensor("x")?;
    if !x.dtype().is_float() {
        return Ok(x.into());
    }
    let most = if x.dtype() == DType::F32 { f32::MAX.into() } else { f64::MAX };
    let infinity = |sign: f64| x.binary(Binary::Eq, x.lit(sign * f64::INFINITY));
    let mut result = x;
    for (name, found, usual) in
        [("nan", is_nan(x), 0.0), ("posinf", infinity(1.0), most), ("neginf", infinity(-1.0), -most)]
    {
        let usual = Val::Number(call.graph.constant(Scalar::new(usual)));
        let [_, value] =
            call.unify([call.get("x"), call.given(name).unwrap_or(&usual)], |_| Ok(x.dtype()))?;
        shape_of(&[result, value])?;
        result = found.select(value, result);
    }
    Ok(result.into())
}
