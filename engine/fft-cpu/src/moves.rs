//! Loops that move numbers between arrays and tiles. Arrays hold (re, im) in turn. All is inlined.

use crate::areas::{Across, Area, Grid, View};
use crate::prefetch::prefetch_run;
use crate::{Pack, tuning};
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
        (x * V::splat(simd, self.scale)).canonical_lanes(simd)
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
        let row = &row[..2 * V::LANES];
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
    area.stride != area.len && area.stride * area.rows * size_of::<T>() > tuning::CACHED
}

/// How many tiles to go through a row of each at a time. That suits the cache, but its inner loop is short.
#[inline(always)]
fn together<V: Pack>(area: Area) -> usize {
    let whole = area.len / (2 * V::LANES);
    if whole > tuning::NARROW || far_flung::<V::Float>(area) { whole } else { 0 }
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
    let (size, area, (re, im)) = (2 * V::LANES, from.area(), halves::<V>(swap));
    let (far, together) = (far_flung::<V::Float>(area), together::<V>(area));
    macro_rules! put {
        ($pair:expr, $row:expr) => {{
            let (z, row) = (unzipped($pair), &mut $row[..size]);
            z.re.store(&mut row[re..]);
            z.im.store(&mut row[im..]);
        }};
    }
    if together > 0 {
        let mut tiles = Across::new_mut(tiles, size, pitch, together);
        for (numbers, &row) in from.rows(0, together * size).zip(rows) {
            if far {
                prefetch_run(numbers.as_ptr().wrapping_add(LEAD * area.stride), area.len);
            }
            for (row, pair) in tiles.at(row as usize * size).zip(numbers.chunks_exact(size)) {
                put!(V::load_two(simd, pair), row);
            }
        }
    }
    let (whole, rest) = (area.len / size, area.len % size);
    for number in together..whole {
        let tile = &mut tiles[number * pitch..];
        for (pair, &row) in from.rows(number * size, size).zip(rows) {
            put!(V::load_two(simd, pair), tile[row as usize * size..]);
        }
    }
    if rest > 0 {
        for (pair, &row) in from.rows(whole * size, rest).zip(rows) {
            put!(V::load_some(simd, 0, pair), tiles[whole * pitch + row as usize * size..]);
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
    match from.reversed {
        true => join_in_order::<V, true>(simd, from, to, finish),
        false => join_in_order::<V, false>(simd, from, to, finish),
    }
}

#[inline(always)]
fn join_in_order<V: Pack, const REVERSED: bool>(
    simd: V::Simd,
    from: Results<'_, V::Float>,
    to: &mut Grid<'_, V::Float>,
    finish: Finish<V::Float>,
) {
    let (size, area, halves) = (2 * V::LANES, to.area(), halves::<V>(finish.swap));
    let (far, together) = (far_flung::<V::Float>(area), together::<V>(area));
    // Where so many floats of a row lie, from this tile on.
    let place = |tile: usize, len: usize| if REVERSED { area.len - tile * size - len } else { tile * size };
    if together > 0 {
        let tiles = Across::new(from.tiles, size, from.pitch, together);
        for (numbers, &row) in to.rows(place(0, together * size), together * size).zip(from.rows) {
            if far {
                prefetch_run(numbers.as_ptr().wrapping_add(LEAD * area.stride), area.len);
            }
            let tiles = tiles.at(row as usize * size);
            if REVERSED {
                for (row, pair) in tiles.zip(numbers.rchunks_exact_mut(size)) {
                    V::store_two(finish.zipped::<V>(simd, row, halves, true), pair);
                }
            } else {
                for (row, pair) in tiles.zip(numbers.chunks_exact_mut(size)) {
                    V::store_two(finish.zipped::<V>(simd, row, halves, false), pair);
                }
            }
        }
    }
    let (whole, rest) = (area.len / size, area.len % size);
    for number in together..whole {
        let tile = &from.tiles[number * from.pitch..];
        for (pair, &row) in to.rows(place(number, size), size).zip(from.rows) {
            V::store_two(finish.zipped::<V>(simd, &tile[row as usize * size..], halves, REVERSED), pair);
        }
    }
    if rest > 0 {
        let (tile, skip) = (&from.tiles[whole * from.pitch..], if REVERSED { size - rest } else { 0 });
        for (pair, &row) in to.rows(place(whole, rest), rest).zip(from.rows) {
            V::store_some(
                finish.zipped::<V>(simd, &tile[row as usize * size..], halves, REVERSED),
                skip,
                pair,
            );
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
