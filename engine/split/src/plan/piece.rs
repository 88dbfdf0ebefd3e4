//! Part of a pass goes in; a piece comes out: a plan of its own, with where its arguments and results lie.

use super::division::{Division, Held};
use super::rewrite::{Append, all_axes, combines, memory_order, numbering, tidy, touched};
use crate::ranks::lattice::Lattice;
use isofold_graph::plan::{Affine, Buffer, Pass, Plan, Role, Sink};
use isofold_graph::tape::{Inst, Op};
use isofold_types::DType;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// Windows start at multiples of this many bytes, so that loads keep their alignment.
const WINDOW_GRAIN: usize = 64;

/// Who runs a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worker {
    /// The member with this number.
    Member(usize),
    /// The host's processor, which packs scattered data and joins partial results.
    Host,
}

pub(super) struct Piece {
    /// The number of its plan in the division.
    pub number: usize,
    /// One for each of that plan's arguments.
    pub sources: Vec<Source>,
    /// One for each of its results, with the size in bytes.
    pub goals: Vec<(Goal, usize)>,
    /// How many of the whole plan's elements it stands for.
    pub credit: u64,
}

pub(super) enum Source {
    /// Bytes of one of the division's buffers; on a rank, of its own part.
    Window(usize, Range<usize>),
    /// The one result of this piece.
    Packed(Piece),
    /// The copy that the want with this number has brought.
    Fetched(usize),
}

/// What becomes of a piece's result. The numbers are those of the division's buffers.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// It is the next part of this buffer, after those of the round's earlier pieces.
    Store(usize),
    /// Each of its elements is added to this buffer's.
    Add(usize),
    /// It has bins for each element of this buffer, with the mantissas' bits from this one up.
    Bins(usize, u32),
    /// It goes to the piece that has this one as a source.
    Lent,
}

/// A piece in the making.
pub(super) struct Draft<'a> {
    division: &'a mut Division,
    worker: Worker,
    plan: Plan,
    sources: Vec<Source>,
    goals: Vec<(Goal, usize)>,
}

/// A load or a gather.
struct Read<'a> {
    /// The elements between which it reads.
    span: Range<usize>,
    buffer: &'a mut usize,
    /// A load's function and its axes, and whether it walks in long runs.
    load: Option<(&'a mut Affine, &'a [usize], bool)>,
}

impl<'a> Draft<'a> {
    pub fn new(division: &'a mut Division, worker: Worker) -> Self {
        Draft { division, worker, plan: Plan::default(), sources: vec![], goals: vec![] }
    }

    pub fn temporary(&mut self, dtype: DType, len: usize) -> usize {
        self.buffer(Buffer { dtype, len, role: Role::Temporary })
    }

    pub fn output(&mut self, goal: Goal, dtype: DType, len: usize) -> usize {
        self.goals.push((goal, len * dtype.size()));
        self.buffer(Buffer { dtype, len, role: Role::Output(self.goals.len() - 1) })
    }

    fn input(&mut self, source: Source, dtype: DType, len: usize) -> usize {
        self.sources.push(source);
        self.buffer(Buffer { dtype, len, role: Role::Input(self.sources.len() - 1) })
    }

    fn buffer(&mut self, buffer: Buffer) -> usize {
        self.plan.buffers.push(buffer);
        self.plan.buffers.len() - 1
    }

    /// Adds a pass over the piece's own buffers.
    pub fn push(&mut self, mut pass: Pass) {
        tidy(&mut pass);
        self.plan.passes.push(pass);
    }

    pub fn finish(self, credit: usize) -> Piece {
        self.division.plans.push((self.worker, Arc::new(self.plan)));
        let number = self.division.plans.len() - 1;
        Piece { number, sources: self.sources, goals: self.goals, credit: credit as u64 }
    }

    /// The piece that runs a pass over the division's buffers. `shared` says that others have more of its lines.
    pub fn of_lines(mut self, mut pass: Pass, shared: bool, credit: usize) -> Piece {
        self.import(&mut pass);
        let (lines, mut own) = (pass.lines(), BTreeMap::new());
        for sink in &mut pass.sinks {
            let (goal, len, buffer) = match sink {
                Sink::Store(to) => (Goal::Store(*to), lines, to),
                Sink::Scatter(to) if shared => (Goal::Add(*to), self.division.buffers[*to].len, to),
                Sink::Scatter(to) => (Goal::Store(*to), self.division.buffers[*to].len, to),
            };
            let dtype = self.division.buffers[*buffer].dtype;
            *buffer = *own.entry(*buffer).or_insert_with(|| self.output(goal, dtype, len));
        }
        self.push(pass);
        self.finish(credit)
    }

