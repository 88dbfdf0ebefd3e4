//! A [`Loop`] goes in, and its machine code comes out: a function of the blocks' addresses, the constants, and a range
//! of elements that is whole rounds. After the blocks comes one more address, whose elements are only fetched.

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

/// The code, and the elements of a round: a power of two.
pub(super) fn emit(body: &Loop<'_>, wide: bool) -> (Vec<u8>, usize) {
    // A rehearsal shows how many registers a vector needs.
    let mut rehearsal = Emitter::new(body, wide, 1, 16);
    rehearsal.vectors(0);
    let live = rehearsal.registers.len();
    let ways = if 2 * live <= MOST_LIVE { 2 } else { 1 };
    let mut emitter = Emitter::new(body, wide, ways, TEMPORARIES + (live * ways) as Vector);
    let round = (ways * emitter.lanes()).max(LINE / body.size());
    emitter.function(round);
    (emitter.out.bytes, round)
}

pub(super) struct Emitter<'a> {
    pub body: &'a Loop<'a>,
    pub out: Assembler,
    /// How many vectors are computed side by side, so that one need not wait for its last instruction.
    ways: usize,
    /// The member that each register of a way holds.
    registers: Vec<Option<Value>>,
    /// The register of the first constant. The others follow, as far as there are registers.
    first_constant: Vector,
    /// The first element of the present vector, counted from that of the round.
    element: usize,
    /// The block whose address was read last.
    in_rdx: Option<usize>,
}

impl<'a> Emitter<'a> {
    fn new(body: &'a Loop<'a>, wide: bool, ways: usize, first_constant: Vector) -> Self {
        let out = Assembler { bytes: Vec::new(), wide, double: body.size() == 8 };
        Emitter { body, out, registers: Vec::new(), ways, first_constant, element: 0, in_rdx: None }
    }

    /// The arguments are in `rdi`, `rsi`, `rdx` and `rcx`, as System V has it.
    fn function(&mut self, round: usize) {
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
            for element in (0..round).step_by(LINE / self.size(block)) {
                self.element = element;
                let address = self.address(block);
                self.out.prefetch(true, Address { offset: address.offset + AHEAD, ..address });
            }
        }
        self.in_rdx = None;
        self.out.mov(RDX, entry(blocks));
        for offset in (0..round * self.body.size()).step_by(LINE) {
            self.out.prefetch(false, Address { base: RDX, scale: self.body.size(), offset: offset as i32 });
        }
        (0..round).step_by(self.ways * self.lanes()).for_each(|first| self.vectors(first));
        self.out.close_loop(start, RAX, round as i32, Place::Register(RCX.0));
        pointers.skip(SCRATCH_POINTERS).rev().for_each(|register| self.out.pop(register));
        self.out.leave();
    }

    fn lanes(&self) -> usize {
        self.out.vector_bytes() / self.body.size()
    }

    fn size(&self, block: usize) -> usize {
        self.body.inputs.get(block).map_or(self.body.size(), |&input| self.body.tape.dtype(input).size())
    }

    /// The present vector of a block. It is good until the next call.
    fn address(&mut self, block: usize) -> Address {
        let base = POINTERS.get(block).map_or(RDX, |&register| General(register));
        if base == RDX && self.in_rdx.replace(block) != Some(block) {
            self.out.mov(RDX, entry(block));
        }
        Address { base, scale: self.size(block), offset: (self.element * self.size(block)) as i32 }
    }

    /// The present vector's register of a number.
    fn own(&self, number: usize) -> Vector {
        TEMPORARIES + (number * self.ways + self.element / self.lanes() % self.ways) as Vector
    }

    pub fn constant(&self, number: usize) -> Place {
        let register = usize::from(self.first_constant) + number;
        if register < 16 { Place::Register(register as Vector) } else { stored_constant(number) }
    }

    /// Where a value is, unless it is in an input block.
    pub fn known(&self, value: Value) -> Option<Place> {
        let word = self.body.words.iter().position(|&word| word == value).map(|word| self.constant(word));
        let member = self.registers.iter().position(|&member| member == Some(value));
        word.or(member.map(|number| Place::Register(self.own(number))))
    }

    /// Where a value is. It is good until the next call.
    pub fn place(&mut self, value: Value) -> Place {
        self.known(value).unwrap_or_else(|| {
            let block = self.body.inputs.iter().position(|&input| input == value).expect("an input");
            Place::Memory(self.address(block))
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

    /// Computes every member for a vector of each way, from the element `first` on.
    fn vectors(&mut self, first: usize) {
        let Loop { tape, members, inputs, outputs, .. } = self.body;
        for (at, &member) in members.iter().enumerate() {
            let is_needed = |value: &Value| {
                members[at + 1..].iter().any(|later| tape.insts[later.0].op.operands().contains(value))
            };
            let mut after: Vec<_> = self.registers.iter().map(|held| held.filter(is_needed)).collect();
            let free = after.iter().position(Option::is_none).unwrap_or(after.len());
            after.resize(after.len().max(free + 1), None);
            after[free] = Some(member);
            for way in 0..self.ways {
                self.element = first + way * self.lanes();
                let to = self.own(free);
                self.instruction(&tape.insts[member.0], to);
                if let Some(output) = outputs.iter().position(|&output| output == member) {
                    let address = self.address(inputs.len() + output);
                    self.out.vector(Opcode::STORE, to, 0, Place::Memory(address));
                }
            }
            self.registers = after;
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
