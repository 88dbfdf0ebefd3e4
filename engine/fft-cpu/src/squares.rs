//! A square of floats goes in, as rows in memory; its columns come out, as vectors. All is inlined.

/// A transposition as perfect shuffles, one for each bit of a lane's number.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn by_zips<V: crate::Pack, const N: usize>(simd: V::Simd, rows: [&[V::Float]; N]) -> [V; N] {
    #[inline(always)]
    fn shuffled<V: crate::Pack, const N: usize>(old: [V; N]) -> [V; N] {
        let mut new = old;
        for at in 0..N / 2 {
            [new[2 * at], new[2 * at + 1]] = old[at].zip(old[at + N / 2]);
        }
        new
    }
    let mut square = [V::load(simd, rows[0]); N];
    for at in 1..N {
        square[at] = V::load(simd, rows[at]);
    }
    let square = shuffled(square);
    if const { N > 2 } { shuffled(square) } else { square }
}

/// AVX2 is slow to move lanes between the halves of a vector, so these load each half where it belongs.
#[cfg(target_arch = "x86_64")]
pub mod by_halves {
    use fearless_simd::{Avx2, Simd, SimdBase, SimdInto, f32x4, f32x8, f64x2, f64x4, kernel};
    use isofold_maths::Vector;
    use std::arch::x86_64::*;

    kernel!(
        #[inline(always)]
        fn four_singles(avx2: Avx2, a: __m256, b: __m256, c: __m256, d: __m256) -> [__m256; 4] {
            let (ab, cd) = (_mm256_shuffle_ps::<0x44>(a, b), _mm256_shuffle_ps::<0x44>(c, d));
            let (ba, dc) = (_mm256_shuffle_ps::<0xEE>(a, b), _mm256_shuffle_ps::<0xEE>(c, d));
            [
                _mm256_shuffle_ps::<0x88>(ab, cd),
                _mm256_shuffle_ps::<0xDD>(ab, cd),
                _mm256_shuffle_ps::<0x88>(ba, dc),
                _mm256_shuffle_ps::<0xDD>(ba, dc),
            ]
        }
    );

    kernel!(
        #[inline(always)]
        fn two_doubles(avx2: Avx2, a: __m256d, b: __m256d) -> [__m256d; 2] {
            [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)]
        }
    );

    #[inline(always)]
    pub fn singles(simd: Avx2, rows: [&[f32]; 8]) -> [Vector<f32x8<Avx2>>; 8] {
        let mut columns = [Vector(f32x8::splat(simd, 0.0)); 8];
        for first in [0, 4] {
            let mut joined: [__m256; 4] = [columns[0].0.into(); 4];
            for at in 0..4 {
                let low = f32x4::from_slice(simd, &rows[at][first..first + 4]);
                let high = f32x4::from_slice(simd, &rows[at + 4][first..first + 4]);
                joined[at] = simd.combine_f32x4(low, high).into();
            }
            let turned = four_singles(simd, joined[0], joined[1], joined[2], joined[3]);
            for at in 0..4 {
                columns[first + at] = Vector(turned[at].simd_into(simd));
            }
        }
        columns
    }

    #[inline(always)]
    pub fn doubles(simd: Avx2, rows: [&[f64]; 4]) -> [Vector<f64x4<Avx2>>; 4] {
        let mut columns = [Vector(f64x4::splat(simd, 0.0)); 4];
        for first in [0, 2] {
            let mut joined: [__m256d; 2] = [columns[0].0.into(); 2];
            for at in 0..2 {
                let low = f64x2::from_slice(simd, &rows[at][first..first + 2]);
                let high = f64x2::from_slice(simd, &rows[at + 2][first..first + 2]);
                joined[at] = simd.combine_f64x2(low, high).into();
            }
            let [even, odd] = two_doubles(simd, joined[0], joined[1]);
            (columns[first], columns[first + 1]) =
                (Vector(even.simd_into(simd)), Vector(odd.simd_into(simd)));
        }
        columns
    }
}

/// AVX-512 has one port for shuffles, so these load each half where it belongs too. No shuffle overwrites its input.
#[cfg(target_arch = "x86_64")]
pub mod by_quarters {
    use fearless_simd::{Avx512, Simd, SimdBase, SimdInto, f32x8, f32x16, f64x4, f64x8, kernel};
    use isofold_maths::Vector;
    use std::arch::x86_64::*;