    /// Makes a pass that reads the division's buffers read arguments of the piece, which hold little else.
    pub fn import(&mut self, pass: &mut Pass) {
        let (all, kept) = (all_axes(pass), pass.kept.len());
        let mut reads: BTreeMap<usize, Vec<Read>> = BTreeMap::new();
        let stages = [(&mut pass.body, &all[..]), (&mut pass.finish, &all[..kept])]
            .map(|(stage, axes)| (&mut stage.tape, stage.affines.iter_mut().map(Some).collect(), axes));
        let combines = combines(&mut pass.folds).map(|tape| (tape, Vec::new(), &[][..]));
        for (tape, mut affines, axes) in stages.into_iter().chain(combines) {
            for Inst { op, dtype } in &mut tape.insts {
                let read = match op {
                    Op::Gather { buffer, .. } => {
                        Read { span: 0..self.division.buffers[*buffer].len, buffer, load: None }
                    }
                    Op::Load { buffer, at } => {
                        let affine: &mut Affine =
                            affines[*at].take().expect("each load has its own function");
                        let run = longest_run(axes, kept, affine) * dtype.size();
                        let span = span(axes, affine);
                        Read {
                            span,
                            buffer,
                            load: Some((affine, axes, run >= self.division.tuning.long_run)),
                        }
                    }
                    _ => continue,
                };
                reads.entry(*read.buffer).or_default().push(read);
            }
        }
        for (buffer, mut reads) in reads {
            reads.sort_by_key(|read| read.span.start);
            let mut reads = &mut reads[..];
            while let Some(mut span) = reads.first().map(|read| read.span.clone()) {
                let mut count = 0;
                while let Some(read) = reads.get(count).filter(|read| read.span.start <= span.end) {
                    (span.end, count) = (span.end.max(read.span.end), count + 1);
                }
                self.serve(buffer, span, reads.split_off_mut(..count).expect("as many as were counted"));
            }
        }
    }

    /// Gives overlapping reads a window; or packed copies, if a remote member would fetch much that it does not read.
    fn serve(&mut self, buffer: usize, span: Range<usize>, reads: &mut [Read]) {
        if let Some(held) = self.division.held.get(&buffer).cloned() {
            return self.serve_part(buffer, &held, span, reads);
        }
        let dtype = self.division.buffers[buffer].dtype;
        let count =
            |read: &Read| read.load.as_ref().map_or(span.len(), |(affine, axes, _)| touched(axes, affine));
        let is_sparse = reads.iter().map(count).sum::<usize>() <= span.len() / 3 * 2
            && reads.iter().any(|read| matches!(read.load, Some((.., false))));
        if is_sparse && self.division.is_remote(self.worker) {
            for read in reads {
                let (affine, axes, _) = read.load.as_mut().expect("a gather's window is dense");
                *read.buffer = self.pack(buffer, axes, affine);
            }
            return;
        }
        let (size, start) = (dtype.size(), span.start - span.start % (WINDOW_GRAIN / dtype.size()));
        let own = self.input(Source::Window(buffer, start * size..span.end * size), dtype, span.end - start);
        for read in reads {
            *read.buffer = own;
            read.load.iter_mut().for_each(|(affine, ..)| affine.offset -= start as i64);
        }
    }

