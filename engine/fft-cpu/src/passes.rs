//! One transform goes in, as panels that a caller fills; all but its last leg are done.
//!
//! The lanes of a tile are neighbouring columns of the last leg. The *work* holds one tile for each such group of
//! columns, with a row for every output of the legs before. `last_leg` does the last leg.

#![allow(unsafe_code)]

use crate::areas::{Area, Grid, Shared};
use crate::buffer::Buffer;
use crate::last_leg::Parts;
use crate::leg::{self, Follows, Program};
use crate::loops::Loops;
use crate::prefetch::Ahead;
use crate::{Element, Panel, Width, each, tuning};
use isofold_cpu::Cpu;
use isofold_fft_order::{Between, Leg, Shape};
use isofold_simd::Isa;

/// Fills a panel of the transform with this number.
pub type Fill<'a, T> = dyn Fn(usize, Panel<'_, T>) + Sync + 'a;

/// A leg before the last, and its rows of factors for each tile.
struct Down<T> {
    program: Program<T>,
    factors: Buffer<T>,
}

/// A transform whose lanes lie within one line.
pub struct Passes<T> {
    pub(crate) loops: Box<dyn Loops<T>>,
    width: Width,
    pub(crate) lanes: usize,
    first: Down<T>,
    middle: Option<Down<T>>,
    /// The work's rows from one input of the middle leg to the next.
    chunk: usize,
    /// The floats from one tile of the work to the next.
    pub(crate) pitch: usize,
    pub(crate) tiles: usize,
    pub(crate) parts: Parts<T>,
}

impl<T: Element> Passes<T> {
    /// Those of a complex transform, or of a `real` one of twice the length.
    ///
    /// `None` for a transform so short that it is better done with a line in each lane.
    pub fn new(isa: Isa, shape: &Shape, real: bool) -> Option<Self> {
        let whole = &shape.legs[0];
        let (width, stages) = match shape.legs.len() {
            1 => best_cut::<T>(isa, whole, real)?,
            _ => (Width::all(isa)[0], whole.radices.len()),
        };
        let lanes = width.lanes::<T>();
        let (first, middle, chunk, last);
        let rows: Vec<u32>;
        if let [_, .., leg] = &shape.legs[..] {
            // An odd number of rows keeps far-flung rows out of each other's cache sets.
            chunk = whole.length | 1;
            let down = |at: usize, from, to| Down {
                program: Program::new(&shape.legs[at], Follows::Leg, from, to),
                factors: leg::between_legs(&Between::new(shape, at), leg.length, lanes),
            };
            first = down(0, None, Some(1));
            middle = (shape.legs.len() == 3).then(|| down(1, Some(chunk), Some(chunk)));
            let place = |row: usize| (row / whole.length * chunk + row % whole.length) as u32;
            (rows, last) = ((0..shape.length / leg.length).map(place).collect(), leg.clone());
        } else {
            let piece =
                |radices: &[usize]| Leg { length: radices.iter().product(), radices: radices.to_vec() };
            let program = Program::new(&piece(&whole.radices[..stages]), Follows::Stages, None, None);
            (chunk, rows, last) =
                (program.rows | 1, program.outputs.to_vec(), piece(&whole.radices[stages..]));
            (first, middle) = (Down { program, factors: leg::between_stages(whole, stages, lanes) }, None);
        }
        let chunks = middle.as_ref().map_or(1, |middle| middle.program.inputs.len());
        let (pitch, parts) =
            (((chunks * chunk) | 1) * 2 * lanes, Parts::new(shape, &last, &rows, lanes, real));
        let tiles = last.length.div_ceil(lanes);
        Some(Passes { tiles, loops: T::loops(width), width, lanes, first, middle, chunk, pitch, parts })
    }

    /// The vector that its tiles are made of.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The floats that one transform needs between [`begin`](Self::begin) and its parts.
    pub fn work_len(&self) -> usize {
        self.tiles * self.pitch
    }

    pub(crate) fn is_cached(&self) -> bool {
        self.work_len() * size_of::<T>() <= tuning::CACHED + tuning::CACHED / 4
    }

