//! The partial sums of two vectors of atoms. A long term has too many values to keep both vectors' in registers, so it
//! takes one at a time.

use super::twice::Twice;
use crate::terms::slots::{Constant, Narrow};
use crate::terms::{Constants, Pair, PairTerm, Quad, STRANDS, SUMS};
use isofold_maths::Lanes;
use std::mem::replace;

/// A term uses only one of its two layouts.
pub(super) struct Strands<V> {
    together: [[Twice<V>; SUMS]; STRANDS],
    apart: [Twice<[V; SUMS]>; STRANDS],
}

impl<V: Lanes> Strands<V> {
    #[inline(always)]
    pub fn new(zero: Twice<V>) -> Self {
        Strands { together: [[zero; SUMS]; STRANDS], apart: [Twice([zero.0; SUMS], [zero.1; SUMS]); STRANDS] }
    }

    /// Adds each atom's k-th pair.
    #[inline(always)]
    pub fn add<P: PairTerm>(&mut self, term: &P, k: usize, pair: &mut impl Pair<Twice<V>>) {
        if P::LONG {
            let Twice(low, high) = &mut self.apart[k % STRANDS];
            term.add(&mut Half::<_, false>(pair), low);
            term.add(&mut Half::<_, true>(pair), high);
        } else {
            term.add(pair, &mut self.together[k % STRANDS]);
        }
    }

    /// Takes out one sum of each strand, and leaves zeros.
    #[inline(always)]
    pub fn take<P: PairTerm>(&mut self, number: usize, zero: Twice<V>) -> [Twice<V>; STRANDS] {
        let mut parts = [zero; STRANDS];
        for ((part, sums), Twice(low, high)) in parts.iter_mut().zip(&mut self.together).zip(&mut self.apart)
        {
            *part = match P::LONG {
                true => Twice(replace(&mut low[number], zero.0), replace(&mut high[number], zero.1)),
                false => replace(&mut sums[number], zero),
            };
        }
        parts
    }
}

/// One vector of a pair. The compiler drops all that the pair works out for the other.
struct Half<'a, P, const HIGH: bool>(&'a P);

impl<P, const HIGH: bool> Half<'_, P, HIGH> {
    #[inline(always)]
    fn one<V>(Twice(low, high): Twice<V>) -> V {
        if HIGH { high } else { low }
    }

    #[inline(always)]
    fn quad<V>([a, b, c, d]: Quad<Twice<V>>) -> Quad<V> {
        [Self::one(a), Self::one(b), Self::one(c), Self::one(d)]
    }
}

impl<V, P: Constants<Twice<V>>, const HIGH: bool> Constants<V> for Half<'_, P, HIGH> {
    #[inline(always)]
    fn lit(&self, value: f64) -> V {
        Self::one(self.0.lit(value))
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> V {
        Self::one(self.0.constant(which))
    }

    #[inline(always)]
    fn may_be_skewed(&self) -> bool {
        self.0.may_be_skewed()
    }
}

impl<V, P: Pair<Twice<V>>, const HIGH: bool> Pair<V> for Half<'_, P, HIGH> {
    #[inline(always)]
    fn own(&self, slot: Narrow) -> Quad<V> {
        Self::quad(self.0.own(slot))
    }

    #[inline(always)]
    fn other(&self, slot: Narrow) -> Quad<V> {
        Self::quad(self.0.other(slot))
    }

    #[inline(always)]
    fn known_over_distance(&self) -> Option<V> {
        Some(Self::one(self.0.known_over_distance()?))
    }

    #[inline(always)]
    fn known(&self, place: usize) -> Option<V> {
        Some(Self::one(self.0.known(place)?))
    }

    #[inline(always)]
    fn shortfalls(&self) -> Quad<V> {
        Self::quad(self.0.shortfalls())
    }

    fn keep(&mut self, _: usize, _: V) {
        unreachable!("a long term keeps nothing")
    }

    #[inline(always)]
    fn kept(&self, place: usize) -> V {
        Self::one(self.0.kept(place))
    }
}
