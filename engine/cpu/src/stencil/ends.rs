//! The ends of long rows, where an edge sends neighbours elsewhere. A block goes in; its cells at the ends are
//! gathered, computed again, and put back.
//!
//! That is quicker than copying each neighbour's whole block in order to patch those few.

use super::geometry::Neighbour;
use super::kernel::Source;
use super::window::View;
use crate::tuning::Tuning;
use isofold_graph::stencil::Stencil;
use isofold_simd::Block;
use std::ops::Range;

pub(super) struct Ends {
    shape: [usize; 3],
    columns: Vec<usize>,
    /// For each source, the distance along the row from each of the columns.
    distances: Vec<Vec<i64>>,
}

impl Ends {
    /// `None` if copying is quicker.
    pub fn new(stencil: &Stencil, sources: &[Source], tuning: &Tuning) -> Option<Ends> {
        let (len, neighbours) = (stencil.shape[2], || sources.iter().map(|source| &source.neighbour));
        let start = neighbours().map(|neighbour| neighbour.plain_columns().start).max()?;
        let end = neighbours().map(|neighbour| neighbour.plain_columns().end).min()?.max(start);
        let copied: usize =
            sources.iter().filter(|source| source.neighbour.is_patched()).map(|source| source.size).sum();
        if copied * len <= tuning.gathered_bytes * (start + len - end) * sources.len() {
            return None;
        }
        let columns: Vec<usize> = (0..start).chain(end..len).collect();
        let distances =
            |neighbour: &Neighbour| columns.iter().map(|&column| neighbour.along_row(column)).collect();
        Some(Ends { shape: stencil.shape, distances: neighbours().map(distances).collect(), columns })
    }

    /// Lists those of a block's cells, counted from its first, and copies each source's elements for them.
    pub fn gather(
        &self,
        block: &Range<usize>,
        sources: &[Source],
        views: &[View<'_>],
        copies: &mut [Block],
        cells: &mut Vec<usize>,
    ) {
        let [_, rows, len] = self.shape;
        let touched = block.start / len..block.end.div_ceil(len);
        let most = block.len().min(touched.len() * self.columns.len());
        cells.clear();
        for row in touched {
            let [first, last] = [block.start, block.end]
                .map(|end| self.columns.partition_point(|column| row * len + column < end));
            let (columns, at) = (&self.columns[first..last], [row / rows, row % rows]);
            for ((source, distances), copy) in sources.iter().zip(&self.distances).zip(&mut *copies) {
                let (size, start) = (source.size, (row * len) as i64 + source.neighbour.across_rows(at));
                let copy = &mut copy.room(most * size)[cells.len() * size..];
                for (number, (&column, distance)) in columns.iter().zip(&distances[first..]).enumerate() {
                    if let Some(element) =
                        views[source.buffer].lend(start + column as i64 + distance, 1, size)
                    {
                        put(element, &mut copy[number * size..]);
                    }
                }
            }
            cells.extend(columns.iter().map(|column| row * len + column - block.start));
        }
    }
}

/// Puts the values of the cells that [`Ends::gather`] has listed into their block.
pub(super) fn scatter(values: &[u8], cells: &[usize], room: &mut [u8]) {
    let size = values.len() / cells.len();
    values.chunks(size).zip(cells).for_each(|(element, cell)| put(element, &mut room[cell * size..]));
}

/// Copies one element, without a call.
#[inline(always)]
fn put(element: &[u8], out: &mut [u8]) {
    match element.len() {
        1 => out[0] = element[0],
        2 => out[..2].copy_from_slice(element),
        4 => out[..4].copy_from_slice(element),
        _ => out[..8].copy_from_slice(element),
    }
}
