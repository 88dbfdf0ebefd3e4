//! The loops over pairs. Each lane of two vectors is an atom, which meets the others in turn.

use super::lists::TileLists;
use super::meeting::{Afar, Meeting, Own};
use super::splats::Splats;
use super::twice::Twice;
use super::{Column, Shown};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::radial::over_far;
use crate::terms::slots::{FAR, NEAR, Narrow};
use crate::terms::vector::{Triple, each};
use crate::terms::{Constants, PairTerm, STRANDS, SUMS, TILE, halving};
use crate::topology::{INDEX_MASK, SHORTFALLS};
use fearless_simd::Simd;
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack};

type Sums<V> = [Twice<V>; SUMS];

pub(super) struct Sweep<'a, F: Float, V: Pack<Float = F>> {
    pub constants: Splats<F, V>,
    /// In the first slot, and padded so that any code finds one.
    pub shortfalls: [Shown<F>; 16],
    narrow: &'a [Shown<F>],
    atoms: usize,
    keeps: usize,
}

impl<'a, F: Float, V: Pack<Float = F>> Sweep<'a, F, V> {
    /// The atoms that are worked on at once.
    const WIDTH: usize = 2 * V::LANES;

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

    #[inline(always)]
    fn own(&self, first: usize) -> Own<V> {
        let (atoms, mut own) =
            (&self.narrow[first..][..Self::WIDTH], [[self.constants.lit(0.0); 4]; Narrow::COUNT]);
        for (slot, own) in own.iter_mut().enumerate() {
            *own = self.constants.transposed(
                slot,
                #[inline(always)]
                |lane| &atoms[lane],
            );
        }
        own
    }

    /// Meets the atoms from place 0 on, and calls `also` with the place of each and the pair as it sees it.
    ///
    /// An inverse distance is a long chain of steps. Many such chains overlap only in a loop of their own.
    #[inline(always)]
    fn far(
        &self,
        term: &impl PairTerm,
        lanes: &Own<V>,
        others: &[Shown<F>],
        strands: &mut [Sums<V>; STRANDS],
        mut also: impl FnMut(usize, Afar<F, V, true>),
    ) {
        let (constants, position) = (&self.constants, Triple::of(lanes[Narrow::Position as usize]));
        let mut inverses = [constants.lit(0.0); STRANDS];
        for (round, some) in others.chunks(STRANDS).enumerate() {
            for (inverse, other) in inverses.iter_mut().zip(some) {
                *inverse = over_far(
                    constants,
                    position - each!(i => constants.splat(other[Narrow::Position as usize][i])),
                );
            }
            for (strand, ((single, &over_distance), sums)) in
                some.iter().zip(&inverses).zip(&mut *strands).enumerate()
            {
                term.add(&mut Afar::<F, V, false> { constants, lanes, single, over_distance }, sums);
                also(round * STRANDS + strand, Afar { constants, lanes, single, over_distance });
            }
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
                let (zero, width, mut start) = (self.constants.lit(0.0), Self::WIDTH, 0);
                let mut strands = [[zero; SUMS]; STRANDS];
                for (first, &end) in (0..TILE).step_by(width).zip(&lists.ends) {
                    let own = self.own(tile * TILE + first);
                    if P::NEAR {
                        let kept = &mut lists.kept[start * width * self.keeps..];
                        self.near(term, &own, &lists.entries[start * width..end * width], kept, &mut strands);
                    } else {
                        self.far(term, &own, &self.narrow[..self.atoms], &mut strands, |_, _| {});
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
        strands: &mut [Sums<V>; STRANDS],
    ) {
        let (narrow, stride) = (self.narrow, Self::WIDTH * self.keeps);
        for (step, entries) in entries.chunks_exact(Self::WIDTH).enumerate() {
            let mut others = [&narrow[0]; 2 * LANES];
            for (other, entry) in others.iter_mut().zip(entries) {
                *other = &narrow[(entry & INDEX_MASK) as usize];
            }
            let kept = &mut kept[step * stride..];
            term.add(
                &mut Meeting::<F, V> { sweep: self, own, others, entries, kept },
                &mut strands[step % STRANDS],
            );
        }
    }

    /// Whether [`both_ways`](Self::both_ways) can do this term.
    pub const fn shares_pairs<P: PairTerm>() -> bool {
        !P::NEAR && !P::LONG && Self::WIDTH <= STRANDS
    }

    /// A far term for every atom on one thread, with each distance worked out once, and the sums in the same order.
    ///
    /// The atoms in the lanes meet the earlier ones both ways round, and then each other. From then on they are earlier
    /// atoms themselves, whose strands lie across the lanes, since each later atom adds to the strand of its own place.
    pub fn both_ways<P: PairTerm>(&self, term: &P, wide: &mut [Column<f64>], slots: usize) {
        self.constants.simd.vectorize(
            #[inline(always)]
            || {
                let (zero, width, used) = (self.constants.lit(0.0), Self::WIDTH, 4 * term.quads());
                // By the part of the strands, the atom and the sum. A term touches only the sums that it uses.
                let mut earlier = vec![zero; STRANDS / width * self.narrow.len() * used + SUMS];
                let at = |part: usize, place: usize| (part * self.narrow.len() + place) * used;
                for first in (0..self.atoms).step_by(width) {
                    let (own, mut strands) = (self.own(first), [[zero; SUMS]; STRANDS]);
                    let theirs = &mut earlier[at(first % STRANDS / width, 0)..];
                    self.far(
                        term,
                        &own,
                        &self.narrow[..self.atoms.min(first + width)],
                        &mut strands,
                        // What this adds for the atoms in the lanes themselves is overwritten below.
                        #[inline(always)]
                        |place, mut pair| {
                            term.add(
                                &mut pair,
                                theirs[place * used..].first_chunk_mut().expect("room after the last"),
                            )
                        },
                    );
                    for number in 0..used {
                        let mut lanes = [[F::default(); 2 * LANES]; STRANDS];
                        for (lanes, sums) in lanes.iter_mut().zip(&strands) {
                            V::store_two([sums[number].0, sums[number].1], lanes);
                        }
                        for lane in 0..width {
                            for (part, some) in lanes.map(|lanes| lanes[lane]).chunks(width).enumerate() {
                                earlier[at(part, first + lane) + number] = self.constants.load(some);
                            }
                        }
                    }
                }
                for place in 0..self.atoms {
                    for number in 0..used {
                        let mut parts = [F::default(); STRANDS];
                        for (part, some) in parts.chunks_mut(width).enumerate() {
                            let Twice(low, high) = earlier[at(part, place) + number];
                            V::store_two([low, high], some);
                        }
                        let sum = halving(&mut parts, |a, b| a + b) + F::default();
                        wide[place / TILE * slots + FAR.0 + number / 4][place % TILE][number % 4] =
                            sum.into();
                    }
                }
            },
        );
    }
}
