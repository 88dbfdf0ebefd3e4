//! Paths go in; their format is recognised, and each band's samples come out in order of time.

mod banded;
mod dada;
mod guppi;
mod reader;
mod vdif;

use crate::{Error, Header, Observation, Overrides, Result, refuse};
pub(crate) use dada::unit;
use reader::Reader;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// About the most that a chunk holds, unless a block is larger.
const CHUNK: usize = 32 << 20;

/// The next bytes of one band, laid out as [`Observation::stream`] says and cut anywhere.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    /// The band's place in [`Observation::bands`].
    pub band: usize,
    /// Never empty.
    pub bytes: &'a [u8],
}

/// One observation, being read.
pub trait Source {
    /// What is known of it.
    fn observation(&self) -> &Observation;

    /// The next bytes, or `None` at the end. The bands take turns with chunks of one length. After a stop
    /// request they finish their turns, and that is the end.
    fn next(&mut self) -> Result<Option<Chunk<'_>>>;

    /// Whether [`next`](Self::next) may have to wait for another program, so that results should be
    /// written out first.
    fn would_wait(&mut self) -> bool {
        false
    }

    /// Takes what the user should hear about the data read so far, such as that its last frame is cut off.
    fn notices(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// Opens one observation's DADA, VDIF or GUPPI raw files, given in any order. Their contents tell the format.
/// `-`, or no path, is standard input.
///
/// Setting `stop` ends any wait for a pipe within a tenth of a second. Files are mapped, so no program may
/// rewrite or shorten one while it is being read.
pub fn open(
    paths: &[impl AsRef<Path>],
    flags: &Overrides,
    stop: Arc<AtomicBool>,
) -> Result<Box<dyn Source + Send>> {
    flags.check()?;
    let mut paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    match paths.iter().filter(|&&path| path == Path::new("-")).count() {
        0 if paths.is_empty() => paths.push(Path::new("-")),
        0 | 1 => {}
        _ => refuse!("standard input is named more than once"),
    }
    open_all(&paths, flags, &stop).map_err(|error| match stop.load(Relaxed) {
        true => Error::System("stopped before the recording began".to_owned()),
        false => error,
    })
}

/// Whether this is a file of voltages, even one that needs flags to be read.
pub fn is_recording(path: &Path) -> bool {
    let holds_voltages = || -> Result<bool> {
        let mut reader = Reader::open(path, &Arc::default())?;
        Ok(match Format::of(&reader.look(0, Header::USUAL_SIZE)?)? {
            Format::Dada => dada::holds_voltages(reader),
            Format::Guppi => true,
            Format::Other => vdif::Threads::open(vec![reader], &Overrides::default()).is_ok(),
        })
    };
    path != Path::new("-") && path.is_file() && holds_voltages().unwrap_or(false)
}

fn open_all(paths: &[&Path], flags: &Overrides, stop: &Arc<AtomicBool>) -> Result<Box<dyn Source + Send>> {
    let (mut readers, mut common) = (Vec::<Reader>::new(), None);
    for path in paths {
        let mut reader = Reader::open(path, stop)?;
        let format = reader.look(0, Header::USUAL_SIZE).and_then(|start| Format::of(&start));
        let format = format.map_err(|error| error.at(&reader.name))?;
        let first = *common.get_or_insert(format);
        if format != first {
            refuse!("{} is {}, but {} is {}", readers[0].name, first.name(), reader.name, format.name());
        }
        reader.rest();
        readers.push(reader);
    }
    Ok(match common {
        Some(Format::Dada) => Box::new(dada::Series::open(readers, flags)?),
        Some(Format::Guppi) => Box::new(guppi::Channels::open(readers, flags)?),
        _ => Box::new(vdif::Threads::open(readers, flags)?),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Dada,
    Guppi,
    /// VDIF has no signature, so its reader has the last word.
    Other,
}

impl Format {
    fn of(start: &[u8]) -> Result<Format> {
        const REFUSED: [(&[u8], &str); 9] = [
            (b"SIMPLE  =", "a FITS file"),
            (b"\x0c\0\0\0HEADER_START", "a SIGPROC file"),
            (b"\x89HDF\r\n", "an HDF5 file"),
            (b"\x93NUMPY", "an npy file"),
            (b"PK\x03\x04", "a zip or npz file"),
            (b"\xed\xde\xad\xab", "Mark 5B data"),
            (b"\x1f\x8b\x08\x08", "compressed with gzip"),
            (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
            (b"\xfd7zXZ", "compressed with xz"),
        ];
        if start.is_empty() {
            refuse!("it is empty");
        }
        if let Some((_, what)) = REFUSED.iter().find(|(signature, _)| start.starts_with(signature)) {
            refuse!("this is {what}; the formats that can be read are DADA, VDIF and GUPPI raw");
        }
        let is_card = |card: &[u8]| card[8] == b'=' && card.iter().all(|byte| (b' '..=b'~').contains(byte));
        Ok(if start.get(..80).is_some_and(is_card) {
            Format::Guppi
        } else if dada::is_header(start) {
            Format::Dada
        } else {
            Format::Other
        })
    }

    fn name(self) -> &'static str {
        match self {
            Format::Dada => "DADA",
            Format::Guppi => "GUPPI raw",
            Format::Other => "VDIF, or of no known format",
        }
    }
}
