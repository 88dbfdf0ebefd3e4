//! Hyperbolic functions from `exp x - 1`, and their inverses from `log`, both carried as pairs.

use crate::Lanes;
use crate::exp::{exp_parts, expm1_pair, pair_limit};
use crate::float::{Exponent, Float, two_to};
use crate::log::log_of_pair;
use crate::pair::Pair;

#[inline(always)]
pub fn sinh<T: Lanes>(x: T) -> T {
    // With u = exp |x| - 1, twice the result is u + u / (u + 1), in which nothing cancels.
    let u = expm1_pair(x.abs());
    half_unless_huge(x.abs(), u.over(u.plus(x.lit(1.0))).nudge(u.lo).onto(u.hi)).flip(x.bits())
}

#[inline(always)]
pub fn cosh<T: Lanes>(x: T) -> T {
    let one = x.lit(1.0);
    let rising = expm1_pair(x.abs()).plus(one);
    half_unless_huge(x.abs(), Pair::new(one).over(rising).nudge(rising.lo).onto(rising.hi))
}

#[inline(always)]
pub fn tanh<T: Lanes>(x: T) -> T {
    // Past this limit the result rounds to 1.
    let size = x.abs().at_most(x.by_width(10.0, 20.0));
    let u = expm1_pair(size + size);
    u.over(u.plus(x.lit(2.0))).round().flip(x.bits())
}

#[inline(always)]
pub fn asinh<T: Lanes>(x: T) -> T {
    let size = x.abs();
    T::select(is_tiny(size), x, log_with_root(size, 1.0).flip(x.bits()))
}

#[inline(always)]
pub fn acosh<T: Lanes>(x: T) -> T {
    T::select(x.less(x.lit(1.0)), x.lit(f64::NAN), log_with_root(x, -1.0))
}

#[inline(always)]
pub fn atanh<T: Lanes>(x: T) -> T {
    let (size, one) = (x.abs(), x.lit(1.0));
    let ratio = Pair::ordered_sum(one, size).over(Pair::ordered_sum(one, -size));
    let inside = T::select(is_tiny(size), size, log_of_pair(ratio, x.lit(0.0)) * x.lit(0.5));
    let outside = T::select(size.equal(one), x.lit(f64::INFINITY), x.lit(f64::NAN));
    T::select(size.less(one), inside, outside).flip(x.bits())
}

/// Half of `twice`, or `exp(x) / 2` where `x` is too large for `twice` to have been formed.
#[inline(always)]
fn half_unless_huge<T: Lanes>(x: T, twice: Pair<T>) -> T {
    T::rarely(
        !x.less(pair_limit(x)),
        #[inline(always)]
        || {
            let (k, significand) = exp_parts(x);
            Exponent::nearest(k.value() - x.lit(1.0)).scale(significand)
        },
        twice.round() * x.lit(0.5),
    )
}

/// Whether `x³` is too small to change `x`.
#[inline(always)]
fn is_tiny<T: Lanes>(x: T) -> T::Mask {
    x.less(x.lit(two_to(-T::PRECISION / 2 - 1)))
}

/// `log(x + √(x² + offset))`, for `x ≥ 0`.
#[inline(always)]
fn log_with_root<T: Lanes>(x: T, offset: f64) -> T {
    let sum = Pair::product(x, x).plus(x.lit(offset)).normalise().sqrt().plus(x);
    // For a large x the root is x itself, and the square might overflow.
    let large = x.lit(two_to(T::PRECISION)).less(x);
    let log = log_of_pair(Pair::select(large, Pair::new(x), sum), T::select(large, x.lit(1.0), x.lit(0.0)));
    T::select(x.below_infinity(), log, x)
}
