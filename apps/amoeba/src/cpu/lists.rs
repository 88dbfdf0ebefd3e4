//! Each atom's near pairs, laid out for a vector of atoms.

use super::splats::Splats;
use super::twice::Twice;
use super::{Shown, no_room};
use crate::Result;
use crate::flow::{MAX_NEIGHBOURS, too_many_neighbours};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::radial::separation;
use crate::terms::slots::{Narrow, REACH_SQUARED};
use crate::terms::vector::each;
use crate::terms::{Constants, TILE};
use crate::topology::{INDEX_MASK, PADDING};
use bytemuck::cast_slice;
use fearless_simd::{f32x8, f64x8, prelude::*, u32x8};
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack};
use std::ops::Range;

/// The candidates that are picked from at a time.
const EIGHT: usize = 8;
/// What the loops may touch past the end of a run: two of any vector.
const SLACK: usize = 2 * LANES;

/// The lists of one tile. A *step* has an entry for each lane, with a place for the atom's index.
#[derive(Default)]
pub(super) struct TileLists {
    /// For each two vectors of atoms, the step after its last. Shorter lists are padded to the longest.
    pub ends: Vec<usize>,
    pub entries: Vec<u32>,
}

pub(super) struct Search<'a, F: Float, V: Pack<Float = F>> {
    simd: V::Simd,
    constants: Splats<F, V>,
    model: &'a Model,
    scene: &'a Scene<'a>,
    /// x, y and z of each place, with some slack after the last.
    coordinates: [Vec<F>; 3],
}

fn grow<T: Clone>(list: &mut Vec<T>, len: usize, filler: T) -> Result<()> {
    let more = len.saturating_sub(list.len());
    if list.capacity() < len {
        list.try_reserve_exact(more + len / 8).map_err(|_| no_room(more * size_of::<T>()))?;
    }
    list.resize(len, filler);
    Ok(())
}

impl<'a, F: Float, V: Pack<Float = F>> Search<'a, F, V> {
    const WIDTH: usize = 2 * V::LANES;

    pub fn new(simd: V::Simd, model: &'a Model, scene: &'a Scene<'a>, narrow: &[Shown<F>]) -> Self {
        let positions = || narrow[..model.atoms()].iter().map(|atom| &atom[Narrow::Position as usize]);
        let along =
            |axis: usize| positions().map(|position| position[axis]).chain([F::default(); SLACK]).collect();
        Search { simd, constants: Splats::new(simd, scene), model, scene, coordinates: [0, 1, 2].map(along) }
    }

    pub fn fill(&self, tile: usize, lists: &mut TileLists) -> Result<()> {
        let places = tile * TILE..self.model.atoms().min((tile + 1) * TILE);
        let (mut own, mut squares, mut steps) = (vec![(Vec::new(), 0); Self::WIDTH], Vec::new(), 0);
        lists.ends.clear();
        for first in places.clone().step_by(Self::WIDTH) {
            for (place, (list, len)) in (first..).zip(&mut own) {
                *len = match place < places.end {
                    true => self.simd.vectorize(
                        #[inline(always)]
                        || self.list(place, list, &mut squares),
                    ),
                    false => 0,
                };
            }
            let longest = own.iter().map(|&(_, len)| len).max().unwrap_or(0);
            if longest > MAX_NEIGHBOURS {
                return Err(too_many_neighbours(self.model));
            }
            lists.entries.truncate(steps * Self::WIDTH);
            grow(&mut lists.entries, (steps + longest) * Self::WIDTH, PADDING)?;
            for (lane, (list, len)) in own.iter().enumerate() {
                let column = lists.entries[steps * Self::WIDTH..].chunks_exact_mut(Self::WIDTH);
                column.zip(&list[..*len]).for_each(|(step, &entry)| step[lane] = entry);
            }
            steps += longest;
            lists.ends.push(steps);
        }
        Ok(())
    }

