//! Decides how a pass is cut up. A pass goes in; its strategy, its compiled stages and its block sizes come out.
//!
//! Lines are cut into *groups*, which are reduced together. A group's elements are cut into *leaves*: some of the
//! lanes of one tile, with all their rows. The promised order is a pairwise tree over the leaves, so an aligned
//! run of 2^k of them can be reduced apart. The body runs on one *chunk* of a leaf at a time.

use crate::Cpu;
use crate::load::Region;
use crate::machine::{Code, Grid};
use crate::tuning::Tuning;
use isofold_graph::plan::{Fold, LANES, Pass, Sink, Stage, TILE};
use isofold_graph::tape::{Op, Tape};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// The widest group that has an exact sum: each line needs an accumulator, and a fair share of every chunk.
const EXACT_WIDTH: usize = 16;

/// What a chunk is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// There are no folds, so only the finish runs.
    Map,
    /// A group of whole lines, one after another.
    Lines,
    /// Whole rows of a tile of one line.
    Along,
    /// Consecutive elements of each line of a group, with the lines interleaved.
    Across,
}

/// Lines cut into groups of `size`, starting again at every multiple of `period`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Groups {
    pub size: usize,
    period: usize,
    per_period: usize,
    pub count: usize,
}

impl Groups {
    fn new(lines: usize, period: usize, size: usize) -> Groups {
        let size = size.clamp(1, period);
        let per_period = period.div_ceil(size);
        Groups { size, period, per_period, count: lines / period * per_period }
    }

    /// The first line of a group, or the number of lines for `count`.
    pub fn start(&self, group: usize) -> usize {
        match group.checked_sub(self.per_period) {
            None => group * self.size,
            Some(_) => group / self.per_period * self.period + group % self.per_period * self.size,
        }
    }

    pub fn lines(&self, groups: Range<usize>) -> Range<usize> {
        self.start(groups.start)..self.start(groups.end)
    }
}

/// Everything about a pass that is known before it runs.
pub(crate) struct Schedule {
    pub strategy: Strategy,
    pub groups: Groups,
    /// The elements of a line.
    pub len: usize,
    /// How many elements of a line are in a chunk, at most. Unless that is the whole line, it is a power of two.
    pub depth: usize,
    /// The most lines that the finish runs on at once.
    pub batch: usize,
    pub body: Arc<Code>,
    pub finish: Arc<Code>,
    /// The combining code of each fold that has any.
    pub combines: Vec<Option<Arc<Code>>>,
    pub threads: usize,
    /// The fewest elements that are worth a task.
    pub task_elements: usize,
    /// How many elements a thread may do between reports.
    pub report_elements: usize,
}

impl Schedule {
    pub fn new(cpu: &Cpu, pass: &Pass) -> Schedule {
        let (tuning, lines, len) = (&cpu.tuning, pass.lines(), pass.line_len());
        let picos = picos_per_line(pass);
        let threads = cpu.usable_threads((picos * lines as f64 / 1e3 / tuning.thread_nanos as f64) as usize);
        let axes = [pass.kept.as_slice(), &pass.reduced].concat();
        let across = prefers_across(pass, tuning);
        let (inner, outer) = axes.split_at(if across { pass.kept.len() } else { axes.len() });
        let mut body = Code::compile(&pass.body.tape, Grid { affines: &pass.body.affines, inner, outer });
        let grid = Grid { affines: &pass.finish.affines, inner: &pass.kept, outer: &[] };
        let mut finish = Code::compile(&pass.finish.tape, grid);
        let (block, batch) = (block_size(&body, tuning), block_size(&finish, tuning));
        let (strategy, groups, depth) = if pass.folds.is_empty() {
            (Strategy::Map, map_groups(&pass.kept, batch, tuning), 1)
        } else if across {
            let (groups, depth) = across_groups(pass, block, threads, tuning);
            (Strategy::Across, groups, depth)
        } else if len <= block {
            (Strategy::Lines, Groups::new(lines, lines, block / len), len)
        } else {
            let depth = power_of_two_below(block).max(LANES).min(len.next_power_of_two());
            (Strategy::Along, Groups::new(lines, lines, 1), depth)
        };
        let batch = if strategy == Strategy::Map { groups.size } else { batch.min(lines).max(groups.size) };
        let panel =
            give_panels(&mut body, groups.size * depth, tuning).max(give_panels(&mut finish, batch, tuning));
        let combine = |fold: &Fold| match fold {
            Fold::Custom(tape) => Some(Arc::new(Code::compile(tape, Grid::default()))),
            _ => None,
        };
        let elements_in = |nanos: u64| (nanos as f64 * 1e3 / picos * len as f64) as usize;
        let touched = touched(&pass.body, &body) + touched(&pass.finish, &finish).div_ceil(len);
        Schedule {
            strategy,
            groups,
            len,
            depth,
            batch,
            body: Arc::new(body),
            finish: Arc::new(finish),
            combines: pass.folds.iter().map(combine).collect(),
            threads,
            task_elements: elements_in(tuning.task_nanos).max(panel).max(1),
            // Slow arithmetic is reported every few milliseconds too.
            report_elements: (tuning.report_bytes / touched.max(1)).min(elements_in(2_000_000)),
        }
    }

