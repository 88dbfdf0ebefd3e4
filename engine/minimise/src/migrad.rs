//! The whole search. A start goes in; a minimum that the Hessian has confirmed comes out, with its covariance.

use crate::covariance::Covariance;
use crate::descent::Descent;
use crate::hessian::Differences;
use crate::parameter::Limits;
use crate::problem::{Problem, Sample};
use crate::sparse::{Factor, Pivot, difference};
use crate::{Failure, Objective, Order, Status};

/// The distance to the minimum that is aimed at, in units of `up`: a thousandth of an error.
const AIM: f64 = 1e-6;
/// The distance that still counts as converged, which is Minuit's aim.
const ENOUGH: f64 = 2e-4;
const MOST_STEPS: usize = 1000;
const MOST_DESCENTS: usize = 24;

/// Where a search ended.
pub(crate) struct Minimum {
    pub sample: Sample,
    pub status: Status,
    /// Nothing after a simplex search, at a wall, or where the objective is not finite.
    pub covariance: Option<Covariance>,
    /// The user's limits, and the kinks that the point lies on.
    pub limits: Limits,
}

impl<O: Objective> Problem<O> {
    /// `here` is the lowest point so far even after an error.
    pub fn migrad(&mut self, here: &mut Sample, strategy: u8) -> Result<Minimum, O::Error> {
        let limits = self.limits.clone();
        if !here.is_finite() {
            return Ok(self.conclude(here, limits, None, Some(Failure::NotFinite)));
        }
        let mut descent = Descent { limits, tolerance: AIM * self.up, budget: MOST_STEPS, correction: None };
        let mut fenced_at = None;
        for round in 1.. {
            let before = here.value;
            let ending = self.descend(here, &mut descent)?;
            let last = round == MOST_DESCENTS || ending.failure == Some(Failure::Exhausted);
            // Differences across a kink pass for a steep valley, so a correction is a sign of one too.
            let troubled = ending.failure.is_some() || descent.correction.is_some();
            if !last && troubled && self.fence(here, &mut descent.limits)? {
                (fenced_at, descent.correction) = (Some(here.value), None);
                continue;
            }
            // A kink may have moved with the other slots.
            if !last && fenced_at.take().is_some_and(|value| here.value < value - ENOUGH * self.up) {
                descent.limits = self.limits.clone();
                continue;
            }

            let first_order = self.first_order(here, &descent.limits);
            let plain =
                ending.failure.is_none() && descent.correction.is_none() && !first_order.has(Pivot::Flat);
            if strategy == 0 && plain && descent.limits == self.limits {
                if here.inherited {
                    *here = self.sample(here.x.clone(), Order::Matrix)?;
                }
                let covariance = self.covariance(here, &descent.limits, None);
                return Ok(self.conclude(here, descent.limits, Some(covariance), None));
            }
            let hessian = self.hessian(here, &descent.limits, differences(&first_order, strategy))?;
            let covariance = self.covariance(here, &descent.limits, hessian.as_deref());
            if let Some(hessian) = hessian.as_ref().filter(|_| !last) {
                if self.leave_saddle(here, &descent.limits, hessian)? {
                    descent.correction = None;
                    continue;
                }
                let untried = round == 1 || here.value < before;
                if untried && !self.is_within(here, covariance.edm, 10.0 * AIM) {
                    descent.correction = Some(difference(hessian, &here.matrix));
                    continue;
                }
            }
            let unfinished =
                ending.failure.unwrap_or(if last { Failure::Exhausted } else { Failure::Stalled });
            let failure = (!self.is_within(here, covariance.edm, ENOUGH)).then_some(unfinished);
            // A small jump, as where a table changes its grid, says nothing about the errors.
            if descent.limits != self.limits {
                let open = self.covariance(here, &self.limits, hessian.as_deref());
                if open.edm < 0.1 * self.up && !open.forced_positive {
                    let open = Covariance { edm: covariance.edm, ..open };
                    return Ok(self.conclude(here, self.limits.clone(), Some(open), failure));
                }
            }
            return self.judge(here, descent.limits, covariance, failure);
        }
        unreachable!("the last round returns")
    }

    /// The errors at `here`, which need not be a minimum.
    pub fn hesse(&mut self, here: &Sample, limits: Limits, strategy: u8) -> Result<Minimum, O::Error> {
        if !here.is_finite() {
            return Ok(self.conclude(here, limits, None, Some(Failure::NotFinite)));
        }
        let hessian = self.hessian(here, &limits, differences(&self.first_order(here, &limits), strategy))?;
        let covariance = self.covariance(here, &limits, hessian.as_deref());
        // As in Minuit, this is more lenient than a search: the point may come from a simplex.
        let failure = (!self.is_within(here, covariance.edm, 10.0 * ENOUGH)).then_some(Failure::NotAtMinimum);
        self.judge(here, limits, covariance, failure)
    }

    /// A point that only a wall holds is no minimum, and has no errors.
    fn judge(
        &mut self,
        here: &Sample,
        limits: Limits,
        covariance: Covariance,
        failure: Option<Failure>,
    ) -> Result<Minimum, O::Error> {
        Ok(match limits != self.limits && self.is_walled(here, &limits)? {
            true => self.conclude(here, limits, None, Some(Failure::Wall)),
            false => self.conclude(here, limits, Some(covariance), failure),
        })
    }

    pub fn conclude(
        &self,
        here: &Sample,
        limits: Limits,
        covariance: Option<Covariance>,
        failure: Option<Failure>,
    ) -> Minimum {
        let status = Status {
            failure,
            at_limit: self.layout.select(|j| self.limits.touches(j, here.x[j])),
            at_kink: self.layout.select(|j| self.is_fenced(here, &limits, j)),
            undetermined: self.layout.select(|j| covariance.as_ref().is_some_and(|c| c.undetermined[j])),
            forced_positive: covariance.as_ref().is_some_and(|c| c.forced_positive),
        };
        Minimum { sample: here.clone(), status, covariance, limits }
    }

    /// Whether a limit that is not the user's holds this slot.
    pub fn is_fenced(&self, here: &Sample, limits: &Limits, slot: usize) -> bool {
        let x = here.x[slot];
        limits.touches(slot, x) && !self.limits.touches(slot, x) && limits.stops(slot, x, here.gradient[slot])
    }

    fn first_order(&self, here: &Sample, limits: &Limits) -> Factor {
        self.layout.pattern.factor(here.matrix.clone(), &here.stopped(limits))
    }

    fn is_within(&self, here: &Sample, edm: f64, share: f64) -> bool {
        edm <= (share * self.up).max(16.0 * self.noise(here.value))
    }
}

/// Strong correlations magnify the error of differences.
fn differences(first_order: &Factor, strategy: u8) -> Differences {
    if strategy >= 2 || first_order.least_share < 1e-4 { Differences::Central } else { Differences::Forward }
}
