//! Bit operations, and Python's arithmetic on whole literals.

use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Unary};
use crate::typed::Graph;
use isofold_types::{DType, Scalar};

pub(super) fn define(table: &mut Table) {
    let binaries = [
        ("bitwise_and &", Binary::And),
        ("bitwise_or |", Binary::Or),
        ("bitwise_xor ^", Binary::Xor),
        ("left_shift <<", Binary::Shl),
        ("right_shift >>", Binary::Shr),
    ];
    for (names, op) in binaries {
        table.add(names, "x y", move |call| {
            let least = if matches!(op, Binary::Shl | Binary::Shr) { DType::I8 } else { DType::Bool };
            let [x, y] =
                call.operands(|dtype| whole(call, if dtype == DType::Bool { least } else { dtype }))?;
            Ok(x.binary(op, y).into())
        });
    }
    table.add("invert bitwise_not ~", "x", |call| {
        Ok((!call.operands::<1>(|dtype| whole(call, dtype))?[0]).into())
    });
    table.add("bitwise_count", "x", |call| {
        let [x] = call.operands(|dtype| whole(call, dtype))?;
        let magnitude = if x.dtype().is_signed() { x.unary(Unary::Abs) } else { x };
        Ok(magnitude.cast(x.dtype().unsigned()).unary(Unary::CountOnes).cast(DType::U8).into())
    });
}

fn whole(call: &Call, dtype: DType) -> Outcome<DType> {
    if dtype.is_float() {
        let hint = match call.name() {
            "^" => "; a power is written `**`",
            "&" | "|" => "; put comparisons in brackets, as in (a < x) & (x < b)",
            _ => "",
        };
        refuse!("`{}` needs integers or bools, but its operands meet as {dtype}{hint}", call.name());
    }
    Ok(dtype)
}

/// An operator on whole literals alone, which is exact and does not wrap. `None` leaves it to the usual rule.
pub(super) fn fold<'g>(graph: &'g Graph, operator: &str, operands: &[Val<'g>]) -> Outcome<Option<Val<'g>>> {
    let count = |y: i128| u32::try_from(y).ok();
    let exact = match (operator, operands) {
        ("-", &[Val::Int(x)]) => x.checked_neg(),
        ("+", &[Val::Int(x)]) => Some(x),
        ("~", &[Val::Int(x)]) => Some(!x),
        (_, &[Val::Int(x), Val::Int(y)]) => match operator {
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
