//! Arithmetic as machine code. Instructions of a tape go in, and a loop over blocks comes out.
//!
//! It does what chains do, without their cost for each link, with any number of results, and for integers too.
//! [`sums`] is its counterpart for the sums of a pass. Where there is no encoder for the instruction set, or the system allows no new code, chains and kernels serve.

mod emit;
mod operations;
mod routine;
pub(crate) mod sums;
mod x86;

pub(crate) use operations::supports;
pub(crate) use routine::Routine;

use isofold_graph::tape::{Tape, Value};
use memmap2::{Mmap, MmapOptions};

/// The bytes of a cache line, and of the widest vector.
const LINE: usize = 64;
/// The most members of a loop that may be waiting for a use at once. Each takes a register.
pub(crate) const MOST_LIVE: usize = 13;

/// Code that can be run, unless the system allows none. It is never writable while it is executable.
fn executable(bytes: &[u8]) -> Option<Mmap> {
    let mut code = MmapOptions::new().len(bytes.len()).populate().map_anon().ok()?;
    code.copy_from_slice(bytes);
    code.make_exec().ok()
}

/// Instructions that run together. Their results have one size.
pub(crate) struct Loop<'a> {
    pub tape: &'a Tape,
    /// In order.
    pub members: &'a [Value],
    /// The blocks that they read. Those of casts may be narrower.
    pub inputs: Vec<Value>,
    /// How many of the first inputs come from memory, and so are worth fetching early.
    pub streams: usize,
    /// The words that they read.
    pub words: Vec<Value>,
    /// The members that are stored.
    pub outputs: Vec<Value>,
}

impl Loop<'_> {
    /// The constants after the words: the sign bit, all the other bits, and 1.
    const MASKS: usize = 3;

    fn size(&self) -> usize {
        self.tape.dtype(self.members[0]).size()
    }
}