    /// Starts as many transforms as `works` has room for. It must start on a cache line, as a [`Buffer`] does.
    /// `later` is input that this thread will soon want. It is prefetched if the work leaves room in the cache.
    ///
    /// Without `threads`, the caller must itself be a task of [`Cpu::for_each`].
    pub fn begin(&self, threads: Option<&Cpu>, works: &mut [T], fill: &Fill<'_, T>, later: &[u8]) {
        let (count, tiles) = (works.len() / self.work_len(), self.tiles);
        let (program, row, places) = (&self.first.program, 2 * self.lanes, self.parts.places());
        if program.outer_rows == 0 {
            // The work is itself the one panel.
            let (rows, pitch, factors) = (&program.inputs, self.pitch, program.factor_rows * row);
            for (at, work) in works.chunks_mut(self.work_len()).enumerate() {
                fill(at, Panel { first: 0, stride: places, columns: places, rows, pitch, tiles: work });
                for number in 0..tiles {
                    let (tile, factors) =
                        (&mut work[number * pitch..], &self.first.factors[number * factors..]);
                    self.loops.transform(
                        program,
                        [tile, &mut []],
                        factors,
                        Ahead::share(later, at * tiles + number, count * tiles),
                    );
                }
            }
            return;
        }
        let chunks = self.middle.as_ref().map_or(1, |middle| middle.program.inputs.len());
        let wanted = threads.map_or(1, Cpu::threads).div_ceil(count * chunks).min(tiles);
        let wide = (tuning::PANEL / (program.inputs.len() * row * size_of::<T>())).clamp(1, tiles / wanted);
        // A task takes several panels if there are enough, since each prefetches for the next.
        let span =
            wide * (count * chunks * tiles / (wide * 4 * threads.map_or(1, Cpu::threads))).clamp(1, tiles);
        let (spans, works) = (tiles.div_ceil(span), Shared::new(works));
        each(threads, count * chunks * spans, &|task| {
            let (at, chunk, first) = (task / (chunks * spans), task / spans % chunks, task % spans * span);
            let end = tiles.min(first + span);
            for first in (first..end).step_by(wide) {
                let start = (at * tiles + first) * self.pitch + chunk * self.chunk * row;
                let area =
                    Area { start, len: self.chunk * row, stride: self.pitch, rows: wide.min(end - first) };
                // SAFETY: each task has its own transform, chunk or tiles.
                let to = unsafe { works.grid(area) };
                self.first_leg(
                    [chunk, chunks, first],
                    to,
                    &|panel| fill(at, panel),
                    &later[at * later.len() / count..(at + 1) * later.len() / count],
                );
            }
        });
        let Some(middle) = &self.middle else { return };
        each(threads, count * tiles, &|task| {
            // SAFETY: each task has its own tile.
            let mut work = unsafe { works.grid(Area::run(task * self.pitch, self.pitch)) };
            self.middle_leg(middle, task % tiles, work.row(0));
        });
    }

    /// One chunk of some neighbouring tiles, from the `first`.
    fn first_leg(
        &self,
        [chunk, chunks, first]: [usize; 3],
        mut to: Grid<'_, T>,
        fill: &dyn Fn(Panel<'_, T>),
        later: &[u8],
    ) {
        let (Down { program, factors }, row, places) = (&self.first, 2 * self.lanes, self.parts.places());
        let (pitch, area) = ((program.rows | 1) * row, to.area());
        let mut tiles = Buffer::lent(area.rows * pitch);
        fill(Panel {
            first: chunk * places + first * self.lanes,
            stride: chunks * places,
            columns: (area.rows * self.lanes).min(places - first * self.lanes),
            rows: &program.inputs,
            pitch,
            tiles: &mut tiles,
        });
        let factors = factors.chunks_exact(program.factor_rows * row).skip(chunk * self.tiles + first);
        for (at, (tile, factors)) in tiles.chunks_exact_mut(pitch).zip(factors).enumerate() {
            let ahead = match self.is_cached() {
                true => Ahead::share(later, first + at, self.tiles),
                false => Ahead::new(to.address(at + 1), area.len, 0, 1),
            };
            self.loops.transform(program, [tile, to.row(at)], factors, ahead);
        }
    }

    /// In place, for each output of the first leg.
    fn middle_leg(&self, Down { program, factors }: &Down<T>, number: usize, work: &mut [T]) {
        /// The outputs whose rows are prefetched together, since they are neighbours.
        const BAND: usize = 8;
        let (row, stride) = (2 * self.lanes, self.chunk * 2 * self.lanes);
        let (factors, share) =
            (&factors[number * program.factor_rows * row..], program.inputs.len().div_ceil(BAND));
        let mut tile = Buffer::lent(program.rows * row);
        for k in 0..self.first.program.inputs.len() {
            let next = work.as_ptr().wrapping_add((k / BAND + 1) * BAND * row + k % BAND * share * stride);
            let ahead = Ahead::new(next, BAND * row, stride, share);
            self.loops.transform(program, [&mut tile, &mut work[k * row..]], factors, ahead);
        }
    }
}

/// The vector, and how many stages of a lone leg come first, that leave the fewest lanes empty.
fn best_cut<T: Element>(isa: Isa, leg: &Leg, real: bool) -> Option<(Width, usize)> {
    let vectors = |lanes: usize, stages: usize| {
        let (places, rows) = (leg.columns(stages - 1), leg.length / leg.columns(stages - 1));
        let tiles = if real { 2 * rows.div_ceil(2 * lanes) } else { rows.div_ceil(lanes) };
        places.div_ceil(lanes) * rows + tiles * places
    };
    let cuts =
        Width::all(isa).into_iter().flat_map(|width| (1..leg.radices.len()).map(move |cut| (width, cut)));
    // Each place of the last leg costs a real transform some work on a single lane.
    let single = |cut: usize| if real { leg.columns(cut - 1) } else { 0 };
    let (width, cut) =
        cuts.min_by_key(|&(width, cut)| vectors(width.lanes::<T>(), cut) * width.cost() + single(cut))?;
    let filled = vectors(width.lanes::<T>(), cut) * width.lanes::<T>() < 3 * leg.length;
    (filled || leg.length > 256).then_some((width, cut))
}
