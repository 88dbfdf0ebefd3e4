//! A path goes in; its bytes come out in order, from a mapped file or from a pipe.

mod mapped;
mod piped;

use crate::{Error, Result, refuse};
use mapped::Mapped;
use piped::Piped;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

enum Kind {
    Mapped(Mapped),
    Piped(Piped),
}

/// A place in a file or a pipe. After a stop request, a pipe ends with the bytes already taken from it.
pub(super) struct Reader {
    /// What messages call it. The errors of this type's methods leave it out.
    pub name: String,
    position: u64,
    stop: Arc<AtomicBool>,
    kind: Kind,
}

impl Reader {
    /// `-` is standard input. This never waits, even for a named pipe with no writer.
    pub fn open(path: &Path, stop: &Arc<AtomicBool>) -> Result<Reader> {
        let is_standard = path == Path::new("-");
        let name = if is_standard { "standard input".to_owned() } else { path.display().to_string() };
        let kind = if is_standard { Reader::standard(stop) } else { Reader::named(path, stop) };
        Ok(Reader { kind: kind.map_err(|error| error.at(&name))?, name, position: 0, stop: stop.clone() })
    }

    fn standard(stop: &Arc<AtomicBool>) -> Result<Kind> {
        if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            refuse!("this is a terminal: name a recording, or pipe one in");
        }
        Piped::new(|| Ok(std::io::stdin()), stop).map(Kind::Piped)
    }

    fn named(path: &Path, stop: &Arc<AtomicBool>) -> Result<Kind> {
        let metadata = path.metadata().map_err(Error::on_path)?;
        let path = path.to_owned();
        if metadata.is_dir() {
            refuse!("this is a folder, not a file");
        } else if metadata.is_file() {
            Ok(Kind::Mapped(Mapped::new(path, metadata.len())))
        } else {
            Piped::new(|| std::fs::File::open(path), stop).map(Kind::Piped)
        }
    }

    /// The bytes that have been skipped.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// All the bytes of a file; `None` for a pipe.
    pub fn length(&self) -> Option<u64> {
        match &self.kind {
            Kind::Mapped(file) => Some(file.length),
            Kind::Piped(_) => None,
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// Whether this is a pipe that has fewer than `count` bytes ready.
    pub fn lacks(&self, count: usize) -> bool {
        match &self.kind {
            Kind::Mapped(_) => false,
            Kind::Piped(pipe) => pipe.lacks(count),
        }
    }

    /// The next `count` bytes where they lie, or all that are left.
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        self.peek_between(count, count)
    }

    /// Up to `most` of the next bytes. A pipe waits only for `least`.
    pub fn peek_between(&mut self, least: usize, most: usize) -> Result<&[u8]> {
        match &mut self.kind {
            Kind::Mapped(file) => file.bytes(self.position, most),
            Kind::Piped(pipe) => pipe.bytes(least, most),
        }
    }

    /// A copy of a few bytes that start `ahead` of the position, or of all that are there. A pipe keeps
    /// everything up to them in memory.
    pub fn look(&mut self, ahead: u64, count: usize) -> Result<Vec<u8>> {
        match &mut self.kind {
            Kind::Mapped(file) => file.copy(self.position + ahead, count),
            Kind::Piped(pipe) => {
                let end = ahead as usize + count;
                Ok(pipe.bytes(end, end)?.get(ahead as usize..).unwrap_or_default().to_vec())
            }
        }
    }

    /// Moves on by `count` bytes, or to the end, and says how far that was.
    pub fn skip(&mut self, count: u64) -> Result<u64> {
        let skipped = match &mut self.kind {
            Kind::Mapped(file) => count.min(file.length - self.position),
            Kind::Piped(pipe) => pipe.skip(count)?,
        };
        self.position += skipped;
        Ok(skipped)
    }

    /// Says that most of a file's bytes will be passed over, and so should not be fetched ahead.
    pub fn read_sparsely(&mut self) {
        if let Kind::Mapped(file) = &mut self.kind {
            file.fetches_ahead = false;
        }
    }

    /// Closes a file until it is next read, so that a series may have any number of them.
    pub fn rest(&mut self) {
        if let Kind::Mapped(file) = &mut self.kind {
            file.close();
        }
    }
}