    /// Gives overlapping reads a window of what this rank holds; or, if they leave that, the least copies that will do.
    fn serve_part(&mut self, buffer: usize, held: &Held, span: Range<usize>, reads: &mut [Read]) {
        let (dtype, first) = (self.division.buffers[buffer].dtype, held.range.start);
        let (size, is_own) = (dtype.size(), first <= span.start && span.end <= held.range.end);
        let lattice =
            |read: &Read| read.load.as_ref().and_then(|(affine, axes, _)| Lattice::of(axes, affine));
        let lattices = reads.iter().map(lattice).collect::<Option<Vec<_>>>().filter(|_| !is_own);
        if let Some(lattices) =
            lattices.filter(|all| all.iter().map(|it| it.0.len()).sum::<usize>() < span.len())
        {
            for (read, (lattice, packed)) in reads.iter_mut().zip(lattices) {
                let (len, want) = (lattice.len(), self.division.want(buffer, lattice));
                *read.buffer = self.input(Source::Fetched(want), dtype, len);
                read.load.iter_mut().for_each(|(affine, ..)| affine.clone_from(&packed));
            }
            return;
        }
        let window = match (is_own, held.resident) {
            (false, _) => span,
            (true, true) => held.range.clone(),
            (true, false) => span.start - (span.start - first) % (WINDOW_GRAIN / size)..span.end,
        };
        let source = match is_own {
            true => Source::Window(buffer, (window.start - first) * size..(window.end - first) * size),
            false => Source::Fetched(self.division.want(buffer, Lattice::run(window.clone()))),
        };
        let own = self.input(source, dtype, window.len());
        for read in reads {
            *read.buffer = own;
            read.load.iter_mut().for_each(|(affine, ..)| affine.offset -= window.start as i64);
        }
    }

    /// An argument with a load's elements and no others, in the order of the host's memory.
    fn pack(&mut self, buffer: usize, axes: &[usize], affine: &mut Affine) -> usize {
        let dtype = self.division.buffers[buffer].dtype;
        let mut order = memory_order(&affine.strides);
        order.retain(|&axis| affine.strides[axis] != 0);
        let mut copy = Pass { kept: order.iter().map(|&axis| axes[axis]).collect(), ..Pass::default() };
        let strides = order.iter().map(|&axis| affine.strides[axis]).collect();
        let value = copy.finish.load(buffer, dtype, Affine { offset: affine.offset, strides });
        copy.finish.tape.outputs.push(value);
        affine.offset = 0;
        order.iter().zip(numbering(&copy.kept, 1)).for_each(|(&axis, stride)| affine.strides[axis] = stride);

        let (mut packer, len) = (Draft::new(self.division, Worker::Host), copy.lines());
        packer.import(&mut copy);
        copy.sinks.push(Sink::Store(packer.output(Goal::Lent, dtype, len)));
        packer.push(copy);
        let packer = packer.finish(0);
        self.input(Source::Packed(packer), dtype, len)
    }

    /// Stores the operands of a pass's folds, and gives the pass that loads them, with one reduced axis.
    pub fn spool(&mut self, pass: Pass) -> Pass {
        let mut map = Pass { kept: all_axes(&pass), finish: pass.body.clone(), ..Pass::default() };
        let mut fold = Pass { reduced: vec![pass.line_len()], body: Default::default(), ..pass };
        let (operands, mut loaded) = (std::mem::take(&mut map.finish.tape.outputs), BTreeMap::new());
        for &operand in BTreeSet::from_iter(&operands) {
            let dtype = map.finish.tape.dtype(operand);
            let buffer = self.temporary(dtype, map.lines());
            map.finish.tape.outputs.push(operand);
            map.sinks.push(Sink::Store(buffer));
            let affine = Affine { offset: 0, strides: numbering(&all_axes(&fold), 1) };
            loaded.insert(operand, fold.body.load(buffer, dtype, affine));
        }
        fold.body.tape.outputs = operands.iter().map(|operand| loaded[operand]).collect();
        self.push(map);
        fold
    }
}

/// The elements between which a function stays.
fn span(axes: &[usize], affine: &Affine) -> Range<usize> {
    let reaches = || axes.iter().zip(&affine.strides).map(|(&len, stride)| (len as i64 - 1) * stride);
    let low = affine.offset + reaches().filter(|&reach| reach < 0).sum::<i64>();
    let high = affine.offset + reaches().filter(|&reach| reach > 0).sum::<i64>();
    low as usize..high as usize + 1
}

/// The adjacent elements that a function names along the last kept axis or the last reduced one.
fn longest_run(axes: &[usize], kept: usize, affine: &Affine) -> usize {
    let last = [kept, axes.len()].into_iter().filter_map(|end| end.checked_sub(1));
    last.filter(|&axis| affine.strides[axis] == 1).map(|axis| axes[axis]).max().unwrap_or(1)
}
