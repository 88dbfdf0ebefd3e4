//! DKS's models, against plain loops.

use crate::support::{assert_close, assert_refused, cpu};
use isofold::Real;
use isofold_fit::{Minimiser, Parameter};
use isofold_musr::dks::{Histograms, Misfit, Model};

const SENSORS: usize = 3;
const T0: [f64; SENSORS] = [4.0, 9.5, 0.0];
const MODELS: [Model; 3] = [Model::GaussChiSquare, Model::GaussLikelihood, Model::DoubleLorentzLikelihood];

fn parameters(model: Model) -> Vec<f64> {
    let is_double = model == Model::DoubleLorentzLikelihood;
    let own = |sensor: f64| {
        [900.0 + 50.0 * sensor, 0.24, 15.0 + 100.0 * sensor, 4.0, 0.7]
            .into_iter()
            .take(4 + usize::from(is_double))
    };
    let shared = if is_double { &[200.0, 0.3, 260.0, 0.8][..] } else { &[200.0, 0.3] };
    shared.iter().copied().chain([0.0, 1.0, 2.0].into_iter().flat_map(own)).collect()
}

/// The model in a bin, unless that is left out. Bins are 3 of 1 ns, and the offset is 7.
fn expectation(model: Model, p: &[f64], sensor: usize, bin: usize) -> Option<f64> {
    let (t0, offset) = if model == Model::GaussChiSquare { (0.0, 0.0) } else { (T0[sensor], 7.0) };
    let (t, own) = (0.001 + 0.003 * (bin as f64 - t0), &p[model.parameters(sensor)..]);
    let wave = |field: f64| Real::cos(0.085_161_550_352_690_27 * field * t + own[2].to_radians());
    let polarisation = match model {
        Model::DoubleLorentzLikelihood => {
            own[4] * Real::exp(-p[1] * t) * wave(p[0]) + (1.0 - own[4]) * Real::exp(-p[3] * t) * wave(p[2])
        }
        _ => Real::exp(-p[1] * p[1] * t * t / 2.0) * wave(p[0]),
    };
    (bin as f64 >= t0 + offset / 3.0)
        .then(|| own[0] * Real::exp(-t / 2.197019) * (1.0 + own[1] * polarisation) + own[3])
}

fn misfit(model: Model, counts: &[f64]) -> Misfit {
    let mut histograms = Histograms::new(counts, SENSORS, 0.001);
    histograms.packing = 3;
    if model != Model::GaussChiSquare {
        (histograms.t0, histograms.good_offset) = (&T0, 7);
    }
    Misfit::new(&cpu(), model, &histograms).unwrap()
}

#[test]
fn values_and_terms_are_those_of_a_plain_loop() {
    let mut random = fastrand::Rng::with_seed(1);
    for (model, length) in MODELS.into_iter().flat_map(|model| [(model, 11), (model, 2000)]) {
        let counts: Vec<f64> =
            (0..SENSORS * length).map(|_| f64::from(random.u32(..900).saturating_sub(90))).collect();
        let (misfit, p) = (misfit(model, &counts), parameters(model));
        let term = |(at, &d): (usize, &f64)| match (expectation(model, &p, at / length, at % length), model) {
            (None, _) => 0.0,
            (Some(m), Model::GaussChiSquare) => (m - d) * (m - d) / d.max(1.0),
            (Some(m), _) => m - d + if d > 0.0 { d * Real::log(d / m) } else { 0.0 },
        };
        let (want, got): (Vec<f64>, _) =
            (counts.iter().enumerate().map(term).collect(), misfit.terms(&p).unwrap());
        assert_close(misfit.value(&p).unwrap(), want.iter().sum(), 1e-12);
        assert_eq!(got.len(), want.len());
        assert!(
            got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-10 * (1.0 + want)),
            "{model:?}"
        );
    }
}

#[test]
fn each_model_is_an_objective_that_finds_its_parameters() {
    for model in MODELS {
        let truth = parameters(model);
        let count = |at: usize| expectation(model, &truth, at / 2000, at % 2000).unwrap_or(0.0);
        let start = truth.iter().map(|value| Parameter::new(value * 1.005, value * 0.01)).collect();
        let counts: Vec<f64> = (0..SENSORS * 2000).map(count).collect();
        let mut minimiser = Minimiser::new(misfit(model, &counts), start, 0.5);
        assert!(minimiser.migrad().unwrap().converged());
        let found = minimiser.values().iter().zip(minimiser.errors());
        assert!(
            found.zip(&truth).all(|((value, error), truth)| (value - truth).abs() < 0.05 * error),
            "{model:?}"
        );
    }
}

#[test]
fn arrays_that_do_not_fit_are_refused() {
    let new = |histograms: Histograms| Misfit::new(&cpu(), Model::GaussLikelihood, &histograms);
    assert_refused(new(Histograms::new(&[1.0; 7], 2, 0.1)), "7 counts do not make 2 histograms");
    assert_refused(new(Histograms::new(&[1.0; 7], 0, 0.1)), "0 histograms");
    assert_refused(new(Histograms::new(&[1.0, -2.0], 1, 0.1)), "count 1 is -2");
    assert_refused(new(Histograms::new(&[1.0], 1, f64::NAN)), "must be positive");
    assert_refused(new(Histograms::new(&[1.0], 1, 0.1)).unwrap().value(&[1.0; 7]), "6 parameters, not 7");
}
