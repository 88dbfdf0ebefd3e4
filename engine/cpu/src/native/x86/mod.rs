//! The few x86-64 instructions that machine code needs. Instructions go in, and bytes come out.

mod masks;

pub(super) use masks::Predicate;

use Opcode::{Float, Integer};
use isofold_graph::tape::Binary;
use isofold_types::DType;

/// A general register, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct General(pub u8);

pub(super) const RAX: General = General(0);
pub(super) const RCX: General = General(1);
pub(super) const RDX: General = General(2);
pub(super) const RSI: General = General(6);
pub(super) const RDI: General = General(7);

/// A vector register. AVX2 has 16, and AVX-512 has 32.
pub(super) type Vector = u8;

/// `base + offset`, plus `rax * scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub base: General,
    /// 0, 1, 2, 4 or 8.
    pub scale: usize,
    pub offset: i32,
}

/// An instruction's last operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Register(u8),
    Memory(Address),
}

/// An instruction on vectors, with its opcode map in the high byte. AVX2 and AVX-512 share these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opcode {
    /// One that has a form for `f32` and one for `f64`.
    Float(u16),
    Integer(u16),
}

impl Opcode {
    pub const LOAD: Opcode = Float(0x110);
    pub const STORE: Opcode = Float(0x111);
    /// From one register to another.
    pub const MOVE: Opcode = Float(0x128);
    pub const SQRT: Opcode = Float(0x151);
    pub const AND: Opcode = Float(0x154);
    pub const OR: Opcode = Float(0x156);
    pub const XOR: Opcode = Float(0x157);
    /// From `i32` to `f32`.
    pub const CONVERT: Opcode = Float(0x15B);
    /// `to = first * to + second`
    pub const MUL_ADD: Opcode = Float(0x2A8);
    /// A byte follows, which says how.
    pub const ROUND: Opcode = Float(0x308);
    /// The difference of unsigned bytes, or 0 if that is negative.
    pub const EXCESS: Opcode = Integer(0x1D8);

    /// The instruction for `op`, if there is one. A float's `Min` and `Max` give the second operand unless the first
    /// is strictly less, or greater.
    pub fn binary(op: Binary, dtype: DType) -> Option<Opcode> {
        let (float, [bytes, halves, words]) = match (op, dtype.is_signed()) {
            (Binary::Add, _) => (0x158, [0x1FC, 0x1FD, 0x1FE]),
            (Binary::Sub, _) => (0x15C, [0x1F8, 0x1F9, 0x1FA]),
            (Binary::Mul, _) => (0x159, [0, 0x1D5, 0x240]),
            (Binary::Div, _) => (0x15E, [0; 3]),
            (Binary::Min, true) => (0x15D, [0x238, 0x1EA, 0x239]),
            (Binary::Min, false) => (0x15D, [0x1DA, 0x23A, 0x23B]),
            (Binary::Max, true) => (0x15F, [0x23C, 0x1EE, 0x23D]),
            (Binary::Max, false) => (0x15F, [0x1DE, 0x23E, 0x23F]),
            (Binary::And, _) => (0, [0x1DB; 3]),
            (Binary::Or, _) => (0, [0x1EB; 3]),
            (Binary::Xor, _) => (0, [0x1EF; 3]),
            _ => return None,
        };
        let longs = match op {
            Binary::Add => 0x1D4,
            Binary::Sub => 0x1FB,
            _ => 0,
        };
        let opcode = if dtype.is_float() {
            Float(float)
        } else {
            Integer([bytes, halves, words, longs][dtype.size().ilog2() as usize])
        };
        (!matches!(opcode, Float(0) | Integer(0))).then_some(opcode)
    }

    /// A multiplication and addition that overwrites its first operand. `order` says which each is: 2 for the addend.
    pub fn mul_add(order: [usize; 3]) -> Opcode {
        match order {
            [2, _, _] => Float(0x2B8),
            [_, 2, _] => Float(0x298),
            _ => Opcode::MUL_ADD,
        }
    }

