//! Samples go in; their exact totals, and their histogram, come out.
//!
//! The samples are cut into chunks, and whoever first wants a chunk tallies it. So those of a batch's last block are
//! tallied just before their frames are transformed, and come from memory only once.

use super::decode::Pattern;
use super::loops::Loops;
use crate::Encoding;
use crate::backend::{Batch, Job, LOST, Tally, Totals};
use crate::unfused::number;
use fearless_simd::{Bytes, Simd, SimdBase};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The bytes of a chunk, or else one step.
const CHUNK: usize = 1 << 15;

/// What lasts from batch to batch.
pub(super) struct Tallier {
    pattern: Option<Pattern>,
    /// As many sets of counts as have been in use at once. Each polarisation has two tables, so that a value
    /// which repeats does not wait for its own count.
    counts: Mutex<Vec<Vec<u64>>>,
}

impl Tallier {
    pub fn new(job: &Job) -> Tallier {
        Tallier { pattern: job.baselines.then(|| Pattern::dense(job.encoding, 0)), counts: Mutex::default() }
    }

    fn counts(&self) -> MutexGuard<'_, Vec<Vec<u64>>> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn histogram(&self, job: &Job) -> Vec<u64> {
        let (bins, mut histogram) = (job.bins(), vec![0; job.polarisations * job.bins()]);
        for (at, count) in self.counts().iter().flat_map(|counts| counts.iter().enumerate()) {
            histogram[at / (2 * bins) * bins + at % bins] += count;
        }
        histogram
    }
}

/// A [`Tally`] that is under way.
pub(super) struct Chunks<'a> {
    job: &'a Job,
    tallier: &'a Tallier,
    loops: &'a dyn Loops,
    batch: Batch<'a>,
    samples: Range<usize>,
    /// The samples of a chunk.
    size: usize,
    claimed: Vec<AtomicBool>,
    totals: [[AtomicI64; 2]; 2],
}

impl<'a> Chunks<'a> {
    pub fn new(
        job: &'a Job,
        tallier: &'a Tallier,
        loops: &'a dyn Loops,
        batch: Batch<'a>,
        tally: &Tally,
    ) -> Self {
        let (samples, size) = (tally.samples.clone(), (CHUNK / job.step_bytes).max(1) * job.step_samples);
        let claimed =
            (samples.start / size..samples.end.div_ceil(size)).map(|_| AtomicBool::new(false)).collect();
        Chunks { job, tallier, loops, batch, samples, size, claimed, totals: Default::default() }
    }

    /// The chunks that hold any of these samples, and that nobody has begun.
    pub fn of(&self, samples: Range<usize>) -> impl Iterator<Item = usize> {
        let (start, end) = (samples.start.max(self.samples.start), samples.end.min(self.samples.end));
        let chunks = if start < end { start / self.size..end.div_ceil(self.size) } else { 0..0 };
        chunks.filter(|&chunk| !self.flag(chunk).load(Relaxed))
    }

    fn flag(&self, chunk: usize) -> &AtomicBool {
        &self.claimed[chunk - self.samples.start / self.size]
    }

    /// Tallies a chunk, unless somebody else has begun it.
    pub fn tally(&self, chunk: usize) {
        if self.flag(chunk).swap(true, Relaxed) {
            return;
        }
        let (job, bins) = (self.job, self.job.bins());
        let samples =
            self.samples.start.max(chunk * self.size)..self.samples.end.min((chunk + 1) * self.size);
        let spare = job.histogram.then(|| self.tallier.counts().pop());
        let mut counts = spare.map(|spare| spare.unwrap_or_else(|| vec![0; 2 * job.polarisations * bins]));
        if job.gated {
            self.heaps(
                samples.start / job.step_samples..samples.end / job.step_samples,
                counts.as_deref_mut(),
            );
        } else if let Some(counts) = &mut counts {
            self.plain(samples, counts);
        }
        if counts.is_some() {
            self.tallier.counts().extend(counts);
        }
    }

    fn heaps(&self, steps: Range<usize>, mut counts: Option<&mut [u64]>) {
        let (job, mut totals) = (self.job, Totals::default());
        let (heap, len) = (job.step_bytes / job.polarisations, job.step_samples * job.parts());
        for (step, &state) in
            steps.clone().zip(&self.batch.plan.states[steps]).filter(|(_, state)| **state != LOST)
        {
            for (polarisation, totals) in totals[..job.polarisations].iter_mut().enumerate() {
                let bytes = &self.batch.bytes[step * job.step_bytes + polarisation * heap..];
                if let Some(pattern) = &self.tallier.pattern {
                    totals[usize::from(state)] += self.loops.total(job.encoding, pattern, bytes, len);
                }
                if let Some(counts) = &mut counts {
                    let tables = [0, 1, 0, 1].map(|table| (2 * polarisation + table) * job.bins());
                    self.loops.count(job.encoding, bytes, len, tables, counts);
                }
            }
        }
        for (total, &more) in self.totals.as_flattened().iter().zip(totals.as_flattened()) {
            if more != 0 {
                total.fetch_add(more, Relaxed);
            }
        }
    }

