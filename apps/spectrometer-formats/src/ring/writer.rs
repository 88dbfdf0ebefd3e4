//! Headers and bytes go in, observation after observation; a ring's full buffers come out.

use super::control::{CLEAR, ENDS, FULL, PLACES, Ring, STARTS, WRITE, field};
use super::{Key, Stop, patiently};
use crate::{Error, Result};
use std::sync::atomic::Ordering::SeqCst;

/// The writer's state inside a transfer.
const WRITING: u32 = 3;

/// A ring's one writer. Dropping it ends the observation, if that takes no wait, and frees the ring.
pub struct Writer {
    data: Pen,
    headers: Pen,
    /// The bytes in the buffer that is being filled.
    filled: usize,
    /// Whether this writer has an observation open. The control block says so too, but others can change that.
    is_open: bool,
}

impl Writer {
    /// Joins a ring that has no other writer.
    pub fn open(key: Key, stop: Stop) -> Result<Writer> {
        let (data, headers) = Ring::pair(key)?;
        let (data, headers) = (Pen::take(data, stop.clone())?, Pen::take(headers, stop)?);
        Ok(Writer { data, headers, filled: 0, is_open: false })
    }

    /// The ring's key.
    pub fn key(&self) -> Key {
        self.data.ring.key
    }

    /// The bytes of a full buffer.
    pub fn buffer_bytes(&self) -> usize {
        self.data.ring.buffer_bytes
    }

    /// The room for a header.
    pub fn header_bytes(&self) -> usize {
        self.headers.ring.buffer_bytes
    }

    /// Sends a header. An observation that is still open, even one that a killed writer left, ends first.
    pub fn begin(&mut self, header: &[u8]) -> Result<()> {
        let size = self.header_bytes();
        let len = header.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        if len > size {
            let key = self.key();
            return Err(Error::Input(format!("ring {key}: a header of {len} bytes does not fit its {size}")));
        }
        self.end()?;
        let mut padded = header[..len].to_vec();
        padded.resize(size, 0);
        // Every wait comes first, so that no header goes out without its transfer.
        self.data.await_readers(STARTS)?;
        self.headers.await_room()?;
        // PSRDADA 1.0 acknowledges only the first header's start, and 1.1 each one's. This suits both.
        for reader in self.headers.ring.readers() {
            if reader.value(STARTS)? > 1 {
                reader.change(&[(STARTS, -1)])?;
            }
        }
        self.headers.start();
        self.headers.fill(0, &padded);
        self.headers.send()?;
        self.data.take_from_readers(STARTS)?;
        self.data.start();
        self.is_open = true;
        Ok(())
    }

    /// Adds to the observation. A buffer goes out when it is full, and only then.
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        assert!(self.is_open, "no observation has begun");
        self.check_state()?;
        while !bytes.is_empty() {
            self.data.await_room()?;
            let (now, later) = bytes.split_at(bytes.len().min(self.buffer_bytes() - self.filled));
            self.data.fill(self.filled, now);
            (self.filled, bytes) = (self.filled + now.len(), later);
            if self.filled == self.buffer_bytes() {
                self.filled = 0;
                self.data.send()?;
            }
        }
        Ok(())
    }

    /// Ends the observation, if there is one, with a short or empty buffer.
    pub fn end(&mut self) -> Result<()> {
        self.check_state()?;
        if !self.data.is_writing() {
            return Ok(());
        }
        self.data.await_room()?;
        self.data.take_from_readers(ENDS)?;
        let (ring, entry) = (&self.data.ring, self.data.entry());
        ring.set(field::END_BUFFERS, entry, ring.get(field::WRITE_DONE, 0));
        ring.set(field::END_BYTES, entry, std::mem::take(&mut self.filled) as u64);
        ring.control.u8(field::ENDED + entry).store(1, SeqCst);
        ring.set_word(field::WRITE_STATE, 0, 0);
        ring.increment(field::WRITE_TRANSFER, 0);
        self.is_open = false;
        self.data.send()
    }

    fn check_state(&self) -> Result<()> {
        if self.is_open && !self.data.is_writing() {
            let cause = "another program reset it in the middle of an observation, so the rest is lost";
            return Err(Error::System(format!("ring {}: {cause}", self.key())));
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.data.stop = None;
        // With no room for it, the end is left to the next writer.
        let _ = self.end();
    }
}

/// The right to write to one ring.
struct Pen {
    ring: Ring,
    /// `None` when no wait is wanted.
    stop: Option<Stop>,
}

impl Pen {
    fn take(ring: Ring, stop: Stop) -> Result<Pen> {
        match ring.admission().lock_soon(WRITE)? {
            true => Ok(Pen { ring, stop: Some(stop) }),
            false => Err(Error::Input(format!("another program is writing to ring {}", ring.key))),
        }
    }

    fn entry(&self) -> usize {
        (self.ring.get(field::WRITE_TRANSFER, 0) % PLACES as u64) as usize
    }

    fn slot(&self) -> usize {
        self.ring.slot(self.ring.get(field::WRITE_DONE, 0))
    }

    fn is_writing(&self) -> bool {
        self.ring.word(field::WRITE_STATE, 0) == WRITING
    }

    fn await_readers(&self, index: u16) -> Result<()> {
        let mut patience = self.stop.as_ref().map(patiently);
        let mut give_up = || patience.as_mut().is_none_or(|is_over| is_over());
        for reader in self.ring.readers() {
            if !reader.wait(index, &mut give_up)? {
                let key = self.ring.key;
                return Err(Error::System(format!(
                    "ring {key} is full and is not being read, so the rest is lost"
                )));
            }
        }
        Ok(())
    }

    /// Takes from every reader or from none, so that giving up leaves them in step.
    fn take_from_readers(&self, index: u16) -> Result<()> {
        self.await_readers(index)?;
        self.ring.readers().try_for_each(|reader| reader.change(&[(index, -1)]))
    }

    /// Waits until every reader is done with the next buffer.
    fn await_room(&self) -> Result<()> {
        let pending = self.ring.control.u8(field::PENDING + self.slot());
        while pending.load(SeqCst) > 0 {
            self.take_from_readers(CLEAR)?;
            pending.fetch_sub(1, SeqCst);
        }
        Ok(())
    }

    fn start(&self) {
        let (entry, done) = (self.entry(), self.ring.get(field::WRITE_DONE, 0));
        self.ring.set(field::START_BUFFERS, entry, done);
        self.ring.set(field::START_BYTES, entry, 0);
        if done == 0 {
            self.ring.control.u8(field::ENDED + entry).store(0, SeqCst);
        }
        self.ring.set_word(field::WRITE_STATE, 0, WRITING);
    }

    fn fill(&self, offset: usize, bytes: &[u8]) {
        self.ring.buffers[self.slot()].write(offset, bytes);
    }

    fn send(&self) -> Result<()> {
        self.ring.control.u8(field::PENDING + self.slot()).fetch_add(1, SeqCst);
        self.ring.increment(field::WRITE_DONE, 0);
        self.ring.set(field::WRITE_NEXT, 0, self.ring.get(field::WRITE_DONE, 0));
        self.ring.readers().try_for_each(|reader| reader.change(&[(FULL, 1)]))
    }
}

impl Drop for Pen {
    fn drop(&mut self) {
        self.ring.admission().unlock(WRITE);
    }
}
