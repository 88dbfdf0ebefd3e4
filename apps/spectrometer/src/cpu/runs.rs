//! A batch's runs go in, and their frames are transformed and added: a run to a thread, or all threads together.

use super::detect::Terms;
use super::fill::Frame;
use super::sums::{Sum, share};
use super::tally::Chunks;
use super::{Kernels, Transform};
use crate::backend::{Baselines, Batch, GROUP, Job, Run};
use isofold_cpu::Cpu;
use isofold_fft_cpu::{Buffer, Options, Panel, Part, Passes, Plan, Source};
use std::ops::Range;

/// The fewest samples that are worth a task.
const TASK: usize = 1 << 15;

/// The least distance at which later frames are prefetched, in bytes: more than is tallied at once.
const FAR: usize = 1 << 16;

/// The bytes of a frame's work beyond which threads always share frames.
const PRIVATE: usize = 5 << 19;

/// The bytes of work that each thread brings to a round of shared frames.
const ROUND: usize = 1 << 21;

/// How threads share frames. A round takes a few frames from each of a few runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounds {
    pub runs: usize,
    pub frames: usize,
    /// Whether there is no room for a frame in each thread.
    always: bool,
}

impl Rounds {
    pub fn new(job: &Job, threads: usize, passes: &Passes<f32>) -> Rounds {
        let frame = job.polarisations * passes.work_len() * size_of::<f32>();
        let sum = job.sum_len() * size_of::<f32>();
        let frames = ((threads * ROUND).min(job.memory / 4) / frame).max(1);
        let runs = (2 * threads).div_ceil(passes.parts()).min(frames).min(job.memory / 8 / sum).max(1);
        let always = frame > PRIVATE || threads * (frame + sum) > job.memory / 3;
        Rounds { runs, frames, always }
    }
}

/// The work of one batch.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub kernels: &'a Kernels,
    pub batch: Batch<'a>,
    pub baselines: &'a Baselines,
    /// The tally that is left to do.
    pub chunks: Option<&'a Chunks<'a>>,
}

