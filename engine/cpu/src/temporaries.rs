//! The sizes of a run's temporaries go in, and room for each comes out, holding anything.
//!
//! The small ones share one allocation, which the next run of any plan inherits. Fresh pages would cost a short run
//! more than its arithmetic.

use crate::Error;
use isofold_graph::plan::Observer;
use std::sync::Mutex;

/// The host is asked for the room of a temporary with more bytes than this.
const HEAP_LIMIT: usize = 16 << 20;
/// The most bytes that are kept between runs.
const MOST_KEPT: usize = 64 << 20;
const LINE: usize = 64;

/// This lock is only ever tried, so a child of `fork` cannot hang on it.
static KEPT: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// The room of a large temporary.
enum Room {
    Heap(Vec<u64>),
    Host(Box<dyn AsMut<[u8]> + Send>),
}

pub(crate) struct Temporaries {
    small: Vec<u64>,
    large: Vec<Room>,
}

fn allocate(bytes: usize) -> Result<Vec<u64>, Error> {
    bytemuck::try_zeroed_vec(bytes.div_ceil(8)).map_err(|()| Error::Memory { bytes })
}

/// From one small temporary to the next. The extra line keeps tables of one size out of each other's sets of the cache.
fn pitch(bytes: usize) -> usize {
    bytes.next_multiple_of(LINE) + LINE
}

impl Temporaries {
    pub fn new(sizes: impl Iterator<Item = usize>, observer: &dyn Observer) -> Result<Temporaries, Error> {
        let (mut all, mut shared) = (Temporaries { small: Vec::new(), large: Vec::new() }, 0);
        for bytes in sizes {
            if bytes <= HEAP_LIMIT {
                shared += pitch(bytes);
            } else {
                let host = observer.scratch(bytes).map_err(Error::Scratch)?;
                all.large
                    .push(host.map_or_else(|| allocate(bytes).map(Room::Heap), |room| Ok(Room::Host(room)))?);
            }
        }
        if shared > 0 {
            all.small = KEPT.try_lock().map_or(Vec::new(), |mut kept| std::mem::take(&mut *kept));
            if 8 * all.small.len() < shared + LINE {
                all.small = allocate(shared + LINE)?;
            }
        }
        Ok(all)
    }

    /// `sizes` are those that it was made for.
    pub fn rooms(&mut self, sizes: impl Iterator<Item = usize>) -> impl Iterator<Item = &mut [u8]> {
        let (mut small, mut large): (&mut [u8], _) =
            (bytemuck::cast_slice_mut(&mut self.small), self.large.iter_mut());
        let _unaligned = small.split_off_mut(..small.as_ptr().addr().wrapping_neg() % LINE);
        sizes.map(move |bytes| {
            let room = match bytes {
                ..=HEAP_LIMIT => small.split_off_mut(..pitch(bytes)),
                _ => large.next().map(|room| match room {
                    Room::Heap(words) => bytemuck::cast_slice_mut(words),
                    Room::Host(room) => (**room).as_mut(),
                }),
            };
            &mut room.expect("a room for each")[..bytes]
        })
    }
}

impl Drop for Temporaries {
    fn drop(&mut self) {
        if (1..=MOST_KEPT / 8).contains(&self.small.len())
            && let Ok(mut kept) = KEPT.try_lock()
            && kept.len() < self.small.len()
        {
            std::mem::swap(&mut *kept, &mut self.small);
        }
    }
}
