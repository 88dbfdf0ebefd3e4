//! The public face. An objective, its parameters and commands go in; values and errors come out, by parameter.

mod intervals;

use crate::migrad::Minimum;
use crate::parameter::size;
use crate::problem::{Problem, Sample};
use crate::{Calls, Minos, Objective, Order, Parameter, Status};

/// A fit in progress: an objective, the present values of its parameters, and what is known about the minimum.
///
/// An error from the objective ends a command at once, and leaves the best values found so far. That is also how
/// a caller sets a time limit. Methods that take a parameter's number panic if there is no such parameter.
pub struct Minimiser<O> {
    problem: Problem<O>,
    blocks: Vec<Vec<usize>>,
    parameters: Vec<Parameter>,
    fixed: Vec<bool>,
    /// Whether `problem` reflects the parameters.
    arranged: bool,
    strategy: u8,
    values: Vec<f64>,
    /// The last errors found, or else the steps.
    errors: Vec<f64>,
    minimum: Option<Minimum>,
    minos: Vec<Option<Minos>>,
}

impl<O: Objective> Minimiser<O> {
    /// `up` is the rise that defines an error: 1 for a chi-square, and 0.5 for a negative log-likelihood.
    /// A parameter that no block lists stays fixed.
    ///
    /// # Panics
    /// If `up` is not positive, or a block does not list parameters that exist, in rising order.
    pub fn new(objective: O, parameters: Vec<Parameter>, up: f64) -> Self {
        assert!(up > 0.0 && up.is_finite(), "the rise that defines an error is positive");
        let blocks = objective.blocks();
        for block in &blocks {
            let sound = block.is_sorted_by(|a, b| a < b) && block.iter().all(|&i| i < parameters.len());
            assert!(sound, "a block lists parameters that exist, in rising order");
        }
        Self {
            problem: Problem::new(objective, up),
            blocks,
            fixed: parameters.iter().map(|parameter| parameter.step == 0.0).collect(),
            arranged: false,
            strategy: 1,
            values: parameters.iter().map(|parameter| parameter.value).collect(),
            errors: parameters.iter().map(|parameter| parameter.step).collect(),
            minimum: None,
            minos: vec![None; parameters.len()],
            parameters,
        }
    }

    /// Chooses where a search takes its errors from: 0, the Gauss-Newton matrix if that served well; 1 (the
    /// default), the Hessian; 2, the Hessian from central differences.
    pub fn set_strategy(&mut self, strategy: u8) {
        self.strategy = strategy;
    }

    /// Keeps a parameter at its present value.
    pub fn fix(&mut self, parameter: usize) {
        if !std::mem::replace(&mut self.fixed[parameter], true) {
            self.forget();
        }
    }

    /// Lets a parameter vary. If it has no step, it gets 2% of its value, or 0.02 if that is 0.
    pub fn release(&mut self, parameter: usize) {
        if self.parameters[parameter].step == 0.0 {
            let value = self.values[parameter];
            self.set_step(parameter, 0.02 * if value == 0.0 { 1.0 } else { value });
        }
        if std::mem::replace(&mut self.fixed[parameter], false) {
            self.forget();
        }
    }

    /// Moves a parameter.
    pub fn set_value(&mut self, parameter: usize, value: f64) {
        self.values[parameter] = value;
        self.forget();
    }

    /// Changes a parameter's step. A step of 0 fixes it; no other step releases it.
    pub fn set_step(&mut self, parameter: usize, step: f64) {
        let step = size(step);
        (self.parameters[parameter].step, self.errors[parameter]) = (step, step);
        self.fixed[parameter] |= step == 0.0;
        self.forget();
    }

    /// The objective.
    pub fn objective(&self) -> &O {
        &self.problem.objective
    }

    /// The objective, for a change that keeps its blocks. The minimum is forgotten.
    pub fn objective_mut(&mut self) -> &mut O {
        self.forget();
        &mut self.problem.objective
    }

    /// Ends the fit.
    pub fn into_objective(self) -> O {
        self.problem.objective
    }

    /// The objective at the present values.
    pub fn value_now(&mut self) -> Result<f64, O::Error> {
        match self.minimum().filter(|value| value.is_finite()) {
            Some(value) => Ok(value),
            None => self.problem.value_of_all(&self.values),
        }
    }

    /// Finds the nearest minimum from derivatives, and the parabolic errors there.
    pub fn migrad(&mut self) -> Result<Status, O::Error> {
        let mut here = match self.minimum.take().filter(|minimum| minimum.covariance.is_some()) {
            Some(minimum) => minimum.sample,
            None => {
                let x = self.position();
                self.problem.start(x)?
            }
        };
        let result = self.problem.migrad(&mut here, self.strategy);
        self.move_to(&here.x);
        Ok(self.keep(result?))
    }

    /// Seeks a minimum from values alone. It is slow, and finds no errors.
    pub fn simplex(&mut self) -> Result<Status, O::Error> {
        let mut best = Sample { x: self.position(), ..Sample::default() };
        let result = self.problem.simplex(&mut best);
        self.move_to(&best.x);
        Ok(self.keep(self.problem.conclude(&best, self.problem.limits.clone(), None, result?)))
    }

    /// [`migrad`](Self::migrad); and if that fails, [`simplex`](Self::simplex) and `migrad` again.
    pub fn minimise(&mut self) -> Result<Status, O::Error> {
        /// A simplex in more dimensions gets nowhere in the evaluations that it is allowed.
        const MOST_FOR_SIMPLEX: usize = 100;
        let status = self.migrad()?;
        if status.converged() || self.problem.layout.size() > MOST_FOR_SIMPLEX {
            return Ok(status);
        }
        self.simplex()?;
        self.migrad()
    }

