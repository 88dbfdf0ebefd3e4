//! Finds the arithmetic of a tape that can run as one loop of machine code. A tape goes in, and its instructions
//! come out in an order that puts such batches together.

use crate::native::{self, MOST_LIVE};
use isofold_graph::tape::{Op, Tape, Value};

/// Keeps a loop's code within the cache of decoded instructions, and its compiling quick.
const MOST_MEMBERS: usize = 200;

/// The members of one loop, and then the instructions that have waited for them.
#[derive(Default)]
pub(super) struct Batch {
    pub members: Vec<Value>,
    pub after: Vec<Value>,
}

/// Every instruction that is not a word. `words` has the number of each value that is one.
pub(super) fn batches(tape: &Tape, words: &[Option<usize>]) -> Vec<Batch> {
    let mut last_uses = vec![0; tape.insts.len()];
    for (at, inst) in tape.insts.iter().enumerate() {
        inst.op.operands().into_iter().for_each(|operand| last_uses[operand.0] = at);
    }
    let (mut done, mut open) = (vec![Batch::default()], Batch::default());
    for (at, inst) in tape.insts.iter().enumerate().filter(|&(at, _)| words[at].is_none()) {
        let operands = inst.op.operands();
        let needs = |values: &[Value]| operands.iter().any(|operand| values.contains(operand));
        // A cast that changes no bit needs no code, unless its operand is in a register.
        let keeps_size = matches!(inst.op, Op::Cast(a) if tape.dtype(a).size() == inst.dtype.size());
        let renames = keeps_size && !inst.dtype.is_float();
        let is_member = native::supports(tape, inst) && (!renames || needs(&open.members));
        let closes = if is_member {
            let live = open.members.iter().filter(|member| last_uses[member.0] > at).count();
            let other_size =
                open.members.first().is_some_and(|&first| tape.dtype(first).size() != inst.dtype.size());
            needs(&open.after) || other_size || live >= MOST_LIVE || open.members.len() >= MOST_MEMBERS
        } else {
            // Nothing moves over the edge of a loop.
            matches!(inst.op, Op::Var(_) | Op::Repeat(_) | Op::While(_) | Op::End(_))
        };
        if closes {
            done.push(std::mem::take(&mut open));
        }
        if is_member {
            open.members.push(Value(at));
        } else if needs(&open.members) || needs(&open.after) {
            open.after.push(Value(at));
        } else {
            done.last_mut().expect("a first batch").after.push(Value(at));
        }
    }
    done.push(open);
    done
}
