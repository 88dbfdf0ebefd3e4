//! `Fold::Simple` and `Fold::Custom`, in the promised order: a leaf's rows, then its lanes, then the leaves.

use super::combine::Combiner;
use super::{Folder, Operands, Partial};
use crate::load::Loan;
use crate::machine::Memory;
use isofold_simd::Block;

/// A subtree's value for each of `len` elements.
pub(crate) struct Node {
    pub len: usize,
    pub values: Values,
}

pub(crate) enum Values {
    /// Elements of a buffer, as they are.
    Lent(Loan),
    /// Each member of the fold, at the combiner's pitch.
    Own(Block),
}

/// A pairwise tree over nodes that arrive in order. It counts them in the combiner's radix: a level whose digit
/// overflows is merged, and carried to the next.
#[derive(Default)]
pub(super) struct Counter {
    levels: Vec<Vec<Node>>,
}

impl Counter {
    pub fn push(&mut self, memory: Memory<'_>, combiner: &mut Combiner, mut node: Node) {
        for level in &mut self.levels {
            level.push(node);
            if level.len() < combiner.radix() {
                return;
            }
            node = combiner.merge(memory, level);
        }
        self.levels.push(vec![node]);
    }

    /// Takes the root of the tree.
    pub fn root(&mut self, memory: Memory<'_>, combiner: &mut Combiner) -> Node {
        let mut carry = None;
        for level in self.levels.iter_mut().filter(|level| !level.is_empty()) {
            level.extend(carry);
            carry = Some(combiner.merge(memory, level));
        }
        carry.expect("a node or more")
    }
}

pub(super) struct Tree {
    combiner: Combiner,
    /// The lanes of a leaf.
    lanes: usize,
    /// The lines of the group.
    width: usize,
    rows: Counter,
    leaves: Counter,
}

impl Tree {
    pub fn new(combiner: Combiner, lanes: usize) -> Tree {
        Tree { combiner, lanes, width: 0, rows: Counter::default(), leaves: Counter::default() }
    }
}

impl Folder for Tree {
    fn start(&mut self, memory: Memory<'_>) {
        self.combiner.start(memory);
    }

    fn lines(&mut self, operands: Operands<'_>, len: usize, results: &mut [&mut [u8]]) {
        self.combiner.lines(operands, len, results);
    }

    fn begin(&mut self, width: usize) {
        self.width = width;
    }

    fn push(&mut self, operands: Operands<'_>, _: usize) {
        let row = self.combiner.take(operands, self.lanes * self.width);
        self.rows.push(operands.memory, &mut self.combiner, row);
    }

    fn end_leaf(&mut self, memory: Memory<'_>) {
        let row = self.rows.root(memory, &mut self.combiner);
        let leaf = self.combiner.collapse(memory, row, self.width);
        self.leaves.push(memory, &mut self.combiner, leaf);
    }

    fn resume(&mut self, memory: Memory<'_>, partial: Partial) {
        let Partial::Tree(node) = partial else { unreachable!("a partial of another fold") };
        self.leaves.push(memory, &mut self.combiner, node);
    }

    fn suspend(&mut self, memory: Memory<'_>) -> Partial {
        Partial::Tree(self.leaves.root(memory, &mut self.combiner))
    }

    fn finish(&mut self, memory: Memory<'_>, results: &mut [&mut [u8]]) {
        let root = self.leaves.root(memory, &mut self.combiner);
        self.combiner.deliver(memory, root, results);
    }
}
