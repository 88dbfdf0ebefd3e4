//! A part whose last leg is done goes in; its results come out in registers, untangled if they are a real transform's.

use crate::Pack;
use isofold_fft_order::{Complex, Float, untangle};

/// What untangles each pair of rows.
#[derive(Clone, Copy)]
pub enum Factors<'a, T> {
    None,
    Table(&'a [T]),
    Product(&'a [T], &'a [Complex<T>]),
}

impl<'a, T: Float> Factors<'a, T> {
    /// Hands over each of `items`, with the factor of the next pair of rows.
    #[inline(always)]
    fn zip<V: Pack<Float = T>, I>(
        self,
        simd: V::Simd,
        items: impl Iterator<Item = I>,
        mut visit: impl FnMut(I, Option<Complex<V>>),
    ) {
        match self {
            Factors::None => {
                for item in items {
                    visit(item, None);
                }
            }
            Factors::Table(table) => {
                for (item, w) in items.zip(table.chunks_exact(2 * V::LANES)) {
                    visit(item, Some(V::load_row(simd, w)));
                }
            }
            Factors::Product(rows, places) => {
                let rows = V::load_row(simd, rows);
                for (item, &place) in items.zip(places) {
                    visit(item, Some(rows * V::splat_row(simd, place)));
                }
            }
        }
    }
}

#[inline(always)]
fn results<V: Pack>(
    simd: V::Simd,
    (low, high): (&[V::Float], &[V::Float]),
    w: Option<Complex<V>>,
) -> [Complex<V>; 2] {
    let (own, mirror) = (V::load_row(simd, low), V::load_row(simd, high));
    match w {
        Some(w) => untangle(own, mirror, w),
        None => [own, mirror],
    }
}

/// Some results of a transform. A few of its rows and lanes hold no result, but any value.
///
/// They are read in pairs of rows: the first and the last, and so on to the middle.
#[derive(Clone, Copy)]
pub struct Part<'a, T> {
    pub(crate) rows: &'a [T],
    pub(crate) factors: Factors<'a, T>,
}

impl<'a, T: Float> Part<'a, T> {
    /// An even number of rows that need nothing more.
    pub fn finished(rows: &'a [T]) -> Self {
        Part { rows, factors: Factors::None }
    }

    #[inline(always)]
    fn pairs<V: Pack>(&self) -> impl Iterator<Item = (&'a [T], &'a [T])> {
        let (low, high) = self.rows.split_at(self.rows.len() / 2);
        low.chunks_exact(2 * V::LANES).zip(high.rchunks_exact(2 * V::LANES))
    }

    /// Hands over each of `items`, with the results of the next pair of rows.
    #[inline(always)]
    pub fn zip<V: Pack<Float = T>, I>(
        &self,
        simd: V::Simd,
        items: impl Iterator<Item = I>,
        mut visit: impl FnMut(I, [Complex<V>; 2]),
    ) {
        self.factors.zip::<V, _>(
            simd,
            items.zip(self.pairs::<V>()),
            #[inline(always)]
            |(item, rows), w| visit(item, results(simd, rows, w)),
        );
    }

    /// The same, with those of the same part of another transform as well.
    #[inline(always)]
    pub fn zip_with<V: Pack<Float = T>, I>(
        &self,
        other: &Self,
        simd: V::Simd,
        items: impl Iterator<Item = I>,
        mut visit: impl FnMut(I, [Complex<V>; 2], [Complex<V>; 2]),
    ) {
        self.factors.zip::<V, _>(
            simd,
            items.zip(self.pairs::<V>().zip(other.pairs::<V>())),
            #[inline(always)]
            |(item, (own, other)), w| visit(item, results(simd, own, w), results(simd, other, w)),
        );
    }
}

/// Replaces each row of a part by its results.
#[inline(always)]
pub(crate) fn untangle_part<V: Pack>(simd: V::Simd, part: &mut [V::Float], factors: Factors<'_, V::Float>) {
    let (low, high) = part.split_at_mut(part.len() / 2);
    let pairs = low.chunks_exact_mut(2 * V::LANES).zip(high.rchunks_exact_mut(2 * V::LANES));
    factors.zip::<V, _>(
        simd,
        pairs,
        #[inline(always)]
        |(low, high), w| {
            let [own, mirror] = results(simd, (low, high), w);
            V::store_row(own, low);
            V::store_row(mirror, high);
        },
    );
}
