//! Copies that change a little: some runs of a block, or its NaNs.

use crate::isa::{Target, dispatch};
use crate::operator::Float;
use crate::{with_float, with_word};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isofold_types::DType;
use std::ops::Range;

/// Runs shorter than this are copied side by side, an element of each at a time.
const SHORT: usize = 8;

/// Evenly spaced runs of a block's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runs {
    /// The first element of the first.
    pub start: usize,
    /// The elements of each.
    pub len: usize,
    /// How many there are; not 0.
    pub count: usize,
    /// The elements from the start of one to that of the next: at least `len`, and not 0.
    pub pitch: usize,
}

impl Runs {
    /// A single run.
    #[inline]
    pub fn one(elements: Range<usize>) -> Runs {
        Runs { start: elements.start, len: elements.len(), count: 1, pitch: elements.len().max(1) }
    }
}

/// Copies some runs of `values` to the same places of `out`. Elements have `size` bytes.
pub fn patch(size: usize, values: &[u8], runs: Runs, out: &mut [u8]) {
    fn typed<T: Pod>(values: &[T], Runs { len, pitch, .. }: Runs, out: &mut [T]) {
        let end = values.len().min(out.len());
        if len >= SHORT {
            let pairs = out.chunks_mut(pitch).zip(values.chunks(pitch));
            return pairs.for_each(|(out, values)| out[..len].copy_from_slice(&values[..len]));
        }
        for mut at in 0..len {
            while at < end {
                out[at] = values[at];
                at += pitch;
            }
        }
    }
    let bytes = runs.start * size..(runs.start + (runs.count - 1) * runs.pitch + runs.len) * size;
    with_word!(size, T => typed::<T>(cast_slice(&values[bytes.clone()]), runs, cast_slice_mut(&mut out[bytes])));
}

/// Copies elements, and makes each NaN the canonical one. `out` need not be aligned.
pub fn copy_canonical(target: Target, dtype: DType, values: &[u8], out: &mut [u8]) {
    if !dtype.is_float() {
        return out.copy_from_slice(values);
    }
    with_float!(dtype, T => dispatch!(target, _ => {
        for (out, &value) in out.as_chunks_mut().0.iter_mut().zip(cast_slice::<u8, T>(values)) {
            let magnitude = value.abs().to_bits();
            *out = if magnitude > T::INFINITY.to_bits() { T::CANONICAL.to_bits() } else { value.to_bits() }.to_ne_bytes();
        }
    }));
}
