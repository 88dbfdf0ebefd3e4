//! A pair's separation, and the functions of its length that all its interactions are made of.
//!
//! Each set of functions has ∇Bₙ = -D Bₙ₊₁, where D points from the other atom to this one. A compiler drops the orders
//! that a term does not use.

use super::slots::{BETA, BOX, Narrow, OVER_BOX, REACH_SQUARED};
use super::vector::{Triple, each};
use super::{Constants, Pair};
use isofold_maths::{Lanes, Real, Word};
use std::f64::consts::FRAC_2_SQRT_PI;

/// B₀ to B₅.
pub type Orders<T> = [T; 6];

/// Thole's exponent from which damping is below the rounding of an `f64`, and of an `f32`.
pub const UNDAMPED: [f64; 2] = [48.0, 26.0];

/// The nearest image of a difference of positions, as OpenMM takes it.
#[inline(always)]
pub fn nearest_image<T: Lanes>(constants: &impl Constants<T>, Triple(mut d): Triple<T>) -> Triple<T> {
    if !constants.may_be_skewed() {
        let cells = each!(i => -(d[i] * constants.constant(OVER_BOX.at(i))).rint());
        return each!(i => cells.0[i].fma(constants.constant(BOX.at(4 * i)), d[i]));
    }
    for axis in [2, 1, 0] {
        let cells = -(d[axis] * constants.constant(OVER_BOX.at(axis))).rint();
        for (i, element) in d[..=axis].iter_mut().enumerate() {
            *element = cells.fma(constants.constant(BOX.at(3 * axis + i)), *element);
        }
    }
    Triple(d)
}

#[inline(always)]
pub fn separation<T: Lanes>(
    constants: &impl Constants<T>,
    periodic: bool,
    own: Triple<T>,
    other: Triple<T>,
) -> Triple<T> {
    if periodic { nearest_image(constants, own - other) } else { own - other }
}

/// The place of the first number of each long chain of steps that a near pair begins with. Each needs those before it.
#[derive(Clone, Copy)]
pub enum Stage {
    Separation = 0,
    Length = 3,
    Decays = 5,
    End = 9,
}

/// The numbers of a stage, if the pair knows them.
#[inline(always)]
fn known<T: Copy, const N: usize>(pair: &impl Pair<T>, stage: Stage) -> Option<[T; N]> {
    let mut numbers = [pair.known(stage as usize)?; N];
    for (place, number) in numbers.iter_mut().enumerate() {
        *number = pair.known(stage as usize + place)?;
    }
    Some(numbers)
}

#[inline(always)]
pub fn separation_of<T: Lanes>(pair: &impl Pair<T>, periodic: bool) -> Triple<T> {
    if let Some(d) = known(pair, Stage::Separation) {
        return Triple(d);
    }
    separation(
        pair,
        periodic,
        Triple::of(pair.own(Narrow::Position)),
        Triple::of(pair.other(Narrow::Position)),
    )
}

/// 1 / sqrt(x) for a normal x, to 3 ulp: a guess from its bits, and two steps of Householder's method.
/// That is quicker than a root and a quotient on a GPU and with AVX-512.
#[inline(always)]
pub fn inverse_root<T: Lanes>(x: T) -> T {
    let bits = x.bits();
    let mut y = T::with_bits(
        bits.lit(if T::DOUBLE { 0x5fe6_eb50_c7b5_37a9 } else { 0x5f37_5a86 }).minus(bits.right(1)),
    );
    for terms in [2, if T::DOUBLE { 3 } else { 1 }] {
        let miss = (-(x * y)).fma(y, x.lit(1.0));
        y = (y * miss).fma(polynomial(miss, &[0.5, 0.375, 0.3125][..terms]), y);
    }
    y
}

