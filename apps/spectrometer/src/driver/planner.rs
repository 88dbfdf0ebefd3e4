//! A number of frames goes in. A plan for the back end comes out, with a ledger of what the host adds to its answer.

use super::masks::{Masker, Masks, below};
use super::records::{Counts, Finished, Ledger};
use super::timeline::Timeline;
use super::tree::{Piece, Tree};
use crate::Heaps;
use crate::backend::{GROUP, Job, Plan, Tally};

pub(super) struct Planner {
    job: Job,
    /// The first frame that no batch has had.
    pub next_frame: u64,
    /// The first sample that no batch has tallied.
    pub tallied: u64,
    pub timeline: Timeline,
    masker: Masker,
    tree: Tree,
    pieces: Vec<Piece>,
    /// Those of the record that is under way.
    counts: Counts,
}

impl Planner {
    pub fn new(job: &Job) -> Planner {
        Planner {
            job: job.clone(),
            next_frame: 0,
            tallied: 0,
            timeline: Timeline::new(job),
            masker: Masker::default(),
            tree: Tree::new(job),
            pieces: Vec::new(),
            counts: Counts::default(),
        }
    }

    /// The step in which the next frame starts.
    pub fn first_step(&self) -> u64 {
        self.next_frame * self.job.length as u64 / self.job.step_samples as u64
    }

    pub fn note_block(&mut self, heaps: &Heaps, words: &[u8]) {
        let step = self.first_step();
        self.timeline.forget(step, step / self.job.block_steps as u64);
        self.timeline.push(heaps, words);
    }

    /// Plans the next frames, in a batch that runs from [`first_step`](Self::first_step) to the sample `end`.
    pub fn plan(&mut self, frames: usize, end: u64, plan: &mut Plan) -> Ledger {
        let (step, size) = (self.first_step(), self.job.step_samples as u64);
        plan.states.clear();
        if self.job.gated {
            plan.states.extend_from_slice(self.timeline.states(step..end / size));
        }
        plan.first_block = step / self.job.block_steps as u64;
        plan.phase = if self.job.gated { (step % self.job.block_steps as u64) as usize } else { 0 };
        plan.start = (self.next_frame * self.job.length as u64 - step * size) as usize;
        self.tallies(step * size, end, &mut plan.tallies);

        let (mut ledger, first) = (Ledger::default(), self.next_frame);
        self.pieces.clear();
        while self.next_frame < first + frames as u64 {
            let done = self.next_frame % self.job.frames;
            let count = (self.job.frames - done).min(first + frames as u64 - self.next_frame);
            self.part_of_record(first, done, count, &mut ledger);
            if done + count == self.job.frames {
                let counts = std::mem::take(&mut self.counts);
                ledger.finished.push(Finished { counts, outputs: [None; 2], idle: ledger.idle.len() });
            }
        }
        self.tree.grow(&self.pieces, plan, &mut ledger.finished);
        ledger
    }

    fn block_samples(&self) -> u64 {
        (self.job.block_steps as u64).saturating_mul(self.job.step_samples as u64)
    }

    fn tallies(&mut self, origin: u64, end: u64, tallies: &mut Vec<Tally>) {
        tallies.clear();
        while self.tallied < end && (self.job.baselines || self.job.histogram) {
            let block = self.tallied / self.block_samples();
            let block_end = (block + 1) * self.block_samples();
            let samples = (self.tallied - origin) as usize..(end.min(block_end) - origin) as usize;
            let closes = (self.job.baselines && block_end <= end).then(|| self.timeline.kept_in_block(block));
            tallies.push(Tally { samples, block, closes });
            self.tallied = end.min(block_end);
        }
    }

