//! Lines of one leg go in, one in each lane, and come out transformed: along a strided axis, or where they are short.

use crate::areas::{Area, Grid, View};
use crate::buffer::Buffer;
use crate::leg::{Follows, Order, Program};
use crate::loops::Loops;
use crate::moves::{Finish, Results};
use crate::prefetch::{Ahead, prefetch_run};
use crate::{Element, Panel, Source, Width, tuning};
use isofold_fft_order::{Complex, Shape, Untangling};
use isofold_simd::Isa;

pub(crate) struct Abreast<T> {
    loops: Box<dyn Loops<T>>,
    pub lanes: usize,
    program: Program<T>,
    /// The row of each input, and one more for channel h.
    channels: Order,
    /// The row of each result. A real transform has one more.
    outputs: Order,
    /// For the lower half of a real transform's channels.
    untangling: Vec<Complex<T>>,
}

impl<T: Element> Abreast<T> {
    pub fn new(isa: Isa, shape: &Shape, inner: usize, real: bool) -> Self {
        let across = if inner > 1 { inner } else { 2 * shape.length };
        let widths = Width::all(isa);
        let width =
            *widths.iter().find(|width| width.lanes::<T>() <= across).unwrap_or(&widths[widths.len() - 1]);
        let program = Program::new(&shape.legs[0], Follows::Nothing, None, None);
        let (mut outputs, mut untangling) = (program.outputs.to_vec(), Vec::new());
        if real {
            let factors = Untangling::new(shape);
            outputs.push(program.rows as u32);
            untangling.extend((0..=shape.length / 2).map(|k| factors.at(k)));
        }
        Abreast {
            channels: Order::new(program.inputs.iter().copied().chain([program.rows as u32]).collect()),
            loops: T::loops(width),
            lanes: width.lanes::<T>(),
            program,
            outputs: Order::new(outputs),
            untangling,
        }
    }

    fn pitch(&self) -> usize {
        ((self.program.rows + 1) | 1) * 2 * self.lanes
    }

    /// The most columns of a strided axis to do at once.
    pub fn columns(&self) -> usize {
        (tuning::PANEL / 4 / (self.pitch() * size_of::<T>())).max(256 / (2 * self.lanes * size_of::<T>()))
            * self.lanes
    }

    fn transform(&self, tile: &mut [T]) {
        self.loops.transform(&self.program, [tile, &mut []], &[], Ahead::default());
    }

    /// Transforms each column of a rectangle, which lies in the same place in the input and in the output.
    pub fn down(&self, input: Source<'_, T>, area: Area, to: &mut Grid<'_, T>, finish: Finish<T>) {
        let (pitch, rows) = (self.pitch(), &self.program.inputs);
        let mut tiles = Buffer::lent(area.len.div_ceil(self.lanes) * pitch);
        match input {
            Source::InPlace => self.loops.split(to.view(), (&mut tiles, pitch, rows), finish.swap),
            from => {
                let (first, stride, columns) = (area.start, area.stride, area.len);
                let panel = Panel { first, stride, columns, rows, pitch, tiles: &mut tiles };
                from.fill(&*self.loops, 0, panel, finish.swap);
            }
        }
        tiles.chunks_exact_mut(pitch).for_each(|tile| self.transform(tile));
        self.loops.join(Results { tiles: &tiles, pitch, rows: &self.outputs, reversed: false }, to, finish);
    }

    /// Transforms consecutive lines, from the `first`, into `out`.
    pub fn along(&self, input: Source<'_, T>, first: usize, out: &mut [T], finish: Finish<T>) {
        let (length, results) = (self.program.inputs.len(), 2 * self.outputs.len());
        let mut room = Buffer::lent(self.pitch() + 2 * length * self.lanes);
        let (tile, spare) = room.split_at_mut(self.pitch());
        for (line, out) in (first..).step_by(self.lanes).zip(out.chunks_mut(self.lanes * results)) {
            let lines = out.len() / results;
            let area = |len: usize| Area { start: 0, len, stride: len, rows: lines };
            if let Source::Channels(data, factors) = input {
                let from = View::new(&data[2 * line * (length + 1)..], area(2 * length + 2));
                self.loops.load_lines(from, tile, &self.channels, false);
                self.loops.tangle_lines(tile, &self.channels, factors);
            } else {
                let from = match input {
                    Source::InPlace => &*out,
                    from => from.run(line * length, &mut spare[..2 * lines * length]),
                };
                self.loops.load_lines(
                    View::new(from, area(2 * length)),
                    tile,
                    &self.program.inputs,
                    finish.swap,
                );
            }
            // The stores to come are scattered, and would each wait for their line.
            prefetch_run(out.as_ptr(), out.len());
            self.transform(tile);
            if !self.untangling.is_empty() {
                self.loops.untangle_lines(tile, &self.outputs, &self.untangling);
            }
            self.loops.store_lines(tile, &self.outputs, &mut Grid::new(out, area(results)), finish);
        }
    }
}
