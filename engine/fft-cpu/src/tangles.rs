//! The channels of real samples go in, and the transform of their pairs comes out; or the reverse. All is inlined.

use crate::areas::{Across, Area};
use crate::moves::{LEAD, far_flung, unzipped};
use crate::prefetch::prefetch_run;
use crate::{Pack, Panel};
use isofold_fft_order::{Complex, Float, tangle, untangle};

/// Untangles a line in each lane, in place. `outputs` has one more row, for channel h.
#[inline(always)]
pub(crate) fn untangle_lines<V: Pack>(
    simd: V::Simd,
    tile: &mut [V::Float],
    outputs: &[u32],
    factors: &[Complex<V::Float>],
) {
    let half = outputs.len() - 1;
    for (k, &w) in factors.iter().enumerate() {
        let (own, mirror) = (outputs[k] as usize * 2 * V::LANES, outputs[half - k] as usize * 2 * V::LANES);
        let other = V::load_row(simd, &tile[if k == 0 { own } else { mirror }..]);
        let [low, high] = untangle(V::load_row(simd, &tile[own..]), other, V::splat_row(simd, w));
        V::store_row(high, &mut tile[mirror..]);
        V::store_row(low, &mut tile[own..]);
    }
}

/// Tangles a line in each lane, in place, for an inverse. `inputs` has one more row, for channel h.
#[inline(always)]
pub(crate) fn tangle_lines<V: Pack>(
    simd: V::Simd,
    tile: &mut [V::Float],
    inputs: &[u32],
    factors: &[Complex<V::Float>],
) {
    let (half, place) = (factors.len(), |k: usize| inputs[k] as usize * 2 * V::LANES);
    for k in 0..=half / 2 {
        let mut own = V::load_row(simd, &tile[place(k)..]);
        let mut mirror = V::load_row(simd, &tile[place(half - k)..]);
        if k == 0 {
            (own.im, mirror.im) = (own.re.lit(0.0), own.re.lit(0.0));
        } else {
            let high = tangle(mirror, own, V::splat_row(simd, factors[half - k]));
            V::store_row(high.swapped(), &mut tile[place(half - k)..]);
        }
        V::store_row(tangle(own, mirror, V::splat_row(simd, factors[k])).swapped(), &mut tile[place(k)..]);
    }
}

/// Fills a panel from one line of channels, for an inverse.
#[inline(always)]
pub(crate) fn tangle_panel<V: Pack>(
    simd: V::Simd,
    line: &[V::Float],
    factors: &[Complex<V::Float>],
    panel: Panel<'_, V::Float>,
) {
    let Panel { first, stride, columns, rows, pitch, tiles } = panel;
    let (half, table, size) = (factors.len(), bytemuck::cast_slice::<_, V::Float>(factors), 2 * V::LANES);
    let far = far_flung::<V::Float>(Area { start: first, len: columns, stride, rows: rows.len() }.doubled());
    let whole = columns / V::LANES;
    let mut across = Across::new_mut(tiles, size, pitch, whole);
    for (k, &row) in (first..).step_by(stride).zip(rows) {
        let (own, w) = (&line[2 * k..][..2 * columns], &table[2 * k..][..2 * columns]);
        let mirrors = &line[2 * (half + 1 - k - columns)..][..2 * columns];
        if far {
            prefetch_run(own.as_ptr().wrapping_add(2 * LEAD * stride), own.len());
            prefetch_run(w.as_ptr().wrapping_add(2 * LEAD * stride), own.len());
            prefetch_run(mirrors.as_ptr().wrapping_sub(2 * LEAD * stride), own.len());
        }
        let start = row as usize * size;
        let pairs = own.chunks_exact(size).zip(mirrors.rchunks_exact(size)).zip(w.chunks_exact(size));
        for (row, ((own, mirror), w)) in across.at(start).zip(pairs) {
            tangle_row([V::load_two(simd, own), V::load_two(simd, mirror), V::load_two(simd, w)], row);
        }
        let (done, rest) = (whole * size, 2 * columns % size);
        if rest > 0 {
            let (own, w) = (V::load_some(simd, 0, &own[done..]), V::load_some(simd, 0, &w[done..]));
            let mirror = V::load_some(simd, size - rest, &mirrors[..rest]);
            tangle_row([own, mirror, w], across.beyond(start));
        }
    }
    if first == 0 {
        let (real, place) = (|re| Complex::new(re, V::Float::nearest(0.0)), rows[0] as usize * size);
        let z = tangle(real(line[0]), real(line[2 * half]), factors[0]);
        (tiles[place], tiles[place + V::LANES]) = (z.im, z.re);
    }
}

/// From channels, their mirrors and their factors, as they lie in memory.
#[inline(always)]
fn tangle_row<V: Pack>([own, mirror, w]: [[V; 2]; 3], row: &mut [V::Float]) {
    let mirror = unzipped(mirror);
    let mirror = Complex::new(mirror.re.reversed(), mirror.im.reversed());
    V::store_row(tangle(unzipped(own), mirror, unzipped(w)).swapped(), row);
}
