//! Loops that move numbers between arrays and tiles. Arrays hold (re, im) in turn. All is inlined.

use crate::Pack;
use crate::memory::{Area, Grid, View, across, across_mut, prefetch_run};
use isofold_fft_order::{Complex, Float};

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

    /// A row as it is to lie in an array. `halves` says where its parts are.
    #[inline(always)]
    fn zipped<V: Pack<Float = T>>(
        self,
        simd: V::Simd,
        row: &[T],
        (re, im): (usize, usize),
        reversed: bool,
    ) -> [V; 2] {
        let (re, im) = (V::load(simd, &row[re..]), V::load(simd, &row[im..]));
        let (re, im) = if reversed { (re.reversed(), im.reversed()) } else { (re, im) };
        self.lanes(simd, re).zip(self.lanes(simd, im))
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
pub(crate) const LEAD: usize = 8;

/// Whether the processor's own prefetching would miss the next row.
#[inline(always)]
pub(crate) fn far_flung<T>(area: Area) -> bool {
    area.stride != area.len && area.stride * area.rows * size_of::<T>() > crate::tuning::CACHED
}

/// Where the real and the imaginary parts of an array go in a row.
#[inline(always)]
fn halves<V: Pack>(swap: bool) -> (usize, usize) {
    if swap { (V::LANES, 0) } else { (0, V::LANES) }
}

/// The row that holds two vectors from an array.
#[inline(always)]
pub(crate) fn unzipped<V: Pack>([low, high]: [V; 2]) -> Complex<V> {
    let [re, im] = low.unzip(high);
    Complex::new(re, im)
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
            let z = unzipped(V::load_two(simd, pair));
            z.re.store(&mut row[re..]);
            z.im.store(&mut row[im..]);
        }
        if let rest @ [_, ..] = &numbers[whole.rows * 2 * lanes..] {
            let z = unzipped(V::load_some(simd, 0, rest));
            V::store_row(if swap { z.swapped() } else { z }, &mut tiles[start + whole.rows * pitch..]);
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
    let (size, area, halves) = (2 * V::LANES, to.area(), halves::<V>(finish.swap));
    let (far, whole, rest) = (far_flung::<V::Float>(area), area.len / size, area.len % size);
    for (at, &row) in from.rows.iter().enumerate() {
        if far {
            prefetch_run(to.address(at + LEAD), area.len);
        }
        let (numbers, start) = (to.row(at), row as usize * size);
        let tiles = across(from.tiles, Area { start, len: size, stride: from.pitch, rows: whole });
        if from.reversed {
            for (row, pair) in tiles.zip(numbers.rchunks_exact_mut(size)) {
                let [low, high] = finish.zipped::<V>(simd, row, halves, true);
                V::store_row(Complex::new(low, high), pair);
            }
        } else {
            for (row, pair) in tiles.zip(numbers.chunks_exact_mut(size)) {
                let [low, high] = finish.zipped::<V>(simd, row, halves, false);
                V::store_row(Complex::new(low, high), pair);
            }
        }
        if rest > 0 {
            let pair =
                finish.zipped::<V>(simd, &from.tiles[start + whole * from.pitch..], halves, from.reversed);
            match from.reversed {
                true => V::store_some(pair, size - rest, &mut numbers[..rest]),
                false => V::store_some(pair, 0, &mut numbers[whole * size..]),
            }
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
