//! A tape as text, one instruction to a line.

use super::{Op, Tape, Value};
use isofold_types::Scalar;
use std::fmt;

fn list(values: &[Value]) -> String {
    values.iter().map(|value| format!("v{}", value.0)).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut depth = 0;
        for (number, inst) in self.insts.iter().enumerate() {
            let name = match &inst.op {
                Op::Const(word) => Scalar::from_word(inst.dtype, *word).to_string(),
                Op::Param(number) => format!("parameter {number}"),
                Op::Input(number) => format!("input {number}"),
                Op::Index(affine) => format!("index {affine}"),
                Op::Load { buffer, at } => format!("load b{buffer} at index {at}"),
                Op::Gather { buffer, .. } => format!("gather b{buffer} at"),
                Op::Unary(op, _) => format!("{op:?}").to_lowercase(),
                Op::Binary(op, ..) => format!("{op:?}").to_lowercase(),
                Op::Fma(..) => "fma".into(),
                Op::Select(..) => "select".into(),
                Op::Cast(_) => "cast".into(),
                Op::Bitcast(_) => "bitcast".into(),
                Op::Maths(function, ..) => function.name().into(),
                Op::Call(routine, _) => format!("{routine:?} on"),
                Op::Var(_) => "variable from".into(),
                Op::Repeat(_) => "repeat".into(),
                Op::While(_) => "while".into(),
                Op::End(_) => "end, with each variable and its next value:".into(),
            };
            let mut operands = inst.op.operands();
            if let Op::Maths(function, ..) = inst.op {
                operands.truncate(function.arity());
            }
            let target = match inst.op {
                Op::While(_) | Op::End(_) => String::new(),
                _ => format!("v{number}: {} = ", inst.dtype),
            };
            depth -= usize::from(matches!(inst.op, Op::End(_)));
            writeln!(
                f,
                "{}",
                format!("{}{target}{name} {}", "  ".repeat(depth), list(&operands)).trim_end()
            )?;
            depth += usize::from(matches!(inst.op, Op::Repeat(_)));
        }
        writeln!(f, "return {}", list(&self.outputs))
    }
}
