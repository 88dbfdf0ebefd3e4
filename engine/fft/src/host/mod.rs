//! Passes and slices go in; the CPU's threads fill the output.

mod sides;

use crate::Float;
use crate::passes::{Form, Pass, Passes, Place, Step};
use crate::stage::Ends;
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::Level;
use isofold::{Error, Result};
use isofold_cpu::Cpu;
use isofold_fft_cpu::{Options, Plan, Source};
use isofold_fft_order::{Complex, Shape};
use isofold_simd::Target;
use sides::{Hook, Sides};
use std::sync::{Mutex, PoisonError};

/// About how much of a batch each thread takes through all the passes at a time, so that it stays in the cache.
const BYTES_PER_THREAD: usize = 512 << 10;

/// The floats in one task of a loop over a whole place.
const TASK: usize = 1 << 14;

/// The passes of one problem, ready for the CPU.
pub(crate) struct OnHost<T: Float> {
    cpu: Cpu,
    level: Level,
    passes: Vec<Ready<T>>,
    /// The floats of one grid in [`Place::Spectrum`], and in [`Place::Padded`].
    room: [usize; 2],
    /// Such room that no run is using.
    spare: Mutex<Vec<[Vec<T>; 2]>>,
}

struct Ready<T: Float> {
    /// Without the swaps that `inverse` stands for.
    pass: Pass,
    inverse: bool,
    plan: Plan<T>,
}

impl<T: Float> OnHost<T> {
    pub fn new(cpu: &Cpu, passes: &Passes<T>) -> Self {
        let ready = |pass: &Pass| {
            let mut pass = pass.clone();
            let inverse = pass.load.steps == [Step::Swap] && pass.store.steps == [Step::Swap];
            if inverse {
                (pass.load.steps, pass.store.steps) = Default::default();
            }
            let Pass { shape, inner, untangles, .. } = &pass;
            let plan = if *untangles { Plan::real(cpu, shape) } else { Plan::complex(cpu, shape, *inner) };
            Ready { pass, inverse, plan }
        };
        let padded = passes.list.iter().filter(|pass| !stores_whole(pass)).map(whole_floats).max();
        OnHost {
            cpu: cpu.clone(),
            level: Target::new(cpu.isa()).expect("the processor's instruction set").level(),
            passes: passes.list.iter().map(ready).collect(),
            room: [passes.room(Place::Spectrum), padded.unwrap_or(0)],
            spare: Mutex::default(),
        }
    }

    pub fn run(&self, passes: &Passes<T>, ends: &Ends<T>, input: &[T], output: &mut [T]) -> Result<()> {
        let [from, to] = passes.ends();
        let all = input.len() / from;
        let grids = match self.passes.len() == 1 && self.room == [0; 2] {
            true => all,
            false => BYTES_PER_THREAD * self.cpu.threads() / size_of::<T>() / to.max(self.room[1]),
        };
        let grids = grids.clamp(1, all);
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let needs_room = self.room != [0; 2];
        let mut room = needs_room.then(|| spare().pop()).flatten().unwrap_or_default();
        for (own, floats) in room.iter_mut().zip(self.room) {
            if own.len() < grids * floats {
                *own = zeros(grids * floats)?;
            }
        }
        let first = ends.first.as_ref().map(|stage| stage.on_host(self.level)).transpose()?;
        let last = ends.last.as_ref().map(|stage| stage.on_host(self.level)).transpose()?;
        for (input, output) in input.chunks(grids * from).zip(output.chunks_mut(grids * to)) {
            let [spectrum, padded] = &mut room;
            let mut places = Places { grids: input.len() / from, input, output, spectrum, padded };
            for (number, ready) in self.passes.iter().enumerate() {
                let is_last = number + 1 == self.passes.len();
                let sides = Sides {
                    pass: &ready.pass,
                    tables: &passes.tables,
                    level: self.level,
                    first: first.as_ref().filter(|_| number == 0).map(|stage| stage as Hook<T>),
                    scale: if is_last { ends.scale } else { T::nearest(1.0) },
                    last: last.as_ref().filter(|_| is_last).map(|stage| stage as Hook<T>),
                };
                self.pass(ready, &sides, &mut places);
            }
        }
        if needs_room {
            spare().push(room);
        }
        Ok(())
    }

