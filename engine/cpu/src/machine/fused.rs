//! A step that is machine code. Blocks go in, and several come out at once.

use super::code::Operand;
use super::{Blocks, Few};
use crate::native::Routine;
use isofold_simd::Block;
use smallvec::SmallVec;
use std::fmt;

/// Fills slots that none of its operands is in.
pub(super) struct Fused {
    pub routine: Routine,
    /// Its number among the code's routines.
    pub number: usize,
    /// How many instructions of the tape it stands for.
    pub members: usize,
    pub operands: Vec<Operand>,
    /// The numbers of the words that it reads.
    pub words: Vec<usize>,
    /// Each slot, with the output that is its only use. If that has a room, the block goes there instead.
    pub results: Vec<(usize, Option<usize>)>,
}

impl Fused {
    /// `own` has the slot of each result.
    pub fn run(
        &self,
        blocks: &Blocks<'_>,
        constants: &[u8],
        soon: Option<usize>,
        scratch: &mut Block,
        own: &mut [Block],
        rooms: &mut [Option<&mut [u8]>],
    ) {
        let (mut inputs, mut outputs) = (SmallVec::<[&[u8]; 32]>::new(), Few::<&mut [u8]>::new());
        self.operands.iter().for_each(|&operand| inputs.push(blocks.get(operand)));
        own.iter_mut().for_each(|own| outputs.push(own));
        for (number, room) in rooms.iter_mut().enumerate() {
            if let Some(room) = room
                && let Some(result) = self.results.iter().position(|&(_, output)| output == Some(number))
            {
                outputs[result] = room;
            }
        }
        self.routine.run(&inputs, constants, blocks.len, soon, scratch, &mut outputs);
    }
}

impl fmt::Display for Fused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results = super::code::list(&self.results, ", ", |(slot, _)| format!("s{slot}"));
        let operands = super::code::list(&self.operands, ", ", Operand::to_string);
        write!(f, "{results} = machine code for {} operations on {operands}", self.members)
    }
}
