//! The start of a file goes in; its format comes out.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Format, columns, mud, nexus, text, wkm};
use crate::{Error, Result};

/// How much of a file is looked at.
const START: usize = 1 << 14;

impl Format {
    /// The format of a file, by its contents. All ROOT files are `MusrRoot` here.
    pub fn of(path: &Path) -> Result<Format> {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(START as u64).read_to_end(&mut start))
            .map_err(|error| Error::new(path, format!("cannot be read: {error}")))?;
        detect(&start).ok_or_else(|| Error::new(path, unknown(&start)))
    }
}

pub(super) fn detect(bytes: &[u8]) -> Option<Format> {
    let start = &bytes[..bytes.len().min(START)];
    // The short marks could also open a line of text.
    let binary = start.contains(&0);
    match start {
        [b'1', b'N', ..] if binary => Some(Format::PsiBin),
        [b'M', b'3', ..] | [b'T', b'4' | b'5', ..] if binary => Some(Format::PsiMdu),
        [b'r', b'o', b'o', b't', ..] if binary => Some(Format::MusrRoot),
        _ if nexus::recognises(start) => Some(Format::Nexus),
        _ if mud::recognises(start) => Some(Format::Mud),
        _ => {
            let start = text::normalise(start.to_vec());
            if wkm::recognises(&start) { Some(Format::Wkm) } else { columns::recognise(&start) }
        }
    }
}

/// Why a file has no format.
pub(super) fn unknown(bytes: &[u8]) -> &'static str {
    match bytes {
        [] => "the file is empty",
        [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] | [b'P', b'K', 3, 4, ..] => {
            "the file is an archive; unpack it first"
        }
        _ if bytes.starts_with(b"<?xml") => "XML files are not supported; convert NeXus XML to HDF5",
        _ => "the contents are not PSI-BIN, PSI-MDU, ROOT, MUD, NeXus, WKM, ASCII or DAT data",
    }
}
