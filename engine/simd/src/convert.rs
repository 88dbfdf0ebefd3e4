//! Conversions between floats and integers, and the integer division that rests on them.
//!
//! Most instruction sets have no vector form of Rust's saturating `as`. But a whole `f64` below 2^51, once
//! [`SHIFT`] is added to it, has the integer in its low bits.

use crate::elementwise::{Kernel, kernel, map, zip};
use crate::isa::dispatch;
use crate::{with_float, with_integer, with_type, with_word};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isofold_types::DType;

const SHIFT: f64 = (3u64 << 51) as f64;
const LIMIT: u64 = 1 << 51;

/// Truncates a float whose magnitude is below [`LIMIT`].
#[inline(always)]
fn to_integer(value: f64) -> i64 {
    (value.trunc() + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64
}

/// Converts an integer whose magnitude is below [`LIMIT`].
#[inline(always)]
fn to_float(value: u64) -> f64 {
    f64::from_bits(value.wrapping_add(SHIFT.to_bits())) - SHIFT
}

#[inline(always)]
fn saturate(value: f64, least: f64, greatest: f64) -> i64 {
    let value = if value.is_nan() { 0.0 } else { value };
    let value = if value < least { least } else { value };
    to_integer(if value > greatest { greatest } else { value })
}

/// The quotient of integers of 32 bits or fewer. No rounding of it can reach the next whole number.
#[inline(always)]
fn quotient(a: f64, b: f64) -> i64 {
    if b == 0.0 { 0 } else { to_integer(a / b) }
}

/// Maps by `quick`, which also says whether its result is right. If any is not, maps again by `slow`.
#[inline(always)]
fn optimistic<A: Pod, R>(a: &[u8], out: &mut [R], quick: impl Fn(A) -> (R, bool), slow: impl Fn(A) -> R) {
    let mut wrong = 0u64;
    for (out, &a) in out.iter_mut().zip(cast_slice(a)) {
        let right;
        (*out, right) = quick(a);
        wrong |= u64::from(!right);
    }
    if wrong != 0 {
        map(a, out, slow);
    }
}

macro_rules! optimistic {
    (|$a:ident: $A:ty| $quick:expr, $right:expr => $R:ty) => {
        Kernel(|target, from, out| {
            dispatch!(target, _ => optimistic(
                from[0],
                cast_slice_mut(out),
                #[inline(always)] |$a: $A| ($quick as $R, $right),
                #[inline(always)] |$a: $A| $a as $R,
            ))
        })
    };
}

macro_rules! with_narrow {
    ($dtype:expr, $T:ident => $body:expr) => {{
        use DType::*;
        with_type!($dtype, $T => $body; I8 => i8, I16 => i16, I32 => i32, Bool | U8 => u8, U16 => u16, U32 => u32)
    }};
}

impl Kernel {
    /// A conversion to anything but bool.
    pub fn cast(from: DType, to: DType) -> Kernel {
        use DType::{F32, F64, I64, U64};
        match (from, to) {
            (F32, F64) => kernel!(|a: f32| f64::from(a)),
            (F64, F32) => kernel!(|a: f64| a as f32),
            (F32, F32) | (F64, F64) => Kernel::copy(),
            (I64, F32 | F64) => with_float!(to, R => {
                optimistic!(|a: i64| to_float(a as u64), (a as u64).wrapping_add(LIMIT) < 2 * LIMIT => R)
            }),
            (U64, F32 | F64) => with_float!(to, R => optimistic!(|a: u64| to_float(a), a < LIMIT => R)),
            (_, F32 | F64) => with_narrow!(from, A => with_float!(to, R => kernel!(|a: A| a as R))),
            (F32 | F64, I64) => with_float!(from, A => {
                optimistic!(|a: A| to_integer(widen(a)), widen(a).abs() < LIMIT as f64 => i64)
            }),
            (F32 | F64, U64) => with_float!(from, A => {
                optimistic!(|a: A| to_integer(widen(a)), (a >= 0.0) & (widen(a) < LIMIT as f64) => u64)
            }),
            (F32 | F64, _) => with_float!(from, A => with_narrow!(to, R => {
                kernel!(|a: A| saturate(widen(a), R::MIN.into(), R::MAX.into()) as R)
            })),
            // Between integers, only the operand's sign matters.
            _ => with_integer!(from, A => with_word!(to.size(), R => kernel!(|a: A| a as R))),
        }
    }

    pub(crate) fn integer_div(dtype: DType) -> Kernel {
        match dtype {
            DType::I64 => kernel!(|a, b: i64| if b == 0 { 0 } else { a.wrapping_div(b) }),
            DType::U64 => kernel!(|a, b: u64| a.checked_div(b).unwrap_or(0)),
            _ => with_narrow!(dtype, T => kernel!(|a, b: T| quotient(a.into(), b.into()) as T)),
        }
    }

    pub(crate) fn integer_rem(dtype: DType) -> Kernel {
        match dtype {
            DType::I64 => kernel!(|a, b: i64| a.checked_rem(b).unwrap_or(0)),
            DType::U64 => kernel!(|a, b: u64| a.checked_rem(b).unwrap_or(0)),
            _ => with_narrow!(dtype, T => kernel!(|a, b: T| {
                let rest = a.wrapping_sub(b.wrapping_mul(quotient(a.into(), b.into()) as T));
                if b == 0 { 0 } else { rest }
            })),
        }
    }
}

#[inline(always)]
fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}
