//! Hard least-squares problems of Moré, Garbow and Hillstrom (1981), from their standard starts.

use isofold_maths::Real;

use crate::dual::Dual;
use crate::fits::{fit, unlimited};

/// The residuals are multiplied by `weight`, so that an error is small beside the features of the problem.
#[track_caller]
fn reaches(least: f64, weight: f64, start: &[f64], residuals: impl Fn(&[Dual]) -> Vec<Dual> + 'static) {
    let mut fit = fit(&unlimited(start), move |p| residuals(p).into_iter().map(|r| r * weight).collect());
    let status = fit.migrad().unwrap();
    let found = fit.minimum().unwrap() / (weight * weight);

    assert!(status.converged(), "{status:?} at {:?}", fit.values());
    assert!(
        (found - least).abs() <= 1e-5 * least + 1e-4 / (weight * weight),
        "{found} at {:?}",
        fit.values()
    );
    assert!(fit.calls().total() < 250, "{:?}", fit.calls());
}

fn each(count: u32, residual: impl Fn(f64) -> Dual) -> Vec<Dual> {
    (1..=count).map(|i| residual(f64::from(i))).collect()
}

#[test]
fn rosenbrock() {
    for scale in [1.0, 10.0, 100.0] {
        reaches(0.0, 100.0, &[-1.2 * scale, scale], |p| vec![(p[1] - p[0].square()) * 10.0, p[0] - 1.0]);
    }
}

#[test]
fn freudenstein_and_roth() {
    reaches(48.984_25, 10.0, &[0.5, -2.0], |p| {
        vec![
            p[0] - 13.0 + ((-p[1] + 5.0) * p[1] - 2.0) * p[1],
            p[0] - 29.0 + ((p[1] + 1.0) * p[1] - 14.0) * p[1],
        ]
    });
}

#[test]
fn powell_badly_scaled() {
    reaches(0.0, 1e4, &[0.0, 1.0], |p| vec![p[0] * p[1] * 1e4 - 1.0, (-p[0]).exp() + (-p[1]).exp() - 1.0001]);
}

#[test]
fn brown_badly_scaled() {
    reaches(0.0, 1.0, &[1.0, 1.0], |p| vec![p[0] - 1e6, p[1] - 2e-6, p[0] * p[1] - 2.0]);
}

#[test]
fn beale() {
    reaches(0.0, 100.0, &[1.0, 1.0], |p| {
        let powers = [(p[1], 1.5), (p[1].square(), 2.25), (p[1].square() * p[1], 2.625)];
        powers.map(|(power, y)| p[0] * (power - 1.0) + y).to_vec()
    });
}

#[test]
fn jennrich_and_sampson() {
    reaches(124.362_18, 10.0, &[0.3, 0.4], |p| {
        each(10, |i| (p[0] * i).exp() + (p[1] * i).exp() - 2.0 - 2.0 * i)
    });
}

#[test]
fn box_three_dimensional() {
    reaches(0.0, 1e3, &[0.0, 10.0, 20.0], |p| {
        each(10, |i| {
            (p[0] * -0.1 * i).exp() - (p[1] * -0.1 * i).exp() - p[2] * (Real::exp(-0.1 * i) - Real::exp(-i))
        })
    });
}

#[test]
fn powell_singular() {
    reaches(0.0, 100.0, &[3.0, -1.0, 0.0, 1.0], |p| {
        let squares = [(p[1] - p[2] * 2.0).square(), (p[0] - p[3]).square() * 10.0_f64.sqrt()];
        vec![p[0] + p[1] * 10.0, (p[2] - p[3]) * 5.0_f64.sqrt(), squares[0], squares[1]]
    });
}

#[test]
fn wood() {
    reaches(0.0, 100.0, &[-3.0, -1.0, -3.0, -1.0], |p| {
        let valleys = [(p[1] - p[0].square()) * 10.0, (p[3] - p[2].square()) * 90.0_f64.sqrt()];
        let links = [(p[1] + p[3] - 2.0) * 10.0_f64.sqrt(), (p[1] - p[3]) / 10.0_f64.sqrt()];
        [valleys, links, [p[0] - 1.0, p[2] - 1.0]].concat()
    });
}

#[test]
fn brown_and_dennis() {
    reaches(85_822.2, 1.0, &[25.0, 5.0, -5.0, -1.0], |p| {
        each(20, |i| {
            let t = i / 5.0;
            (p[0] + p[1] * t - Real::exp(t)).square() + (p[2] + p[3] * Real::sin(t) - Real::cos(t)).square()
        })
    });
}

#[test]
fn biggs_six_exponentials() {
    reaches(0.0, 1e3, &[1.0, 2.0, 1.0, 1.0, 1.0, 1.0], |p| {
        each(13, |i| {
            let t = -0.1 * i;
            let y = Real::exp(t) - 5.0 * Real::exp(10.0 * t) + 3.0 * Real::exp(4.0 * t);
            p[2] * (p[0] * t).exp() - p[3] * (p[1] * t).exp() + p[5] * (p[4] * t).exp() - y
        })
    });
}

#[test]
fn penalty_one() {
    reaches(2.249_977e-5, 1e4, &[1.0, 2.0, 3.0, 4.0], |p| {
        let sphere = p.iter().fold(Dual::from(-0.25), |sum, p| sum + p.square());
        p.iter().map(|&p| (p - 1.0) * 1e-5_f64.sqrt()).chain([sphere]).collect()
    });
}

#[test]
fn meyer_on_exact_data() {
    reaches(0.0, 1.0, &[0.02, 4000.0, 250.0], |p| {
        each(16, |i| {
            p[0] * (p[1] / (p[2] + 45.0 + 5.0 * i)).exp() - 0.0056 * Real::exp(6181.0 / (390.0 + 5.0 * i))
        })
    });
}
