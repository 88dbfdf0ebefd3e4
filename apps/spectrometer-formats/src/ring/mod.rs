//! PSRDADA's rings of shared memory, spoken directly: a key goes in, and a [`Reader`] or a [`Writer`] comes out.
//!
//! A key names two rings: one of data, and at the next key one of headers. An observation is one header and one
//! *transfer* of data, which is any number of full buffers and then a last one that may be short or empty.

mod control;
mod ends;
#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), path = "unsupported.rs")]
mod ipc;
mod reader;
#[cfg(all(test, target_os = "linux", target_pointer_width = "64"))]
mod tests;
mod writer;

use crate::{Error, Result};
use control::Ring;
pub use ends::{Incoming, Outgoing};
pub use reader::{Buffer, Gauge, Reader, Transfer};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};
pub use writer::Writer;

/// Says whether to stop waiting. It is asked ten times a second during a wait.
pub type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

/// Once asked to stop, work that is under way waits this long for a ring to move.
pub const GRACE: Duration = Duration::from_secs(2);

/// Says to stop waiting once `stop` has said so for [`GRACE`].
fn patiently(stop: &Stop) -> impl FnMut() -> bool {
    let mut asked = None;
    move || stop() && asked.get_or_insert_with(Instant::now).elapsed() > GRACE
}

/// The size and the number of a header ring's buffers.
const HEADERS: (usize, usize) = (4096, 8);

/// The System V key of a ring, which is written in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u32);

impl Key {
    fn of_headers(self) -> Key {
        Key(self.0 + 1)
    }

    /// Whether the two rings would share a key, as neighbours do.
    pub fn overlaps(self, other: Key) -> bool {
        self.0.abs_diff(other.0) < 2
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Key> {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        match u32::from_str_radix(digits, 16) {
            // To the kernel, 0 means a new private object.
            Ok(key @ 1..=0xffff_fffe) => Ok(Key(key)),
            _ => Err(Error::Input(format!(
                "{text:?} is no ring's key, which is hexadecimal, from 1 to fffffffe"
            ))),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}

/// A ring's size and state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The bytes of each buffer.
    pub buffer_bytes: usize,
    /// The number of buffers.
    pub buffers: usize,
    /// For each reader that the ring was made for, the buffers that wait for it.
    pub waiting: Vec<usize>,
    /// The readers that are connected.
    pub connected_readers: usize,
    /// Whether a writer is connected.
    pub has_writer: bool,
    /// The observations that have been written to their end.
    pub observations: u64,
}

/// Makes a data ring and its header ring. If any of their keys is taken, nothing is made and nothing is harmed.
pub fn create(key: Key, buffer_bytes: usize, buffers: usize, readers: usize) -> Result<()> {
    let data = Ring::create(key, buffer_bytes, buffers, readers)?;
    Ring::create(key.of_headers(), HEADERS.0, HEADERS.1, readers)
        .map(drop)
        .inspect_err(|_| drop(data.remove()))
}

/// Removes both rings, or what is left of them. Programs that use them fail at their next step.
pub fn destroy(key: Key) -> Result<()> {
    match [Ring::remains(key)?, Ring::remains(key.of_headers())?] {
        [None, None] => Err(Error::Input(format!("there is no ring with the key {key}"))),
        rings => rings.iter().flatten().try_for_each(Ring::remove),
    }
}

/// Looks at a ring without joining it.
pub fn status(key: Key) -> Result<Status> {
    Ring::pair(key)?.0.status()
}
