//! The loops over pairs. Each lane of two vectors is an atom, which meets the others in turn.

use super::lists::TileLists;
use super::twice::Twice;
use super::{Column, Shown};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::slots::{CONSTANTS, Constant, FAR, NEAR, Narrow};
use crate::terms::{Constants, Pair, PairTerm, Quad, STRANDS, SUMS, TILE, halving};
use crate::topology::{INDEX_BITS, INDEX_MASK, SHORTFALLS};
use fearless_simd::Simd;
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack};

/// An evaluation's numbers in every lane.
#[derive(Clone, Copy)]
pub(super) struct Splats<F: Float, V: Pack<Float = F>> {
    simd: V::Simd,
    numbers: [F; CONSTANTS],
    skewed: bool,
}

impl<F: Float, V: Pack<Float = F>> Splats<F, V> {
    pub fn new(simd: V::Simd, scene: &Scene) -> Self {
        let skewed = scene.cell.is_some_and(|[_, [bx, ..], [cx, cy, _]]| [bx, cx, cy] != [0.0; 3]);
        Splats { simd, numbers: scene.numbers.0.map(F::nearest), skewed }
    }

    #[inline(always)]
    pub fn splat(&self, value: F) -> Twice<V> {
        Twice(V::splat(self.simd, value), V::splat(self.simd, value))
    }

    #[inline(always)]
    pub fn load(&self, from: &[F]) -> Twice<V> {
        let [low, high] = V::load_two(self.simd, from);
        Twice(low, high)
    }

    /// One slot of an atom in each lane. It transposes whole squares, of which the compiler keeps the columns in use.
    #[inline(always)]
    fn transposed<'a>(&self, slot: usize, atom: impl Fn(usize) -> &'a Shown<F>) -> Quad<Twice<V>> {
        let mut quad = [self.splat(F::default()); 4];
        for wanted in (4 * slot..4 * slot + 4).step_by(V::LANES) {
            let start = (wanted / V::LANES * V::LANES).min(4 * Narrow::COUNT - V::LANES);
            for half in 0..2 {
                V::transpose(
                    self.simd,
                    #[inline(always)]
                    |lane| &atom(half * V::LANES + lane).as_flattened()[start..],
                    #[inline(always)]
                    |column, values| match quad.get_mut((start + column).wrapping_sub(4 * slot)) {
                        Some(Twice(low, _)) if half == 0 => *low = values,
                        Some(Twice(_, high)) => *high = values,
                        None => {}
                    },
                );
            }
        }
        quad
    }
}

impl<F: Float, V: Pack<Float = F>> Constants<Twice<V>> for Splats<F, V> {
    #[inline(always)]
    fn lit(&self, value: f64) -> Twice<V> {
        self.splat(F::nearest(value))
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> Twice<V> {
        self.splat(self.numbers[which.0])
    }

    #[inline(always)]
    fn may_be_skewed(&self) -> bool {
        self.skewed
    }
}

pub(super) struct Sweep<'a, F: Float, V: Pack<Float = F>> {
    constants: Splats<F, V>,
    narrow: &'a [Shown<F>],
    /// In the first slot, and padded so that any code finds one.
    shortfalls: [Shown<F>; 16],
    atoms: usize,
    keeps: usize,
}

/// Some atoms, and either a step of their lists or one other atom for them all.
struct Meeting<'a, F: Float, V: Pack<Float = F>, const NEAR: bool> {
    sweep: &'a Sweep<'a, F, V>,
    own: &'a Own<V>,
    others: [&'a Shown<F>; 2 * LANES],
    entries: &'a [u32],
    kept: &'a mut [F],
}

impl<F: Float, V: Pack<Float = F>, const NEAR: bool> Constants<Twice<V>> for Meeting<'_, F, V, NEAR> {
    #[inline(always)]
    fn lit(&self, value: f64) -> Twice<V> {
        self.sweep.constants.lit(value)
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> Twice<V> {
        self.sweep.constants.constant(which)
    }

    #[inline(always)]
    fn may_be_skewed(&self) -> bool {
        self.sweep.constants.skewed
    }
}