    /// The lanes of a leaf.
    pub fn lanes(&self) -> usize {
        self.depth.min(LANES)
    }

    /// The leaves of a line.
    pub fn leaves(&self) -> usize {
        self.len / TILE * (LANES / self.lanes()) + (self.len % TILE).min(LANES).div_ceil(self.lanes())
    }

    /// The first element of a leaf.
    pub fn leaf_start(&self, leaf: usize) -> usize {
        let lane = leaf * self.lanes();
        lane / LANES * TILE + lane % LANES
    }

    /// The elements of a line in each chunk of a leaf.
    pub fn chunks(&self, leaf: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (start, depth) = (self.leaf_start(leaf), self.depth);
        let end = self.len.min((start / TILE + 1) * TILE);
        (start..end).step_by(depth.max(LANES)).map(move |first| first..end.min(first + depth))
    }

    /// The body's region for some elements of some lines.
    pub fn region(&self, lines: &Range<usize>, elements: &Range<usize>) -> Region {
        if self.strategy == Strategy::Across {
            return Region { outer: elements.clone(), inner: lines.clone() };
        }
        Region::linear(lines.start * self.len + elements.start..(lines.end - 1) * self.len + elements.end)
    }
}

fn power_of_two_below(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

/// The greatest block whose slots stay in cache.
fn block_size(code: &Code, tuning: &Tuning) -> usize {
    let fits =
        if code.diverges() { 0 } else { power_of_two_below(tuning.cache_bytes / code.footprint().max(1)) };
    fits.clamp(tuning.least_block, tuning.most_block)
}

/// The size and strides of each load of a stage.
fn loads(stage: &Stage) -> impl Iterator<Item = (usize, &[i64])> {
    stage.tape.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { at, .. } => Some((inst.dtype.size(), stage.affines[at].strides.as_slice())),
        _ => None,
    })
}

/// Whether neighbouring lines are closer in memory than the neighbouring elements of a line.
fn prefers_across(pass: &Pass, tuning: &Tuning) -> bool {
    let (Some(&width), Some(_)) = (pass.kept.last(), pass.reduced.last()) else { return false };
    let fetched = |axis: usize| -> usize {
        loads(&pass.body)
            .map(|(size, strides)| size * strides[axis].unsigned_abs().min(64 / size as u64) as usize)
            .sum()
    };
    // A short line's exact sum is rounded without an accumulator, but only if the line is in one piece.
    let short_and_exact = pass.folds.contains(&Fold::Exact) && pass.line_len() <= tuning.least_width;
    width * pass.line_len() >= tuning.least_across
        && fetched(pass.kept.len() - 1) < fetched(pass.kept.len() + pass.reduced.len() - 1)
        && !short_and_exact
}

/// Blocks stop at the end of a long row, and hold a whole number of short ones.
fn map_groups(kept: &[usize], block: usize, tuning: &Tuning) -> Groups {
    let (lines, row) = (kept.iter().product(), kept.last().copied().unwrap_or(1));
    match block / row {
        _ if row >= tuning.long_row => Groups::new(lines, row, block),
        0 => Groups::new(lines, lines, block),
        rows => Groups::new(lines, lines, rows * row),
    }
}

