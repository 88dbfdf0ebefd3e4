//! Memory for fields. A size goes in, and a room comes out: one that an earlier job has left, if any is large enough.

use crate::Error;
use memmap2::MmapMut;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

/// The most bytes that are kept between jobs, and the most rooms.
const MOST_BYTES: usize = 512 << 20;
const MOST_ROOMS: usize = 64;

/// The rooms that no job is using, the smallest first. They hold whatever was last in them.
#[derive(Debug, Default)]
pub(super) struct Spares(Mutex<Vec<MmapMut>>);

/// A child of `fork` may find a lock held for ever, and must then do without.
fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    (0..100).find_map(|_| mutex.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
}

impl Spares {
    /// Those of all the process's stencils. They are freed with the last one.
    pub fn shared() -> Arc<Spares> {
        static SHARED: Mutex<Weak<Spares>> = Mutex::new(Weak::new());
        let Some(mut shared) = try_lock(&SHARED) else { return Arc::default() };
        let spares = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&spares);
        spares
    }

    /// At least this many bytes, aligned to a page.
    pub fn take(&self, bytes: usize) -> Result<MmapMut, Error> {
        let spare = try_lock(&self.0).and_then(|mut rooms| {
            // If none is large enough, the new room replaces one.
            let last = rooms.len().checked_sub(1)?;
            let best = rooms.partition_point(|room| room.len() < bytes).min(last);
            Some(rooms.remove(best))
        });
        if let Some(room) = spare.filter(|room| room.len() >= bytes) {
            return Ok(room);
        }
        // Pages that are never touched cost nothing, and let slightly larger jobs fit.
        let size = bytes.next_multiple_of(bytes.next_power_of_two().div_ceil(8));
        let room = MmapMut::map_anon(size).map_err(|_| Error::Memory { bytes })?;
        // Without huge pages it is only slower.
        #[cfg(target_os = "linux")]
        let _ = room.advise(memmap2::Advice::HugePage);
        Ok(room)
    }

    pub fn give(&self, room: MmapMut) {
        if let Some(mut rooms) = try_lock(&self.0)
            && rooms.len() < MOST_ROOMS
            && rooms.iter().map(|room| room.len()).sum::<usize>() + room.len() <= MOST_BYTES
        {
            let place = rooms.partition_point(|other| other.len() < room.len());
            rooms.insert(place, room);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rooms_are_reused_and_only_grow() {
        let spares = Spares::default();
        let mut room = spares.take(10_000).unwrap();
        room[0] = 7;
        spares.give(room);
        let room = spares.take(600).unwrap();
        assert_eq!(room[0], 7);
        spares.give(room);
        spares.give(spares.take(50_000).unwrap());
        assert!(matches!(&try_lock(&spares.0).unwrap()[..], [room] if room.len() >= 50_000));
    }

    #[test]
    fn what_is_kept_is_bounded() {
        for (bytes, kept) in [(100, MOST_ROOMS), (MOST_BYTES / 4, 4)] {
            let spares = Spares::default();
            let rooms: Vec<MmapMut> = (0..kept + 2).map(|_| spares.take(bytes).unwrap()).collect();
            rooms.into_iter().for_each(|room| spares.give(room));
            assert_eq!(try_lock(&spares.0).unwrap().len(), kept);
        }
    }
}
