//! Fixing, releasing, the simplex and stopping.

use isofold_minimise::{Minimiser, Parameter};

use crate::dual::Dual;
use crate::fits::{Squares, Stopped, above, assert_near, converge, fit, unlimited};

fn valley(p: &[Dual]) -> Vec<Dual> {
    vec![(p[1] - p[0].square()) * 100.0, (p[0] - 1.0) * 10.0]
}

#[test]
fn fixed_parameters_stay_until_released() {
    let mut fit = fit(&[Parameter::new(2.0, 0.0), Parameter::new(0.0, -0.1)], valley);
    converge(&mut fit);
    assert_near(fit.values(), &[2.0, 4.0], 1e-4);
    assert_near(&fit.errors(), &[0.0, 0.01], 1e-8);
    assert!(fit.free() == [1] && !fit.minos(0).unwrap().valid);

    fit.release(0);
    assert!(fit.minimum().is_none() && fit.errors()[0] == 0.04);
    converge(&mut fit);
    assert_near(fit.values(), &[1.0, 1.0], 1e-3);

    fit.fix(0);
    fit.fix(1);
    fit.set_value(1, 2.0);
    assert!(fit.simplex().unwrap().converged() && fit.minimise().unwrap().converged());
    assert_near(&[fit.value_now().unwrap() / 1e4], &[1.0], 1e-2);
    assert_eq!(fit.covariance(), Some(Vec::new()));
}

#[test]
fn a_parameter_in_no_block_or_between_equal_limits_is_fixed() {
    let mut squares = Squares::default();
    squares.add(vec![0, 2], valley);
    let mut parameters = unlimited(&[3.0, 5.0, 0.0]);
    parameters[0] = parameters[0].with_limits(Some(3.0), Some(3.0));
    let mut fit = Minimiser::new(squares, parameters, 1.0);
    converge(&mut fit);
    assert_eq!(fit.free(), [2]);
    assert_near(fit.values(), &[3.0, 5.0, 9.0], 1e-4);
}

#[test]
fn the_simplex_needs_only_values_and_respects_limits() {
    for (lower, wanted) in [(-5.0, [1.0, 1.0]), (1.5, [1.5, 2.25])] {
        let mut fit = fit(&[above(lower, -1.2), Parameter::new(1.0, 0.1)], valley);
        assert!(fit.simplex().unwrap().converged());
        assert_near(fit.values(), &wanted, 5e-3);
        assert_eq!(fit.calls().total(), fit.calls().values);
        assert!(fit.objective().visited.iter().all(|at| at[0] >= lower));
    }
}

#[test]
fn an_error_leaves_the_best_values_and_the_fit_can_go_on() {
    for search in [Minimiser::migrad, Minimiser::simplex] {
        let mut last = f64::INFINITY;
        for allowed in 0..12 {
            let mut fit = fit(&unlimited(&[-1.2, 1.0]), valley);
            fit.objective_mut().allowed = Some(allowed);
            assert_eq!(search(&mut fit), Err(Stopped));
            fit.objective_mut().allowed = None;
            let value = fit.value_now().unwrap();
            assert!(value <= last && (allowed < 11 || value < 500.0), "{value} after {allowed}");
            last = value;
            converge(&mut fit);
        }
    }
}

#[test]
fn strategy_zero_leaves_the_hessian_to_hesse() {
    // At 0, the Gauss-Newton matrix is 2 and the Hessian 2.2.
    let mut fit = fit(&unlimited(&[0.5]), |p| vec![p[0], p[0].square() * 0.05 + 1.0]);
    fit.set_strategy(0);
    converge(&mut fit);
    assert_near(&fit.errors(), &[1.0], 1e-4);
    fit.hesse().unwrap();
    assert_near(&fit.errors(), &[1.0 / 1.1_f64.sqrt()], 1e-4);
}
