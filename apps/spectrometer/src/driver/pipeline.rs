//! Stretches of the stream go in, and are planned and submitted. Records come out as the back end answers.

use super::Emit;
use super::planner::Planner;
use super::records::{Assembler, Ledger};
use crate::backend::{Backend, Batch, Capacity, GROUP, Job, Plan};
use isofold::Result;
use isofold_cpu::Cpu;
use std::collections::VecDeque;

/// Bytes of samples that include the step in which the next frame starts.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub bytes: &'a [u8],
    /// The bytes of samples before them.
    pub start: u64,
    /// Whether they begin the block that the back end keeps.
    pub kept: bool,
}

pub(super) struct Pipeline {
    job: Job,
    pub backend: Box<dyn Backend>,
    pub capacity: Capacity,
    pub planner: Planner,
    plan: Plan,
    /// One for each unanswered batch.
    ledgers: VecDeque<Ledger>,
    pub assembler: Assembler,
}

impl Pipeline {
    pub fn new(job: &Job, cpu: Cpu, backend: Box<dyn Backend>) -> Pipeline {
        let capacity = backend.capacity();
        Pipeline {
            job: job.clone(),
            backend,
            capacity,
            planner: Planner::new(job),
            plan: Plan::default(),
            ledgers: VecDeque::new(),
            assembler: Assembler::new(job, cpu, capacity.blocks),
        }
    }

    pub fn records(&self) -> u64 {
        self.assembler.records
    }

    pub fn is_idle(&self) -> bool {
        self.ledgers.is_empty()
    }

    /// Submits every frame that the stretch holds.
    pub fn submit(&mut self, stretch: Stretch<'_>, emit: Emit<'_>) -> Result<()> {
        let end = (self.end(stretch) / self.job.length as u64).saturating_sub(self.job.taps as u64 - 1);
        while self.planner.next_frame < end {
            let (left, most) = (end - self.planner.next_frame, self.capacity.frames as u64);
            // A cut between runs saves storing one of them and resuming it.
            let ragged = (self.planner.next_frame + most) % self.job.frames % GROUP as u64;
            let frames = if left <= most { left } else { most - if most > 2 * ragged { ragged } else { 0 } };
            let last =
                (self.planner.next_frame + frames - 1) * self.job.length as u64 + self.job.span() as u64;
            self.batch(stretch, frames as usize, last.next_multiple_of(self.job.step_samples as u64), emit)?;
        }
        Ok(())
    }

    /// Submits the tallies of a stretch that holds no whole frame.
    pub fn tally(&mut self, stretch: Stretch<'_>, emit: Emit<'_>) -> Result<()> {
        let end = self.end(stretch);
        if self.planner.tallied < end { self.batch(stretch, 0, end, emit) } else { Ok(()) }
    }

    /// Takes the answers that are ready, or waits for all.
    pub fn collect(&mut self, wait: bool, emit: Emit<'_>) -> Result<()> {
        while self.collect_one(wait, emit)? {}
        Ok(())
    }

    pub fn reset(&mut self) -> Result<()> {
        while self.ledgers.pop_front().is_some() {
            self.backend.answer(true)?;
        }
        self.planner = Planner::new(&self.job);
        self.assembler.reset(self.capacity.blocks);
        self.backend.reset()
    }

    /// The sample at which a stretch ends.
    fn end(&self, stretch: Stretch<'_>) -> u64 {
        self.job.samples_in(stretch.start + stretch.bytes.len() as u64)
    }

    /// Submits so many frames, with the samples up to `end` or else to the end of the stretch.
    fn batch(&mut self, stretch: Stretch<'_>, frames: usize, end: u64, emit: Emit<'_>) -> Result<()> {
        let end = end.min(self.end(stretch));
        let offset = |step: u64| (step * self.job.step_bytes as u64 - stretch.start) as usize;
        let from = offset(self.planner.first_step());
        let to = offset(end.div_ceil(self.job.step_samples as u64)).min(stretch.bytes.len());
        let ledger = self.planner.plan(frames, end, &mut self.plan);
        debug_assert!(self.capacity.admits(&self.job, to - from, &self.plan), "a batch is too large");
        while self.ledgers.len() >= self.capacity.depth {
            self.collect_one(true, emit)?;
        }
        let (bytes, kept) = (&stretch.bytes[from..to], stretch.kept.then_some(from));
        self.backend.submit(Batch { bytes, kept, plan: &self.plan }, &mut |answer| {
            let ledger = self.ledgers.pop_front().expect("a ledger for each unanswered batch");
            self.assembler.take(&ledger, answer, emit);
        })?;
        self.ledgers.push_back(ledger);
        Ok(())
    }

    fn collect_one(&mut self, wait: bool, emit: Emit<'_>) -> Result<bool> {
        let Some(ledger) = self.ledgers.front() else { return Ok(false) };
        let Some(answer) = self.backend.answer(wait)? else { return Ok(false) };
        self.assembler.take(ledger, answer, emit);
        self.ledgers.pop_front();
        Ok(true)
    }
}
