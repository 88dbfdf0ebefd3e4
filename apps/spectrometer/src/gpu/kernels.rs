//! A batch's buffers and tables go in; its kernels are queued, on the memory that lasts from batch to batch.
#![allow(unsafe_code)]

use super::link::Growing;
use super::sizes::{GROUP_THREADS, Sizes};
use super::tables::{Chunk, List, Tables, ring};
use super::{Result, source};
use crate::backend::{Baseline, Job, Plan, Totals};
use isofold_drivers::{Arg, Buffer, Function, Gpu, Queue};
use isofold_fft_gpu::Transform;
use isofold_fft_order::Shape;
use isofold_gpu::Engine;

/// What one batch has on the device.
pub(super) struct Staged<'a> {
    pub plan: &'a Plan,
    pub tables: &'a Tables,
    /// The words of `tables`.
    pub words: Buffer,
    /// The samples lie in `bytes`, from `offset` on.
    pub bytes: Buffer,
    pub offset: usize,
    pub fills: Buffer,
    /// For the two parts of the answer.
    pub baselines: Buffer,
    pub sums: Buffer,
}

pub(super) struct Kernels {
    gpu: Gpu,
    sizes: Sizes,
    sum_len: usize,
    polarisations: usize,
    transform: Transform,
    /// In the order of `Kernel`.
    others: Vec<Function>,
    weights: Buffer,
    scratch: Growing<Buffer>,
    slots: Buffer,
    totals: Buffer,
    baselines: Buffer,
    pub histogram: Buffer,
    /// The first block whose totals have not been cleared.
    fresh_block: u64,
}

#[derive(Clone, Copy)]
enum Kernel {
    Tally,
    CloseBlocks,
    FillSteps,
    Fold,
    Arrange,
}

const NAMES: [&str; 5] = ["tally", "close_blocks", "fill_steps", "fold", "arrange"];

fn word(number: usize) -> Arg<'static> {
    Arg::Word(number as u64)
}

impl Kernels {
    pub fn new(engine: &Engine, job: &Job, shape: &Shape, sizes: Sizes) -> Result<Kernels> {
        let (gpu, capacity) = (engine.gpu(), sizes.capacity);
        let slots = gpu.buffer((capacity.slots + capacity.outputs) * job.sum_len() * size_of::<f32>())?;
        let transform = Transform::new::<f32>(engine, shape, &source::hooks(job, shape))?;
        let module = gpu.compile(&source::others(job, &sizes))?;
        Ok(Kernels {
            gpu: gpu.clone(),
            sizes,
            sum_len: job.sum_len(),
            polarisations: job.polarisations,
            transform,
            others: NAMES.iter().map(|name| module.function(name)).collect::<Result<_, _>>()?,
            weights: engine.upload(bytemuck::cast_slice(&job.weights().unwrap_or_else(|| vec![1.0])))?,
            scratch: Growing::default(),
            slots,
            totals: gpu.buffer(capacity.blocks * size_of::<Totals>())?,
            baselines: gpu.buffer(capacity.blocks * size_of::<Baseline>())?,
            histogram: gpu.buffer(job.polarisations * job.bins() * size_of::<u64>())?,
            fresh_block: 0,
        })
    }

    /// Forgets the stream. `queue` is the one that [`Kernels::tally`] uses.
    pub fn reset(&mut self, queue: &Queue) -> Result<()> {
        self.fresh_block = 0;
        [&self.baselines, &self.histogram]
            .iter()
            .try_for_each(|buffer| Ok(queue.fill(buffer, 0..buffer.len(), 0)?))
    }

    /// Queues the totals, the histogram and the baselines.
    pub fn tally(&mut self, queue: &Queue, batch: &Staged) -> Result<()> {
        let (tallies, Tables { pieces, closes, .. }) = (&batch.plan.tallies, batch.tables);
        let (Some(first), Some(last)) = (tallies.first(), tallies.last()) else { return Ok(()) };
        while self.fresh_block <= last.block {
            let start = ring(&self.sizes, self.fresh_block) as usize;
            let end = self.sizes.capacity.blocks.min(start + (last.block + 1 - self.fresh_block) as usize);
            queue.fill(&self.totals, start * size_of::<Totals>()..end * size_of::<Totals>(), 0)?;
            self.fresh_block += (end - start) as u64;
        }
        let [bytes, words, totals, histogram, baselines, answer] =
            [&batch.bytes, &batch.words, &self.totals, &self.histogram, &self.baselines, &batch.baselines]
                .map(Arg::Buffer);
        let args = [bytes, word(batch.offset), words, word(pieces.at), totals, histogram];
        self.launch(queue, Kernel::Tally, pieces.count * GROUP_THREADS, &args)?;
        let first = word(ring(&self.sizes, first.block) as usize);
        let args = [words, word(closes.at), first, word(closes.count), totals, baselines, answer];
        self.launch(queue, Kernel::CloseBlocks, 4 * closes.count, &args)
    }

    /// Queues the steps' fills, which must follow the tally.
    pub fn fill_steps(&self, queue: &Queue, batch: &Staged) -> Result<()> {
        let (plan, steps) = (batch.plan, batch.plan.states.len());
        let [states, baselines, fills] = [&batch.words, &self.baselines, &batch.fills].map(Arg::Buffer);
        let first = word(ring(&self.sizes, plan.first_block) as usize);
        self.launch(
            queue,
            Kernel::FillSteps,
            steps,
            &[states, word(steps), first, word(plan.phase), baselines, fills],
        )
    }

    /// Queues the runs, the folds, and the answer's sums.
    pub fn transform(&mut self, queue: &Queue, batch: &Staged) -> Result<()> {
        let bundles = batch.tables.chunks.iter().map(|chunk| chunk.codes.count).max().unwrap_or(0);
        let scratch = self.scratch.buffer(&self.gpu, bundles * self.sizes.bundle_bytes)?;
        let [bytes, weights, fills, words, slots, answer] =
            [&batch.bytes, &self.weights, &batch.fills, &batch.words, &self.slots, &batch.sums]
                .map(Arg::Buffer);
        let [offset, start, steps] = [batch.offset, batch.plan.start, batch.plan.states.len()].map(word);
        for Chunk { runs, codes } in &batch.tables.chunks {
            let args =
                [bytes, offset, start, weights, fills, steps, words, word(codes.at), word(runs.at), slots];
            let lines = codes.count * self.polarisations;
            // SAFETY: these are `source::PARAMETERS`. The plan's frames lie in the batch and its slots in the
            // capacity, and `Tables` numbers each chunk's bundles from 0.
            unsafe { self.transform.launch_sums(queue, lines, runs.count, Some(&scratch), &args)? };
        }
        for &List { at, count } in &batch.tables.folds {
            self.launch(queue, Kernel::Fold, count * self.sum_len, &[words, word(at), word(count), slots])?;
        }
        let ((rows, places), outputs) = (self.transform.places(), batch.plan.outputs);
        let args = [slots, word(self.sizes.capacity.slots), word(outputs), word(rows), word(places), answer];
        self.launch(queue, Kernel::Arrange, outputs * self.sum_len, &args)
    }

    fn launch(&self, queue: &Queue, kernel: Kernel, threads: usize, args: &[Arg]) -> Result<()> {
        let (function, groups) = (&self.others[kernel as usize], threads.div_ceil(GROUP_THREADS));
        // SAFETY: this file passes each kernel its own parameters. The tables name only places within the batch and
        // the capacity, for which the buffers are made.
        Ok(unsafe { queue.launch(function, groups, GROUP_THREADS, args) }?)
    }
}
