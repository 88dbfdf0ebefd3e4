//! A pass goes in; its body comes out in two stages, of which the first is the same all along a line.

use isofold_graph::plan::{Pass, Stage};
use isofold_graph::tape::{Inst, Op, Tape, Value};

/// The outputs of the first stage are the inputs of the second, whose outputs are the body's. Both keep the body's
/// affine functions. Loops stay in the second.
pub(crate) fn hoist(pass: &Pass) -> (Stage, Stage) {
    let Stage { tape, affines } = &pass.body;
    let (mut steady, mut depth) = (Vec::<bool>::new(), 0);
    for Inst { op, .. } in &tape.insts {
        depth += usize::from(matches!(op, Op::Repeat(_)));
        steady.push(match op {
            Op::Load { at, .. } | Op::Index(at) => {
                affines[*at].strides[pass.kept.len()..].iter().all(|&stride| stride == 0)
            }
            Op::Var(_) => false,
            _ => depth == 0 && op.operands().iter().all(|operand| steady[operand.0]),
        });
        depth -= usize::from(matches!(op, Op::End(_)));
    }
    let mut handed = vec![false; steady.len()];
    let moving = tape.insts.iter().zip(&steady).filter(|(_, steady)| !**steady);
    for value in moving.flat_map(|(inst, _)| inst.op.operands()).chain(tape.outputs.iter().copied()) {
        handed[value.0] = steady[value.0];
    }

    let (mut first, mut second) = (Excerpt::of(tape), Excerpt::of(tape));
    for (number, inst) in tape.insts.iter().enumerate() {
        if steady[number] {
            first.push(number, inst.clone());
        }
        if !steady[number] || (handed[number] && matches!(inst.op, Op::Const(_) | Op::Param(_))) {
            second.push(number, inst.clone());
        } else if handed[number] {
            second.push(number, Inst { op: Op::Input(first.tape.outputs.len()), dtype: inst.dtype });
            first.tape.outputs.push(first.values[number]);
        }
    }
    second.tape.outputs = tape.outputs.iter().map(|output| second.values[output.0]).collect();
    [first, second].map(|excerpt| Stage { tape: excerpt.tape, affines: affines.clone() }).into()
}

/// Some of a tape's instructions, numbered anew.
struct Excerpt {
    tape: Tape,
    /// The new value of each old one that was copied.
    values: Vec<Value>,
}

impl Excerpt {
    fn of(tape: &Tape) -> Excerpt {
        Excerpt { tape: Tape::default(), values: vec![Value(0); tape.insts.len()] }
    }

    fn push(&mut self, number: usize, Inst { op, dtype }: Inst) {
        self.values[number] = Value(self.tape.insts.len());
        self.tape.insts.push(Inst { op: op.map(|operand| self.values[operand.0]), dtype });
    }
}
