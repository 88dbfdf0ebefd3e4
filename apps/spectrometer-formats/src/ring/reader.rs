//! A ring goes in; headers and buffers come out, observation after observation.
//!
//! A header stays in its ring until its data has ended, and a buffer until the next is asked for. So a process that
//! takes over in the middle of an observation finds the header, and the first buffer that was not dealt with.

use super::control::{CLEAR, ENDS, FREE, FULL, PLACES, READ, Ring, STARTS, Set, field};
use super::ipc::{Memory, Semaphores};
use super::{Key, Stop, patiently};
use crate::{Error, Result};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// A reader's state inside a transfer.
const READING: u32 = 6;

/// One of a ring's readers. Dropping it frees its place.
pub struct Reader {
    data: Place,
    headers: Place,
    stop: Stop,
    /// Whether an observation has begun, and its last buffer has not been given back.
    is_open: bool,
    holds_header: bool,
    holds_buffer: bool,
}

/// The beginning of an observation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The whole buffer of the header ring.
    pub header: Vec<u8>,
    /// The bytes of data that an earlier reader has taken.
    pub bytes_before: u64,
}

/// The memory of one buffer, which stays mapped as long as this lives: a GPU may pin it.
#[derive(Clone)]
pub struct Buffer(Arc<Memory>);

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

/// How full a ring is for one reader.
#[derive(Clone)]
pub struct Gauge {
    set: Semaphores,
    buffers: usize,
}

impl Gauge {
    /// The buffers that the reader has yet to give back, which is none once the ring is gone.
    pub fn full(&self) -> usize {
        self.set.value(FULL).unwrap_or(0)
    }

    /// All the buffers.
    pub fn buffers(&self) -> usize {
        self.buffers
    }
}

impl Reader {
    /// Joins a ring, in the free place that is furthest behind.
    pub fn open(key: Key, stop: Stop) -> Result<Reader> {
        let (data, headers) = Ring::pair(key)?;
        let (data, headers) = (Place::take(data)?, Place::take(headers)?);
        Ok(Reader { data, headers, stop, is_open: false, holds_header: false, holds_buffer: false })
    }

    /// The ring's key.
    pub fn key(&self) -> Key {
        self.data.ring.key
    }

    /// The bytes of a full buffer.
    pub fn buffer_bytes(&self) -> usize {
        self.data.ring.buffer_bytes
    }

    /// All the data buffers. Only what [`Reader::next_buffer`] gives has a meaning.
    pub fn buffers(&self) -> Vec<Buffer> {
        self.data.ring.buffers.iter().cloned().map(Buffer).collect()
    }

    /// Shows how far behind this reader is.
    pub fn gauge(&self) -> Gauge {
        Gauge { set: self.data.set().detached(), buffers: self.data.ring.buffers.len() }
    }

    /// Takes what is left of an observation out of the ring, unless asked to stop.
    pub fn discard(&mut self) -> Result<()> {
        while !(self.stop)() && self.next_buffer()?.is_some() {}
        Ok(())
    }

    /// Discards what is left of an observation, and waits for the next. `None` if asked to stop.
    pub fn next_observation(&mut self) -> Result<Option<Transfer>> {
        self.discard()?;
        if (self.stop)() {
            return Ok(None);
        }
        let header = match self.cleared_header()? {
            Some(header) => header,
            None => match self.waiting_header()? {
                Some(header) => header,
                None => return Ok(None),
            },
        };
        self.is_open = true;
        Ok(Some(Transfer { header, bytes_before: self.data.bytes_before() }))
    }

    /// The header of an observation that another program began and left. PSRDADA's readers clear a header at once,
    /// but its bytes stay until the ring of headers comes round.
    fn cleared_header(&self) -> Result<Option<Vec<u8>>> {
        let (ring, cleared, waiting) =
            (&self.headers.ring, self.headers.number(), self.headers.set().value(FULL)?);
        let is_ahead =
            cleared.checked_sub(1) == Some(self.data.ring.get(field::READ_TRANSFERS, self.data.place));
        if !self.data.is_reading() || (waiting > 0 && !is_ahead) {
            return Ok(None);
        }
        let is_there = cleared > 0 && waiting < ring.buffers.len();
        let len = if is_there { ring.buffer_bytes } else { 0 };
        Ok(Some(ring.buffers[ring.slot(cleared.wrapping_sub(1))].bytes()[..len].to_vec()))
    }

    fn waiting_header(&mut self) -> Result<Option<Vec<u8>>> {
        while self.headers.set().wait(FULL, &*self.stop)? {
            // PSRDADA 1.0 sends all headers as one transfer and 1.1 each as its own. This suits both.
            if self.headers.set().value(STARTS)? < PLACES {
                self.headers.set().change(&[(STARTS, 1)])?;
            }
            let header = self.headers.bytes(self.headers.range(0)?).to_vec();
            if !header.is_empty() {
                self.holds_header = true;
                return Ok(Some(header));
            }
            self.headers.clear()?;
        }
        Ok(None)
    }

