//! A vector of floats for each instruction set, with the ways of moving lanes that transforms need.

use crate::edges;
use fearless_simd::{Fallback, Simd, SimdBase};
use isofold_fft_order::{Complex, Float};
use isofold_maths::{Arith, Vector};

/// The most lanes of any vector.
pub const LANES: usize = 16;

mod private {
    /// Only for types that are nothing but their lanes.
    pub trait Sealed {}
}

/// A vector of floats, or one float.
///
/// A *row* is a vector of real parts, and then one of imaginary parts. A *tile* is a slice of rows.
pub trait Pack: Arith + private::Sealed + 'static {
    /// A lane.
    type Float: Float;
    /// The proof that this machine has such vectors.
    type Simd: Simd;
    /// How many lanes.
    const LANES: usize;

    /// The same value in each lane.
    fn splat(simd: Self::Simd, value: Self::Float) -> Self;
    /// The first values of a slice.
    fn load(simd: Self::Simd, from: &[Self::Float]) -> Self;
    /// Overwrites the first values of a slice.
    fn store(self, to: &mut [Self::Float]);
    /// The lanes of the two in turn.
    fn zip(self, other: Self) -> [Self; 2];
    /// The even lanes of the two, and the odd ones.
    fn unzip(self, other: Self) -> [Self; 2];
    /// The last lane first.
    fn reversed(self) -> Self;
    /// Takes a square from the start of `LANES` slices, and hands over each of its columns.
    fn transpose<'a>(
        simd: Self::Simd,
        from: impl Fn(usize) -> &'a [Self::Float],
        to: impl FnMut(usize, Self),
    );

    /// The first two vectors of a slice.
    #[inline(always)]
    fn load_two(simd: Self::Simd, from: &[Self::Float]) -> [Self; 2] {
        let Complex { re, im } = Self::load_row(simd, from);
        [re, im]
    }

    /// Two vectors that hold a short slice after `skip` lanes, and zeros elsewhere.
    #[inline(always)]
    fn load_some(simd: Self::Simd, skip: usize, from: &[Self::Float]) -> [Self; 2] {
        edges::load_by_copy(simd, skip, from)
    }

    /// Fills a short slice with the lanes of two vectors, but for the first `skip`.
    #[inline(always)]
    fn store_some(pair: [Self; 2], skip: usize, to: &mut [Self::Float]) {
        edges::store_by_copy(pair, skip, to);
    }

    /// The first row of a tile.
    #[inline(always)]
    fn load_row(simd: Self::Simd, tile: &[Self::Float]) -> Complex<Self> {
        let row = &tile[..2 * Self::LANES];
        Complex::new(Self::load(simd, row), Self::load(simd, &row[Self::LANES..]))
    }

    /// Overwrites the first row of a tile.
    #[inline(always)]
    fn store_row(z: Complex<Self>, tile: &mut [Self::Float]) {
        let row = &mut tile[..2 * Self::LANES];
        z.re.store(row);
        z.im.store(&mut row[Self::LANES..]);
    }

    /// The same number in each lane.
    #[inline(always)]
    fn splat_row(simd: Self::Simd, z: Complex<Self::Float>) -> Complex<Self> {
        Complex::new(Self::splat(simd, z.re), Self::splat(simd, z.im))
    }
}

macro_rules! scalars {
    ($($T:ident)*) => {$(
        impl private::Sealed for $T {}

        impl Pack for $T {
            type Float = $T;
            type Simd = Fallback;
            const LANES: usize = 1;

            #[inline(always)]
            fn splat(_: Fallback, value: $T) -> $T {
                value
            }
            #[inline(always)]
            fn load(_: Fallback, from: &[$T]) -> $T {
                from[0]
            }
            #[inline(always)]
            fn store(self, to: &mut [$T]) {
                to[0] = self;
            }
            #[inline(always)]
            fn zip(self, other: $T) -> [$T; 2] {
                [self, other]
            }
            #[inline(always)]
            fn unzip(self, other: $T) -> [$T; 2] {
                [self, other]
            }
            #[inline(always)]
            fn reversed(self) -> $T {
                self
            }
            #[inline(always)]
            fn transpose<'a>(_: Fallback, from: impl Fn(usize) -> &'a [$T], mut to: impl FnMut(usize, $T)) {
                to(0, from(0)[0]);
            }
        }
    )*};
}

