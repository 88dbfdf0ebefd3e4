//! A stream of any length goes in; an aligned [`Block`] comes out.

use super::{Block, Scratch, disk, fits_heap};
use crate::{Error, Result};
use std::fs::File;
use std::io::{self, Read, Write};

/// The size of one read or write.
const STEP: usize = 256 << 10;

/// Collects bytes on the heap, and moves to a temporary file once they are too many.
#[derive(Default)]
pub struct Spool {
    pending: Vec<u8>,
    file: Option<File>,
}

impl Spool {
    /// A spool for a known length, which is refused now if the disk cannot hold it.
    pub(crate) fn expecting(bytes: usize) -> Result<Spool> {
        if fits_heap(bytes) {
            return Ok(Spool { pending: Vec::with_capacity(bytes), file: None });
        }
        Ok(Spool { pending: Vec::new(), file: Some(disk::temporary(bytes).map_err(disk::temporary_failed)?) })
    }

    /// Adds bytes at the end.
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        self.spill().map_err(disk::temporary_failed)
    }

    /// Takes all that `reader` gives. `failed` describes the reader's own errors.
    pub(crate) fn drain(mut self, mut reader: impl Read, failed: fn(io::Error) -> Error) -> Result<Block> {
        while reader.by_ref().take(STEP as u64).read_to_end(&mut self.pending).map_err(failed)? == STEP {
            self.spill().map_err(disk::temporary_failed)?;
        }
        self.finish()
    }

    fn spill(&mut self) -> io::Result<()> {
        if self.file.is_none() && !fits_heap(self.pending.len()) {
            self.file = Some(disk::temporary(self.pending.len())?);
        }
        if let Some(file) = self.file.as_mut().filter(|_| self.pending.len() >= STEP) {
            file.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// All that was added, aligned to 64.
    pub fn finish(mut self) -> Result<Block> {
        self.spill().map_err(disk::temporary_failed)?;
        let Some(mut file) = self.file else {
            let mut scratch = Scratch::on_heap(self.pending.len());
            scratch.copy_from_slice(&self.pending);
            return Ok(scratch.freeze());
        };
        file.write_all(&self.pending).and_then(|()| Block::map(&file)).map_err(disk::temporary_failed)
    }
}
