//! Loops that transpose: what lay along a row of an array or of the work comes to lie down one lane of a tile.
//!
//! Each checks its bounds once, since checks on every row would take longer than the shuffles. All is inlined.

#![allow(unsafe_code)]

use crate::areas::{Grid, View};
use crate::leg::Order;
use crate::moves::Finish;
use crate::{LANES, Pack};
use std::slice;

/// # Safety
/// A vector of floats from `start` may be read, and is not written while the result lives.
#[inline(always)]
unsafe fn floats<'a, V: Pack>(start: *const V::Float) -> &'a [V::Float] {
    // SAFETY: the caller vouches for it.
    unsafe { slice::from_raw_parts(start, V::LANES) }
}

/// # Safety
/// A vector of floats from `start` may be written.
#[inline(always)]
unsafe fn put<V: Pack>(start: *mut V::Float, x: V) {
    // SAFETY: the caller vouches for it.
    x.store(unsafe { slice::from_raw_parts_mut(start, V::LANES) });
}

/// Gives each lane of `tile` one of these rows of every tile of `work`. Column c goes to row `inputs[c]`,
/// and those of one tile must go to consecutive rows.
#[inline(always)]
pub(crate) fn gather<V: Pack>(
    simd: V::Simd,
    (work, pitch, rows): (&[V::Float], usize, &[u32]),
    tile: &mut [V::Float],
    inputs: &Order,
) {
    let (lanes, row, mut offsets) = (V::LANES, 2 * V::LANES, [0; LANES]);
    for lane in 0..lanes {
        offsets[lane] = rows[lane] as usize * row;
        assert!(offsets[lane] + row <= pitch);
    }
    for (number, inputs) in inputs.chunks(lanes).enumerate() {
        let from = work[number * pitch..][..pitch].as_ptr();
        let to = tile[inputs[0] as usize * row..][..inputs.len() * row].as_mut_ptr();
        macro_rules! squares {
            ($count:expr) => {
                for half in [0, lanes] {
                    // SAFETY: the assertion puts each row within `from`, and `to` has a row for each column.
                    unsafe {
                        V::transpose(
                            simd,
                            #[inline(always)]
                            |lane| floats::<V>(from.add(offsets[lane] + half)),
                            #[inline(always)]
                            |column, x| {
                                if column < $count {
                                    put(to.add(column * row + half), x);
                                }
                            },
                        );
                    }
                }
            };
        }
        if inputs.len() == lanes { squares!(lanes) } else { squares!(inputs.len()) }
    }
}

/// Where the vector for a float of a line starts in a tile.
#[inline(always)]
fn vector<V: Pack>(rows: &[u32], float: usize, swap: bool) -> usize {
    (2 * rows[float / 2] as usize + ((float % 2) ^ usize::from(swap))) * V::LANES
}

/// The squares that cover a line, whose last may overlap: the first float of each, and the rows of its elements.
#[inline(always)]
fn squares<V: Pack>(rows: &[u32]) -> impl Iterator<Item = (usize, &[u32])> {
    let (len, half) = (rows.len(), V::LANES / 2);
    (0..len.div_ceil(half)).map(move |square| {
        let first = (square * half).min(len - half);
        (2 * first, &rows[first..first + half])
    })
}

/// Gives each lane of `tile` a row of `from`. Element j goes to row `inputs[j]`.
#[inline(always)]
pub(crate) fn load_lines<V: Pack>(
    simd: V::Simd,
    from: View<'_, V::Float>,
    tile: &mut [V::Float],
    inputs: &Order,
    swap: bool,
) {
    let (lanes, len, lines) = (V::LANES, from.area().len, from.area().rows);
    assert!(len == 2 * inputs.len() && inputs.reach() * 2 * lanes <= tile.len());
    if len < lanes || lanes == 1 {
        for lane in 0..lines {
            for (float, &x) in from.row(lane).iter().enumerate() {
                tile[vector::<V>(inputs, float, swap) + lane] = x;
            }
        }
        return;
    }
    let (mut starts, tile) = ([from.row(0).as_ptr(); LANES], tile.as_mut_ptr());
    for (lane, start) in starts[..lanes].iter_mut().enumerate() {
        *start = from.row(lane.min(lines - 1)).as_ptr();
    }
    for (first, rows) in squares::<V>(inputs) {
        // SAFETY: the square lies within each line, and the assertion covers each row.
        unsafe {
            V::transpose(
                simd,
                #[inline(always)]
                |lane| floats::<V>(starts[lane].add(first)),
                #[inline(always)]
                |float, x| put(tile.add(vector::<V>(rows, float, swap)), x),
            );
        }
    }
}

/// Undoes [`load_lines`].
#[inline(always)]
pub(crate) fn store_lines<V: Pack>(
    simd: V::Simd,
    tile: &[V::Float],
    outputs: &Order,
    to: &mut Grid<'_, V::Float>,
    finish: Finish<V::Float>,
) {
    let (lanes, area) = (V::LANES, to.area());
    assert!(area.len == 2 * outputs.len() && outputs.reach() * 2 * lanes <= tile.len());
    if area.len < lanes || lanes == 1 {
        for lane in 0..area.rows {
            for (z, &row) in to.row(lane).chunks_exact_mut(2).zip(outputs.iter()) {
                let place = row as usize * 2 * lanes + lane;
                [z[0], z[1]] = finish.one(tile[place], tile[place + lanes]);
            }
        }
        return;
    }
    let start = to.address(0).cast_mut();
    for (first, rows) in squares::<V>(outputs) {
        // SAFETY: the assertion covers each row, and the square lies within each line of the grid.
        unsafe {
            V::transpose(
                simd,
                #[inline(always)]
                |float| floats::<V>(tile.as_ptr().add(vector::<V>(rows, float, finish.swap))),
                #[inline(always)]
                |lane, x| {
                    if lane < area.rows {
                        put(start.add(lane * area.stride + first), finish.lanes(simd, x));
                    }
                },
            );
        }
    }
}
