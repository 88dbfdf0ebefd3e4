//! [`Terms`] go in, and the nodes for one element come out, with nothing repeated.
//!
//! Maths functions are spelled out too, so `sin` and `cos` of one angle share most of their work.

use super::maths::spell;
use super::node::{Action, Id, Node};
use super::{Origin, Terms};
use crate::native::x86::{Opcode, Predicate};
use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value, cast, nan};
use isofold_types::{DType, Scalar};
use smallvec::SmallVec;

/// Whether the code can compute an instruction in lanes of `size` bytes.
pub(crate) fn supports(tape: &Tape, inst: &Inst, size: usize) -> bool {
    let (dtype, float) = (inst.dtype, inst.dtype.is_float());
    let is_float = |value: Value| tape.dtype(value).is_float() && tape.dtype(value).size() == size;
    match inst.op {
        _ if dtype != DType::Bool && dtype.size() != size => false,
        Op::Unary(op, _) => float || op == Unary::Not,
        Op::Binary(op, a, _) if op.compares() => is_float(a),
        Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor, ..) => true,
        Op::Binary(Binary::Mul | Binary::Div | Binary::Min | Binary::Max, ..) => float,
        Op::Binary(op @ (Binary::Shl | Binary::Shr), _, count) => {
            (op == Binary::Shl || !dtype.is_signed())
                && matches!(tape.insts[count.0].op, Op::Const(count) if count < 8 * size as u64)
        }
        Op::Cast(a) => tape.dtype(a) == DType::Bool,
        Op::Fma(..) | Op::Select(..) | Op::Bitcast(_) | Op::Maths(..) => true,
        _ => false,
    }
}

/// What a word of the frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    Const(u64),
    /// The tape's word with this number.
    Given(usize),
    /// The same for a bool.
    Mask(usize),
}

/// The code for one element.
pub(super) struct Lowered {
    pub nodes: Vec<Node>,
    pub words: Vec<Word>,
    /// The term of each sum.
    pub terms: Vec<Id>,
    /// The node of -0, which changes no sum.
    pub nothing: Id,
}

pub(super) fn lower(terms: &Terms<'_>) -> Lowered {
    let (tape, capacity) = (terms.tape, 2 * terms.tape.insts.len());
    let mut lowerer = Lowerer {
        dtype: terms.dtype,
        nodes: Vec::with_capacity(capacity),
        words: vec![],
        users: Vec::with_capacity(capacity),
    };
    let (nothing, mut ids) = (lowerer.constant(lowerer.sign()), Vec::with_capacity(tape.insts.len()));
    for (inst, origin) in tape.insts.iter().zip(terms.origins) {
        ids.push(match *origin {
            Origin::Unused => nothing,
            Origin::Computed => lowerer.instruction(tape, inst, &ids),
            Origin::Word(word) if inst.dtype == DType::Bool => lowerer.word(Word::Mask(word)),
            Origin::Word(word) => lowerer.word(Word::Given(word)),
            Origin::Input(input) => {
                lowerer.push(Action::Read { input, offset: 0, broadcast: terms.inputs[input].broadcast }, &[])
            }
        });
    }
    let terms = terms.sums.iter().map(|term| ids[term.0]).collect();
    Lowered {
        nodes: lowerer.nodes,
        words: lowerer.words.into_iter().map(|(word, _)| word).collect(),
        terms,
        nothing,
    }
}

pub(super) struct Lowerer {
    /// The floats' type.
    pub dtype: DType,
    nodes: Vec<Node>,
    /// Each word, with its node.
    words: Vec<(Word, Id)>,
    /// For each node, the shared ones whose latest operand it is.
    users: Vec<SmallVec<[u32; 4]>>,
}

impl Lowerer {
    /// A node that is not shared.
    pub fn push(&mut self, action: Action, operands: &[Id]) -> Id {
        self.nodes.push(Node::new(action, operands));
        self.users.push(SmallVec::new());
        self.nodes.len() - 1
    }

    pub fn node(&mut self, action: Action, operands: &[Id]) -> Id {
        let (node, latest) =
            (Node::new(action, operands), operands.iter().copied().max().expect("an operand"));
        let same = self.users[latest].iter().map(|&user| user as Id).find(|&user| self.nodes[user] == node);
        same.unwrap_or_else(|| {
            self.users[latest].push(self.nodes.len() as u32);
            self.push(action, operands)
        })
    }

    fn word(&mut self, word: Word) -> Id {
        let same = self.words.iter().find(|(other, _)| *other == word).map(|&(_, id)| id);
        same.unwrap_or_else(|| {
            self.words.push((word, self.nodes.len()));
            self.push(Action::Word(self.words.len() - 1), &[])
        })
    }

    pub fn constant(&mut self, bits: u64) -> Id {
        self.word(Word::Const(bits))
    }