    fn plain(&self, samples: Range<usize>, counts: &mut [u64]) {
        let (job, bytes) = (self.job, self.batch.bytes);
        let table = |place: usize| match (job.polarisations, job.complex) {
            (2, false) => [0, 2, 1, 3][place % 4],
            (2, true) => place % 4,
            _ => place % 2,
        } * job.bins();
        // Any four numbers from the start fill whole bytes.
        let (start, end) = (job.place(0, samples.start), job.place(0, samples.end));
        let aligned = start.next_multiple_of(4).min(end);
        for place in start..aligned {
            counts[table(place) + bin(job.encoding, number(job.encoding, bytes, place))] += 1;
        }
        let rest = &bytes[aligned * job.encoding.bits() / 8..];
        self.loops.count(job.encoding, rest, end - aligned, [0, 1, 2, 3].map(table), counts);
    }

    /// Once every chunk is done.
    pub fn totals(&self) -> Totals {
        self.totals.each_ref().map(|totals| totals.each_ref().map(|total| total.load(Relaxed)))
    }
}

/// The sum of the first `len` integers.
#[inline(always)]
pub(super) fn total<S: Simd>(
    simd: S,
    encoding: Encoding,
    pattern: &Pattern,
    bytes: &[u8],
    len: usize,
) -> i64 {
    let (size, mut total, done);
    (size, total) = (S::u8s::LEN, 0);
    if encoding == Encoding::I8 {
        done = len / size * size;
        // With 128 added to each, two bytes from each of 128 vectors fit in 16 bits.
        for bytes in bytes[..done].chunks(128 * size) {
            let mut sums = S::u16s::splat(simd, 0);
            for bytes in bytes.chunks_exact(size) {
                let pairs = S::u8s::from_slice(simd, bytes).bitcast::<S::u16s>() ^ 0x8080;
                sums += (pairs & 0xFF) + (pairs >> 8);
            }
            let sums: S::u32s = sums.bitcast();
            total += i64::from(((sums & 0xFFFF) + (sums >> 16)).reduce_sum()) - 128 * bytes.len() as i64;
        }
    } else {
        let unpacker = pattern.load(simd);
        let rows = (len / (size / 2)).min(bytes.len().saturating_sub(size) / unpacker.bytes());
        done = rows * size / 2;
        for first in (0..rows).step_by(1024) {
            let mut sums = S::i32s::splat(simd, 0);
            for row in first..rows.min(first + 1024) {
                let [even, odd] = unpacker.integers(&bytes[row * unpacker.bytes()..]);
                sums += even + odd;
            }
            total += i64::from(sums.reduce_sum());
        }
    }
    total + (done..len).map(|place| number(encoding, bytes, place) as i64).sum::<i64>()
}

#[inline(always)]
fn bin(encoding: Encoding, value: f32) -> usize {
    match encoding {
        Encoding::F32 => (i32::from(value.round_ties_even() as i8) + 128) as usize,
        _ => (value as i32 + (1 << (encoding.bits() - 1))) as usize,
    }
}

/// Counts the first `len` numbers. Each of four in turn has the table that starts at this place.
#[inline(always)]
pub(super) fn count<S: Simd>(
    _: S,
    encoding: Encoding,
    bytes: &[u8],
    len: usize,
    tables: [usize; 4],
    counts: &mut [u64],
) {
    let fours = &bytes[..len / 4 * encoding.bits() / 2];
    match encoding {
        Encoding::I8 => count_integers::<4>(fours, tables, counts),
        Encoding::I10 => count_integers::<5>(fours, tables, counts),
        Encoding::I12 => count_integers::<6>(fours, tables, counts),
        Encoding::I16 => count_integers::<8>(fours, tables, counts),
        _ => {
            for (place, float) in fours.as_chunks().0.iter().enumerate() {
                counts[tables[place % 4] + bin(Encoding::F32, f32::from_le_bytes(*float))] += 1;
            }
        }
    }
    for place in len / 4 * 4..len {
        counts[tables[place % 4] + bin(encoding, number(encoding, bytes, place))] += 1;
    }
}

/// The same for groups of four integers in so many bytes.
#[inline(always)]
fn count_integers<const BYTES: usize>(bytes: &[u8], tables: [usize; 4], counts: &mut [u64]) {
    let bits = 2 * BYTES;
    for four in bytes.as_chunks::<BYTES>().0 {
        let mut word = [0; 8];
        word[..BYTES].copy_from_slice(four);
        for at in 0..4 {
            let code = match BYTES {
                4 | 8 => u64::from_le_bytes(word) >> (at * bits),
                _ => u64::from_be_bytes(word) >> (64 - (at + 1) * bits),
            };
            counts[tables[at] + ((code as usize % (1 << bits)) ^ (1 << (bits - 1)))] += 1;
        }
    }
}
