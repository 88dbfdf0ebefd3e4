//! Ways out of points where derivatives mislead: saddles, plateaus, kinks and starts that are not finite.
//! Such a point goes in. A better one comes out, found from values and the user's steps.

use crate::parameter::Limits;
use crate::problem::{Problem, Sample};
use crate::sparse::Pivot;
use crate::{Objective, Order};

/// A fall of less than this times `up` is not worth a new descent.
const WORTHWHILE: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    /// The slope changes its sign, so this is a minimum.
    Kink,
    /// The objective jumps, or ceases to be finite. Its slope then says nothing about errors.
    Wall,
}

impl<O: Objective> Problem<O> {
    /// The sample at `x`, or failing that a finite one within a step of it.
    pub fn start(&mut self, x: Vec<f64>) -> Result<Sample, O::Error> {
        let first = self.sample(x, Order::Matrix)?;
        if first.is_finite() {
            return Ok(first);
        }
        let curvature = |j: usize| first.matrix[self.layout.pattern.diagonal(j)];
        let suspect = |j: usize| !(first.value + first.gradient[j] + curvature(j)).is_finite();
        let way = self.stepping(&first, &self.limits, suspect);
        for length in [0.01, -0.01, 1.0, -1.0] {
            let sample = self.sample(self.limits.along(&first.x, &way, length), Order::Matrix)?;
            if sample.is_finite() {
                return Ok(sample);
            }
        }
        Ok(first)
    }

    /// The slots that have no effect to first order, as a Gaussian's width has none at 0.
    pub fn dormant(&self, here: &Sample, limits: &Limits) -> Vec<usize> {
        (0..here.x.len()).filter(|&j| !limits.holds(j) && self.is_dormant(here, j)).collect()
    }

    fn is_dormant(&self, here: &Sample, slot: usize) -> bool {
        here.gradient[slot] == 0.0 && here.matrix[self.layout.pattern.diagonal(slot)] == 0.0
    }

    /// Moves those of the slots that are still dormant, if that pays.
    pub fn wake(&mut self, here: &mut Sample, limits: &Limits, slots: &[usize]) -> Result<bool, O::Error> {
        if slots.is_empty() {
            return Ok(false);
        }
        let way =
            self.stepping(here, limits, |j| self.is_dormant(here, j) && slots.binary_search(&j).is_ok());
        self.explore(here, limits, &way)
    }

    /// Follows the Hessian's negative curvature, or else the dormant slots, if that pays.
    pub fn leave_saddle(
        &mut self,
        here: &mut Sample,
        limits: &Limits,
        hessian: &[f64],
    ) -> Result<bool, O::Error> {
        let factor = self.layout.pattern.factor(hessian.to_vec(), &here.stopped(limits));
        if factor.has(Pivot::Negative) {
            let way = self.stepping(here, limits, |j| factor.pivots[j] == Pivot::Negative);
            if self.explore(here, limits, &self.layout.pattern.follow(&factor, way))? {
                return Ok(true);
            }
        }
        let mut level = self.dormant(here, limits);
        level.retain(|&j| factor.pivots[j] != Pivot::Positive);
        self.wake(here, limits, &level)
    }

    /// Puts a limit before each slot that cannot go down its own slope, and says whether there was one. Such an obstacle
    /// must not keep the others from moving.
    pub fn fence(&mut self, here: &Sample, limits: &mut Limits) -> Result<bool, O::Error> {
        let mut found = false;
        for (j, &slope) in here.gradient.iter().enumerate() {
            if self.obstacle(here, limits, j)?.is_some() {
                *(if slope > 0.0 { &mut limits.lower[j] } else { &mut limits.upper[j] }) = here.x[j];
                found = true;
            }
        }
        Ok(found)
    }

    /// Whether any of the limits that [`fence`](Self::fence) has put stands before a wall.
    pub fn is_walled(&mut self, here: &Sample, limits: &Limits) -> Result<bool, O::Error> {
        let own = self.limits.clone();
        for j in (0..here.x.len()).filter(|&j| limits.stops(j, here.x[j], here.gradient[j])) {
            if self.obstacle(here, &own, j)? == Some(Obstacle::Wall) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What a very short move of one slot down its slope meets.
    fn obstacle(&mut self, here: &Sample, limits: &Limits, j: usize) -> Result<Option<Obstacle>, O::Error> {
        let fall = (1e-4 * self.up).max(1e3 * self.noise(here.value));
        let (slope, curvature) = (here.gradient[j], here.matrix[self.layout.pattern.diagonal(j)]);
        let idle = slope * slope <= 4.0 * fall * curvature || slope.abs() * self.steps[j] <= fall;
        if idle || limits.stops(j, here.x[j], slope) {
            return Ok(None);
        }
        let mut x = here.x.clone();
        x[j] = limits.clamp(j, x[j] - fall / slope);
        let trial = self.sample(x, Order::Gradient)?;
        let (rise, turned) = (trial.value - here.value, trial.gradient[j] * slope < 0.0);
        let leaps = rise > 4.0 * fall + if turned { self.up } else { 0.0 };
        Ok(if leaps || !trial.is_finite() { Some(Obstacle::Wall) } else { turned.then_some(Obstacle::Kink) })
    }

    /// A move of the chosen slots by the user's steps.
    fn stepping(&self, here: &Sample, limits: &Limits, chosen: impl Fn(usize) -> bool) -> Vec<f64> {
        let step = |j: usize| if chosen(j) { limits.inwards(j, here.x[j], self.steps[j]) } else { 0.0 };
        (0..here.x.len()).map(step).collect()
    }

    /// Searches a line both ways, on scales far from the given one too, and moves if it finds a lower value.
    fn explore(&mut self, here: &mut Sample, limits: &Limits, way: &[f64]) -> Result<bool, O::Error> {
        let margin = (WORTHWHILE * self.up).max(4.0 * self.noise(here.value));
        for sign in [1.0, -1.0] {
            let (mut length, mut best) = (sign, (here.value - margin, None));
            let mut factor = None;
            for _ in 0..12 {
                let x = limits.along(&here.x, way, length);
                if x == here.x {
                    break;
                }
                let value = self.value(&x)?;
                let risen = value > here.value + margin;
                if value < best.0 {
                    best = (value, Some(x));
                } else if best.1.is_some() || value == here.value {
                    break;
                }
                // Derivatives can take over from here, and going on might end on a plateau.
                if value < here.value - self.up {
                    break;
                }
                // Shorten the move while it goes too far, or lengthen it while it does not.
                let wanted = if risen { 0.25 } else { 4.0 };
                if *factor.get_or_insert(wanted) != wanted {
                    break;
                }
                length *= wanted;
            }
            if let Some(x) = best.1 {
                let sample = self.sample(x, Order::Matrix)?;
                if sample.is_finite() {
                    *here = sample;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
