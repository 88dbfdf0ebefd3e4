//! The definition of every bit: a batch goes in, and is worked through one number at a time.

use super::{Answer, Backend, Baseline, Baselines, Batch, Capacity, Job, LOST, Run, Tally, Target, Totals};
use crate::Encoding;
use isofold::Result;
use isofold_fft_order::Complex;
use isofold_fft_order::reference::Smooth;

/// The back end that the others are compared with.
pub(crate) struct Scalar {
    job: Job,
    capacity: Capacity,
    fft: Smooth<f32>,
    weights: Option<Vec<f32>>,
    baselines: Baselines,
    histogram: Vec<u64>,
    slots: Vec<Vec<f32>>,
    outputs: Vec<f32>,
    closed: Vec<Baseline>,
}

impl Scalar {
    pub fn new(job: &Job, capacity: Capacity) -> Result<Scalar> {
        let shape =
            job.shape.as_ref().ok_or_else(|| isofold::Error::input("this FFT length has no shape"))?;
        Ok(Scalar {
            job: job.clone(),
            capacity,
            fft: Smooth::new(shape),
            weights: job.weights(),
            baselines: Baselines::new(capacity.blocks),
            histogram: vec![0; job.polarisations * job.bins()],
            slots: vec![Vec::new(); capacity.slots],
            outputs: Vec::new(),
            closed: Vec::new(),
        })
    }

    fn tally(&mut self, batch: Batch<'_>, tally: &Tally) {
        let (job, mut totals) = (&self.job, Totals::default());
        let half = job.bins() as i64 / 2;
        for sample in tally.samples.clone() {
            let state = batch.plan.states.get(sample / job.step_samples).copied().unwrap_or(0);
            for polarisation in (0..job.polarisations).filter(|_| state != LOST) {
                for part in 0..job.parts() {
                    let value = number(job.encoding, batch.bytes, job.place(polarisation, sample) + part);
                    if job.baselines {
                        totals[polarisation][usize::from(state)] += value as i64;
                    }
                    if job.histogram {
                        let bin = (value.round_ties_even() as i64).clamp(-half, half - 1) + half;
                        self.histogram[polarisation * job.bins() + bin as usize] += 1;
                    }
                }
            }
        }
        self.closed.extend(self.baselines.add(tally, totals));
    }

    fn spectrum(&self, batch: Batch<'_>, gate: u8, polarisation: usize, frame: usize) -> Vec<Complex<f32>> {
        let (job, plan, n) = (&self.job, batch.plan, self.job.length);
        let gated = |at: usize, part: usize| {
            let sample = plan.start + frame * n + at;
            let step = sample / job.step_samples;
            match plan.states.get(step) {
                Some(&state) if state != gate => {
                    self.baselines.of(job.block_of(plan, step))[polarisation][usize::from(gate)]
                }
                _ => number(job.encoding, batch.bytes, job.place(polarisation, sample) + part),
            }
        };
        let element = |at: usize, part: usize| match &self.weights {
            None => gated(at, part),
            Some(w) => (1..job.taps).fold(w[at] * gated(at, part), |y, tap| {
                w[tap * n + at].mul_add(gated(tap * n + at, part), y)
            }),
        };
        if job.complex {
            self.fft
                .complex(&(0..n).map(|at| Complex::new(element(at, 0), element(at, 1))).collect::<Vec<_>>())
        } else {
            self.fft.real(&(0..n).map(|at| element(at, 0)).collect::<Vec<_>>())
        }
    }

    fn run(&self, batch: Batch<'_>, run: &Run, sum: &mut [f32]) {
        let job = &self.job;
        let power = |z: &Complex<f32>| z.re.mul_add(z.re, z.im * z.im);
        for (frame, whole) in run.frames() {
            let spectra: Vec<_> =
                (0..job.polarisations).map(|at| self.spectrum(batch, run.gate, at, frame)).collect();
            let mut planes = sum.chunks_exact_mut(job.channels());
            let mut add = |term: &dyn Fn(usize) -> f32| {
                for (channel, sum) in planes.next().expect("a plane for each term").iter_mut().enumerate() {
                    *sum += term(channel);
                }
            };
            for x in &spectra {
                add(&|k| power(&x[k]));
            }
            if let ([x, y], true) = (&spectra[..], job.cross) {
                add(&|k| x[k].re.mul_add(y[k].re, x[k].im * y[k].im));
                add(&|k| x[k].re.mul_add(y[k].im, -(x[k].im * y[k].re)));
            }
            for x in spectra.iter().filter(|_| job.kurtosis && whole) {
                let scaled = |k: usize| power(&x[k]) * job.kurtosis_scale();
                add(&scaled);
                add(&|k| scaled(k) * scaled(k));
            }
        }
    }

    fn load(&self, from: Option<u32>) -> Vec<f32> {
        from.map_or_else(|| vec![0.0; self.job.sum_len()], |slot| self.slots[slot as usize].clone())
    }

    fn store(&mut self, to: Target, sum: Vec<f32>) {
        match to {
            Target::Slot(slot) => self.slots[slot as usize] = sum,
            Target::Output(at) => self.outputs[at as usize * sum.len()..][..sum.len()].copy_from_slice(&sum),
        }
    }
}

impl Backend for Scalar {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn submit(&mut self, batch: Batch<'_>) -> Result<()> {
        let plan = batch.plan;
        self.closed.clear();
        self.outputs.resize(plan.outputs * self.job.sum_len(), 0.0);
        plan.tallies.iter().for_each(|tally| self.tally(batch, tally));
        for run in &plan.runs {
            let mut sum = self.load(run.from);
            self.run(batch, run, &mut sum);
            self.store(run.to, sum);
        }
        for (level, folds) in plan.folds.iter().enumerate() {
            for fold in folds {
                let mut sum = self.load(fold.from);
                for slot in plan.terms(level, fold) {
                    sum.iter_mut().zip(&self.slots[slot as usize]).for_each(|(sum, term)| *sum += term);
                }
                self.store(fold.to, sum);
            }
        }
        Ok(())
    }

    fn answer(&mut self, _wait: bool) -> Result<Option<Answer<'_>>> {
        Ok(Some(Answer { sums: &self.outputs, baselines: &self.closed }))
    }

    fn histogram(&mut self) -> Result<Vec<u64>> {
        Ok(self.histogram.clone())
    }

    fn reset(&mut self) -> Result<()> {
        self.baselines = Baselines::new(self.capacity.blocks);
        self.histogram.fill(0);
        Ok(())
    }
}

/// One of the real numbers in `bytes`.
fn number(encoding: Encoding, bytes: &[u8], place: usize) -> f32 {
    let (bits, first) = (encoding.bits(), place * encoding.bits());
    let bytes = &bytes[first / 8..];
    match encoding {
        Encoding::I8 => f32::from(bytes[0] as i8),
        Encoding::I16 => f32::from(i16::from_le_bytes([bytes[0], bytes[1]])),
        Encoding::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        _ => f32::from(i16::from_be_bytes([bytes[0], bytes[1]]) << (first % 8) >> (16 - bits)),
    }
}
