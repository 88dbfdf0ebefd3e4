//! A point in a queue goes in; whether the device has passed it comes out.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;

use crate::driver::Handle;
use crate::progress::Timeline;
use crate::{Gpu, Result};

/// A point in a queue, which the host or another queue can wait for.
pub struct Event {
    pub(crate) gpu: Gpu,
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) ticket: u64,
    pub(crate) handle: Handle,
}

impl Event {
    /// Blocks until the commands before this point are done.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: `self` owns the event.
        unsafe { self.gpu.0.driver.host_wait(self.handle)? };
        self.timeline.mark_done(self.ticket);
        Ok(())
    }

    /// Whether [`Event::wait`] would return at once.
    pub fn has_happened(&self) -> Result<bool> {
        // SAFETY: `self` owns the event.
        unsafe { self.gpu.0.driver.has_happened(self.handle) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: `self` owns the event; both APIs keep it for as long as a queue waits for it.
        unsafe { self.gpu.0.driver.release_event(self.handle) }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.gpu.info().id())
    }
}
