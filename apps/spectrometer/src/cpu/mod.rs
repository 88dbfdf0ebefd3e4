//! The back end for the processor: a batch goes in, and is answered at once, with SIMD and threads.
//!
//! Samples are unpacked straight into the transform's first tiles, and its last tiles are detected while they are in
//! cache. A slot keeps the channels in the transform's own order: by part, then plane. Only an answer is put in order.

mod decode;
mod detect;
mod fill;
mod loops;
mod regular;
mod runs;
mod sums;
mod tally;

use crate::backend::{Answer, Backend, Baseline, Baselines, Batch, Capacity, Early, GROUP, Job};
use decode::Format;
use fill::Weights;
use isofold::{Error, Result};
use isofold_cpu::Cpu;
use isofold_fft_cpu::{Buffer, Passes, Plan, Width};
use isofold_fft_order::Shape;
use loops::Loops;
use runs::{Rounds, Runner, tally_all};
use sums::{Shelf, Sum, share};
use tally::{Chunks, Tallier};

/// The most bytes in a batch.
const BATCH: usize = 1 << 28;

enum Transform {
    Long(Box<Passes<f32>>, Option<Rounds>),
    Short(Box<Plan<f32>>),
}

/// What never changes.
struct Kernels {
    job: Job,
    cpu: Cpu,
    loops: Box<dyn Loops>,
    lanes: usize,
    transform: Transform,
    /// The parts of a spectrum, and the floats of one plane of a part.
    parts: usize,
    part_len: usize,
    /// One for each polarisation.
    formats: Vec<Format>,
    weights: Option<Weights>,
}

impl Kernels {
    fn new(job: &Job, shape: &Shape, cpu: Cpu) -> Kernels {
        let (width, parts, part_len, together, transform) = match Passes::new(cpu.isa(), shape, !job.complex)
        {
            Some(passes) => {
                let rounds = (shape.legs.len() > 1).then(|| Rounds::new(job, cpu.threads(), &passes));
                (
                    passes.width(),
                    passes.parts(),
                    passes.part_len(),
                    1,
                    Transform::Long(Box::new(passes), rounds),
                )
            }
            None => {
                let (width, one) =
                    (Width::all(cpu.isa())[0], Cpu::new(cpu.isa(), 1).expect("the same processor"));
                let plan = if job.complex { Plan::complex(&one, shape, 1) } else { Plan::real(&one, shape) };
                let part_len = job.channels().next_multiple_of(2 * width.lanes::<f32>());
                (width, 1, part_len, GROUP, Transform::Short(Box::new(plan)))
            }
        };
        Kernels {
            job: job.clone(),
            cpu,
            loops: loops::new(width),
            lanes: width.lanes::<f32>(),
            transform,
            parts,
            part_len,
            formats: (0..job.polarisations).map(|polarisation| Format::new(job, polarisation)).collect(),
            weights: Weights::new(job, together),
        }
    }

    /// The floats of all the planes of a part.
    fn piece_len(&self) -> usize {
        self.job.planes() * self.part_len
    }

    fn slot_len(&self) -> usize {
        self.parts * self.piece_len()
    }

    /// Copies a finished sum to its place in the answer, if it has one.
    fn hand_over(&self, threads: Option<&Cpu>, sum: &[f32], output: Option<&mut [f32]>) {
        let planes = output.unwrap_or_default().chunks_exact_mut(self.job.channels());
        for (plane, output) in planes.enumerate() {
            let from = &sum[plane * self.part_len..];
            match &self.transform {
                Transform::Long(passes, _) => passes.order(threads, from, self.piece_len(), output),
                Transform::Short(_) => output.copy_from_slice(&from[..output.len()]),
            }
        }
    }
}

struct Processor {
    kernels: Kernels,
    capacity: Capacity,
    tallier: Tallier,
    baselines: Baselines,
    slots: Buffer<f32>,
    /// For threads that share frames.
    shared: Buffer<f32>,
    outputs: Buffer<f32>,
    answered: usize,
    closed: Vec<Baseline>,
}

pub(crate) fn open(job: &Job, shape: &Shape, cpu: Cpu) -> Result<Box<dyn Backend>> {
    let kernels = Kernels::new(job, shape, cpu);
    let padding = kernels.slot_len() as f64 / job.sum_len() as f64;
    let capacity = Capacity::new(job, BATCH, ((job.memory / 2) as f64 / padding) as usize);
    let shared = match &kernels.transform {
        Transform::Long(passes, Some(rounds)) => {
            rounds.frames * job.polarisations * passes.work_len() + rounds.runs * kernels.slot_len()
        }
        _ => 0,
    };
    let floats = |len: usize| {
        Buffer::try_new(len)
            .ok_or_else(|| Error::device(format!("cannot allocate {} bytes for spectra", 4 * len)))
    };
    Ok(Box::new(Processor {
        tallier: Tallier::new(job),
        baselines: Baselines::new(capacity.blocks),
        slots: floats(capacity.slots * kernels.slot_len())?,
        shared: floats(shared)?,
        outputs: floats(capacity.outputs * job.sum_len())?,
        answered: 0,
        closed: Vec::new(),
        kernels,
        capacity,
    }))
}

impl Backend for Processor {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn submit(&mut self, batch: Batch<'_>, _: Early<'_>) -> Result<()> {
        let (kernels, plan) = (&self.kernels, batch.plan);
        let (job, cpu) = (&kernels.job, &kernels.cpu);
        let begin = |tally| Chunks::new(job, &self.tallier, &*kernels.loops, batch, tally);
        let (earlier, last) = plan.tallies.split_at(plan.tallies.len().saturating_sub(1));
        self.closed.clear();
        // A few at a time, since blocks may be tiny.
        for tallies in earlier.chunks(1024) {
            let all: Vec<_> = tallies.iter().map(begin).collect();
            let chunks: Vec<_> =
                all.iter().flat_map(|all| all.of(0..usize::MAX).map(move |at| (all, at))).collect();
            share(cpu, chunks.chunks(4), |chunks| chunks.iter().for_each(|&(all, at)| all.tally(at)));
            let closed =
                tallies.iter().zip(&all).filter_map(|(tally, all)| self.baselines.add(tally, all.totals()));
            self.closed.extend(closed);
        }

        let chunks = last.first().map(begin);
        let mut slots = Shelf::new(&mut self.slots, kernels.slot_len());
        let mut outputs = Shelf::new(&mut self.outputs, job.sum_len());
        let sums = plan.runs.iter().map(|run| (run, Sum::new(run.from, run.to, &mut slots, &mut outputs)));
        Runner { kernels, batch, baselines: &self.baselines, chunks: chunks.as_ref() }
            .run(sums.collect(), &mut self.shared);
        if let Some(all) = &chunks {
            tally_all(cpu, all, all.of(0..usize::MAX));
            self.closed.extend(self.baselines.add(&last[0], all.totals()));
        }

        (0..plan.folds.len()).for_each(|level| kernels.fold(plan, level, &mut self.slots, &mut self.outputs));
        self.answered = plan.outputs * job.sum_len();
        Ok(())
    }

    fn answer(&mut self, _wait: bool) -> Result<Option<Answer<'_>>> {
        Ok(Some(Answer { sums: &self.outputs[..self.answered], baselines: &self.closed }))
    }

    fn histogram(&mut self) -> Result<Vec<u64>> {
        Ok(self.tallier.histogram(&self.kernels.job))
    }

    fn reset(&mut self) -> Result<()> {
        (self.baselines, self.tallier) =
            (Baselines::new(self.capacity.blocks), Tallier::new(&self.kernels.job));
        Ok(())
    }
}
