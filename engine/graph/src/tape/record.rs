//! Records a function that is generic over `Real` as a tape, by running it on values that stand for others.

use super::{Binary, Builder, Op, Tape, Unary, Value};
use isofold_maths::{Arith, Function, Lanes, Word};
use isofold_types::{DType, Scalar};
use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};
use std::sync::{Arc, OnceLock};

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

/// The body of a maths function for `f32` or `f64`: a tape with the inputs 0 and 1, and one output.
///
/// A branch that is seldom taken appears as a loop of one round that opens with `While`.
pub fn maths_tape(function: Function, dtype: DType) -> Arc<Tape> {
    const COUNT: usize = 2 * Function::ALL.len();
    static TAPES: [OnceLock<Arc<Tape>>; COUNT] = [const { OnceLock::new() }; COUNT];
    let double = dtype == DType::F64;
    let tape = TAPES[2 * function as usize + usize::from(double)].get_or_init(|| match double {
        true => record::<true, 2>(|[a, b]| function.apply(a, b)).into(),
        false => record::<false, 2>(|[a, b]| function.apply(a, b)).into(),
    });
    tape.clone()
}

/// The tape of `function`, in `f64` if `DOUBLE`.
pub(super) fn record<const DOUBLE: bool, const N: usize>(
    function: impl FnOnce([Float<DOUBLE>; N]) -> Float<DOUBLE>,
) -> Tape {
    let outer = BUILDER.take();
    let result = function(std::array::from_fn(|i| Float(push(Op::Input(i), Float::<DOUBLE>::DTYPE))));
    BUILDER.replace(outer).finish(&[result.0])
}

fn push(op: Op, dtype: DType) -> Value {
    BUILDER.with_borrow_mut(|builder| builder.push(op, dtype))
}

fn binary(op: Binary, a: Value, b: Value) -> Value {
    BUILDER.with_borrow_mut(|builder| builder.binary(op, a, b))
}

fn constant(value: Scalar) -> Value {
    push(Op::Const(value.word()), value.dtype())
}

#[derive(Clone, Copy)]
pub(super) struct Float<const DOUBLE: bool>(Value);
#[derive(Clone, Copy)]
pub(super) struct Bits<const DOUBLE: bool>(Value);
#[derive(Clone, Copy)]
pub(super) struct Mask<const DOUBLE: bool>(Value);

macro_rules! operators {
    ($type:ident: $($operator:ident $method:ident $op:ident),*) => {$(
        impl<const DOUBLE: bool> $operator for $type<DOUBLE> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(binary(Binary::$op, self.0, other.0))
            }
        }
    )*};
}

operators!(Float: Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(Bits: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(Mask: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<const DOUBLE: bool> Not for Mask<DOUBLE> {
    type Output = Self;
    fn not(self) -> Self {
        Self(push(Op::Unary(Unary::Not, self.0), DType::Bool))
    }
}

impl<const DOUBLE: bool> Float<DOUBLE> {
    const DTYPE: DType = if DOUBLE { DType::F64 } else { DType::F32 };

    fn unary(self, op: Unary) -> Self {
        Self(push(Op::Unary(op, self.0), Self::DTYPE))
    }
}

impl<const DOUBLE: bool> Neg for Float<DOUBLE> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl<const DOUBLE: bool> Arith for Float<DOUBLE> {
    type Mask = Mask<DOUBLE>;

    fn lit(self, value: f64) -> Self {
        Self(constant(super::cast(Scalar::new(value), Self::DTYPE)))
    }
    fn fma(self, a: Self, b: Self) -> Self {
        Self(push(Op::Fma(self.0, a.0, b.0), Self::DTYPE))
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
    fn less(self, other: Self) -> Self::Mask {
        Mask(binary(Binary::Lt, self.0, other.0))
    }
    fn less_equal(self, other: Self) -> Self::Mask {
        Mask(binary(Binary::Le, self.0, other.0))
    }
    fn equal(self, other: Self) -> Self::Mask {
        Mask(binary(Binary::Eq, self.0, other.0))
    }
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(push(Op::Select(mask.0, yes.0, no.0), Self::DTYPE))
    }
}

impl<const DOUBLE: bool> Lanes for Float<DOUBLE> {
    const DOUBLE: bool = DOUBLE;
    type Bits = Bits<DOUBLE>;

    fn bits(self) -> Self::Bits {
        Bits(push(Op::Bitcast(self.0), Self::DTYPE.unsigned()))
    }
    fn with_bits(bits: Self::Bits) -> Self {
        Self(push(Op::Bitcast(bits.0), Self::DTYPE))
    }
    fn rarely_each<const N: usize>(
        mask: Self::Mask,
        slow: impl FnOnce() -> [Self; N],
        usual: [Self; N],
    ) -> [Self; N] {
        let once = constant(Scalar::new(1i64));
        let branch = BUILDER.with_borrow_mut(|builder| {
            let branch = builder.open(once, &usual.map(|value| value.0), true);
            builder.go_on_while(mask.0);
            branch
        });
        let slow = slow().map(|value| value.0);
        BUILDER.with_borrow_mut(|builder| builder.close(&branch, &slow));
        std::array::from_fn(|i| Self(branch.vars[i]))
    }
}

impl<const DOUBLE: bool> Word for Bits<DOUBLE> {
    fn lit(self, value: u64) -> Self {
        Self(constant(Scalar::from_word(Float::<DOUBLE>::DTYPE.unsigned(), value)))
    }
    fn plus(self, other: Self) -> Self {
        Self(binary(Binary::Add, self.0, other.0))
    }
    fn minus(self, other: Self) -> Self {
        Self(binary(Binary::Sub, self.0, other.0))
    }
    fn left(self, count: u32) -> Self {
        Self(binary(Binary::Shl, self.0, self.lit(count.into()).0))
    }
    fn right(self, count: u32) -> Self {
        Self(binary(Binary::Shr, self.0, self.lit(count.into()).0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_function_has_the_bits_of_the_compiled_one() {
        let mut rng = fastrand::Rng::with_seed(2);
        for (function, dtype) in Function::ALL.into_iter().flat_map(|f| [(f, DType::F32), (f, DType::F64)]) {
            let tape = maths_tape(function, dtype);
            for round in 0..300 {
                let arguments = [(); 2].map(|()| match round % 2 {
                    0 => Scalar::from_word(dtype, rng.u64(..)),
                    _ => crate::tape::cast(Scalar::new(rng.f64() * 8.0 - 3.0), dtype),
                });
                let want = Op::Maths(function, Value(0), Value(1)).eval(dtype, &|value| arguments[value.0]);
                let [got, want] = [tape.apply(&|i| arguments[i])[0], want].map(|x| Unary::Canonical.eval(x));
                assert_eq!(got, want, "{function:?} of {arguments:?}");
            }
        }
    }
}
