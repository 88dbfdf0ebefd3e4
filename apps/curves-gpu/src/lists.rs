//! The launches of `c/lists.c`, each with buffers of the sizes that it needs.
#![allow(unsafe_code)]

use crate::launch::{Argument, Launcher};
use crate::source::Module::Lists;
use crate::tuning::SCAN_RUN;
use crate::{Error, Result};
use isofold_curves_core::{MAX_POINTS, MINUS, Windows};
use isofold_drivers::Buffer;
use isofold_gpu::Engine;
use std::ops::Range;

/// A bucket takes two full additions, each 1.4 of those that fill it, and its share of the scan and the cuts.
const BUCKET_COST: usize = 3;

/// Signed indices in the order of their keys, as `c/shares.h` describes. Only this module makes one, so its starts
/// rise and lie within its entries.
pub(crate) struct List {
    entries: Buffer,
    starts: Buffer,
    keys: usize,
    /// No fewer than the entries in use.
    most: usize,
}

impl List {
    pub fn upload(engine: &Engine, entries: &[u32], starts: &[u32]) -> Result<List> {
        assert!(starts.is_sorted() && starts.len() > 1 && starts[starts.len() - 1] as usize == entries.len());
        let upload = |limbs: &[u32]| engine.upload(bytemuck::cast_slice(limbs));
        Ok(List {
            entries: upload(entries)?,
            starts: upload(starts)?,
            keys: starts.len() - 1,
            most: entries.len(),
        })
    }

    /// Its entries and starts, and how many keys and at most how many entries those have.
    pub fn parts(&self) -> (&Buffer, &Buffer, usize, usize) {
        (&self.entries, &self.starts, self.keys, self.most)
    }
}

impl Launcher {
    /// The list of some points under no bitmap, one, or the difference of two.
    pub fn expand(&mut self, bitmaps: &[Buffer], points: &Range<usize>) -> Result<List> {
        assert!(
            points.start.is_multiple_of(8) && bitmaps.iter().all(|bits| bits.len() >= points.end.div_ceil(8))
        );
        let list =
            List { entries: self.limbs(points.len())?, starts: self.zeroed(2)?, keys: 1, most: points.len() };
        let [bits, reference] = [0, 1].map(|given| bitmaps.get(given).unwrap_or(&list.starts));
        let arguments: [&dyn Argument; 7] =
            [bits, reference, &bitmaps.len(), &points.start, &points.len(), &list.entries, &list.starts];
        // SAFETY: each bitmap that is given has a bit for every point, and the list has room for them all.
        unsafe { self.launch(Lists, "expand", points.len().div_ceil(8), &arguments)? };
        Ok(list)
    }

    /// The list of the first `room` indices of a buffer, or as many as `count` says in so many limbs.
    pub fn admit(
        &mut self,
        choice: usize,
        indices: &Buffer,
        room: usize,
        count: Option<(&Buffer, usize)>,
        points: usize,
    ) -> Result<List> {
        let (list, status) =
            (List { entries: indices.clone(), starts: self.limbs(2)?, keys: 1, most: room }, self.zeroed(4)?);
        let (count, limbs) = count.unwrap_or((indices, 0));
        assert!(room <= MAX_POINTS && indices.len() >= 4 * room && count.len() >= 4 * limbs);
        // SAFETY: the sizes were just checked, and the kernel uses no count that is above `room`.
        unsafe {
            self.launch(
                Lists,
                "admit",
                room.max(1),
                &[indices, &room, count, &limbs, &points, &list.starts, &status],
            )?
        };
        let [bad, _, low, high] = self.read(&status, 0)?;
        let count = u64::from(high) << 32 | u64::from(low);
        if count > room as u64 {
            return Err(Error::Count { choice, count, room });
        }
        if bad != 0 {
            let place = !bad as usize;
            return Err(Error::Index {
                choice,
                place,
                index: (self.read::<1>(indices, place)?[0] & !MINUS) as usize,
            });
        }
        Ok(List { most: count as usize, ..list })
    }

    /// Some scalars in Montgomery form, as plain numbers in a buffer of their own.
    pub fn leave_montgomery(&mut self, scalars: &Buffer, some: &Range<usize>) -> Result<Buffer> {
        assert!(scalars.len() >= 32 * some.end);
        let (order, modulus, plain) =
            (&self.group.constants().order, self.limbs(10)?, self.limbs(8 * some.len())?);
        self.queue.write(
            &modulus,
            0,
            bytemuck::cast_slice(&[&order.p[..], &[order.minus_inverse]].concat()),
        )?;
        // SAFETY: both buffers hold these scalars, and `modulus` its nine limbs.
        unsafe {
            self.launch(
                Lists,
                "leave_montgomery",
                some.len(),
                &[scalars, &some.start, &some.len(), &modulus, &plain],
            )?
        };
        Ok(plain)
    }

    /// The list whose keys are the buckets of each window. The points' scalars start at `first`.
    pub fn sort(&mut self, scalars: &Buffer, first: usize, points: &Range<usize>) -> Result<(List, Windows)> {
        let (count, bits, each) = (points.len(), self.zeroed(1)?, self.tuning.group_threads);
        assert!(scalars.len() >= 32 * (first + count));
        // SAFETY: the buffer holds these scalars.
        unsafe {
            self.launch(
                Lists,
                "longest",
                (8 * count).min(8 * self.tuning.units * each),
                &[scalars, &first, &count, &bits],
            )?
        };
        let windows = Windows::cheapest(
            count,
            self.read::<1>(&bits, 0)?[0] as usize,
            BUCKET_COST,
            self.tuning.widest_window,
        );
        let (buckets, keys, most) =
            (windows.buckets(), windows.count * windows.buckets(), windows.count * count);
        assert!(most <= MAX_POINTS);
        let list = List { entries: self.limbs(most)?, starts: self.limbs(keys + 1)?, keys, most };
        let scanners = keys.div_ceil(SCAN_RUN);
        let (cursors, totals) = (self.zeroed(keys)?, self.limbs(scanners.div_ceil(each))?);
        for placing in [false, true] {
            let arguments: [&dyn Argument; 10] = [
                scalars,
                &first,
                &points.start,
                &count,
                &windows.count,
                &windows.span,
                &buckets,
                &placing,
                &cursors,
                &list.entries,
            ];
            // SAFETY: no digit exceeds `buckets`, so each has a cursor, and the list has room for every digit.
            unsafe { self.launch(Lists, "sort", windows.count * count.next_multiple_of(each), &arguments)? };
            if !placing {
                // SAFETY: there is a count for each key, a total for each group, and one more start than keys.
                unsafe {
                    self.launch(Lists, "total_counts", scanners, &[&cursors, &keys, &totals])?;
                    self.launch(Lists, "start_keys", scanners, &[&cursors, &keys, &totals, &list.starts])?;
                }
            }
        }
        Ok((list, windows))
    }
}
