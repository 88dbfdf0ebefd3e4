//! A pass that is cut along its lines goes in; pieces that fold parts of each line come out, and the pass that joins
//! their results and finishes the lines.
//!
//! The parts of a line are its *slots*. A partial result's buffer has a row for each slot, with a value for each line.

use super::bins;
use super::block::Block;
use super::division::Division;
use super::piece::{Draft, Goal, Piece, Worker};
use super::rewrite::{Append, numbering, on_elements, prune};
use isofold_graph::plan::{Affine, Fold, Pass, Sink, Stage};
use isofold_graph::tape::{Binary, Op, Tape, Value};
use isofold_types::DType;
use std::ops::Range;

/// Where one result of a pass's folds comes from in the join.
#[derive(Clone, Copy)]
enum Origin {
    /// The join's result with this number.
    Joined(usize),
    /// This buffer of the division, which has a value for each line: rounded exact sums, for one.
    Stored(usize),
}

pub(super) struct Partials<'a> {
    pass: &'a Pass,
    slots: usize,
    /// The folds of a slot.
    folds: Vec<Fold>,
    /// For each of their results: the number of its operand among the body's outputs, its type and its buffer.
    results: Vec<(usize, DType, usize)>,
    /// Those results that are places in the slot, and must become places in the line.
    places: Vec<usize>,
    /// The folds over the slots.
    joins: Vec<Fold>,
    /// The number of each exact sum's operand, and the buffer of its results.
    exact: Vec<(usize, usize)>,
    /// One for each input of the finish.
    origins: Vec<Origin>,
}

impl<'a> Partials<'a> {
    pub fn new(division: &mut Division, pass: &'a Pass, slots: usize) -> Self {
        let dtypes = pass.body.tape.output_dtypes();
        let (mut folds, mut joins, mut results) = (Vec::new(), Vec::new(), Vec::new());
        let (mut places, mut exact, mut origins) = (Vec::new(), Vec::new(), Vec::new());
        for fold in &pass.folds {
            let operand = origins.len();
            match fold {
                Fold::Simple(_) | Fold::Custom(_) => {
                    for (member, &dtype) in (operand..).zip(&dtypes[operand..][..fold.width()]) {
                        origins.push(Origin::Joined(results.len()));
                        results.push((member, dtype));
                    }
                    folds.push(fold.clone());
                    joins.push(fold.clone());
                }
                Fold::ArgMin | Fold::ArgMax => {
                    let least = *fold == Fold::ArgMin;
                    places.push(results.len() + 1);
                    origins.push(Origin::Joined(results.len() + 1));
                    results.extend([(operand, dtypes[operand]), (operand, DType::I64)]);
                    folds.extend([Fold::Simple(if least { Binary::Min } else { Binary::Max }), fold.clone()]);
                    joins.push(Fold::Custom(first_extreme(dtypes[operand], least)));
                }
                Fold::Exact => {
                    let sums = division.temporary(dtypes[operand], pass.lines());
                    origins.push(Origin::Stored(sums));
                    exact.push((operand, sums));
                }
            }
        }
        let with_buffer =
            |(operand, dtype)| (operand, dtype, division.temporary(dtype, slots * pass.lines()));
        let results = results.into_iter().map(with_buffer).collect();
        Partials { pass, slots, folds, results, places, joins, exact, origins }
    }

    /// The piece that folds a range of each line, as slots of `segment` elements. Only a member's counts as progress.
    pub fn piece(
        &self,
        division: &mut Division,
        worker: Worker,
        range: Range<usize>,
        segment: usize,
    ) -> Piece {
        let (mut draft, axes) = (Draft::new(division, worker), &self.pass.reduced);
        let direct = Block::segmented(axes, &range, segment);
        let (block, mut outer) = direct.clone().unwrap_or_else(|| (Block::around(axes, &range), 0));
        let mut part = Pass { folds: self.folds.clone(), ..on_elements(self.pass, &block, outer) };
        draft.import(&mut part);
        if direct.is_none() {
            // The segments are no boxes, so the body goes first, over a block that holds them.
            let (stored, skipped) = (draft.spool(part), range.start - block.range.start);
            let block;
            (block, outer) = Block::segmented(&stored.reduced, &(skipped..skipped + range.len()), segment)
                .expect("any range of one axis is a box");
            part = on_elements(&stored, &block, outer);
        }
        let operands = std::mem::take(&mut part.body.tape.outputs);
        if !self.exact.is_empty() {
            let terms: Vec<_> = self.exact.iter().map(|&(operand, sums)| (operands[operand], sums)).collect();
            bins::scatter(&mut draft, &part, outer, &terms);
        }
        if !part.folds.is_empty() {
            part.body.tape.outputs = self.results.iter().map(|&(operand, ..)| operands[operand]).collect();
            part.body = prune(&part.body);
            let strides = [numbering(&part.kept[..outer], segment), vec![0; self.pass.kept.len()]].concat();
            self.store(&mut draft, &mut part, &Affine { offset: range.start as i64, strides });
            draft.push(part);
        }
        draft.finish(if worker == Worker::Host { 0 } else { range.len() * self.pass.lines() })
    }

