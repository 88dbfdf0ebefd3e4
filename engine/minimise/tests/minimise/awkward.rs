//! Saddles, limits, redundant parameters, kinks and values that are not finite.

use isofold_maths::Real;
use isofold_minimise::{Failure, Parameter};

use crate::dual::Dual;
use crate::fits::{Fit, above, assert_near, converge, fit, unlimited};

/// A model of time against exact readings with errors of 0.01.
fn curve(parameters: &[Parameter], model: fn(&[Dual], f64) -> Dual, truth: fn(f64) -> f64) -> Fit {
    let times = || (1..=40).map(|i| 0.1 * f64::from(i));
    fit(parameters, move |p| times().map(|t| (model(p, t) - truth(t)) * 100.0).collect())
}

fn gaussian(p: &[Dual], t: f64) -> Dual {
    p[0] * ((p[1] * t).square() * -0.5).exp()
}

#[test]
fn a_width_leaves_zero() {
    for strategy in 0..3 {
        for step in [1e-4, 0.1, 30.0] {
            let free = Parameter::new(0.0, step);
            let widths = [free, free.with_limits(Some(0.0), None), free.with_limits(None, Some(0.0))];
            for width in widths.into_iter().chain([Parameter::new(1e-12, step)]) {
                let mut fit =
                    curve(&[Parameter::new(1.0, 0.1), width], gaussian, |t| Real::exp(-0.125 * t * t));
                fit.set_strategy(strategy);
                converge(&mut fit);
                assert_near(&[fit.values()[0], fit.values()[1].abs()], &[1.0, 0.5], 1e-4);
            }
        }
    }
}

#[test]
fn a_width_ends_at_zero_with_the_error_of_its_true_curvature() {
    for width in [Parameter::new(0.3, 0.1), above(0.0, 0.3), Parameter::new(0.0, 0.1)] {
        // The chi-square is (a - 1)² + (w² + 2)², whose second derivative by w is 8 at 0.
        let mut fit = fit(&[Parameter::new(3.0, 0.1), width], |p| vec![p[0] - 1.0, p[1].square() + 2.0]);
        converge(&mut fit);
        assert_near(fit.values(), &[1.0, 0.0], 2e-3);
        assert_near(&fit.errors(), &[1.0, 0.5], 1e-3);
        assert!(fit.status().unwrap().undetermined.is_empty());
        assert!(fit.calls().total() < 30, "{:?}", fit.calls());
    }
}

#[test]
fn equal_rates_part() {
    let model = |p: &[Dual], t: f64| p[0] * (p[1] * -t).exp() + p[2] * (p[3] * -t).exp();
    let mut fit = curve(&unlimited(&[1.0; 4]), model, |t| Real::exp(-0.3 * t) + Real::exp(-3.0 * t));
    converge(&mut fit);
    assert!(fit.minimum().unwrap() < 1e-5);
}

#[test]
fn a_product_of_zeros_leaves_its_saddle() {
    let mut fit = fit(&unlimited(&[0.0, 0.0]), |p| vec![p[0] * p[1] + 4.0, (p[0] + p[1]) * 0.5]);
    converge(&mut fit);
    assert!(fit.minimum().unwrap() < 1e-5, "{:?}", fit.values());
}

#[test]
fn redundant_parameters_are_named_and_leave_the_others_errors_alone() {
    let truth = |t: f64| 2.0 * Real::exp(-0.5 * t) + 0.01 * Real::cos(40.0 * t);
    let mut plain = curve(&unlimited(&[1.0, 1.0]), |p, t| p[0] * (p[1] * -t).exp(), truth);
    converge(&mut plain);
    for strategy in 0..3 {
        let mut fit = curve(&unlimited(&[1.0, 1.0, 7.0, 1.5]), |p, t| p[0] * p[3] * (p[1] * -t).exp(), truth);
        fit.set_strategy(strategy);
        let status = fit.migrad().unwrap();
        assert!(status.converged() && !status.forced_positive);
        assert_eq!(status.undetermined, [0, 2, 3]);
        assert_eq!(fit.values()[2], 7.0);
        assert_near(&[fit.values()[0] * fit.values()[3], fit.values()[1]], plain.values(), 1e-4);
        assert_near(&fit.errors(), &[0.1, plain.errors()[1], 0.1, 0.1], 1e-6);
        let remarks = status.remarks(|i| ["a", "rate", "idle", "b"][i]);
        assert_eq!(remarks, ["not determined by the data (no effect, or fully correlated): a, idle, b"]);
        assert_eq!([0, 1, 2, 3].map(|i| fit.minos(i).unwrap().valid), [false, true, false, false]);
        assert_eq!(fit.conditional_error(2), Some(f64::INFINITY));
    }
}

