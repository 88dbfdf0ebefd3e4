//! Neither API works in a child of `fork` once the parent has started it: CUDA fails, and OpenCL may wait for threads
//! that are gone. This refuses such a child first.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{Api, Unavailable};

/// For each API, the process that started it, or 0.
static STARTED_BY: [AtomicU32; Api::ALL.len()] = [const { AtomicU32::new(0) }; Api::ALL.len()];

/// Records that this process has a working API.
pub(crate) fn note_start(api: Api) {
    STARTED_BY[api as usize].store(std::process::id(), Relaxed);
}

/// Fails if another process started the API.
pub fn check_process(api: Api) -> Result<(), Unavailable> {
    let starter = STARTED_BY[api as usize].load(Relaxed);
    if starter == 0 || starter == std::process::id() {
        return Ok(());
    }
    Err(Unavailable {
        api,
        reason: "its driver was started before this process was forked, and does not survive that".into(),
        remedy: "fork first, or start workers afresh, as Python's `spawn` method does".into(),
    })
}
