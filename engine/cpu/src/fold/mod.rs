//! The folds. Chunks of a body's outputs go in, and one result for each line comes out.

mod combine;
mod exact;
mod extreme;
mod sums;
mod tree;
mod widening;

pub(crate) use combine::Combiner;
pub(crate) use sums::{Compiled, Feed};

use crate::load::Loan;
use crate::machine::{Code, Machine, Memory};
use crate::schedule::{Order, Schedule, Strategy};
use isofold_graph::plan::{Exact, LANES};
use isofold_graph::tape::Binary;
use isofold_simd::{Block, Target};
use isofold_types::DType;
use std::fmt;
use std::sync::Arc;

/// How a fold is run, with the types of its operands.
pub(crate) enum Kind {
    Native(Binary, DType),
    /// A sum in 64 bits of narrower integers.
    Widening(DType),
    Custom(Arc<Code>, Vec<DType>),
    Extreme(Binary, DType),
    Exact(DType),
    /// Several sums, with their terms.
    Sums(Arc<Compiled>),
}

impl Kind {
    /// The size of each of its results.
    pub fn result_sizes(&self) -> Vec<usize> {
        match self {
            Kind::Native(_, dtype) | Kind::Exact(dtype) => vec![dtype.size()],
            Kind::Widening(_) | Kind::Extreme(..) => vec![8],
            Kind::Sums(compiled) => vec![compiled.dtype.size(); compiled.sums],
            Kind::Custom(_, dtypes) => dtypes.iter().map(|dtype| dtype.size()).collect(),
        }
    }

    /// One thread's state for it.
    pub fn folder(&self, target: Target, schedule: &Schedule) -> Box<dyn Folder> {
        let (width, depth, lanes) = (schedule.groups.size, schedule.depth, schedule.lanes());
        let across = schedule.strategy == Strategy::Across;
        // With rows of one lane, the promised order is a plain pairwise one.
        let row = if schedule.order == Order::Pairwise { 1 } else { lanes };
        let tree = |capacity| Box::new(tree::Tree::new(self.combiner(target, capacity), row));
        match *self {
            Kind::Native(..) => tree(width * lanes),
            Kind::Widening(dtype) => Box::new(widening::WideningSum { target, dtype, sum: 0 }),
            Kind::Custom(..) => tree(width * depth),
            Kind::Extreme(op, dtype) => {
                Box::new(extreme::Extreme::new(target, op, dtype, across.then_some(depth)))
            }
            Kind::Exact(dtype) => Box::new(exact::ExactSum::new(target, dtype)),
            Kind::Sums(ref compiled) => Box::new(sums::Sums::new(target, compiled)),
        }
    }

    /// The state for folding one tile at a time, in chunks of up to `block` elements. Only for a tree.
    pub fn tile_folder(&self, target: Target, block: usize) -> Box<dyn Folder> {
        Box::new(tree::Tree::new(self.combiner(target, block), LANES))
    }

    /// The arithmetic of its tree, for nodes of up to `capacity` elements.
    pub fn combiner(&self, target: Target, capacity: usize) -> Combiner {
        match *self {
            Kind::Native(op, dtype) => Combiner::native(target, op, dtype, capacity),
            Kind::Custom(ref code, ref dtypes) => Combiner::custom(target, code, dtypes, capacity),
            Kind::Widening(_) | Kind::Extreme(..) | Kind::Exact(_) | Kind::Sums(_) => {
                unreachable!("this fold has no tree of its own")
            }
        }
    }
}

/// One line or more.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |op: &Binary| format!("{op:?}").to_lowercase();
        match self {
            Kind::Native(op, dtype) => writeln!(f, "{} of {dtype}", name(op)),
            Kind::Widening(dtype) => writeln!(f, "add of {dtype}, in 64 bits"),
            Kind::Custom(code, _) => write!(f, "custom\n{code}"),
            Kind::Extreme(op, dtype) => writeln!(f, "arg{} of {dtype}", name(op)),
            Kind::Exact(dtype) => writeln!(f, "exact sum of {dtype}"),
            Kind::Sums(compiled) => compiled.fmt(f),
        }
    }
}

/// A fold's operands in the chunk that the body has just run on.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub memory: Memory<'a>,
    pub body: &'a Machine,
    /// The inputs that it ran with.
    pub inputs: &'a [&'a [u8]],
    /// The number of the first among the body's outputs.
    pub first: usize,
}

impl<'a> Operands<'a> {
    pub fn get(&self, member: usize) -> &'a [u8] {
        self.body.output(self.memory, self.inputs, self.first + member)
    }

    /// Where the first lies in a buffer, if it does.
    fn loan(&self) -> Option<Loan> {
        self.body.loan(self.first)
    }
}

/// A fold of some of the leaves of a group.
pub(crate) enum Partial {
    Tree(tree::Node),
    Widening(i64),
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
