//! Records the operations that a closure applies to its [`Expr`] arguments as a program.

use super::{Expr, Literal, Program, Syntax};
use crate::error::Span;
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};

thread_local! {
    static PROGRAM: RefCell<Program> = RefCell::default();
    /// The number of the trace in progress on this thread, or 0.
    static TRACE: Cell<u64> = const { Cell::new(0) };
}

/// What a traced closure may return: an [`Expr`], or a tuple, array or `Vec` of them.
pub trait Results {
    /// The values, in order.
    fn into_vec(self) -> Vec<Expr>;
}

impl Results for Expr {
    fn into_vec(self) -> Vec<Expr> {
        vec![self]
    }
}

impl Results for Vec<Expr> {
    fn into_vec(self) -> Vec<Expr> {
        self
    }
}

impl<const N: usize> Results for [Expr; N] {
    fn into_vec(self) -> Vec<Expr> {
        self.to_vec()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_value:ident $($member:ident $value:ident)*) => {
        impl<$first: Results, $($member: Results),*> Results for ($first, $($member,)*) {
            fn into_vec(self) -> Vec<Expr> {
                let ($first_value, $($value,)*) = self;
                [$first_value.into_vec(), $($value.into_vec()),*].concat()
            }
        }
        tuples!($($member $value)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);

/// Puts an outer trace back, also when the closure panics.
struct Outer(u64, Program);

impl Drop for Outer {
    fn drop(&mut self) {
        TRACE.set(self.0);
        PROGRAM.set(std::mem::take(&mut self.1));
    }
}

impl Program {
    /// Runs `kernel` once, on values that stand for its `N` arguments.
    pub fn trace<const N: usize, R: Results>(kernel: impl FnOnce([Expr; N]) -> R) -> Program {
        static TRACES: AtomicU64 = AtomicU64::new(1);
        let _outer = Outer(TRACE.replace(TRACES.fetch_add(1, Ordering::Relaxed)), PROGRAM.take());
        let results = kernel(std::array::from_fn(|number| push(Syntax::Argument(number)))).into_vec();
        Program {
            names: (1..=N).map(|number| format!("argument {number}")).collect(),
            results: results
                .iter()
                .zip(1..)
                .map(|(result, number)| (node(*result), format!("result {number}")))
                .collect(),
            ..PROGRAM.take()
        }
    }
}

const MISPLACED: &str = "an `Expr` exists only inside the `Kernel::trace` closure that made it";

pub(crate) fn node(expr: Expr) -> usize {
    assert!(expr.trace == TRACE.get(), "{MISPLACED}");
    expr.node
}

fn with_program(add: impl FnOnce(&mut Program) -> usize) -> Expr {
    assert!(TRACE.get() != 0, "{MISPLACED}");
    Expr { node: PROGRAM.with_borrow_mut(add), trace: TRACE.get() }
}

pub(super) fn push(syntax: Syntax) -> Expr {
    with_program(|program| program.push(syntax, Span::default()))
}

pub(crate) fn assign(argument: Expr, value: Expr) -> Expr {
    let (argument, value) = (node(argument), node(value));
    with_program(|program| match program.nodes[argument].syntax {
        Syntax::Argument(number) => program.push(Syntax::Assign(number, value), Span::default()),
        _ => panic!("only an argument of the traced closure can be updated"),
    })
}

pub(super) fn literal(literal: Literal) -> Expr {
    push(Syntax::Literal(literal))
}

pub(super) fn tuple(members: impl IntoIterator<Item = Expr>) -> Expr {
    push(Syntax::Tuple(members.into_iter().map(node).collect()))
}

pub(super) fn call(name: &str, positional: &[Expr], named: &[(&str, Expr)]) -> Expr {
    let positional: Vec<usize> = positional.iter().copied().map(node).collect();
    let named: Vec<(&str, usize)> = named.iter().map(|&(key, value)| (key, node(value))).collect();
    with_program(|program| {
        program.call(name, &positional, &named, Span::default()).expect("a call that the library has")
    })
}

pub(super) fn lambda(arity: usize, body: impl FnOnce(&[Expr]) -> Expr) -> Expr {
    let lambda = with_program(|program| program.open_lambda(arity, Span::default()));
    let result =
        node(body(&(1..=arity).map(|i| Expr { node: lambda.node + i, ..lambda }).collect::<Vec<_>>()));
    PROGRAM.with_borrow_mut(|program| program.close_lambda(lambda.node, arity, result));
    lambda
}

/// The members of a tuple.
pub(super) fn unpack<const N: usize>(tuple: Expr) -> [Expr; N] {
    let int = |value: usize| literal(Literal::Int(value as i128));
    std::array::from_fn(|member| call("#unpack", &[tuple, int(N), int(member)], &[]))
}
