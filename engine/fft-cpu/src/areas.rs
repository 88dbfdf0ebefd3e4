//! Rectangles of an array: their bounds are checked once, and several threads may write different ones.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::slice;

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
    #[inline]
    pub(crate) fn run(start: usize, len: usize) -> Area {
        Area { start, len, stride: len, rows: 1 }
    }

    /// Of the floats, where this is of complex numbers.
    #[inline]
    pub(crate) fn doubled(self) -> Area {
        Area { start: 2 * self.start, len: 2 * self.len, stride: 2 * self.stride, rows: self.rows }
    }

    /// Some of its columns.
    #[inline(always)]
    fn narrowed(self, first: usize, len: usize) -> Area {
        assert!(first <= self.len && len <= self.len - first);
        Area { start: self.start + first, len, ..self }
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.stride.saturating_mul(self.rows - 1).saturating_add(self.start).saturating_add(self.len)
    }

    #[inline]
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

    /// So many elements of each row, from the `first`.
    #[inline(always)]
    pub fn rows(self, first: usize, len: usize) -> impl Iterator<Item = &'a [T]> {
        let Area { start, len, stride, rows } = self.area.narrowed(first, len);
        // SAFETY: as for `row`.
        unsafe { runs(self.data.add(start), len, stride, rows) }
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

    /// So many elements of each row, from the `first`.
    #[inline(always)]
    pub fn rows(&mut self, first: usize, len: usize) -> impl Iterator<Item = &mut [T]> {
        let Area { start, len, stride, rows } = self.area.narrowed(first, len);
        assert!(rows == 1 || len <= stride);
        // SAFETY: as for `row`, and the rows do not overlap.
        unsafe { runs_mut(self.data.add(start), len, stride, rows) }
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

/// A shape of rectangle in an array, which may start anywhere: such as any one row of several tiles.
pub struct Across<D> {
    data: D,
    len: usize,
    stride: usize,
    rows: usize,
    /// The places at which it may start.
    starts: usize,
}

impl<D> Across<D> {
    #[inline(always)]
    fn of(data: D, room: usize, len: usize, stride: usize, rows: usize) -> Self {
        let reach = Area { start: 0, len, stride, rows: rows.max(1) }.end();
        let starts = if rows == 0 { room + 1 } else { (room + 1).saturating_sub(reach) };
        Across { data, len, stride, rows, starts }
    }
}

impl<'a, T> Across<&'a [T]> {
    /// So many `rows` of `len` elements, `stride` apart, to read.
    #[inline(always)]
    pub fn new(data: &'a [T], len: usize, stride: usize, rows: usize) -> Self {
        Across::of(data, data.len(), len, stride, rows)
    }

    /// Its rows, when it starts here.
    #[inline(always)]
    pub fn at(&self, start: usize) -> impl Iterator<Item = &'a [T]> {
        assert!(start < self.starts);
        // SAFETY: from such a start, the rows lie within the array.
        unsafe { runs(self.data.as_ptr().add(start), self.len, self.stride, self.rows) }
    }
}

impl<'a, T> Across<&'a mut [T]> {
    /// The same, to write.
    #[inline(always)]
    pub fn new_mut(data: &'a mut [T], len: usize, stride: usize, rows: usize) -> Self {
        assert!(len <= stride);
        let room = data.len();
        Across::of(data, room, len, stride, rows)
    }

    /// Its rows, when it starts here.
    #[inline(always)]
    pub fn at(&mut self, start: usize) -> impl Iterator<Item = &mut [T]> {
        assert!(start < self.starts);
        // SAFETY: from such a start, the rows lie within the array. They do not overlap.
        unsafe { runs_mut(self.data.as_mut_ptr().add(start), self.len, self.stride, self.rows) }
    }

    /// The array, from the first row past the rectangle that starts here.
    #[inline(always)]
    pub fn beyond(&mut self, start: usize) -> &mut [T] {
        &mut self.data[start + self.rows * self.stride..]
    }
}

/// # Safety
/// The runs may be read, and nothing writes them, during `'a`.
#[inline(always)]
unsafe fn runs<'a, T: 'a>(
    start: *const T,
    len: usize,
    stride: usize,
    count: usize,
) -> impl Iterator<Item = &'a [T]> {
    // SAFETY: the caller vouches for each.
    (0..count).map(move |at| unsafe { slice::from_raw_parts(start.add(at * stride), len) })
}

/// # Safety
/// The runs do not overlap, and nothing else reaches them during `'a`.
#[inline(always)]
unsafe fn runs_mut<'a, T: 'a>(
    start: *mut T,
    len: usize,
    stride: usize,
    count: usize,
) -> impl Iterator<Item = &'a mut [T]> {
    // SAFETY: the caller vouches for each.
    (0..count).map(move |at| unsafe { slice::from_raw_parts_mut(start.add(at * stride), len) })
}
