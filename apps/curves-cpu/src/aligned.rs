//! A growing list of rows that starts on a cache line.

use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

const LINE: usize = 64;

/// `T` is made of whole words. The system zeroes new pages as they are touched, so several threads share that cost.
pub(crate) struct Aligned<T> {
    words: Vec<u64>,
    start: usize,
    len: usize,
    rows: PhantomData<T>,
}

impl<T: Pod> Aligned<T> {
    const WORDS: usize = size_of::<T>() / 8;

    pub fn new() -> Self {
        Aligned { words: Vec::new(), start: 0, len: 0, rows: PhantomData }
    }

    /// So many rows of zeros.
    pub fn zeroed(len: usize) -> Self {
        Self::around(vec![0; len * Self::WORDS + LINE / 8], len)
    }

    fn around(words: Vec<u64>, len: usize) -> Self {
        let start = words.as_ptr().addr().wrapping_neg() % LINE / 8;
        Aligned { words, start, len, rows: PhantomData }
    }

    /// Sets the length, unless there is no memory for it. New rows are unspecified.
    pub fn resize(&mut self, len: usize) -> Option<()> {
        if self.start + len * Self::WORDS > self.words.len() {
            let room = len.max(self.len + self.len / 2);
            let mut larger =
                Self::around(bytemuck::try_zeroed_vec(room * Self::WORDS + LINE / 8).ok()?, self.len);
            larger.copy_from_slice(self);
            *self = larger;
        }
        self.len = len;
        Some(())
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.words[self.start..][..self.len * Self::WORDS])
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.words[self.start..][..self.len * Self::WORDS])
    }
}
