//! One job. Legs of sweeps go in, and are cut into trips.
//!
//! A trip may run on past a test, unless the cells read scalars. It then keeps the fields that it started from. If
//! the test ends the leg after all, a shorter trip starts from those again.

use super::Program;
use super::fields::{Fields, Held, State};
use super::finish::Finisher;
use super::frame::{Frame, Level, Shared};
use super::route::Route;
use super::trip::Trip;
use crate::Error;
use crate::machine::Memory;
use crate::pool::lock;
use crate::progress::Listener;
use isofold_graph::stencil::{Failure, Leg, Sweeper, Verdict};
use isofold_simd::FloatMode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

/// A job that has just begun runs on past a test by at most this many sweeps, or by as many as it has taken.
const FIRST_GUESS: u64 = 4;
/// How much of a field one task copies out.
const READ_BYTES: usize = 2 << 20;

pub(super) struct Job<'a> {
    program: Arc<Program>,
    fields: Fields<'a>,
    state: State,
    /// The sweeps of the last trip.
    levels: Vec<Level>,
    /// The folds of each of their tiles.
    tiles: Vec<AtomicU64>,
    /// The parameters, and then the scalars if the cells read them.
    words: Vec<u64>,
    frames: Vec<Mutex<Frame>>,
    /// For the plain sweep and the tested one.
    finishers: [Option<Finisher>; 2],
}

