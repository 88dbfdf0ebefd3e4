//! Logarithms: `x = 2^e (1 + f)`, and `log(1 + f) = 2 atanh s` with `s = f / (2 + f)`.

use crate::Lanes;
use crate::coefficients::{LN_2_SHORT, LOG, LOG_LONG, LOG2_E, LOG10_2_SHORT, LOG10_E, TWO_THIRDS};
use crate::float::{Exponent, Float};
use crate::pair::Pair;
use crate::table::Table;

#[inline(always)]
pub fn log<T: Lanes>(x: T) -> T {
    logarithm(
        x,
        #[inline(always)]
        |e, f| {
            // As 2s = f - s f, the exact f can lead, and the rounded s enters only a small term.
            let s = f / (f + x.lit(2.0));
            let z = s * s;
            let small = s.fma(LOG.polynomial(z).fma(z, -f), e * LN_2_SHORT.at(x, 1));
            e.fma(LN_2_SHORT.at(x, 0), f + small)
        },
    )
}

#[inline(always)]
pub fn log2<T: Lanes>(x: T) -> T {
    logarithm(
        x,
        #[inline(always)]
        |e, f| near_one(Pair::new(f)).times_pair(LOG2_E.pair(x)).onto(e).round(),
    )
}

#[inline(always)]
pub fn log10<T: Lanes>(x: T) -> T {
    logarithm(
        x,
        #[inline(always)]
        |e, f| add_multiple(near_one(Pair::new(f)).times_pair(LOG10_E.pair(x)), e, &LOG10_2_SHORT).round(),
    )
}

#[inline(always)]
pub fn log1p<T: Lanes>(x: T) -> T {
    let sum = Pair::sum(x.lit(1.0), x);
    T::rarely(
        !sum.hi.positive_normal(),
        #[inline(always)]
        || special(sum.hi),
        log_of_pair(sum, x.lit(0.0)).abs().flip(x.bits()),
    )
}

/// `log(2^doublings x)`, for a positive normal `x`.
#[inline(always)]
pub fn log_of_pair<T: Lanes>(x: Pair<T>, doublings: T) -> T {
    let (e, f) = x.hi.decompose();
    // 2^-e itself may be subnormal.
    let rest = x.lo * (Exponent::nearest(e.lit(2.0) - e).power() * e.lit(0.25));
    add_multiple(near_one(Pair::ordered_sum(f, rest)), e + doublings, &LN_2_SHORT).round()
}

/// `log x` for a positive finite `x`, with the ten or so further bits that `pow` needs.
#[inline(always)]
pub fn log_long<T: Lanes>(x: T) -> Pair<T> {
    let (e, f) = x.decompose_subnormal();
    let (s, slip) = quotient(f);
    let square = Pair::product(s, s);
    let z = square.hi;
    let series = Pair::fused(LOG_LONG.polynomial(z), z, TWO_THIRDS.at(x, 0)).nudge(TWO_THIRDS.at(x, 1));
    // The slope of atanh is 1 + z + z² + ...
    let correction = slip.fma(z.fma(z, z), slip);
    add_multiple(square.times(s).times_pair(series).nudge(correction).onto(s + s), e, &LN_2_SHORT)
}

/// Applies `from_parts` to the `e` and `f` of `x`, and deals with the arguments that have none.
#[inline(always)]
fn logarithm<T: Lanes>(x: T, from_parts: impl Fn(T, T) -> T) -> T {
    let (e, f) = x.decompose();
    T::rarely(
        !x.positive_normal(),
        #[inline(always)]
        || {
            let (e, f) = x.decompose_subnormal();
            T::select(x.lit(0.0).less(x) & x.below_infinity(), from_parts(e, f), special(x))
        },
        from_parts(e, f),
    )
}

/// The logarithm of zero, a negative number, ∞ or a NaN.
#[inline(always)]
fn special<T: Lanes>(x: T) -> T {
    let zero = x.lit(0.0);
    T::select(x.equal(zero), x.lit(f64::NEG_INFINITY), T::select(x.less(zero), x.lit(f64::NAN), x))
}

/// `s = f / (2 + f)` rounded, and twice what the rounding lost.
#[inline(always)]
fn quotient<T: Lanes>(f: T) -> (T, T) {
    let s = f / (f + f.lit(2.0));
    let remainder = (-s).fma(f, f - (s + s));
    (s, (-s).fma(remainder, remainder))
}

/// `log(1 + f)`, for `√½ ≤ 1 + f ≤ √2`.
#[inline(always)]
fn near_one<T: Lanes>(f: Pair<T>) -> Pair<T> {
    let (s, slip) = quotient(f.hi);
    let z = s * s;
    // 2s moves with f at the rate (1 - s)².
    let rate = s.lit(1.0) - s;
    let slip = f.lo.fma(rate * rate, slip);
    Pair { hi: s + s, lo: (s * z).fma(LOG.polynomial(z), slip.fma(z, slip)) }
}

/// `x + e * unit`, where `unit` is larger than `x`, and its first part times `e` is exact.
#[inline(always)]
fn add_multiple<T: Lanes>(x: Pair<T>, e: T, unit: &Table) -> Pair<T> {
    let Pair { hi, lo } = x.onto(e * unit.at(e, 0));
    Pair { hi, lo: e.fma(unit.at(e, 1), lo) }
}
