//! A leg goes in, with where its data lies. Every butterfly's rows and factors come out, as a list.

use crate::LANES;
use crate::buffer::Buffer;
use isofold_fft_order::{Between, Complex, Float, Leg, stage_twiddles};
use std::ops::Deref;

/// What the outputs of a stage are multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Twiddle {
    None,
    /// For each but the first, one of [`Program::uniform`].
    Uniform,
    /// For each but the first, a row of factors.
    Lanes,
    /// For each, the product of two rows of factors.
    Between,
}

/// The rows of a butterfly's first input, first output and first factors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub from: u32,
    pub to: u32,
    pub factor: u32,
    pub high: u32,
}

/// The rows between a butterfly's inputs or outputs, which lie in the tile or else in the outer array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    pub outer: bool,
    pub stride: usize,
}

/// All the butterflies of a stage.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub radix: usize,
    pub twiddle: Twiddle,
    pub from: Side,
    pub to: Side,
    pub high_stride: usize,
    pub steps: Vec<Step>,
}

/// What follows a leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Follows {
    Nothing,
    /// The other stages of a longer leg.
    Stages,
    /// Another leg.
    Leg,
}

/// A row of a tile for each element of a line.
#[derive(Clone, Debug)]
pub struct Order {
    rows: Vec<u32>,
    reach: usize,
}

impl Order {
    pub fn new(rows: Vec<u32>) -> Order {
        Order { reach: rows.iter().max().map_or(0, |&row| row as usize + 1), rows }
    }

    /// One more than the highest row.
    #[inline(always)]
    pub fn reach(&self) -> usize {
        self.reach
    }
}

impl Deref for Order {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.rows
    }
}

/// A leg, done on each lane of a tile.
#[derive(Clone, Debug)]
pub struct Program<T> {
    pub(crate) sweeps: Vec<Sweep>,
    pub(crate) uniform: Vec<Complex<T>>,
    /// The tile's row for each input, and for each output, where it is done in place.
    pub(crate) inputs: Order,
    pub(crate) outputs: Order,
    /// The rows that its steps reach: of the tile, of the outer array and of factors. The loops rely on them.
    pub(crate) rows: usize,
    pub(crate) outer_rows: usize,
    pub(crate) factor_rows: usize,
}

impl<T: Float> Program<T> {
    /// With a stride `from` or `to`, the inputs or outputs lie in their natural order in the outer array.
    pub(crate) fn new(leg: &Leg, follows: Follows, from: Option<usize>, to: Option<usize>) -> Self {
        assert!(follows == Follows::Leg || from.or(to).is_none());
        let (length, span, stages) = (leg.length, leg.columns(0), leg.radices.len());
        // A spare row after each span keeps the first stage's rows out of each other's cache sets. It never
        // parts the rows that one vector is transposed into.
        let pad = usize::from(length >= 256 && span.is_multiple_of(LANES));
        let row = |at: usize| (at + at / span * pad) as u32;
        let (mut sweeps, mut uniform, mut factor_rows) = (Vec::new(), Vec::new(), 0);
        // The low digits of the outputs that each block of rows leads to.
        let mut blocks = vec![0];
        for (stage, &radix) in leg.radices.iter().enumerate() {
            let (columns, done, last) = (leg.columns(stage), blocks.len(), stage + 1 == stages);
            let twiddle = match follows {
                Follows::Stages => Twiddle::Lanes,
                _ if !last => Twiddle::Uniform,
                Follows::Leg => Twiddle::Between,
                Follows::Nothing => Twiddle::None,
            };
            let (from, to) = (from.filter(|_| stage == 0), to.filter(|_| last));
            let (first, cut) = (uniform.len() + factor_rows, leg.cut());
            let steps = (0..done * columns).map(|at| {
                let (block, column) = (at / columns, at % columns);
                let (own, low) = (row(block * radix * columns + column), blocks[block]);
                let factor =
                    if twiddle == Twiddle::Between { low % cut } else { first + column * (radix - 1) };
                Step {
                    from: from.map_or(own, |stride| (column * stride) as u32),
                    to: to.map_or(own, |stride| (low * stride) as u32),
                    factor: factor as u32,
                    high: (cut + low / cut) as u32,
                }
            });
            let side = |outer: Option<usize>, apart: usize| Side {
                outer: outer.is_some(),
                stride: outer.map_or(columns + if stage == 0 { pad } else { 0 }, |stride| apart * stride),
            };
            let (from, to, steps) = (side(from, columns), side(to, done), steps.collect());
            if radix > 1 {
                sweeps.push(Sweep { radix, twiddle, from, to, high_stride: done / cut, steps });
            }
            match twiddle {
                Twiddle::None => {}
                Twiddle::Uniform => {
                    let all = &stage_twiddles(leg, stage);
                    uniform.extend((0..columns).flat_map(|j| (1..radix).map(move |k| all[k * columns + j])));
                }
                Twiddle::Lanes => factor_rows += columns * (radix - 1),
                Twiddle::Between => factor_rows = cut + length / cut,
            }
            blocks = blocks.iter().flat_map(|low| (0..radix).map(move |k| low + k * done)).collect();
        }
        let mut outputs = vec![0; length];
        blocks.iter().enumerate().for_each(|(at, &k)| outputs[k] = row(at));
        Program {
            sweeps,
            uniform,
            inputs: Order::new((0..length).map(row).collect()),
            outputs: Order::new(outputs),
            rows: row(length - 1) as usize + 1,
            outer_rows: from.max(to).map_or(0, |stride| (length - 1) * stride + 1),
            factor_rows,
        }
    }
}

/// The rows of factors for each tile of columns. Columns come in groups of `width`, and each group starts a tile.
pub(crate) fn factor_tiles<T: Float>(rows: &[&[Complex<T>]], width: usize, lanes: usize) -> Buffer<T> {
    let (groups, tiles) = (rows[0].len() / width, width.div_ceil(lanes));
    let mut table = Buffer::new(groups * tiles * rows.len() * 2 * lanes);
    for (tile, table) in table.chunks_exact_mut(rows.len() * 2 * lanes).enumerate() {
        let (group, first) = (tile / tiles * width, tile % tiles * lanes);
        for (row, table) in rows.iter().zip(table.chunks_exact_mut(2 * lanes)) {
            for (lane, z) in row[group + first..group + width.min(first + lanes)].iter().enumerate() {
                (table[lane], table[lanes + lane]) = (z.re, z.im);
            }
        }
    }
    table
}

/// Those for [`Follows::Leg`].
pub(crate) fn between_legs<T: Float>(between: &Between<T>, width: usize, lanes: usize) -> Buffer<T> {
    let rows = between.low.chunks(between.columns).chain(between.high.chunks(between.columns));
    factor_tiles(&rows.collect::<Vec<_>>(), width, lanes)
}

/// Those for [`Follows::Stages`], where so many of a leg's stages come first.
pub(crate) fn between_stages<T: Float>(leg: &Leg, stages: usize, lanes: usize) -> Buffer<T> {
    let width = leg.columns(stages - 1);
    let tables: Vec<Vec<Complex<T>>> = (0..stages).map(|stage| stage_twiddles(leg, stage)).collect();
    let mut rows = Vec::new();
    for (stage, table) in tables.iter().enumerate() {
        let columns = leg.columns(stage);
        for first in (0..columns).step_by(width) {
            rows.extend((1..leg.radices[stage]).map(|k| &table[k * columns + first..][..width]));
        }
    }
    factor_tiles(&rows, width, lanes)
}
