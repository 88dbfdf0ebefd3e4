//! Reads and additions at computed places.

use crate::isa::{Target, dispatch};
use crate::with_word;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

#[inline(always)]
fn take<T: Pod>(table: &[T], places: &[u64], out: &mut [T]) {
    let last = table.len().checked_sub(1).expect("a buffer is never empty");
    for (out, &place) in out.iter_mut().zip(places) {
        *out = table[place.min(last as u64) as usize];
    }
}

/// Reads elements of `size` bytes at `places`. An element that has left its loop may name any place, so one
/// outside the table gives the last entry.
pub fn gather(target: Target, size: usize, table: &[u8], places: &[u8], out: &mut [u8]) {
    with_word!(size, T => dispatch!(target, _ => take::<T>(cast_slice(table), cast_slice(places), cast_slice_mut(out))));
}

/// Adds each weight, wrapping, to the bin at its place. Places outside the bins are skipped.
pub fn scatter(places: &[i64], weights: &[i64], bins: &mut [i64]) {
    for (&place, &weight) in places.iter().zip(weights) {
        if let Some(bin) = usize::try_from(place as u64).ok().and_then(|place| bins.get_mut(place)) {
            *bin = bin.wrapping_add(weight);
        }
    }
}
