//! Sizes that change the speed and never a result.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    /// What a batch keeps between its two passes, so that it stays in the second-level cache.
    pub batch_bytes: usize,
    /// The additions that are worth waking a thread for.
    pub least_task: usize,
    /// From this size a thread's share is cut again, in case another thread is held up.
    pub ample_task: usize,
    /// The points that are decoded at a time if that takes a root or a subgroup check, and otherwise.
    pub decode_task: [usize; 2],
    /// The bits of the widest window. Its buckets take 4 MB on BLS12-381 G1.
    pub widest_window: usize,
    /// Windows are filled together up to this many buckets, so that they share their last, small batches.
    pub buckets_at_once: usize,
}

impl Tuning {
    /// Seed 0 is the default. The others are awkward, so that small tests take every path.
    pub fn from_seed(seed: u64) -> Tuning {
        let pick = |choices: &[usize]| choices[seed as usize % choices.len()];
        match seed {
            0 => Tuning {
                batch_bytes: 320 << 10,
                least_task: 1024,
                ample_task: 1 << 17,
                decode_task: [16, 2048],
                widest_window: 16,
                buckets_at_once: 4096,
            },
            _ => Tuning {
                batch_bytes: pick(&[40_000, 1, 7000]),
                least_task: pick(&[50, 1]),
                ample_task: pick(&[300, 7, 64]),
                decode_task: [pick(&[9, 3]), pick(&[1, 17, 40])],
                widest_window: pick(&[16, 2, 5, 1, 3]),
                buckets_at_once: pick(&[100, 1]),
            },
        }
    }

    /// How many equal tasks so many additions are cut into.
    pub fn tasks(&self, additions: usize, threads: usize) -> usize {
        match threads {
            1 => 1,
            _ if additions >= threads * self.ample_task => {
                threads * (additions / threads / self.ample_task).min(4)
            }
            _ => (additions / self.least_task).clamp(1, threads),
        }
    }
}