    /// Fills the start of `list`, and gives the length. `squares` is working memory.
    #[inline(always)]
    fn list(&self, place: usize, list: &mut Vec<u32>, squares: &mut Vec<F>) -> usize {
        // The reach may be infinite, so only NaN is surely not within it.
        let (cells, beyond) = (self.scene.cells, F::nearest(f64::NAN));
        let scaled = self.model.topology.scaled.of(cells.order[place] as usize);
        let room = scaled.len() + cells.around(place).map(|run| run.len()).sum::<usize>() + SLACK;
        if list.len() < room || squares.len() < room {
            list.resize(room.max(list.len()), 0);
            squares.resize(room.max(squares.len()), beyond);
        }
        let (listed, rest) = list.split_at_mut(scaled.len());
        for (listed, &entry) in listed.iter_mut().zip(scaled) {
            *listed = entry & !INDEX_MASK | cells.rank[(entry & INDEX_MASK) as usize];
        }
        let (reach, mut count) = (F::nearest(self.scene.numbers.constant(REACH_SQUARED)), 0);
        for run in cells.around(place).filter(|run| !run.is_empty()) {
            self.measure(place, run.clone(), squares);
            squares[run.len()..][..EIGHT].fill(beyond);
            for other in listed.iter().map(|entry| (entry & INDEX_MASK) as usize).chain([place]) {
                squares[other.wrapping_sub(run.start).min(run.len())] = beyond;
            }
            let eights = &squares.as_chunks().0[..run.len().div_ceil(EIGHT)];
            count += pick(self.simd, eights, reach, run.start as u32, &mut rest[count..]);
        }
        scaled.len() + count
    }

    /// Fills the start of `squares` with the squared distances from one place to those of a run.
    #[inline(always)]
    fn measure(&self, place: usize, run: Range<usize>, squares: &mut [F]) {
        let (constants, periodic, len) =
            (self.constants, self.model.is_periodic(), run.len().next_multiple_of(Self::WIDTH));
        let own = each!(axis => constants.splat(self.coordinates[axis][place]));
        let [xs, ys, zs] = each!(axis => &self.coordinates[axis][run.start..][..len])
            .0
            .map(|all| all.chunks_exact(Self::WIDTH));
        for (((out, x), y), z) in squares[..len].chunks_exact_mut(Self::WIDTH).zip(xs).zip(ys).zip(zs) {
            let d = separation(&constants, periodic, own, each!(axis => constants.load([x, y, z][axis])));
            let Twice(low, high) = d.dot(d);
            V::store_two([low, high], out);
        }
    }
}

/// For each byte, the numbers of its set bits.
static SET_BITS: [[u32; EIGHT]; 256] = {
    let (mut table, mut byte) = ([[0; EIGHT]; 256], 0);
    while byte < 256 {
        let (mut left, mut count) = (byte, 0);
        while left != 0 {
            table[byte][count] = left.trailing_zeros();
            (left, count) = (left & (left - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// Writes the places, counted from `start`, of the values that are at most `limit`, and gives their number.
///
/// It always writes eight, which saves a branch that could not be predicted.
#[inline(always)]
fn pick<S: Simd, F: Float>(simd: S, values: &[[F; EIGHT]], limit: F, start: u32, out: &mut [u32]) -> usize {
    let (limit, mut start, mut count): (f64, _, _) = (limit.into(), u32x8::splat(simd, start), 0);
    for some in values {
        let bits = match size_of::<F>() {
            8 => f64x8::from_slice(simd, cast_slice(some)).simd_le(limit).to_bitmask(),
            _ => f32x8::from_slice(simd, cast_slice(some)).simd_le(limit as f32).to_bitmask(),
        } as u8;
        (u32x8::from_slice(simd, &SET_BITS[usize::from(bits)]) + start)
            .store_slice(&mut out[count..][..EIGHT]);
        (count, start) = (count + bits.count_ones() as usize, start + EIGHT as u32);
    }
    count
}
