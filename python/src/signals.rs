//! Lets Python's signal handlers run during long work, and stops the work if one raises, as that of Ctrl-C does.

use crate::errors::OrRaise;
use isofold::Observer;
use pyo3::prelude::*;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Each look takes the GIL, which may mean a wait of 5 ms.
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Signals {
    /// Only the thread that Python called from can run its handlers.
    caller: ThreadId,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_look: Option<Instant>,
    raised: Option<PyErr>,
}

impl Signals {
    /// Does `work` without the GIL. It should ask [`Signals::allow`] now and then, or have the engine observe.
    pub fn during<T: Send, E: Into<isofold::Error> + Send>(
        py: Python,
        work: impl FnOnce(&Signals) -> Result<T, E> + Send,
    ) -> PyResult<T> {
        let signals = Signals { caller: thread::current().id(), state: Mutex::default() };
        let result = py.detach(|| work(&signals));
        let raised = signals.state().raised.take();
        raised.map_or_else(|| result.or_raise(), Err)
    }

    /// Whether the work may go on.
    pub fn allow(&self) -> bool {
        if thread::current().id() != self.caller {
            return true;
        }
        let now = Instant::now();
        if now >= *self.state().next_look.get_or_insert(now + INTERVAL) {
            self.state().next_look = Some(now + INTERVAL);
            return self.attached(|py| py.check_signals()).is_ok();
        }
        self.state().raised.is_none()
    }

    /// Runs Python in the middle of the work. Its exception stops the work, and is the one that the caller gets.
    pub fn attached<T>(&self, work: impl FnOnce(Python) -> PyResult<T>) -> isofold::Result<T> {
        let ended = || isofold::Error::stopped("Python has stopped the work");
        Python::try_attach(work).ok_or_else(ended)?.map_err(|error| {
            // Other ranks are told this text.
            let stopped = isofold::Error::stopped(&error);
            self.state().raised.get_or_insert(error);
            stopped
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Signals {
    fn advance(&self, _: u64) -> bool {
        self.allow()
    }
}
