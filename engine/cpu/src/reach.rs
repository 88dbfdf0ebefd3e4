//! Places in a large buffer go in, and empty reports go out to the observer.
//!
//! A buffer may be a mapped file, whose pages the observer drops when it hears from us. The system maps far more than
//! is read, so reads that leap about must report long before they have finished many elements.

use crate::machine::Memory;
use isofold_simd::Dim;

/// A smaller buffer may as well stay mapped.
const LARGE: usize = 100 << 20;
/// The most that one read brings in: a huge page.
const PAGE: usize = 2 << 20;
/// How much may be brought in between reports.
const BUDGET: usize = 16 * PAGE;

/// What one reader may have brought in since it last reported.
#[derive(Default)]
pub(crate) struct Reach {
    last: usize,
    bytes: usize,
}

impl Reach {
    pub fn matters(buffer: &[u8]) -> bool {
        buffer.len() > LARGE
    }

    /// Counts a read at this byte.
    pub fn visit(&mut self, memory: Memory<'_>, at: usize) {
        let leap = std::mem::replace(&mut self.last, at).abs_diff(at);
        self.add(memory, leap.min(PAGE));
    }

    fn add(&mut self, memory: Memory<'_>, bytes: usize) {
        self.bytes += bytes;
        if self.bytes >= BUDGET {
            self.bytes = 0;
            memory.listener.report(0);
        }
    }

    /// Calls `copy` on parts of a box that keep to the budget, with the start of each in the source and the block.
    pub fn copy(
        &mut self,
        memory: Memory<'_>,
        size: usize,
        (from, to): (i64, usize),
        dims: &mut [Dim],
        copy: &mut dyn FnMut(i64, usize, &[Dim]),
    ) {
        let stride = |dim: &Dim| dim.from.unsigned_abs() as usize * size;
        let span: usize = dims.iter().map(|dim| (dim.len - 1) * stride(dim)).sum();
        let pages = dims
            .iter()
            .filter(|dim| stride(dim) > PAGE)
            .fold(PAGE, |bytes, dim| bytes.saturating_mul(dim.len));
        let near: usize =
            dims.iter().filter(|dim| stride(dim) <= PAGE).map(|dim| (dim.len - 1) * stride(dim)).sum();
        let bytes = span.min(pages.saturating_mul(near.div_ceil(PAGE).max(1)));
        let widest = (0..dims.len()).max_by_key(|&axis| (dims[axis].len - 1) * stride(&dims[axis]));
        let Some(axis) = widest.filter(|_| bytes > BUDGET) else {
            copy(from, to, dims);
            self.visit(memory, from as usize * size);
            return self.add(memory, bytes);
        };
        let (dim, half) = (dims[axis], dims[axis].len / 2);
        for (first, len) in [(0, half), (half, dim.len - half)] {
            dims[axis].len = len;
            self.copy(memory, size, (from + first as i64 * dim.from, to + first * dim.to), dims, copy);
        }
        dims[axis] = dim;
    }
}
