//! Events on a device go in; totals come out, so that tests can show that work was not repeated.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a [`Gpu`](crate::Gpu) and its clones have done since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Sources that were compiled, being in neither cache.
    pub compilations: u64,
    /// Modules loaded from the disk cache.
    pub disk_hits: u64,
    /// Buffers and pinned blocks that came from the driver and not from a pool.
    pub allocations: u64,
    /// Kernels launched.
    pub launches: u64,
    /// Bytes sent to the device.
    pub uploaded_bytes: u64,
    /// Bytes fetched from the device.
    pub downloaded_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Count(AtomicU64);

impl Count {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

/// The running form of [`Counters`].
#[derive(Default)]
pub(crate) struct Tally {
    pub compilations: Count,
    pub disk_hits: Count,
    pub allocations: Count,
    pub launches: Count,
    pub uploaded_bytes: Count,
    pub downloaded_bytes: Count,
}

impl Tally {
    pub fn read(&self) -> Counters {
        Counters {
            compilations: self.compilations.0.load(Relaxed),
            disk_hits: self.disk_hits.0.load(Relaxed),
            allocations: self.allocations.0.load(Relaxed),
            launches: self.launches.0.load(Relaxed),
            uploaded_bytes: self.uploaded_bytes.0.load(Relaxed),
            downloaded_bytes: self.downloaded_bytes.0.load(Relaxed),
        }
    }
}
