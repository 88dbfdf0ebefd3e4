//! Powers: `exp(y log |x|)`, with the logarithm and the product carried as pairs.

use crate::Lanes;
use crate::exp::exp_pair_parts;
use crate::float::Float;
use crate::log::log_long;

#[inline(always)]
pub fn pow<T: Lanes>(x: T, y: T) -> T {
    let (k, m) = exp_pair_parts(log_long(x.abs()).times(y));
    let size = k.scale(m.onto(x.lit(1.0)).round());
    T::rarely(
        !(x.lit(0.0).less(x) & x.below_infinity() & y.abs().below_infinity()),
        #[inline(always)]
        || special(x, y, size),
        size,
    )
}

/// The signs and special values of C99, given `|x|^y` wherever `x` is finite and not zero.
#[inline(always)]
fn special<T: Lanes>(x: T, y: T, size: T) -> T {
    let (zero, one, infinity, nan) = (x.lit(0.0), x.lit(1.0), x.lit(f64::INFINITY), x.lit(f64::NAN));
    let at_end = x.equal(zero) | x.abs().equal(infinity);
    let size = T::select(at_end, T::select(x.equal(zero) ^ y.less(zero), zero, infinity), size);

    let half = y * x.lit(0.5);
    let whole = y.rint().equal(y);
    let signed = T::select(whole & !half.rint().equal(half), size.flip(x.bits()), size);

    let undefined = !(x.equal(x) & y.equal(y)) | (x.less(zero) & !whole & !at_end);
    let unit = y.equal(zero) | x.equal(one) | (x.equal(-one) & y.abs().equal(infinity));
    T::select(unit, one, T::select(undefined, nan, signed))
}
