//! The sizes that an image's header claims go in; room for its samples, or a refusal, comes out.

use crate::error::{Result, refuse};
use crate::memory::{Evictor, Scratch};

/// The most rows, columns or pages.
pub(crate) const MAX_SIDE: usize = 1 << 24;
/// A file may unpack to `ALWAYS_ALLOWED` bytes, or to `MAX_GROWTH` times its own size if that is more.
const ALWAYS_ALLOWED: u128 = 1 << 30;
const MAX_GROWTH: u128 = 100;
/// The most bytes that one byte of a deflate stream can stand for.
pub(super) const DEFLATE_GROWTH: usize = 1032;
/// Samples up to this size stay on the heap, so that a stream of photographs touches no disk.
const ON_HEAP: usize = 64 << 20;

pub(super) fn check_sides(width: usize, height: usize) -> Result<()> {
    if ![width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
        refuse!("the image is {width} x {height} pixels; each side must be from 1 to {MAX_SIDE}");
    }
    Ok(())
}

/// Refuses a small file that would fill the disk. The product of `factors` is the size of its array.
pub(super) fn check_growth(factors: &[usize], file: usize) -> Result<()> {
    let bytes = factors.iter().fold(1u128, |bytes, &factor| bytes.saturating_mul(factor as u128));
    if bytes > ALWAYS_ALLOWED.max(MAX_GROWTH * file as u128) {
        refuse!(
            "this file of {file} bytes would unpack to {bytes}; the limit is 1 GiB, or {MAX_GROWTH} times the \
             file's size if that is more. Save it uncompressed, as TIFF or npy"
        );
    }
    Ok(())
}

pub(super) fn room(bytes: usize) -> Result<Scratch> {
    if bytes <= ON_HEAP { Ok(Scratch::on_heap(bytes)) } else { Scratch::new(bytes) }
}

/// Counts the bytes of a pass over an image, and drops resident pages now and then if it is mapped.
#[derive(Default)]
pub(super) struct Pace(usize);

impl Pace {
    pub(super) fn pass(&mut self, bytes: usize) {
        self.0 += bytes;
        if self.0 > ON_HEAP {
            self.0 = ON_HEAP / 4 * 3;
            Evictor.evict();
        }
    }
}
