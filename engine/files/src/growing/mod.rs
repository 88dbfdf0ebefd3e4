//! Records go in as they are made; a file that can be read at any moment comes out.
//!
//! Such a file takes its path with its first whole record, so an older file outlives a run that fails before then.
//! After a failure it holds whole records only.

mod disk;
mod npz;
mod records;

pub use npz::{Element, Member, NpzFile};
pub use records::{Framing, RecordFile, Tally};

use crate::Error;
use std::io;

/// The most bytes that wait for a flush.
const BUFFER: usize = 256 << 10;

/// Says what a failure has left.
fn failure(label: &str, error: io::Error, kept: u64) -> Error {
    let left = match kept {
        0 => "no record was written".into(),
        1 => "the first record is intact".into(),
        _ => format!("the first {kept} records are intact"),
    };
    Error::System(format!("{label}: {error}; {left}"))
}