    /// The magnitude of signed integers of 4 bytes or fewer.
    pub fn abs(size: usize) -> Opcode {
        Integer(0x21C + size.ilog2() as u16)
    }

    /// Loads narrower integers as ones of 2 or 4 bytes.
    pub fn widen(from: DType, size: usize) -> Opcode {
        let sizes = if from.size() == 1 { size as u16 / 4 } else { 3 };
        Integer(sizes + if from.is_signed() { 0x220 } else { 0x230 })
    }
}

pub(super) struct Assembler {
    pub bytes: Vec<u8>,
    /// Whether vectors are those of AVX-512, and not AVX2.
    pub wide: bool,
    /// Whether their elements have 8 bytes.
    pub double: bool,
}

impl Place {
    /// The bits that a prefix adds to its register's number.
    fn extension(self) -> u8 {
        match self {
            Place::Register(number) | Place::Memory(Address { base: General(number), .. }) => number >> 3,
        }
    }
}

impl Assembler {
    /// `to = first op second`. An instruction of one operand has 0 as `first`.
    pub fn vector(&mut self, opcode: Opcode, to: Vector, first: Vector, second: Place) {
        let (Float(number) | Integer(number)) = opcode;
        let prefix = if number >> 8 == 1 && opcode == Float(number) { u8::from(self.double) } else { 1 };
        let number = number + u16::from(opcode == Opcode::ROUND && self.double);
        self.encode(number, prefix, self.double, to, first, second);
    }

    /// `prefix` is the code of the old prefix: none, `66`, `F3` or `F2`. `long` is the bit that the manuals call W.
    fn encode(&mut self, number: u16, prefix: u8, long: bool, to: Vector, first: Vector, second: Place) {
        let [map, code] = number.to_be_bytes();
        let registers = !((to >> 3 & 1) << 7 | second.extension() << 5) & 0xE0 | map;
        let form = u8::from(long) << 7 | (!first & 15) << 3 | 4 | prefix;
        if self.wide {
            self.bytes.extend([0x62, registers | !to & 0x10, form, 0x40 | (!first & 0x10) >> 1, code]);
        } else {
            self.bytes.extend([0xC4, registers, form, code]);
        }
        // AVX-512 would scale a short offset.
        self.operands(to, second, !self.wide);
    }

    pub fn registers(&self) -> Vector {
        if self.wide { 32 } else { 16 }
    }

    pub fn vector_bytes(&self) -> usize {
        if self.wide { 64 } else { 32 }
    }

    /// Shifts each element, with zeros coming in.
    pub fn shift(&mut self, left: bool, to: Vector, from: Vector, count: u8) {
        self.vector(
            Integer(0x172 + u16::from(self.double)),
            if left { 6 } else { 2 },
            to,
            Place::Register(from),
        );
        self.bytes.push(count);
    }

    /// The ModRM byte, and what follows from it.
    fn operands(&mut self, register: u8, place: Place, may_be_short: bool) {
        let register = (register & 7) << 3;
        match place {
            Place::Register(other) => self.bytes.push(0xC0 | register | other & 7),
            Place::Memory(Address { base, scale, offset }) => {
                let short = offset == 0 || may_be_short && i8::try_from(offset).is_ok();
                let mode = if short { 0x40 } else { 0x80 } | register;
                if scale == 0 && base.0 & 7 != 4 {
                    self.bytes.push(mode | base.0 & 7);
                } else {
                    let index = scale.checked_ilog2().map_or(0x20, |shift| (shift as u8) << 6);
                    self.bytes.extend([mode | 4, index | base.0 & 7]);
                }
                if short { self.bytes.push(offset as u8) } else { self.bytes.extend(offset.to_le_bytes()) }
            }
        }
    }

    fn general(&mut self, opcode: &[u8], register: u8, place: Place) {
        self.bytes.push(0x48 | (register >> 3) << 2 | place.extension());
        self.bytes.extend(opcode);
        self.operands(register, place, true);
    }

