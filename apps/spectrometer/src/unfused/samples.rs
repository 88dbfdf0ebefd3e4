//! A batch's bytes go in; gated and weighted frames, totals and counts of values come out.

use crate::Encoding;
use crate::backend::{Baselines, Batch, Job, LOST, Tally, Totals};
use std::ops::Range;

/// Calls `visit` with a step's number and state, and those of these samples that lie in it. A plain recording is
/// one step.
fn each_step(
    job: &Job,
    batch: Batch<'_>,
    mut samples: Range<usize>,
    mut visit: impl FnMut(usize, u8, Range<usize>),
) {
    if !job.gated {
        return visit(0, 0, samples);
    }
    while !samples.is_empty() {
        let step = samples.start / job.step_samples;
        let end = samples.end.min((step + 1) * job.step_samples);
        visit(step, batch.plan.states[step], samples.start..end);
        samples.start = end;
    }
}

/// Calls `visit` with each real number of one polarisation's samples in one step.
fn each_number(
    job: &Job,
    bytes: &[u8],
    polarisation: usize,
    samples: Range<usize>,
    mut visit: impl FnMut(f32),
) {
    let (first, parts) = (job.place(polarisation, samples.start), job.parts());
    let stride = if job.gated { parts } else { parts * job.polarisations };
    for sample in 0..samples.len() {
        for part in 0..parts {
            visit(number(job.encoding, bytes, first + sample * stride + part));
        }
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

/// The totals of a tally, whose samples are also counted in the histogram, if that has any bins.
pub(super) fn tally(job: &Job, batch: Batch<'_>, tally: &Tally, histogram: &mut [u64]) -> Totals {
    let (mut totals, half) = (Totals::default(), job.bins() as i64 / 2);
    each_step(job, batch, tally.samples.clone(), |_, state, samples| {
        for polarisation in (0..job.polarisations).filter(|_| state != LOST) {
            let (bins, mut total) = (&mut histogram[polarisation * job.bins()..], 0);
            if job.baselines {
                each_number(job, batch.bytes, polarisation, samples.clone(), |value| total += value as i64);
            }
            if job.histogram {
                each_number(job, batch.bytes, polarisation, samples.clone(), |value| {
                    bins[((value.round_ties_even() as i64).clamp(-half, half - 1) + half) as usize] += 1;
                });
            }
            totals[polarisation][usize::from(state)] += total;
        }
    });
    totals
}

/// Makes the frames of a batch.
pub(super) struct Framer<'a> {
    pub job: &'a Job,
    pub batch: Batch<'a>,
    pub baselines: &'a Baselines,
    pub weights: Option<&'a [f32]>,
}

impl Framer<'_> {
    /// The real numbers that are transformed for one frame of one gate and polarisation.
    pub fn fill(&self, frame: usize, gate: u8, polarisation: usize, elements: &mut [f32]) {
        let (job, complex) = (self.job, usize::from(self.job.complex));
        for tap in 0..job.taps {
            let first = self.batch.plan.start + (frame + tap) * job.length;
            let (weights, mut at) = (self.weights.map(|weights| &weights[tap * job.length..]), 0);
            let mut take = |x: f32| {
                elements[at] = match weights {
                    None => x,
                    Some(w) if tap == 0 => w[at >> complex] * x,
                    Some(w) => w[at >> complex].mul_add(x, elements[at]),
                };
                at += 1;
            };
            each_step(job, self.batch, first..first + job.length, |step, state, samples| {
                if state == gate {
                    return each_number(job, self.batch.bytes, polarisation, samples, &mut take);
                }
                let baseline = self.baselines.of(job.block_of(self.batch.plan, step));
                (0..samples.len() << complex).for_each(|_| take(baseline[polarisation][usize::from(gate)]));
            });
        }
    }
}
