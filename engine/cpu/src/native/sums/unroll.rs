//! The nodes for one element go in, and those for a round of the loop come out: each is repeated for every *way*,
//! and each sum adds up its rows.

use super::Terms;
use super::lower::Lowered;
use super::node::{Action, Id, Node};
use crate::native::x86::Opcode;
use isofold_graph::tape::Binary;

/// The most ways.
pub(super) const WAYS: usize = super::STEP_ROWS;

/// The vectors of a round: all the rows of the first column, and then those of the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    pub rows: usize,
    /// A step that lacks rows takes several vectors of each, to have as many ways.
    pub columns: usize,
    /// Whether the last row lacks lanes.
    pub ragged: bool,
    /// The bytes of a vector.
    pub vector: usize,
}

impl Round {
    pub fn ways(self) -> usize {
        self.rows * self.columns
    }
}

/// Each sum has `pitch` bytes of the output.
pub(super) fn unroll(terms: &Terms<'_>, lowered: &Lowered, round: Round, pitch: usize) -> Vec<Node> {
    let nodes = Vec::with_capacity((lowered.nodes.len() + 2 * lowered.terms.len()) * WAYS);
    let mut unroller = Unroller { terms, round, nodes, ids: vec![[0; WAYS]; lowered.nodes.len()] };
    let mut sums: Vec<(Id, usize)> = lowered.terms.iter().copied().zip(0..).collect();
    sums.sort_unstable();
    let mut sums = sums.into_iter().peekable();
    for (id, (&node, used)) in lowered.nodes.iter().zip(used(lowered)).enumerate() {
        if used {
            unroller.repeat(id, node);
        }
        while let Some((_, sum)) = sums.next_if(|&(term, _)| term == id) {
            unroller.add_rows(id, lowered.nothing, sum * pitch);
        }
    }
    unroller.nodes
}

/// Whether each node is of any use. Some served only a rare branch.
fn used(lowered: &Lowered) -> Vec<bool> {
    let mut used = vec![false; lowered.nodes.len()];
    lowered.terms.iter().chain([&lowered.nothing]).for_each(|&id| used[id] = true);
    for (id, node) in lowered.nodes.iter().enumerate().rev() {
        used[id] |= matches!(node.action, Action::Hold { .. });
        if used[id] {
            node.operands().for_each(|operand| used[operand] = true);
        }
    }
    used
}

struct Unroller<'a> {
    terms: &'a Terms<'a>,
    round: Round,
    nodes: Vec<Node>,
    /// For each node of one element, that of each way.
    ids: Vec<[Id; WAYS]>,
}

impl Unroller<'_> {
    fn push(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn repeat(&mut self, id: Id, node: Node) {
        let (ways, first) = (self.round.ways(), self.nodes.len());
        match node.action {
            Action::Any => {
                let masks = self.ids[node.operand(0)];
                self.ids[id] = [self.pairwise(Opcode::OR, &masks[..ways]); WAYS];
            }
            Action::Mend(_) => {
                for way in 0..ways {
                    self.ids[id][way] = self.push(Node::new(Action::Copy, &[self.ids[node.operand(1)][way]]));
                }
                self.push(Node::new(node.action, &[self.ids[node.operand(0)][0]]));
            }
            _ => {
                for way in 0..ways {
                    let mut own = node.map(|operand| self.ids[operand][way]);
                    own.action = self.for_way(node.action, way);
                    let same = self.nodes[first..].iter().position(|&earlier| earlier == own);
                    self.ids[id][way] = same.map_or_else(|| self.push(own), |same| first + same);
                }
            }
        }
    }

    fn for_way(&self, action: Action, way: usize) -> Action {
        let Round { rows, vector, .. } = self.round;
        match action {
            Action::Read { input, broadcast, .. } => {
                let row = self.terms.inputs[input].rows[way % rows] * self.terms.dtype.size() as i32;
                let column = if broadcast { 0 } else { way / rows * vector };
                Action::Read { input, offset: row + column as i32, broadcast }
            }
            Action::Hold { argument, .. } => Action::Hold { argument, way },
            _ => action,
        }
    }

    fn add_rows(&mut self, term: Id, nothing: Id, offset: usize) {
        let Round { rows, columns, ragged, vector } = self.round;
        let add = Opcode::binary(Binary::Add, self.terms.dtype).expect("floats can be added");
        for (column, terms) in { self.ids[term] }.chunks_mut(rows).take(columns).enumerate() {
            if ragged {
                let real = self.push(Node::new(Action::Real((column * vector) as i32), &[]));
                terms[rows - 1] =
                    self.push(Node::new(Action::Select, &[real, terms[rows - 1], self.ids[nothing][0]]));
            }
            let sum = self.pairwise(add, terms);
            self.push(Node::new(Action::Store((offset + column * vector) as i32), &[sum]));
        }
    }

    fn pairwise(&mut self, opcode: Opcode, ids: &[Id]) -> Id {
        let [_, _, ..] = ids else { return ids[0] };
        let (earlier, later) = ids.split_at(ids.len().next_power_of_two() / 2);
        let operands = [self.pairwise(opcode, earlier), self.pairwise(opcode, later)];
        self.push(Node::new(Action::Binary { opcode, commutes: true }, &operands))
    }
}
