//! A chunked dataset goes in; the places of its chunks come out, a batch at a time, since there may be millions.

use super::file::File;
use crate::datasets::MAX_PIECE;
use crate::error::{Result, refuse};
use hdf5_reader::Dataset;
use hdf5_reader::btree_v1::{BTreeV1Key, BTreeV1Node};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage as from_extensible_array;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage as from_fixed_array;
use hdf5_reader::messages::layout::ChunkIndexing;

const BATCH: u64 = 1 << 14;
/// Each chunk is looked up, whether it was written or not.
const MAX_CHUNKS: u64 = 1 << 28;

/// How a dataset is cut into chunks.
pub(super) struct Grid<'a> {
    pub shape: &'a [u64],
    /// The shape that it may grow to.
    most: Option<&'a [u64]>,
    pub chunk: &'a [u32],
    pub element: usize,
    pub chunk_bytes: usize,
}

impl<'a> Grid<'a> {
    /// After the chunk's shape, `stored` has the size of an element.
    pub(super) fn new(dataset: &'a Dataset, stored: &'a [u32], element: usize) -> Result<Grid<'a>> {
        let shape = dataset.shape();
        let (chunk, rest) = stored.split_at(shape.len().min(stored.len()));
        let agrees = chunk.len() == shape.len() && (rest.is_empty() || rest == [element as u32]);
        if !agrees || chunk.is_empty() || chunk.contains(&0) {
            refuse!("damaged: chunks of {stored:?} do not suit its shape {shape:?}");
        }
        let chunk_bytes = chunk.iter().fold(element, |bytes, &len| bytes.saturating_mul(len as usize));
        if chunk_bytes > MAX_PIECE {
            refuse!("its chunks of {chunk:?} pass the limit of 1 GiB each");
        }
        let grid = Grid { shape, most: dataset.max_dims(), chunk, element, chunk_bytes };
        if grid.count() > MAX_CHUNKS {
            refuse!("its {} chunks pass the limit of 2^28", grid.count());
        }
        Ok(grid)
    }

    /// The chunks along each axis.
    fn counts(&self) -> impl Iterator<Item = u64> {
        self.shape.iter().zip(self.chunk).map(|(len, &step)| len.div_ceil(step.into()))
    }

    pub(super) fn count(&self) -> u64 {
        self.counts().product()
    }
}

pub(super) struct Index<'a> {
    pub file: &'a File,
    pub grid: &'a Grid<'a>,
    pub address: u64,
    /// None for the tree of the older format.
    pub kind: Option<&'a ChunkIndexing>,
}

type Take<'a> = &'a mut dyn FnMut(Vec<ChunkEntry>) -> Result<()>;

