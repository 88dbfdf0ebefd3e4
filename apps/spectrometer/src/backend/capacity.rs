//! A job and a back end's wishes go in; bounds that every batch keeps come out, so that it can allocate once.

use super::{GROUP, Job, Plan, Target};

/// Bounds on a batch. A back end may change `depth` and `lend_from` after [`Capacity::new`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    /// Its frames.
    pub frames: usize,
    /// Its steps. Their bytes are fewer than 2^32.
    pub steps: usize,
    /// The blocks that it touches, and one more: enough for a ring of baselines, and for its tallies.
    pub blocks: usize,
    /// Its runs. No level of folds is longer.
    pub runs: usize,
    /// The slots, which are numbered from 0. The lowest free ones are used first.
    pub slots: usize,
    /// The sums in its answer.
    pub outputs: usize,
    /// The batches that may be unanswered at once.
    pub depth: usize,
    /// Pieces of the stream with fewer bytes than this are copied together, to make batches of a worthwhile size.
    pub lend_from: usize,
}

impl Capacity {
    /// For as many frames as start within `input` bytes and need at most `sums` bytes of slots and outputs; at least one.
    pub fn new(job: &Job, input: usize, sums: usize) -> Capacity {
        /// These keep the plan itself small, and its numbers within 32 bits.
        const INPUT: usize = 1 << 30;
        const STEPS: usize = 1 << 22;
        const BLOCKS: usize = 1 << 16;
        const FRAMES: usize = 1 << 22;
        const RUNS: usize = 1 << 16;

        let samples = (input.min(INPUT) / job.step_bytes).max(1);
        let samples = if job.gated { samples.min(STEPS).min(BLOCKS * job.block_steps) } else { samples }
            * job.step_samples;
        let fits = |frames: usize| {
            let Capacity { runs, slots, outputs, .. } = Capacity::of(job, frames);
            runs <= RUNS && (slots + outputs) * job.sum_len() * size_of::<f32>() <= sums
        };
        let (mut good, mut bad) = (1, (samples / job.length).clamp(1, FRAMES) + 1);
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *(if fits(middle) { &mut good } else { &mut bad }) = middle;
        }
        Capacity::of(job, good)
    }

    /// Whether a batch of so many bytes keeps these bounds.
    pub fn admits(&self, job: &Job, bytes: usize, plan: &Plan) -> bool {
        let targets =
            plan.runs.iter().map(|run| run.to).chain(plan.folds.iter().flatten().map(|fold| fold.to));
        bytes <= self.steps * job.step_bytes
            && plan.tallies.len() < self.blocks
            && plan.outputs <= self.outputs
            && plan.folds.iter().map(Vec::len).chain([plan.runs.len()]).all(|length| length <= self.runs)
            && targets.into_iter().all(|to| !matches!(to, Target::Slot(slot) if slot as usize >= self.slots))
    }

    fn of(job: &Job, frames: usize) -> Capacity {
        let gates = 1 + usize::from(job.gated);
        let inside = |period: u64| (frames as u64 - 1).div_ceil(period) as usize;
        // The groups of a level that so many consecutive frames can touch.
        let touched = |level: usize| {
            let size = (GROUP as u64).pow(level as u32 + 1);
            let cuts = match job.frames {
                record if size >= record => inside(record),
                record if record.is_multiple_of(size) => inside(size),
                record => inside(record) + inside(size),
            };
            frames.min(1 + cuts)
        };
        let top = job.levels() - 1;
        let open = if job.frames == 1 { 0 } else { touched(top).min(2) };
        let steps = ((frames + job.taps - 1) * job.length + job.step_samples - 1).div_ceil(job.step_samples);
        Capacity {
            frames,
            steps,
            blocks: steps.div_ceil(job.block_steps) + 2,
            runs: gates * touched(0),
            slots: gates * ((0..top).map(touched).sum::<usize>() + open),
            outputs: gates * (frames as u64).div_ceil(job.frames) as usize,
            depth: 1,
            lend_from: (steps * job.step_bytes / 4).min(1 << 24),
        }
    }
}
