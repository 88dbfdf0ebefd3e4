//! The loops over pairs. Each lane is an atom, which takes its strands one after the other.

use super::lists::TileLists;
use super::{Column, NarrowTile};
use crate::model::Model;
use crate::scene::Numbers;
use crate::terms::slots::{CONSTANTS, Constant, FAR, NEAR, Narrow};
use crate::terms::{Constants, Pair, PairTerm, Quad, STRANDS, SUMS, TILE, halving};
use crate::topology::{INDEX_BITS, INDEX_MASK, SHORTFALLS};
use fearless_simd::Simd;
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack};

/// An evaluation's numbers in every lane.
pub(super) struct Splats<F: Float, V: Pack<Float = F>> {
    simd: V::Simd,
    numbers: [F; CONSTANTS],
}

impl<F: Float, V: Pack<Float = F>> Splats<F, V> {
    #[inline(always)]
    pub fn new(simd: V::Simd, numbers: &Numbers) -> Self {
        Splats { simd, numbers: numbers.0.map(F::nearest) }
    }
}

impl<F: Float, V: Pack<Float = F>> Constants<V> for Splats<F, V> {
    #[inline(always)]
    fn lit(&self, value: f64) -> V {
        V::splat(self.simd, F::nearest(value))
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> V {
        V::splat(self.simd, self.numbers[which.0])
    }
}

pub(super) struct Sweep<'a, F: Float, V: Pack<Float = F>> {
    constants: Splats<F, V>,
    narrow: &'a [NarrowTile<F>],
    /// Padded, so that any code finds one.
    shortfalls: [Quad<F>; 16],
    atoms: usize,
    keeps: usize,
}

/// A vector of atoms, and either a step of their lists or one other atom for them all.
struct Meeting<'a, F: Float, V: Pack<Float = F>, const NEAR: bool> {
    sweep: &'a Sweep<'a, F, V>,
    own: &'a [Quad<V>; Narrow::ALL.len()],
    entries: &'a [u32],
    kept: &'a mut [F],
    other: usize,
}

/// The four vectors whose lanes are these quads.
#[inline(always)]
fn transposed<'a, F: Float, V: Pack<Float = F>>(
    simd: V::Simd,
    quad: impl Fn(usize) -> &'a Quad<F>,
) -> Quad<V> {
    let mut quads = [[F::default(); 4]; LANES];
    for (lane, slot) in quads[..V::LANES].iter_mut().enumerate() {
        *slot = *quad(lane);
    }
    let (first, second) = quads.as_flattened().split_at(2 * V::LANES);
    let ([a, b], [c, d]) = (V::load_two(simd, first), V::load_two(simd, second));
    let ([low_even, low_odd], [high_even, high_odd]) = (a.unzip(b), c.unzip(d));
    let ([x, z], [y, w]) = (low_even.unzip(high_even), low_odd.unzip(high_odd));
    [x, y, z, w]
}

impl<F: Float, V: Pack<Float = F>, const NEAR: bool> Constants<V> for Meeting<'_, F, V, NEAR> {
    #[inline(always)]
    fn lit(&self, value: f64) -> V {
        self.sweep.constants.lit(value)
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> V {
        self.sweep.constants.constant(which)
    }
}

