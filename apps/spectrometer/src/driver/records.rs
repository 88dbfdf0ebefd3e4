//! A back end's answer goes in, with the ledger of its batch. Records come out.

use super::Emit;
use crate::Record;
use crate::backend::{Answer, Baseline, Baselines, Job};
use isofold_fft_order::Float;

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
    /// How many it has handed over.
    pub records: u64,
    baselines: Baselines,
    closed_blocks: u64,
    /// The latest block's idle frames. They are added as one term, wherever batches have cut them.
    idle: (Idle, Baseline),
    /// What the earlier blocks' idle frames add to channel 0: by gate, then XX, YY and Re conj(X) Y.
    constant: [[f64; 3]; 2],
}

impl Assembler {
    pub fn new(job: &Job, blocks: usize) -> Assembler {
        Assembler {
            job: job.clone(),
            records: 0,
            baselines: Baselines::new(blocks),
            closed_blocks: 0,
            idle: Default::default(),
            constant: Default::default(),
        }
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

    fn record(&self, finished: &Finished, sums: &[f32]) -> Record {
        let (job, channels, length) = (&self.job, self.job.channels(), self.job.sum_len());
        let mut record = Record::default();
        (record.index, record.channels) = (self.records, channels);
        (record.samples, record.saturated) = (finished.counts.samples, finished.counts.saturated);
        record.spectra = vec![0.0; 2 * job.power_planes() * channels];
        record.kurtosis =
            vec![f32::NAN.canonical(); 2 * job.polarisations * channels * usize::from(job.kurtosis)];
        for gate in 0..2 {
            let sum = finished.outputs[gate].map(|at| &sums[at as usize * length..][..length]);
            // Power has no plane for the last of the constants, and V has no constant.
            let mut direct = [0.0; 4];
            for (plane, direct) in direct.iter_mut().enumerate().take(job.power_planes()) {
                let live = sum.map_or(0.0, |sum| f64::from(sum[plane * channels]));
                *direct = (live + self.constant[gate].get(plane).unwrap_or(&0.0)) as f32;
            }
            let spectra = record.spectra.chunks_exact_mut(channels).skip(gate).step_by(2);
            for (product, spectrum) in spectra.enumerate() {
                if let Some(sum) = sum {
                    detect(job, product, sum, spectrum);
                }
                detect(job, product, &direct, &mut spectrum[..1]);
            }
            if let (Some(sum), m @ 2..) = (sum, finished.counts.whole[gate]) {
                let moments = sum[job.power_planes() * channels..].chunks_exact(2 * channels);
                for (to, moments) in
                    record.kurtosis.chunks_exact_mut(channels).skip(gate).step_by(2).zip(moments)
                {
                    kurtosis(m as f64, moments, to);
                }
            }
        }
        if job.complex {
            let spectra = record.spectra.chunks_exact_mut(channels);
            spectra
                .chain(record.kurtosis.chunks_exact_mut(channels))
                .for_each(|s| s.rotate_right(channels / 2));
        }
        record
    }
}

/// One product, from planes as long as it is.
fn detect(job: &Job, product: usize, planes: &[f32], spectrum: &mut [f32]) {
    let channels = spectrum.len();
    let plane = |number: usize| &planes[number * channels..][..channels];
    let (first, second, sign) = match (job.cross, product) {
        (false, _) => {
            return spectrum.iter_mut().zip(plane(product)).for_each(|(to, power)| *to = power.canonical());
        }
        (true, 0) => (0, 1, 1.0),
        (true, 1) => (0, 1, -1.0),
        (true, _) => (product, product, 1.0),
    };
    for ((to, x), y) in spectrum.iter_mut().zip(plane(first)).zip(plane(second)) {
        *to = (x + sign * y).canonical();
    }
}

/// The estimator, from S1 and S2 of `m` frames. Their scale cancels.
fn kurtosis(m: f64, moments: &[f32], spectrum: &mut [f32]) {
    let (first, second) = moments.split_at(spectrum.len());
    for ((to, &s1), &s2) in spectrum.iter_mut().zip(first).zip(second) {
        let (s1, s2) = (f64::from(s1), f64::from(s2));
        *to = (((m + 1.0) / (m - 1.0) * (m * s2 / (s1 * s1) - 1.0)) as f32).canonical();
    }
}
