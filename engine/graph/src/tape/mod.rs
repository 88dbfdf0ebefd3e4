//! A tape: typed scalar instructions, in the order that they run. It says what happens to one element.

mod build;
mod eval;
mod op;
mod print;
mod record;
mod routine;

pub(crate) use build::Builder;
pub(crate) use eval::{Detached, Environment, Isolated};
pub(crate) use op::write;
pub use op::{Binary, Unary, cast, fma, integer_range, nan, philox};
pub use record::maths_tape;
pub use routine::{Formula, Routine};

use isofold_maths::Function;
use isofold_types::DType;
use smallvec::SmallVec;

/// The result of the instruction with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub usize);

/// What an instruction does. None can fail or has a side effect, so running one needlessly is harmless.
///
/// A loop is a run of instructions `Var… Repeat … [While …] End`, and loops nest. Only its variables are read
/// after its `End`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The constant with these bits.
    Const(u64),
    /// A word of [`Plan::parameters`](crate::plan::Plan::parameters): the same for every element, but known
    /// only at run time.
    Param(usize),
    /// An argument of the tape. Its owner says what the arguments are.
    Input(usize),
    /// The `i64` value, at this element, of the stage's affine function with this number.
    Index(usize),
    /// A buffer's element at an affine position.
    Load {
        /// The buffer's number in the plan.
        buffer: usize,
        /// The number of the stage's affine function.
        at: usize,
    },
    /// A buffer's element at a computed position.
    Gather {
        /// The buffer's number in the plan.
        buffer: usize,
        /// An `i64`. It is inside the buffer for every real element, though not for padding.
        at: Value,
    },
    /// See [`Unary`].
    Unary(Unary, Value),
    /// See [`Binary`].
    Binary(Binary, Value, Value),
    /// See [`fma`].
    Fma(Value, Value, Value),
    /// The second value where the first, a bool, holds; the third elsewhere.
    Select(Value, Value, Value),
    /// See [`cast`]. The result is never a bool.
    Cast(Value),
    /// The same bits as another type of that size. Neither type is bool.
    Bitcast(Value),
    /// A maths function of floats; one of a single argument has it twice. See [`maths_tape`].
    Maths(Function, Value, Value),
    /// A user's formula of floats.
    Call(Routine, Vec<Value>),
    /// A variable of the next loop, with its first value. `End` changes it.
    Var(Value),
    /// Opens a loop of at most this many rounds: a `Const` or `Param` of type `i64`, not negative.
    /// Its own value is the round's number, an `i64` from 0.
    Repeat(Value),
    /// Leaves the loop for good unless this bool holds. It has no value.
    While(Value),
    /// Closes the loop, giving each variable (first) its next value (second), all at once. It has no value.
    End(Vec<(Value, Value)>),
}

impl Op {
    /// The values that this instruction names, in order.
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        let mut operands = SmallVec::new();
        self.clone().map(|value| {
            operands.push(value);
            value
        });
        operands
    }

    /// This instruction with other operands.
    pub fn map(self, mut f: impl FnMut(Value) -> Value) -> Op {
        match self {
            Op::Const(_) | Op::Param(_) | Op::Input(_) | Op::Index(_) | Op::Load { .. } => self,
            Op::Gather { buffer, at } => Op::Gather { buffer, at: f(at) },
            Op::Unary(op, a) => Op::Unary(op, f(a)),
            Op::Binary(op, a, b) => Op::Binary(op, f(a), f(b)),
            Op::Fma(a, b, c) => Op::Fma(f(a), f(b), f(c)),
            Op::Select(a, b, c) => Op::Select(f(a), f(b), f(c)),
            Op::Cast(a) => Op::Cast(f(a)),
            Op::Bitcast(a) => Op::Bitcast(f(a)),
            Op::Maths(function, a, b) => Op::Maths(function, f(a), f(b)),
            Op::Call(routine, arguments) => Op::Call(routine, arguments.into_iter().map(f).collect()),
            Op::Var(a) => Op::Var(f(a)),
            Op::Repeat(a) => Op::Repeat(f(a)),
            Op::While(a) => Op::While(f(a)),
            Op::End(updates) => Op::End(updates.into_iter().map(|(var, next)| (f(var), f(next))).collect()),
        }
    }
}

/// One instruction, with the type of its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its value.
    pub dtype: DType,
}

/// Instructions whose operands come before them, with nothing repeated and nothing unused.
///
/// `Const`, `Param`, `Input`, `Index` and `Load` are never inside a loop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tape {
    /// The instructions, in order.
    pub insts: Vec<Inst>,
    /// The values that the tape's owner uses. One may appear twice.
    pub outputs: Vec<Value>,
}

impl Tape {
    /// The type of a value.
    pub fn dtype(&self, value: Value) -> DType {
        self.insts[value.0].dtype
    }

    /// The type of each output.
    pub fn output_dtypes(&self) -> Vec<DType> {
        self.outputs.iter().map(|&value| self.dtype(value)).collect()
    }

    /// A rough count of the machine operations per element, for choosing devices and tunings.
    pub fn cost(&self) -> usize {
        let (mut cost, mut depth) = (0usize, 0u32);
        for inst in &self.insts {
            let own = match &inst.op {
                Op::Const(_) | Op::Param(_) | Op::Input(_) | Op::Bitcast(_) | Op::Var(_) => 0,
                Op::Maths(..) | Op::Binary(Binary::Rem, ..) => 30,
                Op::Binary(Binary::Philox, ..) => 60,
                Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _) | Op::Gather { .. } => 6,
                Op::Call(routine, _) => routine.tape().insts.len(),
                _ => 1,
            };
            depth = depth + u32::from(matches!(inst.op, Op::Repeat(_)))
                - u32::from(matches!(inst.op, Op::End(_)));
            // The number of rounds is known only at run time.
            cost = cost.saturating_add(own.saturating_mul(32usize.saturating_pow(depth)));
        }
        cost
    }
}
