//! Where the profile crosses `up`. A minimum and a ray in one or two slots go in. Out comes the place on the ray at
//! which the objective, minimised over all other slots, has risen by `up`.

use crate::covariance::Covariance;
use crate::descent::{Descent, Ending};
use crate::migrad::Minimum;
use crate::problem::{Problem, Sample};
use crate::sparse::{Factor, Pattern, Pivot, add_scaled, difference, dot};
use crate::{Objective, Order};

/// A point that lies this many `up` below the minimum disproves it.
const LOWER: f64 = 1e-3;
/// How many `up` above the profile a point may seem to lie. An error of 2e-3 would be one of 0.1% in the offset; the
/// rest allows for a valley that is flatter than the model's.
const EXCESS: f64 = 2e-4;
/// By how many `up` a bracketed crossing may miss its rise.
const MISS: f64 = 0.01;

pub(crate) enum Crossing {
    /// The values of the slots there.
    At(Vec<f64>),
    /// The same where the ray ends on the limits, still below `up`.
    Limit(Vec<f64>),
    /// The same at a point below the minimum.
    Lower(Vec<f64>),
    Missing,
}

/// A way out of the minimum, with the crossing expected at length 1.
pub(crate) struct Ray<'a> {
    /// The slots that are not minimised over.
    pub slots: &'a [usize],
    /// The move of those, and the move with which the others are expected to follow.
    pub way: Vec<f64>,
}

impl<O: Objective> Problem<O> {
    /// The lower and the upper crossing of one slot. The upper one is not sought once a lower point has turned up.
    pub fn minos(
        &mut self,
        minimum: &Minimum,
        covariance: &Covariance,
        slot: usize,
    ) -> Result<[Crossing; 2], O::Error> {
        let centre = &minimum.sample.x;
        let mut way = self.layout.pattern.inverse_column(&covariance.factor, slot);
        let regular = way[slot] > 0.0 && !covariance.forced_positive;
        let scale = if regular { covariance.errors[slot] / way[slot] } else { 0.0 };
        way.iter_mut().for_each(|component| *component *= scale);
        way[slot] = covariance.errors[slot];

        let mut crossings = [Crossing::Missing, Crossing::Missing];
        let mut bend = vec![0.0; way.len()];
        for (side, sign) in [-1.0, 1.0].into_iter().enumerate() {
            let ray = Ray { slots: &[slot], way: way.iter().map(|component| sign * component).collect() };
            let mut guess = centre.clone();
            add_scaled(&mut guess, 1.0, &ray.way);
            add_scaled(&mut guess, 1.0, &bend);
            let quick = if regular && !covariance.has_second_order {
                self.cross_quickly(minimum, &covariance.factor, slot, guess)?
            } else {
                None
            };
            crossings[side] = match quick {
                Some(x) => {
                    // To second order, both crossings miss the parabola's by the same vector.
                    bend = difference(&difference(&x, centre), &ray.way);
                    if bend[slot].abs() > 0.3 * way[slot] {
                        bend.fill(0.0);
                    }
                    Crossing::At(x)
                }
                None => self.cross(minimum, ray)?,
            };
            if matches!(crossings[side], Crossing::Lower(_)) {
                break;
            }
        }
        Ok(crossings)
    }