    pub fn mov(&mut self, to: General, from: Place) {
        self.general(&[0x8B], to.0, from);
    }

    pub fn set(&mut self, to: General, value: i32) {
        self.general(&[0xC7], 0, Place::Register(to.0));
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn add(&mut self, to: General, value: i32) {
        self.general(&[0x81], 0, Place::Register(to.0));
        self.bytes.extend(value.to_le_bytes());
    }

    /// Into the first-level cache if `near`, and otherwise the second.
    pub fn prefetch(&mut self, near: bool, address: Address) {
        self.general(&[0x0F, 0x18], if near { 1 } else { 2 }, Place::Memory(address));
    }

    pub fn push(&mut self, register: General) {
        self.bytes.extend([0x40 | register.0 >> 3, 0x50 | register.0 & 7]);
    }

    pub fn pop(&mut self, register: General) {
        self.bytes.extend([0x40 | register.0 >> 3, 0x58 | register.0 & 7]);
    }

    /// Starts a loop at a cache line, and returns its place.
    pub fn open_loop(&mut self) -> usize {
        const NOP: u8 = 0x90;
        self.bytes.resize(self.bytes.len().next_multiple_of(64), NOP);
        self.bytes.len()
    }

    /// Adds `step` to `counter`, and goes back to `start` if that is still below `end`.
    pub fn close_loop(&mut self, start: usize, counter: General, step: i32, end: Place) {
        self.add(counter, step);
        self.general(&[0x3B], counter.0, end);
        let distance = start as i32 - (self.bytes.len() + 6) as i32;
        self.bytes.extend([0x0F, 0x82].into_iter().chain(distance.to_le_bytes()));
    }

    pub fn jump(&mut self, to: usize) {
        let distance = to as i32 - (self.bytes.len() + 5) as i32;
        self.bytes.extend([0xE9].into_iter().chain(distance.to_le_bytes()));
    }

    /// Makes this the target of the jump that ends at `from`.
    pub fn land(&mut self, from: usize) {
        let distance = (self.bytes.len() - from) as i32;
        self.bytes[from - 4..from].copy_from_slice(&distance.to_le_bytes());
    }

    /// `vzeroupper`, and `call`.
    pub fn call(&mut self, function: General) {
        self.bytes.extend([0xC5, 0xF8, 0x77]);
        self.general(&[0xFF], 2, Place::Register(function.0));
    }

    /// `vzeroupper`, and `ret`.
    pub fn leave(&mut self) {
        self.bytes.extend([0xC5, 0xF8, 0x77, 0xC3]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// GNU's disassembler reads these bytes as the comments say. No other test sees AVX-512 on a machine without it.
    #[test]
    fn both_kinds_of_vector_are_encoded() {
        let encode = |wide, double, opcode, second| {
            let mut assembler = Assembler { bytes: vec![], wide, double };
            assembler.vector(opcode, 9, 3, second);
            assembler.bytes
        };
        let memory = Place::Memory(Address { base: General(13), scale: 1, offset: 32 });
        let sub = Opcode::binary(Binary::Sub, DType::F32).unwrap();
        // vsubps ymm9, ymm3, [r13 + rax + 32]
        assert_eq!(encode(false, false, sub, memory), [0xC4, 0x41, 0x64, 0x5C, 0x4C, 0x05, 32]);
        // vsubps zmm9, zmm3, [r13 + rax + 32]
        assert_eq!(encode(true, false, sub, memory), [0x62, 0x51, 0x64, 0x48, 0x5C, 0x8C, 0x05, 32, 0, 0, 0]);
        // vfmadd213pd zmm9, zmm3, zmm2
        assert_eq!(
            encode(true, true, Opcode::MUL_ADD, Place::Register(2)),
            [0x62, 0x72, 0xE5, 0x48, 0xA8, 0xCA]
        );
    }
}
