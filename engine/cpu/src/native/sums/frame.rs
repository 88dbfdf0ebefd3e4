//! The working memory of one thread's code, and where each thing lies in it, in bytes.

use super::unroll::WAYS;
use crate::native::LINE;
use crate::native::x86::{Address, Place, RSI};
use isofold_graph::plan::LANES;
use isofold_simd::Block;

/// The first byte of each row that the loop visits, and the end of the last.
pub(super) const START: usize = 0;
pub(super) const END: usize = 8;
/// The address at which the table's steps end.
pub(super) const LAST: usize = 16;
/// The function that mends, and its first argument.
pub(super) const MENDER: usize = 24;
pub(super) const SUMMER: usize = 32;
/// The mask of the real elements in a line's last row.
pub(super) const REAL: usize = LINE;
/// The two arguments of a maths function, and then its result: `HELD` bytes of each.
pub(super) const ARGUMENTS: usize = REAL + 8 * LANES;
pub(super) const HELD: usize = WAYS * LINE;
/// The registers, while a function mends.
pub(super) const SAVED: usize = ARGUMENTS + 3 * HELD;
/// The words, 8 bytes apart. The vectors that have lost their registers follow.
pub(super) const WORDS: usize = SAVED + 32 * LINE;

/// A byte of the frame, to the code.
pub(super) fn at(offset: usize) -> Place {
    Place::Memory(Address { base: RSI, scale: 0, offset: offset as i32 })
}

/// One thread's state for a [`Summer`](super::Summer).
#[derive(Default)]
pub(crate) struct Frame {
    pub(super) bytes: Block,
    /// For each input, the address of each step of the tile.
    pub(super) table: Vec<[usize; super::STEPS]>,
    /// For each input, room for a step that ends too near the end of its buffer to be read in whole vectors.
    pub(super) padded: Vec<Block>,
}
