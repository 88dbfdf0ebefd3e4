//! Linear models, whose minima, covariances and profiles are known exactly.

use isofold_minimise::{Minimiser, Objective, Order, Parameter};

use crate::dual::Dual;
use crate::fits::{Squares, assert_near, converge, fit, normal, unlimited};

#[test]
fn a_line_has_the_textbook_values_and_errors() {
    // The sums of 1, x, x², y and xy are 4, 6, 14, 16 and 35.
    let points = [(0.0, 1.0), (1.0, 3.0), (2.0, 4.0), (3.0, 8.0)];
    let mut line = fit(&unlimited(&[1.0, 2.0]), move |p| points.map(|(x, y)| p[0] + p[1] * x - y).to_vec());
    converge(&mut line);
    assert_near(line.values(), &[0.7, 2.2], 1e-3);
    assert_near(&line.covariance().unwrap().concat(), &[0.7, -0.3, -0.3, 0.2], 1e-8);
    assert_near(&line.global_correlations().unwrap(), &[0.3 / 0.14_f64.sqrt(); 2], 1e-8);
    assert_near(&[line.minimum().unwrap()], &[1.8], 1e-6);

    let before = line.calls();
    assert!(line.hesse().unwrap().converged());
    assert_eq!(line.calls(), before, "the search has already found the Hessian");
    let minos = line.minos(1).unwrap();
    assert_near(&[-minos.low, minos.high], &[0.2_f64.sqrt(); 2], 1e-3);
    assert_eq!(line.calls().total(), before.total() + 2, "one gradient for each side of a parabola");
}

/// Blocks of random linear residuals, each in a random few of the parameters.
fn random_blocks(random: &mut fastrand::Rng, size: usize) -> Squares {
    let mut squares = Squares::default();
    for first in 0..size {
        let mut own: Vec<usize> =
            (0..random.usize(0..4)).map(|_| random.usize(0..size)).chain([first]).collect();
        own.sort_unstable();
        own.dedup();
        let rows: Vec<Vec<f64>> =
            (0..own.len() + 1).map(|_| (0..6).map(|_| normal(random)).collect()).collect();
        let residual = |p: &[Dual], row: &[f64]| {
            p.iter().zip(row).fold(Dual::from(5.0 * row[5]), |r, (&p, &a)| r + p * a)
        };
        squares.add(own, move |p| rows.iter().map(|row| residual(p, row)).collect());
    }
    squares
}

/// The gradient, and the dense Hessian.
fn derivatives(squares: &mut Squares, values: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
    let (mut gradient, mut hessian) = (vec![0.0; values.len()], vec![vec![0.0; values.len()]; values.len()]);
    for (block, term) in squares.blocks().iter().zip(squares.evaluate(values, Order::Matrix).unwrap()) {
        for (a, &i) in block.iter().enumerate() {
            gradient[i] += term.gradient[a];
            for (b, &j) in block.iter().enumerate() {
                hessian[i][j] += term.matrix[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)];
            }
        }
    }
    (gradient, hessian)
}

#[test]
fn the_covariance_inverts_the_hessian_of_any_pattern() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = random.usize(1..25);
        let mut fit = Minimiser::new(random_blocks(&mut random, size), unlimited(&vec![0.0; size]), 0.5);
        fit.set_strategy(seed as u8 % 3);
        converge(&mut fit);
        let (covariance, values) = (fit.covariance().unwrap(), fit.values().to_vec());
        let (_, hessian) = derivatives(&mut fit.into_objective(), &values);
        for (i, row) in covariance.iter().enumerate() {
            let product = |column: &Vec<f64>| row.iter().zip(column).map(|(a, b)| a * b).sum();
            let unit: Vec<f64> = (0..size).map(|j| f64::from(i == j)).collect();
            assert_near(&hessian.iter().map(product).collect::<Vec<_>>(), &unit, 1e-6);
        }
    }
}