    kernel!(
        #[inline(always)]
        fn four_singles(avx512: Avx512, rows: [__m512; 4]) -> [__m512; 4] {
            let [a, b, c, d] = rows;
            let (ab, cd) = (_mm512_shuffle_ps::<0x44>(a, b), _mm512_shuffle_ps::<0x44>(c, d));
            let (ba, dc) = (_mm512_shuffle_ps::<0xEE>(a, b), _mm512_shuffle_ps::<0xEE>(c, d));
            [
                _mm512_shuffle_ps::<0x88>(ab, cd),
                _mm512_shuffle_ps::<0xDD>(ab, cd),
                _mm512_shuffle_ps::<0x88>(ba, dc),
                _mm512_shuffle_ps::<0xDD>(ba, dc),
            ]
        }
    );

    kernel!(
        /// The even quarters of the two, and the odd ones.
        #[inline(always)]
        fn quarters(avx512: Avx512, a: __m512, b: __m512) -> [__m512; 2] {
            [_mm512_shuffle_f32x4::<0x88>(a, b), _mm512_shuffle_f32x4::<0xDD>(a, b)]
        }
    );

    kernel!(
        #[inline(always)]
        fn four_doubles(avx512: Avx512, rows: [__m512d; 4]) -> [__m512d; 4] {
            let [a, b, c, d] = rows;
            let (ab, cd) = (_mm512_unpacklo_pd(a, b), _mm512_unpacklo_pd(c, d));
            let (ba, dc) = (_mm512_unpackhi_pd(a, b), _mm512_unpackhi_pd(c, d));
            [
                _mm512_shuffle_f64x2::<0x88>(ab, cd),
                _mm512_shuffle_f64x2::<0x88>(ba, dc),
                _mm512_shuffle_f64x2::<0xDD>(ab, cd),
                _mm512_shuffle_f64x2::<0xDD>(ba, dc),
            ]
        }
    );

    #[inline(always)]
    pub fn singles(simd: Avx512, rows: [&[f32]; 16]) -> [Vector<f32x16<Avx512>>; 16] {
        #[inline(always)]
        fn eight_rows(simd: Avx512, rows: &[&[f32]], first: usize) -> [__m512; 4] {
            let mut joined: [__m512; 4] = [f32x16::splat(simd, 0.0).into(); 4];
            for at in 0..4 {
                let low = f32x8::from_slice(simd, &rows[at][first..first + 8]);
                let high = f32x8::from_slice(simd, &rows[at + 4][first..first + 8]);
                joined[at] = simd.combine_f32x8(low, high).into();
            }
            four_singles(simd, joined)
        }
        let mut columns = [Vector(f32x16::splat(simd, 0.0)); 16];
        for half in 0..2 {
            let (upper, lower) = (eight_rows(simd, &rows, 8 * half), eight_rows(simd, &rows[8..], 8 * half));
            for at in 0..4 {
                let [even, odd] = quarters(simd, upper[at], lower[at]);
                columns[8 * half + at] = Vector(even.simd_into(simd));
                columns[8 * half + at + 4] = Vector(odd.simd_into(simd));
            }
        }
        columns
    }

    #[inline(always)]
    pub fn doubles(simd: Avx512, rows: [&[f64]; 8]) -> [Vector<f64x8<Avx512>>; 8] {
        let mut columns = [Vector(f64x8::splat(simd, 0.0)); 8];
        for first in [0, 4] {
            let mut joined: [__m512d; 4] = [columns[0].0.into(); 4];
            for (joined, row) in joined.iter_mut().zip([0, 1, 4, 5]) {
                let low = f64x4::from_slice(simd, &rows[row][first..first + 4]);
                let high = f64x4::from_slice(simd, &rows[row + 2][first..first + 4]);
                *joined = simd.combine_f64x4(low, high).into();
            }
            let turned = four_doubles(simd, joined);
            for at in 0..4 {
                columns[first + at] = Vector(turned[at].simd_into(simd));
            }
        }
        columns
    }
}
