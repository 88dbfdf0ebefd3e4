//! The theory functions that have a closed form. A function and its traced arguments go in, and its factors join a
//! [`Product`].
//!
//! Arguments meet each other before they meet the time, so that the back ends do that work once for each block.

use super::Times;
use super::product::Product;
use super::special::{bessel_j0, damped_erfi, dephasing, frozen, magnitude, reciprocal, root, stretched};
use isofold::Expr;
use isofold_fit::Abscissa;
use isofold_musr_formats::msr::Function;
use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

const THIRD: f64 = 1.0 / 3.0;

/// Multiplies the product by the function.
pub fn multiply(
    product: &mut Product,
    function: Function,
    times: Times,
    arguments: &[Expr],
    corrected: bool,
) {
    let t = times.shifted;
    let (time, square) = (t.value(), t.value() * t.value());
    // musrfit asks this of the time before its shift.
    let from_zero = |value: Expr| times.plain.value().less(0.0).select(1.0, value);
    match (function, arguments) {
        (Function::Constant | Function::Asymmetry, &[value]) => product.scale(value),
        (Function::SimplExpo, &[rate]) => product.decay(t, rate),
        (Function::GenerExpo, &[rate, exponent]) => product.exp(-stretched(time, rate, exponent)),
        (Function::SimpleGss, &[rate]) => product.exp(gaussian_exponent(time, rate)),
        (Function::TFieldCos, &[phase, frequency]) => product.curve(precession(t, phase, frequency).1),
        (Function::StatGssKt, &[rate]) => {
            product.curve(kubo_toyabe(rate * rate * square, gaussian_exponent(time, rate).exp()));
        }
        (Function::StatExpKt, &[rate]) => product.curve(kubo_toyabe(rate * time, t.exp(-rate))),
        (Function::CombiLgKt, &[lorentz, gauss]) => {
            let envelope = (gaussian_exponent(time, gauss) - lorentz * time).exp();
            product.curve(kubo_toyabe(lorentz * time + gauss * gauss * square, envelope));
        }
        (Function::StrKt, &[rate, exponent]) => {
            let power = stretched(time, rate, exponent);
            let value = kubo_toyabe(power, (power * (-1.0 / exponent)).exp());
            product.curve(exponent.less(0.1).select(THIRD, value));
        }
        (Function::SpinGlass, &[rate, hopping, order]) => {
            product.curve(spin_glass(time, rate, hopping, order))
        }
        (Function::RdAnisoHf, &[frequency, rate]) => {
            let half = time.fma(frequency / -12.0, 1.0 / 6.0) * t.exp(frequency * -0.5);
            let quarter = time.fma(frequency / -12.0, THIRD) * t.exp((frequency + 2.44949 * rate) * -0.25);
            product.curve(half + quarter);
        }
        (Function::Abragam, &[rate, hopping]) => product.exp(-(rate * rate) * dephasing(t, hopping)),
        (Function::InternFld | Function::InternBsl, &[fraction, phase, frequency, across, along]) => {
            let wave = match function {
                Function::InternFld => precession(t, phase, frequency).1,
                _ => bessel(t, phase, frequency),
            };
            product.curve(fraction * t.exp(-across) * wave + (1.0 - fraction) * t.exp(-along));
        }
        (Function::InternFldGk | Function::InternFldLl, &[fraction, frequency, width, rate, exponent]) => {
            let across = match function {
                Function::InternFldGk => gaussian_internal(t, frequency, width),
                _ => lorentzian_internal(t, frequency, width, if corrected { width } else { rate }),
            };
            product.curve(fraction * across + (1.0 - fraction) * (-stretched(time, rate, exponent)).exp());
        }
        (Function::Bessel, &[phase, frequency]) => product.curve(bessel(t, phase, frequency)),
        (Function::SkewedGss, &[phase, frequency, below, above]) => {
            product.curve(skewed_gaussian(time, precession(t, phase, frequency), [below, above]));
        }
        (Function::StaticNkZf, &[rate, spread]) => {
            let NoakesKalvius { inverse, x, envelope } = NoakesKalvius::new(rate * rate * square, spread);
            product.curve(from_zero(kubo_toyabe(x, inverse * envelope)));
        }
        (Function::StaticNkTf, &[phase, frequency, rate, spread]) => {
            let envelope = NoakesKalvius::new(rate * rate * square, spread).envelope;
            product.curve(from_zero(envelope * precession(t, phase, frequency).1));
        }
        (Function::DynamicNkZf, &[rate, spread, hopping]) => {
            let variance = 4.0 * rate * rate * dephasing(t, static_if_slow(hopping));
            product.curve(from_zero(NoakesKalvius::new(variance, spread).envelope));
        }
        (Function::DynamicNkTf, &[phase, frequency, rate, spread, hopping]) => {
            let variance = 2.0 * rate * rate * dephasing(t, static_if_slow(hopping));
            let envelope = NoakesKalvius::new(variance, spread).envelope;
            product.curve(from_zero(envelope * precession(t, phase, frequency).1));
        }
        (Function::MuMinusExpTf, &[count, lifetime, asymmetry, rate, phase, frequency]) => {
            product.scale(count);
            product.decay(t, reciprocal(lifetime));
            product.curve((asymmetry * t.exp(-rate)).fma(precession(t, phase, frequency).1, 1.0));
        }
        (Function::Polynom, &[shift, ref lower @ .., highest]) => {
            let x = time - shift;
            product.curve(lower.iter().rev().fold(highest, |sum, &coefficient| sum.fma(x, coefficient)));
        }
        _ => unreachable!("{} has no closed form in {} arguments", function.name(), arguments.len()),
    }
}

