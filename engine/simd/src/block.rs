//! Working memory that starts on a cache line.

use bytemuck::{Pod, Zeroable};
use std::ops::{Deref, DerefMut};

/// The bytes of a cache line, and of the widest vector.
pub(crate) const LINE: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

/// Bytes that are aligned for any vector.
#[derive(Clone, Default)]
pub struct Block(Box<[Line]>);

impl Block {
    /// At least this many bytes, all zero.
    pub fn new(bytes: usize) -> Block {
        Block(bytemuck::zeroed_slice_box(bytes.div_ceil(LINE)))
    }

    /// The first `bytes` bytes. A block that is too short is replaced, and loses its contents.
    #[inline]
    pub fn room(&mut self, bytes: usize) -> &mut [u8] {
        if self.len() < bytes {
            *self = Block::new(bytes);
        }
        &mut self[..bytes]
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
