//! The traced array: its operators and element-wise methods.

use super::trace::{call, literal, node, push};
use super::{Literal, Syntax};
use crate::tape::{Formula, Routine};
use isofold_maths::{Arith, Real};
use isofold_types::{DType, Scalar};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// An array or scalar inside a traced kernel. Its operations are recorded, not run.
///
/// Types and shapes follow NumPy 2, and are checked when the kernel meets its arguments. So `/` is true
/// division, `%` takes the divisor's sign, and an `f64` or integer literal takes the type of the array it meets.
///
/// # Panics
/// Every operation panics outside the closure, and thread, in which the value was made.
#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub(super) node: usize,
    pub(super) trace: u64,
}

/// An [`Expr`], or a Rust number or bool.
pub trait Operand {
    /// The value in the kernel being traced.
    fn expr(self) -> Expr;
}

impl Operand for Expr {
    fn expr(self) -> Expr {
        self
    }
}

macro_rules! operands {
    ($($type:ty),* => $literal:expr) => {$(
        impl Operand for $type {
            fn expr(self) -> Expr {
                literal($literal(self))
            }
        }
    )*};
}

operands!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |value| Literal::Int(value as i128));
operands!(bool, f64 => |value| Literal::Number(Scalar::new(value)));
operands!(f32 => |value| Literal::Typed(Scalar::new(value)));

macro_rules! operators {
    ($($operator:ident $method:ident $symbol:literal [$($number:ty),*])*) => {$(
        impl<T: Operand> $operator<T> for Expr {
            type Output = Expr;
            fn $method(self, other: T) -> Expr {
                call($symbol, &[self, other.expr()], &[])
            }
        }
        // One type of each kind, so that a literal on the left needs no suffix.
        $(impl $operator<Expr> for $number {
            type Output = Expr;
            fn $method(self, other: Expr) -> Expr {
                self.expr().$method(other)
            }
        })*
    )*};
}

operators! {
    Add add "+" [f64, i64]
    Sub sub "-" [f64, i64]
    Mul mul "*" [f64, i64]
    Div div "/" [f64, i64]
    Rem rem "%" [f64, i64]
    BitAnd bitand "&" [i64]
    BitOr bitor "|" [i64]
    BitXor bitxor "^" [i64]
    Shl shl "<<" [i64]
    Shr shr ">>" [i64]
}

impl Neg for Expr {
    type Output = Expr;
    fn neg(self) -> Expr {
        call("#-", &[self], &[])
    }
}

impl Not for Expr {
    type Output = Expr;
    fn not(self) -> Expr {
        call("~", &[self], &[])
    }
}

/// Methods that call the library's function of a name. Those in a `real` block also implement [`Real`].
macro_rules! methods {
    (real $($method:ident $name:literal ($($other:ident)?))*) => {
        methods! { $($method $name ($($other)?))* }
        impl Real for Expr {
            $(fn $method(self $(, $other: Self)?) -> Self {
                Expr::$method(self $(, $other)?)
            })*
            fn minimum(self, other: Self) -> Self {
                Expr::minimum(self, other)
            }
            fn maximum(self, other: Self) -> Self {
                Expr::maximum(self, other)
            }
        }
    };
    ($($method:ident $name:literal ($($other:ident),*))*) => {
        impl Expr {$(
            #[doc = concat!("`", stringify!($method), "` of each element, with the meaning that it has in NumPy or Rust.")]
            pub fn $method(self $(, $other: impl Operand)*) -> Expr {
                call($name, &[self $(, $other.expr())*], &[])
            }
        )*}
    };
}

methods! {
    real
    cbrt "cbrt" () exp "exp" () exp2 "exp2" () expm1 "expm1" ()
    log "log" () log2 "log2" () log10 "log10" () log1p "log1p" ()
    sin "sin" () cos "cos" () tan "tan" () asin "arcsin" () acos "arccos" () atan "arctan" ()
    sinh "sinh" () cosh "cosh" () tanh "tanh" () asinh "arcsinh" () acosh "arccosh" () atanh "arctanh" ()
    erf "erf" () erfc "erfc" ()
    pow "#pow" (exponent) atan2 "arctan2" (x) hypot "hypot" (other)
}

