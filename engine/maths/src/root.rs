//! The cube root and the hypotenuse: an estimate, then one Newton step from its exact residual.

use crate::Lanes;
use crate::coefficients::CBRT;
use crate::float::{Exponent, Float, two_to};
use crate::pair::Pair;

/// 2^(2/3).
const CBRT_4: f64 = 1.587_401_051_968_199_6;

#[inline(always)]
pub fn cbrt<T: Lanes>(x: T) -> T {
    let (zero, one) = (x.lit(0.0), x.lit(1.0));
    // |x| = 8^k cube, where cube = 2^j (1 + f) and j is -1, 0 or 1.
    let (e, f) = x.abs().decompose_subnormal();
    let k = Exponent::nearest_product(e, 1.0 / 3.0);
    let j = k.value().fma(x.lit(-3.0), e);
    let cube = (f + one) * Exponent::nearest(j).power();

    let step = T::select(j.less(zero), x.lit(CBRT_4), T::select(zero.less(j), x.lit(1.0 / CBRT_4), one));
    let inverse_square = CBRT.polynomial(f) * step;
    let estimate = cube * inverse_square;
    let square = Pair::product(estimate, estimate);
    let residual = (-estimate).fma(square.lo, (-estimate).fma(square.hi, cube));
    let root = residual.fma(inverse_square * x.lit(1.0 / 3.0), estimate) * k.power();
    T::select(zero.less(x.abs()) & x.abs().below_infinity(), root.flip(x.bits()), x)
}

#[inline(always)]
pub fn hypot<T: Lanes>(x: T, y: T) -> T {
    let squares = sum_of_squares(x, y);
    // Below this, the low parts of the squares would underflow.
    let small = squares.hi.less(x.lit(T::SMALLEST * two_to(T::PRECISION + 4)));
    T::rarely(
        small | !squares.hi.less(x.lit(two_to(T::BIAS))),
        #[inline(always)]
        || {
            let (up, down) = (x.by_width(two_to(100), two_to(600)), x.by_width(two_to(-100), two_to(-600)));
            let scale = T::select(small, up, down);
            let length = sum_of_squares(x * scale, y * scale).sqrt().round() * T::select(small, down, up);
            let infinity = x.lit(f64::INFINITY);
            T::select(x.abs().equal(infinity) | y.abs().equal(infinity), infinity, length)
        },
        squares.sqrt().round(),
    )
}

/// `x² + y²`, with the same bits in either order.
#[inline(always)]
fn sum_of_squares<T: Lanes>(x: T, y: T) -> Pair<T> {
    let (first, second) = (Pair::product(x, x), Pair::product(y, y));
    Pair::sum(first.hi, second.hi).nudge(first.lo + second.lo)
}
