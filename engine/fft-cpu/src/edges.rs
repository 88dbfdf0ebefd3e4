//! Loads and stores of some lanes of two vectors, for the ends of rows. All is inlined.
//!
//! A slice stands for as many lanes as it has floats, after the first `skip`.

#![allow(unsafe_code)]

use crate::Pack;
use crate::pack::LANES;

#[inline(always)]
pub(crate) fn load_by_copy<V: Pack>(simd: V::Simd, skip: usize, from: &[V::Float]) -> [V; 2] {
    let mut lanes = [V::Float::default(); 2 * LANES];
    lanes[skip..skip + from.len()].copy_from_slice(from);
    [V::load(simd, &lanes), V::load(simd, &lanes[V::LANES..])]
}

#[inline(always)]
pub(crate) fn store_by_copy<V: Pack>([low, high]: [V; 2], skip: usize, to: &mut [V::Float]) {
    let mut lanes = [V::Float::default(); 2 * LANES];
    low.store(&mut lanes);
    high.store(&mut lanes[V::LANES..]);
    to.copy_from_slice(&lanes[skip..skip + to.len()]);
}

/// The same with masks. The three expressions make a mask from a bit for each lane, and load and store with it.
#[cfg(target_arch = "x86_64")]
macro_rules! masked {
    ($($name:ident $S:ident $V:ident $T:ident $lanes:literal |$bits:ident, $at:ident, $mask:ident, $x:ident|
        $make:expr, $load:expr, $store:expr;)*) => {$(
        pub(crate) mod $name {
            use fearless_simd::{$S, $V, SimdInto};
            use isofold_maths::Vector;
            use std::arch::x86_64::*;

            /// Where each vector starts, and its bits.
            #[inline(always)]
            fn halves(start: *mut $T, skip: usize, len: usize) -> [(*mut $T, u64); 2] {
                assert!(skip.saturating_add(len) <= 2 * $lanes);
                let (start, bits) = (start.wrapping_sub(skip), ((1 << len) - 1) << skip);
                [(start, bits), (start.wrapping_add($lanes), bits >> $lanes)]
            }

            #[inline(always)]
            pub fn load(simd: $S, skip: usize, from: &[$T]) -> [Vector<$V<$S>>; 2] {
                #[inline(always)]
                unsafe fn one(simd: $S, ($at, $bits): (*mut $T, u64)) -> Vector<$V<$S>> {
                    // SAFETY: `simd` proves the instructions, and the caller may read the chosen floats.
                    Vector(unsafe { let $mask = $make; $load }.simd_into(simd))
                }
                let [low, high] = halves(from.as_ptr().cast_mut(), skip, from.len());
                // SAFETY: the bits choose only the slice's floats.
                unsafe { [one(simd, low), one(simd, high)] }
            }

            #[inline(always)]
            pub fn store(pair: [Vector<$V<$S>>; 2], skip: usize, to: &mut [$T]) {
                for (Vector($x), ($at, $bits)) in pair.into_iter().zip(halves(to.as_mut_ptr(), skip, to.len())) {
                    // SAFETY: the vector proves the instructions, and the bits choose only the slice's floats.
                    unsafe { let $mask = $make; $store }
                }
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
masked! {
    avx2_singles Avx2 f32x8 f32 8 |bits, at, mask, x|
        _mm256_sllv_epi32(_mm256_set1_epi32(bits as i32), _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24)),
        _mm256_maskload_ps(at, mask),
        _mm256_maskstore_ps(at, mask, x.into());
    avx2_doubles Avx2 f64x4 f64 4 |bits, at, mask, x|
        _mm256_sllv_epi64(_mm256_set1_epi64x(bits as i64), _mm256_setr_epi64x(63, 62, 61, 60)),
        _mm256_maskload_pd(at, mask),
        _mm256_maskstore_pd(at, mask, x.into());
    avx512_singles Avx512 f32x16 f32 16 |bits, at, mask, x|
        bits as u16,
        _mm512_maskz_loadu_ps(mask, at),
        _mm512_mask_storeu_ps(at, mask, x.into());
    avx512_doubles Avx512 f64x8 f64 8 |bits, at, mask, x|
        bits as u8,
        _mm512_maskz_loadu_pd(mask, at),
        _mm512_mask_storeu_pd(at, mask, x.into());
}