/// Groups lie within the last kept axis. One that covers it is adjacent to the next elements of its lines too, so
/// a narrow one takes many of those in each chunk.
fn across_groups(pass: &Pass, block: usize, threads: usize, tuning: &Tuning) -> (Groups, usize) {
    let (lines, row) = (pass.lines(), pass.kept[pass.kept.len() - 1]);
    let (exact, block) = (pass.folds.contains(&Fold::Exact), block.max(tuning.least_width));
    // Threads can share a long line, but short ones have to be dealt out.
    let share = if threads > 1 && pass.line_len() < 64 * threads { lines / (2 * threads) } else { lines };
    let widest = if exact { EXACT_WIDTH.min(block) } else { share.clamp(tuning.least_width, block) };
    let width = row.div_ceil(row.div_ceil(widest)).next_multiple_of(16).min(widest).min(row);
    let depth = if exact || width == row { power_of_two_below(block / width) } else { 1 };
    (Groups::new(lines, row, width), depth.min(pass.line_len().next_power_of_two()))
}

/// Returns the elements of the greatest panel.
fn give_panels(code: &mut Code, block: usize, tuning: &Tuning) -> usize {
    let strided = code.accesses.iter().filter(|access| !access.is_adjacent()).count();
    code.accesses
        .iter_mut()
        .for_each(|access| access.consider_panel(block, tuning.panel_bytes / strided.max(1), tuning));
    code.accesses.iter().filter_map(|access| access.panel).max().unwrap_or(0)
}

/// The bytes of memory that each element may bring in. Those of a mapped file come a page at a time.
fn touched(stage: &Stage, code: &Code) -> usize {
    let loads = code.accesses.iter().filter(|access| access.buffer.is_some()).map(|access| {
        let stride =
            access.inner.axes.last().filter(|_| access.panel.is_none()).map_or(1, |axis| axis.stride);
        access.size * stride.unsigned_abs().clamp(1, 4096 / access.size as u64) as usize
    });
    let gathers = stage.tape.insts.iter().filter(|inst| matches!(inst.op, Op::Gather { .. }));
    loads.sum::<usize>() + 64 * gathers.count()
}

/// A low estimate of the time for one line on one core. It only decides how finely work is shared.
fn picos_per_line(pass: &Pass) -> f64 {
    let tape = |tape: &Tape| 25.0 * tape.cost() as f64;
    let stage =
        |stage: &Stage| tape(&stage.tape) + loads(stage).map(|(size, _)| 10.0 * size as f64).sum::<f64>();
    let folds = pass.folds.iter().map(|fold| match fold {
        Fold::Simple(_) | Fold::ArgMin | Fold::ArgMax => 5.0,
        Fold::Exact => 60.0,
        Fold::Custom(combine) => 100.0 + tape(combine),
    });
    let sinks = pass.sinks.iter().map(|sink| if matches!(sink, Sink::Store(_)) { 40.0 } else { 400.0 });
    (stage(&pass.body) + folds.sum::<f64>()) * pass.line_len() as f64
        + stage(&pass.finish)
        + sinks.sum::<f64>()
        + 1.0
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (width, depth, threads) = (self.groups.size, self.depth, self.threads);
        match self.strategy {
            Strategy::Map => write!(f, "map, in blocks of {width}"),
            Strategy::Lines => write!(f, "whole lines of {depth}, {width} to a block"),
            Strategy::Along => write!(f, "along each line, in blocks of {depth}"),
            Strategy::Across => write!(f, "across {width} lines, {depth} of each to a block"),
        }?;
        writeln!(f, ", on {threads} thread{}", if threads == 1 { "" } else { "s" })?;
        if self.strategy != Strategy::Map {
            write!(f, "body:\n{}", self.body)?;
        }
        for (number, combine) in self.combines.iter().enumerate() {
            combine.as_ref().map_or(Ok(()), |combine| write!(f, "fold {number}:\n{combine}"))?;
        }
        write!(f, "finish:\n{}", self.finish)
    }
}
