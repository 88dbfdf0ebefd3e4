//! Damped Gauss-Newton steps. A point and a box go in, and the point is moved to where the slope vanishes.

use crate::hessian::Differences;
use crate::parameter::Limits;
use crate::problem::{Problem, Sample};
use crate::quadratic::Quadratic;
use crate::sparse::{add_scaled, difference, dot};
use crate::trust::Trust;
use crate::{Failure, Objective, Order};

/// A step is taken if it gains this share of what the model promised. A lucky leap to another valley seldom does.
const ACCEPTED: f64 = 0.1;

/// What a descent may do, and what it has learned.
pub(crate) struct Descent {
    pub limits: Limits,
    /// It ends when the model promises less than this.
    pub tolerance: f64,
    /// How many more steps it may try.
    pub budget: usize,
    /// The Hessian less the Gauss-Newton matrix, where the latter alone has proved a poor model.
    pub correction: Option<Vec<f64>>,
}

pub(crate) struct Ending {
    pub failure: Option<Failure>,
    /// The estimated distance to the minimum: the gain that the model still promises.
    pub edm: f64,
    /// The gradient that the model expects there.
    pub slopes: Vec<f64>,
}

impl<O: Objective> Problem<O> {
    /// `here` has a finite gradient and matrix, and is the lowest point so far even after an error.
    pub fn descend(&mut self, here: &mut Sample, descent: &mut Descent) -> Result<Ending, O::Error> {
        let mut trust = Trust::new(&here.x, &self.steps, self.up);
        let mut dormant = self.dormant(here, &descent.limits);
        let (mut poor_steps, mut last_ratio) = (0, 0.0);
        let mut moved = true;
        loop {
            let matrix = self.model_matrix(here, descent.correction.as_deref());
            let pattern = &self.layout.pattern;
            if moved {
                trust.weigh(pattern, &matrix);
            }
            let weights = trust.weights.clone();
            let model = Quadratic {
                pattern,
                x: &here.x,
                gradient: &here.gradient,
                matrix: &matrix,
                weights: &weights,
            };
            let newton = model.newton(&descent.limits);
            let (edm, slopes, noise) = (newton.gain, newton.slopes.clone(), self.noise(here.value));
            if edm <= descent.tolerance.max(4.0 * noise) {
                return Ok(Ending { failure: None, edm, slopes });
            }
            if descent.budget == 0 {
                return Ok(Ending { failure: Some(Failure::Exhausted), edm, slopes });
            }
            descent.budget -= 1;
            let step = trust.step(&model, &descent.limits, here.value, newton);
            if step.gain <= noise || !step.gain.is_finite() {
                return Ok(Ending { failure: Some(Failure::Stalled), edm, slopes });
            }

            // The last steps are far shorter than an error, and change the matrix too little to matter.
            let settled = edm < 0.1 * self.up && (last_ratio - 1.0_f64).abs() < 0.1;
            let mut trial =
                self.sample(step.end.clone(), if settled { Order::Gradient } else { Order::Matrix })?;
            let gain = if trial.is_finite() { here.value - trial.value } else { f64::NEG_INFINITY };
            last_ratio = gain / step.gain;
            trust.learn(&step, last_ratio, &trial.gradient);

            let poor = (last_ratio - 1.0).abs() > 0.25;
            if let Some(correction) = descent.correction.as_ref().filter(|_| poor) {
                let bend = 0.5 * dot(&step.change, &self.layout.pattern.multiply(correction, &step.change));
                if (step.gain + bend - gain).abs() < (step.gain - gain).abs() {
                    descent.correction = None;
                }
            }
            // Gauss-Newton is exact in the end unless residuals remain, so steep falls do not count against it.
            poor_steps +=
                usize::from(poor && gain.is_finite() && step.gain < 0.02 * here.value.abs() + self.up);
            moved = last_ratio > ACCEPTED;
            if moved {
                if settled {
                    (trial.matrix, trial.inherited) = (std::mem::take(&mut here.matrix), true);
                }
                *here = trial;
                self.wake(here, &descent.limits, &std::mem::take(&mut dormant))?;
            }
            // The Hessian is bought once the poor steps have cost about as much.
            if poor_steps > 1 + self.layout.colour_count() / 2 {
                poor_steps = 0;
                let hessian = self.hessian(here, &descent.limits, Differences::Forward)?;
                descent.correction = hessian.map(|hessian| difference(&hessian, &here.matrix));
                moved = true;
            }
        }
    }

    fn model_matrix(&self, here: &Sample, correction: Option<&[f64]>) -> Vec<f64> {
        let mut matrix = here.matrix.clone();
        add_scaled(&mut matrix, 1.0, correction.unwrap_or_default());
        // A slope with no curvature is followed by the user's step.
        for (j, step) in self.steps.iter().enumerate() {
            let entry = &mut matrix[self.layout.pattern.diagonal(j)];
            if *entry == 0.0 {
                *entry = here.gradient[j].abs() / step;
            }
        }
        matrix
    }
}
