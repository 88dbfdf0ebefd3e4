//! The plain back end: a batch goes in, and its frames are filled, transformed and detected, one stage after another.
//!
//! With the FFT's reference code it is the definition of every bit. With a device's FFT it serves the lengths that
//! have no shape; then only the transforms run on a GPU.

mod detect;
pub(crate) mod fourier;
mod samples;

pub(crate) use samples::number;

use crate::backend::{Answer, Backend, Baseline, Baselines, Batch, Capacity, Early, Job, Target};
use fearless_simd::{Level, dispatch};
use fourier::Fourier;
use isofold::Result;
use isofold_cpu::Cpu;
use isofold_fft_order::Complex;
use samples::Framer;
use std::iter::repeat_n;
use std::sync::Mutex;

pub(crate) struct Unfused {
    job: Job,
    cpu: Cpu,
    level: Level,
    capacity: Capacity,
    fourier: Fourier,
    weights: Option<Vec<f32>>,
    baselines: Baselines,
    histogram: Vec<u64>,
    frames: Vec<f32>,
    spectra: Vec<Complex<f32>>,
    slots: Vec<Vec<f32>>,
    outputs: Vec<f32>,
    closed: Vec<Baseline>,
}

/// A live frame of a run.
struct Term {
    run: usize,
    frame: usize,
    whole: bool,
}

impl Unfused {
    pub fn new(job: &Job, cpu: Cpu, batch_bytes: usize, fourier: Fourier) -> Unfused {
        let capacity = Capacity::new(job, batch_bytes, job.memory / 8);
        let each_part =
            |weights: Vec<f32>| weights.into_iter().flat_map(|w| repeat_n(w, job.parts())).collect();
        Unfused {
            job: job.clone(),
            level: isofold_simd::Target::new(cpu.isa()).expect("the processor's own instruction set").level(),
            cpu,
            capacity,
            fourier,
            weights: job.weights().map(each_part),
            baselines: Baselines::new(capacity.blocks),
            histogram: vec![0; job.polarisations * job.bins()],
            frames: Vec::new(),
            spectra: Vec::new(),
            slots: vec![Vec::new(); capacity.slots],
            outputs: Vec::new(),
            closed: Vec::new(),
        }
    }

    /// Adds these terms to the sums of their runs.
    fn add_terms(&mut self, batch: Batch<'_>, terms: &[Term], sums: &[Mutex<Vec<f32>>]) -> Result<()> {
        let job = &self.job;
        let (floats, channels) = (job.length * job.parts(), job.polarisations * job.channels());
        self.frames.resize(terms.len() * job.polarisations * floats, 0.0);
        self.spectra.resize(terms.len() * channels, Complex::default());

        let framer = Framer { job, batch, baselines: &self.baselines, weights: self.weights.as_deref() };
        let each = 4096usize.div_ceil(floats);
        let tasks: Vec<_> = self.frames.chunks_mut(each * floats).map(Mutex::new).collect();
        self.cpu.for_each(tasks.len(), &|task| {
            let mut frames = tasks[task].lock().expect("one thread for each task");
            for (line, elements) in (task * each..).zip(frames.chunks_exact_mut(floats)) {
                let Term { run, frame, .. } = terms[line / job.polarisations];
                let (gate, polarisation) = (batch.plan.runs[run].gate, line % job.polarisations);
                dispatch!(self.level, _ => framer.fill(frame, gate, polarisation, elements));
            }
        });

        (self.fourier)(&self.frames, &mut self.spectra)?;

        let first_run = terms[0].run;
        self.cpu.for_each(terms[terms.len() - 1].run + 1 - first_run, &|task| {
            let run = first_run + task;
            let mut sum = sums[run].lock().expect("one thread for each run");
            let own =
                terms.partition_point(|term| term.run < run)..terms.partition_point(|term| term.run <= run);
            for at in own {
                let spectra = &self.spectra[at * channels..][..channels];
                dispatch!(self.level, _ => detect::add_frame(job, spectra, terms[at].whole, &mut sum));
            }
        });
        Ok(())
    }

    fn load(&mut self, from: Option<u32>) -> Vec<f32> {
        from.map_or_else(
            || vec![0.0; self.job.sum_len()],
            |slot| std::mem::take(&mut self.slots[slot as usize]),
        )
    }

    fn store(&mut self, to: Target, sum: Vec<f32>) {
        match to {
            Target::Slot(slot) => self.slots[slot as usize] = sum,
            Target::Output(at) => self.outputs[at as usize * sum.len()..][..sum.len()].copy_from_slice(&sum),
        }
    }
}

impl Backend for Unfused {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn submit(&mut self, batch: Batch<'_>, _: Early<'_>) -> Result<()> {
        let plan = batch.plan;
        self.closed.clear();
        for tally in &plan.tallies {
            let totals =
                dispatch!(self.level, _ => samples::tally(&self.job, batch, tally, &mut self.histogram));
            self.closed.extend(self.baselines.add(tally, totals));
        }

        let sums: Vec<_> = plan.runs.iter().map(|run| Mutex::new(self.load(run.from))).collect();
        let runs = plan.runs.iter().enumerate();
        let mut terms =
            runs.flat_map(|(run, own)| own.frames().map(move |(frame, whole)| Term { run, frame, whole }));
        let term_bytes = self.job.polarisations * self.job.channels() * 16 + size_of::<Term>();
        loop {
            let some: Vec<_> = terms.by_ref().take((self.job.memory / 8 / term_bytes).max(1)).collect();
            if some.is_empty() {
                break;
            }
            self.add_terms(batch, &some, &sums)?;
        }
        self.outputs.resize(plan.outputs * self.job.sum_len(), 0.0);
        for (run, sum) in plan.runs.iter().zip(sums) {
            self.store(run.to, sum.into_inner().expect("no thread has panicked"));
        }

        for (level, folds) in plan.folds.iter().enumerate() {
            for fold in folds {
                let mut sum = self.load(fold.from);
                for slot in plan.terms(level, fold) {
                    detect::add(&mut sum, self.load(Some(slot)).into_iter());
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
