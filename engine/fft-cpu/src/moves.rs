//! Loops that move numbers between arrays and tiles. Arrays hold (re, im) in turn. All is inlined.

use crate::Pack;
use crate::memory::{Area, Grid, View, across, across_mut, prefetch_run};
use isofold_fft_order::{Complex, Float, untangle};

/// Tiles side by side, to be filled with a rectangle of complex numbers.
///
/// Element `first + j * stride + c` of the transform belongs in row `rows[j]` of tile `c / LANES`, lane `c % LANES`.
pub struct Panel<'a, T> {
    /// The first element.
    pub first: usize,
    /// The elements from one row to the next.
    pub stride: usize,
    /// The elements of a row.
    pub columns: usize,
    /// Where each row goes in a tile.
    pub rows: &'a [u32],
    /// The floats from one tile to the next.
    pub pitch: usize,
    /// The tiles.
    pub tiles: &'a mut [T],
}

/// What is done to results on their way out.
#[derive(Clone, Copy)]
pub struct Finish<T> {
    pub swap: bool,
    pub scale: T,
}

impl<T: Float> Finish<T> {
    #[inline(always)]
    pub fn one(self, re: T, im: T) -> [T; 2] {
        let (re, im) = if self.swap { (im, re) } else { (re, im) };
        [(re * self.scale).canonical(), (im * self.scale).canonical()]
    }

    #[inline(always)]
    pub(crate) fn lanes<V: Pack<Float = T>>(self, simd: V::Simd, x: V) -> V {
        let x = x * V::splat(simd, self.scale) + x.lit(0.0);
        V::select(x.equal(x), x, V::splat(simd, T::nearest(f64::NAN).canonical()))
    }

    #[inline(always)]
    fn store<V: Pack<Float = T>>(self, simd: V::Simd, re: V, im: V, to: &mut [T]) {
        let [low, high] = self.lanes(simd, re).zip(self.lanes(simd, im));
        V::store_row(Complex::new(low, high), to);
    }
}

/// Tiles side by side, as in a [`Panel`], to be emptied.
#[derive(Clone, Copy)]
pub struct Results<'a, T> {
    pub tiles: &'a [T],
    pub pitch: usize,
    pub rows: &'a [u32],
    /// Whether the first lane of the first tile is the last column.
    pub reversed: bool,
}

/// How many rows ahead of its use a far-flung array is prefetched.
const LEAD: usize = 8;

/// Whether the processor's own prefetching would miss the next row.
#[inline(always)]
fn far_flung<T>(area: Area) -> bool {
    area.stride != area.len && area.stride * area.rows * size_of::<T>() > crate::tuning::CACHED
}

/// Where the real and the imaginary parts of an array go in a row.
#[inline(always)]
fn halves<V: Pack>(swap: bool) -> (usize, usize) {
    if swap { (V::LANES, 0) } else { (0, V::LANES) }
}

/// Fills these rows of tiles from the rows of `from`.
#[inline(always)]
pub(crate) fn split<V: Pack>(
    simd: V::Simd,
    from: View<'_, V::Float>,
    (tiles, pitch, rows): (&mut [V::Float], usize, &[u32]),
    swap: bool,
) {
    let (lanes, area, (re, im)) = (V::LANES, from.area(), halves::<V>(swap));
    let far = far_flung::<V::Float>(area);
    for (at, &row) in rows.iter().enumerate() {
        let (numbers, start) = (from.row(at), row as usize * 2 * lanes);
        if far {
            prefetch_run(numbers.as_ptr().wrapping_add(LEAD * area.stride), area.len);
        }
        let whole = Area { start, len: 2 * lanes, stride: pitch, rows: area.len / (2 * lanes) };
        for (row, pair) in across_mut(tiles, whole).zip(numbers.chunks_exact(2 * lanes)) {
            let [even, odd] = V::load(simd, pair).unzip(V::load(simd, &pair[lanes..]));
            even.store(&mut row[re..]);
            odd.store(&mut row[im..]);
        }
        let place = start + whole.rows * pitch;
        for (lane, z) in numbers[whole.rows * 2 * lanes..].chunks_exact(2).enumerate() {
            (tiles[place + re + lane], tiles[place + im + lane]) = (z[0], z[1]);
        }
    }
}

/// Fills the rows of `to` with complex results.
#[inline(always)]
pub(crate) fn join<V: Pack>(
    simd: V::Simd,
    from: Results<'_, V::Float>,
    to: &mut Grid<'_, V::Float>,
    finish: Finish<V::Float>,
) {
    let (lanes, area, (re, im)) = (V::LANES, to.area(), halves::<V>(finish.swap));
    let (far, columns) = (far_flung::<V::Float>(area), area.len / 2);
    for (at, &row) in from.rows.iter().enumerate() {
        if far {
            prefetch_run(to.address(at + LEAD), area.len);
        }
        let (numbers, start, rest) = (to.row(at), row as usize * 2 * lanes, columns % lanes);
        let tiles =
            across(from.tiles, Area { start, len: 2 * lanes, stride: from.pitch, rows: columns / lanes });
        if from.reversed {
            for (row, pair) in tiles.zip(numbers.rchunks_exact_mut(2 * lanes)) {
                let (re, im) = (V::load(simd, &row[re..]).reversed(), V::load(simd, &row[im..]).reversed());
                finish.store(simd, re, im, pair);
            }
        } else {
            for (row, pair) in tiles.zip(numbers.chunks_exact_mut(2 * lanes)) {
                finish.store(simd, V::load(simd, &row[re..]), V::load(simd, &row[im..]), pair);
            }
        }
        let place = start + columns / lanes * from.pitch;
        for lane in 0..rest {
            let column = if from.reversed { rest - 1 - lane } else { columns - rest + lane };
            [numbers[2 * column], numbers[2 * column + 1]] =
                finish.one(from.tiles[place + lane], from.tiles[place + lanes + lane]);
        }
    }
}

/// The same for tiles whose rows are one vector of real numbers, which are left as they are.
#[inline(always)]
pub(crate) fn spread<V: Pack>(simd: V::Simd, from: Results<'_, V::Float>, to: &mut Grid<'_, V::Float>) {
    let (lanes, columns) = (V::LANES, to.area().len);
    for (at, &row) in from.rows.iter().enumerate() {
        let (numbers, mut place) = (to.row(at), row as usize * lanes);
        for tile in 0..columns / lanes {
            let x = V::load(simd, &from.tiles[place..]);
            match from.reversed {
                true => x.reversed().store(&mut numbers[columns - (tile + 1) * lanes..]),
                false => x.store(&mut numbers[tile * lanes..]),
            }
            place += from.pitch;
        }
        let rest = columns % lanes;
        for lane in 0..rest {
            numbers[if from.reversed { rest - 1 - lane } else { columns - rest + lane }] =
                from.tiles[place + lane];
        }
    }
}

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
