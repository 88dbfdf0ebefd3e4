//! A batch's bytes go in; gated and weighted frames, totals and counts of values come out.

use crate::Encoding;
use crate::backend::{Baselines, Batch, Job, LOST, Tally, Totals};
use std::ops::Range;

/// The most real numbers that are unpacked at once.
const PIECE: usize = 512;

/// Cuts these samples into pieces, each of which lies in one step. The step's number and state come with each.
fn pieces<'a>(
    job: &'a Job,
    states: &'a [u8],
    mut samples: Range<usize>,
) -> impl Iterator<Item = (usize, u8, Range<usize>)> {
    std::iter::from_fn(move || {
        let (start, step) = (samples.start, samples.start / job.step_samples);
        let step_end = if job.gated { (step + 1) * job.step_samples } else { usize::MAX };
        samples.start = samples.end.min(step_end).min(start + PIECE / job.parts());
        (start < samples.end).then(|| (step, states.get(step).copied().unwrap_or(0), start..samples.start))
    })
}

/// The real numbers of one polarisation, from the sample `first` on and within its piece.
#[inline(always)]
fn unpack(job: &Job, bytes: &[u8], polarisation: usize, first: usize, numbers: &mut [f32]) {
    #[inline(always)]
    fn gather(job: &Job, first: usize, numbers: &mut [f32], number: impl Fn(usize) -> f32) {
        // The other polarisation of a plain recording lies between the samples.
        let skip =
            if job.gated || job.polarisations == 1 { 0 } else { usize::MAX << usize::from(job.complex) };
        numbers.iter_mut().enumerate().for_each(|(at, to)| *to = number(first + at + (at & skip)));
    }
    let first = job.place(polarisation, first);
    // Each loop is compiled for its own encoding.
    match job.encoding {
        Encoding::I8 => gather(job, first, numbers, |at| number(Encoding::I8, bytes, at)),
        Encoding::I10 => gather(job, first, numbers, |at| number(Encoding::I10, bytes, at)),
        Encoding::I12 => gather(job, first, numbers, |at| number(Encoding::I12, bytes, at)),
        Encoding::I16 => gather(job, first, numbers, |at| number(Encoding::I16, bytes, at)),
        _ => gather(job, first, numbers, |at| number(Encoding::F32, bytes, at)),
    }
}

/// One of the real numbers in `bytes`.
#[inline(always)]
pub(crate) fn number(encoding: Encoding, bytes: &[u8], place: usize) -> f32 {
    let packed = |bits: usize| {
        let (at, skipped) = (place * bits / 8, place * bits % 8);
        f32::from(i16::from_be_bytes([bytes[at], bytes[at + 1]]) << skipped >> (16 - bits))
    };
    match encoding {
        Encoding::I8 => f32::from(bytes[place] as i8),
        Encoding::I10 => packed(10),
        Encoding::I12 => packed(12),
        Encoding::I16 => f32::from(i16::from_le_bytes(bytes.as_chunks().0[place])),
        _ => f32::from_le_bytes(bytes.as_chunks().0[place]),
    }
}

/// The totals of a tally, whose samples are also counted in the histogram, if the job has one.
#[inline(always)]
pub(super) fn tally(job: &Job, batch: Batch<'_>, tally: &Tally, histogram: &mut [u64]) -> Totals {
    let (mut totals, bins, mut room) = (Totals::default(), job.bins() as i32, [0.0; PIECE]);
    for (_, state, samples) in pieces(job, &batch.plan.states, tally.samples.clone()) {
        for polarisation in (0..job.polarisations).filter(|_| state != LOST) {
            let numbers = &mut room[..samples.len() * job.parts()];
            unpack(job, batch.bytes, polarisation, samples.start, numbers);
            if job.baselines {
                // Each partial sum is a whole number of at most 2^24, and so is exact in any order.
                let mut lanes = [0.0; 16];
                for row in numbers.chunks(lanes.len()) {
                    lanes.iter_mut().zip(row).for_each(|(lane, number)| *lane += number);
                }
                totals[polarisation][usize::from(state)] += lanes.iter().sum::<f32>() as i64;
            }
            for number in numbers.iter().filter(|_| job.histogram) {
                let bin = (number.round_ties_even() as i32).clamp(-bins / 2, bins / 2 - 1) + bins / 2;
                histogram[polarisation * bins as usize + bin as usize] += 1;
            }
        }
    }
    totals
}

/// Makes the frames of a batch.
pub(super) struct Framer<'a> {
    pub job: &'a Job,
    pub batch: Batch<'a>,
    pub baselines: &'a Baselines,
    /// One for each real number that a frame reads.
    pub weights: Option<&'a [f32]>,
}

impl Framer<'_> {
    /// The real numbers that are transformed for one frame of one gate and polarisation.
    #[inline(always)]
    pub fn fill(&self, frame: usize, gate: u8, polarisation: usize, elements: &mut [f32]) {
        let (job, plan, mut room) = (self.job, self.batch.plan, [0.0; PIECE]);
        for tap in 0..job.taps {
            let first = plan.start + (frame + tap) * job.length;
            for (step, state, samples) in pieces(job, &plan.states, first..first + job.length) {
                let (at, x) =
                    ((samples.start - first) * job.parts(), &mut room[..samples.len() * job.parts()]);
                if state == gate {
                    unpack(job, self.batch.bytes, polarisation, samples.start, x);
                } else {
                    x.fill(self.baselines.of(job.block_of(plan, step))[polarisation][usize::from(gate)]);
                }
                let Some(weights) = self.weights else {
                    elements[at..][..x.len()].copy_from_slice(x);
                    continue;
                };
                let weights = &weights[tap * elements.len() + at..];
                for ((y, w), x) in elements[at..].iter_mut().zip(weights).zip(x) {
                    *y = if tap == 0 { w * *x } else { w.mul_add(*x, *y) };
                }
            }
        }
    }
}
