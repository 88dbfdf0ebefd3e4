//! The tape of a maths function or a formula goes in; a C function comes out, the first time that it is met.
//!
//! A long branch that is seldom taken is not inlined. The inlined function runs straight through the usual case,
//! and afterwards calls the whole function if that was not enough. So each call is short to compile, and a compiler
//! sees the work that two calls share, as `sin(x)` and `cos(x)` do.

use super::tape::{inlined_size, input, statements, variable};
use super::unit::Unit;
use isofold_graph::tape::{Inst, Op, Tape, Value};

/// Instructions in the shortest branch that is worth a call.
const LONG_BRANCH: usize = 24;

/// A call of a tape whose inputs and output have the C type `t`.
///
/// In a [hasty](Unit::hasty) unit it takes no branch at all, and sets `*rare` where it should have.
pub(super) fn call(unit: &mut Unit, name: &str, tape: &Tape, t: &str, arguments: &[Value]) -> String {
    let used = |inst: &Inst| if let Op::Input(number) = inst.op { number + 1 } else { 0 };
    let count = tape.insts.iter().map(used).max().unwrap_or(0).max(1);
    let hasty = unit.hasty.then(|| usual_case(tape, 0)).filter(|usual| usual.outputs.len() > 1);
    let tape = hasty.as_ref().unwrap_or(tape);
    if !unit.routines.contains_key(tape) {
        let name = format!("{name}_{t}_{}", unit.routines.len());
        define(unit, &name, tape, t, count);
        unit.routines.insert(tape.clone(), name);
    }
    let mut arguments: Vec<String> = arguments.iter().copied().map(variable).collect();
    arguments.resize(count, "0".into());
    arguments.extend(hasty.is_some().then(|| "rare".into()));
    format!("{}({})", unit.routines[tape], arguments.join(", "))
}

/// The instructions that an inlined call takes.
pub(super) fn call_size(tape: &Tape) -> usize {
    inlined_size(&usual_case(tape, LONG_BRANCH))
}

/// A tape with more than one output is a [`usual_case`].
fn define(unit: &mut Unit, name: &str, tape: &Tape, t: &str, count: usize) {
    let list = |prefix: &str| (0..count).map(|i| format!("{prefix}x{i}")).collect::<Vec<_>>().join(", ");
    let function = |unit: &mut Unit, head: String, tape: &Tape, end: &dyn Fn(&str, &str) -> String| {
        let body = statements(unit, tape, &|_, op| input(op, |number| format!("x{number}")));
        let outputs: Vec<String> = tape.outputs.iter().copied().map(variable).collect();
        unit.push(&format!("{head} {{\n{body}  {};\n}}\n", end(&outputs[0], &outputs[1..].join(" | "))));
    };
    let (parameters, usual) = (list(&format!("{t} ")), usual_case(tape, LONG_BRANCH));
    let plain = |result: &str, _: &str| format!("return {result}");
    if tape.outputs.len() > 1 {
        let end = |result: &str, rare: &str| format!("*rare |= {rare};\n  return {result}");
        function(unit, format!("INLINE {t} {name}({parameters}, u32* rare)"), tape, &end);
    } else if unit.outline || usual.outputs.len() == 1 {
        let kind = if unit.outline { "OUTLINE" } else { "INLINE" };
        function(unit, format!("{kind} {t} {name}({parameters})"), tape, &plain);
    } else {
        function(unit, format!("OUTLINE {t} whole_{name}({parameters})"), tape, &plain);
        let end = |result: &str, rare: &str| format!("return {rare} ? whole_{name}({}) : {result}", list(""));
        function(unit, format!("INLINE {t} {name}({parameters})"), &usual, &end);
    }
}

/// The tape without its branches of at least `least` instructions. Its further outputs are their conditions.
fn usual_case(tape: &Tape, least: usize) -> Tape {
    let mut usual = Tape::default();
    let (mut values, mut conditions) = (vec![Value(0); tape.insts.len()], Vec::new());
    let mut number = 0;
    while let Some(Inst { op, dtype }) = tape.insts.get(number) {
        if let Some((condition, end)) = branch(tape, number).filter(|(_, end)| end - number >= least) {
            let Op::End(updates) = &tape.insts[end].op else { unreachable!("a branch closes with End") };
            for (var, _) in updates {
                let Op::Var(first) = tape.insts[var.0].op else { unreachable!("End updates variables") };
                values[var.0] = values[first.0];
            }
            conditions.push(values[condition.0]);
            number = end + 1;
        } else {
            values[number] = Value(usual.insts.len());
            usual.insts.push(Inst { op: op.clone().map(|operand| values[operand.0]), dtype: *dtype });
            number += 1;
        }
    }
    usual.outputs = [values[tape.outputs[0].0]].into_iter().chain(conditions).collect();
    usual
}

/// If a branch opens at this instruction, outside all loops: its condition, and the number of its `End`.
fn branch(tape: &Tape, number: usize) -> Option<(Value, usize)> {
    let (Op::Repeat(_), Op::While(condition)) = (&tape.insts[number].op, &tape.insts.get(number + 1)?.op)
    else {
        return None;
    };
    let nesting = |inst: &Inst| {
        isize::from(matches!(inst.op, Op::Repeat(_))) - isize::from(matches!(inst.op, Op::End(_)))
    };
    let mut depth = 0;
    let len = tape.insts[number..].iter().position(|inst| {
        depth += nesting(inst);
        depth == 0
    })?;
    let is_outermost = tape.insts[..number].iter().map(nesting).sum::<isize>() == 0;
    is_outermost.then_some((*condition, number + len))
}
