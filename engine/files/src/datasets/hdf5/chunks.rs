//! A dataset's index goes in; each of its chunks is unpacked, and copied to its place in the whole array.

use super::filters;
use super::index::{Grid, Index};
use crate::Result;
use crate::datasets::canvas::{Canvas, Pen};
use crate::datasets::work::share;
use hdf5_reader::chunk_index::ChunkEntry;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use std::num::NonZero;

pub(super) fn unpack(
    index: &Index,
    filters: &[FilterDescription],
    plain_edges: bool,
    canvas: &Canvas,
    threads: Option<NonZero<usize>>,
) -> Result<()> {
    let Grid { shape, chunk, chunk_bytes, element, .. } = *index.grid;
    let axes = Axis::all(index.grid);
    let unpack = |entry: &ChunkEntry| {
        // An index of unfiltered chunks may leave their size out.
        let size = if entry.size == 0 && filters.is_empty() { chunk_bytes as u64 } else { entry.size };
        let stored = index.file.read(entry.address, size)?;
        let sticks_out = |((&at, &step), &len): ((&u64, &u32), &u64)| at + u64::from(step) > len;
        let is_plain = plain_edges && entry.offsets.iter().zip(chunk).zip(shape).any(sticks_out);
        let skipped = if is_plain { u32::MAX } else { entry.filter_mask };
        let plain = filters::undo(&stored, filters, skipped, chunk_bytes, element)?;
        place(&mut canvas.pen(), 0, &plain, &axes, &entry.offsets);
        Ok(())
    };
    index.visit(&mut |batch| {
        share(batch, chunk_bytes, threads, |entry| {
            unpack(entry).map_err(|error: crate::Error| error.at(format!("the chunk at {:?}", entry.offsets)))
        })
    })
}

/// The array's length and a chunk's, and the bytes of one step in each.
struct Axis {
    len: usize,
    chunk: usize,
    stride: usize,
    chunk_stride: usize,
}

impl Axis {
    /// Inner axes that a chunk spans exactly are left out, so that they are copied in one run.
    fn all(grid: &Grid) -> Vec<Axis> {
        let (mut axes, mut stride, mut chunk_stride) = (Vec::new(), grid.element, grid.element);
        for (number, (&len, &chunk)) in grid.shape.iter().zip(grid.chunk).enumerate().rev() {
            let (len, chunk) = (len as usize, chunk as usize);
            if len != chunk || number == 0 || !axes.is_empty() {
                axes.insert(0, Axis { len, chunk, stride, chunk_stride });
            }
            (stride, chunk_stride) = (stride * len, chunk_stride * chunk);
        }
        axes
    }
}

/// A chunk at the array's edge is stored whole, and what sticks out is dropped.
fn place(pen: &mut Pen, base: usize, chunk: &[u8], axes: &[Axis], corner: &[u64]) {
    let (axis, start) = (&axes[0], corner[0] as usize);
    let (base, steps) = (base + start * axis.stride, axis.chunk.min(axis.len - start));
    if axes.len() == 1 {
        return pen.write(base, &chunk[..steps * axis.stride]);
    }
    for step in 0..steps {
        place(pen, base + step * axis.stride, &chunk[step * axis.chunk_stride..], &axes[1..], &corner[1..]);
    }
}
