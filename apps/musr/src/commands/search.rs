//! MINIMIZE, MIGRAD, SIMPLEX or HESSE goes in; a minimum or its errors come out, or the reason why there are none.
//!
//! A likelihood is infinite where the model rules out a count, so that no step gains by a negative model. A start from
//! there is first moved by chi-square. Failing that, such counts are left out, as musrfit does.

use super::Runner;
use super::watch::{Halt, Watch};
use crate::misfit::Misfit;
use isofold_fit::{Failure, Minimiser, Parameter, Statistic, Status};
use isofold_musr_formats::msr::{Command, Operand};

impl Runner<'_, '_> {
    pub(super) fn minimise(&mut self, command: &Command) -> Result<(), Halt> {
        self.need_freedom()?;
        if self.shared.borrow().misfit.lenient {
            self.set_lenient(false);
        }
        let search = if *command == Command::Simplex { Minimiser::simplex } else { Minimiser::migrad };
        let start = self.minimiser.values().to_vec();
        let mut status = search(&mut self.minimiser)?;
        let is_walled = matches!(status.failure, Some(Failure::NotFinite | Failure::Wall));
        if is_walled && self.problem.msr().settings.likelihood {
            if !self.approach(&start)? && !self.problem.options.corrected {
                self.set_lenient(true);
                search(&mut self.minimiser)?;
                self.set_lenient(false);
                let is_ruled_out = self.minimiser.value_now()? == f64::INFINITY;
                self.set_lenient(is_ruled_out);
            }
            status = search(&mut self.minimiser)?;
        }
        if *command == Command::Minimize && !status.converged() {
            status = self.minimiser.minimise()?;
        }
        self.report.converged = status.converged();
        self.verdict(&status)
    }

    /// As in musrfit, errors away from a minimum are no failure. The minimiser's remarks say so.
    pub(super) fn hesse(&mut self) -> Result<(), Halt> {
        self.need_freedom()?;
        let status = self.minimiser.hesse()?;
        if self.minimiser.edm().is_some() { Ok(()) } else { self.verdict(&status) }
    }

    /// Fails, with the cause if one can be found, unless the last search converged.
    pub(super) fn check_minimum(&self) -> Result<(), Halt> {
        self.minimiser.status().map_or(Ok(()), |status| self.verdict(status))
    }

    fn verdict(&self, status: &Status) -> Result<(), Halt> {
        let Some(failure) = status.failure else { return Ok(()) };
        let (misfit, values) = (&mut *self.shared.borrow_mut().misfit, self.minimiser.values());
        let cause = match misfit.fault(self.device, values)? {
            Some(fault) => Some(fault),
            None => misfit.ruled_out(values)?.map(|counts| format!("{counts}; check N0 and the background")),
        };
        Err(Halt::failed(cause.map_or_else(|| failure.to_string(), |cause| format!("{failure}: {cause}"))))
    }

    fn need_freedom(&self) -> Result<(), Halt> {
        let shared = self.shared.borrow();
        let points: usize = shared.misfit.windows.iter().map(|window| window.counted.min(window.len)).sum();
        match self.minimiser.free().len() {
            free if points <= free => Err(Halt::failed(format!(
                "it needs more points ({points}) than free parameters ({free}); check `fit` and `packing`"
            ))),
            _ => Ok(()),
        }
    }

    fn set_lenient(&mut self, lenient: bool) {
        self.minimiser.objective_mut().0.borrow_mut().misfit.lenient = lenient;
    }

    /// Moves to values at which the likelihood is finite, if chi-square leads there from `start`, and else to `start`.
    fn approach(&mut self, start: &[f64]) -> Result<bool, Halt> {
        let ranges = self.shared.borrow().misfit.ranges.clone();
        let mut other = Misfit::of(Statistic::ChiSquare, self.problem, self.device, ranges)?;
        let (msr, free) = (self.problem.msr(), self.minimiser.free());
        let is_free = |number: &usize| free.binary_search(number).is_ok();
        // The model is linear in N0 and the background. If they alone will do, the others keep the user's start.
        let linear: Vec<usize> = self.problem.frame_parameters().filter(is_free).collect();
        for moving in [&linear, &free] {
            let mut values = self.descend(&mut other, start, moving)?;
            // Where counts are few, chi-square may leave a background just below 0.
            for run in &msr.runs {
                if let Some(Operand::Parameter(number)) = run.background_fit
                    && is_free(&number)
                    && msr.parameters[number].allows(values[number].abs())
                {
                    values[number] = values[number].abs();
                }
            }
            free.iter().for_each(|&number| self.minimiser.set_value(number, values[number]));
            if self.minimiser.value_now()?.is_finite() {
                return Ok(true);
            }
        }
        free.iter().for_each(|&number| self.minimiser.set_value(number, start[number]));
        Ok(false)
    }

    /// Where another objective is least, with only these parameters moving.
    fn descend(&self, other: &mut Misfit, start: &[f64], moving: &[usize]) -> Result<Vec<f64>, Halt> {
        let (known, mut steps) = (self.minimiser.errors(), vec![0.0; start.len()]);
        moving.iter().for_each(|&number| steps[number] = known[number]);
        let parameters = self.problem.msr().parameters.iter().zip(start).zip(steps);
        let parameters = parameters
            .map(|((own, &value), step)| Parameter::new(value, step).with_limits(own.lower, own.upper));
        let mut minimiser = Minimiser::new(Watch(self.shared), parameters.collect(), 1.0);
        minimiser.set_strategy(0);
        let mut swap = || {
            let shared = &mut *self.shared.borrow_mut();
            std::mem::swap(shared.misfit, other);
            shared.progress.value = f64::INFINITY;
        };
        swap();
        let outcome = minimiser.migrad();
        swap();
        outcome.map(|_| minimiser.values().to_vec())
    }
}
