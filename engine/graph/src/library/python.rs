//! Operators on values that are not arrays. They follow Python: whole numbers do not wrap, and tuples join.

use super::value::Val;
use crate::error::{Outcome, refuse};
use crate::typed::{Graph, Tensor};
use isofold_types::{DType, Scalar};

/// The result of an operator none of whose operands is an array; or `None` where NumPy's rule gives Python's
/// result. For that rule, a bool among the operands of arithmetic becomes an integer.
pub(super) fn operate<'g>(
    graph: &'g Graph,
    operator: &str,
    operands: &mut [Val<'g>],
) -> Outcome<Option<Val<'g>>> {
    match (operator, &*operands) {
        ("+", [Val::Tuple(a), Val::Tuple(b)]) => return Ok(Some(Val::Tuple([&a[..], b].concat().into()))),
        ("+", [Val::List(a), Val::List(b)]) => return Ok(Some(Val::List([&a[..], b].concat().into()))),
        _ if operands.iter().any(|operand| matches!(operand, Val::Tuple(_) | Val::List(_))) => {
            refuse!("`{operator}` does not act on each member of a tuple or list; write array([1, 2])")
        }
        _ => {}
    }
    let literals: Option<Vec<i128>> =
        operands.iter().map(|operand| if let Val::Int(x) = operand { Some(*x) } else { None }).collect();
    if let Some(literals) = literals {
        return exact(graph, operator, &literals);
    } else if !matches!(operator, "+" | "-" | "*" | "**" | "<<" | "//" | "%") {
        return Ok(None);
    }
    for operand in &mut *operands {
        if let Val::Number(number) = operand
            && number.dtype() == DType::Bool
        {
            *number = number.cast(DType::I64);
        }
    }
    let known = |operand: &Val| match operand {
        Val::Number(number) => number.is_known() && number.dtype().is_integer(),
        other => matches!(other, Val::Int(_)),
    };
    if !operands.iter().all(known) || (!matches!(operator, "**" | "<<") && is_small(graph, operands)?) {
        return Ok(None);
    }
    // The plan now holds for these values only. The result stays out of kernel source, so others compile nothing.
    let value = |operand: &Val| match operand {
        Val::Number(number) => number.pin().and_then(Scalar::to_integer),
        other => {
            if let Val::Int(x) = other {
                Some(*x)
            } else {
                None
            }
        }
    };
    Ok(exact(graph, operator, &operands.iter().filter_map(value).collect::<Vec<_>>())?.map(|result| {
        match result {
            Val::Int(x) => i64::try_from(x).map_or(result, |x| Val::Number(graph.size(x))),
            Val::Number(float) => {
                Val::Number(graph.size(float.literal().map_or(0, Scalar::word) as i64).bitcast(DType::F64))
            }
            other => other,
        }
    }))
}

/// Whether these integers, their sum and their product are all well inside `i64`. The plan holds while that does.
fn is_small<'g>(graph: &'g Graph, operands: &[Val<'g>]) -> Outcome<bool> {
    let above = |x: Tensor<'g>| super::arithmetic::abs(x) + x.lit(1.0);
    let mut bound = graph.constant(Scalar::new(1.0));
    for operand in operands {
        bound = bound * above(operand.to(graph, DType::F64)?);
    }
    Ok(bound.less(bound.lit((1u64 << 62) as f64)).pin() == Some(Scalar::new(true)))
}

/// `None` for division and comparisons, which cannot overflow.
fn exact<'g>(graph: &'g Graph, operator: &str, operands: &[i128]) -> Outcome<Option<Val<'g>>> {
    let count = |y: i128| u32::try_from(y).ok();
    let exact = match (operator, operands) {
        ("-", &[x]) => x.checked_neg(),
        ("+", &[x]) => Some(x),
        ("~", &[x]) => Some(!x),
        (_, &[x, y]) => match operator {
            "+" => x.checked_add(y),
            "-" => x.checked_sub(y),
            "*" => x.checked_mul(y),
            "&" => Some(x & y),
            "|" => Some(x | y),
            "^" => Some(x ^ y),
            "//" | "%" if y == 0 => Some(0),
            "//" | "%" => x.checked_div(y).map(|quotient| {
                let below = x % y != 0 && (x < 0) != (y < 0);
                if operator == "//" {
                    quotient - i128::from(below)
                } else {
                    x % y + if below { y } else { 0 }
                }
            }),
            "<<" | ">>" if y < 0 => refuse!("the shift count {y} is negative"),
            "<<" => count(y).and_then(|y| 2i128.checked_pow(y)?.checked_mul(x)),
            ">>" => Some(x >> y.min(127)),
            "**" if y < 0 => {
                let power = isofold_maths::Real::pow(x as f64, y as f64);
                return Ok(Some(Val::Number(graph.constant(Scalar::new(power)))));
            }
            "**" => count(y).and_then(|y| x.checked_pow(y)),
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    match exact {
        Some(value) => Ok(Some(Val::Int(value))),
        None => refuse!("this whole number is too large; write one operand as a float"),
    }
}