    /// Seeks the profile and its crossing together, from gradients alone. It gives up on meeting a limit, or anything
    /// else that the Hessian at the minimum does not foresee.
    fn cross_quickly(
        &mut self,
        minimum: &Minimum,
        factor: &Factor,
        slot: usize,
        mut x: Vec<f64>,
    ) -> Result<Option<Vec<f64>>, O::Error> {
        let (centre, limits) = (&minimum.sample, &minimum.limits);
        let inside = |x: &[f64]| x.iter().enumerate().all(|(j, &x)| limits.clamp(j, x) == x);
        let mut metric = Metric { factor, pairs: Vec::new() };
        let mut unit = vec![0.0; x.len()];
        unit[slot] = 1.0;
        let (mut last, mut last_miss): (Option<Sample>, _) = (None, f64::INFINITY);
        for _ in 0..8 {
            if !inside(&x) {
                break;
            }
            let here = self.sample(x, Order::Gradient)?;
            if !here.is_finite() {
                break;
            }
            if let Some(last) = &last {
                metric.learn(difference(&here.x, &last.x), difference(&here.gradient, &last.gradient));
            }
            let column = metric.solve(&self.layout.pattern, unit.clone());
            let newton = metric.solve(&self.layout.pattern, here.gradient.clone());
            // The profile's slope, and how far this point lies above the profile.
            let slope = newton[slot] / column[slot];
            let excess = 0.5 * (dot(&here.gradient, &newton) - slope * newton[slot]);
            let (rise, offset) = (here.value - excess - centre.value, here.x[slot] - centre.x[slot]);
            let shift = self.shift(rise, slope);
            let miss = excess / self.up + (shift / offset) * (shift / offset);
            if !(slope * offset > 0.0 && (shift / offset).abs() < 0.7 && miss < last_miss.min(4.0)) {
                break;
            }
            x = difference(&here.x, &newton);
            add_scaled(&mut x, (newton[slot] + shift) / column[slot], &column);
            if excess < EXCESS * self.up && (shift / offset).abs() < 0.02 {
                let freed = |j: usize| {
                    factor.pivots[j] == Pivot::Held
                        && limits.touches(j, x[j])
                        && !limits.stops(j, x[j], here.gradient[j])
                };
                return Ok((inside(&x) && !(0..x.len()).any(freed)).then_some(x));
            }
            (last, last_miss) = (Some(here), 2.0 * miss);
        }
        Ok(None)
    }

    /// Newton's step on the root of the rise, which is linear for a parabola.
    fn shift(&self, rise: f64, slope: f64) -> f64 {
        2.0 * ((self.up * rise).sqrt() - rise) / slope
    }

    /// Brackets the crossing, with a descent at each length. The ray slides along limits that it meets.
    pub fn cross(&mut self, minimum: &Minimum, ray: Ray) -> Result<Crossing, O::Error> {
        let centre = &minimum.sample;
        let reach = |j: usize| self.limits.room(j, centre.x[j], ray.way[j]) / ray.way[j].abs();
        let reaches: Vec<f64> =
            ray.slots.iter().map(|&j| if ray.way[j] == 0.0 { 0.0 } else { reach(j) }).collect();
        let end = reaches.iter().fold(0.0, |most: f64, &reach| most.max(reach));
        if end == 0.0 {
            return Ok(Crossing::Limit(centre.x.clone()));
        }
        let place = |problem: &Self, mut x: Vec<f64>, length: f64| {
            for &j in ray.slots {
                x[j] = problem.limits.clamp(j, centre.x[j] + length * ray.way[j]);
            }
            x
        };
        // Every descent starts from the furthest point known to lie below `up`, so as to stay in its valley.
        let (mut below, mut base, mut tangent) = (0.0, centre.x.clone(), ray.way.clone());
        let (mut above, mut base_rise) = (f64::INFINITY, 0.0);
        let mut length = end.min(1.0);
        for _ in 0..60 {
            let guess = place(self, self.limits.along(&base, &tangent, length - below), length);
            let found = self.profile(ray.slots, guess, place(self, base.clone(), length), centre.value)?;
            let mut next = f64::NAN;
            if let Some((here, Ending { edm, slopes, .. })) = found {
                let rise = here.value - edm - centre.value;
                if here.value < centre.value - (LOWER * self.up).max(64.0 * self.noise(centre.value)) {
                    return Ok(Crossing::Lower(here.x));
                }
                let moving = ray.slots.iter().zip(&reaches).filter(|(_, reach)| length <= **reach);
                let slope = moving.fold(0.0, |sum, (&j, _)| sum + slopes[j] * ray.way[j]);
                if slope > 0.0 {
                    next = length + self.shift(rise, slope);
                } else if slope < -0.01 * self.up / length {
                    // The profile falls again, perhaps into a lower valley that a long stride would miss.
                    next = 1.4 * length;
                }
                if length == end && rise < self.up {
                    return Ok(Crossing::Limit(here.x));
                }
                if (next - length).abs() < 0.01 * length && (rise - self.up).abs() < MISS * self.up {
                    return Ok(Crossing::At(place(self, here.x, next)));
                }
                tangent = difference(&here.x, &base).iter().map(|change| change / (length - below)).collect();
                if rise < self.up {
                    (below, base, base_rise) = (length, here.x, rise);
                } else {
                    above = length;
                }
            } else {
                above = length;
            }
            // If the rise still falls short, the profile jumps past `up` here, or ceases to be finite.
            if above - below < 1e-3 * below.max(1e-3) {
                return Ok(if base_rise < (1.0 - MISS) * self.up {
                    Crossing::Missing
                } else {
                    Crossing::At(base)
                });
            }
            length = match next > below && next < above {
                true => next.min(4.0 * length),
                false if above.is_finite() => 0.5 * (below + above),
                false => 4.0 * length,
            }
            .min(end);
            if length > 1e6 {
                break;
            }
        }
        Ok(Crossing::Missing)
    }

