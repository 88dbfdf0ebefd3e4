//! The instructions that AVX2 and AVX-512 spell differently: those on masks, and broadcasts. Each goes in, and bytes
//! come out.
//!
//! A mask is a vector on both, so AVX-512's own mask register `k1` holds nothing from one instruction to the next.

use super::{Assembler, Opcode, Place, Vector};
use isofold_graph::tape::Binary;

const K1: u8 = 1;

/// How floats are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::native) struct Predicate(u8);

impl Predicate {
    pub fn of(op: Binary) -> Predicate {
        Predicate(match op {
            Binary::Eq => 0,
            Binary::Lt => 1,
            Binary::Le => 2,
            Binary::Ne => 4,
            _ => unreachable!("{op:?} is no comparison"),
        })
    }

    /// The one that holds exactly where this does not, NaNs included.
    pub fn opposite(self) -> Predicate {
        Predicate(self.0 ^ 4)
    }
}

impl Assembler {
    /// Fills a vector with one element from memory.
    pub fn broadcast(&mut self, to: Vector, from: Place) {
        self.encode(0x218 + u16::from(self.double), 1, self.wide && self.double, to, 0, from);
    }

    pub fn compare(&mut self, predicate: Predicate, to: Vector, first: Vector, second: Place) {
        self.vector(Opcode::Float(0x1C2), if self.wide { K1 } else { to }, first, second);
        self.bytes.push(predicate.0);
        if self.wide {
            self.encode(0x238, 2, self.double, to, 0, Place::Register(K1));
        }
    }

    /// A select on AVX2.
    pub fn blend(&mut self, to: Vector, mask: Vector, yes: Place, no: Vector) {
        self.encode(0x34A + u16::from(self.double), 1, false, to, no, yes);
        self.bytes.push(mask << 4);
    }

    /// A select on AVX-512, which overwrites its first operand. `order` says which each is: 0 for the mask, 1 for the
    /// value where that is set, and 2 for the other.
    pub fn select(&mut self, order: [usize; 3], first: Vector, second: Vector, third: Place) {
        let mut truths = [0; 3];
        order.into_iter().zip([0xF0, 0xCC, 0xAA]).for_each(|(operand, truth)| truths[operand] = truth);
        let [mask, yes, no]: [u8; 3] = truths;
        self.vector(Opcode::Integer(0x325), first, second, third);
        self.bytes.push(mask & yes | !mask & no);
    }

    /// Jumps if any lane is set, to where [`land`](Self::land) will say. Returns the end of the jump.
    pub fn jump_if_any(&mut self, mask: Vector) -> usize {
        if self.wide {
            // `vptestm`, and `kortestw k1, k1`.
            self.vector(Opcode::Integer(0x227), K1, mask, Place::Register(mask));
            self.bytes.extend([0xC5, 0xF8, 0x98, 0xC9]);
        } else {
            self.encode(0x20E + u16::from(self.double), 1, false, mask, 0, Place::Register(mask));
        }
        self.bytes.extend([0x0F, 0x85, 0, 0, 0, 0]);
        self.bytes.len()
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Address, RSI};
    use super::*;

    /// GNU's assembler gives these bytes for the comments. No other test sees AVX-512 on a machine without it.
    #[test]
    fn the_upper_registers_and_masks_of_avx512_are_encoded() {
        let encode = |emit: &dyn Fn(&mut Assembler)| {
            let mut assembler = Assembler { bytes: vec![], wide: true, double: true };
            emit(&mut assembler);
            assembler.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        };
        let memory = Place::Memory(Address { base: RSI, scale: 0, offset: 4100 });
        // vbroadcastsd zmm25, [rsi + 4100]
        assert_eq!(encode(&|out| out.broadcast(25, memory)), "6262fd48198e04100000");
        // vcmpnltpd k1, zmm17, zmm30; vpmovm2q zmm20, k1
        assert_eq!(
            encode(&|out| out.compare(Predicate::of(Binary::Lt).opposite(), 20, 17, Place::Register(30))),
            "6291f540c2ce0562e2fe4838e1"
        );
        // vpternlogq zmm16, zmm9, zmm23, 0xCA
        assert_eq!(encode(&|out| out.select([0, 1, 2], 16, 9, Place::Register(23))), "62a3b54825c7ca");
        // vpsllq zmm27, zmm18, 52
        assert_eq!(encode(&|out| out.shift(true, 27, 18, 52)), "62b1a54073f234");
        // vfmadd231pd zmm31, zmm24, [rsi + 4100]
        assert_eq!(
            encode(&|out| out.vector(Opcode::mul_add([2, 0, 1]), 31, 24, memory)),
            "6262bd40b8be04100000"
        );
        // vptestmq k1, zmm19, zmm19; kortestw k1, k1; jnz
        assert_eq!(encode(&|out| _ = out.jump_if_any(19)), "62b2e54027cbc5f898c90f8500000000");
    }
}
