//! Settings that have passed their checks go in; the sizes and tables that all back ends share come out.

use super::{GROUP, Plan};
use crate::{Encoding, Products, Settings, Window};
use isofold_fft_order::Shape;

/// What stays the same from batch to batch.
///
/// A *step* of a gated stream is one heap of each polarisation in turn. In a plain recording the polarisations
/// alternate sample by sample, and a step is the fewest samples that fill whole bytes.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub encoding: Encoding,
    pub complex: bool,
    pub polarisations: usize,
    /// Whether there are heaps, and so states.
    pub gated: bool,
    /// The samples of one polarisation in a step. In a gated stream it may be any number from 1.
    pub step_samples: usize,
    /// The bytes of a step, over all polarisations.
    pub step_bytes: usize,
    /// The steps of a block. A plain recording is one endless block.
    pub block_steps: usize,
    /// N.
    pub length: usize,
    /// M.
    pub frames: u64,
    /// The shape of N for complex samples, or of N / 2 for real ones. `None` for a length that has none.
    pub shape: Option<Shape>,
    /// 1 without a filterbank.
    pub taps: usize,
    pub window: Window,
    /// Whether the planes include Re and Im of conj(X) Y.
    pub cross: bool,
    pub kurtosis: bool,
    /// Whether frames that are not whole are dropped.
    pub whole_frames: bool,
    /// Whether blocks are totalled. If not, every baseline is 0.
    pub baselines: bool,
    pub histogram: bool,
    /// The bytes of host memory to aim for, beyond a few blocks, frames and records.
    pub memory: usize,
}

impl Job {
    pub fn new(settings: &Settings) -> isofold::Result<Job> {
        settings.check()?;
        let Settings { stream, fft_length: length, whole_frames, .. } = *settings;
        let (polarisations, complex) = (stream.polarisations, stream.complex);
        let sample_bits = stream.encoding.bits() * (1 + usize::from(complex));
        let (step_samples, block_steps) = match stream.heaps {
            Some(heaps) => {
                let count = heaps.block_bytes / (heaps.heap_bytes + 8 * heaps.side_words);
                (8 * heaps.heap_bytes / sample_bits, count / polarisations)
            }
            None => (8 >> (sample_bits * polarisations).trailing_zeros().min(3), usize::MAX),
        };
        let gated = stream.heaps.is_some();
        Ok(Job {
            encoding: stream.encoding,
            complex,
            polarisations,
            gated,
            step_samples,
            step_bytes: step_samples * sample_bits * polarisations / 8,
            block_steps,
            length,
            frames: settings.frames_per_record,
            shape: match complex {
                true => Shape::of(length),
                false => Shape::of(length / 2).filter(|_| length.is_multiple_of(2)),
            },
            taps: settings.taps,
            window: settings.window,
            cross: settings.products == Products::Stokes,
            kurtosis: settings.kurtosis,
            whole_frames,
            baselines: gated && !complex && stream.encoding != Encoding::F32 && !whole_frames,
            histogram: settings.histogram,
            memory: settings.memory,
        })
    }

    /// The real numbers in a sample.
    pub fn parts(&self) -> usize {
        1 + usize::from(self.complex)
    }

    /// The samples that a frame reads.
    pub fn span(&self) -> usize {
        self.taps * self.length
    }

    /// The whole samples of one polarisation in so many bytes of steps.
    pub fn samples_in(&self, bytes: u64) -> u64 {
        let (size, samples) = (self.step_bytes as u64, self.step_samples as u64);
        bytes / size * samples + bytes % size * samples / size
    }

    /// The bytes that hold so many samples of a plain recording.
    pub fn bytes_of(&self, samples: u64) -> u64 {
        (samples * self.step_bytes as u64).div_ceil(self.step_samples as u64)
    }

    pub fn channels(&self) -> usize {
        if self.complex { self.length } else { self.length / 2 + 1 }
    }

    /// The planes of every live frame: each polarisation's power, then perhaps Re and Im of conj(X) Y.
    pub fn power_planes(&self) -> usize {
        self.polarisations + 2 * usize::from(self.cross)
    }

    /// Those, and for kurtosis S1 and S2 of polarisation 0, then of polarisation 1.
    pub fn planes(&self) -> usize {
        self.power_planes() + 2 * self.polarisations * usize::from(self.kurtosis)
    }

    /// The floats of a sum.
    pub fn sum_len(&self) -> usize {
        self.planes() * self.channels()
    }

    /// The levels of the tree of sums, counting the runs.
    pub fn levels(&self) -> usize {
        1 + (self.frames - 1).checked_ilog(GROUP as u64).unwrap_or(0) as usize
    }

    /// The power of two by which a power is multiplied for S1 and S2, to keep its square in range.
    pub fn kurtosis_scale(&self) -> f32 {
        1.0 / (4096 * self.length.next_power_of_two() as u64) as f32
    }

    /// The histogram's bins for one polarisation, or 0. A value v is in bin `v + bins / 2`. Both parts of a complex
    /// sample count. A float is rounded, ties to even, and clamped; NaN counts as 0.
    pub fn bins(&self) -> usize {
        match self.encoding {
            _ if !self.histogram => 0,
            Encoding::F32 => 256,
            integer => 1 << integer.bits(),
        }
    }

    /// Whether frames are weighted.
    pub fn weighted(&self) -> bool {
        self.taps > 1 || self.window != Window::None
    }

    /// Computes the [`span`](Self::span) weights, if there are any. Element n of a frame is `w[n] * x[n]`, and then for
    /// each further tap t in turn, `fma(w[t N + n], x[t N + n], that)`.
    pub fn weights(&self) -> Option<Vec<f32>> {
        self.weighted().then(|| crate::weights::weights(self.window, self.taps, self.length))
    }

    /// Which of a batch's real numbers is the first part of a sample.
    pub fn place(&self, polarisation: usize, sample: usize) -> usize {
        let together = if self.gated { self.step_samples } else { 1 };
        ((sample / together * self.polarisations + polarisation) * together + sample % together)
            * self.parts()
    }

    /// The number in the stream of the block that holds a step of a batch.
    pub fn block_of(&self, plan: &Plan, step: usize) -> u64 {
        plan.first_block + ((plan.phase + step) / self.block_steps) as u64
    }
}
