//! A plan: the passes over memory that compute a program's results for arguments of given layouts.
//!
//! This is all that a back end sees. [`reference`] runs a plan one element at a time, and so defines it.

mod exact;
pub(crate) mod print;
pub mod reference;

pub use exact::Exact;

use crate::tape::{Binary, Detached, Isolated, Tape};
use isofold_types::{DType, Scalar};
use std::io;

/// The rows of a tile. Rows are combined first.
pub const ROWS: usize = 32;
/// The lanes of a tile. Lanes are combined second, and then tiles.
pub const LANES: usize = 128;
/// The elements of a tile.
pub const TILE: usize = ROWS * LANES;

/// Passes, to be run in order, and the buffers that they share.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Every run of elements that a pass reads or writes.
    pub buffers: Vec<Buffer>,
    /// The passes. Each buffer but an input is written whole by one of them, and read by later ones only.
    pub passes: Vec<Pass>,
    /// Run on the host, from the program's scalar arguments to the parameters.
    pub(crate) prelude: Tape,
}

impl Plan {
    /// The words that `Op::Param` reads. `scalar` gives the program's argument of a number.
    pub fn parameters(&self, scalar: impl Fn(usize) -> Scalar) -> Vec<u64> {
        self.prelude.eval(&Isolated(scalar)).into_iter().map(Scalar::word).collect()
    }

    /// The elements that all the passes visit: the total of [`Observer::advance`].
    pub fn elements(&self) -> u64 {
        self.passes.iter().map(|pass| (pass.lines() * pass.line_len()) as u64).sum()
    }
}

/// A run of elements, aligned to their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The type of every load and store. Bool and big-endian inputs appear as unsigned integers.
    pub dtype: DType,
    /// The number of elements, never 0.
    pub len: usize,
    /// Who provides it.
    pub role: Role,
}

impl Buffer {
    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.len * self.dtype.size()
    }
}

/// Who provides a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The caller's argument with this number, whose bytes are at least as many as the buffer's. Never written.
    Input(usize),
    /// The caller's result with this number. Never read.
    Output(usize),
    /// The back end, for the length of a run.
    Temporary,
}

/// One trip over a grid of elements: lines numbered in C order over `kept`, each with elements numbered in C
/// order over `reduced`.
///
/// `body` runs on every element and feeds the folds; `finish` runs once for every line and feeds the sinks.
/// A plain map has no reduced axes, no body and no folds. No axis is shorter than 2, and neighbours that every
/// affine function treats as one axis are merged; so either list may be empty.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    /// The lengths of the axes that number the lines.
    pub kept: Vec<usize>,
    /// The lengths of the axes that number a line's elements.
    pub reduced: Vec<usize>,
    /// Its outputs are the operands of each fold in turn. It has no inputs.
    pub body: Stage,
    /// The reductions of each line.
    pub folds: Vec<Fold>,
    /// Its inputs are the results of each fold in turn, and its outputs the operands of each sink in turn.
    pub finish: Stage,
    /// Where each line's values go.
    pub sinks: Vec<Sink>,
}

impl Pass {
    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.kept.iter().product()
    }

    /// The number of elements in a line.
    pub fn line_len(&self) -> usize {
        self.reduced.iter().product()
    }

    /// Whether no fold can tell the order of a line's elements.
    pub fn ignores_order(&self) -> bool {
        self.folds.iter().zip(self.body.tape.output_dtypes()).all(|(fold, dtype)| match fold {
            Fold::Simple(Binary::Add | Binary::Mul) => !dtype.is_float(),
            Fold::Simple(_) | Fold::Exact => true,
            Fold::ArgMin | Fold::ArgMax | Fold::Custom(_) => false,
        })
    }

    /// Makes reduced axis `order[i]` the new axis `i`. That keeps the results if the pass ignores order.
    pub fn permute_reduced(&mut self, order: &[usize]) {
        self.reduced = order.iter().map(|&axis| self.reduced[axis]).collect();
        for affine in &mut self.body.affines {
            let reduced = affine.strides.split_off(self.kept.len());
            affine.strides.extend(order.iter().map(|&axis| reduced[axis]));
        }
    }
}

/// A tape, and the affine functions that its `Load` and `Index` instructions name. Each of those has its own.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// The instructions.
    pub tape: Tape,
    /// In a body they have a stride for each kept and then each reduced axis; in a finish, for each kept one.
    pub affines: Vec<Affine>,
}

/// `offset` plus the sum of each coordinate times its stride. Positions count elements, not bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    /// The value at the first element.
    pub offset: i64,
    /// The step along each axis, of either sign or zero.
    pub strides: Vec<i64>,
}

/// How a line becomes one value, or one tuple.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// `Add`, `Mul`, `Min`, `Max`, `And`, `Or` or `Xor`, in the promised order. Only the first two, on floats,
    /// can tell that order from another.
    Simple(Binary),
    /// The `i64` place in the line of the first NaN, or else of the first least float or integer. -0 equals +0.
    ArgMin,
    /// The same for the greatest.
    ArgMax,
    /// The exact sum of floats, rounded once. See [`Exact`].
    Exact,
    /// A tuple combined by this tape, in the promised order. Its inputs are the members of the earlier tuple and
    /// then of the later one. It may use `Param` and `Gather`, but not `Load` or `Index`. It never sees padding.
    Custom(Tape),
}

impl Fold {
    /// The number of its operands, and of its results.
    pub fn width(&self) -> usize {
        match self {
            Fold::Custom(combine) => combine.outputs.len(),
            _ => 1,
        }
    }

    /// The results of a simple fold or a user's for two neighbouring subtrees, as those of their parent. `read` gives
    /// an element of a buffer.
    pub fn join(
        &self,
        earlier: &[Scalar],
        later: &[Scalar],
        parameters: &[u64],
        read: &dyn Fn(usize, i64) -> Scalar,
    ) -> Vec<Scalar> {
        match self {
            Fold::Simple(op) => vec![op.eval(earlier[0], later[0])],
            Fold::Custom(combine) => {
                combine.eval(&Detached { inputs: &[earlier, later].concat(), parameters, read })
            }
            other => unreachable!("the results of {other:?} cannot be joined"),
        }
    }
}

/// Where a line's value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sink {
    /// Its one operand goes to this buffer, at the line's number.
    Store(usize),
    /// Its second operand is added, wrapping, to this buffer at the place that the first names; a negative place
    /// is skipped. All three are `i64`. The back end clears the buffer before the pass.
    Scatter(usize),
}

impl Sink {
    /// The number of its operands.
    pub fn width(self) -> usize {
        match self {
            Sink::Store(_) => 1,
            Sink::Scatter(_) => 2,
        }
    }
}

/// What a long run asks of its caller.
pub trait Observer: Sync {
    /// Reports more elements as done, from any thread. On the CPU no thread reads more than about 8 MB of host
    /// memory between two reports. Returning `false` stops the run.
    fn advance(&self, elements: u64) -> bool {
        let _ = elements;
        true
    }

    /// Room for a temporary of more than 16 MB, zeroed and aligned to 8 bytes; or `None` to use the heap.
    fn scratch(&self, bytes: usize) -> io::Result<Option<Box<dyn AsMut<[u8]> + Send>>> {
        let _ = bytes;
        Ok(None)
    }
}

/// The caller that asks for nothing.
impl Observer for () {}