    /// The bits of a constant.
    fn known(&self, id: Id) -> Option<u64> {
        let Action::Word(word) = self.nodes[id].action else { return None };
        let Word::Const(bits) = self.words[word].0 else { return None };
        Some(bits)
    }

    fn sign(&self) -> u64 {
        1 << (8 * self.dtype.size() - 1)
    }

    fn bitwise(&mut self, opcode: Opcode, a: Id, b: Id) -> Id {
        self.node(Action::Binary { opcode, commutes: true }, &[a, b])
    }

    fn with_constant(&mut self, opcode: Opcode, a: Id, bits: u64) -> Id {
        let constant = self.constant(bits);
        self.bitwise(opcode, a, constant)
    }

    /// `ids` has the node of each earlier value of the tape.
    fn instruction(&mut self, tape: &Tape, inst: &Inst, ids: &[Id]) -> Id {
        match inst.op {
            Op::Bitcast(a) => ids[a.0],
            Op::Cast(a) => {
                let one = cast(Scalar::new(true), inst.dtype);
                self.with_constant(Opcode::AND, ids[a.0], one.word())
            }
            Op::Unary(op, a) => self.unary(op, ids[a.0]),
            Op::Binary(op @ (Binary::Shl | Binary::Shr), a, count) => {
                let Op::Const(count) = tape.insts[count.0].op else { unreachable!("a shift by a variable") };
                self.node(Action::Shift { left: op == Binary::Shl, count: count as u8 }, &[ids[a.0]])
            }
            Op::Binary(op, a, b) => self.binary(op, tape.dtype(a), ids[a.0], ids[b.0]),
            Op::Fma(a, b, c) => self.node(Action::Fma, &[ids[a.0], ids[b.0], ids[c.0]]),
            Op::Select(mask, yes, no) => self.node(Action::Select, &[ids[mask.0], ids[yes.0], ids[no.0]]),
            Op::Maths(function, a, b) => spell(self, function, [ids[a.0], ids[b.0]]),
            ref other => unreachable!("{other:?} is not supported"),
        }
    }

    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        let round = |mode| Action::Unary(Opcode::ROUND, Some(mode));
        if let (Unary::Neg, Some(bits)) = (op, self.known(a)) {
            return self.constant(bits ^ self.sign());
        }
        match (op, self.nodes[a]) {
            (Unary::Neg, _) => self.with_constant(Opcode::XOR, a, self.sign()),
            (Unary::Abs, _) => self.with_constant(Opcode::AND, a, self.sign() - 1),
            (Unary::Not, node @ Node { action: Action::Compare(predicate), .. }) => {
                self.node(Action::Compare(predicate.opposite()), &[node.operand(0), node.operand(1)])
            }
            (Unary::Not, _) => self.with_constant(Opcode::XOR, a, u64::MAX),
            (Unary::Sqrt, _) => self.node(Action::Unary(Opcode::SQRT, None), &[a]),
            (Unary::Rint, _) => self.node(round(0), &[a]),
            (Unary::Floor, _) => self.node(round(1), &[a]),
            (Unary::Ceil, _) => self.node(round(2), &[a]),
            (Unary::Trunc, _) => self.node(round(3), &[a]),
            (Unary::Canonical, _) => {
                let (is_nan, nan) =
                    (self.binary(Binary::Ne, self.dtype, a, a), self.constant(nan(self.dtype).word()));
                self.node(Action::Select, &[is_nan, nan, a])
            }
            (Unary::SwapBytes | Unary::CountOnes, _) => unreachable!("{op:?} is not supported"),
        }
    }

    pub fn binary(&mut self, op: Binary, dtype: DType, a: Id, b: Id) -> Id {
        let opcode = || Opcode::binary(op, dtype).expect("a supported operation");
        match op {
            _ if op.compares() => self.node(Action::Compare(Predicate::of(op)), &[a, b]),
            Binary::And => self.bitwise(Opcode::AND, a, b),
            Binary::Or => self.bitwise(Opcode::OR, a, b),
            Binary::Xor => self.bitwise(Opcode::XOR, a, b),
            // Found both ways round and joined, as for a stencil.
            Binary::Min | Binary::Max => {
                let action = Action::Binary { opcode: opcode(), commutes: false };
                let (first, second) = (self.node(action, &[a, b]), self.node(action, &[b, a]));
                let joined = self.bitwise(Opcode::OR, first, second);
                if op == Binary::Min {
                    return joined;
                }
                let differences = self.bitwise(Opcode::XOR, first, second);
                let sign = self.with_constant(Opcode::AND, differences, self.sign());
                self.bitwise(Opcode::XOR, joined, sign)
            }
            _ => self.node(Action::Binary { opcode: opcode(), commutes: op.commutes() }, &[a, b]),
        }
    }
}
