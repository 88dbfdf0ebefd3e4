//! The static functions. A frequency and a width go in. A closed part and an integral come out, whose sum is the
//! polarisation.

use super::dual::Dual;
use super::waves::{Sample, waves};
use super::{END, Line};
use crate::theory::special::spherical_bessel;
use isofold::Arith;
use std::f64::consts::TAU;

/// musrfit has no such limit. Only a frequency over 2.6 GHz reaches it.
const MOST_ENTRIES: usize = 1 << 20;

/// An integral ends at a step that changes it by no more than this.
const SETTLED: f64 = 1e-10;

/// The part of a static function that needs no integral, for the kernel and for the host.
pub struct ClosedPart<T> {
    line: Line,
    omega: T,
    level: T,
    /// The weights, under the envelope, of 1 and `t²` or `t`, and of `cos ωt` or `j0` and `j1`.
    weights: [T; 4],
}

impl<T: Arith> ClosedPart<T> {
    /// With `zero_field` it is the whole function.
    pub fn new(line: Line, frequency: T, width: T, zero_field: T::Mask) -> Self {
        let [zero, one, third, two_thirds] = [0.0, 1.0, 1.0 / 3.0, 2.0 / 3.0].map(|value| width.lit(value));
        let omega = frequency * width.lit(TAU);
        let ratio = width / omega;
        let square = ratio * ratio;
        let (fall, level, even, odd) = match line {
            Line::Gauss => (width * width, one - (square + square), square + square, zero),
            Line::Lorentz => (width, one + square, -square, -ratio),
        };
        let weights = [(two_thirds, zero), (-two_thirds * fall, zero), (zero, even), (zero, odd)]
            .map(|(without, with)| T::select(zero_field, without, with));
        ClosedPart { line, omega, level: T::select(zero_field, third, level), weights }
    }

    /// The value, given `exp(-σ²t² / 2)` or `exp(-at)`, and the sine and cosine of `ωt`.
    pub fn at(&self, time: T, envelope: T, (sin, cos): (T, T)) -> T {
        let [constant, fall, even, odd] = self.weights;
        let bracket = match self.line {
            Line::Gauss => constant + fall * (time * time) + even * cos,
            Line::Lorentz => {
                let [j0, j1] = spherical_bessel(self.omega * time, (sin, cos));
                constant + fall * time + even * j0 + odd * j1
            }
        };
        self.level + envelope * bracket
    }
}

/// An applied field and the local fields. Its dual numbers have slopes by the frequency and the width, or none.
#[derive(Clone, Copy)]
pub struct Field {
    pub line: Line,
    pub frequency: f64,
    pub width: f64,
    pub corrected: bool,
}

/// An integral from 0 up to each multiple of a step.
pub struct Integral<const N: usize> {
    pub step: f64,
    pub entries: Vec<Dual<N>>,
}

impl<const N: usize> Integral<N> {
    fn at(&self, time: f64) -> Dual<N> {
        let position = time / self.step;
        let cell = (position as usize).min(self.entries.len() - 1);
        let before = self.entries[cell];
        self.entries
            .get(cell + 1)
            .map_or(before, |&after| before + (after - before) * (position - cell as f64))
    }
}

impl Field {
    /// Whether musrfit takes the formula for zero field.
    pub fn is_negligible(self) -> bool {
        let greatest_ratio = match self.line {
            Line::Gauss => 79.5775,
            Line::Lorentz => 159.1549,
        };
        self.frequency < 0.02 || self.width / self.frequency > greatest_ratio
    }

    /// The whole static function at `count` times.
    pub fn polarisation<const N: usize>(self, step: f64, count: usize) -> Vec<Dual<N>> {
        let integral = (!self.is_negligible()).then(|| self.integral(step * count as f64));
        let [frequency, width] = self.variables();
        let part = ClosedPart::new(self.line, frequency, width, self.is_negligible());
        let samples = self.samples(step).take(count).map(|(time, envelope, rotation)| {
            let value = part.at(Dual::constant(time), envelope, rotation);
            integral.as_ref().map_or(value, |integral| value + integral.at(time))
        });
        samples.collect()
    }

    /// The integral with its factor, by trapezoids, at least as far as `reach` unless it ends before.
    pub fn integral<const N: usize>(self, reach: f64) -> Integral<N> {
        let step = self.integral_step();
        let [frequency, width] = self.variables();
        let ratio = width / (frequency * TAU);
        // The Lorentzian integrand is `sin ωt / t` here, with the `1 / ω` of j0 in the factor.
        let (mut factor, mut before) = match self.line {
            Line::Gauss => (width * ratio * ratio * ratio * step, Dual::constant(0.0)),
            Line::Lorentz => (-(ratio + ratio * ratio * ratio) * (0.5 * step), frequency * TAU),
        };
        // musrfit's first one or two steps never end the table.
        let unchecked = if self.line == Line::Gauss { 1 } else { 2 };
        let count = ((reach / step) as usize).saturating_add(3).min(MOST_ENTRIES);

        let (mut sum, mut clock) = (Dual::constant(0.0), 0.0);
        let mut entries = vec![sum];
        for (time, envelope, (sin, _)) in self.samples(step).take(count).skip(1) {
            let amplitude = if self.line == Line::Gauss { envelope } else { envelope * (1.0 / time) };
            let (integrand, last) = (amplitude * sin, sum.value);
            sum = sum + factor * (before + integrand);
            entries.push(sum);
            (before, clock) = (integrand, clock + step);
            // musrfit's test also passes, by chance, on a step across a zero of the sine.
            let change = if self.corrected {
                2.0 * factor.value * amplitude.value
            } else {
                last.abs() - sum.value.abs()
            };
            let moving = change.abs() > SETTLED || entries.len() <= unchecked + 1;
            // A Lorentzian width near 0 ends the table at once. Its slopes go on, so that a fit can leave there.
            let is_faint =
                self.line == Line::Lorentz && (entries.len() == unchecked + 2 || factor.value == 0.0);
            if !moving && is_faint {
                factor.value = 0.0;
            }
            if !(moving || is_faint) || clock > END {
                break;
            }
        }
        Integral { step, entries }
    }

    fn integral_step(self) -> f64 {
        let Field { frequency, width, .. } = self;
        let omega = TAU * frequency;
        let finer = if width <= omega {
            1.0 / frequency / 20.0
        } else if width > 10.0 {
            1.0 / width / 3000.0
        } else if width / omega > 10.0 {
            0.00005
        } else {
            f64::INFINITY
        };
        finer.min(0.001)
    }

    fn variables<const N: usize>(self) -> [Dual<N>; 2] {
        [Dual::variable(self.frequency, 0), Dual::variable(self.width, 1)]
    }

    /// At each multiple of the step: the time, the envelope, and the sine and cosine of `ωt`.
    fn samples<const N: usize>(self, step: f64) -> impl Iterator<Item = (f64, Dual<N>, (Dual<N>, Dual<N>))> {
        let [frequency, width] = self.variables();
        let (omega, zero) = (frequency * TAU, Dual::constant(0.0));
        let (rate, variance) = if self.line == Line::Gauss { (zero, width * width) } else { (width, zero) };
        waves(step, omega.value, rate.value, variance.value).map(
            move |Sample { time, envelope, sin, cos }| {
                let (angle, fall) = (omega * time, (rate + variance * (0.5 * time)) * time);
                (time, fall.chain(envelope, -envelope), (angle.chain(sin, cos), angle.chain(cos, -sin)))
            },
        )
    }
}