    /// Finds the parabolic errors at the present values from the Hessian, unless a search already has.
    pub fn hesse(&mut self) -> Result<Status, O::Error> {
        let (here, limits) = match &self.minimum {
            Some(Minimum { covariance: Some(covariance), status, .. }) if covariance.exact => {
                return Ok(status.clone());
            }
            Some(Minimum { covariance: Some(_), sample, limits, .. }) => (sample.clone(), limits.clone()),
            _ => {
                let x = self.position();
                self.move_to(&x);
                (self.problem.sample(x, Order::Matrix)?, self.problem.limits.clone())
            }
        };
        let minimum = self.problem.hesse(&here, limits, self.strategy)?;
        Ok(self.keep(minimum))
    }

    /// The present value of each parameter.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The last parabolic error found for each parameter, or else its step; 0 if it is fixed.
    ///
    /// On a limit, it is the way inwards over which the objective is expected to rise by `up`.
    pub fn errors(&self) -> Vec<f64> {
        self.errors.iter().zip(self.freedom()).map(|(&error, free)| if free { error } else { 0.0 }).collect()
    }

    /// How far this parameter alone can move before the objective rises by `up`, if that is known. Correlations make it
    /// smaller than the error. It is infinite for a parameter with no effect.
    pub fn conditional_error(&self, parameter: usize) -> Option<f64> {
        let covariance = self.minimum.as_ref()?.covariance.as_ref()?;
        Some(covariance.conditional_errors[self.problem.layout.slots[parameter]?])
    }

    /// How the last search ended, unless something has changed since.
    pub fn status(&self) -> Option<&Status> {
        self.minimum.as_ref().map(|minimum| &minimum.status)
    }

    /// The objective where the last search ended, unless something has changed since.
    pub fn minimum(&self) -> Option<f64> {
        self.minimum.as_ref().map(|minimum| minimum.sample.value)
    }

    /// How far above the true minimum that is estimated to lie.
    pub fn edm(&self) -> Option<f64> {
        Some(self.minimum.as_ref()?.covariance.as_ref()?.edm.max(0.0))
    }

    /// The evaluations so far.
    pub fn calls(&self) -> Calls {
        self.problem.calls
    }

    /// The numbers of the parameters that vary, in rising order.
    pub fn free(&self) -> Vec<usize> {
        self.freedom().into_iter().enumerate().filter_map(|(i, free)| free.then_some(i)).collect()
    }

    /// The covariance of the [`free`](Self::free) parameters, if their errors are known. Its size grows with the
    /// square of their number. A parameter that is undetermined, or pressed against a limit, is correlated with none.
    pub fn covariance(&self) -> Option<Vec<Vec<f64>>> {
        let covariance = self.minimum.as_ref()?.covariance.as_ref()?;
        let (pattern, slots) = (&self.problem.layout.pattern, self.free_slots());
        let mut rows: Vec<Vec<f64>> = Vec::new();
        // Each variance is its error's square, also where the width of the limits has cut that down.
        let mut scales = Vec::new();
        for (a, &slot) in slots.iter().enumerate() {
            let (column, error) = (pattern.inverse_column(&covariance.factor, slot), covariance.errors[slot]);
            let known = column[slot] > 0.0 && !covariance.undetermined[slot];
            scales.push(if known { error / column[slot].sqrt() } else { 0.0 });
            let mut row: Vec<f64> = (0..a).map(|b| column[slots[b]] * scales[a] * scales[b] + 0.0).collect();
            rows.iter_mut().zip(&row).for_each(|(earlier, &entry)| earlier.push(entry));
            row.push(error * error);
            rows.push(row);
        }
        Some(rows)
    }

    /// For each [`free`](Self::free) parameter, its greatest correlation with any combination of the others.
    pub fn global_correlations(&self) -> Option<Vec<f64>> {
        let covariance = self.minimum.as_ref()?.covariance.as_ref()?;
        Some(self.free_slots().into_iter().map(|slot| covariance.global_correlations[slot]).collect())
    }

    fn free_slots(&self) -> Vec<usize> {
        self.problem.layout.slots.iter().flatten().copied().collect()
    }

    fn freedom(&self) -> Vec<bool> {
        let mut free = vec![false; self.parameters.len()];
        for &i in self.blocks.iter().flatten() {
            free[i] = !self.fixed[i] && self.parameters[i].lower < self.parameters[i].upper;
        }
        free
    }

    fn forget(&mut self) {
        self.arranged = false;
        if self.minimum.take().is_some() {
            self.minos.fill(None);
        }
    }

    /// The present values by slot, within their limits.
    fn position(&mut self) -> Vec<f64> {
        if !self.arranged {
            self.parameters
                .iter_mut()
                .zip(&self.values)
                .for_each(|(parameter, &value)| parameter.value = value);
            self.problem.arrange(&self.blocks, &self.parameters, &self.freedom());
            self.arranged = true;
        }
        let slots = self.problem.layout.parameters.iter().enumerate();
        slots.map(|(slot, &i)| self.problem.limits.clamp(slot, self.values[i])).collect()
    }

    fn move_to(&mut self, x: &[f64]) {
        self.problem.layout.parameters.iter().zip(x).for_each(|(&i, &x)| self.values[i] = x);
        self.minimum = None;
        self.minos.fill(None);
    }

    fn keep(&mut self, minimum: Minimum) -> Status {
        if let Some(covariance) = &minimum.covariance {
            let slots = self.problem.layout.parameters.iter().zip(&covariance.errors);
            slots.for_each(|(&i, &error)| self.errors[i] = error);
        }
        self.minimum.insert(minimum).status.clone()
    }
}
