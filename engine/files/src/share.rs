//! Several processes read one array, and each unpacks only its own rows.

use crate::error::{Error, Result, refuse};
use crate::memory::Block;
use crc32fast::Hasher;
use std::ops::Range;

type Gather<'a> = &'a dyn Fn(&[u64]) -> Option<Vec<Vec<u64>>>;

/// One of several readers, which all ask for the same arrays in the same order.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    number: usize,
    readers: usize,
    gather: Gather<'a>,
}

impl<'a> Share<'a> {
    pub(crate) const ALL: Share<'static> =
        Share { number: 0, readers: 1, gather: &|words| Some(vec![words.to_vec()]) };

    /// Reader `number` of so many `readers`, counted from 0. `gather` gives the words of them all, in their order,
    /// once each has called it; or `None` if one has failed.
    ///
    /// # Panics
    /// If there is no such reader.
    pub fn new(number: usize, readers: usize, gather: Gather<'a>) -> Share<'a> {
        assert!(number < readers, "reader {number} of {readers}");
        Share { number, readers, gather }
    }

    pub(crate) fn number(&self) -> usize {
        self.number
    }

    pub(crate) fn readers(&self) -> usize {
        self.readers
    }

    /// Whether there are other readers.
    pub(crate) fn is_partial(&self) -> bool {
        self.readers > 1
    }

    /// This reader's rows of so many.
    pub(crate) fn of(&self, rows: usize) -> Range<usize> {
        let bound = |number: usize| (rows as u128 * number as u128 / self.readers as u128) as usize;
        bound(self.number)..bound(self.number + 1)
    }

    /// The CRC-32 of bytes that all the readers have. Each reads only its part of them.
    pub(crate) fn checksum(&self, bytes: &Block) -> Result<u32> {
        let (own, mut hasher) = (bytes.slice(self.of(bytes.len())), Hasher::new());
        own.pieces().for_each(|piece| hasher.update(piece));
        let mut whole = Hasher::new();
        for words in self.gathered(&[hasher.finalize().into(), own.len() as u64])? {
            whole.combine(&Hasher::new_with_initial_len(words[0] as u32, words[1]));
        }
        Ok(whole.finalize())
    }

    /// Fails unless all the readers find the same `facts` of their file.
    pub(crate) fn compare(&self, facts: &[u64]) -> Result<()> {
        let all = self.gathered(facts)?;
        match all.iter().position(|other| *other != all[0]) {
            Some(odd) => refuse!("the ranks disagree: rank {odd} has another file of this name than rank 0"),
            None => Ok(()),
        }
    }

    /// The words of all the readers, in their order.
    pub(crate) fn gathered(&self, words: &[u64]) -> Result<Vec<Vec<u64>>> {
        (self.gather)(words).ok_or_else(|| Error::Input("another reader has failed".into()))
    }

    /// The total of the readers' counts of something, and the first place where any found it.
    pub(crate) fn tally(&self, count: usize, first: usize) -> Result<(usize, usize)> {
        let all = self.gathered(&[count as u64, first as u64])?;
        let merge = |(count, first): (usize, usize), words: &Vec<u64>| {
            (count + words[0] as usize, first.min(words[1] as usize))
        };
        Ok(all.iter().fold((0, usize::MAX), merge))
    }
}
