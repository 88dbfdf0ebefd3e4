//! A batch's bytes go in; tiles of gated and weighted samples come out, for the transform's first pass.
//!
//! An *element* is a complex sample, or two real ones. Places in a polarisation are counted in real numbers.

use super::decode::{self, Format, REACH, Sieve, Unpacker};
use crate::backend::{Baselines, Batch, Job};
use crate::unfused::number;
use isofold_fft_cpu::{Buffer, LANES, Pack, Panel, prefetch_run};
use isofold_fft_order::Complex;

/// How many rows ahead of their use far-flung samples are prefetched.
pub(super) const LEAD: usize = 8;

/// The bytes of a frame beyond which that is done.
pub(super) const CACHED: usize = 1 << 17;

/// The weights of the even numbers of each tap, and of the odd ones. A vector may be read from any element.
pub(super) struct Weights {
    halves: [Buffer<f32>; 2],
    tap: usize,
}

impl Weights {
    /// With those of each tap repeated, for so many `frames` that are filled as one.
    pub fn new(job: &Job, frames: usize) -> Option<Weights> {
        let (weights, elements) = (job.weights()?, job.length * job.parts() / 2);
        let halves = [0, 1].map(|half| {
            let mut table = Buffer::new(job.taps * frames * elements + LANES);
            let taps = weights.chunks(job.length).flat_map(|tap| std::iter::repeat_n(tap, frames));
            for (table, tap) in table.chunks_exact_mut(elements).zip(taps) {
                table.iter_mut().enumerate().for_each(|(at, w)| *w = tap[(2 * at + half) / job.parts()]);
            }
            table
        });
        Some(Weights { halves, tap: frames * elements })
    }
}

/// One polarisation of a batch as one gate sees it, from the start of a frame.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub job: &'a Job,
    pub batch: Batch<'a>,
    pub baselines: &'a Baselines,
    pub format: &'a Format,
    pub weights: Option<&'a Weights>,
    pub polarisation: usize,
    pub gate: u8,
    pub number: usize,
}

impl Frame<'_> {
    fn keeps(&self, step: usize) -> bool {
        self.batch.plan.states.get(step).is_none_or(|&state| state == self.gate)
    }

    pub fn baseline(&self, step: usize) -> f32 {
        self.baselines.of(self.job.block_of(self.batch.plan, step))[self.polarisation][usize::from(self.gate)]
    }

    /// A row of so many elements from this place, one number at a time.
    #[inline(never)]
    fn slowly(&self, place: usize, elements: usize) -> [[f32; LANES]; 2] {
        let (job, mut row) = (self.job, [[0.0; LANES]; 2]);
        for at in 0..2 * elements {
            let (sample, part) = ((place + at) / job.parts(), (place + at) % job.parts());
            row[at % 2][at / 2] = match sample / job.step_samples {
                step if !self.keeps(step) => self.baseline(step),
                _ => number(job.encoding, self.batch.bytes, job.place(self.polarisation, sample) + part),
            };
        }
        row
    }
}

/// Where the rows of tiles go, and what they are weighted with.
struct Outlet<'a, V: Pack<Float = f32>, const WEIGHTED: bool> {
    simd: V::Simd,
    tiles: &'a mut [f32],
    pitch: usize,
    weights: [&'a [f32]; 2],
    first_tap: bool,
    /// The places of the next row, and of its weights.
    at: usize,
    element: usize,
}

impl<V: Pack<Float = f32>, const WEIGHTED: bool> Outlet<'_, V, WEIGHTED> {
    #[inline(always)]
    fn put(&mut self, mut x: Complex<V>) {
        let row = &mut self.tiles[self.at..self.at + 2 * V::LANES];
        if WEIGHTED {
            let even = V::load(self.simd, &self.weights[0][self.element..self.element + V::LANES]);
            let odd = V::load(self.simd, &self.weights[1][self.element..self.element + V::LANES]);
            x = if self.first_tap {
                Complex::new(even * x.re, odd * x.im)
            } else {
                let sum = V::load_row(self.simd, row);
                Complex::new(even.fma(x.re, sum.re), odd.fma(x.im, sum.im))
            };
            self.element += V::LANES;
        }
        V::store_row(x, row);
        self.at += self.pitch;
    }
}

