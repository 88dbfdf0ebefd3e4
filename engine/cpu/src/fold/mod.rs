//! The folds. Chunks of a body's outputs go in, and one result for each line comes out.

mod combine;
mod exact;
mod extreme;
mod tree;

use crate::load::Loan;
use crate::machine::{Machine, Memory};
use crate::schedule::{Schedule, Strategy};
use combine::Combiner;
use isofold_graph::plan::{Exact, Fold, Pass};
use isofold_graph::tape::Binary;
use isofold_simd::{Block, Target};
use isofold_types::DType;

/// A fold's operands in the chunk that the body has just run on.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub memory: Memory<'a>,
    pub body: &'a Machine,
    /// The number of the first among the body's outputs.
    pub first: usize,
}

impl<'a> Operands<'a> {
    fn get(&self, member: usize) -> &'a [u8] {
        self.body.output(self.memory, &[], self.first + member)
    }

    /// Where the first lies in a buffer, if it does.
    fn loan(&self) -> Option<Loan> {
        self.body.loan(self.first)
    }
}

/// A fold of some of the leaves of a group.
pub(crate) enum Partial {
    Tree(tree::Node),
    Extreme(Block, Vec<i64>),
    Exact(Vec<Exact>),
}

/// One thread's state for one fold. A group takes either one call of `lines`, or `begin`, then leaves or partial
/// folds in order, and then `finish` or `suspend`. Results go to one block for each member of the fold.
pub(crate) trait Folder: Send {
    /// Starts a run.
    fn start(&mut self, _memory: Memory<'_>) {}

    /// Reduces whole lines of `len` elements, laid one after another.
    fn lines(&mut self, operands: Operands<'_>, len: usize, results: &mut [&mut [u8]]);

    /// Starts a group of this many lines.
    fn begin(&mut self, width: usize);

    /// Takes the next chunk of a leaf, in which each line starts with its element number `first`.
    fn push(&mut self, operands: Operands<'_>, first: usize);

    /// Ends a leaf.
    fn end_leaf(&mut self, _memory: Memory<'_>) {}

    /// Takes the fold of the next run of leaves. All runs but the last have the same length, a power of two.
    fn resume(&mut self, memory: Memory<'_>, partial: Partial);

    /// Ends a run of leaves.
    fn suspend(&mut self, memory: Memory<'_>) -> Partial;

    /// Ends a group.
    fn finish(&mut self, memory: Memory<'_>, results: &mut [&mut [u8]]);
}

/// A folder for each fold of a pass, and the types of all their results.
pub(crate) fn folders(
    target: Target,
    pass: &Pass,
    schedule: &Schedule,
) -> (Vec<Box<dyn Folder>>, Vec<DType>) {
    let (operands, mut results) = (pass.body.tape.output_dtypes(), Vec::new());
    let across = schedule.strategy == Strategy::Across;
    let (row, chunk) = (schedule.groups.size * schedule.lanes(), schedule.groups.size * schedule.depth);
    let folders = pass.folds.iter().zip(&schedule.combines).map(|(fold, combine)| -> Box<dyn Folder> {
        let dtypes = &operands[results.len()..][..fold.width()];
        results.extend(if matches!(fold, Fold::ArgMin | Fold::ArgMax) { &[DType::I64] } else { dtypes });
        let tree = |combiner| Box::new(tree::Tree::new(combiner, schedule.lanes()));
        let extreme =
            |op| Box::new(extreme::Extreme::new(target, op, dtypes[0], across.then_some(schedule.depth)));
        match *fold {
            Fold::Simple(op) => tree(Combiner::native(target, op, dtypes[0], row)),
            Fold::Custom(_) => {
                tree(Combiner::custom(target, combine.as_ref().expect("its code"), dtypes, chunk))
            }
            Fold::ArgMin => extreme(Binary::Min),
            Fold::ArgMax => extreme(Binary::Max),
            Fold::Exact => Box::new(exact::ExactSum::new(target, dtypes[0])),
        }
    });
    (folders.collect(), results)
}
