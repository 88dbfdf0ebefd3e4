//! The error function and its complement: a polynomial near zero, and `exp(-x²)` times a slowly
//! changing factor further out.

use crate::Lanes;
use crate::coefficients::{ERF_FAR, ERF_NEAR, ERFC};
use crate::exp::exp_pair_parts;
use crate::float::Float;
use crate::pair::Pair;

#[inline(always)]
pub fn erf<T: Lanes>(x: T) -> T {
    let one = x.lit(1.0);
    // Past this limit the result rounds to 1.
    let size = x.abs().at_most(x.by_width(4.0, 6.0));
    let near = ERF_NEAR.careful_polynomial(size * size, 2).fma(size, size);
    let (k, m) = exp_pair_parts(Pair::product(-size, size).plus(-ERF_FAR.polynomial(size - one)));
    let far = (one + m.round()).fma(-k.power(), one);
    T::select(x.lit(0.875).less_equal(size), far, near).flip(x.bits())
}

#[inline(always)]
pub fn erfc<T: Lanes>(x: T) -> T {
    let (one, two) = (x.lit(1.0), x.lit(2.0));
    let line = Pair::ordered_sum(one, -x);
    let near = line.hi + (-x).fma(ERF_NEAR.polynomial(x * x), line.lo);

    // Past this limit the tail rounds to 0.
    let size = x.abs().at_most(x.by_width(10.5, 27.5));
    let t = Pair::sum(size, -two).over(Pair::sum(size, x.lit(3.0))).round();
    let factor = Pair::ordered_sum(x.lit(1.25), ERFC.careful_polynomial(t, 5))
        .over(Pair::ordered_sum(size + size, one));
    let (k, m) = exp_pair_parts(Pair::product(-size, size));
    let tail = k.scale(m.onto(one).normalise().times_pair(factor).round());
    T::select(size.less(x.lit(0.5)), near, T::select(x.less(x.lit(0.0)), two - tail, tail))
}
