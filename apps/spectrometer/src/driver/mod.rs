//! All the bookkeeping: samples go in, in pieces of any size; batches go to a back end; records come out.
//!
//! Here samples, steps and frames are counted from the start of the stream, and samples in one polarisation.

mod masks;
mod pipeline;
mod planner;
mod products;
mod records;
mod timeline;
mod tree;

use crate::backend::{Backend, Job};
use crate::{Heaps, Record, Totals};
use isofold::Result;
use isofold_cpu::Cpu;
use pipeline::{Pipeline, Stretch};

/// Where finished records go.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(Record);

/// Cuts the samples into batches. Large pieces are lent to the back end as they lie; the rest is copied together.
pub(crate) struct Driver {
    job: Job,
    pipeline: Pipeline,
    /// The bytes of samples so far.
    received: u64,
    /// The last of them, from the step in which the next frame starts.
    staged: Vec<u8>,
    /// How many frames to gather there.
    batch_frames: u64,
}

impl Driver {
    pub fn new(job: Job, cpu: Cpu, backend: Box<dyn Backend>) -> Driver {
        let affordable = (job.memory / 4 / job.step_bytes * job.step_samples / job.length).max(1);
        let batch_frames = affordable.min(backend.capacity().frames) as u64;
        Driver {
            pipeline: Pipeline::new(&job, cpu, backend),
            job,
            received: 0,
            staged: Vec::new(),
            batch_frames,
        }
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        &mut *self.pipeline.backend
    }

    pub fn recycle(&mut self, record: Record) {
        self.pipeline.assembler.recycle(record);
    }

    pub fn totals(&self) -> Totals {
        let samples = self.samples() * self.job.polarisations as u64;
        Totals { samples, records: self.pipeline.records(), ..self.pipeline.planner.timeline.totals }
    }

    /// The samples after the last record's frames.
    pub fn unused_samples(&self) -> u64 {
        let used = match self.pipeline.records() {
            0 => 0,
            records => self.frames_end(records * self.job.frames),
        };
        self.samples() - used
    }

    /// Takes a whole block. `kept` says whether it is the one that the back end keeps.
    pub fn block(&mut self, heaps: &Heaps, block: &[u8], kept: bool, emit: Emit<'_>) -> Result<()> {
        let Job { block_steps, step_bytes, polarisations, .. } = self.job;
        let words = &block[block.len() - 8 * heaps.side_words * block_steps * polarisations..];
        self.pipeline.planner.note_block(heaps, words);
        self.samples_in(&block[..block_steps * step_bytes], kept, emit)
    }

    /// Takes the heaps of a block, or any piece of a plain recording.
    pub fn samples_in(&mut self, bytes: &[u8], kept: bool, emit: Emit<'_>) -> Result<()> {
        let (start, end) = (self.received, self.received + bytes.len() as u64);
        let first_step = start.div_ceil(self.job.step_bytes as u64);
        let first_own = (first_step * self.job.step_samples as u64).div_ceil(self.job.length as u64);
        let large = kept || bytes.len() >= self.pipeline.capacity.lend_from;
        if !large || self.bytes_for(first_own + 1) > end {
            return self.stage(bytes, emit);
        }
        if self.pipeline.planner.next_frame < first_own {
            self.stage(&bytes[..(self.bytes_for(first_own) - start) as usize], emit)?;
            self.submit_staged(emit)?;
        }
        self.received = end;
        self.pipeline.submit(Stretch { bytes, start, kept }, emit)?;
        self.staged.clear();
        self.staged.extend_from_slice(&bytes[(self.first_needed() - start) as usize..]);
        Ok(())
    }

    /// Starts on any record that is complete, and hands over those that the device has finished.
    pub fn poll(&mut self, emit: Emit<'_>) -> Result<()> {
        let record_end = (self.pipeline.planner.next_frame / self.job.frames + 1) * self.job.frames;
        if self.frames_end(record_end) <= self.samples() {
            self.submit_staged(emit)?;
        }
        self.pipeline.collect(false, emit)
    }

    /// Hands over every complete record, and brings the histogram up to date.
    pub fn flush(&mut self, emit: Emit<'_>) -> Result<()> {
        if self.job.histogram {
            self.submit_staged(emit)?;
            let start = self.received - self.staged.len() as u64;
            self.pipeline.tally(Stretch { bytes: &self.staged, start, kept: false }, emit)?;
        }
        self.pipeline.collect(true, emit)
    }

    /// Whether every sample has been tallied, and every batch answered.
    pub fn is_flushed(&self) -> bool {
        self.pipeline.is_idle() && self.pipeline.planner.tallied == self.samples()
    }

    pub fn reset(&mut self) -> Result<()> {
        self.received = 0;
        self.staged.clear();
        self.pipeline.reset()
    }

    fn stage(&mut self, mut bytes: &[u8], emit: Emit<'_>) -> Result<()> {
        while !bytes.is_empty() {
            let full = self.bytes_for(self.pipeline.planner.next_frame + self.batch_frames);
            let room = (full - self.received) as usize;
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            if self.staged.capacity() - self.staged.len() < now.len() {
                self.staged.reserve_exact(self.staged.len().clamp(now.len(), room));
            }
            self.staged.extend_from_slice(now);
            (self.received, bytes) = (self.received + now.len() as u64, later);
            if self.received == full {
                self.submit_staged(emit)?;
            }
        }
        Ok(())
    }

    fn submit_staged(&mut self, emit: Emit<'_>) -> Result<()> {
        let start = self.received - self.staged.len() as u64;
        self.pipeline.submit(Stretch { bytes: &self.staged, start, kept: false }, emit)?;
        self.staged.drain(..(self.first_needed() - start) as usize);
        Ok(())
    }

    fn samples(&self) -> u64 {
        self.job.samples_in(self.received)
    }

    /// The samples that so many frames read, of which there is at least one.
    fn frames_end(&self, frames: u64) -> u64 {
        (frames - 1 + self.job.taps as u64) * self.job.length as u64
    }

    /// The bytes of the steps that so many frames read.
    fn bytes_for(&self, frames: u64) -> u64 {
        self.frames_end(frames).div_ceil(self.job.step_samples as u64) * self.job.step_bytes as u64
    }

    /// The first byte of the step in which the next frame starts.
    fn first_needed(&self) -> u64 {
        self.pipeline.planner.first_step() * self.job.step_bytes as u64
    }
}
