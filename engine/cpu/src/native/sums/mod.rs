//! The terms of a pass's float sums, and the first two levels of their trees, as one loop of machine code. A tape
//! goes in, and a [`Summer`] comes out.
//!
//! The loop takes a *step* of four rows of a tile. For one vector of lanes, it computes each instruction for all four
//! rows side by side, adds the four terms of each sum pairwise, and stores the one result. So a term is never stored,
//! and whatever is the same in several rows is computed once.

mod frame;
mod function;
mod lower;
mod maths;
mod node;
mod registers;
mod summer;
mod unroll;

pub(crate) use frame::Frame;
pub(crate) use lower::supports;
pub(crate) use summer::Summer;

use isofold_graph::plan::{LANES, ROWS};
use isofold_graph::tape::{Tape, Value};
use isofold_types::DType;

/// The rows of a step. Four chains of operations keep a core's units busy, and AVX2 has no registers for more.
pub(crate) const STEP_ROWS: usize = 4;
/// The elements of a step.
pub(crate) const STEP: usize = STEP_ROWS * LANES;
/// The steps of a tile.
pub(crate) const STEPS: usize = ROWS / STEP_ROWS;

/// Where an input's elements lie in a tile, counted in elements from the first.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// The start of each row of a step, from that of the step.
    pub rows: [i32; STEP_ROWS],
    /// The start of each step.
    pub steps: [i32; STEPS],
    /// Whether a row is one value, and not adjacent ones.
    pub broadcast: bool,
}

impl Layout {
    /// That of adjacent elements.
    pub fn dense() -> Layout {
        Layout {
            rows: std::array::from_fn(|row| (row * LANES) as i32),
            steps: std::array::from_fn(|step| (step * STEP) as i32),
            broadcast: false,
        }
    }

    /// Whether a step's rows follow each other in memory.
    fn is_stream(&self) -> bool {
        !self.broadcast && self.rows == Layout::dense().rows
    }
}

/// How the code gets a value of the tape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Unused,
    Computed,
    /// It is the word with this number.
    Word(usize),
    /// It is read from the input with this number. A bool comes as an integer with all its bits alike.
    Input(usize),
}

/// What to sum.
pub(crate) struct Terms<'a> {
    pub tape: &'a Tape,
    /// That of each value of the tape.
    pub origins: &'a [Origin],
    /// The term of each sum.
    pub sums: &'a [Value],
    /// Their type. Every value that is used has its size, or is a bool.
    pub dtype: DType,
    pub inputs: Vec<Layout>,
    /// The elements of a line.
    pub len: usize,
}
