//! A choice of vector goes in; the spectrometer's own loops come out, behind one interface.

use super::decode::Pattern;
use super::detect::{self, Terms};
use super::fill::{self, Frame};
use super::{regular, tally};
use crate::Encoding;
use fearless_simd::Simd;
use isofold_fft_cpu::{Pack, Panel, Width, WithPack};
use isofold_fft_order::Complex;

pub(super) fn new(width: Width) -> Box<dyn Loops> {
    width.with_singles(Make)
}

struct Make;

impl WithPack<f32> for Make {
    type Output = Box<dyn Loops>;

    fn with<V: Pack<Float = f32>>(self, simd: V::Simd) -> Self::Output {
        Box::new(Compiled::<V>(simd))
    }
}

struct Compiled<V: Pack>(V::Simd);

macro_rules! loops {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)? = $inlined:path;)*) => {
        /// Each is described where it is written.
        pub(super) trait Loops: Send + Sync {
            $(fn $name(&self, $($argument: $ty),*) $(-> $result)?;)*
        }

        impl<V: Pack<Float = f32>> Loops for Compiled<V> {
            $(fn $name(&self, $($argument: $ty),*) $(-> $result)? {
                let simd = self.0;
                simd.vectorize(
                    #[inline(always)]
                    || $inlined(simd, $($argument),*),
                )
            })*
        }
    };
}

loops! {
    fn fill(frame: &Frame<'_>, panel: Panel<'_, f32>) = fill::fill::<V, false>;
    fn fill_regular(frame: &Frame<'_>, panel: &mut Panel<'_, f32>) -> bool = regular::fill::<V>;
    fn fill_weighted(frame: &Frame<'_>, panel: Panel<'_, f32>) = fill::fill::<V, true>;
    fn detect(terms: &Terms<'_>, sum: &mut [f32]) = detect::detect::<V>;
    fn total(encoding: Encoding, pattern: &Pattern, bytes: &[u8], len: usize) -> i64 = tally::total::<V::Simd>;
    fn count(encoding: Encoding, bytes: &[u8], len: usize, tables: [usize; 4], counts: &mut [u64]) = tally::count::<V::Simd>;
    fn zip(rows: &mut [f32]) = zip::<V>;
    fn unzip(numbers: &[f32], rows: &mut [f32]) = unzip::<V>;
    fn add(sum: &mut [f32], term: &[f32]) = add::<V>;
}

/// Turns rows into complex numbers.
#[inline(always)]
fn zip<V: Pack>(simd: V::Simd, rows: &mut [V::Float]) {
    for row in rows.chunks_exact_mut(2 * V::LANES) {
        let z = V::load_row(simd, row);
        let [low, high] = z.re.zip(z.im);
        V::store_row(Complex::new(low, high), row);
    }
}

/// Fills rows with complex numbers.
#[inline(always)]
fn unzip<V: Pack>(simd: V::Simd, numbers: &[V::Float], rows: &mut [V::Float]) {
    for (row, numbers) in rows.chunks_exact_mut(2 * V::LANES).zip(numbers.chunks_exact(2 * V::LANES)) {
        let halves = V::load_row(simd, numbers);
        let [re, im] = halves.re.unzip(halves.im);
        V::store_row(Complex::new(re, im), row);
    }
}

/// Adds whole vectors.
#[inline(always)]
fn add<V: Pack>(simd: V::Simd, sum: &mut [V::Float], term: &[V::Float]) {
    for (sum, term) in sum.chunks_exact_mut(V::LANES).zip(term.chunks_exact(V::LANES)) {
        (V::load(simd, sum) + V::load(simd, term)).store(sum);
    }
}
