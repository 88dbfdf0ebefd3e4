//! What the rewrites of a pass share: a tape goes in, and a part of it comes out.

use isofold_graph::tape::{Inst, Op, Tape, Value};

/// Whether each instruction belongs to a loop, as its variables do.
pub(crate) fn looped(tape: &Tape) -> Vec<bool> {
    let mut depth = 0;
    let inside = |inst: &Inst| {
        depth += i32::from(matches!(inst.op, Op::Repeat(_)));
        let inside = depth > 0 || matches!(inst.op, Op::Var(_));
        depth -= i32::from(matches!(inst.op, Op::End(_)));
        inside
    };
    tape.insts.iter().map(inside).collect()
}

/// Whether each instruction is needed for some values. Loops that follow each other are needed whole, or not at all.
pub(crate) fn needed(tape: &Tape, values: &[Value]) -> Vec<bool> {
    let (looped, mut needed) = (looped(tape), vec![false; tape.insts.len()]);
    values.iter().for_each(|value| needed[value.0] = true);
    for (at, inst) in tape.insts.iter().enumerate().rev() {
        if looped[at] && looped.get(at + 1) != Some(&true) {
            let start = looped[..at].iter().rposition(|&looped| !looped).map_or(0, |before| before + 1);
            let any = needed[start..=at].contains(&true);
            needed[start..=at].fill(any);
        }
        if needed[at] {
            inst.op.operands().into_iter().for_each(|operand| needed[operand.0] = true);
        }
    }
    needed
}

/// The tape that computes some values, and no others.
pub(crate) fn part(tape: &Tape, outputs: &[Value]) -> Tape {
    let (mut numbers, mut insts) = (Vec::with_capacity(tape.insts.len()), Vec::new());
    for (inst, needed) in tape.insts.iter().zip(needed(tape, outputs)) {
        numbers.push(Value(insts.len()));
        if needed {
            insts.push(Inst { op: inst.op.clone().map(|operand| numbers[operand.0]), dtype: inst.dtype });
        }
    }
    Tape { insts, outputs: outputs.iter().map(|output| numbers[output.0]).collect() }
}
