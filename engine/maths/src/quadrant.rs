//! Takes whole quarter turns off an angle, leaving a rest of about π/4 at most.

use std::f64::consts::FRAC_2_PI;

use crate::Lanes;
use crate::coefficients::{HALF_PI, TWO_OVER_PI_DIGITS};
use crate::float::{Float, two_to};
use crate::pair::Pair;

/// The digits of 2/π that can matter to one angle.
const WINDOW: usize = 5;

/// `(q, r)` such that `x = q π/2 + r`, for `x ≥ 0`. Only the two low bits of `q` have a meaning.
///
/// For ∞ or a NaN, `r` is a NaN.
#[inline(always)]
pub fn reduce<T: Lanes>(x: T) -> (T::Bits, Pair<T>) {
    let [turns, hi, lo] = T::rarely_each(
        x.by_width(two_to(20), two_to(40)).less(x),
        #[inline(always)]
        || payne_hanek(x),
        cody_waite(x),
    );
    (turns.bits(), Pair { hi, lo })
}

/// Subtracts a multiple of π/2, held in three parts.
#[inline(always)]
fn cody_waite<T: Lanes>(x: T) -> [T; 3] {
    let rounder = x.lit(T::ROUNDER);
    let turns = x.fma(x.lit(FRAC_2_PI), rounder);
    let q = turns - rounder;
    let exact = q.fma(-HALF_PI.at(x, 0), x);
    // Not fused: with the product rounded, `exact - hi` is exact even when the two nearly cancel.
    let hi = exact + q * -HALF_PI.at(x, 1);
    let lo = q.fma(-HALF_PI.at(x, 1), exact - hi);
    [turns, hi, q.fma(-HALF_PI.at(x, 2), lo)]
}

/// Forms `x 2/π` modulo 4, to three times the precision, from exact products with digits of 2/π.
#[inline(always)]
fn payne_hanek<T: Lanes>(x: T) -> [T; 3] {
    let (y, digits) = window(x);
    let first = Pair::product(y, digits[0]);
    let second = Pair::product(y, digits[1]);
    let third = Pair::product(y, digits[2]);
    let fourth = Pair::product(y, digits[3]);

    // Three running sums, each taking the rounding errors of the one before.
    let mut top = modulo_four(first.hi);
    let Pair { hi: mut middle, lo: mut bottom } = Pair::sum(third.lo, fourth.hi);
    bottom = bottom + y.fma(digits[4], fourth.lo);
    for term in [modulo_four(first.lo), modulo_four(second.hi), second.lo, third.hi] {
        let upper = Pair::sum(top, term);
        let lower = Pair::sum(middle, upper.lo);
        (top, middle, bottom) = (upper.hi, lower.hi, bottom + lower.lo);
    }

    let q = top.rint();
    let rest = Pair::sum(top - q, middle).nudge(bottom).times_pair(HALF_PI.pair(x)).normalise();
    [q + x.lit(T::ROUNDER), rest.hi, rest.lo]
}

/// Skips the leading digits of 2/π, whose products with `x` are multiples of 4.
///
/// Gives the next digits as a fraction below 1, and `x` scaled down to match.
#[inline(always)]
fn window<T: Lanes>(x: T) -> (T, [T; WINDOW]) {
    let mut scale = x.lit(1.0);
    let mut digits = [x; WINDOW];
    for (place, digit) in digits.iter_mut().enumerate() {
        *digit = TWO_OVER_PI_DIGITS.at(x, place);
    }
    for skipped in 1..TWO_OVER_PI_DIGITS.count::<T>() - WINDOW + 1 {
        let shift = skipped as i32 * T::PRECISION;
        let skip = x.lit(two_to(shift + T::PRECISION + 1)).less_equal(x);
        scale = T::select(skip, x.lit(two_to(-shift)), scale);
        for (place, digit) in digits.iter_mut().enumerate() {
            *digit = T::select(skip, TWO_OVER_PI_DIGITS.at(x, skipped + place), *digit);
        }
    }
    for (place, digit) in digits.iter_mut().enumerate() {
        *digit = *digit * x.lit(two_to(-(place as i32 + 1) * T::PRECISION));
    }
    (x * scale, digits)
}

/// `x` less the nearest multiple of 4, exactly.
#[inline(always)]
fn modulo_four<T: Lanes>(x: T) -> T {
    (x * x.lit(0.25)).rint().fma(x.lit(-4.0), x)
}
