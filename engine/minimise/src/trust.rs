//! How far the quadratic model is believed. The fate of each step goes in, and the bounds on the next come out.
//!
//! There are two bounds. The *radius* limits a step's effect on the model's curve. It cannot hold back a parameter
//! that has little effect yet, such as the frequency of a faint signal, so each slot also has a *reach*.

use crate::parameter::Limits;
use crate::quadratic::{Quadratic, Step};
use crate::sparse::Pattern;

pub(crate) struct Trust {
    radius: f64,
    reaches: Vec<f64>,
    /// The scale of each slot: the matrix's diagonal, with a fading memory of larger values.
    pub weights: Vec<f64>,
    up: f64,
}

impl Trust {
    pub fn new(x: &[f64], steps: &[f64], up: f64) -> Self {
        let reaches = x.iter().zip(steps).map(|(x, step)| (0.1 * x.abs()).max(6.0 * step)).collect();
        Self { radius: f64::INFINITY, reaches, weights: vec![0.0; x.len()], up }
    }

    pub fn weigh(&mut self, pattern: &Pattern, matrix: &[f64]) {
        for (j, weight) in self.weights.iter_mut().enumerate() {
            *weight = matrix[pattern.diagonal(j)].abs().max(0.7 * *weight);
        }
    }

    /// The step to try from a point with this value, which is `newton` if that is safe.
    pub fn step(&self, model: &Quadratic, limits: &Limits, value: f64, newton: Step) -> Step {
        let mut near = limits.clone();
        for (j, &x) in model.x.iter().enumerate() {
            // A slot lands on a limit only from close by. An amplitude of 0 would hide the rest of its term.
            let close = (20.0 * self.up / self.weights[j]).sqrt();
            let allowed =
                |room: f64| self.reaches[j].min(if room > close { 0.6 * room } else { f64::INFINITY });
            near.lower[j] = limits.clamp(j, x - allowed(limits.room(j, x, -1.0)));
            near.upper[j] = limits.clamp(j, x + allowed(limits.room(j, x, 1.0)));
        }
        let rough = newton.gain > (0.5 * value.abs()).max(100.0 * self.up);
        let inside = newton.end.iter().enumerate().all(|(j, &x)| near.clamp(j, x) == x);
        let step = if inside && newton.length <= 1.1 * self.radius {
            newton
        } else {
            model.within(&near, self.radius)
        };
        if !rough {
            return step;
        }

        // While a norm is far off, so are the slopes of all that it multiplies. So where a few slots can give most of
        // the gain, they go first.
        let alone = |j: usize| match limits.stops(j, model.x[j], model.gradient[j]) {
            true => 0.0,
            false => model.gradient[j] * model.gradient[j] / model.matrix[model.pattern.diagonal(j)],
        };
        let most = (0..model.x.len()).map(alone).fold(0.0, f64::max);
        (0..model.x.len()).filter(|&j| alone(j) < 0.02 * most).for_each(|j| near.hold(j, model.x[j]));
        let narrow = model.within(&near, self.radius);
        if narrow.gain > 0.8 * step.gain { narrow } else { step }
    }

    /// Learns from a step that gained `ratio` times what the model promised, and the gradient at its end.
    pub fn learn(&mut self, step: &Step, ratio: f64, gradient: &[f64]) {
        let factor = match ratio {
            _ if (ratio - 1.0).abs() < 0.05 => 4.0,
            0.7.. => 2.0,
            0.25.. => 1.0,
            -1.0.. => 0.5,
            _ => 0.25,
        };
        // Each slot's part in the model's error. One that bears nearly all, as at a kink, is reined in alone.
        let faults: Vec<f64> =
            (0..gradient.len()).map(|j| (gradient[j] - step.slopes[j]) * step.change[j]).collect();
        let all: f64 = faults.iter().map(|fault| fault.abs()).sum();
        let foreseen = |j: usize| faults[j].abs() <= self.weights[j] * step.change[j] * step.change[j];
        let culprit = (0..faults.len()).find(|&j| faults[j] > 0.9 * all && !foreseen(j));
        if let Some(culprit) = culprit.filter(|_| factor < 1.0) {
            self.reaches[culprit] = 0.25 * step.change[culprit].abs();
            return;
        }
        self.radius = if factor < 1.0 { factor * step.length } else { self.radius.max(factor * step.length) };
        for (j, (reach, change)) in self.reaches.iter_mut().zip(&step.change).enumerate() {
            if factor >= 1.0 {
                *reach = reach.max(change.abs() * if foreseen(j) { factor } else { factor.min(2.0) });
            } else if change.abs() > 0.99 * *reach {
                *reach *= factor;
            }
        }
    }
}