impl<'a> Job<'a> {
    pub fn new(program: &Arc<Program>, inputs: &[&'a [u8]]) -> Result<Self, Error> {
        let (mut fields, state) = Fields::new(&program.stencil, &program.spares, inputs, program.reach.cells);
        // A job that has no room for its first sweep had better not start.
        fields.successor(&state, &[])?;
        let finisher = |tested| Finisher::new(program.cpu.target, program.sweep(tested), program.tiles());
        Ok(Job {
            program: program.clone(),
            fields,
            state,
            levels: Vec::new(),
            tiles: Vec::new(),
            words: Vec::new(),
            frames: (0..program.routes.plain.threads.max(program.routes.folding.threads))
                .map(|_| Mutex::default())
                .collect(),
            finishers: [false, true].map(finisher),
        })
    }

    fn set_words(&mut self, parameters: &[u64], scalars: &[u64]) {
        parameters.clone_into(&mut self.words);
        if let Some(first) = self.program.first_scalar {
            self.words.resize(first, 0);
            self.words.extend(scalars);
            self.words.resize(first + self.program.stencil.scalars.len(), 0);
        }
    }

    /// Takes sweeps in one trip, each tested or not. If `keep`, the fields' present values survive it.
    fn trip(&mut self, sweeps: impl Iterator<Item = bool>, route: Route, keep: bool) -> Result<(), Error> {
        let (program, mut words) = (&*self.program, 0);
        self.levels.clear();
        for tested in sweeps {
            let before = self.levels.last().map_or(&self.state, |level| &level.after).clone();
            let after = self.fields.successor(&before, if keep { &self.state } else { &[] })?;
            self.levels.push(Level { tested, before, after, first_word: words });
            words += program.tiles() * program.sweep(tested).results.len();
        }
        let Some(last) = self.levels.last() else { return Ok(()) };
        self.state = last.after.clone();
        self.tiles.resize_with(words.max(self.tiles.len()), AtomicU64::default);
        let writes = |level: &Level, held| level.after.contains(&held) && !level.before.contains(&held);
        let is_written = |store| self.levels.iter().any(|level| writes(level, Held::Stored(store)));
        let listener = &Listener::new(&());
        for seams in [false, true] {
            let (buffers, windows) = self.fields.windows(is_written);
            let memory = Memory { parameters: &self.words, buffers, listener };
            let shared = Shared { program, memory, levels: &self.levels, tiles: &self.tiles };
            let trip = Trip::new(shared, &self.frames, route);
            if seams {
                trip.seams(windows)
            } else {
                trip.shares(windows)
            }
            if !trip.has_seams() {
                break;
            }
        }
        Ok(())
    }

    /// How many of a leg's next sweeps the next trip takes, and how it goes.
    fn plan(&self, leg: &Leg) -> (u64, Route) {
        let (program, left) = (&*self.program, leg.limit - leg.count);
        let (plain, folding) = (program.routes.plain, program.routes.folding);
        // The sweeps up to the next finish, with that one, and from each to the next.
        let (next, period) = match (&program.sweep(false).finish, &program.stencil.tested) {
            (Some(_), _) => (1, 1),
            (None, Some(_)) => (leg.every - leg.count % leg.every, leg.every),
            (None, None) => (u64::MAX, u64::MAX),
        };
        let depth = folding.depth as u64;
        if next > left {
            (even(left, plain), plain)
        } else if next > 1 && (plain.strip.is_some() || 2 * folding.depth <= plain.depth && next > depth) {
            (even(next - 1, plain), plain)
        } else if next > depth || program.first_scalar.is_some() {
            (even(next, folding), folding)
        } else {
            let most = depth.min(left).min(next + leg.count.max(FIRST_GUESS));
            (next + (most - next) / period * period, folding)
        }
    }

    /// Runs the finishes of the last trip until one ends the leg. Returns how many sweeps count.
    fn finish(&mut self, leg: &mut Leg) -> usize {
        let listener = &Listener::new(&());
        let memory = Memory { parameters: &self.words, buffers: &self.fields.given, listener };
        for (number, level) in self.levels.iter().enumerate() {
            if let Some(finisher) = &mut self.finishers[usize::from(level.tested)] {
                finisher.run(memory, self.program.sweep(level.tested), &self.tiles[level.first_word..], leg);
            }
            if leg.verdict != Verdict::GoOn {
                return number + usize::from(leg.verdict != Verdict::Fault);
            }
        }
        self.levels.len()
    }
}

/// The first of as few trips as possible, all about as deep, that take some sweeps.
fn even(sweeps: u64, route: Route) -> u64 {
    sweeps.div_ceil(sweeps.div_ceil(route.depth as u64))
}

impl Sweeper for Job<'_> {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        let (_mode, program, listener) = (FloatMode::standard(), self.program.clone(), &Listener::new(&()));
        let memory = Memory { parameters: &leg.parameters, buffers: &self.fields.given, listener };
        self.finishers.iter_mut().flatten().for_each(|finisher| finisher.start(memory));
        while leg.count < leg.limit && leg.verdict == Verdict::GoOn {
            let ((sweeps, route), count, every) = (self.plan(leg), leg.count, leg.every);
            let tested =
                |sweep: u64| program.stencil.tested.is_some() && (count + sweep + 1).is_multiple_of(every);
            let runs_on = (0..sweeps - 1).any(|sweep| program.sweep(tested(sweep)).finish.is_some());
            self.set_words(&leg.parameters, &leg.scalars);
            self.trip((0..sweeps).map(tested), route, runs_on)?;
            let valid = self.finish(leg) as u64;
            if valid + 1 == sweeps {
                self.undo();
            } else if valid < sweeps {
                self.state = self.levels[0].before.clone();
                self.trip((0..valid).map(tested), route, false)?;
            }
            leg.count += valid;
        }
        Ok(())
    }

    fn repeat(&mut self, mut sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        let route = self.program.routes.plain;
        self.set_words(parameters, &[]);
        while sweeps > 0 {
            let depth = even(sweeps, route);
            self.trip((0..depth).map(|_| false), route, false)?;
            sweeps -= depth;
        }
        Ok(())
    }

    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure> {
        let routes = self.program.routes;
        self.set_words(parameters, scalars);
        self.trip(
            [tested].into_iter(),
            if self.program.folds(tested) { routes.folding } else { routes.plain },
            false,
        )?;
        let words = &self.tiles[..self.program.tiles() * self.program.sweep(tested).results.len()];
        Ok(words.iter().map(|word| word.load(Ordering::Relaxed)).collect())
    }

    fn undo(&mut self) {
        if let Some(level) = self.levels.last() {
            self.state = level.before.clone();
        }
    }

    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure> {
        let Program { cpu, stencil, .. } = &*self.program;
        let (fields, held) = (&self.fields, self.state[field]);
        let elements = READ_BYTES / stencil.buffers[stencil.fields[field].buffer].dtype.size();
        let (tasks, chunks) =
            (bytes.len().div_ceil(READ_BYTES), Mutex::new(bytes.chunks_mut(READ_BYTES).enumerate()));
        cpu.for_each(tasks, &|_| {
            let (number, chunk) = lock(&chunks).next().expect("a chunk for each task");
            fields.read(cpu.target, field, held, at + number * elements, chunk);
        });
        Ok(())
    }

    fn write(&mut self, field: usize, at: usize, bytes: &[u8]) -> Result<(), Failure> {
        let earlier = self
            .levels
            .last()
            .filter(|_| self.program.stencil.checked)
            .map_or(&[][..], |level| &level.before);
        Ok(self.fields.write(field, &mut self.state, earlier, at, bytes)?)
    }

    fn explain(&self) -> String {
        self.program.to_string()
    }
}
