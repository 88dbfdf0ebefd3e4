//! Fills blocks: with one value, with a strided box of a buffer, or with that box's positions.

use crate::block::LINE;
use crate::isa::{Target, dispatch};
use crate::processor::prefetch;
use crate::with_word;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{prelude::*, u8x16, u16x8, u32x4, u64x2};
use isofold_types::{Element, Scalar};

/// A run shorter than this is not worth a loop of its own.
const SHORT: usize = 12;
/// The cache lines of this many strided elements fit the first-level cache.
const STRETCH: usize = 256;

/// One axis of a box. Strides count elements.
#[derive(Clone, Copy, Debug)]
pub struct Dim {
    /// Its length.
    pub len: usize,
    /// Its stride in the source.
    pub from: i64,
    /// Its stride in the block.
    pub to: usize,
}

const POINT: Dim = Dim { len: 1, from: 0, to: 1 };

/// Sets every element of `out` to `value`.
pub fn fill(target: Target, value: Scalar, out: &mut [u8]) {
    with_word!(value.dtype().size(), T => dispatch!(target, _ => cast_slice_mut(out).fill(T::from_word(value.word()))));
}

/// Copies the box whose first element is at `start` in `source`. Elements have `size` bytes.
pub fn copy(target: Target, size: usize, source: &[u8], start: i64, dims: &[Dim], out: &mut [u8]) {
    let last = dims.iter().rposition(|dim| dim.len > 1).map(|axis| (axis, dims[axis]));
    let adjacent = dims.iter().position(|dim| dim.from == 1 && dim.len * size >= 16);
    let turn = match (last, adjacent) {
        (Some((inner, dim)), Some(outer)) if inner != outer && dim.to == 1 && dim.len * size >= 16 => {
            (dim.from.abs() > 1).then_some([outer, inner])
        }
        _ => None,
    };
    if let Some(axes) = turn {
        return with_word!(size, T => {
            let (source, out) = (cast_slice(source), cast_slice_mut(out));
            planes(dims, axes, start, 0, &mut |[rows, columns], from, to| {
                dispatch!(target, simd => transpose::<_, T>(simd, source, from, rows, columns, &mut out[to..]));
            })
        });
    }
    with_word!(size, T => {
        let (source, out) = (cast_slice(source), cast_slice_mut(out));
        planes(dims, inner_axes(dims), start, 0, &mut |[rows, run], from, to| {
            // Rows that share cache lines take turns, a stretch at a time.
            let stretch = if rows.from.abs() < run.from.abs() { STRETCH } else { run.len };
            dispatch!(target, _ => for first in (0..run.len).step_by(stretch) {
                let (from, to) = (from + first as i64 * run.from, to + first * run.to);
                let run = Dim { len: stretch.min(run.len - first), ..run };
                for row in 0..rows.len {
                    copy_run::<T>(source, from + row as i64 * rows.from, run, &mut out[to + row * rows.to..]);
                }
            });
        })
    });
}

/// Writes the source position of each element of a box.
pub fn positions(target: Target, start: i64, dims: &[Dim], out: &mut [i64]) {
    planes(dims, inner_axes(dims), start, 0, &mut |[rows, run], from, to| {
        dispatch!(target, _ => for row in 0..rows.len {
            let mut position = from.wrapping_add(rows.from.wrapping_mul(row as i64));
            let mut next = |out: &mut i64| (*out, position) = (position, position.wrapping_add(run.from));
            let out = &mut out[to + row * rows.to..][..(run.len - 1) * run.to + 1];
            if run.to == 1 { out.iter_mut().for_each(&mut next) } else { out.iter_mut().step_by(run.to).for_each(&mut next) }
        });
    });
}

/// The axes for the two innermost loops. Inmost is the last one, or the longest if that one is short.
fn inner_axes(dims: &[Dim]) -> [usize; 2] {
    let longest = |but: usize| (0..dims.len()).filter(|&axis| axis != but).max_by_key(|&axis| dims[axis].len);
    let last = dims.iter().rposition(|dim| dim.len > 1).filter(|&axis| dims[axis].len >= SHORT);
    let inner = last.or_else(|| longest(usize::MAX)).unwrap_or(usize::MAX);
    [longest(inner).unwrap_or(usize::MAX), inner]
}

/// Visits every plane that two axes span, with its start in the source and in the block. An axis that `dims`
/// lacks has length 1.
fn planes(dims: &[Dim], axes: [usize; 2], from: i64, to: usize, visit: &mut dyn FnMut([Dim; 2], i64, usize)) {
    fn walk(
        dims: &[Dim],
        next: usize,
        axes: [usize; 2],
        at: (i64, usize),
        visit: &mut dyn FnMut([Dim; 2], i64, usize),
    ) {
        match (next..dims.len()).find(|axis| !axes.contains(axis) && dims[*axis].len > 1) {
            None => visit(axes.map(|axis| dims.get(axis).copied().unwrap_or(POINT)), at.0, at.1),
            Some(axis) => {
                let Dim { len, from, to } = dims[axis];
                for i in 0..len {
                    walk(
                        dims,
                        axis + 1,
                        axes,
                        (at.0.wrapping_add(from.wrapping_mul(i as i64)), at.1 + i * to),
                        visit,
                    );
                }
            }
        }
    }
    walk(dims, 0, axes, (from, to), visit);
}

#[inline(always)]
fn copy_run<T: Pod>(source: &[T], start: i64, Dim { len, from, to }: Dim, out: &mut [T]) {
    let first = start as usize;
    match (from, to) {
        (0, 1) => out[..len].fill(source[first]),
        (1, 1) => out[..len].copy_from_slice(&source[first..][..len]),
        (-1, 1) => out
            .iter_mut()
            .zip(source[first + 1 - len..=first].iter().rev())
            .for_each(|(out, value)| *out = *value),
        (2, 1) => every::<T, 2>(&source[first..], &mut out[..len]),
        (3, 1) => every::<T, 3>(&source[first..], &mut out[..len]),
        (4, 1) => every::<T, 4>(&source[first..], &mut out[..len]),
        _ => strided::copy(source, start, Dim { len, from, to }, out),
    }
}

