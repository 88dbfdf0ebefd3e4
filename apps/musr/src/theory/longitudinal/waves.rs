//! A damped wave on a uniform grid, for the host's tables. A step and three rates go in, and samples without end
//! come out, for a few multiplications each.

use isofold::Real;
use std::array;

/// The maths functions run once for this many samples. The addition theorems give the rest.
const RUN: usize = 64;

/// The wave at one time.
#[derive(Clone, Copy)]
pub struct Sample {
    pub time: f64,
    /// `exp(-rate t - variance t² / 2)`
    pub envelope: f64,
    /// `sin ωt`
    pub sin: f64,
    /// `cos ωt`
    pub cos: f64,
}

/// The samples at 0, `step`, `2 step` and so on.
pub fn waves(step: f64, omega: f64, rate: f64, variance: f64) -> impl Iterator<Item = Sample> {
    let exact = move |index: usize| {
        let time = index as f64 * step;
        let (sin, cos) = Real::sin_cos(omega * time);
        Sample { time, envelope: Real::exp(-(rate + 0.5 * variance * time) * time), sin, cos }
    };
    let offsets: [Sample; RUN] = array::from_fn(exact);
    // The Gaussian's mixed term, exp(-variance base.time offset.time), falls by `ratio` at each step of a run.
    let (mut base, mut ratio) = (offsets[0], 1.0);
    (0..).map(move |index: usize| {
        if index.is_multiple_of(RUN) {
            base = exact(index);
            ratio = Real::exp(-variance * base.time * step);
        }
        let offset = offsets[index % RUN];
        let envelope = base.envelope * offset.envelope;
        base.envelope *= ratio;
        Sample {
            time: index as f64 * step,
            envelope,
            sin: base.sin * offset.cos + base.cos * offset.sin,
            cos: base.cos * offset.cos - base.sin * offset.sin,
        }
    })
}
