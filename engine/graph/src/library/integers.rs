//! Bit operations.

use super::{Call, Table};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Unary};
use isofold_types::DType;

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