impl<F: Float, V: Pack<Float = F>, const NEAR: bool> Pair<Twice<V>> for Meeting<'_, F, V, NEAR> {
    #[inline(always)]
    fn own(&self, slot: Narrow) -> Quad<Twice<V>> {
        self.own[slot as usize]
    }

    #[inline(always)]
    fn other(&self, slot: Narrow) -> Quad<Twice<V>> {
        let constants = &self.sweep.constants;
        if NEAR {
            return constants.transposed(
                slot as usize,
                #[inline(always)]
                |lane| self.others[lane],
            );
        }
        let [a, b, c, d] = self.others[0][slot as usize];
        [constants.splat(a), constants.splat(b), constants.splat(c), constants.splat(d)]
    }

    #[inline(always)]
    fn shortfalls(&self) -> Quad<Twice<V>> {
        let (constants, table) = (&self.sweep.constants, &self.sweep.shortfalls);
        if self.entries.iter().fold(0, |any, entry| any | entry) <= INDEX_MASK {
            return [constants.lit(0.0), constants.lit(0.0), constants.lit(0.0), constants.lit(1.0)];
        }
        constants.transposed(
            0,
            #[inline(always)]
            |lane| &table[(self.entries[lane] >> INDEX_BITS) as usize % 16],
        )
    }

    #[inline(always)]
    fn keep(&mut self, place: usize, Twice(low, high): Twice<V>) {
        V::store_two([low, high], &mut self.kept[place * 2 * V::LANES..]);
    }

    #[inline(always)]
    fn kept(&self, place: usize) -> Twice<V> {
        self.sweep.constants.load(&self.kept[place * 2 * V::LANES..])
    }
}

impl<'a, F: Float, V: Pack<Float = F>> Sweep<'a, F, V> {
    pub fn new(simd: V::Simd, model: &Model, scene: &Scene, narrow: &'a [Shown<F>]) -> Self {
        let shortfalls = std::array::from_fn(|code| {
            [SHORTFALLS.get(code).unwrap_or(&[0.0; 4]).map(F::nearest); Narrow::COUNT]
        });
        Sweep {
            constants: Splats::new(simd, scene),
            narrow,
            shortfalls,
            atoms: model.atoms(),
            keeps: model.keeps(),
        }
    }

    /// Leaves a term's sums in the slots of one tile.
    pub fn tile<P: PairTerm>(
        &self,
        term: &P,
        tile: usize,
        wide: &mut [Column<f64>],
        lists: &mut TileLists<F>,
    ) {
        self.constants.simd.vectorize(
            #[inline(always)]
            || {
                let (zero, width, mut start) = (self.constants.lit(0.0), 2 * V::LANES, 0);
                let mut strands = [[zero; SUMS]; STRANDS];
                for (first, &end) in (0..TILE).step_by(width).zip(&lists.ends) {
                    let (atoms, mut own) =
                        (&self.narrow[tile * TILE + first..][..width], [[zero; 4]; Narrow::COUNT]);
                    for (slot, own) in own.iter_mut().enumerate() {
                        *own = self.constants.transposed(
                            slot,
                            #[inline(always)]
                            |lane| &atoms[lane],
                        );
                    }
                    if P::NEAR {
                        let (entries, kept) = (
                            &lists.entries[start * width..end * width],
                            &mut lists.kept[start * width * self.keeps..],
                        );
                        self.near(term, &own, entries, kept, &mut strands);
                    } else {
                        self.far(term, &own, &mut strands);
                    }
                    start = end;
                    for number in 0..4 * term.quads() {
                        let (mut parts, mut lanes) = ([zero; STRANDS], [F::default(); 2 * LANES]);
                        for (part, sums) in parts.iter_mut().zip(&mut strands) {
                            *part = std::mem::replace(&mut sums[number], zero);
                        }
                        let Twice(low, high) = halving(
                            &mut parts,
                            #[inline(always)]
                            |a, b| a + b,
                        ) + zero;
                        V::store_two([low, high], &mut lanes);
                        let column =
                            &mut wide[if P::NEAR { NEAR } else { FAR }.0 + number / 4][first..][..width];
                        column.iter_mut().zip(lanes).for_each(|(quad, sum)| quad[number % 4] = sum.into());
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn near(
        &self,
        term: &impl PairTerm,
        own: &Own<V>,
        entries: &[u32],
        kept: &mut [F],
        strands: &mut Strands<V>,
    ) {
        let (narrow, stride) = (self.narrow, 2 * V::LANES * self.keeps);
        for (step, entries) in entries.chunks_exact(2 * V::LANES).enumerate() {
            let mut others = [&narrow[0]; 2 * LANES];
            for (other, entry) in others.iter_mut().zip(entries) {
                *other = &narrow[(entry & INDEX_MASK) as usize];
            }
            let kept = &mut kept[step * stride..];
            term.add(
                &mut Meeting::<F, V, true> { sweep: self, own, others, entries, kept },
                &mut strands[step % STRANDS],
            );
        }
    }

    #[inline(always)]
    fn far(&self, term: &impl PairTerm, own: &Own<V>, strands: &mut Strands<V>) {
        for (place, other) in self.narrow[..self.atoms].iter().enumerate() {
            let mut meeting = Meeting::<F, V, false> {
                sweep: self,
                own,
                others: [other; 2 * LANES],
                entries: &[],
                kept: &mut [],
            };
            term.add(&mut meeting, &mut strands[place % STRANDS]);
        }
    }
}

type Own<V> = [Quad<Twice<V>>; Narrow::COUNT];
type Strands<V> = [[Twice<V>; SUMS]; STRANDS];
