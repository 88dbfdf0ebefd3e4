//! Pairs of a key and a point go in, in any order; the sum of each key's points comes out.
//!
//! Each key has a slot. A point that finds its slot empty waits there, and one that finds it taken leaves with the
//! waiting point, as a pair for the next batch. A batch's sums are offered to the slots again. So the pairs of a batch
//! are independent without any sorting, and batches are full whether there is one key or a million.
//!
//! A batch costs 5 products and a square for each pair, and one inversion.

use crate::aligned::Aligned;
use crate::prefetch::prefetch;
use crate::tuning::Tuning;
use isofold_curves_core::MINUS;
use isofold_curves_core::arithmetic::{Element, Field, Lanes, Mask};
use std::hint::select_unpredictable;

/// x and y, or all zeros for infinity.
pub(crate) type Point<P, const D: usize> = [[<P as Lanes>::Row; D]; 2];

/// The key of a pair whose sum is infinity, or which only fills a vector.
const NO_KEY: u32 = u32::MAX;
/// How many pairs ahead the first pass fetches its points.
const AHEAD: usize = 16;

/// A signed index, and above it a bit that is set if the point lies in the pool and not in the table.
#[derive(Clone, Copy, PartialEq)]
struct Term(u64);

impl Term {
    const NONE: Term = Term(u64::MAX);
    const POOLED: u64 = 1 << 32;

    fn index(self) -> usize {
        (self.0 as u32 & !MINUS) as usize
    }

    fn sign(self) -> u32 {
        self.0 as u32 & MINUS
    }

    fn is_pooled(self) -> bool {
        self.0 & Term::POOLED != 0
    }

    #[inline(always)]
    fn point<'a, T>(self, table: &'a [T], pool: &'a [T]) -> &'a T {
        &select_unpredictable(self.is_pooled(), pool, table)[self.index()]
    }
}

/// The sum keeps the sign of its first term, so that no point is ever negated.
#[derive(Clone, Copy)]
struct Pair {
    key: u32,
    terms: [Term; 2],
}

/// What the first pass over a vector of pairs leaves for the second. The slope is `rise` / `run`.
#[derive(Clone)]
struct Step<P: Lanes, const D: usize> {
    x: [Element<P, D>; 2],
    y: Element<P, D>,
    rise: Element<P, D>,
    run: P::Value,
    /// The product of the earlier runs.
    before: P::Value,
}

pub(crate) struct Adder<'a, P: Lanes, const D: usize> {
    field: &'a Field<P, D>,
    table: &'a [Point<P, D>],
    batch: usize,
    slots: Vec<Term>,
    /// Keys and signed indices that have not been offered yet. A batch fetches their points as it works.
    waiting: Vec<(u32, u32)>,
    pairs: Vec<Pair>,
    steps: Vec<Step<P, D>>,
    /// Partial sums, and those of its places that are unused.
    pool: Aligned<Point<P, D>>,
    free: Vec<u32>,
}

#[inline(always)]
fn is_infinity<P: Lanes, const D: usize>(point: &Point<P, D>) -> bool {
    let words: &[u64] = bytemuck::cast_slice(point);
    words[0] == 0 && words.iter().all(|&word| word == 0)
}

impl<'a, P: Lanes, const D: usize> Adder<'a, P, D> {
    pub fn new(field: &'a Field<P, D>, tuning: &Tuning, table: &'a [Point<P, D>], keys: usize) -> Self {
        assert!(keys <= NO_KEY as usize);
        let batch = (tuning.batch_bytes / size_of::<Step<P, D>>()).max(1) * P::LANES;
        Adder {
            field,
            table,
            batch,
            slots: vec![Term::NONE; keys],
            waiting: Vec::with_capacity(batch),
            pairs: Vec::new(),
            steps: Vec::new(),
            pool: Aligned::new(),
            free: Vec::new(),
        }
    }

    /// Adds a point of the table, by its signed index, to the key's sum.
    #[inline(always)]
    pub fn push(&mut self, key: usize, index: u32) {
        self.waiting.push((key as u32, index));
        if self.waiting.len() == self.batch {
            if 2 * self.pairs.len() >= self.batch {
                self.add_pairs();
            }
            self.offer_waiting();
        }
    }

