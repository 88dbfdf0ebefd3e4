//! A [`Loop`] goes in, and its machine code comes out: a function of the blocks' addresses, the constants, and a range
//! of elements that is whole rounds.

use super::x86::{Address, Assembler, General, Opcode, Place, RAX, RCX, RDI, RDX, RSI, Vector};
use super::{LINE, Loop, MOST_LIVE};
use isofold_graph::tape::Value;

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

pub(super) struct Emitter<'a> {
    pub body: &'a Loop<'a>,
    pub out: Assembler,
    /// The member that each register after the temporaries holds.
    registers: Vec<Option<Value>>,
    /// The register of the first constant. The others follow, as far as there are registers.
    first_constant: Vector,
    /// The first element of the present vector, counted from that of the round.
    element: usize,
}

impl<'a> Emitter<'a> {
    fn new(body: &'a Loop<'a>, wide: bool, first_constant: Vector) -> Self {
        let out = Assembler { bytes: Vec::new(), wide, double: body.size() == 8 };
        Emitter { body, out, registers: Vec::new(), first_constant, element: 0 }
    }

    /// The arguments are in `rdi`, `rsi`, `rdx` and `rcx`, as System V has it.
    fn function(&mut self) {
        let (inputs, blocks) = (self.body.inputs.len(), self.body.inputs.len() + self.body.outputs.len());
        let pointers = POINTERS.map(General).into_iter().take(blocks);
        pointers.clone().skip(SCRATCH_POINTERS).for_each(|register| self.out.push(register));
        pointers.clone().enumerate().for_each(|(block, register)| self.out.mov(register, entry(block)));
        for (number, register) in (0..self.body.words.len() + Loop::MASKS).zip(self.first_constant..16) {
            self.out.vector(Opcode::LOAD, register, 0, stored_constant(number));
        }
        self.out.mov(RAX, Place::Register(RDX.0));
        let start = self.out.open_loop();
        for block in (0..self.body.streams).chain([inputs]) {
            let address = self.address(block, AHEAD);
            self.out.prefetch(address);
        }
        let round = LINE / self.body.size();
        (0..round)
            .step_by(if self.out.wide { round } else { round / 2 })
            .for_each(|element| self.vector(element));
        self.out.close_loop(start, round as u8, RCX);
        pointers.skip(SCRATCH_POINTERS).rev().for_each(|register| self.out.pop(register));
        self.out.leave();
    }

    /// The present vector of a block, or some bytes after it. It is good until the next call.
    fn address(&mut self, block: usize, ahead: i32) -> Address {
        let base = POINTERS.get(block).map_or(RDX, |&register| General(register));
        if base == RDX {
            self.out.mov(RDX, entry(block));
        }
        let scale =
            self.body.inputs.get(block).map_or(self.body.size(), |&input| self.body.tape.dtype(input).size());
        Address { base, scale, offset: (self.element * scale) as i32 + ahead }
    }

    pub fn constant(&self, number: usize) -> Place {
        let register = usize::from(self.first_constant) + number;
        if register < 16 { Place::Register(register as Vector) } else { stored_constant(number) }
    }

    /// Where a value is, unless it is in an input block.
    pub fn known(&self, value: Value) -> Option<Place> {
        let word = self.body.words.iter().position(|&word| word == value).map(|word| self.constant(word));
        let member = self.registers.iter().position(|&member| member == Some(value));
        word.or(member.map(|number| Place::Register(TEMPORARIES + number as Vector)))
    }

    /// Where a value is. It is good until the next call.
    pub fn place(&mut self, value: Value) -> Place {
        self.known(value).unwrap_or_else(|| {
            let block = self.body.inputs.iter().position(|&input| input == value).expect("an input");
            Place::Memory(self.address(block, 0))
        })
    }

    /// A register with a value: its own, or else `temporary`.
    pub fn register(&mut self, value: Value, temporary: Vector) -> Vector {
        match self.place(value) {
            Place::Register(own) => own,
            place => {
                self.out.vector(Opcode::LOAD, temporary, 0, place);
                temporary
            }
        }
    }

    /// Computes every member for one vector of elements.
    fn vector(&mut self, element: usize) {
        let Loop { tape, members, inputs, outputs, .. } = self.body;
        self.element = element;
        for (at, &member) in members.iter().enumerate() {
            let is_needed = |value: &Value| {
                members[at + 1..].iter().any(|later| tape.insts[later.0].op.operands().contains(value))
            };
            let mut after: Vec<_> = self.registers.iter().map(|held| held.filter(is_needed)).collect();
            let free = after.iter().position(Option::is_none).unwrap_or(after.len());
            after.resize(after.len().max(free + 1), None);
            after[free] = Some(member);
            let to = TEMPORARIES + free as Vector;
            self.instruction(&tape.insts[member.0], to);
            self.registers = after;
            if let Some(output) = outputs.iter().position(|&output| output == member) {
                let address = self.address(inputs.len() + output, 0);
                self.out.vector(Opcode::STORE, to, 0, Place::Memory(address));
            }
        }
    }
}

/// Where the address of a block is.
fn entry(block: usize) -> Place {
    Place::Memory(Address { base: RDI, scale: 0, offset: 8 * block as i32 })
}

fn stored_constant(number: usize) -> Place {
    Place::Memory(Address { base: RSI, scale: 0, offset: (LINE * number) as i32 })
}
