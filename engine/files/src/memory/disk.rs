//! Temporary files and disk space: a size goes in; a file that can hold it, or an error, comes out.

use crate::Error;
use std::fs::File;
use std::io::{self, Read, Seek};

/// An empty temporary file with no name, so that nothing is left when the process ends.
pub(crate) fn temporary(bytes: usize) -> io::Result<File> {
    let file = tempfile::tempfile()?;
    check_room(&file, bytes)?;
    Ok(file)
}

/// Describes a failure on a temporary file.
pub(crate) fn temporary_failed(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::System(format!(
        "cannot keep a temporary file in {}: {error}; set TMPDIR to another folder",
        folder.display()
    ))
}

/// Fails at once, without filling the disk, if the file system of `file` cannot take `bytes` more.
pub(crate) fn check_room(file: &File, bytes: usize) -> io::Result<()> {
    match free_bytes(file) {
        Some(free) if free < bytes as u64 => Err(io::Error::new(
            io::ErrorKind::StorageFull,
            format!("no space left: {bytes} bytes are needed and {free} are free"),
        )),
        _ => Ok(()),
    }
}

#[cfg(unix)]
fn free_bytes(file: &File) -> Option<u64> {
    // Some network and user-space file systems report no size at all.
    let stats = rustix::fs::fstatvfs(file).ok().filter(|stats| stats.f_blocks > 0)?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}

#[cfg(not(unix))]
fn free_bytes(_: &File) -> Option<u64> {
    None
}

/// Fills an empty file with `bytes` zeros that own their blocks, so that writing through a mapping
/// cannot meet a full disk.
pub(crate) fn reserve(mut file: &File, bytes: usize) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, bytes as u64) {
        Err(rustix::io::Errno::OPNOTSUPP | rustix::io::Errno::NOSYS | rustix::io::Errno::INTR) => {}
        done => return Ok(done?),
    }
    io::copy(&mut io::repeat(0).take(bytes as u64), &mut file)?;
    file.rewind()
}
