//! The few x86-64 instructions that a [`Routine`](super::Routine) needs. Instructions go in, and bytes come out.

/// A general register, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct General(pub u8);

pub(super) const RAX: General = General(0);
pub(super) const RCX: General = General(1);
pub(super) const RDX: General = General(2);
pub(super) const RSI: General = General(6);
pub(super) const RDI: General = General(7);

/// One of the first 16 vector registers.
pub(super) type Vector = u8;

/// `base + offset`, plus `rax` if `indexed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub base: General,
    pub indexed: bool,
    pub offset: i32,
}

/// An instruction's last operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Register(u8),
    Memory(Address),
}

/// The opcode of an instruction on vectors of floats, with its map in the high byte. AVX2 and AVX-512 share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opcode {
    Load = 0x110,
    Store = 0x111,
    Sqrt = 0x151,
    And = 0x154,
    Or = 0x156,
    Xor = 0x157,
    Add = 0x158,
    Mul = 0x159,
    Sub = 0x15C,
    /// The first if it is less than the second, and otherwise the second.
    Min = 0x15D,
    Div = 0x15E,
    /// The first if it is greater than the second, and otherwise the second.
    Max = 0x15F,
    /// `to = first * to + second`
    MulAdd = 0x2A8,
    /// A byte follows, which says how.
    Round = 0x308,
}

pub(super) struct Assembler {
    pub bytes: Vec<u8>,
    /// Whether vectors are those of AVX-512, and not AVX2.
    pub wide: bool,
    /// Whether their elements are `f64`, and not `f32`.
    pub double: bool,
}

impl Place {
    /// The bit that a prefix adds to its register's number.
    fn extension(self) -> u8 {
        match self {
            Place::Register(number) | Place::Memory(Address { base: General(number), .. }) => number >> 3,
        }
    }
}

impl Assembler {
    /// `to = first op second`. An instruction of one operand has 0 as `first`.
    pub fn vector(&mut self, opcode: Opcode, to: Vector, first: Vector, second: Place) {
        let ([map, code], double) = ((opcode as u16).to_be_bytes(), u8::from(self.double));
        let registers = !((to >> 3) << 7 | second.extension() << 5) & 0xE0 | map;
        let form = double << 7 | (!first & 15) << 3 | 4 | if map == 1 { double } else { 1 };
        if self.wide {
            self.bytes.extend([0x62, registers | 0x10, form, 0x48]);
        } else {
            self.bytes.extend([0xC4, registers, form]);
        }
        self.bytes.push(if opcode == Opcode::Round { code + double } else { code });
        // AVX-512 would scale a short offset.
        self.operands(to, second, !self.wide);
    }

    /// The ModRM byte, and what follows from it.
    fn operands(&mut self, register: u8, place: Place, may_be_short: bool) {
        let register = (register & 7) << 3;
        match place {
            Place::Register(other) => self.bytes.push(0xC0 | register | other & 7),
            Place::Memory(Address { base, indexed, offset }) => {
                let short = offset == 0 || may_be_short && i8::try_from(offset).is_ok();
                let index = if indexed { 0 } else { 0x20 };
                self.bytes.extend([if short { 0x44 } else { 0x84 } | register, index | base.0 & 7]);
                self.bytes.extend(&offset.to_le_bytes()[..if short { 1 } else { 4 }]);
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

    pub fn prefetch(&mut self, address: Address) {
        self.general(&[0x0F, 0x18], 1, Place::Memory(address));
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

    /// Adds `step` to `rax`, and goes back to `start` if that is still below `end`.
    pub fn close_loop(&mut self, start: usize, step: u8, end: General) {
        self.general(&[0x83], 0, Place::Register(RAX.0));
        self.bytes.push(step);
        self.general(&[0x3B], RAX.0, Place::Register(end.0));
        let distance = start as i32 - (self.bytes.len() + 6) as i32;
        self.bytes.extend([0x0F, 0x82].into_iter().chain(distance.to_le_bytes()));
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
        let memory = Place::Memory(Address { base: General(13), indexed: true, offset: 32 });
        // vsubps ymm9, ymm3, [r13 + rax + 32]
        assert_eq!(encode(false, false, Opcode::Sub, memory), [0xC4, 0x41, 0x64, 0x5C, 0x4C, 0x05, 32]);
        // vsubps zmm9, zmm3, [r13 + rax + 32]
        assert_eq!(
            encode(true, false, Opcode::Sub, memory),
            [0x62, 0x51, 0x64, 0x48, 0x5C, 0x8C, 0x05, 32, 0, 0, 0]
        );
        // vfmadd213pd zmm9, zmm3, zmm2
        assert_eq!(
            encode(true, true, Opcode::MulAdd, Place::Register(2)),
            [0x62, 0x72, 0xE5, 0x48, 0xA8, 0xCA]
        );
    }
}
