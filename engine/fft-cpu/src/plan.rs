//! An array goes in; the transforms along one of its axes come out, shared among threads.

#![allow(unsafe_code)]

use crate::abreast::Abreast;
use crate::areas::{Area, Grid, Shared};
use crate::buffer::Buffer;
use crate::moves::Finish;
use crate::source::{Hook, Source};
use crate::{Element, Passes, each, tuning};
use bytemuck::cast_slice;
use isofold_cpu::Cpu;
use isofold_fft_order::Shape;
use std::sync::{Mutex, PoisonError};

/// What may change from one run to the next.
#[derive(Clone, Copy)]
pub struct Options<'a, T> {
    /// Whether the exponent is positive. Only for complex transforms.
    pub inverse: bool,
    /// What each result is multiplied by, before it is made canonical.
    pub scale: T,
    /// Edits each run of results once, while it is in cache. Only for complex transforms.
    pub then: Option<Hook<'a, T>>,
}

impl<T: Element> Default for Options<'_, T> {
    fn default() -> Self {
        Options { inverse: false, scale: T::nearest(1.0), then: None }
    }
}

/// Transforms along the middle axis of an array of shape (outer, n, inner).
pub struct Plan<T> {
    cpu: Cpu,
    length: usize,
    inner: usize,
    real: bool,
    /// At least one of these. A short length may have both, for a few lines and for many.
    passes: Option<Passes<T>>,
    abreast: Option<Abreast<T>>,
    /// The work of a transform that threads share, kept for the next run.
    work: Mutex<Option<Buffer<T>>>,
}

impl<T: Element> Plan<T> {
    /// For complex numbers.
    pub fn complex(cpu: &Cpu, shape: &Shape, inner: usize) -> Self {
        Self::new(cpu, shape, inner, false)
    }

    /// From lines of 2 h real numbers to h + 1 channels, where `half` is the shape of h.
    pub fn real(cpu: &Cpu, half: &Shape) -> Self {
        Self::new(cpu, half, 1, true)
    }

    fn new(cpu: &Cpu, shape: &Shape, inner: usize, real: bool) -> Self {
        let passes =
            (inner == 1 || shape.legs.len() > 1).then(|| Passes::new(cpu.isa(), shape, real)).flatten();
        let short = passes.is_none() || shape.length <= tuning::ABREAST;
        let abreast = short.then(|| Abreast::new(cpu.isa(), shape, inner, real));
        Plan { cpu: cpu.clone(), length: shape.length, inner, real, passes, abreast, work: Mutex::new(None) }
    }

    /// The floats of a line of results.
    fn results(&self) -> usize {
        2 * (self.length + usize::from(self.real))
    }

    /// Fills `out`, whose length gives the outer axis.
    ///
    /// # Panics
    /// If the lengths do not fit the plan, or a real transform is asked for what only a complex one can do.
    pub fn run(&self, source: Source<'_, T>, options: Options<'_, T>, out: &mut [T]) {
        if out.is_empty() {
            return;
        }
        let outer = out.len() / (self.results() * self.inner);
        assert_eq!(out.len(), outer * self.results() * self.inner);
        match source {
            Source::InPlace => assert!(!self.real),
            Source::With(_) => {}
            Source::Slice(data) => assert_eq!(data.len(), 2 * outer * self.length * self.inner),
            Source::Channels(data, factors) => {
                assert!(options.inverse && self.inner == 1 && factors.len() == self.length);
                assert_eq!(data.len(), 2 * outer * (self.length + 1));
            }
        }
        assert!(!self.real || !(options.inverse || options.then.is_some()));
        let finish = Finish { swap: options.inverse, scale: options.scale };
        let run = Run { plan: self, input: source, finish, then: options.then, outer, out: Shared::new(out) };
        match (&self.abreast, &self.passes) {
            (Some(abreast), _) if self.inner > 1 => run.short_columns(abreast),
            (Some(abreast), passes) if passes.is_none() || 2 * outer > abreast.lanes => {
                run.short_lines(abreast)
            }
            (_, Some(passes)) if self.inner == 1 => run.long_lines(passes),
            (_, Some(passes)) => run.long_columns(passes),
            (_, None) => unreachable!("a plan has one way or the other"),
        }
    }
}

struct Run<'a, T> {
    plan: &'a Plan<T>,
    input: Source<'a, T>,
    finish: Finish<T>,
    then: Option<Hook<'a, T>>,
    outer: usize,
    out: Shared<'a, T>,
}

