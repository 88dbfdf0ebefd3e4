//! What a pair term sees on the processor.

use super::Shown;
use super::pairs::Sweep;
use super::splats::Splats;
use super::twice::Twice;
use crate::terms::slots::{Constant, Narrow};
use crate::terms::{Constants, Pair, Quad};
use crate::topology::{INDEX_BITS, INDEX_MASK};
use isofold_fft::Float;
use isofold_fft_cpu::{LANES, Pack};

/// The slots of an atom in each lane.
pub(super) type Own<V> = [Quad<Twice<V>>; Narrow::COUNT];

/// Some atoms, and a step of their lists.
pub(super) struct Meeting<'a, F: Float, V: Pack<Float = F>> {
    pub sweep: &'a Sweep<'a, F, V>,
    pub own: &'a Own<V>,
    pub others: [&'a Shown<F>; 2 * LANES],
    pub known: &'a [Twice<V>],
    pub entries: &'a [u32],
    pub kept: &'a mut [F],
}

impl<F: Float, V: Pack<Float = F>> Constants<Twice<V>> for Meeting<'_, F, V> {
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
        self.sweep.constants.may_be_skewed()
    }
}

impl<F: Float, V: Pack<Float = F>> Pair<Twice<V>> for Meeting<'_, F, V> {
    #[inline(always)]
    fn own(&self, slot: Narrow) -> Quad<Twice<V>> {
        self.own[slot as usize]
    }

    #[inline(always)]
    fn other(&self, slot: Narrow) -> Quad<Twice<V>> {
        self.sweep.constants.transposed(
            slot as usize,
            #[inline(always)]
            |lane| self.others[lane],
        )
    }

    #[inline(always)]
    fn known(&self, place: usize) -> Option<Twice<V>> {
        self.known.get(place).copied()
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

/// Some atoms and one that is far from them, as they see it, or if `MIRRORED` as it sees them.
pub(super) struct Afar<'a, F: Float, V: Pack<Float = F>, const MIRRORED: bool> {
    pub constants: &'a Splats<F, V>,
    pub lanes: &'a Own<V>,
    pub single: &'a Shown<F>,
    pub over_distance: Twice<V>,
}

impl<'a, F: Float, V: Pack<Float = F>, const MIRRORED: bool> Afar<'a, F, V, MIRRORED> {
    #[inline(always)]
    pub fn mirrored(self) -> Afar<'a, F, V, true> {
        let Afar { constants, lanes, single, over_distance } = self;
        Afar { constants, lanes, single, over_distance }
    }

    #[inline(always)]
    fn side(&self, is_single: bool, slot: Narrow) -> Quad<Twice<V>> {
        let (constants, [a, b, c, d]) = (self.constants, self.single[slot as usize]);
        if is_single {
            [constants.splat(a), constants.splat(b), constants.splat(c), constants.splat(d)]
        } else {
            self.lanes[slot as usize]
        }
    }
}

impl<F: Float, V: Pack<Float = F>, const MIRRORED: bool> Constants<Twice<V>> for Afar<'_, F, V, MIRRORED> {
    #[inline(always)]
    fn lit(&self, value: f64) -> Twice<V> {
        self.constants.lit(value)
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> Twice<V> {
        self.constants.constant(which)
    }
}

impl<F: Float, V: Pack<Float = F>, const MIRRORED: bool> Pair<Twice<V>> for Afar<'_, F, V, MIRRORED> {
    #[inline(always)]
    fn own(&self, slot: Narrow) -> Quad<Twice<V>> {
        self.side(MIRRORED, slot)
    }

    #[inline(always)]
    fn other(&self, slot: Narrow) -> Quad<Twice<V>> {
        self.side(!MIRRORED, slot)
    }

    #[inline(always)]
    fn known_over_distance(&self) -> Option<Twice<V>> {
        Some(self.over_distance)
    }

    fn shortfalls(&self) -> Quad<Twice<V>> {
        unreachable!("a far pair has no scale factors")
    }

    fn keep(&mut self, _: usize, _: Twice<V>) {
        unreachable!("a far pair keeps nothing")
    }

    fn kept(&self, _: usize) -> Twice<V> {
        unreachable!("a far pair keeps nothing")
    }
}
