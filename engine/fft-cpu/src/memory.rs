//! Aligned buffers, prefetching, and rectangles of an array that several threads write.

#![allow(unsafe_code)]

use crate::tuning;
use bytemuck::Pod;
use memmap2::MmapMut;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{mem, slice};

pub(crate) const LINE: usize = 64;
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
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        let buffer = spare.filter(|spare| spare.len() >= bytes).unwrap_or_else(|| Buffer::new(bytes));
        Lent { buffer: Some(buffer), bytes, element: PhantomData }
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

thread_local! {
    /// A stack, so that each depth of nested loans gets the same memory again.
    static SPARE: RefCell<Vec<Buffer<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A buffer that goes back to its thread.
pub struct Lent<T> {
    buffer: Option<Buffer<u8>>,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Deref for Lent<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.buffer.as_ref().map_or(&[], |buffer| bytemuck::cast_slice(&buffer[..self.bytes]))
    }
}

impl<T: Pod> DerefMut for Lent<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.buffer.as_mut().map_or(&mut [], |buffer| bytemuck::cast_slice_mut(&mut buffer[..self.bytes]))
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        let kept = mem::take(&mut self.buffer).filter(|buffer| buffer.bytes <= tuning::KEPT);
        // A thread that is ending keeps nothing.
        let _ = SPARE.try_with(|spare| spare.borrow_mut().extend(kept));
    }
}

/// Asks for the cache line at any address to be brought to the second-level cache.
#[inline(always)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault, and changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for the cache lines of so many elements, at any address.
#[inline(always)]
pub fn prefetch_run<T>(start: *const T, len: usize) {
    let (mut line, end) = (start.addr() / LINE * LINE, start.wrapping_add(len).addr());
    while line < end {
        prefetch(std::ptr::without_provenance(line));
        line += LINE;
    }
}

/// Evenly spaced runs of memory that are needed next. The butterflies ask for them a few at a time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ahead {
    address: usize,
    stride: usize,
    lines: usize,
    runs: usize,
}

impl Ahead {
    /// `runs` of `len` elements, `stride` apart, from the start of `data`.
    pub fn new<T>(data: *const T, len: usize, stride: usize, runs: usize) -> Ahead {
        let lines = (len * size_of::<T>()).div_ceil(LINE);
        Ahead { address: data.addr(), stride: stride * size_of::<T>(), lines, runs }
    }

    /// `len` consecutive elements.
    pub fn stretch<T>(data: *const T, len: usize) -> Ahead {
        let run = 8 * LINE / size_of::<T>();
        Ahead::new(data, run, run, len.div_ceil(run))
    }

    /// The runs to ask for at each of so many steps.
    #[inline(always)]
    pub fn pace(&self, steps: usize) -> usize {
        if self.runs == 0 { 0 } else { self.runs.div_ceil(steps) }
    }

    #[inline(always)]
    pub fn ask(&mut self, runs: usize) {
        for _ in 0..runs.min(self.runs) {
            for line in 0..self.lines {
                prefetch(std::ptr::without_provenance(self.address + line * LINE));
            }
            (self.address, self.runs) = (self.address + self.stride, self.runs - 1);
        }
    }
}

/// Where a rectangle lies in an array: `rows` runs of `len` elements, `stride` apart.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    /// The first element.
    pub start: usize,
    /// The elements of a row.
    pub len: usize,
    /// The elements from one row to the next.
    pub stride: usize,
    /// How many rows.
    pub rows: usize,
}

impl Area {
    pub(crate) fn run(start: usize, len: usize) -> Area {
        Area { start, len, stride: len, rows: 1 }
    }

    /// Of the floats, where this is of complex numbers.
    pub(crate) fn doubled(self) -> Area {
        Area { start: 2 * self.start, len: 2 * self.len, stride: 2 * self.stride, rows: self.rows }
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.stride.saturating_mul(self.rows - 1).saturating_add(self.start).saturating_add(self.len)
    }

    fn check(&self, len: usize) {
        assert!(self.rows > 0 && self.end() <= len);
    }
}

/// A rectangle to read.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    data: *const T,
    area: Area,
    life: PhantomData<&'a [T]>,
}

impl<'a, T> View<'a, T> {
    pub fn new(data: &'a [T], area: Area) -> Self {
        area.check(data.len());
        View { data: data.as_ptr(), area, life: PhantomData }
    }

    #[inline(always)]
    pub fn area(&self) -> Area {
        self.area
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        assert!(row < self.area.rows);
        // SAFETY: the area was checked against the array, and nothing writes it during `'a`.
        unsafe {
            slice::from_raw_parts(self.data.add(self.area.start + row * self.area.stride), self.area.len)
        }
    }
}

/// A rectangle to write.
pub struct Grid<'a, T> {
    data: *mut T,
    area: Area,
    life: PhantomData<&'a mut [T]>,
}

impl<'a, T> Grid<'a, T> {
    pub fn new(data: &'a mut [T], area: Area) -> Self {
        area.check(data.len());
        Grid { data: data.as_mut_ptr(), area, life: PhantomData }
    }

    #[inline(always)]
    pub fn area(&self) -> Area {
        self.area
    }

    pub fn view(&self) -> View<'_, T> {
        View { data: self.data, area: self.area, life: PhantomData }
    }

    /// Where a row starts, or would.
    #[inline(always)]
    pub fn address(&self, row: usize) -> *const T {
        self.data.wrapping_add(self.area.start + row * self.area.stride)
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        assert!(row < self.area.rows);
        // SAFETY: the area was checked against the array, and this grid alone reaches it.
        unsafe { slice::from_raw_parts_mut(self.address(row).cast_mut(), self.area.len) }
    }
}

/// An array of which tasks take rectangles.
pub struct Shared<'a, T> {
    data: *mut T,
    len: usize,
    life: PhantomData<&'a mut [T]>,
}

// SAFETY: each element is reached by one thread at a time, as `grid` demands.
unsafe impl<T: Send> Sync for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub fn new(data: &'a mut [T]) -> Self {
        Shared { data: data.as_mut_ptr(), len: data.len(), life: PhantomData }
    }

    /// # Safety
    /// No other grid that overlaps it may be in use while it is.
    pub unsafe fn grid(&self, area: Area) -> Grid<'_, T> {
        area.check(self.len);
        Grid { data: self.data, area, life: PhantomData }
    }
}

/// The rows of an area, such as the same row of several tiles. Its bounds are checked once, and not for each.
#[inline(always)]
pub fn across<T>(tiles: &[T], area: Area) -> impl Iterator<Item = &[T]> {
    assert!(area.rows == 0 || area.end() <= tiles.len());
    // SAFETY: the area lies within `tiles`.
    (0..area.rows).map(move |at| unsafe {
        slice::from_raw_parts(tiles.as_ptr().add(area.start + at * area.stride), area.len)
    })
}

/// [`across`], to write.
#[inline(always)]
pub fn across_mut<T>(tiles: &mut [T], area: Area) -> impl Iterator<Item = &mut [T]> {
    assert!(area.rows == 0 || (area.end() <= tiles.len() && area.len <= area.stride));
    let start = tiles.as_mut_ptr();
    // SAFETY: the area lies within `tiles`, and its rows do not overlap.
    (0..area.rows).map(move |at| unsafe {
        slice::from_raw_parts_mut(start.add(area.start + at * area.stride), area.len)
    })
}