/// A stride that is known at compile time is vectorised.
#[inline(always)]
fn every<T: Pod, const STRIDE: usize>(source: &[T], out: &mut [T]) {
    let Some((last, out)) = out.split_last_mut() else { return };
    *last = source[out.len() * STRIDE];
    out.iter_mut().zip(source.as_chunks::<STRIDE>().0).for_each(|(out, group)| *out = group[0]);
}

/// An element type, with its vector of 16 bytes. Shuffles that narrow are quick on every instruction set.
trait Narrow: Pod {
    type Vector<S: Simd>: SimdBase<S, Element = Self>;
}

macro_rules! narrow {
    ($($ty:ty, $vector:ident;)*) => {$(
        impl Narrow for $ty {
            type Vector<S: Simd> = $vector<S>;
        }
    )*};
}

narrow!(u8, u8x16; u16, u16x8; u32, u32x4; u64, u64x2;);

/// Copies a plane whose `rows` are adjacent in the source, and whose `columns` are adjacent in the block.
/// Both are a vector long or more.
///
/// Each trip fills one cache line of every row, so neither side relies on the cache to hold a line for long.
#[inline(always)]
fn transpose<S: Simd, T: Narrow>(simd: S, source: &[T], start: i64, rows: Dim, columns: Dim, out: &mut [T]) {
    let (lanes, band) = (T::Vector::<S>::LEN, LINE / size_of::<T>());
    let column = |number: usize| start + number as i64 * columns.from;
    for first in (0..columns.len).step_by(band) {
        let end = columns.len.min(first + band);
        for top in (0..rows.len).step_by(lanes) {
            // The next trip's lines are fetched a few at a time, and so arrive while this one shuffles.
            for number in top..top + lanes {
                let (ahead, row) = (first + band + number % band, number / band * band);
                let address = source.as_ptr().wrapping_offset(column(ahead) as isize + row as isize);
                prefetch(address.cast());
                prefetch(address.wrapping_add(band - 1).cast());
            }
            let top = top.min(rows.len - lanes);
            let corner = |left: usize| (column(left) + top as i64, top * rows.to + left);
            if end == first + band {
                strided::squares(simd, source, corner(first), (columns.from, rows.to), band / lanes, out);
                continue;
            }
            for left in (first..end).step_by(lanes) {
                strided::squares(
                    simd,
                    source,
                    corner(left.min(columns.len - lanes)),
                    (columns.from, rows.to),
                    1,
                    out,
                );
            }
        }
    }
}

/// Copies with their bounds checked once, at the ends. Checking each element takes up to twice as long.
#[allow(unsafe_code)]
mod strided {
    use super::{Dim, Narrow};
    use crate::operator::{load, store};
    use fearless_simd::prelude::*;

    #[inline(always)]
    pub fn copy<T: Copy>(source: &[T], start: i64, Dim { len, from, to }: Dim, out: &mut [T]) {
        let Some(steps) = len.checked_sub(1) else { return };
        let inside = |at: i128| (0..source.len() as i128).contains(&at);
        assert!(inside(start.into()) && inside(i128::from(start) + steps as i128 * i128::from(from)));
        assert!(steps.checked_mul(to).is_some_and(|last| last < out.len()));
        for i in 0..len {
            // SAFETY: both positions are linear in `i`, and the first and last of each are inside their slices.
            unsafe {
                *out.get_unchecked_mut(i * to) = *source.get_unchecked((start + i as i64 * from) as usize)
            };
        }
    }

    /// Transposes `count` squares that are a vector wide, and lie side by side in `out`. The first has its corner at
    /// `from` and `to`. The source's columns are `stride` apart, and the rows of `out` are `pitch` apart.
    #[inline(always)]
    pub fn squares<S: Simd, T: Narrow>(
        simd: S,
        source: &[T],
        (from, to): (i64, usize),
        (stride, pitch): (i64, usize),
        count: usize,
        out: &mut [T],
    ) {
        let lanes = T::Vector::<S>::LEN;
        let inside = |at: i128| (0..=source.len() as i128 - lanes as i128).contains(&at);
        assert!(
            (1..=64).contains(&count)
                && inside(from.into())
                && inside(i128::from(from) + (count * lanes - 1) as i128 * i128::from(stride))
        );
        assert!(
            to as u128 + (lanes - 1) as u128 * pitch as u128 + (count * lanes) as u128 <= out.len() as u128
        );
        for left in (0..count * lanes).step_by(lanes) {
            let mut square = [T::Vector::<S>::splat(simd, T::zeroed()); 16];
            for (i, vector) in square[..lanes].iter_mut().enumerate() {
                let at = (from + (left + i) as i64 * stride) as usize;
                // SAFETY: the position is linear in the column, and the first and last columns are inside the source.
                *vector = load(simd, unsafe { source.get_unchecked(at..at + lanes) }, 0);
            }
            for _ in 0..lanes.ilog2() {
                let before = square;
                for i in 0..lanes / 2 {
                    (square[2 * i], square[2 * i + 1]) = before[i].interleave(before[i + lanes / 2]);
                }
            }
            for (i, vector) in square[..lanes].iter().enumerate() {
                let at = to + i * pitch + left;
                // SAFETY: the last row of the last square ends inside `out`, and no other ends later.
                store(*vector, unsafe { out.get_unchecked_mut(at..at + lanes) }, 0);
            }
        }
    }
}
