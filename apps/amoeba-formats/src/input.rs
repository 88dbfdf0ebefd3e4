//! A path in, its bytes out: unpacked if they are gzipped, with lines counted.

use crate::error::{Error, Result};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

/// How much of a file is looked at to tell its format.
const HEAD: u64 = 4096;
/// The longest line of a PDB file, or tag of an XML file.
const LONGEST_PIECE: usize = 1 << 24;

type Bytes = Box<dyn Read + Send>;

/// A file that is read once, from its start, so it may be a pipe.
pub(crate) struct Input {
    pub path: PathBuf,
    /// The first bytes, which are also still to be read.
    pub head: Vec<u8>,
    /// The line of the next byte.
    pub line: u64,
    piece: usize,
    bytes: BufReader<Bytes>,
}

fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

impl Input {
    pub fn open(path: &Path) -> Result<Input> {
        let open = || {
            let (head, bytes) = peek(Box::new(std::fs::File::open(path)?))?;
            if head.starts_with(&[0x1f, 0x8b]) {
                return peek(Box::new(flate2::read::MultiGzDecoder::new(bytes)));
            }
            Ok((head, bytes))
        };
        let (head, bytes) = open().map_err(|error: io::Error| Error::new(path, error))?;
        if head.is_empty() {
            return Err(Error::new(path, "the file is empty"));
        }
        Ok(Input {
            path: path.to_owned(),
            head,
            line: 1,
            piece: 0,
            bytes: BufReader::with_capacity(1 << 16, bytes),
        })
    }

    /// Marks the start of a piece that will be held in memory. Reading fails if it grows too long.
    pub fn start_piece(&mut self) {
        self.piece = 0;
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(into)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.piece > LONGEST_PIECE {
            return Err(io::Error::other("a line or a tag is longer than 16 MiB"));
        }
        self.bytes.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.bytes.buffer()[..count]).count() as u64;
        self.piece += count;
        self.bytes.consume(count);
    }
}
