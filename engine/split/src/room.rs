//! A size goes in; zeroed host memory that is aligned to 8 bytes comes out, or an error.

use isofold_graph::plan::Observer;
use std::io;

/// The observer is asked for room of more bytes than this.
const HEAP_BYTES: usize = 16 << 20;

/// The host has no room for a temporary.
#[derive(Debug, thiserror::Error)]
#[error("no room on the host for a temporary of {bytes} bytes: {source}")]
pub struct NoRoom {
    bytes: usize,
    source: io::Error,
}

pub(crate) type Room = Box<dyn AsMut<[u8]> + Send>;

struct Heap(Vec<u64>);

impl AsMut<[u8]> for Heap {
    fn as_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// At least this many bytes on the heap.
pub(crate) fn words(bytes: usize) -> Result<Vec<u64>, NoRoom> {
    bytemuck::try_zeroed_vec(bytes.div_ceil(8))
        .map_err(|()| NoRoom { bytes, source: io::ErrorKind::OutOfMemory.into() })
}

/// So many bytes on the heap, with no alignment.
pub(crate) fn bytes(bytes: usize) -> Result<Vec<u8>, NoRoom> {
    bytemuck::try_zeroed_vec(bytes).map_err(|()| NoRoom { bytes, source: io::ErrorKind::OutOfMemory.into() })
}

/// At least this many bytes, from the observer if they are many and it has them.
pub(crate) fn room(bytes: usize, observer: &dyn Observer) -> Result<Room, NoRoom> {
    let offered = if bytes > HEAP_BYTES { observer.scratch(bytes) } else { Ok(None) };
    match offered.map_err(|source| NoRoom { bytes, source })? {
        Some(room) => Ok(room),
        None => Ok(Box::new(Heap(words(bytes)?))),
    }
}

pub(crate) fn start_of(room: &mut Room, bytes: usize) -> &mut [u8] {
    &mut (**room).as_mut()[..bytes]
}
