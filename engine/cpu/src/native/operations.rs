//! An instruction of a tape goes in, and the vector instructions that give its bits come out.

use super::emit::Emitter;
use super::x86::{Opcode, Place, Vector};
use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value};
use isofold_types::DType;

/// Whether an instruction can be a member of a loop.
pub(crate) fn supports(tape: &Tape, inst: &Inst) -> bool {
    let (dtype, float) = (inst.dtype, inst.dtype.is_float());
    match inst.op {
        Op::Unary(Unary::Canonical | Unary::SwapBytes | Unary::CountOnes, _) => false,
        Op::Unary(Unary::Not, _) => dtype == DType::Bool,
        Op::Unary(..) | Op::Fma(..) => float || dtype.size() <= 4,
        Op::Binary(Binary::Eq | Binary::Ne, a, _) => tape.dtype(a).size() == 1,
        Op::Binary(Binary::Lt | Binary::Le, a, _) => tape.dtype(a) == DType::U8,
        Op::Binary(op, ..) => Opcode::binary(op, dtype).is_some(),
        Op::Select(condition, ..) => dtype.size() == 1 && !matches!(tape.insts[condition.0].op, Op::Input(_)),
        Op::Cast(a) => {
            let from = tape.dtype(a);
            !from.is_float()
                && from.size() <= dtype.size()
                && dtype.size() <= 4
                && !(float && from == DType::U32)
        }
        _ => false,
    }
}

/// The first three registers are free for use here. `to` may be an operand's, so it is written after the last read.
impl Emitter<'_> {
    pub fn instruction(&mut self, inst: &Inst, to: Vector) {
        match inst.op {
            Op::Unary(op, a) => self.unary(op, inst.dtype, a, to),
            Op::Binary(op, a, b) if op.compares() => self.compare_bytes(op, a, b, to),
            Op::Binary(op @ (Binary::Min | Binary::Max), a, b) if inst.dtype.is_float() => {
                self.extreme(op, a, b, to)
            }
            Op::Binary(op, a, b) => {
                let swap = op.commutes() && matches!(self.known(b), Some(Place::Register(_)));
                let (a, b) = if swap { (b, a) } else { (a, b) };
                self.apply(opcode(op, inst.dtype), to, a, b);
            }
            Op::Fma(a, b, c) => {
                self.load(Opcode::LOAD, 0, a);
                let (b, c) = (self.register(b, 1), self.place(c));
                self.out.vector(Opcode::MUL_ADD, 0, b, c);
                self.out.vector(Opcode::LOAD, to, 0, Place::Register(0));
            }
            // `no ^ (yes ^ no) & -condition`
            Op::Select(condition, yes, no) => {
                self.negate(DType::U8, condition, 2);
                let (no, yes) = (self.register(no, 1), self.place(yes));
                self.out.vector(Opcode::XOR, 0, no, yes);
                self.out.vector(Opcode::AND, 0, 0, Place::Register(2));
                self.out.vector(Opcode::XOR, to, no, Place::Register(0));
            }
            Op::Cast(a) => {
                let (from, size) = (self.body.tape.dtype(a), inst.dtype.size());
                self.load(if from.size() < size { Opcode::widen(from, size) } else { Opcode::LOAD }, to, a);
                if inst.dtype.is_float() {
                    self.out.vector(Opcode::CONVERT, to, 0, Place::Register(to));
                }
            }
            ref other => unreachable!("{other:?} is not supported"),
        }
    }

    /// The sign bit, all the other bits, and 1.
    fn masks(&self) -> [Place; 3] {
        [0, 1, 2].map(|mask| self.constant(self.body.words.len() + mask))
    }

    fn load(&mut self, opcode: Opcode, to: Vector, a: Value) {
        let a = self.place(a);
        self.out.vector(opcode, to, 0, a);
    }

    fn apply(&mut self, opcode: Opcode, to: Vector, a: Value, b: Value) {
        let (a, b) = (self.register(a, 0), self.place(b));
        self.out.vector(opcode, to, a, b);
    }

    fn mask(&mut self, opcode: Opcode, to: Vector, a: Value, mask: Place) {
        let a = self.register(a, 0);
        self.out.vector(opcode, to, a, mask);
    }

    fn negate(&mut self, integers: DType, a: Value, to: Vector) {
        self.out.vector(Opcode::XOR, 0, 0, Place::Register(0));
        let a = self.place(a);
        self.out.vector(opcode(Binary::Sub, integers), to, 0, a);
    }

    fn unary(&mut self, op: Unary, dtype: DType, a: Value, to: Vector) {
        let [sign, magnitude, one] = self.masks();
        match op {
            Unary::Neg if dtype.is_float() => self.mask(Opcode::XOR, to, a, sign),
            Unary::Abs if dtype.is_float() => self.mask(Opcode::AND, to, a, magnitude),
            Unary::Neg => self.negate(dtype, a, to),
            Unary::Abs => self.load(Opcode::abs(dtype.size()), to, a),
            Unary::Not => self.mask(Opcode::XOR, to, a, one),
            Unary::Sqrt => self.load(Opcode::SQRT, to, a),
            _ => {
                let mode =
                    [Unary::Rint, Unary::Floor, Unary::Ceil, Unary::Trunc].iter().position(|&own| own == op);
                self.load(Opcode::ROUND, to, a);
                self.out.bytes.push(mode.expect("a rounding") as u8);
            }
        }
    }

    /// Found both ways round, the two results differ only for zeros and NaNs. Joining their bits keeps a NaN a NaN, and
    /// puts -0 below +0. For the greater, the sign then stays set only if both have it.
    fn extreme(&mut self, op: Binary, a: Value, b: Value, to: Vector) {
        let (opcode, [sign, ..]) = (opcode(op, DType::F32), self.masks());
        let (a, b) = (self.register(a, 0), self.register(b, 1));
        self.out.vector(opcode, 2, a, Place::Register(b));
        self.out.vector(opcode, 1, b, Place::Register(a));
        self.out.vector(Opcode::OR, to, 1, Place::Register(2));
        if op == Binary::Max {
            self.out.vector(Opcode::XOR, 1, 1, Place::Register(2));
            self.out.vector(Opcode::AND, 1, 1, sign);
            self.out.vector(Opcode::XOR, to, to, Place::Register(1));
        }
    }

    /// Clamps a difference to 0 or 1. The comparisons of AVX2 and AVX-512 have nothing in common, and give neither.
    fn compare_bytes(&mut self, op: Binary, a: Value, b: Value, to: Vector) {
        let [.., one] = self.masks();
        match op {
            Binary::Lt => self.apply(Opcode::EXCESS, 0, b, a),
            Binary::Le => self.apply(Opcode::EXCESS, 0, a, b),
            _ => self.apply(opcode(Binary::Xor, DType::U8), 0, a, b),
        }
        self.out.vector(opcode(Binary::Min, DType::U8), to, 0, one);
        if matches!(op, Binary::Eq | Binary::Le) {
            self.out.vector(opcode(Binary::Xor, DType::U8), to, to, one);
        }
    }
}

fn opcode(op: Binary, dtype: DType) -> Opcode {
    Opcode::binary(op, dtype).expect("a supported operation")
}