impl Runner<'_> {
    /// `shared` has room for the works of a round, and for a sum of each of its runs.
    pub fn run(&self, mut sums: Vec<(&Run, Sum<'_>)>, shared: &mut [f32]) {
        let Kernels { job, cpu, transform, .. } = self.kernels;
        let frames: usize = sums.iter().map(|(run, _)| run.live.count_ones() as usize).sum();
        if let Transform::Long(passes, Some(rounds)) = transform {
            let longest = sums.iter().map(|(run, _)| run.live.count_ones() as usize).max().unwrap_or(0);
            let turns = frames.div_ceil(cpu.threads()).next_multiple_of(longest.max(1));
            if rounds.always || 5 * frames < 3 * turns * cpu.threads() {
                return sums
                    .chunks_mut(rounds.runs)
                    .for_each(|sums| self.together(passes, *rounds, sums, shared));
            }
        }
        let each = (TASK * sums.len()).div_ceil((frames * job.length).max(1)).max(1);
        share(cpu, sums.chunks_mut(each), |sums| {
            let spares = usize::from(sums.iter().any(|(_, sum)| sum.slot.is_none()));
            let mut spare = Buffer::lent(spares * self.kernels.slot_len());
            for (run, Sum { slot, fresh, output }) in sums {
                let sum = slot.as_deref_mut().unwrap_or(&mut spare);
                if *fresh {
                    sum.fill(0.0);
                }
                match transform {
                    Transform::Long(passes, _) => self.alone(passes, run, sum),
                    Transform::Short(plan) => self.short(plan, run, sum),
                }
                self.kernels.hand_over(None, sum, output.as_deref_mut());
            }
        });
    }

    /// The chunks of these frames that have yet to be tallied.
    fn untallied(&self, frames: Range<usize>) -> impl Iterator<Item = usize> {
        let (job, start) = (&self.kernels.job, self.batch.plan.start);
        let samples = start + frames.start * job.length..start + (frames.end + job.taps - 1) * job.length;
        self.chunks.into_iter().flat_map(move |chunks| chunks.of(samples.clone()))
    }

    fn tally(&self, chunk: usize) {
        self.chunks.inspect(|chunks| chunks.tally(chunk));
    }

    fn fill(&self, run: &Run, number: usize, polarisation: usize, mut panel: Panel<'_, f32>) {
        let (Kernels { job, loops, formats, weights, .. }, Runner { batch, baselines, .. }) =
            (self.kernels, *self);
        let (format, weights) = (&formats[polarisation], weights.as_ref());
        let frame = Frame { job, batch, baselines, format, weights, polarisation, gate: run.gate, number };
        if weights.is_some() {
            loops.fill_weighted(&frame, panel);
        } else if !loops.fill_regular(&frame, &mut panel) {
            loops.fill(&frame, panel);
        }
    }

    fn detect(&self, parts: &[Part<'_, f32>], whole: bool, sum: &mut [f32]) {
        let Kernels { job, loops, part_len, .. } = self.kernels;
        let kurtosis = (job.kurtosis && whole).then(|| job.kurtosis_scale());
        loops.detect(&Terms { parts, len: *part_len, cross: job.cross, kurtosis }, sum);
    }

    /// Adds a part of a frame, from the works of its polarisations. `next` is the same for the next call.
    fn add_part(
        &self,
        passes: &Passes<f32>,
        (works, part): (&[f32], usize),
        next: (&[f32], usize),
        whole: bool,
        [rooms, sum]: [&mut [f32]; 2],
    ) {
        let ((x, y), (x_room, y_room)) =
            (works.split_at(passes.work_len()), rooms.split_at_mut(2 * passes.part_len()));
        let x = passes.part(x, part, x_room, Some(if y.is_empty() { next } else { (y, part) }));
        match y.is_empty() {
            true => self.detect(&[x], whole, sum),
            false => self.detect(&[x, passes.part(y, part, y_room, Some(next))], whole, sum),
        }
    }

    /// Adds a run on this thread.
    fn alone(&self, passes: &Passes<f32>, run: &Run, sum: &mut [f32]) {
        let polarisations = self.kernels.job.polarisations;
        let mut room = Buffer::lent(polarisations * (passes.work_len() + 2 * passes.part_len()));
        let (works, rooms) = room.split_at_mut(polarisations * passes.work_len());
        let (job, mut tallied) = (&self.kernels.job, 0);
        let [start, frame_bytes] =
            [self.batch.plan.start, job.length].map(|samples| job.bytes_of(samples as u64) as usize);
        for (frame, whole) in run.frames() {
            if frame >= tallied {
                tallied = frame + TASK.div_ceil(job.length);
                self.untallied(frame..tallied).for_each(|chunk| self.tally(chunk));
            }
            let later = start + frame * frame_bytes + frame_bytes.max(FAR);
            let later = self.batch.bytes.get(later..later + frame_bytes).unwrap_or_default();
            passes.begin(
                None,
                works,
                &|polarisation, panel| self.fill(run, frame, polarisation, panel),
                later,
            );
            for (part, sum) in sum.chunks_mut(self.kernels.piece_len()).enumerate() {
                self.add_part(passes, (works, part), (works, part + 1), whole, [rooms, sum]);
            }
        }
    }

    /// Adds a few runs on all the threads. In each round they share the panels of its frames, and then the parts.
    fn together(
        &self,
        passes: &Passes<f32>,
        rounds: Rounds,
        sums: &mut [(&Run, Sum<'_>)],
        shared: &mut [f32],
    ) {
        let (Kernels { job, cpu, .. }, piece) = (self.kernels, self.kernels.piece_len());
        let frame_len = job.polarisations * passes.work_len();
        let (works, spares) = shared.split_at_mut(rounds.frames * frame_len);
        let mut spares = spares.chunks_exact_mut(self.kernels.slot_len());
        let each = rounds.frames / sums.len();
        let mut runs: Vec<_> = (sums.iter_mut())
            .map(|(run, Sum { slot, fresh, output })| {
                let sum = slot.as_deref_mut().or_else(|| spares.next()).expect("a spare sum for each run");
                (*run, run.frames().collect::<Vec<_>>(), sum, *fresh, output)
            })
            .collect();
        // Neighbouring parts go together where they are many, so that each can prefetch for the next.
        let wide = (passes.parts() * runs.len() / (4 * cpu.threads())).max(1);
        for round in 0..runs.iter().map(|(_, frames, ..)| frames.len().div_ceil(each)).max().unwrap_or(0) {
            let (mut transforms, mut tasks) = (Vec::new(), Vec::new());
            for (run, frames, sum, fresh, _) in &mut runs {
                let Some(frames) = frames.chunks(each).nth(round) else { continue };
                let (first, fresh) = (transforms.len(), *fresh && round == 0);
                tasks.extend(
                    sum.chunks_mut(wide * piece).enumerate().map(|(at, sum)| (at, sum, fresh, first, frames)),
                );
                transforms.extend(frames.iter().map(|&(frame, _)| (*run, frame)));
            }
            let chunks = transforms.iter().flat_map(|&(_, frame)| self.untallied(frame..frame + 1));
            self.chunks.inspect(|all| tally_all(cpu, all, chunks));
            passes.begin(
                Some(cpu),
                &mut works[..transforms.len() * frame_len],
                &|at, panel| {
                    let (run, frame) = transforms[at / job.polarisations];
                    self.fill(run, frame, at % job.polarisations, panel);
                },
                &[],
            );
            share(cpu, tasks, |(at, sum, fresh, first, frames)| {
                let mut rooms = Buffer::lent(job.polarisations * 2 * passes.part_len());
                let work = |frame: usize| &works[(first + frame) * frame_len..][..frame_len];
                for (part, sum) in (at * wide..).zip(sum.chunks_exact_mut(piece)) {
                    if fresh {
                        sum.fill(0.0);
                    }
                    for (frame, &(_, whole)) in frames.iter().enumerate() {
                        let next = if frame + 1 < frames.len() {
                            (work(frame + 1), part)
                        } else {
                            (work(0), part + 1)
                        };
                        self.add_part(passes, (work(frame), part), next, whole, [&mut rooms, sum]);
                    }
                }
            });
        }
        for (_, _, sum, _, output) in runs {
            self.kernels.hand_over(Some(cpu), sum, output.as_deref_mut());
        }
    }

    /// Adds a run of frames that are too short to fill a tile. They are filled as one, and transformed side by side.
    fn short(&self, plan: &Plan<f32>, run: &Run, sum: &mut [f32]) {
        let (Kernels { job, loops, part_len, lanes, .. }, first) = (self.kernels, run.live.trailing_zeros());
        let Some(last) = run.live.checked_ilog2() else { return };
        let (count, first) = ((last + 1 - first) as usize, (run.first + first) as usize);
        let (columns, line, rows) = (count * job.length * job.parts() / 2, 2 * job.channels(), 2 * part_len);
        // Rows may read past the last frame.
        let spectra_len = (GROUP * line + rows).next_multiple_of(2 * lanes);
        let mut room = Buffer::lent(job.polarisations * (spectra_len + rows) + spectra_len);
        let (tiles, rest) = room.split_at_mut(spectra_len);
        let (spectra, parts) = rest.split_at_mut(job.polarisations * spectra_len);
        for (polarisation, spectra) in spectra.chunks_exact_mut(spectra_len).enumerate() {
            let tiles = &mut tiles[..2 * columns.next_multiple_of(*lanes)];
            let panel = Panel { first: 0, stride: columns, columns, rows: &[0], pitch: 2 * lanes, tiles };
            self.fill(run, first, polarisation, panel);
            loops.zip(tiles);
            plan.run(Source::Slice(&tiles[..2 * columns]), Options::default(), &mut spectra[..count * line]);
        }
        for (frame, whole) in run.frames() {
            for (spectra, part) in spectra.chunks_exact(spectra_len).zip(parts.chunks_exact_mut(rows)) {
                loops.unzip(&spectra[(frame - first) * line..], part);
            }
            let (x, y) = parts.split_at(rows);
            self.detect(&[Part::finished(x), Part::finished(y)][..job.polarisations], whole, sum);
        }
    }
}

/// Tallies these chunks on all the threads.
pub(super) fn tally_all(cpu: &Cpu, all: &Chunks<'_>, chunks: impl Iterator<Item = usize>) {
    let chunks: Vec<usize> = chunks.collect();
    share(cpu, chunks.chunks(4), |chunks| chunks.iter().for_each(|&chunk| all.tally(chunk)));
}