#[inline(always)]
fn polynomial<T: Lanes>(x: T, coefficients: &[f64]) -> T {
    let mut sum = x.lit(coefficients[coefficients.len() - 1]);
    for &coefficient in coefficients.iter().rev().skip(1) {
        sum = sum.fma(x, x.lit(coefficient));
    }
    sum
}

/// erfc(x) exp(x²) for x ≥ 0, such that erfc is within 3e-14 in `f64` and 5e-8 before the rounding of `f32`.
/// `tools/erfc.py` gives the coefficients.
#[inline(always)]
pub fn erfc_over_gaussian<T: Lanes>(x: T) -> T {
    const SINGLE: [f64; 6] = [
        0.2416745701257923,
        -0.020653656912763396,
        0.9302260161659318,
        -1.0262157859342642,
        1.1269757408939205,
        -0.2520068419376926,
    ];
    const DOUBLE: [f64; 12] = [
        0.2116251451745558,
        0.21116123051232646,
        0.19586600314311112,
        0.189793096692596,
        -0.005971736218234449,
        0.49944131364245825,
        -0.832864934009828,
        1.1924684088528226,
        -1.0860358225695939,
        0.5616896984676228,
        -0.1553054390599809,
        0.01813303537216808,
    ];
    let t = x.lit(1.0) / x.fma(x.lit(0.375), x.lit(1.0));
    // By threes, since a pair term spends its time waiting for chains of steps.
    let (cube, coefficients) = (t * t * t, if T::DOUBLE { &DOUBLE[..] } else { &SINGLE });
    let (lower, highest) = coefficients.split_at(coefficients.len() - 3);
    let mut sum = polynomial(t, highest);
    for three in lower.chunks(3).rev() {
        sum = sum.fma(cube, polynomial(t, three));
    }
    t * sum
}

/// Coulomb's: 1 / r, 1 / r³, 3 / r⁵ and so on.
#[inline(always)]
fn coulomb<T: Lanes>(over_r: T) -> Orders<T> {
    let (mut c, over_squared) = ([over_r; 6], over_r * over_r);
    c[1] = over_r * over_squared;
    for n in 2..6 {
        c[n] = c[n - 1] * (over_squared * over_r.lit((2 * n - 1) as f64));
    }
    c
}

/// 1 / r for a pair that is not near, and 0 for one that is.
#[inline(always)]
pub fn over_far<T: Lanes>(constants: &impl Constants<T>, d: Triple<T>) -> T {
    let squared = d.dot(d);
    T::select(
        squared.less_equal(constants.constant(REACH_SQUARED)),
        constants.lit(0.0),
        inverse_root(squared),
    )
}

/// Coulomb's functions of that.
#[inline(always)]
pub fn far<T: Lanes>(pair: &impl Pair<T>, d: Triple<T>) -> Orders<T> {
    coulomb(if let Some(known) = pair.known_over_distance() { known } else { over_far(pair, d) })
}

/// r² and 1 / r for a listed pair, or 1 and 0 if it does not count.
#[inline(always)]
pub fn length_of<T: Lanes>(pair: &impl Pair<T>, periodic: bool, d: Triple<T>) -> [T; 2] {
    if let Some(length) = known(pair, Stage::Length) {
        return length;
    }
    let (zero, squared) = (pair.lit(0.0), d.dot(d));
    let (real, within) = (zero.less(pair.shortfalls()[3]), squared.less_equal(pair.constant(REACH_SQUARED)));
    let counts = if periodic { real & within } else { real };
    let squared = T::select(counts, squared, pair.lit(1.0));
    [squared, T::select(counts, inverse_root(squared), zero)]
}

