//! Host bytes go in and device bytes come out, and the other way, through pinned memory that is filled or
//! emptied while the link is busy. Bytes that lie in one of the device's loans go as they are.
#![allow(unsafe_code)]

use crate::Error;
use crate::copy::copy;
use isofold_cpu::Cpu;
use isofold_drivers::{Api, Buffer, Gpu, Pinned, Queue};
use isofold_graph::plan::Observer;
use std::ops::Range;

/// Slices under way at once: one on the host, one on the link and one at work.
pub(crate) const SLOTS: usize = 3;
/// A read of up to this many bytes gains nothing from threads.
const SMALL_READ_BYTES: usize = 64 << 10;
/// A thread's share of a staged slice, so that a worker with one thread still overlaps its copies.
const THREAD_BYTES: usize = 4 << 20;
/// Pinned memory that uploads may hold before they are waited for.
const HELD_BYTES: usize = 8 << 20;

/// Tells the caller of elements that are done. A long copy reports none, so that it can be stopped too.
pub(crate) fn report(observer: &dyn Observer, elements: usize) -> Result<(), Error> {
    if observer.advance(elements as u64) { Ok(()) } else { Err(Error::Stopped) }
}

/// What one run at a time uses.
pub(crate) struct Channel {
    pub gpu: Gpu,
    pub cpu: Cpu,
    /// One for each slot. Work that is not sliced goes in the first.
    pub queues: Vec<Queue>,
    /// Long accumulators, all zero between two runs.
    pub digits: Option<Buffer>,
    /// Whether the last pass on the wide frame began at the end of its data.
    pub backwards: bool,
    /// The sources of uploads that may still be in the first queue.
    held: Vec<Pinned>,
}

impl Channel {
    pub fn new(gpu: &Gpu, cpu: &Cpu) -> Result<Channel, Error> {
        let queues = (0..SLOTS).map(|_| gpu.queue()).collect::<Result<_, _>>()?;
        Ok(Channel {
            gpu: gpu.clone(),
            cpu: cpu.clone(),
            queues,
            digits: None,
            backwards: false,
            held: Vec::new(),
        })
    }

    /// Waits for the first queue.
    pub fn settle(&mut self) -> Result<(), Error> {
        self.queues[0].finish()?;
        self.held.clear();
        Ok(())
    }

    /// Makes sure that there are this many bytes of cleared digits.
    pub fn reserve_digits(&mut self, bytes: usize) -> Result<(), Error> {
        if self.digits.as_ref().map_or(0, Buffer::len) < bytes {
            let digits = self.gpu.buffer(bytes)?;
            self.queues[0].fill(&digits, 0..bytes, 0)?;
            self.digits = Some(digits);
        }
        Ok(())
    }

    /// Copies `from` to the start of `to`, before whatever is put in the first queue next.
    pub fn send(
        &mut self,
        from: &[u8],
        to: &Buffer,
        slice_bytes: usize,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        self.send_to(from, to, 0, slice_bytes, observer)
    }

    /// The same to `to[offset..]`, after all that is in the first queue.
    pub fn send_to(
        &mut self,
        from: &[u8],
        to: &Buffer,
        offset: usize,
        slice_bytes: usize,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        if self.gpu.has_lent(from) {
            for (number, slice) in from.chunks(slice_bytes).enumerate() {
                self.queues[0].write(to, offset + number * slice_bytes, slice)?;
                report(observer, 0)?;
            }
            return Ok(());
        }
        let slice_bytes = self.staged_bytes(slice_bytes);
        if from.len() <= slice_bytes.min(HELD_BYTES) {
            if self.held.iter().map(Pinned::len).sum::<usize>() > HELD_BYTES {
                self.settle()?;
            }
            let mut pinned = self.gpu.pinned(from.len().next_power_of_two())?;
            copy(&self.cpu, from, &mut pinned[..from.len()]);
            // SAFETY: the pinned memory is not written again.
            unsafe { self.queues[0].upload(&pinned, 0..from.len(), to, offset)? };
            self.held.push(pinned);
            return Ok(());
        }
        self.settle()?;
        let mut slots = self.slots(from.len(), slice_bytes)?;
        for (number, slice) in from.chunks(slice_bytes).enumerate() {
            let queue = &self.queues[number % SLOTS];
            let pinned = slots[number % SLOTS].idle(queue)?;
            copy(&self.cpu, slice, &mut pinned[..slice.len()]);
            slots[number % SLOTS].upload(queue, 0..slice.len(), to, offset + number * slice_bytes)?;
            report(observer, 0)?;
        }
        self.queues.iter().try_for_each(|queue| Ok(queue.finish()?))
    }

