//! A part of a frame's spectra goes in, and its products are added to the same part of a sum. All is inlined.

use isofold_fft_cpu::{Pack, Part};
use isofold_fft_order::Complex;

/// What to add. A part of a sum has a stretch of `len` floats for each plane in turn.
pub(super) struct Terms<'a> {
    /// One for each polarisation.
    pub parts: &'a [Part<'a, f32>],
    pub len: usize,
    pub cross: bool,
    /// The scale of S1 and S2, if they are to be added.
    pub kurtosis: Option<f32>,
}

#[inline(always)]
fn power<V: Pack>(z: Complex<V>) -> V {
    z.re.fma(z.re, z.im * z.im)
}

#[inline(always)]
fn add<V: Pack>(simd: V::Simd, sum: &mut [V::Float], term: V) {
    (V::load(simd, sum) + term).store(sum);
}

/// Each pair of rows of a plane.
#[inline(always)]
fn pairs<V: Pack>(plane: &mut [f32]) -> impl Iterator<Item = (&mut [f32], &mut [f32])> {
    let (low, high) = plane.split_at_mut(plane.len() / 2);
    low.chunks_exact_mut(V::LANES).zip(high.rchunks_exact_mut(V::LANES))
}

#[inline(always)]
pub(super) fn detect<V: Pack<Float = f32>>(simd: V::Simd, terms: &Terms<'_>, sum: &mut [f32]) {
    let (parts, len) = (terms.parts, terms.len);
    let (powers, rest) = sum.split_at_mut(parts.len() * len);
    let (crosses, moments) = rest.split_at_mut(if terms.cross { 2 * len } else { 0 });
    if let ([x, y], true) = (parts, terms.cross) {
        let ((xx, yy), (re, im)) = (powers.split_at_mut(len), crosses.split_at_mut(len));
        x.zip_with::<V, _>(
            y,
            simd,
            pairs::<V>(xx).zip(pairs::<V>(yy)).zip(pairs::<V>(re)).zip(pairs::<V>(im)),
            #[inline(always)]
            |(((xx, yy), re), im), x, y| {
                stokes(simd, x[0], y[0], [xx.0, yy.0, re.0, im.0]);
                stokes(simd, x[1], y[1], [xx.1, yy.1, re.1, im.1]);
            },
        );
    } else {
        for (part, plane) in parts.iter().zip(powers.chunks_mut(len)) {
            part.zip::<V, _>(
                simd,
                pairs::<V>(plane),
                #[inline(always)]
                |(low, high), z| {
                    add(simd, low, power(z[0]));
                    add(simd, high, power(z[1]));
                },
            );
        }
    }
    let Some(scale) = terms.kurtosis else { return };
    for (part, planes) in parts.iter().zip(moments.chunks_mut(2 * len)) {
        let ((first, second), scale) = (planes.split_at_mut(len), V::splat(simd, scale));
        part.zip::<V, _>(
            simd,
            pairs::<V>(first).zip(pairs::<V>(second)),
            #[inline(always)]
            |(first, second), z| {
                let (low, high) = (power(z[0]) * scale, power(z[1]) * scale);
                add(simd, first.0, low);
                add(simd, first.1, high);
                add(simd, second.0, low * low);
                add(simd, second.1, high * high);
            },
        );
    }
}

#[inline(always)]
fn stokes<V: Pack>(simd: V::Simd, x: Complex<V>, y: Complex<V>, [xx, yy, re, im]: [&mut [V::Float]; 4]) {
    add(simd, xx, power(x));
    add(simd, yy, power(y));
    add(simd, re, x.re.fma(y.re, x.im * y.im));
    add(simd, im, x.re.fma(y.im, -(x.im * y.re)));
}