    /// Each key's sum.
    pub fn finish(mut self) -> Aligned<Point<P, D>> {
        self.offer_waiting();
        while !self.pairs.is_empty() {
            self.add_pairs();
        }
        let (f, pool, mut sums) = (self.field, &*self.pool, Aligned::<Point<P, D>>::zeroed(self.slots.len()));
        let mut negative = Vec::new();
        for (key, (&term, sum)) in self.slots.iter().zip(&mut *sums).enumerate() {
            if term != Term::NONE {
                *sum = *term.point(self.table, pool);
                negative.extend((term.sign() != 0).then_some(key));
            }
        }
        f.base.within(
            #[inline(always)]
            || {
                for keys in negative.chunks(P::LANES) {
                    let key = |lane: usize| keys[lane.min(keys.len() - 1)];
                    let y = f.negate(P::ALL, &f.gather(|lane| &sums[key(lane)][1]));
                    f.scatter(&y, sums.as_flattened_mut(), |lane| 2 * key(lane) + 1);
                }
            },
        );
        sums
    }

    #[inline(never)]
    fn offer_waiting(&mut self) {
        let finite = self.waiting.iter().map(|&(key, index)| (key, Term(index.into())));
        let finite = finite.filter(|(_, term)| !is_infinity::<P, D>(&self.table[term.index()]));
        offer(&mut self.slots, &mut self.pairs, self.waiting.len(), finite);
        self.waiting.clear();
    }

    #[inline(never)]
    fn add_pairs(&mut self) {
        let (f, mut pairs) = (self.field, std::mem::take(&mut self.pairs));
        let real = pairs.len();
        pairs.resize(real.next_multiple_of(P::LANES), Pair { key: NO_KEY, ..pairs[0] });
        if self.steps.len() < pairs.len() / P::LANES {
            let (zero, run) = (f.zero, f.zero[0]);
            self.steps
                .resize(pairs.len() / P::LANES, Step { x: [zero; 2], y: zero, rise: zero, run, before: run });
        }
        // Equal x are rare. They make the product 0, and only then is it worth looking for them.
        let inverse =
            [false, true].into_iter().find_map(|careful| f.base.invert(&self.slopes(&mut pairs, careful)));

        let mut unused = self.free.len();
        self.free.resize(unused + 2 * real, 0);
        for term in pairs[..real].iter().flat_map(|pair| pair.terms) {
            self.free[unused] = term.index() as u32;
            unused += usize::from(term.is_pooled());
        }
        self.free.truncate(unused);
        let (old, new) = (self.pool.len(), self.pool.len() + pairs.len().saturating_sub(unused));
        self.pool.resize(new).expect("memory for partial sums");
        self.free.extend(old as u32..new as u32);
        let places = self.free.split_off(self.free.len() - pairs.len());

        self.store_sums(inverse.expect("a careful pass leaves no run of 0"), &places);
        let sums = pairs.iter().zip(places).filter_map(|(pair, place)| {
            if pair.key == NO_KEY {
                self.free.push(place);
                return None;
            }
            Some((pair.key, Term(Term::POOLED | u64::from(place | pair.terms[0].sign()))))
        });
        offer(&mut self.slots, &mut self.pairs, pairs.len(), sums);
    }