impl<F: Float, V: Pack<Float = F>, const NEAR: bool> Pair<V> for Meeting<'_, F, V, NEAR> {
    #[inline(always)]
    fn own(&self, slot: Narrow) -> Quad<V> {
        self.own[slot as usize]
    }

    #[inline(always)]
    fn other(&self, slot: Narrow) -> Quad<V> {
        let simd = self.sweep.constants.simd;
        if NEAR {
            return transposed(
                simd,
                #[inline(always)]
                |lane| self.sweep.quad((self.entries[lane] & INDEX_MASK) as usize, slot),
            );
        }
        let &[a, b, c, d] = self.sweep.quad(self.other, slot);
        [V::splat(simd, a), V::splat(simd, b), V::splat(simd, c), V::splat(simd, d)]
    }

    #[inline(always)]
    fn shortfalls(&self) -> Quad<V> {
        transposed(
            self.sweep.constants.simd,
            #[inline(always)]
            |lane| &self.sweep.shortfalls[(self.entries[lane] >> INDEX_BITS) as usize % 16],
        )
    }

    #[inline(always)]
    fn keep(&mut self, place: usize, value: V) {
        value.store(&mut self.kept[place * V::LANES..]);
    }

    #[inline(always)]
    fn kept(&self, place: usize) -> V {
        V::load(self.sweep.constants.simd, &self.kept[place * V::LANES..])
    }
}

impl<'a, F: Float, V: Pack<Float = F>> Sweep<'a, F, V> {
    pub fn new(simd: V::Simd, model: &Model, numbers: &Numbers, narrow: &'a [NarrowTile<F>]) -> Self {
        let shortfalls =
            std::array::from_fn(|code| SHORTFALLS.get(code).unwrap_or(&[0.0; 4]).map(F::nearest));
        Sweep {
            constants: Splats::new(simd, numbers),
            narrow,
            shortfalls,
            atoms: model.atoms(),
            keeps: model.keeps(),
        }
    }

    #[inline(always)]
    fn quad(&self, place: usize, slot: Narrow) -> &'a Quad<F> {
        &self.narrow[place / TILE][slot as usize][place % TILE]
    }

    /// Leaves a term's sums in the slots of one tile.
    pub fn tile<P: PairTerm>(
        &self,
        term: &P,
        tile: usize,
        wide: &mut [Column<f64>],
        lists: &mut TileLists<F>,
    ) {
        let simd = self.constants.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let (zero, mut start) = (self.constants.lit(0.0), 0);
                let mut strands = [[zero; STRANDS]; SUMS];
                for (first, &end) in (0..TILE).step_by(V::LANES).zip(&lists.ends) {
                    let mut own = [[zero; 4]; Narrow::ALL.len()];
                    for (own, slot) in own.iter_mut().zip(Narrow::ALL) {
                        *own = transposed(
                            simd,
                            #[inline(always)]
                            |lane| self.quad(tile * TILE + first + lane, slot),
                        );
                    }
                    for strand in 0..STRANDS {
                        let mut sums = [zero; SUMS];
                        if P::NEAR {
                            for step in (start + strand..end).step_by(STRANDS) {
                                let entries = &lists.entries[step * V::LANES..][..V::LANES];
                                let kept = &mut lists.kept[step * V::LANES * self.keeps..];
                                term.add(
                                    &mut Meeting::<F, V, true> {
                                        sweep: self,
                                        own: &own,
                                        entries,
                                        kept,
                                        other: 0,
                                    },
                                    &mut sums,
                                );
                            }
                        } else {
                            for other in (strand..self.atoms).step_by(STRANDS) {
                                term.add(
                                    &mut Meeting::<F, V, false> {
                                        sweep: self,
                                        own: &own,
                                        entries: &[],
                                        kept: &mut [],
                                        other,
                                    },
                                    &mut sums,
                                );
                            }
                        }
                        for (strands, sum) in strands.iter_mut().zip(sums) {
                            strands[strand] = sum;
                        }
                    }
                    start = end;
                    for (number, strands) in strands[..4 * term.quads()].iter_mut().enumerate() {
                        let mut lanes = [F::default(); LANES];
                        (halving(
                            strands,
                            #[inline(always)]
                            |a, b| a + b,
                        ) + zero)
                            .store(&mut lanes);
                        let column =
                            &mut wide[if P::NEAR { NEAR } else { FAR }.0 + number / 4][first..][..V::LANES];
                        column.iter_mut().zip(lanes).for_each(|(quad, sum)| quad[number % 4] = sum.into());
                    }
                }
            },
        );
    }
}
