//! The trait that formulas are generic over.

use crate::{Arith, Lanes, arc, erf, exp, hyperbolic, log, pow, root, trig};

/// A real number, a vector of them, or a traced value: arithmetic and the maths functions.
///
/// On a plain `f32` or `f64`, `x.exp()` names the standard library's method, whose bits depend on the
/// platform. Write `Real::exp(x)` there.
pub trait Real: Arith {
    /// The cube root.
    fn cbrt(self) -> Self;
    /// `e` to this power.
    fn exp(self) -> Self;
    /// 2 to this power.
    fn exp2(self) -> Self;
    /// `exp(self) - 1`, accurate near zero.
    fn expm1(self) -> Self;
    /// The natural logarithm.
    fn log(self) -> Self;
    /// The logarithm to base 2.
    fn log2(self) -> Self;
    /// The logarithm to base 10.
    fn log10(self) -> Self;
    /// `log(1 + self)`, accurate near zero.
    fn log1p(self) -> Self;
    /// The sine of an angle in radians.
    fn sin(self) -> Self;
    /// The cosine of an angle in radians.
    fn cos(self) -> Self;
    /// The tangent of an angle in radians.
    fn tan(self) -> Self;
    /// The inverse sine, from -π/2 to π/2.
    fn asin(self) -> Self;
    /// The inverse cosine, from 0 to π.
    fn acos(self) -> Self;
    /// The inverse tangent, from -π/2 to π/2.
    fn atan(self) -> Self;
    /// The hyperbolic sine.
    fn sinh(self) -> Self;
    /// The hyperbolic cosine.
    fn cosh(self) -> Self;
    /// The hyperbolic tangent.
    fn tanh(self) -> Self;
    /// The inverse hyperbolic sine.
    fn asinh(self) -> Self;
    /// The inverse hyperbolic cosine.
    fn acosh(self) -> Self;
    /// The inverse hyperbolic tangent.
    fn atanh(self) -> Self;
    /// The error function.
    fn erf(self) -> Self;
    /// `1 - erf(self)`, accurate for large arguments.
    fn erfc(self) -> Self;
    /// `self` to the power `exponent`.
    fn pow(self, exponent: Self) -> Self;
    /// The angle of the point (`x`, `self`), from -π to π.
    fn atan2(self, x: Self) -> Self;
    /// `sqrt(self² + other²)`, without overflow or underflow on the way.
    fn hypot(self, other: Self) -> Self;

    /// The sine and the cosine, with the same bits as [`sin`](Self::sin) and [`cos`](Self::cos).
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// The smaller value. A NaN is passed on, and -0 is below +0.
    #[inline(always)]
    fn minimum(self, other: Self) -> Self {
        -(-self).maximum(-other)
    }

    /// The larger value. A NaN is passed on, and -0 is below +0.
    #[inline(always)]
    fn maximum(self, other: Self) -> Self {
        // The sum is right for two zeros and for a NaN.
        let sum = self + other;
        let tie = Self::select(self.equal(other) & !self.equal(self.lit(0.0)), self, sum);
        Self::select(self.less(other), other, Self::select(other.less(self), self, tie))
    }

    /// A whole power, as a chain of products.
    ///
    /// From the top bit of `|n|` down, each further bit squares the result, and a set bit then multiplies
    /// it by `self`. A negative `n` gives the reciprocal of that, and 0 gives 1.
    #[inline(always)]
    fn powi(self, n: i32) -> Self {
        let count = n.unsigned_abs();
        let Some(top) = count.checked_ilog2() else { return self.lit(1.0) };
        let mut power = self;
        for bit in (0..top).rev() {
            power = power * power;
            if (count >> bit) & 1 == 1 {
                power = power * self;
            }
        }
        if n < 0 { self.lit(1.0) / power } else { power }
    }
}

macro_rules! forward {
    ($($module:ident::$name:ident($($other:ident)?)),* $(,)?) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)?) -> Self {
            $module::$name(self $(, $other)?)
        }
    )*};
}

impl<T: Lanes> Real for T {
    forward! {
        arc::asin(), arc::acos(), arc::atan(), arc::atan2(x),
        erf::erf(), erf::erfc(),
        exp::exp(), exp::exp2(), exp::expm1(),
        hyperbolic::sinh(), hyperbolic::cosh(), hyperbolic::tanh(), hyperbolic::asinh(),
        hyperbolic::acosh(), hyperbolic::atanh(),
        log::log(), log::log2(), log::log10(), log::log1p(),
        pow::pow(exponent),
        root::cbrt(), root::hypot(other),
        trig::sin(), trig::cos(), trig::tan(),
    }

    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        trig::sin_cos(self)
    }
}