    /// Takes `count` frames of a record that has had `done`, in a batch that starts with the frame `first`.
    fn part_of_record(&mut self, first: u64, mut done: u64, count: u64, ledger: &mut Ledger) {
        let (n, end) = (self.job.length as u64, done + count);
        if self.job.gated && !self.job.whole_frames {
            let start = self.counted_from();
            self.count(self.timeline.kept_in(start..start + count * n));
            self.saturations(count, |_, _| true);
        }
        while done < end {
            let frames = (GROUP as u64 - done % GROUP as u64).min(end - done);
            let masks = self.masks(frames as usize, ledger);
            if self.job.kurtosis || self.job.whole_frames || !self.job.gated {
                self.count_whole(frames, masks);
            }
            done += frames;
            self.pieces.push(Piece { first: (self.next_frame - first) as u32, end: done, masks });
            self.next_frame += frames;
        }
    }

    /// A frame counts the N samples in the middle of those that it reads. This is the first of the next frame's.
    fn counted_from(&self) -> u64 {
        self.next_frame * self.job.length as u64 + (self.job.span() - self.job.length) as u64 / 2
    }

    fn count(&mut self, kept: [u64; 2]) {
        for (samples, kept) in self.counts.samples.iter_mut().zip(kept) {
            *samples += kept * self.job.polarisations as u64;
        }
    }

    fn count_whole(&mut self, frames: u64, masks: Masks) {
        let whole = masks.whole.map(|mask| u64::from(mask.count_ones()));
        self.counts.whole = [0, 1].map(|gate| self.counts.whole[gate] + whole[gate]);
        if self.job.whole_frames || !self.job.gated {
            self.count(whole.map(|frames| frames * self.job.length as u64));
            self.saturations(frames, |gate, frame| masks.whole[gate] >> frame & 1 == 1);
        }
    }

    /// Books the heaps that start among the counted samples of the next frames, if their gate and frame count.
    #[inline]
    fn saturations(&mut self, frames: u64, counts: impl Fn(usize, u64) -> bool) {
        let (start, n) = (self.counted_from(), self.job.length as u64);
        while let Some(step) = self.timeline.saturation_before(start + frames * n) {
            let gate = usize::from(step.gate);
            if step.sample >= start && counts(gate, (step.sample - start) / n) {
                self.counts.saturated[gate] += u64::from(step.count);
            }
        }
    }

    /// Which of the next frames need a transform. The rest are noted as idle, if a baseline fills them.
    #[inline]
    fn masks(&mut self, frames: usize, ledger: &mut Ledger) -> Masks {
        let (job, all) = (&self.job, below(frames));
        if !job.gated {
            return Masks { live: [all, 0], whole: [all, 0] };
        }
        let (n, span, size) = (job.length as u64, job.span() as u64, job.step_samples as u64);
        let start = self.next_frame * n;
        let end = start + (frames as u64 - 1) * n + span;
        let states = self.timeline.states(start / size..(end - 1) / size + 1);
        let mut masks = self.masker.masks(job, states, (start % size) as usize, frames);
        if job.whole_frames {
            masks.live = masks.whole;
        } else if job.baselines && job.weighted() {
            // A weighted constant reaches every channel, so only frames from before the gate's first sample are empty.
            let empty =
                |first_kept: u64| (first_kept.saturating_sub(start + span - n) / n).min(frames as u64);
            masks.live = self.timeline.first_kept.map(|first| all & !below(empty(first) as usize));
        } else if job.baselines {
            self.idle(frames, &mut masks, ledger);
        }
        masks
    }

    #[inline]
    fn idle(&self, frames: usize, masks: &mut Masks, ledger: &mut Ledger) {
        let (n, size) = (self.job.length as u64, self.block_samples());
        let mut at = 0;
        while at < frames {
            let start = (self.next_frame + at as u64) * n;
            let (block, room, left) = (start / size, size - start % size, (frames - at) as u64);
            let count = if left * n <= room { left } else { room.div_ceil(n) } as usize;
            if count as u64 * n > room {
                // The last of them runs into the next block, whose baseline may differ.
                for (live, kept) in masks.live.iter_mut().zip(self.timeline.kept_in_block(block)) {
                    *live |= u32::from(kept > 0) << (at + count - 1);
                }
            }
            ledger.note_idle(
                block,
                masks.live.map(|live| u64::from((!live >> at & below(count)).count_ones())),
            );
            at += count;
        }
    }
}
