//! HDF5 and Parquet, which keep an array in many packed pieces. A file goes in; plain arrays come out.
//!
//! Other crates parse the formats' structures. We unpack the pieces, a few at a time and within sizes that are known
//! beforehand, and lay them on a `Canvas`, so memory does not grow with the file.

mod canvas;
mod codec;
pub(crate) mod hdf5;
pub(crate) mod parquet;
mod work;

use crate::error::{Result, refuse};

/// The most that one chunk or page may unpack to.
const MAX_PIECE: usize = 1 << 30;

/// Refuses a small file that would fill the disk.
fn check_growth(bytes: u128, file: u64) -> Result<usize> {
    const ALWAYS_ALLOWED: u128 = 1 << 30;
    const MAX_GROWTH: u128 = 10_000;
    match usize::try_from(bytes) {
        Ok(allowed) if bytes <= ALWAYS_ALLOWED.max(MAX_GROWTH * u128::from(file)) => Ok(allowed),
        _ => refuse!(
            "it would unpack to {bytes} bytes from a file of {file}; the limit is 1 GiB, or {MAX_GROWTH} times \
             the file's size if that is more"
        ),
    }
}

/// Another crate's message, which may quote a damaged file, made short and safe to print.
fn printable(message: impl ToString) -> String {
    message.to_string().chars().take(200).map(|c| if c.is_control() { '?' } else { c }).collect()
}
