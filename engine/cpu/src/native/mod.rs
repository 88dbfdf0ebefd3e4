//! Float arithmetic as machine code. Instructions of a tape go in, and a loop over blocks comes out.
//!
//! It does what chains do, without their cost for each link, and with any number of results. Where there is no
//! encoder for the instruction set, or the system allows no new code, chains serve instead.

mod emit;
mod routine;
mod x86;

pub(crate) use routine::Routine;

use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value};
use isofold_types::DType;

/// The bytes of each block that one round of a loop takes.
const LINE: usize = 64;
/// The most members of a loop that may be waiting for a use at once. Each takes a register.
pub(crate) const MOST_LIVE: usize = 13;

/// Whether an instruction can be a member of a loop.
pub(crate) fn supports(inst: &Inst) -> bool {
    use {Binary::*, Unary::*};
    inst.dtype.is_float()
        && matches!(
            inst.op,
            Op::Unary(Neg | Abs | Sqrt | Floor | Ceil | Trunc | Rint, _)
                | Op::Binary(Add | Sub | Mul | Div | Min | Max, ..)
                | Op::Fma(..)
        )
}

/// Instructions of one type that run together.
pub(crate) struct Loop<'a> {
    pub tape: &'a Tape,
    /// In order.
    pub members: &'a [Value],
    /// The blocks that they read.
    pub inputs: Vec<Value>,
    /// How many of the first inputs come from memory, and so are worth fetching early.
    pub streams: usize,
    /// The words that they read.
    pub words: Vec<Value>,
    /// The members that are stored.
    pub outputs: Vec<Value>,
}

impl Loop<'_> {
    /// The constants after the words: the sign bit, and all the other bits.
    const MASKS: usize = 2;

    fn dtype(&self) -> DType {
        self.tape.dtype(self.members[0])
    }
}