#[test]
fn with_limits_no_slope_leads_inwards_and_minos_finds_the_profile() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = random.usize(1..14);
        let limits: Vec<[Option<f64>; 2]> =
            (0..size).map(|_| [-2.0, 2.0].map(|side| random.bool().then(|| side * random.f64()))).collect();
        let start = |&[lower, upper]: &[Option<f64>; 2]| {
            Parameter::new(3.0 * normal(&mut random), 0.1).with_limits(lower, upper)
        };
        let parameters: Vec<Parameter> = limits.iter().map(start).collect();
        let mut fit = Minimiser::new(random_blocks(&mut random, size), parameters, 1.0);
        converge(&mut fit);
        let (values, least, minos) = (fit.values().to_vec(), fit.minimum().unwrap(), fit.minos(0).unwrap());
        assert!(minos.valid && !minos.new_minimum, "seed {seed}");

        let (gradient, hessian) = derivatives(fit.objective_mut(), &values);
        for (i, &[lower, upper]) in limits.iter().enumerate() {
            let stopped = Some(values[i]) == if gradient[i] > 0.0 { lower } else { upper };
            assert!(stopped || gradient[i].abs() < 2e-3 * hessian[i][i].sqrt(), "seed {seed}, parameter {i}");
            let inside = |at: &Vec<f64>| lower.is_none_or(|x| at[i] >= x) && upper.is_none_or(|x| at[i] <= x);
            assert!(fit.objective().visited.iter().all(inside), "seed {seed}, parameter {i}");
        }
        fit.fix(0);
        let sides = [(minos.low, minos.low_at_limit), (minos.high, minos.high_at_limit)];
        for ((offset, at_limit), limit) in sides.into_iter().zip(limits[0]) {
            fit.set_value(0, values[0] + offset);
            converge(&mut fit);
            let rise = fit.minimum().unwrap() - least;
            match at_limit {
                true => {
                    assert!(rise < 1.0 && (values[0] + offset - limit.unwrap()).abs() < 1e-12, "seed {seed}")
                }
                false => assert!((rise - 1.0).abs() < 3e-3, "seed {seed}: a rise of {rise}"),
            }
        }
    }
}

#[test]
fn thousands_of_parameters_take_as_few_evaluations_as_a_handful() {
    // Each run has a slope, each of its four detectors an offset, and all share a curvature.
    const RUNS: usize = 600;
    let mut squares = Squares::default();
    for block in 0..4 * RUNS {
        let (slope, offset) = (1 + block / 4, 1 + RUNS + block);
        let truth = [0.5, 1.0 + (slope % 3) as f64, 1.0 + (offset % 5) as f64];
        let residual =
            move |p: &[Dual], x: f64| (p[0] - truth[0]) * x * x + (p[1] - truth[1]) * x + p[2] - truth[2];
        squares.add(vec![0, slope, offset], move |p| [-1.0, 0.0, 1.0].map(|x| residual(p, x)).to_vec());
    }
    let mut fit = Minimiser::new(squares, unlimited(&[3.0; 1 + 5 * RUNS]), 1.0);
    converge(&mut fit);
    assert!(fit.calls().total() <= 10, "{:?}", fit.calls());
    assert!(fit.minimum().unwrap() < 1e-6);
    let (errors, shared) = (fit.errors(), 1.5 / (4 * RUNS) as f64);
    let variances = [shared, 1.0 / 8.0, 1.0 / 3.0 + 4.0 / 9.0 * shared];
    assert_near(&[errors[0], errors[RUNS], errors[RUNS + 1]], &variances.map(f64::sqrt), 1e-7);
}

#[test]
fn a_polynomial_with_nearly_full_correlation_has_exact_errors() {
    // The cubic coefficient's variance is 1 / Σ P₃(x)², where P₃ is the monic orthogonal polynomial of the points.
    let residual = |p: &[Dual], x: f64| ((p[3] * x + p[2]) * x + p[1]) * x + p[0] - (x - 22.0) * (x - 22.0);
    let mut cubic =
        fit(&unlimited(&[0.0; 4]), move |p| (20..25).map(|x| residual(p, f64::from(x))).collect());
    converge(&mut cubic);
    assert!(cubic.minimum().unwrap() < 1e-5);
    assert_near(&[cubic.errors()[3] * 14.4_f64.sqrt()], &[1.0], 1e-2);
}
