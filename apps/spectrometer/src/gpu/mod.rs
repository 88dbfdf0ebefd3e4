//! The back end for CUDA and OpenCL: batches go in, and their answers come out later.
//!
//! A batch passes through four queues, so that its upload, tally, transforms and download each overlap the other
//! stages of its neighbours. `docs/internals/fft-gpu.md` explains the design.

mod kernels;
mod link;
mod sizes;
mod source;
mod tables;

use crate::backend::{Answer, Backend, Baseline, Batch, Capacity, Early, Job};
use isofold::Error;
use isofold_drivers::{Buffer, Gpu, Queue};
use isofold_fft_order::Shape;
use isofold_gpu::Engine;
use kernels::{Kernels, Staged};
use link::{Growing, Mailbox, Uplink};
use sizes::Sizes;
use tables::Tables;

type Result<T, E = isofold_gpu::Error> = std::result::Result<T, E>;

/// The memory of one unanswered batch.
#[derive(Default)]
struct Lane {
    words: Growing<Buffer>,
    bytes: Growing<Buffer>,
    fills: Growing<Buffer>,
    baselines: Growing<Buffer>,
    sums: Growing<Buffer>,
    answer: Mailbox,
    /// Where the sums end in the answer, and where the baselines that follow them do.
    ends: [usize; 2],
}

impl Lane {
    /// Waits for the batch.
    fn answer(&mut self, gpu: &Gpu) -> Result<Answer<'_>> {
        let [middle, end] = self.ends;
        let (sums, baselines) = self.answer.open(gpu, end)?[..end].split_at(middle);
        Ok(Answer { sums: bytemuck::cast_slice(sums), baselines: bytemuck::cast_slice(baselines) })
    }
}

struct OnGpu {
    engine: Engine,
    job: Job,
    sizes: Sizes,
    kernels: Kernels,
    tables: Tables,
    uplink: Uplink,
    tallying: Queue,
    working: Queue,
    downlink: Queue,
    /// Batch n has lane `n % depth`.
    lanes: Vec<Lane>,
    submitted: usize,
    answered: usize,
    kept: Option<Buffer>,
}

/// Compiles a job's kernels.
pub(crate) fn open(job: &Job, shape: &Shape, engine: Engine) -> isofold::Result<Box<dyn Backend>> {
    Ok(Box::new(OnGpu::new(job, shape, engine).map_err(Error::from_gpu)?))
}

impl OnGpu {
    fn new(job: &Job, shape: &Shape, engine: Engine) -> Result<OnGpu> {
        let gpu = engine.gpu();
        let (sizes, tallying) = (Sizes::new(job, shape.legs.len(), gpu.info(), engine.seed()), gpu.queue()?);
        let mut kernels = Kernels::new(&engine, job, shape, sizes)?;
        kernels.reset(&tallying)?;
        Ok(OnGpu {
            job: job.clone(),
            sizes,
            kernels,
            tables: Tables::default(),
            uplink: Uplink::new(gpu, sizes.slice_bytes)?,
            tallying,
            working: gpu.queue()?,
            downlink: gpu.queue()?,
            lanes: (0..sizes.capacity.depth).map(|_| Lane::default()).collect(),
            submitted: 0,
            answered: 0,
            kept: None,
            engine,
        })
    }

    fn start(&mut self, Batch { bytes, kept, plan }: Batch<'_>, early: Early<'_>) -> Result<()> {
        let (job, gpu, tables) = (&self.job, self.engine.gpu(), &mut self.tables);
        let (number, depth) = (self.submitted, self.lanes.len());
        let lane = &mut self.lanes[number % depth];
        tables.fill(job, &self.sizes, plan);
        // Kernels read pairs of numbers at once, which a plain recording may hold at any offset.
        let kept = self.kept.clone().zip(kept).filter(|(_, offset)| job.gated || offset.is_multiple_of(8));
        let sum_bytes = plan.outputs * job.sum_len() * size_of::<f32>();
        lane.ends = [sum_bytes, sum_bytes + tables.closes.count * size_of::<Baseline>()];
        let batch = Staged {
            plan,
            tables,
            words: lane.words.buffer(gpu, size_of_val(&tables.words[..]))?,
            bytes: kept
                .as_ref()
                .map_or_else(|| lane.bytes.buffer(gpu, bytes.len()), |kept| Ok(kept.0.clone()))?,
            offset: kept.as_ref().map_or(0, |kept| kept.1),
            fills: lane.fills.buffer(gpu, plan.states.len() * 2 * job.polarisations * size_of::<f32>())?,
            baselines: lane.baselines.buffer(gpu, lane.ends[1] - sum_bytes)?,
            sums: lane.sums.buffer(gpu, sum_bytes)?,
        };
        self.uplink.send(&self.engine, bytemuck::cast_slice(&tables.words), &batch.words)?;
        let (bytes, ends) = (if kept.is_none() { bytes } else { &[] }, lane.ends);
        self.uplink.send_then(&self.engine, bytes, &batch.bytes, |sent, is_waiting| {
            self.tallying.wait(&sent.record()?)?;
            self.kernels.tally(&self.tallying, &batch)?;
            if batch.tables.needs_fills {
                self.kernels.fill_steps(&self.tallying, &batch)?;
            }
            self.working.wait(&self.tallying.record()?)?;
            self.kernels.transform(&self.working, &batch)?;
            self.downlink.wait(&self.working.record()?)?;
            let parts = [(&batch.sums, 0..ends[0]), (&batch.baselines, ends[0]..ends[1])];
            self.lanes[number % depth].answer.fetch(gpu, &self.downlink, &parts)?;
            self.submitted += 1;
            while is_waiting && self.answered < number {
                self.answered += 1;
                early(self.lanes[(self.answered - 1) % depth].answer(gpu)?);
            }
            Ok(())
        })?
    }
}

impl Backend for OnGpu {
    fn capacity(&self) -> Capacity {
        self.sizes.capacity
    }

    fn submit(&mut self, batch: Batch<'_>, early: Early<'_>) -> isofold::Result<()> {
        self.start(batch, early).map_err(Error::device)
    }

    fn answer(&mut self, wait: bool) -> isofold::Result<Option<Answer<'_>>> {
        let lane = &mut self.lanes[self.answered % self.sizes.capacity.depth];
        if !wait && !lane.answer.is_idle().map_err(Error::device)? {
            return Ok(None);
        }
        self.answered += 1;
        lane.answer(self.engine.gpu()).map(Some).map_err(Error::device)
    }

    fn histogram(&mut self) -> isofold::Result<Vec<u64>> {
        let mut counts = vec![0; self.job.polarisations * self.job.bins()];
        let bytes = bytemuck::cast_slice_mut(&mut counts);
        self.tallying.read(&self.kernels.histogram, 0, bytes).map_err(Error::device)?;
        Ok(counts)
    }

    fn reset(&mut self) -> isofold::Result<()> {
        self.kernels.reset(&self.tallying).map_err(Error::device)
    }

    fn keep(&mut self, block: &[u8]) -> isofold::Result<()> {
        self.kept = Some(self.engine.upload(block).map_err(Error::device)?);
        Ok(())
    }
}
