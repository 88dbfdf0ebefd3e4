//! A [`Loop`] goes in, and its machine code comes out: a function of the blocks' addresses, the constants, and a range
//! of bytes that is whole cache lines.

use super::x86::{Address, Assembler, General, Opcode, Place, RAX, RCX, RDI, RDX, RSI, Vector};
use super::{LINE, Loop, MOST_LIVE};
use isofold_graph::tape::{Binary, Op, Unary, Value};
use isofold_types::DType;

/// The registers for the addresses of the first blocks. Those of any others are read at each use.
const POINTERS: [u8; 10] = [8, 9, 10, 11, 3, 5, 12, 13, 14, 15];
/// How many of those the caller does not need back.
const SCRATCH_POINTERS: usize = 4;
/// The first vector registers hold nothing from one instruction of the tape to the next.
const TEMPORARIES: Vector = 3;
/// How far ahead the streams and the first output are fetched, in bytes.
const AHEAD: i32 = 2048;

const _: () = assert!(TEMPORARIES as usize + MOST_LIVE <= 16);

pub(super) fn emit(body: &Loop<'_>, wide: bool) -> Vec<u8> {
    // A rehearsal shows which registers are left for constants.
    let mut rehearsal = Emitter::new(body, wide, 16);
    rehearsal.vector(0);
    let mut emitter = Emitter::new(body, wide, TEMPORARIES + rehearsal.registers.len() as Vector);
    emitter.function();
    emitter.out.bytes
}

struct Emitter<'a> {
    body: &'a Loop<'a>,
    out: Assembler,
    /// The member that each register after the temporaries holds.
    registers: Vec<Option<Value>>,
    /// The register of the first constant. The others follow, as far as there are registers.
    first_constant: Vector,
    /// The present vector's place in its cache line.
    offset: i32,
}

impl<'a> Emitter<'a> {
    fn new(body: &'a Loop<'a>, wide: bool, first_constant: Vector) -> Self {
        let out = Assembler { bytes: Vec::new(), wide, double: body.dtype() == DType::F64 };
        Emitter { body, out, registers: Vec::new(), first_constant, offset: 0 }
    }

    /// The arguments are in `rdi`, `rsi`, `rdx` and `rcx`, as System V has it.
    fn function(&mut self) {
        let (inputs, blocks) = (self.body.inputs.len(), self.body.inputs.len() + self.body.outputs.len());
        let pointers = POINTERS.map(General).into_iter().take(blocks);
        pointers.clone().skip(SCRATCH_POINTERS).for_each(|register| self.out.push(register));
        pointers.clone().enumerate().for_each(|(block, register)| self.out.mov(register, entry(block)));
        for (number, register) in (0..self.body.words.len() + Loop::MASKS).zip(self.first_constant..16) {
            self.out.vector(Opcode::Load, register, 0, stored_constant(number));
        }
        self.out.mov(RAX, Place::Register(RDX.0));
        let start = self.out.open_loop();
        for block in (0..self.body.streams).chain([inputs]) {
            let address = self.address(block, AHEAD);
            self.out.prefetch(address);
        }
        (0..LINE as i32).step_by(if self.out.wide { 64 } else { 32 }).for_each(|offset| self.vector(offset));
        self.out.close_loop(start, LINE as u8, RCX);
        pointers.skip(SCRATCH_POINTERS).rev().for_each(|register| self.out.pop(register));
        self.out.leave();
    }

    /// A place in a block. It is good until the next call.
    fn address(&mut self, block: usize, offset: i32) -> Address {
        let base = POINTERS.get(block).map_or(RDX, |&register| General(register));
        if base == RDX {
            self.out.mov(RDX, entry(block));
        }
        Address { base, indexed: true, offset }
    }

    fn constant(&self, number: usize) -> Place {
        let register = usize::from(self.first_constant) + number;
        if register < 16 { Place::Register(register as Vector) } else { stored_constant(number) }
    }

    /// Where a value is, unless it is in an input block.
    fn known(&self, value: Value) -> Option<Place> {
        let word = self.body.words.iter().position(|&word| word == value).map(|word| self.constant(word));
        let member = self.registers.iter().position(|&member| member == Some(value));
        word.or(member.map(|number| Place::Register(TEMPORARIES + number as Vector)))
    }

    /// Where a value is. It is good until the next call.
    fn place(&mut self, value: Value) -> Place {
        self.known(value).unwrap_or_else(|| {
            let block = self.body.inputs.iter().position(|&input| input == value).expect("an input");
            Place::Memory(self.address(block, self.offset))
        })
    }