scalars!(f32 f64);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! vectors {
    ($($S:ident $V:ident $T:ident $lanes:literal $transpose:path $(, $masked:ident)?;)*) => {$(
        impl private::Sealed for Vector<fearless_simd::$V<fearless_simd::$S>> {}

        impl Pack for Vector<fearless_simd::$V<fearless_simd::$S>> {
            type Float = $T;
            type Simd = fearless_simd::$S;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn splat(simd: Self::Simd, value: $T) -> Self {
                Vector(SimdBase::splat(simd, value))
            }
            #[inline(always)]
            fn load(simd: Self::Simd, from: &[$T]) -> Self {
                Vector(SimdBase::from_slice(simd, &from[..$lanes]))
            }
            #[inline(always)]
            fn store(self, to: &mut [$T]) {
                self.0.store_slice(&mut to[..$lanes]);
            }
            #[inline(always)]
            fn zip(self, other: Self) -> [Self; 2] {
                let (low, high) = self.0.interleave(other.0);
                [Vector(low), Vector(high)]
            }
            #[inline(always)]
            fn unzip(self, other: Self) -> [Self; 2] {
                let (even, odd) = self.0.deinterleave(other.0);
                [Vector(even), Vector(odd)]
            }
            #[inline(always)]
            fn reversed(self) -> Self {
                Vector(self.0.reverse())
            }
            #[inline(always)]
            fn transpose<'a>(simd: Self::Simd, from: impl Fn(usize) -> &'a [$T], mut to: impl FnMut(usize, Self)) {
                let mut rows = [from(0); $lanes];
                for at in 0..$lanes {
                    rows[at] = &from(at)[..$lanes];
                }
                let columns: [Self; $lanes] = $transpose(simd, rows);
                for at in 0..$lanes {
                    to(at, columns[at]);
                }
            }
            $(
                #[inline(always)]
                fn load_some(simd: Self::Simd, skip: usize, from: &[$T]) -> [Self; 2] {
                    edges::$masked::load(simd, skip, from)
                }
                #[inline(always)]
                fn store_some(pair: [Self; 2], skip: usize, to: &mut [$T]) {
                    edges::$masked::store(pair, skip, to);
                }
            )?
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
vectors! {
    Avx2 f32x8 f32 8 by_halves::singles, avx2_singles;
    Avx2 f64x4 f64 4 by_halves::doubles, avx2_doubles;
    Avx512 f32x16 f32 16 by_zips, avx512_singles;
    Avx512 f64x8 f64 8 by_zips, avx512_doubles;
}

#[cfg(target_arch = "aarch64")]
vectors! {
    Neon f32x4 f32 4 by_zips;
    Neon f64x2 f64 2 by_zips;
}

/// A transposition as perfect shuffles, one for each bit of a lane's number.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn by_zips<V: Pack, const N: usize>(simd: V::Simd, rows: [&[V::Float]; N]) -> [V; N] {
    #[inline(always)]
    fn shuffled<V: Pack, const N: usize>(old: [V; N]) -> [V; N] {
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
    let square = if const { N > 2 } { shuffled(square) } else { square };
    let square = if const { N > 4 } { shuffled(square) } else { square };
    if const { N > 8 } { shuffled(square) } else { square }
}

/// AVX2 is slow to move lanes between the halves of a vector, so these load each half where it belongs.
#[cfg(target_arch = "x86_64")]
mod by_halves {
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