    /// The first pass, which reads all that the batch needs of its points. It gives the product of the runs.
    fn slopes(&mut self, pairs: &mut [Pair], careful: bool) -> P::Value {
        let (f, table, pool, steps) = (self.field, self.table, &*self.pool, &mut self.steps);
        f.base.within(
            #[inline(always)]
            || {
                let mut product = f.one[0];
                for (start, step) in (0..pairs.len()).step_by(P::LANES).zip(steps) {
                    for pair in pairs.get(start + AHEAD..start + AHEAD + P::LANES).unwrap_or_default() {
                        pair.terms.iter().for_each(|term| prefetch(term.point(table, pool)));
                    }
                    let pairs = &mut pairs[start..start + P::LANES];
                    let (mut points, mut adds) = ([[&table[0]; Mask::BITS as usize]; 2], 0);
                    for (lane, Pair { terms: [first, second], .. }) in pairs.iter().enumerate() {
                        [points[0][lane], points[1][lane]] =
                            [first.point(table, pool), second.point(table, pool)];
                        adds |= Mask::from(first.sign() != second.sign()) << lane;
                    }
                    step.x[0] = f.gather(|lane| &points[0][lane][0]);
                    step.x[1] = f.gather(|lane| &points[1][lane][0]);
                    step.y = f.gather(|lane| &points[0][lane][1]);
                    let mut run = f.sub(&step.x[0], &step.x[1]);
                    let mut rise = f.add_or_sub(adds, &step.y, &f.gather(|lane| &points[1][lane][1]));
                    if careful {
                        (rise, run) = special_cases(f, step, rise, run, pairs);
                    }
                    (step.rise, step.run) = f.rationalise(&rise, &run);
                    step.before = product;
                    product = f.base.mul(&step.before, &step.run);
                }
                product
            },
        )
    }

    /// The second pass, backward, which stores a sum in each of the pool's `places`.
    fn store_sums(&mut self, mut inverse: P::Value, places: &[u32]) {
        let (f, table, pool) = (self.field, self.table, self.pool.as_flattened_mut());
        let mut upcoming = self.waiting.chunks(self.waiting.len().div_ceil(places.len() / P::LANES).max(1));
        f.base.within(
            #[inline(always)]
            || {
                for (step, places) in self.steps.iter().zip(places.chunks_exact(P::LANES)).rev() {
                    for &(_, index) in upcoming.next().unwrap_or_default() {
                        prefetch(&table[(index & !MINUS) as usize]);
                    }
                    let over_run = f.base.mul(&inverse, &step.before);
                    let slope = f.scale(&step.rise, &over_run);
                    let x = f.sub_both(&f.square(&slope), &step.x[0], &step.x[1]);
                    let along = f.sub(&step.x[0], &x);
                    // This product waits for nothing above, and so fills the time that those take to finish.
                    inverse = f.base.mul(&inverse, &step.run);
                    let y = f.sub(&f.mul(&slope, &along), &step.y);
                    f.scatter(&x, pool, |lane| 2 * places[lane] as usize);
                    f.scatter(&y, pool, |lane| 2 * places[lane] as usize + 1);
                }
            },
        );
    }
}

/// Takes up to `most` terms to their slots. Whether a slot is taken is a toss of a coin, so this has no branch on it.
#[inline(always)]
fn offer(slots: &mut [Term], pairs: &mut Vec<Pair>, most: usize, terms: impl Iterator<Item = (u32, Term)>) {
    let mut count = pairs.len();
    pairs.resize(count + most, Pair { key: NO_KEY, terms: [Term::NONE; 2] });
    for (key, term) in terms {
        let slot = &mut slots[key as usize];
        let taken = *slot != Term::NONE;
        pairs[count] = Pair { key, terms: [*slot, term] };
        count += usize::from(taken);
        *slot = select_unpredictable(taken, Term::NONE, term);
    }
    pairs.truncate(count);
}

/// The rise and run, with the tangent's where a pair's points are equal. A pair that cancels loses its key.
#[inline(never)]
fn special_cases<P: Lanes, const D: usize>(
    f: &Field<P, D>,
    step: &Step<P, D>,
    rise: Element<P, D>,
    run: Element<P, D>,
    pairs: &mut [Pair],
) -> (Element<P, D>, Element<P, D>) {
    let upright = f.zeros(&run);
    if upright == 0 {
        return (rise, run);
    }
    let doubles = upright & f.zeros(&rise) & !f.zeros(&step.y);
    for (lane, pair) in pairs.iter_mut().enumerate() {
        if (upright & !doubles) >> lane & 1 == 1 {
            pair.key = NO_KEY;
        }
    }
    let rise = f.select(doubles, &f.triple(&f.square(&step.x[0])), &rise);
    (rise, f.select(doubles, &f.add(&step.y, &step.y), &f.select(upright, &f.one, &run)))
}