    /// Gives the last buffer back, and waits for the next. `None` at the end of the observation, or if asked to stop
    /// and none comes for two seconds.
    pub fn next_buffer(&mut self) -> Result<Option<&[u8]>> {
        loop {
            self.release()?;
            if !self.is_open || !self.data.set().wait(FULL, patiently(&self.stop))? {
                return Ok(None);
            }
            let range = self.data.begin_buffer()?;
            self.holds_buffer = true;
            if !range.is_empty() {
                return Ok(Some(self.data.bytes(range)));
            }
        }
    }

    /// Gives the last buffer back, so that no later reader gets it again.
    pub fn release(&mut self) -> Result<()> {
        if std::mem::take(&mut self.holds_buffer) && self.data.clear()? {
            self.is_open = false;
            if std::mem::take(&mut self.holds_header) {
                self.headers.clear()?;
            }
        }
        Ok(())
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // It fails only if the ring is gone.
        let _ = self.release();
    }
}

/// A reader's place in one ring.
struct Place {
    ring: Ring,
    place: usize,
}

impl Place {
    fn take(ring: Ring) -> Result<Place> {
        let mut places: Vec<usize> = (0..ring.readers().len()).collect();
        if ring.admission().lock_soon(READ)? {
            places.sort_by_key(|&place| ring.get(field::READ_BUFFERS, place));
            for &place in &places {
                if ring.reader(place).lock(FREE)? {
                    return Ok(Place { ring, place });
                }
            }
            ring.admission().unlock(READ);
        }
        Err(Error::Input(match places.len() {
            1 => format!("ring {} was made for one reader, and another program is reading it", ring.key),
            readers => format!("ring {} was made for {readers} readers, and has them all", ring.key),
        }))
    }

    fn set(&self) -> Set<'_> {
        self.ring.reader(self.place)
    }

    /// The running number of the buffer to read.
    fn number(&self) -> u64 {
        self.ring.get(field::READ_BUFFERS, self.place)
    }

    /// The control block's entry for the present transfer.
    fn entry(&self) -> usize {
        (self.ring.get(field::READ_TRANSFERS, self.place) % PLACES as u64) as usize
    }

    fn is_reading(&self) -> bool {
        self.ring.word(field::READ_STATES, self.place) == READING
    }

    fn is_last(&self) -> bool {
        self.ring.control.u8(field::ENDED + self.entry()).load(SeqCst) != 0
            && self.number() == self.ring.get(field::END_BUFFERS, self.entry())
    }

    fn bytes_before(&self) -> u64 {
        let start = |field| self.ring.get(field, self.entry());
        let buffers =
            if self.is_reading() { self.number().saturating_sub(start(field::START_BUFFERS)) } else { 0 };
        buffers.saturating_mul(self.ring.buffer_bytes as u64).saturating_sub(start(field::START_BYTES))
    }

    /// Where the data lies in the buffer that has just become full.
    fn begin_buffer(&self) -> Result<Range<usize>> {
        let first = self.ring.get(field::START_BUFFERS, self.entry());
        if !self.is_reading() {
            self.ring.set(field::READ_BUFFERS, self.place, first);
            self.ring.set_word(field::READ_STATES, self.place, READING);
            self.set().change(&[(STARTS, 1)])?;
        }
        self.range(if self.number() == first { self.ring.get(field::START_BYTES, self.entry()) } else { 0 })
    }

    fn range(&self, start: u64) -> Result<Range<usize>> {
        let size = self.ring.buffer_bytes as u64;
        let end = if self.is_last() { self.ring.get(field::END_BYTES, self.entry()) } else { size };
        if start > end || end > size {
            return Err(self
                .ring
                .damage(format!("it has data from byte {start} to {end} of a buffer of {size}")));
        }
        Ok(start as usize..end as usize)
    }

    fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.ring.buffers[self.ring.slot(self.number())].bytes()[range]
    }

    /// Hands the buffer to the writer. True if that ended the transfer.
    fn clear(&self) -> Result<bool> {
        let is_last = self.is_last();
        self.ring.increment(field::READ_BUFFERS, self.place);
        if is_last {
            self.ring.set_word(field::READ_STATES, self.place, 0);
            self.ring.increment(field::READ_TRANSFERS, self.place);
        }
        self.set().change(&[(FULL, -1), (CLEAR, 1), (ENDS, 1)][..2 + usize::from(is_last)])?;
        Ok(is_last)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.set().unlock(FREE);
        self.ring.admission().unlock(READ);
    }
}
