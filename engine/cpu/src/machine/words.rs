//! The values of a tape that are the same for every element. Each is computed once in a run, as a word.

use super::Memory;
use isofold_graph::plan::Affine;
use isofold_graph::tape::{Inst, Op, Tape, Value};
use isofold_types::{DType, Scalar};

enum Origin {
    Const(u64),
    Param(usize),
    Load { buffer: usize, at: usize },
}

/// The words: first those that are read, and then those that are derived from them.
#[derive(Default)]
pub(crate) struct Words {
    origins: Vec<(Origin, DType)>,
    /// Its inputs are the origins, and it returns every other instruction.
    derived: Tape,
}

impl Words {
    /// The word that is always the bool `true`.
    pub const TRUE: usize = 0;

    /// The words of a tape, and the number of each value that is one.
    pub fn new(tape: &Tape, affines: &[Affine]) -> (Words, Vec<Option<usize>>) {
        let mut words = Words { origins: vec![(Origin::Const(1), DType::Bool)], derived: Tape::default() };
        let mut numbers = vec![None; tape.insts.len()];
        let fixed = |affine: usize| affines[affine].strides.iter().all(|&stride| stride == 0);
        for (inst, number) in tape.insts.iter().zip(&mut numbers) {
            let origin = match inst.op {
                Op::Const(word) => Origin::Const(word),
                Op::Param(parameter) => Origin::Param(parameter),
                Op::Index(at) if fixed(at) => Origin::Const(affines[at].offset as u64),
                Op::Load { buffer, at } if fixed(at) => {
                    Origin::Load { buffer, at: affines[at].offset as usize }
                }
                _ => continue,
            };
            *number = Some(words.origins.len());
            words.origins.push((origin, inst.dtype));
        }
        let inputs =
            words.origins.iter().enumerate().map(|(i, &(_, dtype))| Inst { op: Op::Input(i), dtype });
        words.derived.insts = inputs.collect();
        for (value, inst) in tape.insts.iter().enumerate() {
            use Op::*;
            let pure = matches!(
                inst.op,
                Unary(..) | Binary(..) | Fma(..) | Select(..) | Cast(_) | Bitcast(_) | Maths(..) | Call(..)
            );
            if pure && inst.op.operands().iter().all(|operand| numbers[operand.0].is_some()) {
                let op = inst.op.clone().map(|operand| Value(numbers[operand.0].expect("a word")));
                numbers[value] = Some(words.derived.insts.len());
                words.derived.outputs.push(Value(words.derived.insts.len()));
                words.derived.insts.push(Inst { op, dtype: inst.dtype });
            }
        }
        (words, numbers)
    }

    pub fn evaluate(&self, memory: Memory<'_>, words: &mut Vec<u64>) {
        words.clear();
        words.extend(self.origins.iter().map(|&(ref origin, dtype)| match *origin {
            Origin::Const(word) => word,
            Origin::Param(parameter) => memory.parameters[parameter],
            Origin::Load { buffer, at } => {
                Scalar::read(dtype, &memory.buffers[buffer][at * dtype.size()..]).word()
            }
        }));
        if !self.derived.outputs.is_empty() {
            let derived = self.derived.apply(&|i| Scalar::from_word(self.origins[i].1, words[i]));
            words.extend(derived.into_iter().map(Scalar::word));
        }
    }
}
