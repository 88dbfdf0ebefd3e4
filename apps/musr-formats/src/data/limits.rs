//! The sizes past which a file is refused. `docs/musr-data.md` lists them.

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use super::fault::{Fault, Read, refuse};

/// The bytes of a file, and of all that is unpacked from it.
const BYTES: usize = 1 << 30;
/// The bins of one histogram.
pub(super) const BINS: usize = 1 << 24;
/// The bins of all histograms of a file.
pub(super) const ALL_BINS: usize = 1 << 28;
/// The histograms of a file.
pub(super) const HISTOGRAMS: usize = 1 << 16;
/// No deflate stream grows by more than this factor.
pub(super) const DEFLATE_RATIO: usize = 1032;

/// A whole file.
pub(super) fn read_file(path: &Path) -> Read<Vec<u8>> {
    let unreadable = |error| Fault::new(format!("cannot be read: {error}"));
    let file = File::open(path).map_err(unreadable)?;
    let stated = file.metadata().map_err(unreadable)?.len();
    let mut bytes = Vec::new();
    if stated <= BYTES as u64 {
        bytes.reserve_exact(stated as usize);
        // A pipe or a device states no length.
        file.take(BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if stated > BYTES as u64 || bytes.len() > BYTES {
        refuse!("the file is larger than the limit of 1 GiB");
    }
    Ok(bytes)
}

/// The most that a file of this size may unpack to.
pub(super) fn unpacked(file_size: usize) -> usize {
    file_size.saturating_mul(DEFLATE_RATIO).min(BYTES)
}

/// Checks the shape of a file's counts before anything is made to hold them.
pub(super) fn check_shape(histograms: usize, bins: usize) -> Read<()> {
    if !(1..=HISTOGRAMS).contains(&histograms) {
        refuse!("the file has {histograms} histograms, but must have 1 to {HISTOGRAMS}");
    }
    if !(1..=BINS).contains(&bins) {
        refuse!("a histogram has {bins} bins, but must have 1 to {BINS}");
    }
    Ok(())
}
