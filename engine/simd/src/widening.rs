//! Sums of narrow integers and bools in 64 bits, without a block of the widened values.

use crate::STREAMS;
use crate::isa::{Target, dispatch};
use crate::processor::{prefetch_ahead, streams_ahead};
use bytemuck::{Pod, cast_slice};
use isofold_types::DType;
use std::ops::Add;

/// Adds in `P`, which is twice as wide as `T` and so holds the sum of 256 of them.
#[inline(always)]
fn total<T: Pod, P: Default + From<T> + Into<i64> + Add<Output = P>>(values: &[T]) -> i64 {
    let sum = |values: &[T]| values.iter().fold(P::default(), |sum, &value| sum + value.into()).into();
    let mut total = 0i64;
    // Each trip takes a run of 256 bytes from every stream.
    let run = 256 / size_of::<T>();
    let each = values.len() / (STREAMS * run) * run;
    for at in (0..each).step_by(run) {
        for stream in 0..STREAMS {
            let part = &values[stream * each + at..][..run];
            prefetch_ahead(part, streams_ahead());
            total = total.wrapping_add(sum(part));
        }
    }
    for part in values[STREAMS * each..].chunks(run) {
        total = total.wrapping_add(sum(part));
    }
    total
}

/// Sums each line of `len` integers of 32 bits or fewer.
pub fn widening_sums(target: Target, dtype: DType, values: &[u8], len: usize, sums: &mut [i64]) {
    macro_rules! run {
        ($($dtype:pat => $T:ty, $P:ty;)*) => {
            match dtype {
                $($dtype => dispatch!(target, _ => for (line, sum) in cast_slice(values).chunks(len).zip(sums) {
                    *sum = total::<$T, $P>(line);
                }),)*
                _ => unreachable!("{dtype} is not a narrow integer"),
            }
        };
    }
    run! {
        DType::Bool | DType::U8 => u8, u16;
        DType::I8 => i8, i16;
        DType::U16 => u16, u32;
        DType::I16 => i16, i32;
        DType::U32 => u32, i64;
        DType::I32 => i32, i64;
    }
}
