//! A prime field in eight lanes, for the 52-bit multiplier of AVX-512 IFMA.
//!
//! A value is L limbs of 52 bits, a vector for each, in Montgomery form with R = 2^(52 L). It is not fully reduced:
//! it lies below p plus a *grain*, which is the largest power of two under p, and a little more. A product lands there
//! unaided, since R is at least 32 p. A sum or difference gets there by adding the multiple of p that a table gives
//! for its number of grains, which costs one shuffle for each limb and no comparison.

#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(test)]
mod emulated;
mod limbs;
mod vectors;

#[cfg(target_arch = "x86_64")]
pub(crate) use avx512::Avx512;
#[cfg(test)]
pub(crate) use emulated::Emulated;

use isofold_curves_core::arithmetic::number::{bits_from, small};
use isofold_curves_core::arithmetic::{Form, Lanes, Mask, Modulus, Portable, Products};
use limbs::{Limbs, unrolled};
use std::array::from_fn;
use vectors::Vectors;

const BITS: usize = 52;
const LOW: u64 = (1 << BITS) - 1;

/// The limbs for a field of so many words.
pub(crate) const fn limbs(words: usize) -> usize {
    (64 * words).div_ceil(BITS)
}

/// The field of a modulus of `N` words, in `L` limbs.
#[derive(Clone)]
pub(crate) struct Radix52<V: Vectors, const N: usize, const L: usize> {
    vectors: V,
    modulus: Modulus<N>,
    p: Limbs<V, L>,
    minus_inverse: V::Vector,
    /// The place of a grain's bit in the top limb.
    grain_bits: V::Vector,
    /// For each limb, and each count of grains from -6 to 9 modulo 16, that limb of the multiple of p to add.
    corrections: [[V::Vector; 2]; L],
    /// By form, the factors that take its words to a value, and back.
    inward: [Limbs<V, L>; 2],
    outward: [Limbs<V, L>; 2],
}

fn split<const L: usize>(words: &[u64]) -> [u64; L] {
    from_fn(|i| bits_from(words, BITS * i) & LOW)
}

fn join(limbs: &[u64], words: &mut [u64]) {
    for (i, word) in words.iter_mut().enumerate() {
        let (limb, skip) = (64 * i / BITS, 64 * i % BITS);
        let parts = limbs[limb..].iter().zip([0, BITS, 2 * BITS]);
        *word = (parts.map(|(&limb, place)| u128::from(limb) << place).sum::<u128>() >> skip) as u64;
    }
}

/// The fewest p that are sure to make a number of so many grains positive. `top` is the top limb of p.
fn multiple_to_add(grains: i64, top: i64) -> i64 {
    // The lower limbs, before their carries, take up to 2 from the top one.
    let least = (grains << top.ilog2()) - 2;
    (-16..16).find(|times| least + (times * top).min(times * (top + 1)) >= 0).expect("at most 16 grains")
}

impl<V: Vectors, const N: usize, const L: usize> Radix52<V, N, L> {
    pub fn new(vectors: V, modulus: Modulus<N>) -> Self {
        let p = split::<L>(&modulus.p);
        let spread = |words: [u64; N]| split::<L>(&words).map(|limb| vectors.splat(limb));
        let two_to_the =
            |power| (64 * N..power).fold(modulus.one, |value, _| Portable.sum(&value, &value, &modulus.p));
        let multiples: [i64; 16] =
            from_fn(|index| multiple_to_add((index as i64 + 6) % 16 - 6, p[L - 1] as i64));
        let corrections = |limb: u64| {
            [0, 8].map(|first| {
                vectors.load(&from_fn::<_, 8, _>(|i| (multiples[first + i] * limb as i64) as u64))
            })
        };
        Radix52 {
            vectors,
            modulus,
            p: spread(modulus.p),
            minus_inverse: vectors.splat(modulus.minus_inverse & LOW),
            grain_bits: vectors.splat(p[L - 1].ilog2().into()),
            corrections: p.map(corrections),
            inward: [2 * BITS * L, 2 * BITS * L - 64 * N].map(two_to_the).map(spread),
            outward: [small(1), modulus.one].map(spread),
        }
    }
}

impl<V: Vectors, const N: usize, const L: usize> Lanes for Radix52<V, N, L> {
    type Value = Limbs<V, L>;
    type Row = [u64; L];

    const LANES: usize = 8;
    const WORDS: usize = N;

    #[inline(always)]
    fn within<R>(&self, work: impl FnOnce() -> R) -> R {
        self.vectors.apart(work)
    }

    #[inline(always)]
    fn add(&self, a: &Self::Value, b: &Self::Value) -> Self::Value {
        self.linear(
            #[inline(always)]
            |v, i| v.add(a[i], b[i]),
        )
    }

    #[inline(always)]
    fn sub(&self, a: &Self::Value, b: &Self::Value) -> Self::Value {
        self.linear(
            #[inline(always)]
            |v, i| v.sub(a[i], b[i]),
        )
    }

