//! A maths function goes in, and the nodes of its usual path come out. They are found by running it on values that
//! stand for nodes.
//!
//! Its tape would serve too, but recording the rare branches takes longer than all the rest of a small kernel.

use super::lower::Lowerer;
use super::node::{Action, Id};
use isofold_graph::tape::{Binary, Unary, cast};
use isofold_maths::{Arith, Function, Lanes, Word};
use isofold_types::{DType, Scalar};
use std::cell::{Cell, RefCell};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

/// The function's result. Where a lane would take a rare branch, the compiled function mends it.
pub(super) fn spell(lowerer: &mut Lowerer, function: Function, arguments: [Id; 2]) -> Id {
    for (argument, &id) in arguments.iter().enumerate().take(function.arity()) {
        lowerer.push(Action::Hold { argument, way: 0 }, &[id]);
    }
    let double = lowerer.dtype == DType::F64;
    let call = &Call { lowerer: RefCell::new(lowerer), rare: Cell::new(None) };
    let usual = match double {
        true => function.apply(Lane::<true>(call, arguments[0]), Lane(call, arguments[1])).1,
        false => function.apply(Lane::<false>(call, arguments[0]), Lane(call, arguments[1])).1,
    };
    call.rare
        .get()
        .map_or(usual, |rare| call.lowerer.borrow_mut().push(Action::Mend(function), &[rare, usual]))
}

struct Call<'a> {
    lowerer: RefCell<&'a mut Lowerer>,
    /// The lanes that would have taken a rare branch so far.
    rare: Cell<Option<Id>>,
}

/// A float, its bits or a mask: a vector does not know which it is.
#[derive(Clone, Copy)]
struct Lane<'a, 'b, const DOUBLE: bool>(&'a Call<'b>, Id);

impl<const DOUBLE: bool> Lane<'_, '_, DOUBLE> {
    const FLOAT: DType = if DOUBLE { DType::F64 } else { DType::F32 };

    #[inline(never)]
    fn with(self, node: impl FnOnce(&mut Lowerer) -> Id) -> Self {
        Lane(self.0, node(&mut self.0.lowerer.borrow_mut()))
    }

    fn unary(self, op: Unary) -> Self {
        self.with(|lowerer| lowerer.unary(op, self.1))
    }

    fn binary(self, op: Binary, dtype: DType, other: Self) -> Self {
        self.with(|lowerer| lowerer.binary(op, dtype, self.1, other.1))
    }

    fn shift(self, left: bool, count: u32) -> Self {
        self.with(|lowerer| lowerer.node(Action::Shift { left, count: count as u8 }, &[self.1]))
    }
}

macro_rules! operators {
    ($dtype:expr => $($operator:ident $method:ident $op:ident),*) => {$(
        impl<const DOUBLE: bool> $operator for Lane<'_, '_, DOUBLE> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$op, $dtype, other)
            }
        }
    )*};
}

operators!(Self::FLOAT => Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(Self::FLOAT.unsigned() => BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<const DOUBLE: bool> Not for Lane<'_, '_, DOUBLE> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl<const DOUBLE: bool> Neg for Lane<'_, '_, DOUBLE> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl<const DOUBLE: bool> Arith for Lane<'_, '_, DOUBLE> {
    type Mask = Self;

    fn lit(self, value: f64) -> Self {
        Word::lit(self, cast(Scalar::new(value), Self::FLOAT).word())
    }
    fn fma(self, a: Self, b: Self) -> Self {
        self.with(|lowerer| lowerer.node(Action::Fma, &[self.1, a.1, b.1]))
    }
    fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }
    fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }
    fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }
    fn rint(self) -> Self {
        self.unary(Unary::Rint)
    }
    fn less(self, other: Self) -> Self {
        self.binary(Binary::Lt, Self::FLOAT, other)
    }
    fn less_equal(self, other: Self) -> Self {
        self.binary(Binary::Le, Self::FLOAT, other)
    }
    fn equal(self, other: Self) -> Self {
        self.binary(Binary::Eq, Self::FLOAT, other)
    }
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        mask.with(|lowerer| lowerer.node(Action::Select, &[mask.1, yes.1, no.1]))
    }
}

impl<const DOUBLE: bool> Lanes for Lane<'_, '_, DOUBLE> {
    const DOUBLE: bool = DOUBLE;
    type Bits = Self;

    fn bits(self) -> Self {
        self
    }
    fn with_bits(bits: Self) -> Self {
        bits
    }
    fn rarely_each<const N: usize>(mask: Self, _: impl FnOnce() -> [Self; N], usual: [Self; N]) -> [Self; N] {
        let (call, any) = (mask.0, mask.with(|lowerer| lowerer.node(Action::Any, &[mask.1])));
        call.rare.set(Some(call.rare.get().map_or(any, |earlier| Lane(call, earlier) | any).1));
        usual
    }
}

impl<const DOUBLE: bool> Word for Lane<'_, '_, DOUBLE> {
    fn lit(self, value: u64) -> Self {
        self.with(|lowerer| lowerer.constant(value))
    }
    fn plus(self, other: Self) -> Self {
        self.binary(Binary::Add, Self::FLOAT.unsigned(), other)
    }
    fn minus(self, other: Self) -> Self {
        self.binary(Binary::Sub, Self::FLOAT.unsigned(), other)
    }
    fn left(self, count: u32) -> Self {
        self.shift(true, count)
    }
    fn right(self, count: u32) -> Self {
        self.shift(false, count)
    }
}
