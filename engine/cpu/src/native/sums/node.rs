//! Straight-line code on vectors, before it has registers.

use crate::native::x86::{Opcode, Predicate};
use isofold_maths::Function;

/// The value of the node with this number.
pub(super) type Id = usize;

/// What a node does. A bool is a *mask*: a lane with all its bits set, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// The frame's word with this number, in every lane.
    Word(usize),
    /// An input's value or vector, this many bytes from where the loop has got to.
    Read {
        input: usize,
        offset: i32,
        broadcast: bool,
    },
    /// The mask of the real elements in a line's last row, at this many bytes from where the loop has got to.
    Real(i32),
    /// The byte, if any, follows the instruction.
    Unary(Opcode, Option<u8>),
    Shift {
        left: bool,
        count: u8,
    },
    Binary {
        opcode: Opcode,
        commutes: bool,
    },
    Compare(Predicate),
    Fma,
    Select,
    /// Its operand, in a register that nothing else reads.
    Copy,
    /// The lanes in which any way has its mask set. Unrolling turns it into other nodes.
    Any,
    /// Saves an argument of a maths function in the frame, for a `Mend`.
    Hold {
        argument: usize,
        way: usize,
    },
    /// If any lane of its first operand is set, has the compiled function replace each way's result. Before
    /// unrolling, the result is its second operand; afterwards, they are the `Copy` nodes just before it.
    Mend(Function),
    /// Stores a vector of a sum's rows, this many bytes from where the loop has got to.
    Store(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node {
    /// First, since they are the quickest to tell two nodes apart.
    operands: [u32; 3],
    pub action: Action,
    count: u8,
}

impl Node {
    pub fn new(action: Action, operands: &[Id]) -> Node {
        let all = [0, 1, 2].map(|number| operands.get(number).map_or(0, |&operand| operand as u32));
        Node { action, operands: all, count: operands.len() as u8 }
    }

    pub fn operands(&self) -> impl ExactSizeIterator<Item = Id> + DoubleEndedIterator + use<> {
        self.operands.into_iter().take(self.count.into()).map(|operand| operand as Id)
    }

    pub fn operand(&self, number: usize) -> Id {
        self.operands[number] as Id
    }

    /// The same action on other operands.
    pub fn map(mut self, f: impl Fn(Id) -> Id) -> Node {
        self.operands[..self.count.into()].iter_mut().for_each(|operand| *operand = f(*operand as Id) as u32);
        self
    }

    /// Whether it is in memory from the start, and so needs no instruction of its own.
    pub fn is_leaf(&self) -> bool {
        matches!(self.action, Action::Word(_) | Action::Read { .. } | Action::Real(_))
    }
}
