//! A back end's answer goes in, with the ledger of its batch. Records come out.

use super::Emit;
use super::products::{self, Gate};
use crate::Record;
use crate::backend::{Answer, Baseline, Baselines, Job};
use isofold_cpu::Cpu;

/// The most records that are kept for their memory.
const SPARES: usize = 2;

/// What a record counts in each gate.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub samples: [u64; 2],
    pub saturated: [u64; 2],
    /// Whole frames, for kurtosis.
    pub whole: [u64; 2],
}

/// A record that ends in a batch.
pub(super) struct Finished {
    pub counts: Counts,
    /// Each gate's place in the answer, unless it had no live frame.
    pub outputs: [Option<u32>; 2],
    /// How many of the ledger's idle entries come before its end.
    pub idle: usize,
}

/// The frames of one record that start in one block, and hold nothing but a gate's baseline.
#[derive(Clone, Copy, Default)]
pub(super) struct Idle {
    block: u64,
    frames: [u64; 2],
}

/// What the host knows of a batch.
#[derive(Default)]
pub(super) struct Ledger {
    pub finished: Vec<Finished>,
    pub idle: Vec<Idle>,
}

impl Ledger {
    #[inline]
    pub fn note_idle(&mut self, block: u64, frames: [u64; 2]) {
        let own = self.finished.last().map_or(0, |record| record.idle);
        match self.idle[own..].last_mut() {
            Some(last) if last.block == block => last.frames = [0, 1].map(|g| last.frames[g] + frames[g]),
            _ => self.idle.push(Idle { block, frames }),
        }
    }
}

pub(super) struct Assembler {
    job: Job,
    cpu: Cpu,
    /// How many it has handed over.
    pub records: u64,
    baselines: Baselines,
    closed_blocks: u64,
    /// The latest block's idle frames. They are added as one term, wherever batches have cut them.
    idle: (Idle, Baseline),
    /// What the earlier blocks' idle frames add to channel 0: by gate, then XX, YY and Re conj(X) Y.
    constant: [[f64; 3]; 2],
    /// Records that came back, for their memory.
    spares: Vec<Record>,
}

impl Assembler {
    pub fn new(job: &Job, cpu: Cpu, blocks: usize) -> Assembler {
        Assembler {
            job: job.clone(),
            cpu,
            records: 0,
            baselines: Baselines::new(blocks),
            closed_blocks: 0,
            idle: Default::default(),
            constant: Default::default(),
            spares: Vec::new(),
        }
    }

    pub fn recycle(&mut self, record: Record) {
        if self.spares.len() < SPARES {
            self.spares.push(record);
        }
    }

    pub fn reset(&mut self, blocks: usize) {
        *self = Assembler::new(&self.job, self.cpu.clone(), blocks);
    }

    pub fn take(&mut self, ledger: &Ledger, answer: Answer<'_>, emit: Emit<'_>) {
        for &baseline in answer.baselines {
            self.closed_blocks += 1;
            self.baselines.set(self.closed_blocks, baseline);
        }
        let mut taken = 0;
        for finished in &ledger.finished {
            self.note_idle(&ledger.idle[taken..finished.idle]);
            self.add_idle();
            taken = finished.idle;
            let record = self.record(finished, answer.sums);
            self.constant = Default::default();
            self.records += 1;
            emit(record);
        }
        self.note_idle(&ledger.idle[taken..]);
    }

    fn note_idle(&mut self, entries: &[Idle]) {
        for &Idle { block, frames } in entries {
            if block != self.idle.0.block {
                self.add_idle();
            }
            let frames = [0, 1].map(|gate| self.idle.0.frames[gate] + frames[gate]);
            self.idle = (Idle { block, frames }, self.baselines.of(block));
        }
    }

    fn add_idle(&mut self) {
        let (Idle { frames, .. }, baseline) = std::mem::take(&mut self.idle);
        for (gate, constant) in self.constant.iter_mut().enumerate() {
            let [x, y] = baseline.map(|gates| self.job.length as f64 * f64::from(gates[gate]));
            for (sum, term) in constant.iter_mut().zip([x * x, y * y, x * y]) {
                *sum += frames[gate] as f64 * term;
            }
        }
    }

    fn record(&mut self, finished: &Finished, sums: &[f32]) -> Record {
        let (job, length) = (&self.job, self.job.sum_len());
        let gates = [0, 1].map(|gate| Gate {
            sum: finished.outputs[gate].map(|at| &sums[at as usize * length..][..length]),
            idle: self.constant[gate],
            whole_frames: finished.counts.whole[gate],
        });
        let (mut record, spare) = (Record::default(), self.spares.pop().unwrap_or_default());
        (record.index, record.channels) = (self.records, job.channels());
        (record.samples, record.saturated) = (finished.counts.samples, finished.counts.saturated);
        record.spectra = products::spectra(job, &self.cpu, &gates, spare.spectra);
        if job.kurtosis {
            record.kurtosis = products::kurtosis(job, &self.cpu, &gates, spare.kurtosis);
        }
        record
    }
}