methods! {
    ln "log" () abs "abs" () sign "sign" () sqrt "sqrt" ()
    floor "floor" () ceil "ceil" () trunc "trunc" () rint "rint" ()
    is_nan "isnan" () is_infinite "isinf" () is_finite "isfinite" () count_ones "bitwise_count" ()
    minimum "minimum" (other) maximum "maximum" (other) clip "clip" (low, high)
    floor_div "//" (divisor) fmod "fmod" (divisor) copysign "copysign" (sign) fma "fma" (factor, term)
    equal "==" (other) not_equal "!=" (other)
    less "<" (other) less_equal "<=" (other) greater ">" (other) greater_equal ">=" (other)
}

impl Expr {
    /// `yes` where this holds, and `no` elsewhere: NumPy's `where`.
    pub fn select(self, yes: impl Operand, no: impl Operand) -> Expr {
        call("where", &[self, yes.expr(), no.expr()], &[])
    }

    /// A whole power, as the chain of products of [`Real::powi`].
    pub fn powi(self, n: i32) -> Expr {
        if n.unsigned_abs() <= 16 { call("**", &[self, n.expr()], &[]) } else { Real::powi(self, n) }
    }

    /// The values as another type. Integers wrap; a float becomes an integer by truncating and saturating.
    pub fn cast(self, dtype: DType) -> Expr {
        call("astype", &[self, literal(Literal::DType(dtype))], &[])
    }

    /// The same bits as another type of that size.
    pub fn bitcast(self, dtype: DType) -> Expr {
        call("view", &[self, literal(Literal::DType(dtype))], &[])
    }

    /// How fast this changes as every element of `variable` rises at the same rate. For a scalar, that is the
    /// derivative; for an array, each element's own, if no element depends on two of the variable's.
    ///
    /// It is exact but for rounding, and shares its work with the value. The variable is any float that is not a
    /// constant. A compiled [`Formula`] has no derivative.
    pub fn derivative(self, variable: Expr) -> Expr {
        call("derivative", &[self, variable], &[])
    }

    /// `exp(self + other)`, as the product of the two terms' exponentials. A term that is broadcast has its own
    /// computed once and stored, so a column and a row give a whole grid at one product for each element.
    pub fn exp_of_sum(self, other: Expr) -> Expr {
        call("#exp_of_sum", &[self, other], &[])
    }

    /// The sine and cosine of `self + other` by the addition theorems, stored as in [`exp_of_sum`](Self::exp_of_sum).
    /// Their error is a few ulp of 1, also where they are near 0.
    pub fn sin_cos_of_sum(self, other: Expr) -> (Expr, Expr) {
        (call("#sin_of_sum", &[self, other], &[]), call("#cos_of_sum", &[self, other], &[]))
    }

    /// A formula on each element. The CPU runs it as compiled code, where a closure's steps are interpreted.
    pub fn call<const N: usize>(formula: impl Formula<N>, arguments: [Expr; N]) -> Expr {
        const { assert!(N > 0, "a formula has one argument or more") };
        push(Syntax::Formula(Box::new(Routine::both(formula)), arguments.map(node).to_vec()))
    }
}

impl Arith for Expr {
    type Mask = Expr;

    fn lit(self, value: f64) -> Self {
        call("#constant_like", &[self, value.expr()], &[])
    }
    fn fma(self, a: Self, b: Self) -> Self {
        Expr::fma(self, a, b)
    }
    fn sqrt(self) -> Self {
        Expr::sqrt(self)
    }
    fn abs(self) -> Self {
        Expr::abs(self)
    }
    fn floor(self) -> Self {
        Expr::floor(self)
    }
    fn rint(self) -> Self {
        Expr::rint(self)
    }
    fn less(self, other: Self) -> Expr {
        Expr::less(self, other)
    }
    fn less_equal(self, other: Self) -> Expr {
        Expr::less_equal(self, other)
    }
    fn equal(self, other: Self) -> Expr {
        Expr::equal(self, other)
    }
    fn select(mask: Expr, yes: Self, no: Self) -> Self {
        mask.select(yes, no)
    }
}
