//! Exponentials: `x = k ln 2 + r`, a polynomial in `r`, and a scaling by 2^k.

use std::f64::consts::LOG2_E;

use crate::Lanes;
use crate::coefficients::{EXP, EXP2, EXPM1, LN_2};
use crate::float::{Exponent, Float};
use crate::pair::Pair;

#[inline(always)]
pub fn exp<T: Lanes>(x: T) -> T {
    let (k, significand) = exp_parts(x);
    k.scale(significand)
}

#[inline(always)]
pub fn exp2<T: Lanes>(x: T) -> T {
    let k = Exponent::nearest(x);
    let r = x - k.value();
    k.scale(EXP2.polynomial(r).fma(r, x.lit(1.0)))
}

#[inline(always)]
pub fn expm1<T: Lanes>(x: T) -> T {
    let size = x.abs();
    T::rarely(
        !size.less(pair_limit(x)),
        #[inline(always)]
        || exp(x) - x.lit(1.0),
        expm1_pair(x).round().abs().flip(x.bits()),
    )
}

/// `(k, m)` such that `exp x = 2^k m`.
#[inline(always)]
pub fn exp_parts<T: Lanes>(x: T) -> (Exponent<T>, T) {
    let one = x.lit(1.0);
    let k = Exponent::nearest_product(x, LOG2_E);
    let r = k.value().fma(-LN_2.at(x, 1), k.value().fma(-LN_2.at(x, 0), x));
    (k, EXP.polynomial(r).fma(r, one).fma(r, one))
}

/// `(k, m)` such that `exp x = 2^k (1 + m)`, with `m` good to about a tenth of an ulp.
#[inline(always)]
pub fn exp_pair_parts<T: Lanes>(x: Pair<T>) -> (Exponent<T>, Pair<T>) {
    let k = Exponent::nearest_product(x.hi, LOG2_E);
    let exact = k.value().fma(-LN_2.at(x.hi, 0), x.hi);
    let Pair { hi: r, lo: rest } = Pair::ordered_sum(exact, k.value().fma(-LN_2.at(x.hi, 1), x.lo));
    let Pair { hi, lo } = Pair::fused(r * r.lit(0.5), r, r);
    (k, Pair { hi, lo: (r * r * r).fma(EXPM1.polynomial(r), rest.fma(hi, rest) + lo) })
}

/// `exp x - 1` as a normalised pair, for `|x|` below [`pair_limit`].
#[inline(always)]
pub fn expm1_pair<T: Lanes>(x: T) -> Pair<T> {
    let (k, m) = exp_pair_parts(Pair::new(x));
    let whole = Pair::sum(k.power(), x.lit(-1.0));
    m.scaled(k.power()).onto(whole.hi).nudge(whole.lo).normalise()
}

/// The size up to which `exp x` and its reciprocal are normal numbers.
#[inline(always)]
pub fn pair_limit<T: Lanes>(like: T) -> T {
    like.by_width(87.0, 708.0)
}
