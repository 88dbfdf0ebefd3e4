//! Each atom's near pairs, laid out for a vector of atoms.

use super::pairs::Splats;
use super::{NarrowTile, no_room};
use crate::Result;
use crate::flow::{MAX_NEIGHBOURS, too_many_neighbours};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::radial::separation;
use crate::terms::slots::{Narrow, REACH_SQUARED};
use crate::terms::vector::{Triple, each};
use crate::terms::{Constants, TILE};
use crate::topology::{INDEX_MASK, PADDING};
use fearless_simd::Simd;
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack};

/// The lists of one tile. A *step* has an entry for each lane, with a place for the atom's index.
#[derive(Default)]
pub(super) struct TileLists<F> {
    /// For each vector of atoms, the step after its last. Shorter lists are padded to the longest.
    pub ends: Vec<usize>,
    pub entries: Vec<u32>,
    /// For each step, a vector for each number that a pair keeps.
    pub kept: Vec<F>,
}

pub(super) struct Search<'a, F: Float, V: Pack<Float = F>> {
    simd: V::Simd,
    model: &'a Model,
    scene: &'a Scene<'a>,
    /// x, y and z of each place, with a vector's room after the last.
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
    pub fn new(simd: V::Simd, model: &'a Model, scene: &'a Scene<'a>, narrow: &[NarrowTile<F>]) -> Self {
        let positions = || narrow.iter().flat_map(|tile| &tile[Narrow::Position as usize]);
        let along =
            |axis: usize| positions().map(|position| position[axis]).chain([F::default(); LANES]).collect();
        Search { simd, model, scene, coordinates: [0, 1, 2].map(along) }
    }

    pub fn fill(&self, tile: usize, lists: &mut TileLists<F>) -> Result<()> {
        let places = tile * TILE..self.model.atoms().min((tile + 1) * TILE);
        let (mut own, mut squares, mut steps) = (vec![Vec::new(); V::LANES], Vec::new(), 0);
        lists.ends.clear();
        for first in places.clone().step_by(V::LANES) {
            for (place, list) in (first..).zip(&mut own) {
                list.clear();
                if place < places.end {
                    self.list(place, list, &mut squares);
                }
            }
            let longest = own.iter().map(Vec::len).max().unwrap_or(0);
            if longest > MAX_NEIGHBOURS {
                return Err(too_many_neighbours(self.model));
            }
            lists.entries.truncate(steps * V::LANES);
            grow(&mut lists.entries, (steps + longest) * V::LANES, PADDING)?;
            for (lane, list) in own.iter().enumerate() {
                let column = lists.entries[steps * V::LANES..].chunks_exact_mut(V::LANES);
                column.zip(list).for_each(|(step, &entry)| step[lane] = entry);
            }
            steps += longest;
            lists.ends.push(steps);
        }
        grow(&mut lists.kept, steps * V::LANES * self.model.keeps(), F::default())
    }

    fn list(&self, place: usize, list: &mut Vec<u32>, squares: &mut Vec<F>) {
        let (cells, topology, simd) = (self.scene.cells, &self.model.topology, self.simd);
        let index = cells.order[place] as usize;
        list.extend(
            topology
                .scaled
                .of(index)
                .iter()
                .map(|&entry| entry & !INDEX_MASK | cells.rank[(entry & INDEX_MASK) as usize]),
        );
        let scaled = list.len();
        list.resize(scaled + cells.around(place).map(|run| run.len()).sum::<usize>(), 0);
        let mut count = scaled;
        simd.vectorize(
            #[inline(always)]
            || {
                let (constants, reach) = (
                    Splats::<F, V>::new(simd, &self.scene.numbers),
                    self.scene.numbers.constant(REACH_SQUARED),
                );
                let (own, reach) =
                    (each!(axis => V::splat(simd, self.coordinates[axis][place])), F::nearest(reach).into());
                for run in cells.around(place) {
                    if squares.len() < run.len() + LANES {
                        squares.resize(run.len() + LANES, F::default());
                    }
                    for (start, out) in run.clone().step_by(V::LANES).zip(squares.chunks_exact_mut(V::LANES))
                    {
                        let other: Triple<V> = each!(axis => V::load(simd, &self.coordinates[axis][start..]));
                        let d = separation(&constants, self.model.is_periodic(), own, other);
                        d.dot(d).store(out);
                    }
                    // One in eight is kept, at random, so this has no branch on it.
                    for (other, &square) in run.zip(&*squares) {
                        list[count] = other as u32;
                        count += usize::from(Into::<f64>::into(square) <= reach);
                    }
                }
            },
        );
        let mut kept = scaled;
        for at in scaled..count {
            let other = list[at];
            list[kept] = other;
            kept += usize::from(
                other as usize != place && !topology.is_scaled(index, cells.order[other as usize]),
            );
        }
        list.truncate(kept);
    }
}