    /// Gives a pass over slots the finish and sinks that store its results. `start` is where each slot starts.
    fn store(&self, draft: &mut Draft, part: &mut Pass, start: &Affine) {
        for (number, &(_, dtype, buffer)) in self.results.iter().enumerate() {
            let mut value = part.finish.push(Op::Input(number), dtype);
            if self.places.contains(&number) {
                let start = part.finish.index(start.clone());
                value = part.finish.binary(Binary::Add, value, start);
            }
            part.finish.tape.outputs.push(value);
            part.sinks.push(Sink::Store(draft.output(Goal::Store(buffer), dtype, part.lines())));
        }
    }

    /// The pass that folds each line's slots, and then does what the whole pass's finish and sinks do.
    pub fn join(&self) -> Pass {
        let Pass { kept, finish, sinks, .. } = self.pass.clone();
        let mut join = Pass { kept, finish, sinks, folds: self.joins.clone(), ..Pass::default() };
        join.reduced.extend((!join.folds.is_empty()).then_some(self.slots));
        let line = Affine { offset: 0, strides: numbering(&join.kept, 1) };
        for &(_, dtype, buffer) in &self.results {
            let strides = [&line.strides[..], &[self.pass.lines() as i64]].concat();
            let value = join.body.load(buffer, dtype, Affine { offset: 0, strides });
            join.body.tape.outputs.push(value);
        }
        self.redirect(&mut join.finish, |origin| origin);
        join
    }

    /// For a caller that joins the slots itself, into one: the folds that do so, the buffers for their results and for
    /// the exact sums, and the pass that finishes the lines from those.
    pub fn apart(&self) -> (Vec<Fold>, Vec<usize>, Vec<usize>, Pass) {
        let Pass { kept, mut finish, sinks, .. } = self.pass.clone();
        let results: Vec<usize> = self.results.iter().map(|&(.., buffer)| buffer).collect();
        self.redirect(&mut finish, |origin| match origin {
            Origin::Joined(result) => Origin::Stored(results[result]),
            stored => stored,
        });
        let sums = self.exact.iter().map(|&(_, sums)| sums).collect();
        (self.joins.clone(), results, sums, Pass { kept, finish, sinks, ..Pass::default() })
    }

    /// Makes a finish take each input from its origin.
    fn redirect(&self, finish: &mut Stage, moved: impl Fn(Origin) -> Origin) {
        let line = Affine { offset: 0, strides: numbering(&self.pass.kept, 1) };
        for number in 0..finish.tape.insts.len() {
            if let Op::Input(input) = finish.tape.insts[number].op {
                finish.tape.insts[number].op = match moved(self.origins[input]) {
                    Origin::Joined(result) => Op::Input(result),
                    Origin::Stored(buffer) => Op::Load { buffer, at: finish.place(line.clone()) },
                };
            }
        }
    }
}

/// Combines pairs of a value and its place. The later wins only if it is more extreme, or the first NaN.
fn first_extreme(dtype: DType, least: bool) -> Tape {
    let mut stage = Stage::default();
    let [best, place, new, new_place]: [Value; 4] =
        std::array::from_fn(|input| stage.push(Op::Input(input), [dtype, DType::I64][input % 2]));
    let mut wins =
        if least { stage.binary(Binary::Lt, new, best) } else { stage.binary(Binary::Lt, best, new) };
    if dtype.is_float() {
        let (was_number, is_nan) = (stage.binary(Binary::Eq, best, best), stage.binary(Binary::Ne, new, new));
        let first_nan = stage.binary(Binary::And, was_number, is_nan);
        wins = stage.binary(Binary::Or, wins, first_nan);
    }
    stage.tape.outputs = vec![
        stage.push(Op::Select(wins, new, best), dtype),
        stage.push(Op::Select(wins, new_place, place), DType::I64),
    ];
    stage.tape
}
