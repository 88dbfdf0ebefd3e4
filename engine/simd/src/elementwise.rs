//! One instruction of a tape over a block, for all that a [`Chain`](crate::Chain) does not run.
//!
//! These are plain loops, which the compiler vectorises for each instruction set.

use crate::isa::{Target, dispatch};
use crate::{with_float, with_integer, with_number, with_type, with_word};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isofold_graph::tape::{Binary, Unary, philox};
use isofold_types::DType;

/// A loop that fills a block from the blocks of its operands, which have at least as many elements.
#[derive(Clone, Copy)]
pub struct Kernel(pub(crate) fn(Target, &[&[u8]], &mut [u8]));

#[inline(always)]
pub(crate) fn map<A: Pod, R>(a: &[u8], out: &mut [R], f: impl Fn(A) -> R) {
    for (out, &a) in out.iter_mut().zip(cast_slice(a)) {
        *out = f(a);
    }
}

#[inline(always)]
pub(crate) fn zip<A: Pod, R>(a: &[u8], b: &[u8], out: &mut [R], f: impl Fn(A, A) -> R) {
    for ((out, &a), &b) in out.iter_mut().zip(cast_slice(a)).zip(cast_slice(b)) {
        *out = f(a, b);
    }
}

#[inline(always)]
fn select<T: Pod>(mask: &[u8], yes: &[T], no: &[T], out: &mut [T]) {
    for (((out, &mask), &yes), &no) in out.iter_mut().zip(mask).zip(yes).zip(no) {
        *out = std::hint::select_unpredictable(mask != 0, yes, no);
    }
}

macro_rules! kernel {
    (|$a:ident: $A:ty| $result:expr) => {
        Kernel(|target, from, out| {
            dispatch!(target, _ => map(from[0], cast_slice_mut(out), #[inline(always)] |$a: $A| $result))
        })
    };
    (|$a:ident, $b:ident: $A:ty| $result:expr) => {
        Kernel(|target, from, out| {
            dispatch!(target, _ => zip(from[0], from[1], cast_slice_mut(out), #[inline(always)] |$a: $A, $b: $A| $result))
        })
    };
}
pub(crate) use kernel;

impl Kernel {
    /// Fills `out`.
    #[inline]
    pub fn run(self, target: Target, operands: &[&[u8]], out: &mut [u8]) {
        (self.0)(target, operands, out);
    }

    /// A copy of the operand.
    pub fn copy() -> Kernel {
        Kernel(|_, from, out| out.copy_from_slice(&from[0][..out.len()]))
    }

    /// `op` on integers or bools.
    pub fn unary(op: Unary, dtype: DType) -> Kernel {
        let size = dtype.size();
        match op {
            Unary::Neg => with_word!(size, T => kernel!(|a: T| a.wrapping_neg())),
            Unary::Abs => {
                with_type!(size, T => kernel!(|a: T| a.wrapping_abs()); 1 => i8, 2 => i16, 4 => i32, 8 => i64)
            }
            Unary::Not if dtype == DType::Bool => kernel!(|a: u8| a ^ 1),
            Unary::Not => kernel!(|a: u8| !a),
            Unary::SwapBytes => with_word!(size, T => kernel!(|a: T| a.swap_bytes())),
            Unary::CountOnes => with_word!(size, T => kernel!(|a: T| a.count_ones() as T)),
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Rint | Unary::Canonical => {
                unreachable!("a chain runs {op:?}")
            }
        }
    }

    /// `op` on operands of `dtype`. Of floats, only `Rem` and the comparisons are here.
    pub fn binary(op: Binary, dtype: DType) -> Kernel {
        let size = dtype.size();
        match op {
            Binary::Eq if dtype.is_float() => with_float!(dtype, T => kernel!(|a, b: T| u8::from(a == b))),
            Binary::Ne if dtype.is_float() => with_float!(dtype, T => kernel!(|a, b: T| u8::from(a != b))),
            Binary::Rem if dtype.is_float() => with_float!(dtype, T => kernel!(|a, b: T| a % b)),
            Binary::Lt => with_number!(dtype, T => kernel!(|a, b: T| u8::from(a < b))),
            Binary::Le => with_number!(dtype, T => kernel!(|a, b: T| u8::from(a <= b))),
            _ if dtype.is_float() => unreachable!("a chain runs {op:?} of floats"),
            Binary::Eq => with_word!(size, T => kernel!(|a, b: T| u8::from(a == b))),
            Binary::Ne => with_word!(size, T => kernel!(|a, b: T| u8::from(a != b))),
            Binary::Add => with_word!(size, T => kernel!(|a, b: T| a.wrapping_add(b))),
            Binary::Sub => with_word!(size, T => kernel!(|a, b: T| a.wrapping_sub(b))),
            Binary::Mul => with_word!(size, T => kernel!(|a, b: T| a.wrapping_mul(b))),
            Binary::Div => Kernel::integer_div(dtype),
            Binary::Rem => Kernel::integer_rem(dtype),
            Binary::Min => with_integer!(dtype, T => kernel!(|a, b: T| a.min(b))),
            Binary::Max => with_integer!(dtype, T => kernel!(|a, b: T| a.max(b))),
            Binary::And => kernel!(|a, b: u8| a & b),
            Binary::Or => kernel!(|a, b: u8| a | b),
            Binary::Xor => kernel!(|a, b: u8| a ^ b),
            Binary::Shl => {
                with_word!(size, T => kernel!(|a, b: T| if b < T::BITS as T { a << b } else { 0 }))
            }
            Binary::Shr => with_integer!(dtype, T => kernel!(|a, b: T| {
                if (0..T::BITS as T).contains(&b) { a >> b } else { a >> (T::BITS - 1) >> 1 }
            })),
            Binary::Philox => kernel!(|a, b: u64| philox(a, b)),
        }
    }

    /// The second operand where the first holds, and the third elsewhere.
    pub fn select(dtype: DType) -> Kernel {
        with_word!(dtype.size(), T => Kernel(|target, from, out| {
            dispatch!(target, _ => select::<T>(from[0], cast_slice(from[1]), cast_slice(from[2]), cast_slice_mut(out)))
        }))
    }
}
