//! A payload goes in, chunk by chunk; signs that it is being misread come out.

use crate::{Header, Heaps, Result, refuse};
use memchr::memmem::Finder;

/// Looks for samples where side words should be, which is what a wrong block size gives.
///
/// Bits 48 to 63 of real side words hardly vary, whether they hold flags or a count. Those of samples do.
pub(super) struct SideWordWatch {
    heaps: Heaps,
    /// The values seen there.
    seen: Vec<u16>,
}

impl SideWordWatch {
    /// The heaps looked at, at each end of a block.
    const PROBES: usize = 8;
    /// The blocks looked at. An error of one byte has moved the side words by many before the last.
    const BLOCKS: u64 = 64;
    /// None, a flag, and a carry into them.
    const PLAUSIBLE_VALUES: usize = 3;

    pub fn new(heaps: Heaps) -> SideWordWatch {
        SideWordWatch { heaps, seen: Vec::new() }
    }

    /// Looks at `bytes`, which start `offset` bytes into the first block.
    pub fn doubt(&mut self, bytes: &[u8], offset: u64) -> Option<String> {
        let Heaps { block_bytes, heap_bytes, side_words, selected_word, gate_bit, lost_bit } = self.heaps;
        let (held, block) = (block_bytes / (heap_bytes + 8 * side_words), block_bytes as u64);
        let mask = !((1_u64 << gate_bit | 1 << lost_bit) >> 48) as u16;
        let probes = (0..held.min(Self::PROBES)).flat_map(|heap| [heap, held - 1 - heap]);
        for index in offset / block..(offset + bytes.len() as u64).div_ceil(block).min(Self::BLOCKS) {
            for heap in probes.clone() {
                let word = block_bytes - 8 * ((held - heap) * side_words - selected_word);
                let place = (index * block + word as u64 + 6).checked_sub(offset);
                let Some(&top) = place.and_then(|place| bytes.get(place as usize..)?.first_chunk()) else {
                    continue;
                };
                let value = u16::from_le_bytes(top) & mask;
                if !self.seen.contains(&value) {
                    self.seen.push(value);
                }
            }
        }
        (self.seen.len() > Self::PLAUSIBLE_VALUES).then(|| {
            format!(
                "the side words look like samples, so the spectra are probably wrong: check that the stream is gated, with \
                 --block_size {block_bytes}, --speadheap_size {heap_bytes} and --nsidechannelitems {side_words}"
            )
        })
    }
}

/// Looks for a second header in a pipe, which is what `cat` makes of a series of files.
pub(super) struct HeaderWatch {
    start: Finder<'static>,
    /// The last bytes seen, in which a header may have begun.
    tail: Vec<u8>,
}

impl HeaderWatch {
    /// The bytes of a header's start that are looked for. A shorter text could be samples.
    const LENGTH: usize = 16;

    pub fn new(header: &Header) -> HeaderWatch {
        let text = header.text();
        HeaderWatch {
            start: Finder::new(&text[..text.len().min(Self::LENGTH)]).into_owned(),
            tail: Vec::new(),
        }
    }

    /// Looks at `bytes`, which start at `position` in the pipe.
    pub fn check(&mut self, bytes: &[u8], position: u64) -> Result<()> {
        let kept = self.tail.len() as u64;
        self.tail.extend(&bytes[..bytes.len().min(Self::LENGTH)]);
        let across = self.start.find(&self.tail).map(|place| (position + place as u64).saturating_sub(kept));
        let found = across.or_else(|| self.start.find(bytes).map(|place| position + place as u64));
        if let Some(place) = found.filter(|_| self.start.needle().len() == Self::LENGTH) {
            refuse!(
                "another DADA header starts at byte {place}: name the files of a series, rather than joining them"
            );
        }
        if bytes.len() > Self::LENGTH {
            self.tail = bytes[bytes.len() - Self::LENGTH..].to_vec();
        }
        self.tail.drain(..self.tail.len().saturating_sub(Self::LENGTH));
        Ok(())
    }
}
