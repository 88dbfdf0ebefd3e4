//! A file goes in; its bytes come out where the page cache has them.
//!
//! One span of the file is mapped at a time, which bounds the page tables. While the caller works on its
//! bytes, a thread drops the pages behind them and fetches those ahead.
#![allow(unsafe_code)]

use crate::{Error, Result, refuse};
use memmap2::{Mmap, MmapOptions};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// The least that is mapped, where the file has that much.
const SPAN: u64 = 1 << 30;
/// How far the caller moves between two rounds of dropping and fetching.
const STRIDE: usize = 8 << 20;

pub(super) struct Mapped {
    path: PathBuf,
    /// As it was when the file was first seen.
    pub length: u64,
    pub fetches_ahead: bool,
    file: Option<File>,
    span: Option<Span>,
}

struct Span {
    /// Its place in the file.
    start: u64,
    map: Arc<Mmap>,
    /// The part of it that may be resident.
    resident: Range<usize>,
    tending: Option<JoinHandle<()>>,
}

impl Mapped {
    pub fn new(path: PathBuf, length: u64) -> Mapped {
        Mapped { path, length, fetches_ahead: true, file: None, span: None }
    }

    pub fn close(&mut self) {
        (self.file, self.span) = (None, None);
    }

    fn file(&mut self) -> Result<&File> {
        let file = self.file.take().map_or_else(|| File::open(&self.path), Ok).map_err(Error::on_path)?;
        Ok(self.file.insert(file))
    }

    /// As many of `count` bytes from `start` as the file has.
    fn held(&self, start: u64, count: usize) -> usize {
        self.length.saturating_sub(start).min(count as u64) as usize
    }

    pub fn copy(&mut self, start: u64, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.held(start, count)];
        if !bytes.is_empty() {
            let mut file = self.file()?;
            file.seek(SeekFrom::Start(start))
                .and_then(|_| file.read_exact(&mut bytes))
                .map_err(Error::system)?;
        }
        Ok(bytes)
    }

    /// `start` never goes back.
    pub fn bytes(&mut self, start: u64, count: usize) -> Result<&[u8]> {
        let count = self.held(start, count);
        if count == 0 {
            return Ok(&[]);
        }
        let span = match self
            .span
            .take()
            .filter(|span| start + count as u64 <= span.start + span.map.len() as u64)
        {
            Some(span) => span,
            None => self.map(start, SPAN.max(8 * count as u64).min(self.length - start))?,
        };
        let first = (start - span.start) as usize;
        if first >= span.resident.start + STRIDE {
            self.check_length()?;
        }
        let span = self.span.insert(span);
        span.tend(first..first + count, self.fetches_ahead);
        Ok(&span.map[first..first + count])
    }

    /// Touching a mapped page past a file's end would kill the process.
    fn check_length(&mut self) -> Result<()> {
        let now = self.file()?.metadata().map_err(Error::system)?.len();
        if now < self.length {
            refuse!("the file shrank from {} to {now} bytes while it was being read", self.length);
        }
        Ok(())
    }

    fn map(&mut self, start: u64, count: u64) -> Result<Span> {
        self.check_length()?;
        // SAFETY: the mapping is only read, and `open` states the condition that no program rewrites or
        // shortens a recording while it is being read.
        let map = unsafe { MmapOptions::new().offset(start).len(count as usize).map(self.file()?) };
        let map = map.map_err(|error| Error::system(error).at("cannot map the file"))?;
        Ok(Span { start, map: Arc::new(map), resident: 0..0, tending: None })
    }
}

impl Span {
    /// Once a stride, drops what lies before `wanted`, and fetches as much again after it.
    fn tend(&mut self, wanted: Range<usize>, fetches_ahead: bool) {
        let is_new = self.resident.is_empty() && wanted.len() >= STRIDE;
        if !is_new && wanted.start < self.resident.start + STRIDE {
            return;
        }
        let end = self.map.len().min(wanted.end + wanted.len().max(2 * STRIDE));
        let behind = self.resident.start..wanted.start;
        let ahead = if fetches_ahead { self.resident.end.max(wanted.end).min(end)..end } else { end..end };
        self.resident = wanted.start..end;
        self.tending.take().map(JoinHandle::join);
        let (map, to_drop) = (self.map.clone(), behind.clone());
        self.tending = thread::Builder::new().spawn(move || advise(&map, to_drop, ahead)).ok();
        if self.tending.is_none() {
            advise(&self.map, behind, end..end);
        }
    }
}

/// A system that refuses the advice is only slower, or keeps more pages until the span is unmapped.
#[cfg(unix)]
fn advise(map: &Mmap, behind: Range<usize>, ahead: Range<usize>) {
    #[cfg(target_os = "linux")]
    const FETCH: memmap2::Advice = memmap2::Advice::PopulateRead;
    #[cfg(not(target_os = "linux"))]
    const FETCH: memmap2::Advice = memmap2::Advice::WillNeed;
    // SAFETY: the range lies in a shared mapping of a file, so the next access finds the same bytes.
    drop(unsafe {
        map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, behind.start, behind.len())
    });
    if !ahead.is_empty() && map.advise_range(FETCH, ahead.start, ahead.len()).is_err() {
        drop(map.advise_range(memmap2::Advice::WillNeed, ahead.start, ahead.len()));
    }
}

#[cfg(not(unix))]
fn advise(_: &Mmap, _: Range<usize>, _: Range<usize>) {}
