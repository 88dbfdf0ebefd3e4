//! A size goes in; pinned memory that its holder may keep comes out, while a device's budget for that lasts.
//!
//! The device knows its loans by address, so they can travel as plain slices and still be copied without staging.
//! Memory of the caller's own can be [registered](Gpu::register) to the same end.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use crate::progress::lock;
use crate::{Gpu, Info, Pinned};

/// The pinned bytes that a device may have on loan, and again that it keeps spare. A large card stands in a large host.
pub(crate) fn budget(info: &Info) -> usize {
    let share = if info.is_gpu { info.memory / 32 } else { 0 };
    share.clamp(256 << 20, 2 << 30) as usize
}

#[derive(Default)]
pub(crate) struct Ledger(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    bytes: usize,
    /// Where each loan ends, by where it starts.
    ends: BTreeMap<usize, usize>,
}

/// Like [`Pinned`], a slice of bytes that is aligned to at least 64 and whose first contents are unspecified.
#[derive(Debug)]
pub struct Loan {
    pinned: Pinned,
    len: usize,
}

/// Keeps memory of the caller's alive and pinned until it is dropped.
pub struct Registration {
    gpu: Gpu,
    start: usize,
    _owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
}

impl Gpu {
    /// Pins memory of the caller's, which then counts as a loan. `None` if the driver cannot, as under OpenCL.
    pub fn register(&self, memory: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Option<Registration> {
        let bytes = (*memory).as_ref();
        let (start, len) = (bytes.as_ptr().expose_provenance(), bytes.len());
        // SAFETY: the range is not empty, and the result keeps its owner until it has unpinned it.
        (len > 0 && unsafe { self.0.driver.pin(start, len) }.ok()?).then(|| {
            lock(&self.0.ledger.0).ends.insert(start, start + len);
            Registration { gpu: self.clone(), start, _owner: memory }
        })
    }

    /// Pinned memory for the caller to keep; `None` if too much is out already, or the driver has no more.
    pub fn lend(&self, len: usize) -> Option<Loan> {
        let (ledger, budget) = (&self.0.ledger.0, budget(self.info()));
        if len == 0 || len > budget {
            return None;
        }
        // Four sizes in each octave, so that the blocks of a stream of varying jobs serve each other.
        let size = len.next_multiple_of(1 << len.ilog2().saturating_sub(2));
        {
            let mut entries = lock(ledger);
            entries.bytes = entries.bytes.checked_add(size).filter(|&total| total <= budget)?;
        }
        let pinned = self.pinned(size).inspect_err(|_| lock(ledger).bytes -= size).ok()?;
        let start = pinned.as_raw().addr();
        lock(ledger).ends.insert(start, start + len);
        Some(Loan { pinned, len })
    }

    /// Whether these bytes lie in one of its loans, so that [`Queue::write`](crate::Queue::write) and
    /// [`Queue::read`](crate::Queue::read) move them at the speed of the link.
    pub fn has_lent(&self, bytes: &[u8]) -> bool {
        let (start, entries) = (bytes.as_ptr().addr(), lock(&self.0.ledger.0));
        entries.ends.range(..=start).next_back().is_some_and(|(_, &end)| start + bytes.len() <= end)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.gpu.0.ledger.0).ends.remove(&self.start);
        // SAFETY: `register` pinned it, and a copy from a slice is done before its call returns.
        unsafe { self.gpu.0.driver.unpin(self.start) }
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Registration(on {})", self.gpu.info().id())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut entries = lock(&self.pinned.0.gpu.0.ledger.0);
        entries.ends.remove(&self.pinned.as_raw().addr());
        entries.bytes -= self.pinned.len();
    }
}

impl Deref for Loan {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.pinned[..self.len]
    }
}

impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.pinned[..self.len]
    }
}
