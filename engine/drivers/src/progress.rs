//! Which commands still use a resource. Each queued command takes a numbered ticket, and a resource remembers its
//! latest ticket from each queue; it may be reused or released once those are known to be done.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Result;
use crate::driver::{Driver, Handle};

/// Locks data that stays sound if a holder of the lock panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A driver's queue, and how far it is known to have got.
pub(crate) struct Timeline {
    driver: Arc<dyn Driver>,
    pub handle: Handle,
    issued: AtomicU64,
    done: AtomicU64,
}

impl Timeline {
    pub fn new(driver: Arc<dyn Driver>) -> Result<Self> {
        Ok(Self { handle: driver.queue()?, driver, issued: AtomicU64::new(0), done: AtomicU64::new(0) })
    }

    /// Numbers a command. It must be queued already, so that any wait which sees the ticket covers it.
    pub fn issue(&self) -> u64 {
        self.issued.fetch_add(1, AcqRel) + 1
    }

    pub fn latest(&self) -> u64 {
        self.issued.load(Acquire)
    }

    pub fn mark_done(&self, ticket: u64) {
        self.done.fetch_max(ticket, AcqRel);
    }

    fn is_done(&self, ticket: u64) -> bool {
        self.done.load(Acquire) >= ticket
    }

    pub fn finish(&self) -> Result<()> {
        let ticket = self.latest();
        // SAFETY: `self` owns the queue.
        unsafe { self.driver.finish(self.handle)? };
        self.mark_done(ticket);
        Ok(())
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: `self` owns the queue; both APIs let its last commands complete.
        unsafe { self.driver.release_queue(self.handle) }
    }
}

/// The latest use of one resource on each queue.
#[derive(Default)]
pub(crate) struct Uses(Mutex<Vec<(Arc<Timeline>, u64)>>);

impl Uses {
    pub fn note(&self, timeline: &Arc<Timeline>, ticket: u64) {
        let mut uses = lock(&self.0);
        if let Some((_, latest)) = uses.iter_mut().find(|(known, _)| Arc::ptr_eq(known, timeline)) {
            *latest = ticket.max(*latest);
        } else {
            uses.retain(|(known, latest)| !known.is_done(*latest));
            uses.push((timeline.clone(), ticket));
        }
    }

    pub fn are_done(&self) -> bool {
        lock(&self.0).iter().all(|(timeline, ticket)| timeline.is_done(*ticket))
    }

    pub fn wait(&self) -> Result<()> {
        let uses = lock(&self.0);
        let mut busy = uses.iter().filter(|(timeline, ticket)| !timeline.is_done(*ticket));
        busy.try_for_each(|(timeline, _)| timeline.finish())
    }
}
