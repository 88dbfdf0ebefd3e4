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
        let reaches = x.iter().zip(steps).map(|(x, step)| x.abs().max(10.0 * step)).collect();
        Self { radius: f64::INFINITY, reaches, weights: vec![0.0; x.len()], up }
    }

    pub fn weigh(&mut self, pattern: &Pattern, matrix: &[f64]) {
        for (j, weight) in self.weights.iter_mut().enumerate() {
            *weight = matrix[pattern.diagonal(j)].abs().max(0.25 * *weight);
        }
    }

    /// The step to try, which is `newton` if that lies within the bounds.
    pub fn step(&mut self, model: &Quadratic, limits: &Limits, newton: Step) -> Step {
        let mut near = limits.clone();
        for (j, &x) in model.x.iter().enumerate() {
            // A slot lands on a limit only from close by. An amplitude of 0 would hide the rest of its term.
            let close = (20.0 * self.up / self.weights[j]).sqrt();
            let allowed =
                |room: f64| self.reaches[j].min(if room > close { 0.9 * room } else { f64::INFINITY });
            near.lower[j] = limits.clamp(j, x - allowed(limits.room(j, x, -1.0)));
            near.upper[j] = limits.clamp(j, x + allowed(limits.room(j, x, 1.0)));
        }
        let inside = newton.end.iter().enumerate().all(|(j, &x)| near.clamp(j, x) == x);
        if inside && newton.length <= 1.1 * self.radius { newton } else { model.within(&near, self.radius) }
    }

    /// Learns from a step that gained `ratio` times what the model promised.
    pub fn learn(&mut self, step: &Step, ratio: f64) {
        let factor = match ratio {
            _ if (ratio - 1.0).abs() < 0.05 => 8.0,
            0.7.. => 2.0,
            0.25.. => 1.0,
            -1.0.. => 0.5,
            _ => 0.25,
        };
        self.radius = if factor < 1.0 { factor * step.length } else { self.radius.max(factor * step.length) };
        for (reach, change) in self.reaches.iter_mut().zip(&step.change) {
            if factor >= 1.0 {
                *reach = reach.max(factor * change.abs());
            } else if change.abs() > 0.99 * *reach {
                *reach *= factor;
            }
        }
    }
}
