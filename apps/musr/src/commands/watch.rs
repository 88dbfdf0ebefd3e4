//! The objective as the minimiser sees it: before each evaluation it looks at the clock, and asks the caller's hook.

use crate::misfit::Misfit;
use crate::{Cause, Error, Progress};
use isofold_fit::{Objective, Order, Term};
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// What is called before each evaluation.
pub(crate) type Hook<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// Why a command ended early.
pub(super) enum Halt {
    /// The command failed, for this reason. There is still a report.
    Command(Cause, String),
    Error(Error),
}

impl Halt {
    pub(super) fn failed(reason: impl ToString) -> Halt {
        Halt::Command(Cause::Failed, reason.to_string())
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Error(error)
    }
}

/// What the commands and the minimiser both use. It is shared because the minimiser forgets its minimum whenever it
/// lends out its objective.
pub(super) struct Shared<'a> {
    pub misfit: &'a mut Misfit,
    pub progress: Progress,
    pub hook: Hook<'a>,
    pub began: Instant,
    pub timeout: Option<Duration>,
}

pub(super) struct Watch<'a, 'b>(pub &'a RefCell<Shared<'b>>);

impl Objective for Watch<'_, '_> {
    type Error = Halt;

    fn blocks(&self) -> Vec<Vec<usize>> {
        self.0.borrow().misfit.windows.iter().map(|window| window.parameters.clone()).collect()
    }

    fn evaluate(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>, Halt> {
        let Shared { misfit, progress, hook, began, timeout } = &mut *self.0.borrow_mut();
        if let Some(timeout) = timeout.filter(|&timeout| began.elapsed() >= timeout) {
            let reason = format!("the time limit of {} s has passed", timeout.as_secs_f64());
            return Err(Halt::Command(Cause::TimedOut, reason));
        }
        if hook(progress).is_break() {
            return Err(Halt::Command(Cause::Stopped, "the fit was asked to stop".into()));
        }
        let terms = misfit.terms(values, order)?;
        progress.evaluations += 1;
        progress.value = progress.value.min(terms.iter().map(|term| term.value).sum());
        Ok(terms)
    }
}
