//! Under `--mpi`: a count goes in and this rank's share of it comes out; the ranks' sums go in and their totals come out.

use super::job::{Input, Job};
use crate::failure::Result;
use isofold_curves::{Check, Point};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

impl Job<'_> {
    /// The items that this process takes. It starts at a multiple of `grain`, unless it is empty.
    pub fn share(&self, count: usize, grain: usize) -> Range<usize> {
        let (rank, size) = self.common.ranks.as_ref().map_or((0, 1), |ranks| (ranks.rank(), ranks.size()));
        let bound = |rank: usize| ((count.div_ceil(grain) * rank).div_ceil(size) * grain).min(count);
        bound(rank)..bound(rank + 1)
    }

    /// Fails unless `feed` hashes the same on every rank. Without ranks, it is not called.
    pub fn compare(&self, what: &str, feed: impl FnOnce(&mut DefaultHasher) -> Result<()>) -> Result<()> {
        let Some(ranks) = &self.common.ranks else { return Ok(()) };
        let mut hasher = DefaultHasher::new();
        feed(&mut hasher)?;
        Ok(ranks.compare(&[format!("{what} that hash to {:016x}", hasher.finish())])?)
    }

    /// Adds up each of the sums over the ranks. The group law is exact, so the order does not matter.
    pub fn join(&self, Input { points, .. }: &Input, sums: Vec<Point>) -> Result<Vec<Point>> {
        let Some(ranks) = &self.common.ranks else { return Ok(sums) };
        let (mut ends, end) = (DefaultHasher::new(), points.size.min(points.bytes.len()));
        (&points.bytes[..end], &points.bytes[points.bytes.len() - end..]).hash(&mut ends);
        let (count, ends) = (points.count(), ends.finish() as u32);
        ranks.compare(&[
            format!("{count} points in {}, whose ends hash to {ends:08x}", points.source),
            format!("{} results", sums.len()),
        ])?;
        let decode = |bytes| Point::decode_with(points.group, points.encoding, bytes, Check::None);
        let own =
            sums.iter().map(|sum| sum.encode(points.encoding)).collect::<isofold_curves::Result<Vec<_>>>()?;
        let all = ranks.merge(&own.concat(), |earlier, later| {
            let add = |(a, b): (&[u8], &[u8])| {
                let [a, b] =
                    [a, b].map(|bytes| Point::decode_with(points.group, points.encoding, bytes, Check::None));
                Point::combine(points.group, &[a?, b?])?.encode(points.encoding)
            };
            let pairs = earlier.chunks(points.size).zip(later.chunks(points.size));
            Ok(pairs.map(add).collect::<isofold_curves::Result<Vec<_>>>()?.concat())
        })?;
        Ok(all.chunks(points.size).map(decode).collect::<isofold_curves::Result<_>>()?)
    }
}
