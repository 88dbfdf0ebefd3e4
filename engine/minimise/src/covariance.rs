//! Second derivatives at a point go in; parabolic errors, correlations and the distance to the minimum come out.

use crate::Objective;
use crate::parameter::Limits;
use crate::problem::{Problem, Sample};
use crate::quadratic::Quadratic;
use crate::sparse::{Factor, Pattern, Pivot, dot};

/// The covariance, in factored form. Slots that a limit stops, and one of each fully correlated set, are left out.
pub(crate) struct Covariance {
    pub factor: Factor,
    pub errors: Vec<f64>,
    /// The errors with all other slots held.
    pub conditional_errors: Vec<f64>,
    pub global_correlations: Vec<f64>,
    pub undetermined: Vec<bool>,
    pub forced_positive: bool,
    /// Whether a slot sits where it has no effect to first order. Gradients do not show when that becomes a saddle.
    pub has_second_order: bool,
    /// Whether it comes from the true Hessian.
    pub exact: bool,
    pub edm: f64,
}

impl<O: Objective> Problem<O> {
    /// From the Hessian if there is one, and else from the Gauss-Newton matrix.
    pub fn covariance(&self, here: &Sample, limits: &Limits, hessian: Option<&[f64]>) -> Covariance {
        let (pattern, size) = (&self.layout.pattern, here.x.len());
        let matrix = hessian.unwrap_or(&here.matrix);
        let weights: Vec<f64> = (0..size).map(|j| matrix[pattern.diagonal(j)].abs()).collect();
        let stopped = here.stopped(limits);

        // Full correlation shows in the Gauss-Newton matrix, which has no error from differences. That matrix says
        // nothing about a slot whose effect is of second order.
        let second_order = |j: usize| here.matrix[pattern.diagonal(j)] < 0.01 * weights[j];
        let unjudged: Vec<bool> = (0..size).map(|j| stopped[j] || second_order(j)).collect();
        let first_order = pattern.factor(here.matrix.clone(), &unjudged);
        let redundant = |j: usize| matches!(first_order.pivots[j], Pivot::Flat | Pivot::Negative);
        let held: Vec<bool> = (0..size).map(|j| stopped[j] || redundant(j)).collect();

        let factor = pattern.factor_forced(matrix.to_vec(), &held);

        let tied = [
            tied(pattern, &first_order, &weights, redundant),
            tied(pattern, &factor, &weights, |j| factor.pivots[j] == Pivot::Flat),
        ];
        let undetermined: Vec<bool> = (0..size).map(|j| tied[0][j] || tied[1][j]).collect();
        let inverse = pattern.inverse_diagonal(&factor);
        let error = |j: usize| {
            let error = match (undetermined[j] || self.is_fenced(here, limits, j), stopped[j]) {
                (true, _) => self.steps[j],
                (_, true) => self.error_at_limit(here, matrix, &factor, j),
                _ => (2.0 * self.up * inverse[j]).sqrt(),
            };
            let width = self.limits.upper[j] - self.limits.lower[j];
            if error.is_normal() { error.min(width) } else { self.steps[j] }
        };
        let correlation = |j: usize| match undetermined[j] {
            true => f64::from(weights[j] > 0.0),
            false => (1.0 - 1.0 / (inverse[j] * weights[j])).max(0.0).sqrt(),
        };

        let mut room = limits.clone();
        (0..size).filter(|&j| redundant(j)).for_each(|j| room.hold(j, here.x[j]));
        let model = Quadratic { pattern, x: &here.x, gradient: &here.gradient, matrix, weights: &weights };
        Covariance {
            errors: (0..size).map(error).collect(),
            conditional_errors: (0..size).map(|j| self.way_up(here.gradient[j], weights[j])).collect(),
            global_correlations: (0..size).map(correlation).collect(),
            edm: model.newton(&room).gain,
            forced_positive: factor.has(Pivot::Negative),
            has_second_order: (0..size).any(|j| (second_order(j) || weights[j] == 0.0) && !stopped[j]),
            exact: hessian.is_some(),
            undetermined,
            factor,
        }
    }

    /// How far from its limit the slot must go for the model, minimised over the others, to rise by `up`.
    fn error_at_limit(&self, here: &Sample, matrix: &[f64], factor: &Factor, slot: usize) -> f64 {
        let pattern = &self.layout.pattern;
        let mut unit = vec![0.0; here.x.len()];
        unit[slot] = 1.0;
        let column = pattern.multiply(matrix, &unit);
        let curvature = (column[slot] - dot(&column, &pattern.solve(factor, column.clone()))).max(0.0);
        self.way_up(here.gradient[slot], curvature)
    }

    /// How far uphill a parabola rises by `up`.
    fn way_up(&self, slope: f64, curvature: f64) -> f64 {
        2.0 * self.up / (slope.abs() + (slope * slope + 2.0 * curvature * self.up).sqrt())
    }
}

/// The flat slots of a factor, and those that can undo their effect.
fn tied(pattern: &Pattern, factor: &Factor, weights: &[f64], flat: impl Fn(usize) -> bool) -> Vec<bool> {
    // Uneven amounts, so that two such moves do not cancel.
    let amount = |j: usize| ((2 + j % 61) as f64 / weights[j]).sqrt();
    let moves = (0..weights.len()).map(|j| if flat(j) && weights[j].is_normal() { amount(j) } else { 0.0 });
    let moves = pattern.follow(factor, moves.collect());
    (0..weights.len()).map(|j| flat(j) || moves[j].abs() * weights[j].sqrt() > 1e-3).collect()
}
