//! Vector loops over blocks of elements, for every CPU instruction set.
//!
//! A block is a slice of bytes, aligned to its elements; a bool is a byte that is 0 or 1. Each loop reads and
//! writes exactly the elements that it is given, and gives each the bits that `isofold_graph::tape` defines.
//!
//! Nothing public is generic. All hot code is therefore compiled here, where even a debug build optimises it.

mod block;
mod chain;
mod convert;
mod copy;
mod elementwise;
mod exact;
mod extreme;
mod indexed;
mod isa;
mod maths;
mod operator;
mod patch;
mod processor;
mod reducer;
mod widening;

pub use block::Block;
pub use chain::{Chain, Link, Operand, Weight};
pub use copy::{Dim, copy, fill, positions};
pub use elementwise::Kernel;
pub use exact::Summer;
pub use extreme::Seeker;
pub use indexed::{gather, scatter};
pub use isa::{Isa, Target};
pub use patch::{Runs, copy_canonical, patch};
pub use processor::{FloatMode, prefetch_next};
pub use reducer::Reducer;
pub use widening::widening_sums;

/// How many distant parts of a long block a reduction reads in turn. Hardware prefetches each stream of
/// addresses only so far, so one core reads several about a fifth faster than it reads one.
const STREAMS: usize = 3;

/// Evaluates `$body` with `$T` naming the unsigned integer of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $T:ident => $body:expr) => {
        $crate::with_type!($size, $T => $body; 1 => u8, 2 => u16, 4 => u32, 8 => u64)
    };
}

/// Evaluates `$body` with `$T` naming the type that is listed for `$key`.
macro_rules! with_type {
    ($key:expr, $T:ident => $body:expr; $($pattern:pat => $ty:ty),*) => {
        match $key {
            $($pattern => {
                type $T = $ty;
                $body
            })*
            #[allow(unreachable_patterns, reason = "some lists are complete")]
            other => unreachable!("no loop for {other:?}"),
        }
    };
}

/// Evaluates `$body` with `$T` naming the integer type of `$dtype`, or `u8` for bool.
macro_rules! with_integer {
    ($dtype:expr, $T:ident => $body:expr) => {{
        use isofold_types::DType::*;
        $crate::with_type!($dtype, $T => $body; I8 => i8, I16 => i16, I32 => i32, I64 => i64,
            Bool | U8 => u8, U16 => u16, U32 => u32, U64 => u64)
    }};
}

/// Evaluates `$body` with `$T` naming the float type of `$dtype`.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_type!($dtype, $T => $body; isofold_types::DType::F32 => f32, isofold_types::DType::F64 => f64)
    };
}

/// Evaluates `$body` with `$T` naming the type of `$dtype`, or `u8` for bool.
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        if $dtype.is_float() {
            $crate::with_float!($dtype, $T => $body)
        } else {
            $crate::with_integer!($dtype, $T => $body)
        }
    };
}

pub(crate) use {with_float, with_integer, with_number, with_type, with_word};
