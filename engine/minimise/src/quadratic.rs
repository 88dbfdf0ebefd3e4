//! A quadratic model of the objective and a box go in; the step to the model's least value in the box comes out.

use crate::parameter::Limits;
use crate::sparse::{Factor, Pattern, Pivot, add_scaled, difference, dot};

/// The most changes of the set of slots that lie on the box. Each lowers the model, so stopping early is safe.
const MOST_CHANGES: usize = 40;

pub(crate) struct Quadratic<'a> {
    pub pattern: &'a Pattern,
    pub x: &'a [f64],
    pub gradient: &'a [f64],
    pub matrix: &'a [f64],
    /// The square of a step's length is the sum of these times its squared components.
    pub weights: &'a [f64],
}

pub(crate) struct Step {
    /// Where it ends. A slot that stops on the box has exactly the box's value.
    pub end: Vec<f64>,
    pub change: Vec<f64>,
    pub length: f64,
    /// By how much the model falls.
    pub gain: f64,
    /// The model's gradient at the end.
    pub slopes: Vec<f64>,
    damping: f64,
    factor: Factor,
}

impl Quadratic<'_> {
    /// The step with the least damping that makes the matrix positive semidefinite.
    pub fn newton(&self, limits: &Limits) -> Step {
        self.convex(limits, 0.0)
    }

    /// The best step that is not much longer than `radius`.
    pub fn within(&self, limits: &Limits, radius: f64) -> Step {
        let mut long = self.newton(limits);
        let mut short: Option<Step> = None;
        for _ in 0..20 {
            if long.length <= 1.1 * radius {
                return long;
            }
            // Hebden's iteration: the inverse of the length is nearly linear in the damping. It overshoots when slots
            // leave the box, so it is kept below a damping that is known to be enough.
            let pull = self.pull(&long.change);
            let give = dot(&pull, &self.pattern.solve(&long.factor, pull.clone()));
            let more = (long.length / radius - 1.0) * long.length * long.length / give;
            let most = match &short {
                Some(short) => (short.damping * long.damping.max(1e-4 * short.damping)).sqrt(),
                None => (long.gain / (radius * radius)).max(2.0 * long.damping),
            };
            let step = self.convex(limits, (long.damping + more).min(most));
            match step.length / radius {
                ..0.8 => short = Some(step),
                _ => long = step,
            }
        }
        short.unwrap_or(long)
    }

    /// What a damping of 1 adds to the gradient after this change.
    fn pull(&self, change: &[f64]) -> Vec<f64> {
        change.iter().zip(self.weights).map(|(change, weight)| change * weight).collect()
    }

    fn convex(&self, limits: &Limits, mut damping: f64) -> Step {
        loop {
            let step = self.damped(limits, damping);
            if !step.factor.has(Pivot::Negative) || !(0.0..1e30).contains(&damping) {
                return step;
            }
            damping = (8.0 * damping).max(1e-9);
        }
    }

    /// An active-set search, which ends early on a negative pivot.
    fn damped(&self, limits: &Limits, damping: f64) -> Step {
        let (pattern, size) = (self.pattern, self.x.len());
        let matrix = pattern.damped(self.matrix, damping, self.weights);
        let mut end = self.x.to_vec();
        let mut slopes = self.gradient.to_vec();
        let mut held: Vec<bool> = (0..size).map(|j| limits.stops(j, end[j], slopes[j])).collect();
        let mut factor = pattern.factor(matrix.clone(), &held);
        for _ in 0..MOST_CHANGES {
            if factor.has(Pivot::Negative) {
                break;
            }
            let way = pattern.solve(&factor, slopes.iter().map(|slope| -slope).collect());
            let reach =
                |j: usize| if way[j] == 0.0 { 1.0 } else { limits.room(j, end[j], way[j]) / way[j].abs() };
            let reaches: Vec<f64> = (0..size).map(reach).collect();
            let first = reaches.iter().fold(1.0, |least: f64, &reach| least.min(reach));
            let blocked = |j: usize, share: f64| reaches[j] < 1.0 && reaches[j] <= share;
            let at = |share: f64| -> Vec<f64> {
                let bent = |j: usize| {
                    if blocked(j, share) { way[j] * f64::INFINITY } else { end[j] + share * way[j] }
                };
                (0..size).map(|j| limits.clamp(j, bent(j))).collect()
            };
            // Bending along the box settles many slots at once, if it beats stopping at the first.
            let fall_at_first = first * (1.0 - 0.5 * first) * dot(&slopes, &way);
            let pays = |share: &f64| {
                let change = difference(&at(*share), &end);
                dot(&slopes, &change) + 0.5 * dot(&change, &pattern.multiply(&matrix, &change))
                    < fall_at_first
            };
            let share =
                [1.0, 0.5, 0.1].into_iter().filter(|&share| share > first).find(pays).unwrap_or(first);
            end = at(share);
            slopes = pattern.multiply(&matrix, &difference(&end, self.x));
            add_scaled(&mut slopes, 1.0, self.gradient);

            let holds = |j: usize| match first < 1.0 {
                true => held[j] || blocked(j, share),
                false => held[j] && limits.stops(j, end[j], slopes[j]),
            };
            let next: Vec<bool> = (0..size).map(holds).collect();
            if next == held {
                break;
            }
            held = next;
            factor = pattern.factor(matrix.clone(), &held);
        }
        let change = difference(&end, self.x);
        add_scaled(&mut slopes, -damping, &self.pull(&change));
        let length = dot(&change, &self.pull(&change)).sqrt();
        let gain = -0.5 * (dot(self.gradient, &change) + dot(&slopes, &change));
        Step { end, change, length, gain, slopes, damping, factor }
    }
}
