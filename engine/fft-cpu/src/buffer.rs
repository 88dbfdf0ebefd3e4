//! Aligned memory, owned or borrowed from the thread.

use crate::prefetch::LINE;
use crate::tuning;
use bytemuck::Pod;
use memmap2::MmapMut;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

const HUGE_PAGE: usize = 1 << 21;

enum Storage {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

/// Numbers that start on a cache line, and lie in huge pages if they are many.
pub struct Buffer<T> {
    storage: Storage,
    start: usize,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// So many zeros.
    pub fn new(len: usize) -> Self {
        Self::try_new(len).unwrap_or_else(|| panic!("cannot allocate room for {len} numbers"))
    }

    /// The same, or `None` if there is no room. Many zeros take up memory only as they are used.
    pub fn try_new(len: usize) -> Option<Self> {
        let bytes = len * size_of::<T>();
        let mapped = || MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE).ok();
        let (storage, start) = match (bytes >= HUGE_PAGE).then(mapped).flatten() {
            Some(map) => {
                // Small pages are only slower.
                #[cfg(target_os = "linux")]
                let _ = map.advise(memmap2::Advice::HugePage);
                let start = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
                (Storage::Mapped(map), start)
            }
            None => {
                let heap = bytemuck::try_zeroed_vec::<u8>(bytes + LINE).ok()?;
                let start = heap.as_ptr().addr().wrapping_neg() % LINE;
                (Storage::Heap(heap), start)
            }
        };
        Some(Buffer { storage, start, bytes, element: PhantomData })
    }

    /// So many numbers of any value, in memory that this thread has used lately.
    pub fn lent(len: usize) -> Lent<T> {
        let bytes = len * size_of::<T>();
        let pop = |top: &Cell<Option<Box<Spare>>>| {
            let mut spare = top.take()?;
            top.set(spare.below.take());
            Some(spare)
        };
        let spare = SPARE.try_with(pop).ok().flatten().filter(|spare| spare.buffer.bytes >= bytes);
        let spare = spare.unwrap_or_else(|| Box::new(Spare { buffer: Buffer::new(bytes), below: None }));
        Lent { spare: Some(spare), bytes, element: PhantomData }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let all: &[u8] = match &self.storage {
            Storage::Heap(heap) => heap,
            Storage::Mapped(map) => map,
        };
        bytemuck::cast_slice(&all[self.start..][..self.bytes])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let all: &mut [u8] = match &mut self.storage {
            Storage::Heap(heap) => heap,
            Storage::Mapped(map) => map,
        };
        bytemuck::cast_slice_mut(&mut all[self.start..][..self.bytes])
    }
}

/// A thread's buffers are a stack, so that each depth of nested loans gets the same memory again.
struct Spare {
    buffer: Buffer<u8>,
    below: Option<Box<Spare>>,
}

thread_local! {
    static SPARE: Cell<Option<Box<Spare>>> = const { Cell::new(None) };
}

/// A buffer that goes back to its thread.
pub struct Lent<T> {
    spare: Option<Box<Spare>>,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Deref for Lent<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.spare.as_ref().map_or(&[], |spare| bytemuck::cast_slice(&spare.buffer[..self.bytes]))
    }
}

impl<T: Pod> DerefMut for Lent<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.spare.as_mut().map_or(&mut [], |spare| bytemuck::cast_slice_mut(&mut spare.buffer[..self.bytes]))
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        let Some(mut spare) = self.spare.take().filter(|spare| spare.buffer.bytes <= tuning::KEPT) else {
            return;
        };
        // A thread that is ending keeps nothing.
        let _ = SPARE.try_with(|top| {
            spare.below = top.take();
            top.set(Some(spare));
        });
    }
}