/// exp(-β²r²) and erfc(βr) / r, or zeros without a box; and then Thole's exponent s, and exp(-s).
#[inline(always)]
pub fn decays_of<T: Lanes>(pair: &impl Pair<T>, periodic: bool, [squared, over_r]: [T; 2]) -> [T; 4] {
    if let Some(decays) = known(pair, Stage::Decays) {
        return decays;
    }
    let (zero, r) = (pair.lit(0.0), squared * over_r);
    let (mut gaussian, mut screened) = (zero, zero);
    if periodic {
        let beta = pair.constant(BETA);
        gaussian = Real::exp(-(beta * beta * squared));
        screened = erfc_over_gaussian(beta * r) * (gaussian * over_r);
    }
    let (own, other) = (pair.own(Narrow::Diagonal)[3], pair.other(Narrow::Diagonal)[3]);
    let (over_cube, most) = (
        pair.own(Narrow::Dipole)[3] * pair.other(Narrow::Dipole)[3],
        pair.lit(UNDAMPED[usize::from(!T::DOUBLE)]),
    );
    let s = T::select(own.less(other), own, other) * over_cube * (squared * r);
    let s = T::select(s.less(most) & zero.less(over_cube), s, most);
    [gaussian, screened, s, Real::exp(-s)]
}

/// The functions of a listed pair. They are zeros for padding.
pub struct Near<T> {
    /// Between permanent moments, with the scale factor m.
    pub permanent: Orders<T>,
    /// Where an induced dipole takes part, before any scale factor.
    pub induced: Orders<T>,
    /// Coulomb's with Thole's damping: what a scale factor of 0 would take from `induced`.
    pub damped: Orders<T>,
}

impl<T: Lanes> Near<T> {
    /// Within the reach, the sum over the lists takes Ewald's real-space part, or without a box all of Coulomb's.
    /// Beyond it a bonded pair gets nothing with a box; without one, what corrects the far term.
    #[inline(always)]
    pub fn new(pair: &impl Pair<T>, periodic: bool, d: Triple<T>) -> Self {
        let ([m_short, ..], zero, length @ [_, over_r]) =
            (pair.shortfalls(), pair.lit(0.0), length_of(pair, periodic, d));
        let ([gaussian, screened, s, e], c) = (decays_of(pair, periodic, length), coulomb(over_r));

        let mut h = c;
        if periodic {
            let beta = pair.constant(BETA);
            let mut term = gaussian * (over_r * over_r * (beta * pair.lit(FRAC_2_SQRT_PI)));
            h[0] = screened;
            for n in 1..6 {
                h[n] = h[n - 1].fma(over_r * over_r * pair.lit((2 * n - 1) as f64), term);
                term = term * (beta * (beta + beta));
            }
        } else {
            h = coulomb(T::select(d.dot(d).less_equal(pair.constant(REACH_SQUARED)), over_r, zero));
        }
        let gaps = [
            zero,
            e,
            e.fma(s, e),
            e * polynomial(s, &[1.0, 1.0, 0.6]),
            e * polynomial(s, &[1.0, 1.0, 18.0 / 35.0, 9.0 / 35.0]),
            zero,
        ];
        let mut near = Near { permanent: h, induced: h, damped: c };
        for n in 0..6 {
            near.permanent[n] = (-m_short).fma(c[n], h[n]);
            (near.induced[n], near.damped[n]) = ((-gaps[n]).fma(c[n], h[n]), (-gaps[n]).fma(c[n], c[n]));
        }
        near
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cuts_keep_their_bounds() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let x = Real::exp(40.0 * rng.f64() - 20.0);
            assert!((inverse_root(x) * x.sqrt() - 1.0).abs() <= 3.0 * f64::EPSILON, "{x}");
            assert!(
                (f64::from(inverse_root(x as f32)) * f64::from(x as f32).sqrt() - 1.0).abs()
                    <= 1.5 * f64::from(f32::EPSILON),
                "{x}"
            );
            let x = 8.0 * rng.f64();
            let miss = |found: f64| (found * Real::exp(-x * x) - Real::erfc(x)).abs();
            assert!(
                miss(erfc_over_gaussian(x)) < 3e-14 && miss(erfc_over_gaussian(x as f32).into()) < 4e-7,
                "{x}"
            );
        }
    }
}