impl<T: Element> Run<'_, T> {
    /// Shows the caller each row of a grid in an array that starts at this element.
    fn edit(&self, start: usize, grid: &mut Grid<'_, T>) {
        let (Some(then), area) = (self.then, grid.area()) else { return };
        (0..area.rows).for_each(|row| then(start + (area.start + row * area.stride) / 2, grid.row(row)));
    }

    /// The lines in a task, which are a multiple of `unit`.
    fn lines_a_task(&self, unit: usize) -> usize {
        tuning::TASK.div_ceil(self.plan.length).next_multiple_of(unit)
    }

    /// # Safety
    /// No two calls at once may have the same `task`, or different `lines`.
    unsafe fn lines(&self, task: usize, lines: usize) -> Grid<'_, T> {
        let (len, count) = (self.plan.results(), lines.min(self.outer - task * lines));
        // SAFETY: different tasks have different lines.
        unsafe { self.out.grid(Area::run(task * lines * len, count * len)) }
    }

    /// Where one of the tasks that take `wide` columns each finds its elements.
    fn columns(&self, task: usize, wide: usize) -> Area {
        let Plan { length, inner, .. } = *self.plan;
        let (outer, first) = (task / inner.div_ceil(wide), task % inner.div_ceil(wide) * wide);
        Area {
            start: outer * length * inner + first,
            len: wide.min(inner - first),
            stride: inner,
            rows: length,
        }
    }

    fn short_lines(&self, abreast: &Abreast<T>) {
        let lines = self.lines_a_task(abreast.lanes);
        self.plan.cpu.for_each(self.outer.div_ceil(lines), &|task| {
            // SAFETY: each task runs once.
            let mut out = unsafe { self.lines(task, lines) };
            abreast.along(self.input, task * lines, out.row(0), self.finish);
            self.edit(0, &mut out);
        });
    }

    fn short_columns(&self, abreast: &Abreast<T>) {
        let wide = abreast.columns().min(self.plan.inner);
        let (panels, each) =
            (self.outer * self.plan.inner.div_ceil(wide), self.lines_a_task(1).div_ceil(wide));
        self.plan.cpu.for_each(panels.div_ceil(each), &|task| {
            for panel in task * each..panels.min((task + 1) * each) {
                let area = self.columns(panel, wide);
                // SAFETY: each panel has its own columns.
                let mut out = unsafe { self.out.grid(area.doubled()) };
                abreast.down(self.input, area, &mut out, self.finish);
                self.edit(0, &mut out);
            }
        });
    }

    /// Runs tasks side by side; or, if they are long or few, one at a time with all the threads.
    fn with_work(
        &self,
        passes: &Passes<T>,
        tasks: usize,
        task: impl Fn(usize, Option<&Cpu>, &mut [T]) + Sync,
    ) {
        let (Plan { cpu, length, .. }, len) = (self.plan, passes.work_len());
        let few = 2 * tasks <= cpu.threads() && *length >= 2 * tuning::TASK;
        if !few && len * size_of::<T>() <= tuning::PRIVATE {
            return each(Some(cpu), tasks, &|at| task(at, None, &mut Buffer::lent(len)));
        }
        let kept = || self.plan.work.lock().unwrap_or_else(PoisonError::into_inner);
        let mut work = kept().take().unwrap_or_else(|| Buffer::new(len));
        (0..tasks).for_each(|at| task(at, Some(cpu), &mut work));
        *kept() = Some(work);
    }

    fn long_lines(&self, passes: &Passes<T>) {
        let (lines, length, swap) = (self.lines_a_task(1), self.plan.length, self.finish.swap);
        self.with_work(passes, self.outer.div_ceil(lines), |task, threads, work| {
            // SAFETY: each task runs once.
            let mut out = unsafe { self.lines(task, lines) };
            for (line, out) in (task * lines..).zip(out.row(0).chunks_exact_mut(self.plan.results())) {
                let (from, start) = match self.input {
                    Source::InPlace => (Source::Slice(out), 0),
                    from => (from, line * length),
                };
                let later = self.input.line(line + 1, length);
                passes.begin(
                    threads,
                    work,
                    &|_, panel| from.fill(&*passes.loops, start, panel, swap),
                    cast_slice(later),
                );
                passes.finish(threads, work, out, self.finish, &|grid| self.edit(line * length, grid));
            }
        });
    }

    /// A few neighbouring columns at a time are copied out into lines, and back.
    fn long_columns(&self, passes: &Passes<T>) {
        const WIDE: usize = 8;
        let (len, swap) = (2 * self.plan.length, self.finish.swap);
        self.with_work(passes, self.outer * self.plan.inner.div_ceil(WIDE), |task, threads, work| {
            let area = self.columns(task, WIDE);
            // SAFETY: each task has its own columns.
            let mut out = unsafe { self.out.grid(area.doubled()) };
            let (mut lines, mut spare) = (Buffer::lent(area.len * len), [T::default(); 2 * WIDE]);
            for row in 0..area.rows {
                let run = match self.input {
                    Source::InPlace => &*out.row(row),
                    from => from.run(area.start + row * area.stride, &mut spare[..2 * area.len]),
                };
                for (line, z) in lines.chunks_exact_mut(len).zip(run.chunks_exact(2)) {
                    line[2 * row..][..2].copy_from_slice(z);
                }
            }
            for line in lines.chunks_exact_mut(len) {
                let from = Source::Slice(line);
                passes.begin(threads, work, &|_, panel| from.fill(&*passes.loops, 0, panel, swap), &[]);
                passes.finish(threads, work, line, self.finish, &|_| ());
            }
            for row in 0..area.rows {
                for (line, z) in lines.chunks_exact(len).zip(out.row(row).chunks_exact_mut(2)) {
                    z.copy_from_slice(&line[2 * row..][..2]);
                }
            }
            self.edit(0, &mut out);
        });
    }
}
