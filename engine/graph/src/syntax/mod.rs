//! A program: calls on values whose types and shapes are not yet known. The parser and the tracer both write one.

mod arrays;
mod expr;
mod lexer;
mod parser;
mod reduction;
mod trace;

pub use expr::{Expr, Operand};
pub(crate) use parser::parse_step;
pub use reduction::{Axes, Reduction};
pub use trace::Results;
pub(crate) use trace::{assign, node as node_of};

use crate::error::{Error, Outcome, Span, refuse, suggestion};
use crate::library::{self, Builtin, Half};
use crate::tape::Routine;
use isofold_types::{DType, Scalar};

/// The deepest that brackets, signs and lambdas may nest.
pub(crate) const MAX_NESTING: usize = 100;
/// The longest text of a kernel, in bytes.
pub(crate) const MAX_TEXT: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    None,
    Ellipsis,
    Int(i128),
    /// A float or a bool that takes the type of the array it meets.
    Number(Scalar),
    Typed(Scalar),
    DType(DType),
    Text(String),
}

/// One step of a program. A `usize` is the number of an earlier node.
#[derive(Clone, Debug)]
pub(crate) enum Syntax {
    Literal(Literal),
    Argument(usize),
    /// In a step, the argument with the first number gets the second's value.
    Assign(usize, usize),
    /// An entry for each of the function's parameters.
    Call(&'static Builtin, Vec<Option<usize>>),
    /// A formula for `f32` and for `f64`.
    Formula(Box<[Routine; 2]>, Vec<usize>),
    Tuple(Vec<usize>),
    List(Vec<usize>),
    Slice([Option<usize>; 3]),
    /// Its parameters come next, and then its body, up to the node `end`.
    Lambda {
        arity: usize,
        end: usize,
        result: usize,
    },
    Parameter,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub syntax: Syntax,
    pub span: Span,
}

/// A kernel before it has seen its arguments.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(crate) nodes: Vec<Node>,
    pub(crate) names: Vec<String>,
    /// Each result's node and label.
    pub(crate) results: Vec<(usize, String)>,
    pub(crate) text: String,
    /// Where in the text a step's test starts.
    pub(crate) test_start: Option<usize>,
    /// The arguments that hold floats of 16 bits.
    pub(crate) halves: Vec<(usize, Half)>,
}

impl Program {
    /// Reads a kernel whose arguments are its free names, in the order of their first use.
    pub fn parse(text: &str) -> Result<Program, Error> {
        parser::parse(text, None)
    }

    /// Reads a kernel with these arguments, in this order. It need not use them all.
    pub fn parse_with(text: &str, names: &[&str]) -> Result<Program, Error> {
        parser::parse(text, Some(names))
    }

    /// The name of each argument.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether the kernel mentions the argument with this number.
    pub fn uses(&self, argument: usize) -> bool {
        self.nodes.iter().any(|node| matches!(node.syntax, Syntax::Argument(number) if number == argument))
    }

    /// The same, where the argument with this number is an array of `u16` that holds such floats.
    #[must_use]
    pub fn with_half(mut self, argument: usize, half: Half) -> Program {
        self.halves.push((argument, half));
        self
    }

    /// Shows an error's place in the text.
    pub(crate) fn quote(&self, error: Error) -> Error {
        match self.test_start {
            Some(start) => error.quoting_either(&self.text, start),
            None => error.quoting(&self.text),
        }
    }

    pub(crate) fn push(&mut self, syntax: Syntax, span: Span) -> usize {
        self.nodes.push(Node { syntax, span });
        self.nodes.len() - 1
    }

    /// Adds a call, matching arguments to parameters as Python does.
    pub(crate) fn call(
        &mut self,
        name: &str,
        positional: &[usize],
        named: &[(&str, usize)],
        span: Span,
    ) -> Outcome<usize> {
        let builtin = library::find(name)?;
        let mut slots: Vec<Option<usize>> = positional.iter().copied().map(Some).collect();
        if positional.len() > builtin.positional {
            if !builtin.gathers_rest {
                refuse!("too many arguments for {}", builtin.usage());
            }
            let rest = self.push(Syntax::Tuple(positional[builtin.positional - 1..].to_vec()), span);
            slots.truncate(builtin.positional - 1);
            slots.push(Some(rest));
        }
        slots.resize(builtin.parameters.len(), None);
        for &(key, value) in named {
            let Some(slot) = builtin.parameters.iter().position(|&parameter| parameter == key) else {
                let hint = suggestion(key, builtin.parameters.iter().copied());
                refuse!("{} has no parameter `{key}`{hint}", builtin.usage());
            };
            if slots[slot].replace(value).is_some() {
                refuse!("`{key}` is given twice to {}", builtin.usage());
            }
        }
        if let Some(missing) = slots[..builtin.required].iter().position(Option::is_none) {
            refuse!("{} lacks its argument `{}`", builtin.usage(), builtin.parameters[missing]);
        }
        Ok(self.push(Syntax::Call(builtin, slots), span))
    }

    /// Starts a lambda, whose parameters are the nodes after the one returned.
    pub(crate) fn open_lambda(&mut self, arity: usize, span: Span) -> usize {
        let lambda = self.push(Syntax::Parameter, span);
        self.nodes.extend(std::iter::repeat_n(Node { syntax: Syntax::Parameter, span }, arity));
        lambda
    }

    pub(crate) fn close_lambda(&mut self, lambda: usize, arity: usize, result: usize) {
        self.nodes[lambda].syntax = Syntax::Lambda { arity, end: self.nodes.len(), result };
    }
}
