//! Asymmetric errors, scans and contours against exact profiles.

use isofold_maths::Real;
use isofold_minimise::Parameter;

use crate::dual::Dual;
use crate::fits::{above, assert_near, converge, fit, unlimited};

#[test]
fn minos_follows_a_curved_valley() {
    for width in [0.001, 0.03, 0.3, 1.0, 2.0] {
        // The others can undo all but the first residual, so the profile is (ln x / width)².
        let valley =
            move |p: &[Dual]| vec![p[0].log() / width, (p[1] + p[2] - p[0].square()) * 30.0, p[2] - p[0]];
        let mut fit = fit(&unlimited(&[1.2, 0.5, 0.5]), valley);
        converge(&mut fit);
        let (minos, value) = (fit.minos(0).unwrap(), fit.values()[0]);
        assert!(minos.valid);
        for (offset, exact) in [(minos.low, Real::exp(-width)), (minos.high, Real::exp(width))] {
            assert_near(&[value + offset], &[exact], 1e-3 * offset.abs());
        }
        assert_eq!(fit.minos_errors(0), Some(minos));
    }
}

#[test]
fn minos_meets_its_own_limit_and_that_of_another() {
    // Past x = 0.5 the second cannot follow, and x² + 4(x - 0.5)² is 1 at 0.8.
    let parameters = [above(-0.25, 1.0), Parameter::new(0.0, 0.1).with_limits(None, Some(0.5))];
    let mut fit = fit(&parameters, |p| vec![p[0], (p[1] - p[0]) * 2.0]);
    let minos = fit.minos(0).unwrap();
    assert!(minos.valid && minos.low_at_limit && !minos.high_at_limit);
    assert_near(&[minos.low, minos.high].map(|offset| fit.values()[0] + offset), &[-0.25, 0.8], 1e-3);
}

#[test]
fn minos_lets_a_width_leave_zero() {
    // The profile is 2x² + 0.5 while w = 0. Past x = 0.5 a width lowers it by (x - 0.5)², so it is 1.5 at √1.5 - 0.5.
    let residuals = |p: &[Dual]| vec![p[1].square() - p[0] + 0.5, p[0] + 0.5];
    let mut fit = fit(&unlimited(&[0.1, 0.0]), residuals);
    let minos = fit.minos(0).unwrap();
    assert!(minos.valid);
    let crossings = [minos.low, minos.high].map(|offset| fit.values()[0] + offset);
    assert_near(&crossings, &[-(0.5_f64.sqrt()), 1.5_f64.sqrt() - 0.5], 1e-3);
}

#[test]
fn minos_lets_a_parameter_leave_its_plateau() {
    // The second has no effect below 0. Above, it undoes the first residual, so the profile is x² there and 2x² below.
    let residuals = |p: &[Dual]| vec![if p[1].value > 0.0 { p[0] - p[1] } else { p[0] }, p[0]];
    let mut fit = fit(&unlimited(&[0.0, -0.001]), residuals);
    let minos = fit.minos(0).unwrap();
    assert!(minos.valid && fit.status().unwrap().undetermined == [1]);
    assert_near(&[minos.low, minos.high], &[-(0.5_f64.sqrt()), 1.0], 2e-3);
}

#[test]
fn a_profile_that_levels_off_has_no_crossing() {
    let mut fit = fit(&unlimited(&[0.3]), |p| vec![((-p[0]).exp() - 1.0) * 0.5]);
    let minos = fit.minos(0).unwrap();
    assert!(!minos.valid);
    assert_near(&[minos.low, minos.high], &[-Real::log(3.0), 2.0], 1e-2);
}

#[test]
fn a_profile_that_jumps_past_the_rise_or_ends_before_it_has_no_crossing() {
    for beyond in [5.0, f64::NAN] {
        for (edge, valid) in [(0.5, false), (0.99, false), (1.01, true)] {
            let residuals = move |p: &[Dual]| vec![if p[0].value > edge { p[0] + beyond } else { p[0] }];
            let minos = fit(&unlimited(&[-0.3]), residuals).minos(0).unwrap();
            assert_eq!((minos.valid, minos.high_at_limit), (valid, false), "{beyond} past {edge}");
        }
    }
}

#[test]
fn minos_moves_to_a_lower_minimum() {
    // Two wells near -1 and 1, with a barrier below 1 between them.
    let wells = |p: &[Dual]| vec![(p[0].square() - 1.0) * 0.6, (p[0] - 1.0) * 0.25, p[1] - 2.0];
    let mut fit = fit(&unlimited(&[-1.0, 0.0]), wells);
    converge(&mut fit);
    assert!(fit.values()[0] < 0.0 && !fit.minos(1).unwrap().new_minimum);
    let minos = fit.minos(0).unwrap();
    assert!(minos.valid && minos.new_minimum && fit.minos_errors(1).is_none());
    assert_near(fit.values(), &[1.0, 2.0], 2e-3);
}

#[test]
fn a_scan_keeps_within_limits_and_moves_nothing() {
    let mut fit = fit(&[above(0.0, 1.0), Parameter::new(2.0, 0.0)], |p| vec![p[0] - p[1]]);
    assert_eq!(fit.scan(0, 3, Some((-4.0, 4.0))).unwrap(), [(0.0, 4.0), (2.0, 0.0), (4.0, 4.0)]);
    assert_eq!(fit.scan(1, 2, Some((0.0, 4.0))).unwrap(), [(0.0, 1.0), (4.0, 9.0)]);
    let places: Vec<f64> = fit.scan(0, 3, None).unwrap().iter().map(|point| point.0).collect();
    assert_near(&places, &[0.8, 1.0, 1.2], 1e-15);
    assert_eq!(fit.values(), [1.0, 2.0]);
}

#[test]
fn a_contour_lies_on_the_profile_or_a_limit_and_goes_round_once() {
    let residuals = |p: &[Dual]| vec![p[0], (p[1] - p[0] - p[0].square() * 0.3) * 2.0, p[2] - p[0] * p[1]];
    for lower in [-10.0, -0.4] {
        let mut fit =
            fit(&[above(lower, 1.0), Parameter::new(1.0, 0.1), Parameter::new(1.0, 0.1)], residuals);
        let curve = fit.contour(0, 1, 24).unwrap();
        assert_eq!(curve.len(), 24);
        let mut turned = 0.0;
        for (&(x, y), &(next_x, next_y)) in curve.iter().zip(curve.iter().cycle().skip(1)) {
            let rise = x * x + 4.0 * (y - x - 0.3 * x * x) * (y - x - 0.3 * x * x);
            assert!((rise - 1.0).abs() < 3e-3 || (x == lower && rise < 1.0), "{rise} at {x}, {y}");
            turned += Real::atan2(x * next_y - y * next_x, x * next_x + y * next_y);
        }
        assert_near(&[turned], &[std::f64::consts::TAU], 1e-9);
        assert!(fit.contour(1, 1, 24).unwrap().is_empty());
    }
}
