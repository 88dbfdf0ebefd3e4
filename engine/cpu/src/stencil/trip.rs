//! One trip over memory, which takes one sweep or several. Levels go in, and calls of [`Frame::sweep`] come out, in
//! an order that gives the bits of whole sweeps.
//!
//! A level may compute a cell once the level before has computed all within reach of it. Then the values that the
//! cell needs are there, and nobody needs the one that it overwrites. So each level's *front* follows the one before
//! at that distance, through buffers that are still in cache.
//!
//! Threads take *shares* of the grid, from whose ends each level keeps further away. Then they fill in the *seams*.
//!
//! ```text
//! level 2   share \     seam     / share
//! level 1   share   \   seam   /   share
//! level 0   share     \ seam /     share
//! ```

use super::ahead::{Stream, streams};
use super::frame::{Frame, Shared};
use super::route::Route;
use super::window::{Window, Windows};
use crate::machine::Few;
use crate::pool::{self, lock};
use isofold_graph::plan::TILE;
use isofold_simd::FloatMode;
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;

/// Enough shares for each thread that a late or slow one costs little.
const SHARES_PER_THREAD: usize = 4;

thread_local! {
    /// The frame that this thread had last. Each goes with some shares, which are then still in the thread's cache.
    static SEAT: Cell<usize> = const { Cell::new(0) };
}

type PerLevel<T> = SmallVec<[T; 16]>;

pub(super) struct Trip<'a> {
    shared: Shared<'a>,
    /// One for each thread.
    frames: &'a [Mutex<Frame>],
    strip: Option<usize>,
    cells: Range<usize>,
    /// Borders and margins are multiples of this.
    grain: usize,
    /// How far from a border each level's share stays.
    margins: PerLevel<usize>,
    /// How far from a border its seam reads.
    seam: usize,
    /// Whether the grid's ends are a border.
    ring: bool,
    shares: usize,
}

impl<'a> Trip<'a> {
    pub fn new(shared: Shared<'a>, frames: &'a [Mutex<Frame>], route: Route) -> Self {
        let (program, depth) = (shared.program, shared.levels.len());
        let (cells, least) = (program.stencil.cells(), program.cpu.tuning.grain);
        let grains =
            || shared.levels.iter().map(|level| if program.folds(level.tested) { TILE } else { least });
        let grain = grains().fold(least, usize::max);
        // A single sweep writes nothing that it reads.
        let reach = if depth > 1 { program.reach.cells } else { 0 };
        let mut margin = 0usize;
        let margins = grains().map(|grain| {
            margin = (margin + reach).next_multiple_of(grain);
            margin
        });
        let (margins, seam) = (margins.collect(), margin + reach);
        let (cost, tuning) = (program.routes.cost, &program.cpu.tuning);
        let threads = route.threads.min(cost.threads(depth, tuning));
        let shares = match threads {
            1 => 1,
            threads => {
                let worthwhile = cells.len() / threads / (8 * seam).max(cost.task_cells(tuning));
                (threads * worthwhile.clamp(1, SHARES_PER_THREAD)).min(cells.len() / grain).max(1)
            }
        };
        let ring = depth > 1 && program.reach.ring;
        Trip {
            shared,
            frames: &frames[..threads],
            strip: route.strip,
            cells,
            grain,
            margins,
            seam,
            ring,
            shares,
        }
    }

    /// The first cell of a share. For `shares`, the last whole grain's end.
    fn border(&self, share: usize) -> usize {
        self.cells.start + self.cells.len() / self.grain * share / self.shares * self.grain
    }

    /// Computes every level, but for the seams.
    pub fn shares(&self, windows: Windows<'_>) {
        let last = self.shares - 1;
        let claim = |share, rest: &mut _| take(rest, (share < last).then(|| self.border(share + 1)));
        self.deal(self.shares, windows, claim, |frame, share, windows| {
            let cells = |margin: usize| {
                let start = self.border(share) + if share > 0 || self.ring { margin } else { 0 };
                start..if share < last || self.ring {
                    self.border(share + 1) - margin
                } else {
                    self.cells.end
                }
            };
            self.strips(frame, &self.margins.iter().copied().map(cells).collect::<PerLevel<_>>(), windows);
        });
    }

    pub fn has_seams(&self) -> bool {
        self.ring || self.seam > 0 && self.shares > 1
    }

    /// Computes what [`shares`](Self::shares) has left. Seam `n` lies at the end of share `n`.
    pub fn seams(&self, mut windows: Windows<'_>) {
        let (last, mut head) = (self.shares - 1, take(&mut windows, Some(self.seam)));
        let claim = |seam, rest: &mut _| {
            let border = self.border(seam + 1);
            take(rest, Some(border - self.seam));
            let mut windows = take(rest, (seam < last).then_some(border + self.seam));
            if seam == last {
                windows.iter_mut().zip(head.drain(..)).for_each(|(tail, head)| tail.join(head));
            }
            windows
        };
        self.deal(last + usize::from(self.ring), windows, claim, |frame, seam, windows| {
            let (border, margins) = (self.border(seam + 1), self.margins.iter());
            if seam < last {
                let cells: PerLevel<_> = margins.map(|margin| border - margin..border + margin).collect();
                return self.strips(frame, &cells, windows);
            }
            for (level, &margin) in margins.enumerate() {
                [border - margin..self.cells.end, 0..margin]
                    .into_iter()
                    .for_each(|cells| self.sweep(frame, level, cells, None, windows));
            }
        });
    }