    /// A register with a value: its own, or else `temporary`.
    fn register(&mut self, value: Value, temporary: Vector) -> Vector {
        match self.place(value) {
            Place::Register(own) => own,
            place => {
                self.out.vector(Opcode::Load, temporary, 0, place);
                temporary
            }
        }
    }

    /// Computes every member for one vector of elements.
    fn vector(&mut self, offset: i32) {
        let Loop { tape, members, inputs, outputs, .. } = self.body;
        self.offset = offset;
        for (at, &member) in members.iter().enumerate() {
            let is_needed = |value: &Value| {
                members[at + 1..].iter().any(|later| tape.insts[later.0].op.operands().contains(value))
            };
            let mut after: Vec<_> = self.registers.iter().map(|held| held.filter(is_needed)).collect();
            let free = after.iter().position(Option::is_none).unwrap_or(after.len());
            after.resize(after.len().max(free + 1), None);
            after[free] = Some(member);
            let to = TEMPORARIES + free as Vector;
            self.instruction(&tape.insts[member.0].op, to);
            self.registers = after;
            if let Some(output) = outputs.iter().position(|&output| output == member) {
                let address = self.address(inputs.len() + output, offset);
                self.out.vector(Opcode::Store, to, 0, Place::Memory(address));
            }
        }
    }

    /// `to` may be an operand's register, so it is written only after the last read.
    fn instruction(&mut self, op: &Op, to: Vector) {
        let [sign, magnitude] = [0, 1].map(|mask| self.constant(self.body.words.len() + mask));
        match *op {
            Op::Unary(op @ (Unary::Neg | Unary::Abs), a) => {
                let (opcode, mask) =
                    if op == Unary::Neg { (Opcode::Xor, sign) } else { (Opcode::And, magnitude) };
                let a = self.register(a, 0);
                self.out.vector(opcode, to, a, mask);
            }
            Op::Unary(op, a) => {
                let a = self.place(a);
                let mode =
                    [Unary::Rint, Unary::Floor, Unary::Ceil, Unary::Trunc].iter().position(|&own| own == op);
                self.out.vector(if mode.is_some() { Opcode::Round } else { Opcode::Sqrt }, to, 0, a);
                self.out.bytes.extend(mode.map(|mode| mode as u8));
            }
            // Found both ways round, the two differ only for zeros and NaNs. Joining their bits keeps a NaN a NaN,
            // and puts -0 below +0. For the greater, the sign then stays set only if both have it.
            Op::Binary(op @ (Binary::Min | Binary::Max), a, b) => {
                let opcode = if op == Binary::Min { Opcode::Min } else { Opcode::Max };
                let (a, b) = (self.register(a, 0), self.register(b, 1));
                self.out.vector(opcode, 2, a, Place::Register(b));
                self.out.vector(opcode, 1, b, Place::Register(a));
                self.out.vector(Opcode::Or, to, 1, Place::Register(2));
                if op == Binary::Max {
                    self.out.vector(Opcode::Xor, 1, 1, Place::Register(2));
                    self.out.vector(Opcode::And, 1, 1, sign);
                    self.out.vector(Opcode::Xor, to, to, Place::Register(1));
                }
            }
            Op::Binary(op, a, b) => {
                let opcode = match op {
                    Binary::Add => Opcode::Add,
                    Binary::Sub => Opcode::Sub,
                    Binary::Mul => Opcode::Mul,
                    Binary::Div => Opcode::Div,
                    _ => unreachable!("{op:?} has no instruction"),
                };
                let swap = op.commutes() && matches!(self.known(b), Some(Place::Register(_)));
                let (a, b) = if swap { (b, a) } else { (a, b) };
                let (a, b) = (self.register(a, 0), self.place(b));
                self.out.vector(opcode, to, a, b);
            }
            Op::Fma(a, b, c) => {
                let a = self.place(a);
                self.out.vector(Opcode::Load, 0, 0, a);
                let (b, c) = (self.register(b, 1), self.place(c));
                self.out.vector(Opcode::MulAdd, 0, b, c);
                self.out.vector(Opcode::Load, to, 0, Place::Register(0));
            }
            _ => unreachable!("{op:?} has no instruction"),
        }
    }
}

/// Where the address of a block is.
fn entry(block: usize) -> Place {
    Place::Memory(Address { base: RDI, indexed: false, offset: 8 * block as i32 })
}

fn stored_constant(number: usize) -> Place {
    Place::Memory(Address { base: RSI, indexed: false, offset: (LINE * number) as i32 })
}