    /// The lowest point with `slots` held. The search starts from `guess`, unless that lies far above `least` and
    /// `cautious` is better.
    fn profile(
        &mut self,
        slots: &[usize],
        guess: Vec<f64>,
        cautious: Vec<f64>,
        least: f64,
    ) -> Result<Option<(Sample, Ending)>, O::Error> {
        let mut here = self.sample(guess, Order::Matrix)?;
        if (!here.is_finite() || here.value > least + 10.0 * self.up) && cautious != here.x {
            let other = self.sample(cautious, Order::Matrix)?;
            if !here.is_finite() || (other.is_finite() && other.value < here.value) {
                here = other;
            }
        }
        if !here.is_finite() {
            return Ok(None);
        }
        let mut limits = self.limits.clone();
        slots.iter().for_each(|&j| limits.hold(j, here.x[j]));
        let mut descent = Descent { limits, tolerance: EXCESS * self.up, budget: 200, correction: None };
        let dormant = self.dormant(&here, &descent.limits);
        self.wake(&mut here, &descent.limits, &dormant)?;
        let mut ending = self.descend(&mut here, &mut descent)?;
        if ending.failure.is_some() && self.fence(&here, &mut descent.limits)? {
            ending = self.descend(&mut here, &mut descent)?;
        }
        if ending.failure.is_some() {
            (ending.edm, ending.slopes) = (0.0, here.gradient.clone());
        }
        Ok(Some((here, ending)))
    }
}

/// The inverse Hessian at the minimum, with BFGS updates from the gradients seen since.
struct Metric<'a> {
    factor: &'a Factor,
    /// Each move, the change of the gradient, and their product.
    pairs: Vec<(Vec<f64>, Vec<f64>, f64)>,
}

impl Metric<'_> {
    fn learn(&mut self, moved: Vec<f64>, change: Vec<f64>) {
        let product = dot(&moved, &change);
        if product > 0.0 {
            self.pairs.push((moved, change, product));
        }
    }

    fn solve(&self, pattern: &Pattern, mut x: Vec<f64>) -> Vec<f64> {
        let mut amounts = Vec::new();
        for (moved, change, product) in self.pairs.iter().rev() {
            let amount = dot(moved, &x) / product;
            add_scaled(&mut x, -amount, change);
            amounts.push(amount);
        }
        x = pattern.solve(self.factor, x);
        for ((moved, change, product), amount) in self.pairs.iter().zip(amounts.iter().rev()) {
            let rest = amount - dot(change, &x) / product;
            add_scaled(&mut x, rest, moved);
        }
        x
    }
}
