//! [`Vectors`] as AVX-512 with IFMA.
#![allow(unsafe_code)]

use super::vectors::Vectors;
use isofold_curves_core::arithmetic::Mask;
use std::arch::x86_64::*;

/// Proof that the processor has AVX-512 F and IFMA.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Avx512> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512ifma")).then_some(Avx512(()))
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn within<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512ifma")]
fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Methods that need nothing but the instructions.
macro_rules! methods {
    ($(fn $name:ident $(<$generic:ident>)? ($($argument:ident: $kind:ty),*) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name $(<$generic>)? (self, $($argument: $kind),*) -> $result {
            // SAFETY: `self` exists, so the processor has the instructions.
            unsafe { $body }
        }
    )+};
}

const fn first_lanes(count: usize) -> Mask {
    Mask::MAX >> (8 - count)
}

impl Vectors for Avx512 {
    type Vector = __m512i;

    methods! {
        fn within<R>(work: impl FnOnce() -> R) -> R = within(work);
        fn apart<R>(work: impl FnOnce() -> R) -> R = apart(work);
        fn splat(word: u64) -> __m512i = _mm512_set1_epi64(word as i64);
        fn add(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi64(a, b);
        fn sub(a: __m512i, b: __m512i) -> __m512i = _mm512_sub_epi64(a, b);
        fn and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
        fn shift_down(a: __m512i, bits: __m512i) -> __m512i = _mm512_srav_epi64(a, bits);
        fn add_low(total: __m512i, a: __m512i, b: __m512i) -> __m512i = _mm512_madd52lo_epu64(total, a, b);
        fn add_high(total: __m512i, a: __m512i, b: __m512i) -> __m512i = _mm512_madd52hi_epu64(total, a, b);
        fn less(a: __m512i, b: __m512i) -> Mask = _mm512_cmplt_epi64_mask(a, b);
        fn select(mask: Mask, a: __m512i, b: __m512i) -> __m512i = _mm512_mask_blend_epi64(mask, b, a);
        fn pick(from: [__m512i; 2], index: __m512i) -> __m512i = _mm512_permutex2var_epi64(from[0], index, from[1]);
    }

    #[inline(always)]
    fn load<const L: usize>(self, words: &[u64; L]) -> __m512i {
        // SAFETY: the processor has the instruction, and the mask keeps it to the L words.
        unsafe { _mm512_maskz_loadu_epi64(const { first_lanes(L) }, words.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store<const L: usize>(self, a: __m512i, words: &mut [u64; L]) {
        // SAFETY: the processor has the instruction, and the mask keeps it to the L words.
        unsafe { _mm512_mask_storeu_epi64(words.as_mut_ptr().cast(), const { first_lanes(L) }, a) }
    }
}