    fn pass(&self, ready: &Ready<T>, sides: &Sides<T>, places: &mut Places<T>) {
        let (Ready { pass, inverse, plan }, grids) = (ready, places.grids);
        let whole = stores_whole(pass);
        let (from, to) = places.pair(pass.load.place, if whole { pass.store.place } else { Place::Padded });
        let to = &mut to[..grids * if whole { pass.floats(&pass.store) } else { whole_floats(pass) }];
        let from = from.map(|from| &from[..grids * pass.floats(&pass.load)]);
        let load = |first: usize, run: &mut [T]| sides.load(from.unwrap_or_default(), first, run);
        let source = from.map_or(Source::InPlace, |from| sides.source(from).unwrap_or(Source::With(&load)));
        let plain = Options { inverse: *inverse, ..Options::default() };
        if !whole {
            plan.run(source, plain, to);
            let (padded, to) = places.pair(Place::Padded, pass.store.place);
            let to = &mut to[..grids * pass.floats(&pass.store)];
            self.each(to, &|first, run| sides.gather(padded.unwrap_or_default(), first, run));
            return;
        }
        let options =
            if pass.store.steps.is_empty() { Options { scale: sides.scale, ..plain } } else { plain };
        let amend = |first: usize, run: &mut [T]| sides.amend(first, run);
        if pass.store.steps.is_empty() && sides.last.is_none() {
            plan.run(source, options, to);
        } else if pass.untangles || (pass.inner > 1 && sides.last.is_some()) {
            // Along a strided axis the runs are short and far apart, and each would wait for the stage's tables.
            plan.run(source, options, to);
            self.each(to, &|first, run| amend(first / 2, run));
        } else {
            plan.run(source, Options { then: Some(&amend), ..options }, to);
        }
    }

    /// Calls `work` with runs of floats and their places, on all threads.
    fn each(&self, floats: &mut [T], work: Hook<T>) {
        let tasks: Vec<_> = floats.chunks_mut(TASK).map(Mutex::new).collect();
        self.cpu
            .for_each(tasks.len(), &|at| work(at * TASK, &mut tasks[at].lock().expect("one task for each")));
    }
}

/// Whether a pass stores every result. Another leaves them in [`Place::Padded`], whence some are gathered.
fn stores_whole(pass: &Pass) -> bool {
    pass.store.form != Form::Real && pass.store.count >= pass.shape.length
}

fn whole_floats(pass: &Pass) -> usize {
    2 * pass.outer * pass.shape.length * pass.inner
}

/// The memory of a part of a batch.
struct Places<'a, T> {
    grids: usize,
    input: &'a [T],
    output: &'a mut [T],
    spectrum: &'a mut [T],
    padded: &'a mut [T],
}

impl<T> Places<'_, T> {
    /// One to read, unless it is also the one to write.
    fn pair(&mut self, from: Place, to: Place) -> (Option<&[T]>, &mut [T]) {
        let (mut read, mut written) = ((from == Place::Input).then_some(self.input), &mut [][..]);
        let all = [&mut *self.output, &mut *self.spectrum, &mut *self.padded];
        for (place, floats) in [Place::Output, Place::Spectrum, Place::Padded].into_iter().zip(all) {
            if place == to {
                written = floats;
            } else if place == from {
                read = Some(floats);
            }
        }
        (read, written)
    }
}

/// One unscaled forward transform.
pub(crate) fn forward(cpu: &Cpu, shape: &Shape, x: &[Complex<f64>]) -> Vec<Complex<f64>> {
    let mut results = vec![Complex::default(); x.len()];
    let source = Source::Slice(cast_slice(x));
    Plan::<f64>::complex(cpu, shape, 1).run(source, Options::default(), cast_slice_mut(&mut results));
    results
}

pub(crate) fn zeros<T: Float>(count: usize) -> Result<Vec<T>> {
    let lacking = |()| Error::device(format!("no memory for {count} values of {} in a transform", T::DTYPE));
    bytemuck::try_zeroed_vec(count).map_err(lacking)
}
