//! A job and a device go in; the sizes of batches, pieces and buffers come out. They change no result.

use crate::Encoding;
use crate::backend::{Capacity, Job};
use isofold_drivers::Info;

/// The threads of a group, except in the transform.
pub(super) const GROUP_THREADS: usize = 256;

/// A batch on the link, and one at work.
const DEPTH: usize = 2;
/// The most steps in a batch, since each has 16 bytes of fills.
const MAX_STEPS: usize = 1 << 20;
/// The sums that a batch may need beyond its share of the memory: those of a block of very long frames.
const SPARE_SUMS: usize = 10;
/// The most bytes that the host copies to pinned memory at once.
const SLICE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub capacity: Capacity,
    /// The bytes of a frame of all polarisations, between two legs.
    pub bundle_bytes: usize,
    /// How many of them scratch memory holds. `None` if the transform has one leg.
    pub bundles: Option<usize>,
    /// The numbers that a thread tallies at once.
    pub grain: usize,
    /// The grains that a group tallies.
    pub piece: usize,
    pub slice_bytes: usize,
}

impl Sizes {
    /// Any seed but 0 gives small and awkward sizes, so that tests take every path.
    pub fn new(job: &Job, legs: usize, info: &Info, seed: u64) -> Sizes {
        let largest = usize::try_from(info.max_buffer.min(info.memory / 8)).unwrap_or(usize::MAX);
        let block = if job.gated { job.block_steps * job.step_bytes } else { 0 };
        let input =
            block.max(job.memory / 6).min(if job.gated { MAX_STEPS * job.step_bytes } else { largest });
        let sums = job.memory / 3 + SPARE_SUMS * job.sum_len() * size_of::<f32>();
        let bundle_bytes = job.length * job.parts() * job.polarisations * size_of::<f32>();
        let grain = grain(job);
        let mut sizes = Sizes {
            capacity: Capacity::new(job, input.min(largest), sums.min(largest)),
            bundle_bytes,
            bundles: Some(((2 * input.max(job.memory / 4)).min(largest) / bundle_bytes).max(1)),
            grain,
            // The sum of so many numbers fits 32 bits.
            piece: (if job.encoding.bits() < 16 { 1 << 17 } else { 1 << 16 }) / grain,
            slice_bytes: (job.memory / 12).clamp(64 << 10, SLICE_BYTES),
        };
        if seed != 0 {
            let pick = |salt: u64, most: u64| 1 + (seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> salt) % most;
            let frames = pick(8, 100) as usize;
            let input = (frames * job.length).div_ceil(job.step_samples) * job.step_bytes;
            sizes.capacity = Capacity::new(job, input.min(largest), sums.min(largest));
            sizes.bundles = sizes.bundles.min(Some(pick(20, 50) as usize));
            (sizes.piece, sizes.slice_bytes) = (pick(30, 1000) as usize, 1000 + pick(40, 10_000) as usize);
        }
        sizes.bundles = sizes.bundles.filter(|_| legs > 1);
        sizes.capacity.depth = DEPTH;
        sizes
    }
}

/// The numbers in the fewest whole words, or in 16 bytes, if heaps are made of those; or else 1.
fn grain(job: &Job) -> usize {
    let numbers = match job.encoding {
        Encoding::I8 | Encoding::I10 => 16,
        Encoding::I12 | Encoding::I16 => 8,
        _ => 1,
    };
    if job.gated && (job.step_samples * job.parts()).is_multiple_of(numbers) { numbers } else { 1 }
}
