//! Inverse sine, cosine and tangent: a multiple of π/4, and a polynomial in a number of size 1/2 at most.

use crate::Lanes;
use crate::coefficients::{ASIN, ATAN, QUARTER_PI_SHORT};
use crate::float::{Float, two_to};
use crate::pair::Pair;

#[inline(always)]
pub fn asin<T: Lanes>(x: T) -> T {
    let (direct, angle) = small_asin(x.abs());
    let eighths = T::select(direct, x.lit(0.0), x.lit(2.0));
    let factor = T::select(direct, x.lit(1.0), x.lit(-2.0));
    add_eighths(angle.scaled(factor), eighths).flip(x.bits())
}

#[inline(always)]
pub fn acos<T: Lanes>(x: T) -> T {
    let (direct, angle) = small_asin(x.abs());
    let eighths = T::select(direct, x.lit(2.0), T::select(x.less(x.lit(0.0)), x.lit(4.0), x.lit(0.0)));
    let factor = T::select(direct, x.lit(-1.0), x.lit(2.0)).flip(x.bits());
    add_eighths(angle.scaled(factor), eighths)
}

#[inline(always)]
pub fn atan<T: Lanes>(x: T) -> T {
    // Past this limit the result does not change.
    let size = x.abs().at_most(x.lit(two_to(2 * T::PRECISION)));
    let (eighths, angle) = first_quadrant(size, x.lit(1.0));
    add_eighths(angle, eighths).flip(x.bits())
}

#[inline(always)]
pub fn atan2<T: Lanes>(y: T, x: T) -> T {
    let (rise, run) = (y.abs(), x.abs());
    let low = x.lit(T::SMALLEST * two_to(T::PRECISION));
    let [rise, run] = T::rarely_each(
        rise.less(low) | run.less(low) | !(rise + run).less(x.lit(two_to(T::BIAS - 2))),
        #[inline(always)]
        || rescale(rise, run),
        [rise, run],
    );
    let (eighths, angle) = first_quadrant(rise, run);
    let eighths = T::select(x.sign_is_set(), x.lit(4.0) - eighths, eighths);
    add_eighths(angle.scaled(x.lit(1.0).flip(x.bits())), eighths).flip(y.bits())
}

/// `angle` plus 0 to 4 eighths of a turn. Unless there are none, they must be the larger part.
#[inline(always)]
fn add_eighths<T: Lanes>(angle: Pair<T>, eighths: T) -> T {
    let base = QUARTER_PI_SHORT.pair(eighths).scaled(eighths);
    angle.nudge(base.lo).onto(base.hi).round()
}

/// Whether `x < 1/2`; then `asin x`, and otherwise `acos(x) / 2`, which is `asin √((1 - x) / 2)`.
#[inline(always)]
fn small_asin<T: Lanes>(x: T) -> (T::Mask, Pair<T>) {
    let direct = x.less(x.lit(0.5));
    let folded = x.fma(x.lit(-0.5), x.lit(0.5));
    let z = T::select(direct, x * x, folded);
    let s = Pair::select(direct, Pair::new(x), Pair::new(folded).sqrt());
    let series = ASIN.polynomial(z) * z;
    (direct, Pair { hi: s.hi, lo: s.hi.fma(series, s.lo.fma(series, s.lo)) })
}

/// The angle of a point with no negative coordinate, as eighths of a turn and a rest.
#[inline(always)]
fn first_quadrant<T: Lanes>(rise: T, run: T) -> (T, Pair<T>) {
    let (flat, steep) = ((rise + rise).less(run), (run + run).less(rise));
    let eighths = T::select(flat, run.lit(0.0), T::select(steep, run.lit(2.0), run.lit(1.0)));
    // Between the two, the coordinates are within a factor of two, so their difference is exact.
    let above = T::select(flat, rise, T::select(steep, -run, rise - run));
    let below = Pair::select(flat | steep, Pair::new(T::select(flat, run, rise)), Pair::sum(rise, run));
    let Pair { hi: t, lo: rest } = Pair::new(above).over(below);
    let z = t * t;
    (eighths, Pair { hi: t, lo: (t * z).fma(ATAN.polynomial(z), (-z).fma(rest, rest)) })
}

/// A point in the same direction, whose coordinates can be added and divided safely.
#[inline(always)]
fn rescale<T: Lanes>(rise: T, run: T) -> [T; 2] {
    let (zero, one, infinity) = (run.lit(0.0), run.lit(1.0), run.lit(f64::INFINITY));
    let sum = rise + run;
    let (up, down) = (run.lit(two_to(2 * T::PRECISION)), run.lit(two_to(-4)));
    let scale = T::select(sum.less(up), up, down);
    let scale = T::select(rise.equal(infinity) | run.equal(infinity), zero, scale);
    [
        T::select(rise.equal(infinity), one, rise * scale),
        T::select(run.equal(infinity) | sum.equal(zero), one, run * scale),
    ]
}
