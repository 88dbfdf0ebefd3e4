//! A vector of floats for each instruction set, with the ways of moving lanes that transforms need.

use crate::{edges, squares};
use fearless_simd::{Fallback, Simd, SimdBase};
use isofold_fft_order::{Complex, Float};
use isofold_maths::{Lanes, Vector};

/// The most lanes of any vector.
pub const LANES: usize = 16;

mod private {
    /// Only for types that are nothing but their lanes.
    pub trait Sealed {}
}

/// A vector of floats, or one float.
///
/// A *row* is a vector of real parts, and then one of imaginary parts. A *tile* is a slice of rows.
pub trait Pack: Lanes + private::Sealed + 'static {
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

    /// [`Float::canonical`] of each lane.
    #[inline(always)]
    fn canonical_lanes(self, simd: Self::Simd) -> Self {
        let nan = Self::splat(simd, Self::Float::nearest(f64::NAN).canonical());
        Self::select(self.equal(self), self + self.lit(0.0), nan)
    }

    /// The first two vectors of a slice.
    #[inline(always)]
    fn load_two(simd: Self::Simd, from: &[Self::Float]) -> [Self; 2] {
        let Complex { re, im } = Self::load_row(simd, from);
        [re, im]
    }

    /// Overwrites them.
    #[inline(always)]
    fn store_two([low, high]: [Self; 2], to: &mut [Self::Float]) {
        Self::store_row(Complex::new(low, high), to);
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
    ($($S:ident $V:ident $T:ident $lanes:literal $transpose:path $(, $masked:ident)? $(=> $fix:path)?;)*) => {$(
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
            $(
                #[inline(always)]
                fn canonical_lanes(self, simd: Self::Simd) -> Self {
                    let nan = Self::splat(simd, $T::NAN.canonical());
                    Vector(fearless_simd::SimdInto::simd_into($fix(simd, self.0.into(), nan.0.into()), simd))
                }
            )?
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
vectors! {
    Avx2 f32x8 f32 8 squares::by_halves::singles, avx2_singles;
    Avx2 f64x4 f64 4 squares::by_halves::doubles, avx2_doubles;
    Avx512 f32x16 f32 16 squares::by_quarters::singles, avx512_singles => fix_up::singles;
    Avx512 f64x8 f64 8 squares::by_quarters::doubles, avx512_doubles => fix_up::doubles;
}

#[cfg(target_arch = "aarch64")]
vectors! {
    Neon f32x4 f32 4 squares::by_zips;
    Neon f64x2 f64 2 squares::by_zips;
}

/// AVX-512 makes a vector canonical in one instruction.
#[cfg(target_arch = "x86_64")]
mod fix_up {
    use fearless_simd::kernel;
    use std::arch::x86_64::*;

    /// A digit for each class of value. The two kinds of NaN become the given one, zeros +0, and all else stays.
    const RULES: i32 = 0x1111_1800;

    kernel!(
        #[inline(always)]
        pub fn singles(avx512: Avx512, x: __m512, nan: __m512) -> __m512 {
            _mm512_fixupimm_ps::<0>(nan, x, _mm512_set1_epi32(RULES))
        }
    );

    kernel!(
        #[inline(always)]
        pub fn doubles(avx512: Avx512, x: __m512d, nan: __m512d) -> __m512d {
            _mm512_fixupimm_pd::<0>(nan, x, _mm512_set1_epi32(RULES))
        }
    );
}
