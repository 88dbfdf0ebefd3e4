//! The loops of `Fold::ArgMin` and `Fold::ArgMax`: values go in, and the places of the best come out.

use crate::isa::{Target, dispatch};
use crate::operator::{Lane, load};
use crate::reducer::identity;
use crate::{with_float, with_number, with_word};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use isofold_graph::tape::Binary;
use isofold_types::{DType, Scalar};

/// Finds the first NaN, or else the first least or greatest value.
#[derive(Clone, Copy)]
pub struct Seeker {
    target: Target,
    op: Binary,
    dtype: DType,
}

#[inline(always)]
fn is_nan<T: PartialOrd>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}

#[inline(always)]
fn find<S: Simd, T: Lane>(simd: S, line: &[T], best: T) -> usize {
    let lanes = T::Vector::<S>::LEN;
    if line.len() < lanes {
        let earlier =
            |found, (at, &value)| std::hint::select_unpredictable((value == best) | is_nan(value), at, found);
        return line.iter().enumerate().rev().fold(0, earlier);
    }
    for start in (0..line.len()).step_by(lanes) {
        let at = start.min(line.len() - lanes);
        let values: T::Vector<S> = load(simd, line, at);
        let found = values.simd_eq(T::Vector::<S>::splat(simd, best)) | !values.simd_eq(values);
        if found.any_true() {
            return at + found.to_bitmask().trailing_zeros() as usize;
        }
    }
    unreachable!("the best value of a line is in that line")
}

#[inline(always)]
fn locate<S: Simd, T: Lane>(simd: S, values: &[T], len: usize, best: &[T], places: &mut [i64]) {
    for ((line, &best), place) in values.chunks(len).zip(best).zip(places) {
        *place = find(simd, line, best) as i64;
    }
}

#[inline(always)]
fn improve<T: Lane, const GREATEST: bool>(
    values: &[T],
    places: &[i64],
    base: i64,
    best: &mut [T],
    at: &mut [i64],
) {
    for (((&value, &place), best), at) in values.iter().zip(places).zip(best).zip(at) {
        let ahead = |a: T, b: T| if GREATEST { a > b } else { a < b } | (is_nan(a) & !is_nan(b));
        let wins = ahead(value, *best) | (!ahead(*best, value) & (place + base < *at));
        *best = std::hint::select_unpredictable(wins, value, *best);
        *at = std::hint::select_unpredictable(wins, place + base, *at);
    }
}

impl Seeker {
    /// `op` is `Min` or `Max`.
    pub fn new(target: Target, op: Binary, dtype: DType) -> Seeker {
        Seeker { target, op, dtype }
    }

    /// The value that no other is worse than.
    pub fn worst(&self) -> Scalar {
        identity(self.op, self.dtype)
    }

    /// Whether `value` is strictly better than `best`.
    pub fn beats(&self, value: &[u8], best: &[u8]) -> bool {
        with_number!(self.dtype, T => {
            let [a, b] = [value, best].map(|bytes| cast_slice::<u8, T>(bytes)[0]);
            (if self.op == Binary::Max { a > b } else { a < b }) || (is_nan(a) && !is_nan(b))
        })
    }

    /// Finds in each line of `len` values the first that is its `best`, as a [`Reducer`](crate::Reducer) gave it.
    pub fn locate(&self, values: &[u8], len: usize, best: &[u8], places: &mut [i64]) {
        macro_rules! run {
            ($T:ty) => {
                dispatch!(self.target, simd => locate::<_, $T>(simd, cast_slice(values), len, cast_slice(best), places))
            };
        }
        if self.dtype.is_float() {
            with_float!(self.dtype, T => run!(T))
        } else {
            with_word!(self.dtype.size(), T => run!(T))
        }
    }

    /// Element by element, takes a value and its place plus `base` if it is better, or as good and earlier.
    pub fn improve(&self, values: &[u8], places: &[i64], base: i64, best: &mut [u8], at: &mut [i64]) {
        with_number!(self.dtype, T => {
            let (values, best) = (cast_slice(values), cast_slice_mut(best));
            if self.op == Binary::Max {
                dispatch!(self.target, _ => improve::<T, true>(values, places, base, best, at))
            } else {
                dispatch!(self.target, _ => improve::<T, false>(values, places, base, best, at))
            }
        })
    }
}
