//! Runs a tape on scalars: for constants, for the host's share of a plan, and as the reference.

use super::op::with_float;
use super::{Op, Tape, Value, cast, fma};
use isofold_types::{DType, Element, Scalar};

/// What a tape reads from outside.
pub(crate) trait Environment {
    fn input(&self, number: usize) -> Scalar;
    fn parameter(&self, number: usize) -> u64;
    fn index(&self, affine: usize) -> i64;
    fn read(&self, buffer: usize, at: i64) -> Scalar;
}

/// The environment of a tape that reads only its inputs.
pub(crate) struct Isolated<F>(pub F);

impl<F: Fn(usize) -> Scalar> Environment for Isolated<F> {
    fn input(&self, number: usize) -> Scalar {
        self.0(number)
    }
    fn parameter(&self, _: usize) -> u64 {
        unreachable!("an isolated tape has no parameters")
    }
    fn index(&self, _: usize) -> i64 {
        unreachable!("an isolated tape has no position")
    }
    fn read(&self, _: usize, _: i64) -> Scalar {
        unreachable!("an isolated tape has no buffers")
    }
}

/// The environment of a tape that sees no element.
pub(crate) struct Detached<'a> {
    pub inputs: &'a [Scalar],
    pub parameters: &'a [u64],
    pub read: &'a dyn Fn(usize, i64) -> Scalar,
}

impl Environment for Detached<'_> {
    fn input(&self, number: usize) -> Scalar {
        self.inputs[number]
    }
    fn parameter(&self, number: usize) -> u64 {
        self.parameters[number]
    }
    fn index(&self, _: usize) -> i64 {
        unreachable!("this tape sees no element")
    }
    fn read(&self, buffer: usize, at: i64) -> Scalar {
        (self.read)(buffer, at)
    }
}

impl Op {
    /// Whether the value depends on the operands alone.
    pub(crate) fn is_pure(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_)
                | Unary(..)
                | Binary(..)
                | Fma(..)
                | Select(..)
                | Cast(_)
                | Bitcast(_)
                | Maths(..)
                | Call(..)
        )
    }

    /// The value of a pure instruction.
    pub(crate) fn eval(&self, dtype: DType, get: &dyn Fn(Value) -> Scalar) -> Scalar {
        match *self {
            Op::Const(word) => Scalar::from_word(dtype, word),
            Op::Unary(op, a) => op.eval(get(a)),
            Op::Binary(op, a, b) => op.eval(get(a), get(b)),
            Op::Fma(a, b, c) => fma(get(a), get(b), get(c)),
            Op::Select(mask, yes, no) => get(if get(mask).word() == 1 { yes } else { no }),
            Op::Cast(a) => cast(get(a), dtype),
            Op::Bitcast(a) => Scalar::from_word(dtype, get(a).word()),
            Op::Maths(function, a, b) => with_float!(dtype, T => {
                Scalar::new(function.apply(T::from_word(get(a).word()), T::from_word(get(b).word())))
            }),
            Op::Call(ref routine, ref arguments) => routine.tape().apply(&|i| get(arguments[i]))[0],
            _ => unreachable!("{self:?} is not pure"),
        }
    }
}

impl Tape {
    /// The outputs of a tape that reads only its inputs.
    pub fn apply(&self, input: &dyn Fn(usize) -> Scalar) -> Vec<Scalar> {
        self.eval(&Isolated(input))
    }

    pub(crate) fn eval(&self, outside: &dyn Environment) -> Vec<Scalar> {
        let mut values = vec![Scalar::new(false); self.insts.len()];
        // The `Repeat` and the number of rounds of each open loop.
        let mut loops: Vec<(usize, u64)> = Vec::new();
        let mut at = 0;
        while let Some(inst) = self.insts.get(at) {
            match inst.op {
                Op::Param(number) => values[at] = Scalar::from_word(inst.dtype, outside.parameter(number)),
                Op::Input(number) => values[at] = outside.input(number),
                Op::Index(affine) => values[at] = Scalar::new(outside.index(affine)),
                Op::Load { buffer, at: affine } => values[at] = outside.read(buffer, outside.index(affine)),
                Op::Gather { buffer, at: place } => {
                    values[at] = outside.read(buffer, values[place.0].word() as i64)
                }
                Op::Var(first) => values[at] = values[first.0],
                Op::Repeat(rounds) if values[rounds.0].word() == 0 => at = self.end_of_loop(at),
                Op::Repeat(rounds) => {
                    loops.push((at, values[rounds.0].word()));
                    values[at] = Scalar::new(0i64);
                }
                Op::While(holds) if values[holds.0].word() == 1 => {}
                Op::While(_) => at = self.end_of_loop(loops.pop().expect("an open loop").0),
                Op::End(ref updates) => {
                    let next: Vec<Scalar> = updates.iter().map(|(_, next)| values[next.0]).collect();
                    updates.iter().zip(next).for_each(|((var, _), next)| values[var.0] = next);
                    let (start, rounds) = loops.pop().expect("an open loop");
                    let round = values[start].word() + 1;
                    if round < rounds {
                        loops.push((start, rounds));
                        values[start] = Scalar::new(round as i64);
                        at = start;
                    }
                }
                _ => values[at] = inst.op.eval(inst.dtype, &|value| values[value.0]),
            }
            at += 1;
        }
        self.outputs.iter().map(|value| values[value.0]).collect()
    }

    /// The number of the `End` that closes the `Repeat` with this number.
    pub fn end_of_loop(&self, repeat: usize) -> usize {
        let mut depth = 0;
        let closes = |inst: &super::Inst| {
            depth += i32::from(matches!(inst.op, Op::Repeat(_))) - i32::from(matches!(inst.op, Op::End(_)));
            depth == 0
        };
        repeat + self.insts[repeat..].iter().position(closes).expect("every loop ends")
    }
}
