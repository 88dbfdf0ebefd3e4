//! The loops over pairs. Each lane of two vectors is an atom, which meets the others in turn.

use super::lists::TileLists;
use super::meeting::{Afar, Meeting, Own};
use super::splats::Splats;
use super::strands::Strands;
use super::twice::Twice;
use super::{Column, Shown};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::radial::{Stage, decays_of, length_of, over_far, separation_of};
use crate::terms::slots::{FAR, NEAR, Narrow};
use crate::terms::vector::{Triple, each};
use crate::terms::{Constants, PairTerm, STRANDS, SUMS, TILE, halving};
use crate::topology::{INDEX_MASK, SHORTFALLS};
use fearless_simd::Simd;
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack, prefetch_run};

/// How many bytes further on the numbers that near pairs keep are fetched.
const AHEAD: usize = 2048;

pub(super) struct Sweep<'a, F: Float, V: Pack<Float = F>> {
    pub constants: Splats<F, V>,
    /// In the first slot, and padded so that any code finds one.
    pub shortfalls: [Shown<F>; 16],
    narrow: &'a [Shown<F>],
    atoms: usize,
    keeps: usize,
    periodic: bool,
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
            periodic: model.is_periodic(),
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

    /// Meets the atoms from place 0 on, and calls `meet` with the place of each and its pair.
    ///
    /// An inverse distance is a long chain of steps. Many such chains overlap only in a loop of their own.
    /// `kept` is empty, or has room for them all: the first term fills it, and the others read it.
    #[inline(always)]
    fn far<P: PairTerm>(
        &self,
        lanes: &Own<V>,
        others: &[Shown<F>],
        kept: &mut [F],
        mut meet: impl FnMut(usize, Afar<F, V, false>),
    ) {
        let (constants, position) = (&self.constants, Triple::of(lanes[Narrow::Position as usize]));
        let (mut spare, mut kept) =
            ([F::default(); STRANDS * 2 * LANES], kept.chunks_mut(STRANDS * Self::WIDTH));
        for (round, some) in others.chunks(STRANDS).enumerate() {
            let (inverses, is_known) = kept.next().map_or((&mut spare[..], false), |kept| (kept, !P::FIRST));
            if !is_known {
                for (inverse, other) in inverses.chunks_exact_mut(Self::WIDTH).zip(some) {
                    let other = each!(i => constants.splat(other[Narrow::Position as usize][i]));
                    let Twice(low, high) = over_far(constants, position - other);
                    V::store_two([low, high], inverse);
                }
            }
            for (strand, (single, inverse)) in some.iter().zip(inverses.chunks_exact(Self::WIDTH)).enumerate()
            {
                let over_distance = constants.load(inverse);
                meet(round * STRANDS + strand, Afar { constants, lanes, single, over_distance });
            }
        }
    }

    /// Leaves a term's sums in the slots of one tile.
    pub fn tile<P: PairTerm>(
        &self,
        term: &P,
        tile: usize,
        wide: &mut [Column<f64>],
        lists: &TileLists,
        kept: &mut [F],
    ) {
        self.constants.simd.vectorize(
            #[inline(always)]
            || {
                let (zero, width, mut start) = (self.constants.lit(0.0), Self::WIDTH, 0);
                let mut strands = Strands::new(zero);
                for (first, &end) in (0..TILE).step_by(width).zip(&lists.ends) {
                    let own = self.own(tile * TILE + first);
                    if P::NEAR {
                        let kept = &mut kept[start * width * self.keeps..];
                        self.near::<P>(
                            &own,
                            &lists.entries[start * width..end * width],
                            kept,
                            #[inline(always)]
                            |k, mut pair| strands.add(term, k, &mut pair),
                        );
                    } else {
                        self.far::<P>(
                            &own,
                            &self.narrow[..self.atoms],
                            &mut [],
                            #[inline(always)]
                            |k, mut pair| strands.add(term, k, &mut pair),
                        );
                    }
                    start = end;
                    for number in 0..4 * term.quads() {
                        let (mut parts, mut lanes) =
                            (strands.take::<P>(number, zero), [F::default(); 2 * LANES]);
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

    /// Calls `meet` with each step of some atoms' lists, and its strand. A long term's first chains of steps
    /// have loops of their own, as in [`far`](Self::far).
    #[inline(always)]
    fn near<P: PairTerm>(
        &self,
        own: &Own<V>,
        entries: &[u32],
        mut kept: &mut [F],
        mut meet: impl FnMut(usize, Meeting<F, V>),
    ) {
        let (periodic, stride) = (self.periodic, Self::WIDTH * self.keeps);
        let mut known = [[self.constants.lit(0.0); Stage::End as usize]; STRANDS];
        for round in entries.chunks(STRANDS * Self::WIDTH) {
            if P::LONG {
                for (entries, known) in round.chunks_exact(Self::WIDTH).zip(&mut known) {
                    let Triple(d) = separation_of(&self.meeting(own, entries, &[]), periodic);
                    known[..Stage::Length as usize].copy_from_slice(&d);
                }
                for (entries, known) in round.chunks_exact(Self::WIDTH).zip(&mut known) {
                    let (before, length) =
                        known[..Stage::Decays as usize].split_at_mut(Stage::Length as usize);
                    let pair = self.meeting(own, entries, before);
                    length.copy_from_slice(&length_of(&pair, periodic, separation_of(&pair, periodic)));
                }
                for (entries, known) in round.chunks_exact(Self::WIDTH).zip(&mut known) {
                    let (before, decays) = known.split_at_mut(Stage::Decays as usize);
                    let pair = self.meeting(own, entries, before);
                    let length = length_of(&pair, periodic, separation_of(&pair, periodic));
                    decays.copy_from_slice(&decays_of(&pair, periodic, length));
                }
            }
            for (strand, entries) in round.chunks_exact(Self::WIDTH).enumerate() {
                let known = &known[strand % STRANDS];
                let kept = kept.split_off_mut(..stride).expect("room for each step");
                if !P::LONG {
                    prefetch_run(kept.as_ptr().wrapping_add(AHEAD / size_of::<F>()), 2 * Self::WIDTH);
                }
                meet(
                    strand,
                    Meeting { kept, ..self.meeting(own, entries, if P::LONG { known } else { &[] }) },
                );
            }
        }
    }

    #[inline(always)]
    fn meeting<'b>(
        &'b self,
        own: &'b Own<V>,
        entries: &'b [u32],
        known: &'b [Twice<V>],
    ) -> Meeting<'b, F, V> {
        let (narrow, entries) = (self.narrow, &entries[..Self::WIDTH]);
        let mut others = [&narrow[0]; 2 * LANES];
        for (other, &entry) in others.iter_mut().zip(entries) {
            *other = &narrow[(entry & INDEX_MASK) as usize];
        }
        Meeting { sweep: self, own, others, known, entries, kept: &mut [] }
    }

    /// Whether [`both_ways`](Self::both_ways) can do this term.
    pub const fn shares_pairs<P: PairTerm>() -> bool {
        !P::NEAR && !P::LONG && Self::WIDTH <= STRANDS
    }

    /// A far term for every atom on one thread, with each distance worked out once, and the sums in the same order.
    ///
    /// The inverse distances are `kept` from term to term, as far as there is room.
    ///
    /// The atoms in the lanes meet the earlier ones both ways round, and then each other. From then on they are earlier
    /// atoms themselves, whose strands lie across the lanes, since each later atom adds to the strand of its own place.
    pub fn both_ways<P: PairTerm>(
        &self,
        term: &P,
        wide: &mut [Column<f64>],
        slots: usize,
        mut kept: &mut [F],
    ) {
        self.constants.simd.vectorize(
            #[inline(always)]
            || {
                let (zero, width, used) = (self.constants.lit(0.0), Self::WIDTH, 4 * term.quads());
                // By the part of the strands, the atom and the sum. A term touches only the sums that it uses.
                let mut earlier = vec![zero; STRANDS / width * self.narrow.len() * used + SUMS];
                let at = |part: usize, place: usize| (part * self.narrow.len() + place) * used;
                let mut strands = Strands::new(zero);
                for first in (0..self.atoms).step_by(width) {
                    let own = self.own(first);
                    let theirs = &mut earlier[at(first % STRANDS / width, 0)..];
                    let others = &self.narrow[..self.atoms.min(first + width)];
                    self.far::<P>(
                        &own,
                        others,
                        kept.split_off_mut(..others.len() * width).unwrap_or_default(),
                        // What this adds for the atoms in the lanes themselves is overwritten below.
                        #[inline(always)]
                        |place, mut pair| {
                            strands.add(term, place, &mut pair);
                            term.add(
                                &mut pair.mirrored(),
                                theirs[place * used..].first_chunk_mut().expect("room after the last"),
                            )
                        },
                    );
                    for number in 0..used {
                        let mut lanes = [[F::default(); 2 * LANES]; STRANDS];
                        for (lanes, Twice(low, high)) in lanes.iter_mut().zip(strands.take::<P>(number, zero))
                        {
                            V::store_two([low, high], lanes);
                        }
                        for lane in 0..width {
                            let across: [F; STRANDS] = std::array::from_fn(|strand| lanes[strand][lane]);
                            for (part, some) in across.chunks(width).enumerate() {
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
