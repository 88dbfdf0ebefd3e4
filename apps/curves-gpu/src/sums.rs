//! The launches of `c/accumulate.c` and `c/finish.c`. A list goes in; a point for each key or window comes out.
#![allow(unsafe_code)]

use crate::Result;
use crate::launch::Launcher;
use crate::lists::List;
use crate::source::Module::{Accumulate, Finish};
use isofold_curves_core::{Windows, host};
use isofold_drivers::Buffer;
use std::ops::Range;

/// A thread takes at least so many entries, since one more costs less than another level of the tree.
const LEAST_SHARE: usize = 2;
/// Up to so many sums are stored straight into host memory.
const FEW_SUMS: usize = 256;

/// Each key's sum, in the first of its slots.
pub(crate) struct Sums {
    slots: Buffer,
    starts: Buffer,
    keys: usize,
    threads: usize,
}

impl Launcher {
    fn slots(&self, count: usize) -> Result<Buffer> {
        self.limbs(count * 4 * self.group.point_words())
    }

    /// Adds up those of a list's points that are in `table`, which holds the points of `held`.
    pub fn accumulate(&mut self, table: &Buffer, held: &Range<usize>, list: &List) -> Result<Sums> {
        assert!(table.len() >= held.len() * 8 * self.group.point_words());
        let ((entries, starts, keys, most), tuning) = (list.parts(), self.tuning);
        let groups =
            most.div_ceil(LEAST_SHARE * tuning.group_threads).clamp(1, tuning.units * tuning.resident_groups);
        let threads = groups * tuning.group_threads;
        let (slots, first_keys) = (self.slots(threads + keys)?, self.limbs(threads)?);
        // SAFETY: a `List` is sound, indices outside the table are skipped, and each thread and key has its slot.
        unsafe {
            self.launch(
                Accumulate,
                "accumulate",
                threads,
                &[table, &held.start, &held.len(), entries, starts, &keys, &slots, &first_keys],
            )?;
        }
        self.merge(Sums { slots, starts: starts.clone(), keys, threads }, &first_keys)
    }

    fn merge(&mut self, sums: Sums, first_keys: &Buffer) -> Result<Sums> {
        let Sums { slots, starts, keys, threads } = &sums;
        let mut width = 1;
        while width < *threads {
            // SAFETY: it touches only the slots and first keys of threads that had a share.
            unsafe {
                self.launch(
                    Finish,
                    "merge",
                    4 * threads.div_ceil(2 * width),
                    &[slots, starts, first_keys, keys, threads, &width],
                )?
            };
            width *= self.tuning.group_threads / 2;
        }
        Ok(sums)
    }

    /// For each window, the sum of its buckets, each times its digit.
    pub fn weigh(&mut self, buckets: &Sums, windows: &Windows) -> Result<Sums> {
        let (Sums { slots, starts, keys, threads }, each) = (buckets, windows.buckets());
        assert_eq!(*keys, windows.count * each);
        // A run costs as much again for its offset, so runs are as long as leaves two groups on each multiprocessor.
        let run =
            keys.div_ceil(self.tuning.units * self.tuning.group_threads * 2).next_power_of_two().min(each);
        let (runs, new_starts) = (keys / run, self.limbs(windows.count + 1)?);
        let (new_slots, first_keys) = (self.slots(runs + windows.count)?, self.limbs(runs)?);
        // SAFETY: runs divide the windows, and each has its slot and its first key.
        unsafe {
            self.launch(
                Finish,
                "weigh",
                runs,
                &[slots, starts, keys, threads, &each, &run, &new_slots, &new_starts, &first_keys],
            )?;
        }
        self.merge(
            Sums { slots: new_slots, starts: new_starts, keys: windows.count, threads: runs },
            &first_keys,
        )
    }

    /// Waits for the sums, and gives them as affine words.
    pub fn collect(&mut self, Sums { slots, starts, keys, threads }: &Sums) -> Result<Vec<u64>> {
        let mut words = vec![0u64; keys * 2 * self.group.point_words()];
        let out =
            if *keys <= FEW_SUMS { self.gpu.result_buffer(8 * words.len())? } else { self.slots(*keys)? };
        // SAFETY: `out` has room for a point for each key.
        unsafe { self.launch(Finish, "collect", *keys, &[slots, starts, keys, threads, &out])? };
        self.queue.read(&out, 0, bytemuck::cast_slice_mut(&mut words))?;
        Ok(host::from_xyzz(self.group, &words))
    }
}
