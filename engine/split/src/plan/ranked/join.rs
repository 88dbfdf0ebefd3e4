//! This rank's pieces of a pass that is cut along its lines go in; the folds' results for the whole lines come out.

use super::Local;
use super::cut::Join;
use super::run::{Result, Rooms, Run};
use crate::plan::bins;
use crate::plan::piece::{Goal, Piece};
use crate::ranks::forest::{Forest, Joiner};
use crate::room::start_of;
use isofold_graph::plan::Exact;
use isofold_types::{DType, Scalar};

impl<L: Local> Run<'_, L> {
    /// The message is the words of the exact sums, and then those of a forest.
    pub(super) fn join(
        &self,
        pieces: &[Piece],
        join: &Join,
        fetched: &[&[u8]],
        mut rooms: Rooms<L::Memory>,
    ) -> Result<()> {
        let read = |buffer: usize, at: i64| {
            let copy = join.tables.iter().find(|table| table.0 == buffer).map(|table| fetched[table.1]);
            let (bytes, dtype) =
                (copy.unwrap_or_else(|| self.readable[buffer].on_host()), self.dtype(buffer));
            Scalar::read(dtype, &bytes[at as usize * dtype.size()..])
        };
        let dtypes: Vec<DType> = join.results.iter().map(|&buffer| self.dtype(buffer)).collect();
        let Join { lines, is_ordered, .. } = *join;
        let joiner = Joiner {
            folds: &join.folds,
            dtypes: &dtypes,
            is_ordered,
            parameters: self.parameters,
            read: &read,
        };
        let (mut forest, mut sums) = (Forest::default(), vec![Exact::default(); join.sums.len() * lines]);
        for (piece, &(first, tiles)) in pieces.iter().zip(&join.slots) {
            let (mut results, mut columns) = (self.compute(piece, fetched, &mut Rooms::new())?, Vec::new());
            for (goal, room, bytes) in &mut results {
                let bytes = &*start_of(room, *bytes);
                let Goal::Bins(buffer, shift) = *goal else {
                    columns.push(bytes);
                    continue;
                };
                let sum = join.sums.iter().position(|&own| own == buffer).expect("a sum for all bins");
                bins::gather(
                    self.dtype(buffer),
                    shift,
                    bytemuck::cast_slice(bytes),
                    &mut sums[sum * lines..][..lines],
                );
            }
            for slot in 0..columns.first().map_or(0, |column| column.len() / dtypes[0].size() / lines) {
                let row = |at: usize| {
                    columns
                        .iter()
                        .zip(&dtypes)
                        .map(move |(column, &dtype)| Scalar::read(dtype, &column[at * dtype.size()..]).word())
                };
                forest.push(
                    &joiner,
                    first + slot * tiles,
                    tiles,
                    (slot * lines..(slot + 1) * lines).flat_map(row).collect(),
                );
            }
        }
        let seam = sums.len() * Exact::WORDS;
        let own = sums.iter().flat_map(Exact::words).chain(forest.words()).collect();
        let all = self.group.merge("join", own, |words, later| {
            let pairs = words[..seam].chunks(Exact::WORDS).zip(later.chunks(Exact::WORDS));
            let sums = pairs.flat_map(|(earlier, later)| {
                let mut sum = Exact::from_words(earlier);
                sum.merge(&Exact::from_words(later));
                sum.words()
            });
            Ok(sums.chain(Forest::merge(&joiner, &words[seam..], &later[seam..])).collect())
        })?;

        let mut store = |buffer: usize, words: &mut dyn Iterator<Item = u64>| {
            let (room, size) =
                (rooms.remove(&buffer).expect("room for each").on_host(), self.dtype(buffer).size());
            room.chunks_mut(size)
                .zip(words)
                .for_each(|(bytes, word)| bytes.copy_from_slice(&word.to_le_bytes()[..size]));
        };
        let root = Forest::root(&joiner, &all[seam..]);
        for (column, &buffer) in join.results.iter().enumerate() {
            store(buffer, &mut root[column..].iter().copied().step_by(dtypes.len()));
        }
        for (&buffer, words) in join.sums.iter().zip(all.chunks(lines * Exact::WORDS)) {
            let round = |words| Exact::from_words(words).round(self.dtype(buffer)).word();
            store(buffer, &mut words.chunks(Exact::WORDS).map(round));
        }
        Ok(())
    }
}