    #[inline(always)]
    fn sub_both(&self, a: &Self::Value, b: &Self::Value, c: &Self::Value) -> Self::Value {
        self.linear(
            #[inline(always)]
            |v, i| v.sub(a[i], v.add(b[i], c[i])),
        )
    }

    #[inline(always)]
    fn add_or_sub(&self, adds: Mask, a: &Self::Value, b: &Self::Value) -> Self::Value {
        self.linear(
            #[inline(always)]
            |v, i| v.select(adds, v.add(a[i], b[i]), v.sub(a[i], b[i])),
        )
    }

    #[inline(always)]
    fn triple(&self, a: &Self::Value) -> Self::Value {
        self.linear(
            #[inline(always)]
            |v, i| v.add(a[i], v.add(a[i], a[i])),
        )
    }

    #[inline(always)]
    fn mul(&self, a: &Self::Value, b: &Self::Value) -> Self::Value {
        self.vectors.apart(
            #[inline(always)]
            move || {
                let mut wide = [self.vectors.splat(0); 16];
                self.add_product(&mut wide, a, b);
                self.reduce(wide)
            },
        )
    }

    #[inline(always)]
    fn square(&self, a: &Self::Value) -> Self::Value {
        self.vectors.apart(
            #[inline(always)]
            move || self.reduce(self.wide_square(a)),
        )
    }

    #[inline(always)]
    fn dot(&self, a: &[Self::Value; 2], b: &[Self::Value; 2]) -> Self::Value {
        self.vectors.apart(
            #[inline(always)]
            move || {
                let mut wide = [self.vectors.splat(0); 16];
                for (a, b) in a.iter().zip(b) {
                    self.add_product(&mut wide, a, b);
                }
                self.reduce(wide)
            },
        )
    }

    fn invert(&self, a: &Self::Value) -> Option<Self::Value> {
        let (mut lanes, mut scratch) = ([[0; N]; 8], [[0; N]; 8]);
        self.write(Form::Montgomery, a, lanes.as_flattened_mut(), N);
        self.modulus
            .invert_all(&mut lanes, &mut scratch)
            .then(|| self.read(Form::Montgomery, lanes.as_flattened(), N))
    }

    #[inline(always)]
    fn zeros(&self, a: &Self::Value) -> Mask {
        let v = self.vectors;
        v.apart(
            #[inline(always)]
            move || {
                let (a, mut total) = (self.canonical(a), v.splat(0));
                unrolled!(i < L => total = v.add(total, a[i]));
                v.less(total, v.splat(1))
            },
        )
    }

    #[inline(always)]
    fn select(&self, mask: Mask, a: &Self::Value, b: &Self::Value) -> Self::Value {
        self.vectors.within(
            #[inline(always)]
            || {
                let mut chosen = *a;
                unrolled!(i < L => chosen[i] = self.vectors.select(mask, a[i], b[i]));
                chosen
            },
        )
    }

    #[inline(always)]
    fn gather<'a>(&self, row: impl Fn(usize) -> &'a [u64; L]) -> Self::Value {
        let v = self.vectors;
        v.within(
            #[inline(always)]
            || {
                let (mut rows, mut value) = ([v.splat(0); 8], self.p);
                unrolled!(lane < 8 => rows[lane] = v.load(row(lane)));
                let columns = self.transpose(rows);
                unrolled!(i < L => value[i] = columns[i]);
                value
            },
        )
    }

    #[inline(always)]
    fn scatter(&self, a: &Self::Value, rows: &mut [[u64; L]], at: impl Fn(usize) -> usize) {
        let v = self.vectors;
        v.within(
            #[inline(always)]
            || {
                let mut columns = [v.splat(0); 8];
                unrolled!(i < L => columns[i] = a[i]);
                let lanes = self.transpose(columns);
                unrolled!(lane < 8 => v.store(lanes[lane], &mut rows[at(lane)]));
            },
        );
    }

    fn read(&self, form: Form, words: &[u64], stride: usize) -> Self::Value {
        let rows: [[u64; L]; 8] =
            from_fn(|lane| words.get(lane * stride..lane * stride + N).map_or([0; L], split));
        self.mul(&self.gather(|lane| &rows[lane]), &self.inward[form as usize])
    }

    fn write(&self, form: Form, a: &Self::Value, words: &mut [u64], stride: usize) {
        let (a, mut rows) = (self.mul(a, &self.outward[form as usize]), [[0; L]; 8]);
        self.scatter(
            &self.vectors.within(
                #[inline(always)]
                || self.canonical(&a),
            ),
            &mut rows,
            |lane| lane,
        );
        for (lane, row) in rows.iter().enumerate() {
            if let Some(words) = words.get_mut(lane * stride..lane * stride + N) {
                join(row, words);
            }
        }
    }
}
