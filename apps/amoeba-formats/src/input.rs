//! A path in, its bytes out: unpacked if they are gzipped, as UTF-8 if they are UTF-16, and with lines counted.

use crate::error::{Error, Result};
use isofold_files::{Block, Spool};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

/// How much of a file is looked at to tell its format.
const HEAD: u64 = 4096;
/// The longest line of a PDB file, or tag of an XML file.
const LONGEST_PIECE: usize = 1 << 24;
/// UTF-16 is converted as a whole, in a temporary file if it is long.
const LONGEST_UTF16: usize = 1 << 30;

type Bytes = Box<dyn Read + Send>;

/// A file that is read once, from its start, so it may be a pipe.
pub(crate) struct Input {
    pub path: PathBuf,
    /// The first bytes, which are also still to be read.
    pub head: Vec<u8>,
    /// The line of the next byte.
    pub line: u64,
    /// The bytes that have been read, and those in all if that is known.
    pub done: u64,
    pub size: Option<u64>,
    piece: usize,
    bytes: BufReader<Bytes>,
}

struct Text(Block);

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

fn from_utf16(mut bytes: Bytes) -> io::Result<Bytes> {
    let (mut spool, mut piece, mut total) = (Spool::default(), Vec::new(), 0);
    while bytes.by_ref().take(1 << 16).read_to_end(&mut piece)? > 0 {
        total += piece.len();
        if total > LONGEST_UTF16 {
            return Err(io::Error::other("UTF-16 text may have at most 1 GiB; save it as UTF-8"));
        }
        spool.push(&piece).map_err(io::Error::other)?;
        piece.clear();
    }
    Ok(Box::new(Cursor::new(Text(spool.finish().and_then(Block::into_text).map_err(io::Error::other)?))))
}

impl Input {
    pub fn open(path: &Path) -> Result<Input> {
        let open = || {
            let file = std::fs::File::open(path)?;
            Ok((Some(file.metadata()?).filter(|file| file.is_file()).map(|file| file.len()), file))
        };
        let (size, file) = open().map_err(|error: io::Error| Error::new(path, error))?;
        Input::new(path, Box::new(file), size)
    }

    /// The same for bytes from anywhere. The path is for messages.
    pub fn new(path: &Path, bytes: Bytes, mut size: Option<u64>) -> Result<Input> {
        let open = || {
            let mut start = peek(bytes)?;
            if start.0.starts_with(&[0x1f, 0x8b]) {
                (start, size) = (peek(Box::new(flate2::read::MultiGzDecoder::new(start.1)))?, None);
            }
            if let [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=255, 0, 1..=255, 0, ..]
            | [0, 1..=255, 0, 1..=255, ..] = start.0[..]
            {
                (start, size) = (peek(from_utf16(start.1)?)?, None);
            }
            Ok((start, size))
        };
        let ((head, bytes), size) = open().map_err(|error: io::Error| Error::new(path, error))?;
        if head.is_empty() {
            return Err(Error::new(path, "the file is empty"));
        }
        let bytes = BufReader::with_capacity(1 << 16, bytes);
        Ok(Input { path: path.to_owned(), head, line: 1, done: 0, size, piece: 0, bytes })
    }

    /// Whether its first character, after blanks and a byte order mark, opens a tag.
    pub fn is_xml(&self) -> bool {
        without_mark(&self.head).trim_ascii_start().starts_with(b"<")
    }

    /// Marks the start of a piece that will be held in memory. Reading fails if it grows too long.
    pub fn start_piece(&mut self) {
        self.piece = 0;
    }
}

/// Text without the byte order mark at its start.
pub(crate) fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(into).inspect(|&count| self.done += count as u64)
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
        self.done += count as u64;
        self.bytes.consume(count);
    }
}
