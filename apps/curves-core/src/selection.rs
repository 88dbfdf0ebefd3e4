//! Which points a sum takes. Every kind comes down to signed indices.

use crate::arithmetic::number::bits_from;
use std::ops::Range;

/// The bit of a signed index that makes its point count negatively.
pub const MINUS: u32 = 1 << 31;
/// The most points in a table, since an index has 31 bits.
pub const MAX_POINTS: usize = MINUS as usize;

/// A choice of points, in host memory, whose lengths and indices suit the table. Bit i is bit i % 8 of byte i / 8.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Every point.
    All,
    /// Those with their bit set, less those with it set in the reference.
    Bitmap {
        /// A bit for each point.
        bits: &'a [u8],
        /// The same, or empty.
        reference: &'a [u8],
    },
    /// Signed indices.
    Indices(&'a [u32]),
    /// Those signed indices whose bit is set.
    Members {
        /// The candidates.
        indices: &'a [u32],
        /// A bit for each.
        bits: &'a [u8],
    },
}

/// The 64 bits from bit `start`, which is a multiple of 8, with zeros past the end.
#[inline(always)]
fn word(bits: &[u8], start: usize) -> u64 {
    let bytes = bits.get(start / 8..).unwrap_or_default();
    bytes.first_chunk().map_or_else(
        || bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        |whole| u64::from_le_bytes(*whole),
    )
}

/// Calls `take` with each place in `range` where the bitmaps differ, and [`MINUS`] if it is `reference` that has the bit.
#[inline(always)]
fn differences(bits: &[u8], reference: &[u8], range: Range<usize>, mut take: impl FnMut(usize, u32)) {
    for start in (range.start / 64 * 64..range.end).step_by(64) {
        let inside = u64::MAX << range.start.saturating_sub(start)
            & bits_from(&[!0], (start + 64).saturating_sub(range.end));
        let minus = word(reference, start);
        let mut differing = (word(bits, start) ^ minus) & inside;
        while differing != 0 {
            let bit = differing.trailing_zeros();
            take(start + bit as usize, ((minus >> bit) as u32 & 1) * MINUS);
            differing &= differing - 1;
        }
    }
}

impl Selection<'_> {
    /// How many places it has, each of which gives one point or none, in a table of `points`.
    pub fn places(&self, points: usize) -> usize {
        match self {
            Selection::All | Selection::Bitmap { .. } => points,
            Selection::Indices(indices) | Selection::Members { indices, .. } => indices.len(),
        }
    }

    /// Calls `take` with the signed indices that some of its places give.
    #[inline(always)]
    pub fn for_each(&self, places: Range<usize>, mut take: impl FnMut(u32)) {
        match *self {
            Selection::All => places.for_each(|index| take(index as u32)),
            Selection::Bitmap { bits, reference } => {
                differences(bits, reference, places, |index, sign| take(index as u32 | sign));
            }
            Selection::Indices(indices) => indices[places].iter().for_each(|&index| take(index)),
            Selection::Members { indices, bits } => {
                differences(bits, &[], places, |place, _| take(indices[place]))
            }
        }
    }
}
