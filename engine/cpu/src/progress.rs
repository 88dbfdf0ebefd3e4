//! Elements that a thread has finished go in; reports go out to the host, and its wish to stop comes back.

use crate::Error;
use isofold_graph::plan::Host;
use std::sync::atomic::{AtomicBool, Ordering};

/// The host asked for the run to stop, or another thread has panicked.
pub(crate) struct Stopped;

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Error {
        Error::Stopped
    }
}

/// One thread's count of what it has not yet reported.
pub(crate) struct Progress<'a> {
    host: &'a dyn Host,
    stop: &'a AtomicBool,
    every: usize,
    unreported: usize,
}

impl<'a> Progress<'a> {
    /// Reports once `every` elements are done. All the threads of a pass share `stop`.
    pub fn new(host: &'a dyn Host, stop: &'a AtomicBool, every: usize) -> Self {
        Progress { host, stop, every, unreported: 0 }
    }

    pub fn advance(&mut self, elements: usize) -> Result<(), Stopped> {
        self.unreported += elements;
        if self.unreported < self.every { Ok(()) } else { self.report() }
    }

    pub fn report(&mut self) -> Result<(), Stopped> {
        let elements = std::mem::take(&mut self.unreported);
        if self.stop.load(Ordering::Relaxed) || (elements > 0 && !self.host.advance(elements as u64)) {
            self.stop.store(true, Ordering::Relaxed);
            return Err(Stopped);
        }
        Ok(())
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.stop.store(true, Ordering::Relaxed);
        }
    }
}