/// `-σ²t² / 2`.
pub fn gaussian_exponent(time: Expr, rate: Expr) -> Expr {
    (-0.5 * rate * rate) * (time * time)
}

/// The sine and cosine for a phase in degrees and a frequency in MHz.
fn precession(t: Abscissa, phase: Expr, frequency: Expr) -> (Expr, Expr) {
    t.sin_cos(frequency * TAU, phase * (PI / 180.0))
}

fn bessel(t: Abscissa, phase: Expr, frequency: Expr) -> Expr {
    bessel_j0(t.value().fma(frequency * TAU, phase * (PI / 180.0)), precession(t, phase, frequency))
}

/// `1/3 + (2/3) (1 - x) envelope`.
fn kubo_toyabe(x: Expr, envelope: Expr) -> Expr {
    x.fma(-2.0 * THIRD, 2.0 * THIRD).fma(envelope, THIRD)
}

/// The rate is kept outside the roots, where it has a derivative at 0.
fn spin_glass(time: Expr, rate: Expr, hopping: Expr, order: Expr) -> Expr {
    let rate = magnitude(rate);
    let moving = 4.0 * magnitude(1.0 - order) * reciprocal(hopping).abs();
    let frozen_part = order * (time * time);
    let total = root(moving * time.abs() + frozen_part);
    let along = (-rate * root(moving) * root(time.abs())).exp();
    let x = total.equal(0.0).select(0.0, rate * frozen_part / total);
    THIRD * along + x.fma(-2.0 * THIRD, 2.0 * THIRD) * (-rate * total).exp()
}

/// For an internal field: whether musrfit takes its frequency for 0, and the angular frequency that follows.
fn internal_frequency(frequency: Expr) -> (Expr, Expr) {
    let slow = frequency.less(0.01);
    (slow, slow.select(0.0, frequency * TAU))
}

/// `(cos ωt - (σ²t / ω) sin ωt) exp(-σ²t² / 2)`, or its limit.
fn gaussian_internal(t: Abscissa, frequency: Expr, width: Expr) -> Expr {
    let (slow, omega) = internal_frequency(frequency);
    let (sin, cos) = t.sin_cos(omega, 0.0);
    let weight = slow.select(width * width, width * width / omega);
    (cos - weight * t.value() * slow.select(t.value(), sin)) * gaussian_exponent(t.value(), width).exp()
}

/// `(cos ωt - (weight / ω) sin ωt) exp(-at)`, or the limit that it has if the weight is the width `a`.
fn lorentzian_internal(t: Abscissa, frequency: Expr, width: Expr, weight: Expr) -> Expr {
    let (slow, omega) = internal_frequency(frequency);
    let (sin, cos) = t.sin_cos(omega, 0.0);
    (cos - slow.select(width, weight / omega) * slow.select(t.value(), sin)) * t.exp(-width)
}

fn skewed_gaussian(time: Expr, (sin, cos): (Expr, Expr), widths: [Expr; 2]) -> Expr {
    // musrfit leaves the sine out where its erfi would overflow.
    const GREATEST_Z: f64 = 26.7776;
    let widths = widths.map(magnitude);
    let total = widths[0] + widths[1];
    // With no width at all, these shares give the limits of the value and of each width's derivative.
    let share = |side: usize, limit: f64| total.equal(0.0).select(limit, widths[side] / total);
    let z = widths.map(|width| (width * FRAC_1_SQRT_2) * time);
    let even = [0, 1].map(|side| share(side, 0.5) * gaussian_exponent(time, widths[side]).exp());
    let odd = [0, 1].map(|side| share(side, 1.0) * damped_erfi(z[side]));
    let overflows = z[0].greater(GREATEST_Z) | z[1].greater(GREATEST_Z);
    cos * (even[0] + even[1]) + sin * overflows.select(0.0, odd[0] - odd[1])
}

/// musrfit takes a hopping rate under 1e-6 for 0. The derivative stays that of the limit, so that a fit can leave.
fn static_if_slow(hopping: Expr) -> Expr {
    hopping.less(0.0).select(0.0, hopping.less(1e-6).select(hopping - frozen(hopping), hopping))
}

/// A Gaussian whose width has a Gaussian spread. With `D = 1 + spread² variance`, these are:
struct NoakesKalvius {
    /// `1 / D`
    inverse: Expr,
    /// `variance / D`
    x: Expr,
    /// `exp(-x / 2) / √D`
    envelope: Expr,
}

impl NoakesKalvius {
    fn new(variance: Expr, spread: Expr) -> NoakesKalvius {
        let inverse = 1.0 / variance.fma(spread * spread, 1.0);
        let x = variance * inverse;
        NoakesKalvius { inverse, x, envelope: inverse.sqrt() * (-0.5 * x).exp() }
    }
}