impl Index<'_> {
    pub(super) fn count(&self) -> Result<u64> {
        let mut count = 0;
        self.visit(&mut |batch| {
            count += batch.len() as u64;
            Ok(())
        })?;
        Ok(count)
    }

    /// Gives each chunk that was written once, in C order. Each starts inside the dataset, on the grid.
    pub(super) fn visit(&self, take: &mut dyn FnMut(&[ChunkEntry]) -> Result<()>) -> Result<()> {
        let Grid { shape, chunk, .. } = *self.grid;
        if self.file.is_undefined(self.address) || self.grid.count() == 0 {
            return Ok(());
        }
        let (mut batch, mut previous) = (Vec::new(), Vec::new());
        let mut check = |entries: Vec<ChunkEntry>| {
            for entry in entries {
                let place = &entry.offsets;
                let on_grid = place.iter().zip(chunk).all(|(at, &step)| at.is_multiple_of(step.into()));
                if place.len() != shape.len() || !on_grid || *place <= previous {
                    refuse!("damaged: a chunk claims the place {place:?}");
                }
                previous.clone_from(place);
                // A writer that is still at work stores chunks before it enlarges the shape.
                if place.iter().zip(shape).all(|(at, len)| at < len) {
                    batch.push(entry);
                }
            }
            if batch.len() as u64 >= BATCH { take(&std::mem::take(&mut batch)) } else { Ok(()) }
        };
        match self.kind {
            None => self.descend(self.address, None, &mut check)?,
            Some(kind) => self.scan(kind, &mut check)?,
        }
        take(&batch)
    }

    /// The crate would gather all of this tree at once. Levels fall and places rise, so no node is met twice.
    fn descend(&self, address: u64, level: Option<u8>, take: Take) -> Result<()> {
        let ((offsets, lengths), axes) = (self.file.widths(), self.grid.shape.len());
        let node = BTreeV1Node::parse(&mut self.file.cursor(address)?, offsets, lengths, Some(axes as u32))?;
        if level.is_some_and(|level| level != node.level || node.children.is_empty()) {
            refuse!("damaged: its tree of chunks has a bad node at {address}");
        }
        if let Some(below) = node.level.checked_sub(1) {
            return node.children.iter().try_for_each(|&child| self.descend(child, Some(below), take));
        }
        let entry = |(key, address)| match key {
            BTreeV1Key::RawData { chunk_size, filter_mask, mut offsets } => {
                offsets.truncate(axes);
                Ok(ChunkEntry { address, size: chunk_size.into(), filter_mask, offsets })
            }
            _ => refuse!("damaged: its tree of chunks holds something else"),
        };
        take(node.keys.into_iter().zip(node.children).map(entry).collect::<Result<_>>()?)
    }

    /// Asks an index of the newer format for one box of the grid after another.
    fn scan(&self, kind: &ChunkIndexing, take: Take) -> Result<()> {
        let counts: Vec<u64> = self.grid.counts().collect();
        let (mut sides, mut room) = (counts.clone(), BATCH);
        for side in sides.iter_mut().rev() {
            *side = room.min(*side);
            room /= *side;
        }
        let mut first = vec![0; counts.len()];
        loop {
            let last: Vec<u64> = (0..counts.len()).map(|i| counts[i].min(first[i] + sides[i]) - 1).collect();
            let mut entries = self.look_up(kind, &first, &last)?;
            entries.sort_unstable_by(|a, b| a.offsets.cmp(&b.offsets));
            take(entries)?;
            let Some(axis) = (0..counts.len()).rfind(|&i| last[i] + 1 < counts[i]) else { return Ok(()) };
            first[axis] = last[axis] + 1;
            first[axis + 1..].fill(0);
        }
    }

    fn look_up(&self, kind: &ChunkIndexing, first: &[u64], last: &[u64]) -> Result<Vec<ChunkEntry>> {
        let Grid { shape, most, chunk, element, .. } = *self.grid;
        let (storage, (offsets, lengths), at) = (self.file.storage(), self.file.widths(), self.address);
        // Chunks are numbered in the largest shape, which the crate's own reader takes to be the present one.
        let (largest, bounds, axes) = (most.unwrap_or(shape), Some((first, last)), shape.len());
        Ok(match *kind {
            ChunkIndexing::SingleChunk { filtered_size, filters } => {
                vec![chunk_index::single_chunk_entry(at, filtered_size, filters, axes)]
            }
            ChunkIndexing::Implicit => chunk_index::collect_implicit_chunk_entries(
                at,
                largest,
                chunk,
                element,
                bounds,
                storage.len(),
            )?,
            ChunkIndexing::FixedArray { .. } => {
                from_fixed_array(storage, at, offsets, lengths, largest, chunk, bounds)?
            }
            ChunkIndexing::ExtensibleArray { .. } => {
                from_extensible_array(storage, at, offsets, lengths, shape, most, chunk, bounds)?
            }
            ChunkIndexing::BTreeV2 => chunk_index::collect_v2_chunk_entries_storage(
                storage,
                at,
                offsets,
                lengths,
                axes as u32,
                chunk,
                bounds,
            )?,
        })
    }
}
