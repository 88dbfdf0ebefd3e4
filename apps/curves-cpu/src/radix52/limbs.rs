//! The arithmetic on vectors of limbs. Everything here must be inlined into [`Vectors::within`].

use super::{BITS, LOW, Radix52, Vectors};

/// A number in each lane, lowest limb first.
pub(super) type Limbs<V, const L: usize> = [<V as Vectors>::Vector; L];
/// The columns of a product, with their carries still to come.
pub(super) type Wide<V> = [<V as Vectors>::Vector; 16];

/// A loop that is sure to be unrolled, so that arrays stay in registers. `$end` is at most 8.
macro_rules! unrolled {
    ($i:ident < $end:expr => $body:expr) => { unrolled!(@ $i, $end, $body, 0 1 2 3 4 5 6 7) };
    (@ $i:ident, $end:expr, $body:expr, $($value:literal)+) => {{$({
        let $i: usize = std::convert::identity($value);
        if $i < $end {
            $body;
        }
    })+}};
}
pub(super) use unrolled;

impl<V: Vectors, const N: usize, const L: usize> Radix52<V, N, L> {
    #[inline(always)]
    pub(super) fn add_product(&self, wide: &mut Wide<V>, a: &Limbs<V, L>, b: &Limbs<V, L>) {
        let v = self.vectors;
        unrolled!(i < L => {
            unrolled!(j < L => wide[i + j] = v.add_low(wide[i + j], a[j], b[i]));
            unrolled!(j < L => wide[i + j + 1] = v.add_high(wide[i + j + 1], a[j], b[i]));
        });
    }

    #[inline(always)]
    pub(super) fn wide_square(&self, a: &Limbs<V, L>) -> Wide<V> {
        let v = self.vectors;
        let mut wide = [v.splat(0); 16];
        unrolled!(i < L => {
            unrolled!(j < L - i - 1 => wide[2 * i + j + 1] = v.add_low(wide[2 * i + j + 1], a[i], a[i + j + 1]));
            unrolled!(j < L - i - 1 => wide[2 * i + j + 2] = v.add_high(wide[2 * i + j + 2], a[i], a[i + j + 1]));
        });
        unrolled!(i < L => {
            wide[2 * i] = v.add_low(v.add(wide[2 * i], wide[2 * i]), a[i], a[i]);
            wide[2 * i + 1] = v.add_high(v.add(wide[2 * i + 1], wide[2 * i + 1]), a[i], a[i]);
        });
        wide
    }

    /// Montgomery's reduction.
    #[inline(always)]
    pub(super) fn reduce(&self, mut wide: Wide<V>) -> Limbs<V, L> {
        let v = self.vectors;
        unrolled!(i < L => {
            let clearing = v.add_low(v.splat(0), wide[i], self.minus_inverse);
            // The multiple of p rounds this column up to a whole limb, so its carry is known without the product.
            let carry = v.shift_down(v.add(wide[i], v.splat(LOW)), v.splat(BITS as u64));
            let carry = v.add_high(carry, clearing, self.p[0]);
            unrolled!(j < L - 1 => wide[i + j + 1] = v.add_low(wide[i + j + 1], clearing, self.p[j + 1]));
            wide[i + 1] = v.add(wide[i + 1], carry);
            unrolled!(j < L - 1 => wide[i + j + 2] = v.add_high(wide[i + j + 2], clearing, self.p[j + 1]));
        });
        let mut high = self.p;
        unrolled!(i < L => high[i] = wide[L + i]);
        self.carry(high)
    }

    /// The same number with every limb but the top one in 52 bits. Limbs may be negative.
    #[inline(always)]
    fn carry(&self, mut a: Limbs<V, L>) -> Limbs<V, L> {
        let v = self.vectors;
        unrolled!(i < L - 1 => {
            a[i + 1] = v.add(a[i + 1], v.shift_down(a[i], v.splat(BITS as u64)));
            a[i] = v.and(a[i], v.splat(LOW));
        });
        a
    }

    /// The value whose limb i is congruent to `limb(i)`, which is a sum of up to three values' limbs, at most two of
    /// them negated.
    #[inline(always)]
    pub(super) fn linear(&self, limb: impl Fn(V, usize) -> V::Vector) -> Limbs<V, L> {
        let v = self.vectors;
        v.within(
            #[inline(always)]
            || {
                let (mut sum, grains) = (self.p, v.shift_down(limb(v, L - 1), self.grain_bits));
                unrolled!(i < L => sum[i] = v.add(limb(v, i), v.pick(self.corrections[i], grains)));
                self.carry(sum)
            },
        )
    }

    /// The value below p.
    #[inline(always)]
    pub(super) fn canonical(&self, a: &Limbs<V, L>) -> Limbs<V, L> {
        let (v, mut a) = (self.vectors, *a);
        for _ in 0..2 {
            let mut less = a;
            unrolled!(i < L => less[i] = v.sub(a[i], self.p[i]));
            less = self.carry(less);
            let below = v.less(less[L - 1], v.splat(0));
            unrolled!(i < L => a[i] = v.select(below, a[i], less[i]));
        }
        a
    }

    /// Word i of vector j changes places with word j of vector i.
    #[inline(always)]
    pub(super) fn transpose(&self, mut rows: [V::Vector; 8]) -> [V::Vector; 8] {
        const PICKS: [[[u64; 8]; 2]; 3] = [
            [[0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]],
            [[0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]],
            [[0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]],
        ];
        let v = self.vectors;
        unrolled!(stage < PICKS.len() => {
            let (before, bit) = (rows, 1 << stage);
            unrolled!(i < 8 => {
                rows[i] = v.pick([before[i & !bit], before[i | bit]], v.load(&PICKS[stage][i >> stage & 1]));
            });
        });
        rows
    }
}