#[test]
fn on_a_limit_the_error_is_the_way_to_a_rise_of_one() {
    for start in [-5.0, 0.0, 3.0] {
        // The profile of the first is (x + 2)², which rises by 1 at √5 - 2.
        let mut fit = fit(&[above(0.0, start), Parameter::new(4.0, 0.1)], |p| vec![p[0] + 2.0, p[1] - p[0]]);
        converge(&mut fit);
        assert_eq!((fit.values()[0], &fit.status().unwrap().at_limit), (0.0, &vec![0]));
        assert_near(&fit.errors(), &[5.0_f64.sqrt() - 2.0, 1.0], 1e-6);
        let minos = fit.minos(0).unwrap();
        assert!(minos.valid && minos.low_at_limit && !minos.high_at_limit);
        assert_near(&[minos.low, minos.high], &[0.0, 5.0_f64.sqrt() - 2.0], 3e-4);
    }
}

#[test]
fn steps_into_nan_are_taken_back() {
    let mut fit = fit(&[Parameter::new(50.0, 100.0)], |p| vec![(p[0].log() + 3.0) * 100.0]);
    converge(&mut fit);
    assert!(fit.objective().visited.iter().any(|at| at[0] <= 0.0));
    assert_near(fit.values(), &[Real::exp(-3.0)], 1e-5);
}

#[test]
fn a_start_with_an_infinite_slope_or_value_moves_off() {
    for residual in [Dual::sqrt, Dual::log] {
        let mut fit = fit(&[above(0.0, 0.0)], move |p| vec![residual(p[0]) - 2.0]);
        converge(&mut fit);
        assert!(fit.minimum().unwrap() < 1e-5);
    }
}

#[test]
fn a_kink_is_a_minimum_and_a_wall_is_none_but_neither_is_a_limit_or_stops_the_others() {
    let jump = |x: Dual| if x.value < 0.0 { x + 50.0 } else { x };
    let failures = [None, Some(Failure::Wall), Some(Failure::Wall)];
    for (shape, failure) in [Dual::abs, Dual::sqrt, jump].into_iter().zip(failures) {
        for strategy in 0..3 {
            let valley = move |p: &[Dual]| vec![shape(p[0]) + 1.0, (p[2] - p[1].square()) * 10.0, p[1] - 1.0];
            let mut fit = fit(&unlimited(&[0.3, -1.2, 1.0]), valley);
            fit.set_strategy(strategy);
            let status = fit.migrad().unwrap();
            assert_eq!((status.failure, status.at_limit, status.at_kink), (failure, vec![], vec![0]));
            assert_near(&[fit.minimum().unwrap()], &[1.0], 1e-3);
            assert_eq!((fit.errors()[0], fit.edm().is_some()), (0.1, failure.is_none()));
        }
    }
}

#[test]
fn an_objective_that_is_never_finite_fails() {
    let mut fit = fit(&unlimited(&[1.0, 2.0]), |p| vec![p[0] + p[1] * f64::NAN]);
    assert_eq!(fit.minimise().unwrap().failure, Some(Failure::NotFinite));
    assert_eq!(fit.hesse().unwrap().failure, Some(Failure::NotFinite));
    assert!(!fit.minos(0).unwrap().valid && fit.contour(0, 1, 4).unwrap().is_empty());
    assert_eq!((fit.values(), fit.errors()), (&[1.0, 2.0][..], vec![0.1, 0.1]));
}

#[test]
fn wrong_derivatives_end_in_failure() {
    let mut fit = fit(&unlimited(&[5.0, 5.0]), |p| p.iter().map(|p| p.through(p.value, -1.0)).collect());
    assert!(!fit.migrad().unwrap().converged());
    assert!(fit.minimise().unwrap().converged(), "the simplex needs no derivatives");
    assert_near(fit.values(), &[0.0, 0.0], 0.02);
}

#[test]
fn hesse_away_from_a_minimum_says_so() {
    let mut fit = fit(&unlimited(&[0.1]), |p| vec![p[0].square() - 1.0]);
    let status = fit.hesse().unwrap();
    assert!(status.forced_positive && status.failure == Some(Failure::NotAtMinimum));
    assert!(fit.errors()[0].is_normal() && fit.values() == [0.1]);
}

#[test]
fn any_start_step_and_scale_ends_with_finite_errors() {
    let numbers = [0.0, 1e-300, 1e-30, 1e-8, -1.0, 3.0, 1e8, -1e30, 1e300, f64::INFINITY, f64::NAN];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut any = || numbers[random.usize(0..numbers.len())];
        let parameters = [(); 2].map(|()| Parameter::new(any(), any()).with_limits(Some(any()), Some(any())));
        let scale = any();
        let mut fit = fit(&parameters, move |p| vec![(p[0] * p[1] - 2.0) * scale, (-p[0]).exp() - 0.5]);
        fit.minimise().unwrap();
        fit.hesse().unwrap();
        let minos = fit.minos(0).unwrap();
        fit.contour(0, 1, 3).unwrap();
        assert!(minos.low <= 0.0 && minos.high >= 0.0, "seed {seed}: {minos:?}");
        assert!(fit.errors().iter().all(|error| error.is_finite()), "seed {seed}");
    }
}