    /// Fills `to` from the start of `from`, after all that is in the first queue, which it settles.
    pub fn fetch(
        &mut self,
        from: &Buffer,
        to: &mut [u8],
        slice_bytes: usize,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        self.fetch_from(from, 0, to, slice_bytes, observer)
    }

    /// The same from `from[offset..]`.
    pub fn fetch_from(
        &mut self,
        from: &Buffer,
        offset: usize,
        to: &mut [u8],
        slice_bytes: usize,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        if to.len() <= SMALL_READ_BYTES.min(slice_bytes) {
            self.queues[0].read(from, offset, to)?;
            self.held.clear();
            return Ok(());
        }
        self.settle()?;
        if self.gpu.has_lent(to) {
            for (number, slice) in to.chunks_mut(slice_bytes).enumerate() {
                self.queues[0].read(from, offset + number * slice_bytes, slice)?;
                report(observer, 0)?;
            }
            return Ok(());
        }
        let slice_bytes = self.staged_bytes(slice_bytes);
        let (mut slots, len) = (self.slots(to.len(), slice_bytes)?, to.len());
        let range = |number: usize| number * slice_bytes..((number + 1) * slice_bytes).min(len);
        let count = len.div_ceil(slice_bytes);
        for number in 0..count + SLOTS {
            let queue = &self.queues[number % SLOTS];
            if let Some(done) = number.checked_sub(SLOTS) {
                copy(&self.cpu, slots[number % SLOTS].idle(queue)?, &mut to[range(done)]);
                report(observer, 0)?;
            }
            if number < count {
                let Range { start, end } = range(number);
                slots[number % SLOTS].download(queue, from, offset + start..offset + end, 0)?;
            }
        }
        Ok(())
    }

    /// Lends a copy of a whole buffer, made after all that is in the first queue, which it settles.
    pub fn inspect(&mut self, from: &Buffer, look: impl FnOnce(&[u8])) -> Result<(), Error> {
        let (mut stage, queue) = (Stage::new(&self.gpu, from.len().next_power_of_two())?, &self.queues[0]);
        if from.is_on_host() {
            queue.read(from, 0, &mut stage.idle(queue)?[..from.len()])?;
        } else {
            stage.download(queue, from, 0..from.len(), 0)?;
        }
        look(&stage.idle(queue)?[..from.len()]);
        self.held.clear();
        Ok(())
    }

    /// The bytes of a slice that the host copies. Under OpenCL more commands cost more than their overlap gains.
    fn staged_bytes(&self, slice_bytes: usize) -> usize {
        match self.gpu.info().api {
            Api::Cuda => slice_bytes.min(self.cpu.threads().saturating_mul(THREAD_BYTES)),
            Api::OpenCl => slice_bytes,
        }
    }

    fn slots(&self, bytes: usize, slice_bytes: usize) -> Result<Vec<Stage>, Error> {
        (0..bytes.div_ceil(slice_bytes).min(SLOTS))
            .map(|_| Stage::new(&self.gpu, slice_bytes.min(bytes.next_power_of_two())))
            .collect()
    }
}

/// Pinned memory that the host can reach only while no copy uses it. Each is used with one queue.
pub(crate) struct Stage {
    pinned: Pinned,
    busy: bool,
}

impl Stage {
    pub fn new(gpu: &Gpu, bytes: usize) -> Result<Stage, Error> {
        Ok(Stage { pinned: gpu.pinned(bytes)?, busy: false })
    }

    /// Its bytes, once the queue has done with them.
    pub fn idle(&mut self, queue: &Queue) -> Result<&mut [u8], Error> {
        if self.busy {
            queue.finish()?;
            self.busy = false;
        }
        Ok(&mut self.pinned)
    }

    pub fn upload(
        &mut self,
        queue: &Queue,
        range: Range<usize>,
        to: &Buffer,
        offset: usize,
    ) -> Result<(), Error> {
        self.busy = true;
        // SAFETY: only `idle` lends the bytes, and it waits for this copy.
        unsafe { queue.upload(&self.pinned, range, to, offset)? };
        Ok(queue.flush()?)
    }

    pub fn download(
        &mut self,
        queue: &Queue,
        from: &Buffer,
        range: Range<usize>,
        offset: usize,
    ) -> Result<(), Error> {
        self.busy = true;
        // SAFETY: only `idle` lends the bytes, and it waits for this copy.
        unsafe { queue.download(from, range, &self.pinned, offset)? };
        Ok(queue.flush()?)
    }
}
