//! GUPPI raw files go in; each chosen coarse channel comes out as a band.
//!
//! Files that have dropped no block are a plain stream, handed over where it lies. Otherwise, and for a
//! pipe, the samples are copied into heaps, so that dropped blocks can be lost ones.

mod blocks;
mod cards;
mod describe;

use super::banded::{MADE_CHUNK, side_word, single_steps};
use super::{Chunk, Reader, Source};
use crate::{Heaps, Observation, Overrides, Result, refuse};
use blocks::{Blocks, gcd};
use cards::Layout;
use std::ops::Range;

/// The most samples of a heap.
const LONGEST_HEAP: u64 = 1 << 14;

pub(super) struct Channels {
    observation: Observation,
    blocks: Blocks,
    /// The time steps that are lost before the current block, and those of the block still to hand over.
    lost: u64,
    left: Range<usize>,
    /// The steps that the bands are taking turns with, and the band whose turn is next.
    turn: Turn,
    band: usize,
    /// A channel's samples, gathered from a block that has time first.
    gathered: Vec<u8>,
    chunk: Vec<u8>,
}

#[derive(Clone)]
enum Turn {
    Lost(usize),
    Kept(Range<usize>),
}

impl Channels {
    pub fn open(readers: Vec<Reader>, flags: &Overrides) -> Result<Channels> {
        let mut blocks = Blocks::open(readers, flags.polarisations)?;
        let (layout, census, name) = (blocks.layout, blocks.census(), blocks.name().to_owned());
        let mut observation = describe::describe(&blocks, flags).map_err(|error| error.at(&name))?;
        if !layout.time_first && 2 * observation.bands.len() < layout.channels {
            blocks.readers().for_each(Reader::read_sparsely);
        }
        if blocks.advance()?.is_none() {
            refuse!("{name}: it ends inside its first block, whose BLOCSIZE is {}", layout.data_bytes);
        }
        match census.filter(|census| !census.has_drops) {
            Some(census) => {
                let steps = census.blocks * layout.advance() as u64 + layout.overlap as u64;
                observation.bytes = Some(steps * layout.step_bytes() as u64);
            }
            None => {
                let common = gcd(layout.steps as u64, layout.overlap as u64);
                let samples =
                    (1..=LONGEST_HEAP).rfind(|&samples| common.is_multiple_of(samples)).unwrap_or(1);
                observation.stream.heaps =
                    Some(single_steps(samples as usize * layout.sample_bytes(), layout.polarisations));
            }
        }
        let (left, turn) = (0..layout.steps, Turn::Lost(0));
        Ok(Channels {
            observation,
            blocks,
            lost: 0,
            left,
            turn,
            band: 0,
            gathered: Vec::new(),
            chunk: Vec::new(),
        })
    }

    fn next_turn(&mut self) -> Result<Option<Turn>> {
        let layout = self.blocks.layout;
        if self.blocks.readers().next().is_some_and(|reader| reader.is_stopped()) {
            return Ok(None);
        }
        if self.left.is_empty() {
            let Some(drops) = self.blocks.advance()? else {
                let (dropped, kept) = (std::mem::take(&mut self.blocks.dropped), self.blocks.kept);
                let line = format!(
                    "GUPPI raw blocks that PKTIDX shows were dropped, and so count as lost: {dropped} of {}",
                    dropped + kept
                );
                self.blocks.notices.extend((dropped > 0).then_some(line));
                return Ok(None);
            };
            // The last block's overlap has been handed over, and covers part of any gap.
            let (gap, overlap) = (drops * layout.advance() as u64, layout.overlap as u64);
            if drops > 0 && self.observation.stream.heaps.is_none() {
                refuse!("{}: the file changed while it was being read", self.blocks.name());
            }
            (self.lost, self.left) =
                (gap.saturating_sub(overlap), overlap.saturating_sub(gap) as usize..layout.steps);
        }
        let most = match self.observation.stream.heaps {
            Some(heaps) => (MADE_CHUNK / heaps.block_bytes) * heaps.heap_bytes / layout.sample_bytes(),
            None => MADE_CHUNK / layout.step_bytes(),
        };
        Ok(Some(if self.lost > 0 {
            let steps = self.lost.min(most as u64);
            self.lost -= steps;
            Turn::Lost(steps as usize)
        } else {
            let steps = self.left.start..self.left.end.min(self.left.start + most);
            self.left.start = steps.end;
            Turn::Kept(steps)
        }))
    }
}

impl Source for Channels {
    fn observation(&self) -> &Observation {
        &self.observation
    }

    fn next(&mut self) -> Result<Option<Chunk<'_>>> {
        let (band, layout) = (self.band, self.blocks.layout);
        if band == 0 {
            let Some(turn) = self.next_turn()? else { return Ok(None) };
            self.turn = turn;
        }
        self.band = (band + 1) % self.observation.bands.len();
        let (channel, size) = (self.observation.bands[band].number, layout.step_bytes());
        let samples = match self.turn.clone() {
            Turn::Kept(steps) if !layout.time_first => {
                &self.blocks.data()?[(channel * layout.steps + steps.start) * size..][..steps.len() * size]
            }
            Turn::Kept(steps) => {
                self.gathered.resize(steps.len() * size, 0);
                let first = (steps.start * layout.channels + channel) * size;
                gather(&self.blocks.data()?[first..], size, layout.channels, &mut self.gathered);
                &self.gathered
            }
            Turn::Lost(steps) => {
                self.gathered.clear();
                self.gathered.resize(steps * size, 0);
                &self.gathered
            }
        };
        let Some(heaps) = self.observation.stream.heaps else {
            return Ok(Some(Chunk { band, bytes: samples }));
        };
        make_blocks(samples, layout, heaps, matches!(self.turn, Turn::Lost(_)), &mut self.chunk);
        Ok(Some(Chunk { band, bytes: &self.chunk }))
    }

    fn would_wait(&mut self) -> bool {
        self.band == 0 && self.left.is_empty() && self.blocks.lacks_next()
    }

    fn notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.blocks.notices)
    }
}

/// Fills `to` with every `stride`th item of `from`. An item has 1, 2 or 4 bytes.
fn gather(from: &[u8], size: usize, stride: usize, to: &mut [u8]) {
    fn items<const SIZE: usize>(from: &[u8], stride: usize, to: &mut [u8]) {
        let pairs = to.as_chunks_mut::<SIZE>().0.iter_mut().zip(from.as_chunks().0.iter().step_by(stride));
        pairs.for_each(|(to, from)| *to = *from);
    }
    match size {
        1 => items::<1>(from, stride, to),
        2 => items::<2>(from, stride, to),
        _ => items::<4>(from, stride, to),
    }
}

/// Parts the polarisations of `samples` into heaps, and adds their side words.
fn make_blocks(samples: &[u8], layout: Layout, heaps: Heaps, is_lost: bool, blocks: &mut Vec<u8>) {
    let (size, held) = (layout.sample_bytes(), layout.polarisations * heaps.heap_bytes);
    blocks.resize(samples.len() / held * heaps.block_bytes, 0);
    for (samples, block) in samples.chunks_exact(held).zip(blocks.chunks_exact_mut(heaps.block_bytes)) {
        let (data, words) = block.split_at_mut(held);
        for (polarisation, heap) in data.chunks_exact_mut(heaps.heap_bytes).enumerate() {
            gather(&samples[polarisation * size..], size, layout.polarisations, heap);
        }
        words.as_chunks_mut().0.fill(side_word(&heaps, is_lost));
    }
}
