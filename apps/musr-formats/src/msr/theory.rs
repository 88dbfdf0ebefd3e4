//! THEORY: lines go in; a sum of products of [`Factor`]s comes out.

use super::line::{Line, Scope, quoted};
use super::{Factor, Function};
use crate::Result;

const MAX_LINES: usize = 1000;
const MAX_COEFFICIENTS: usize = 64;

/// Names and abbreviations from musrfit releases after 1.9.0.
const NEWER: [&str; 8] =
    ["dynGLKT_F_ZF", "dglktfzf", "dynGLKT_F_LF", "dglktflf", "dynGLKT_LF", "dglktlf", "F_mu_F", "fmuf"];

pub(super) fn parse(block: &[Line], scope: Scope) -> Result<Vec<Vec<Factor>>> {
    if let Some(line) = block.get(MAX_LINES + 1) {
        return Err(line.error(format!("THEORY may have at most {MAX_LINES} lines")));
    }
    let (mut terms, mut term) = (Vec::new(), Vec::new());
    for &line in &block[1..] {
        if !line.keyword().starts_with('+') {
            term.push(factor(line, scope)?);
        } else if line.keyword() != "+" || !line.values(0)?.is_empty() {
            return Err(line.error("a `+` stands on a line of its own"));
        } else if term.is_empty() {
            return Err(line.error("no function stands before this `+`"));
        } else {
            terms.push(std::mem::take(&mut term));
        }
    }
    if term.is_empty() {
        let cause = if terms.is_empty() { "THEORY has no function" } else { "no function follows this `+`" };
        return Err(block[block.len() - 1].error(cause));
    }
    terms.push(term);
    Ok(terms)
}

fn factor(line: Line, scope: Scope) -> Result<Factor> {
    let function = function(line)?;
    let (name, names) = (function.name(), function.arguments());
    let words = line.values(0)?;
    let most = match function {
        Function::Polynom => 1 + MAX_COEFFICIENTS,
        _ => names.len() + usize::from(function.takes_shift()),
    };
    if !(names.len()..=most).contains(&words.len()) {
        let more = match function {
            Function::Polynom => format!(" [p1 ... p{}]", MAX_COEFFICIENTS - 1),
            _ if function.takes_shift() => " [time_shift]".into(),
            _ => String::new(),
        };
        let count = words.len();
        let plural = if count == 1 { "" } else { "s" };
        return Err(line.error(format!(
            "this line has {count} argument{plural}, but the function is written `{name} <{}>{more}`",
            names.join("> <")
        )));
    }
    let mut arguments = words.iter().map(|word| line.operand(word, scope)).collect::<Result<Vec<_>>>()?;
    let shift = if function.takes_shift() && arguments.len() == most { arguments.pop() } else { None };
    Ok(Factor { function, arguments, shift, line: line.number })
}

fn function(line: Line) -> Result<Function> {
    let word = line.keyword();
    let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    Function::from_name(word).ok_or_else(|| {
        if is_among(&["userFcn", "u"]) {
            line.error(
                "userFcn loads a C++ plug-in built on ROOT, which is not supported; use built-in functions \
                 and FUNCTIONS, or write the model in Rust with the crate isofold-fit",
            )
        } else if is_among(&NEWER) {
            line.error(format!(
                "{} is newer than musrfit 1.9.0 and is not supported; build the model from other functions, \
                 or fit this file with musrfit",
                quoted(word)
            ))
        } else {
            line.unknown("a theory function", Function::ALL.iter().map(|function| function.name()))
        }
    })
}