#[inline(always)]
pub(super) fn fill<V: Pack<Float = f32>, const WEIGHTED: bool>(
    simd: V::Simd,
    frame: &Frame<'_>,
    panel: Panel<'_, f32>,
) {
    let (job, bytes, Format { patterns, sieve, step: pair_bits }) =
        (frame.job, frame.batch.bytes, frame.format);
    let Panel { first, stride, columns, rows, pitch, tiles } = panel;
    let (sieve, pair_bits, vectors) = (*sieve, *pair_bits, columns.div_ceil(V::LANES));
    let unpackers = match patterns {
        Some([whole, half]) if V::LANES > 1 => Some([whole.load(simd), half.load(simd)]),
        _ => None,
    };
    // A plain recording is one endless heap.
    let heap = if job.gated { job.step_samples * job.parts() } else { usize::MAX / 2 };
    let heap_start = if job.gated { frame.polarisation * job.step_bytes / 2 } else { 0 };
    let (row_steps, row_rest, row_bytes) = (2 * stride / heap, 2 * stride % heap, V::LANES * pair_bits / 8);
    let far = columns < stride && rows.len() * stride * pair_bits / 8 > CACHED;
    let lead = LEAD * stride * pair_bits / 8 * if job.gated { job.polarisations } else { 1 };
    let weights = frame.weights.map_or([&[][..]; 2], |weights| [&weights.halves[0], &weights.halves[1]]);
    let mut outlet =
        Outlet::<V, WEIGHTED> { simd, tiles, pitch, weights, first_tap: true, at: 0, element: 0 };
    for tap in 0..job.taps {
        let start = (frame.batch.plan.start + (frame.number + tap) * job.length) * job.parts() + 2 * first;
        let (mut step, mut within) = (start / heap, start % heap);
        let (mut block_end, mut baseline) = (0, 0.0);
        for (at, &row) in rows.iter().enumerate() {
            (outlet.at, outlet.first_tap) = (row as usize * 2 * V::LANES, tap == 0);
            if let Some(weights) = frame.weights.filter(|_| WEIGHTED) {
                outlet.element = tap * weights.tap + first + at * stride;
                for half in outlet.weights.iter().filter(|_| far) {
                    prefetch_run(half.as_ptr().wrapping_add(outlet.element + LEAD * stride), columns);
                }
            }
            // A row comes in pieces: the vectors that lie in one heap, and then one that lies in several.
            let (mut done, mut piece_step, mut piece_within) = (0, step, within);
            loop {
                let room = (heap - piece_within) / 2;
                let last = done * V::LANES + room >= columns;
                let mut count = if last { vectors - done } else { room / V::LANES };
                let bit = piece_within * pair_bits / 2;
                let from = piece_step * job.step_bytes + heap_start + bit / 8;
                if !frame.keeps(piece_step) {
                    if piece_step >= block_end {
                        let rest = (frame.batch.plan.phase + piece_step) % job.block_steps;
                        (block_end, baseline) =
                            (piece_step + job.block_steps - rest, frame.baseline(piece_step));
                    }
                    for _ in 0..count {
                        outlet.put(V::splat_row(simd, Complex::new(baseline, baseline)));
                    }
                } else if V::LANES > 1 && count > 0 {
                    if from + count * row_bytes + REACH > bytes.len() {
                        count = (bytes.len() - from).saturating_sub(REACH) / row_bytes;
                    }
                    if far {
                        prefetch_run(bytes.as_ptr().wrapping_add(from + lead), count * row_bytes);
                    }
                    let unpacker = unpackers.as_ref().map(|unpackers| &unpackers[bit % 8 / 4]);
                    unpack(&mut outlet, unpacker, sieve, (&bytes[from..], row_bytes), count);
                } else {
                    count = 0;
                }
                done += count;
                if done == vectors {
                    break;
                }
                let mut place = start + 2 * (at * stride + done * V::LANES);
                if count == 0 {
                    let [even, odd] = frame.slowly(place, V::LANES.min(columns - done * V::LANES));
                    outlet.put(Complex::new(V::load(simd, &even), V::load(simd, &odd)));
                    (done, place) = (done + 1, place + 2 * V::LANES);
                    if done == vectors {
                        break;
                    }
                }
                (piece_step, piece_within) = (place / heap, place % heap);
            }
            (step, within) = (step + row_steps, within + row_rest);
            if within >= heap {
                (step, within) = (step + 1, within - heap);
            }
        }
    }
}

/// So many rows, each from its own stretch of bytes.
#[inline(always)]
fn unpack<V: Pack<Float = f32>, const WEIGHTED: bool>(
    outlet: &mut Outlet<'_, V, WEIGHTED>,
    unpacker: Option<&Unpacker<V::Simd>>,
    sieve: Sieve,
    (bytes, row_bytes): (&[u8], usize),
    count: usize,
) {
    match unpacker {
        Some(&unpacker) if sieve == Sieve::None => {
            for row in 0..count {
                outlet.put(unpacker.floats(&bytes[row * row_bytes..row * row_bytes + 4 * V::LANES]));
            }
        }
        _ => {
            for row in 0..count {
                outlet.put(decode::any_row(outlet.simd, unpacker, sieve, &bytes[row * row_bytes..]));
            }
        }
    }
}