    /// Does tasks on several threads. `claim` splits each one's windows off the rest, in order.
    fn deal<'w>(
        &self,
        tasks: usize,
        mut windows: Windows<'w>,
        mut claim: impl FnMut(usize, &mut Windows<'w>) -> Windows<'w>,
        work: impl Fn(&mut Frame, usize, &mut [Window<'w>]) + Sync,
    ) {
        let seats = self.frames.len();
        if seats == 1 && tasks == 1 {
            let (_mode, mut frame) = (FloatMode::standard(), lock(&self.frames[0]));
            frame.start(self.shared);
            return work(&mut frame, 0, &mut claim(0, &mut windows));
        }
        let waiting: SmallVec<[_; 16]> =
            (0..tasks).map(|task| Mutex::new(Some(claim(task, &mut windows)))).collect();
        pool::share(seats.min(tasks), &|| {
            let round = |first: usize, count: usize| (first..first + count).map(move |number| number % count);
            let sit = |seat: usize| Some((seat, self.frames[seat].try_lock().ok()?));
            // A frame is missing only if another thread has panicked, and then so will the caller.
            let Some((seat, mut frame)) = round(SEAT.get(), seats).find_map(sit) else { return };
            let _mode = FloatMode::standard();
            SEAT.set(seat);
            frame.start(self.shared);
            for task in round(seat * self.shares / seats, tasks) {
                let claimed = lock(&waiting[task]).take();
                claimed.into_iter().for_each(|mut windows| work(&mut frame, task, &mut windows));
            }
        });
    }

    fn sweep(
        &self,
        frame: &mut Frame,
        level: usize,
        cells: Range<usize>,
        soon: Option<Stream>,
        windows: &mut [Window<'_>],
    ) {
        if !cells.is_empty() {
            frame.sweep(self.shared, level, cells, soon, windows);
        }
    }

    /// Computes a range of cells for each level, one strip after another. A strip leans back by the reach at each
    /// level, so that it needs only earlier ones. If a slice's ends meet, the last strip goes round to the first.
    fn strips(&self, frame: &mut Frame, cells: &[Range<usize>], windows: &mut [Window<'_>]) {
        let (reach, step) = (self.shared.program.reach, self.shared.program.cpu.tuning.step);
        let Some(width) = self.strip else {
            let (last, mut front) = (cells.len() - 1, 0);
            let streams = if last > 0 { streams(self.shared, windows) } else { Few::new() };
            return self.fronts(cells, step, |level, cells| {
                if level == 0 {
                    front = cells.end;
                }
                let soon = streams.get(last - level).filter(|_| level > 0).map(|stream| stream.after(front));
                self.sweep(frame, level, cells, soon, windows);
            });
        };
        let count = reach.slice / width;
        let width = reach.slice / count;
        for strip in 0..count {
            self.fronts(cells, step.div_ceil(width) * reach.slice, |level, cells| {
                let lean = level * reach.across;
                let first = if reach.slice_ring { lean } else { 0 };
                let border = |strip: usize| (strip * width).saturating_sub(lean).max(first);
                let parts = match strip + 1 == count {
                    true => [0..first, border(strip)..reach.slice],
                    false => [0..0, border(strip)..border(strip + 1)],
                };
                for slice in (cells.start / reach.slice * reach.slice..cells.end).step_by(reach.slice) {
                    for part in &parts {
                        let part = cells.start.max(slice + part.start)..cells.end.min(slice + part.end);
                        self.sweep(frame, level, part, None, windows);
                    }
                }
            });
        }
    }

    /// Moves the first level's front through its cells, `step` at a time, and the others' after it.
    fn fronts(&self, cells: &[Range<usize>], step: usize, mut sweep: impl FnMut(usize, Range<usize>)) {
        let Shared { program, levels, .. } = self.shared;
        if let [cells] = cells {
            return sweep(0, cells.clone());
        }
        let mut fronts: PerLevel<usize> = cells.iter().map(|cells| cells.start).collect();
        let mut goal = cells[0].start;
        while fronts.iter().zip(cells).any(|(&front, cells)| front < cells.end) {
            goal += step;
            let mut limit = goal;
            for (level, (front, cells)) in fronts.iter_mut().zip(cells).enumerate() {
                let piece = program.sweep(levels[level].tested).piece;
                let end = if limit >= cells.end { cells.end } else { limit / piece * piece };
                if end > *front {
                    sweep(level, std::mem::replace(front, end)..end);
                }
                limit = end.max(if end == cells.end { limit } else { 0 }).saturating_sub(program.reach.cells);
            }
        }
    }
}

/// Splits off all of each window that comes before a cell, or all that is left.
fn take<'a>(rest: &mut Windows<'a>, end: Option<usize>) -> Windows<'a> {
    rest.iter_mut().map(|window| window.take(end)).collect()
}
