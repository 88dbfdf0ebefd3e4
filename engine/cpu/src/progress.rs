//! Elements that a thread has finished go in; reports go out to the observer, and its wish to stop comes back.

use crate::Error;
use isofold_graph::plan::Observer;
use std::sync::atomic::{AtomicBool, Ordering};

/// The observer asked for the run to stop, or another thread has panicked.
pub(crate) struct Stopped;

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Error {
        Error::Stopped
    }
}

/// The observer, as all the threads of a run share it.
pub(crate) struct Listener<'a> {
    observer: &'a dyn Observer,
    stopped: AtomicBool,
}

impl<'a> Listener<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Listener { observer, stopped: AtomicBool::new(false) }
    }

    pub fn report(&self, elements: usize) {
        if self.check().is_ok() && !self.observer.advance(elements as u64) {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.stopped.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}

/// One thread's count of what it has not yet reported.
pub(crate) struct Progress<'a> {
    listener: &'a Listener<'a>,
    every: usize,
    /// Whether the elements are the plan's own, and not some that the back end has added.
    counted: bool,
    unreported: usize,
}

impl<'a> Progress<'a> {
    /// Reports once `every` elements are done.
    pub fn new(listener: &'a Listener<'a>, every: usize, counted: bool) -> Self {
        Progress { listener, every, counted, unreported: 0 }
    }

    pub fn advance(&mut self, elements: usize) -> Result<(), Stopped> {
        self.unreported += elements;
        if self.unreported < self.every { self.listener.check() } else { self.report() }
    }

    pub fn report(&mut self) -> Result<(), Stopped> {
        let elements = std::mem::take(&mut self.unreported);
        if elements > 0 {
            self.listener.report(if self.counted { elements } else { 0 });
        }
        self.listener.check()
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.listener.stopped.store(true, Ordering::Relaxed);
        }
    }
}
