//! Sums of squares from formulas, and what the tests share.

use isofold_maths::Real;
use isofold_minimise::{Minimiser, Objective, Order, Parameter, Term};

use crate::dual::Dual;

type Residuals = Box<dyn Fn(&[Dual]) -> Vec<Dual>>;

#[derive(Default)]
pub struct Squares {
    blocks: Vec<(Vec<usize>, Residuals)>,
    /// How many more evaluations succeed.
    pub allowed: Option<usize>,
    /// Where it was evaluated.
    pub visited: Vec<Vec<f64>>,
}

#[derive(Debug, PartialEq)]
pub struct Stopped;

impl Squares {
    pub fn add(&mut self, parameters: Vec<usize>, residuals: impl Fn(&[Dual]) -> Vec<Dual> + 'static) {
        self.blocks.push((parameters, Box::new(residuals)));
    }
}

impl Objective for Squares {
    type Error = Stopped;

    fn blocks(&self) -> Vec<Vec<usize>> {
        self.blocks.iter().map(|block| block.0.clone()).collect()
    }

    fn evaluate(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>, Stopped> {
        self.allowed = self.allowed.map(|left| left.checked_sub(1).ok_or(Stopped)).transpose()?;
        self.visited.push(values.to_vec());
        let term = |(parameters, residuals): &(Vec<usize>, Residuals)| {
            let own: Vec<Dual> =
                parameters.iter().enumerate().map(|(k, &i)| Dual::variable(k, values[i])).collect();
            let residuals = residuals(&own);
            let sum = |of: &dyn Fn(&Dual) -> f64| residuals.iter().map(of).sum::<f64>();
            let rows = |least: Order| 0..if order >= least { own.len() } else { 0 };
            let pairs = rows(Order::Matrix).flat_map(|a| (0..=a).map(move |b| (a, b)));
            Term {
                value: sum(&|r| r.value * r.value),
                gradient: rows(Order::Gradient).map(|a| 2.0 * sum(&|r| r.value * r.slopes[a])).collect(),
                matrix: pairs.map(|(a, b)| 2.0 * sum(&|r| r.slopes[a] * r.slopes[b])).collect(),
            }
        };
        Ok(self.blocks.iter().map(term).collect())
    }
}

pub type Fit = Minimiser<Squares>;

/// A chi-square of one block.
pub fn fit(parameters: &[Parameter], residuals: impl Fn(&[Dual]) -> Vec<Dual> + 'static) -> Fit {
    let mut squares = Squares::default();
    squares.add((0..parameters.len()).collect(), residuals);
    Minimiser::new(squares, parameters.to_vec(), 1.0)
}

/// Parameters with no limits, and steps of 0.1.
pub fn unlimited(values: &[f64]) -> Vec<Parameter> {
    values.iter().map(|&value| Parameter::new(value, 0.1)).collect()
}

pub fn above(lower: f64, value: f64) -> Parameter {
    Parameter::new(value, 0.1).with_limits(Some(lower), None)
}

pub fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * Real::log(1.0 - random.f64())).sqrt() * Real::cos(std::f64::consts::TAU * random.f64())
}

#[track_caller]
pub fn converge(fit: &mut Fit) {
    let status = fit.migrad().unwrap();
    assert!(status.converged(), "{status:?} at {:?}", fit.values());
}

#[track_caller]
pub fn assert_near(got: &[f64], wanted: &[f64], tolerance: f64) {
    let near = got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near, "{got:?} is not within {tolerance} of {wanted:?}");
}
