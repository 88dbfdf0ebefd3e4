//! For formats that other crates read: a path goes in; its bytes, or its text, come out.

use crate::error::{Error, Result, refuse};
use crate::memory::{Block, Spool};
use crate::source::READ_WHOLE;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A pipe may never end.
const MOST_PIPED: u64 = 64 << 30;

impl Block {
    /// The bytes of a file or a pipe; `-` is standard input. A long pipe is kept on disk.
    ///
    /// A large file is mapped, so no program may rewrite it in place while the block lives.
    pub fn open(path: &Path) -> Result<Block> {
        if path == Path::new("-") {
            return drain(io::stdin().lock());
        }
        let file = File::open(path).map_err(Error::on_path)?;
        let metadata = file.metadata().map_err(Error::on_path)?;
        if metadata.is_dir() {
            refuse!("this is a folder, not a file");
        }
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_char_device(&metadata.file_type()) {
            refuse!("this is a device, not a file");
        }
        if metadata.is_file() && metadata.len() > READ_WHOLE {
            return Block::map_input(&file, path);
        }
        drain(file)
    }

    /// The same text with UTF-16 converted to UTF-8, and with no byte order mark.
    pub fn into_text(self) -> Result<Block> {
        crate::csv::normalise(self)
    }
}

/// A short text in UTF-8, UTF-16 or Latin-1, with LF for every line end. A byte order mark is dropped, and so is the
/// Ctrl-Z that old DOS editors end with.
pub fn text_of(bytes: &[u8]) -> Result<String> {
    let text = Spool::default().drain(bytes, Error::system)?.into_text()?;
    Ok(crate::csv::decode(&text).replace("\r\n", "\n").replace('\r', "\n"))
}

fn drain(pipe: impl Read) -> Result<Block> {
    let block = Spool::default().drain(pipe.take(MOST_PIPED + 1), Error::on_path)?;
    if block.len() as u64 > MOST_PIPED {
        refuse!("a pipe may bring at most 64 GiB; save it as a file");
    }
    Ok(block)
}
