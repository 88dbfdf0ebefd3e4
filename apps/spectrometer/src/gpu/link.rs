//! The host's bytes go in and the device's come out, and the other way, while the host and the device work on.
#![allow(unsafe_code)]

use isofold_drivers::{Buffer, Event, Gpu, Pinned, Queue, Result};
use isofold_gpu::Engine;
use std::ops::Range;

/// Slices under way at once. They keep the link busy while the host makes a record.
const SLICES: usize = 6;

/// Memory that is allocated when it is first needed, and grows in few steps. Growing loses its contents.
pub(super) struct Growing<T>(Option<(T, usize)>);

impl<T> Default for Growing<T> {
    fn default() -> Self {
        Growing(None)
    }
}

impl<T> Growing<T> {
    fn at_least(&mut self, bytes: usize, allocate: impl FnOnce(usize) -> Result<T>) -> Result<&mut T> {
        let kept = self.0.take().filter(|(_, size)| *size >= bytes);
        // Four sizes in each octave.
        let size = bytes.next_multiple_of(1 << bytes.max(1 << 16).ilog2().saturating_sub(2));
        Ok(&mut self.0.insert(kept.map_or_else(|| allocate(size).map(|new| (new, size)), Ok)?).0)
    }
}

impl Growing<Buffer> {
    pub fn buffer(&mut self, gpu: &Gpu, bytes: usize) -> Result<Buffer> {
        self.at_least(bytes, |size| gpu.buffer(size.min(gpu.info().max_buffer as usize).max(bytes))).cloned()
    }
}

/// Pinned memory that the host can reach only while no copy uses it.
#[derive(Default)]
pub(super) struct Mailbox {
    memory: Growing<Pinned>,
    copying: Option<Event>,
}

impl Mailbox {
    pub fn is_idle(&self) -> Result<bool> {
        self.copying.as_ref().map_or(Ok(true), Event::has_happened)
    }

    /// At least so many bytes, once the last copy is done.
    pub fn open(&mut self, gpu: &Gpu, bytes: usize) -> Result<&mut Pinned> {
        self.copying.take().map_or(Ok(()), |event| event.wait())?;
        self.memory.at_least(bytes, |size| gpu.pinned(size.min(gpu.info().max_buffer as usize).max(bytes)))
    }

    /// Queues a copy of `bytes` to `to[offset..]`, and has no more need of them.
    fn send(
        &mut self,
        engine: &Engine,
        queue: &Queue,
        bytes: &[u8],
        to: &Buffer,
        offset: usize,
    ) -> Result<()> {
        let pinned = self.open(engine.gpu(), bytes.len())?;
        isofold_gpu::copy(engine.cpu(), bytes, &mut pinned[..bytes.len()]);
        // SAFETY: only `open` lends the memory, and it waits for this copy.
        unsafe { queue.upload(pinned, 0..bytes.len(), to, offset)? };
        self.note_copy(queue)
    }

    /// Queues copies of the starts of buffers, to these ranges of its own bytes. The last range ends last.
    pub fn fetch(&mut self, gpu: &Gpu, queue: &Queue, parts: &[(&Buffer, Range<usize>)]) -> Result<()> {
        let pinned = self.open(gpu, parts.last().map_or(0, |(_, range)| range.end))?;
        // SAFETY: only `open` lends the memory, and it waits for these copies, even if one fails.
        let copy = |(from, to): &(&Buffer, Range<usize>)| unsafe {
            queue.download(from, 0..to.len(), pinned, to.start)
        };
        let queued = parts.iter().try_for_each(copy);
        self.note_copy(queue).and(queued)
    }

    fn note_copy(&mut self, queue: &Queue) -> Result<()> {
        // With no event to wait for, the memory must not be lent again.
        self.copying = Some(queue.record().inspect_err(|_| self.memory = Growing::default())?);
        Ok(())
    }
}

/// The way to the device.
pub(super) struct Uplink {
    queue: Queue,
    slices: [Mailbox; SLICES],
    slice_bytes: usize,
}

impl Uplink {
    pub fn new(gpu: &Gpu, slice_bytes: usize) -> Result<Uplink> {
        Ok(Uplink { queue: gpu.queue()?, slices: Default::default(), slice_bytes })
    }

    /// Queues a copy to the start of `to`, and calls `then` with the queue. Returns once it has no more need of `bytes`.
    ///
    /// Pinned bytes go as they are. `then` is told so, since the host must wait for them afterwards.
    pub fn send_then<R>(
        &mut self,
        engine: &Engine,
        bytes: &[u8],
        to: &Buffer,
        then: impl FnOnce(&Queue, bool) -> R,
    ) -> Result<R> {
        if !bytes.is_empty() && engine.gpu().has_lent(bytes) {
            return self.queue.write_during(to, 0, bytes, || then(&self.queue, true));
        }
        self.send(engine, bytes, to).map(|()| then(&self.queue, false))
    }

    /// Queues a copy to the start of `to`. The host's threads fill one pinned slice while the link takes another.
    pub fn send(&mut self, engine: &Engine, bytes: &[u8], to: &Buffer) -> Result<()> {
        for (number, slice) in bytes.chunks(self.slice_bytes).enumerate() {
            self.slices.rotate_left(1);
            self.slices[0].send(engine, &self.queue, slice, to, number * self.slice_bytes)?;
        }
        Ok(())
    }
}
