//! Noisy, decaying oscillations in several detectors: the fits that the minimiser is tuned for.

use isofold_minimise::{Minimiser, Parameter};

use crate::dual::Dual;
use crate::fits::{Fit, Squares, assert_near, converge, normal};

/// A rate and a frequency; then a norm, an amplitude and a phase for each detector.
const TRUTH: [f64; 11] = [0.4, 8.0, 1000.0, 0.2, 0.3, 1200.0, 0.25, 1.9, 900.0, 0.22, 3.4];

fn counts(p: &[Dual], t: f64) -> Dual {
    p[2] * Dual::from(-t / 2.2).exp() * (p[3] * (p[0] * -t).exp() * (p[1] * t + p[4]).cos() + 1.0)
}

fn spectra(start: &[f64]) -> Fit {
    let (mut random, mut squares) = (fastrand::Rng::with_seed(1), Squares::default());
    for first in [2, 5, 8] {
        let own = vec![0, 1, first, first + 1, first + 2];
        let truth: Vec<Dual> = own.iter().map(|&i| TRUTH[i].into()).collect();
        let point = |i: u32| {
            let t = 0.06 * f64::from(i);
            let mean = counts(&truth, t).value;
            (t, mean + mean.sqrt() * normal(&mut random), mean.sqrt())
        };
        let points: Vec<_> = (0..100).map(point).collect();
        squares.add(own, move |p| points.iter().map(|&(t, y, error)| (counts(p, t) - y) / error).collect());
    }
    let parameter = |(i, &value): (usize, &f64)| {
        Parameter::new(value, 0.1).with_limits((i % 3 == 0).then_some(0.0), None)
    };
    Minimiser::new(squares, start.iter().enumerate().map(parameter).collect(), 1.0)
}

#[test]
fn a_near_start_takes_few_evaluations_and_gives_the_same_bits_everywhere() {
    let mut fit = spectra(&TRUTH);
    converge(&mut fit);
    let searched = fit.calls();
    assert!(searched.total() <= 5 + 5, "five for the Hessian, and {searched:?} in all");
    let mut results = [fit.values(), &fit.errors()].concat();
    for (i, error) in fit.errors().into_iter().enumerate() {
        let minos = fit.minos(i).unwrap();
        assert!(minos.valid && (fit.values()[i] - TRUTH[i]).abs() < 3.5 * error);
        assert_near(&[0.5 * (minos.high - minos.low) / error], &[1.0], 0.01);
        results.extend([minos.low, minos.high]);
    }
    assert!(fit.calls().total() <= searched.total() + 3 * TRUTH.len(), "{:?}", fit.calls());
    let hash = results.iter().fold(0_u64, |hash, result| hash.rotate_left(7) ^ result.to_bits());
    assert_eq!(hash, 0xd541_1dfd_5618_1b66, "{hash:#x}: a change of these bits is a change of numerics");
}

#[test]
fn rough_starts_end_in_the_same_valley() {
    let mut best = spectra(&TRUTH);
    converge(&mut best);
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut about = |spread: f64| spread * (2.0 * random.f64() - 1.0);
        let mut start = vec![0.5 + about(0.5), 8.0 + about(0.5)];
        for first in [2, 5, 8] {
            let amplitude = [0.0, 0.001, 0.1, 0.3][seed as usize % 4];
            start.extend([1000.0 + about(700.0), amplitude, TRUTH[first + 2] + about(0.8)]);
        }
        let mut fit = spectra(&start);
        converge(&mut fit);
        assert_near(fit.values(), best.values(), 0.02);
    }
}
