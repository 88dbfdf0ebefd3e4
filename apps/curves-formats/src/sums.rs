//! Points, bitmaps and lists of indices go in; the sums that they ask for come out, checked against each other.

use crate::bits::Bitmap;
use crate::indices::Indices;
use crate::{MAX_SUMS, Points, Reader, Remark};
use isofold_curves_core::MINUS;
use isofold_files::{Result, refuse};
use std::collections::HashMap;

/// Which points each sum takes.
pub struct Sums<'a> {
    points: &'a Points,
    bitmaps: Vec<Bitmap>,
    minus: Option<Bitmap>,
    indices: Option<Indices>,
    /// With indices, the lists that each sum runs through.
    lists: Vec<Vec<usize>>,
}

impl Reader {
    /// There is a sum for each bitmap; with none, for each list of indices; and with neither, one of all the points.
    pub fn sums<'a>(
        &mut self,
        points: &'a Points,
        bitmaps: Vec<Bitmap>,
        minus: Option<Bitmap>,
        indices: Option<Indices>,
    ) -> Result<Sums<'a>> {
        if bitmaps.len() > MAX_SUMS {
            refuse!("there are {} bitmaps; the limit is {MAX_SUMS}", bitmaps.len());
        }
        if let (Some(bitmap), None, true) = (bitmaps.first(), &indices, points.are_labelled()) {
            refuse!(
                "{}: the validators of {} are not numbered 0, 1, 2 and so on, so it is unclear which one a bit \
                 stands for; list them in the bits' order with --indices",
                bitmap.place,
                points.source
            );
        }
        let lists = pair(&bitmaps, indices.as_ref())?;
        let mut warning = None;
        for (sum, bitmap) in bitmaps.iter().enumerate() {
            let (count, things) = match &indices {
                Some(indices) => {
                    (lists[sum].iter().map(|&list| indices.lists[list].range.len()).sum(), "indices")
                }
                None => (points.count(), "points"),
            };
            for bitmap in [bitmap].into_iter().chain(&minus) {
                warning = warning.or(bitmap.fit(count, things)?);
            }
        }
        self.remarks.extend(warning.map(Remark::Warning));
        Ok(Sums { points, bitmaps, minus, indices, lists })
    }
}

/// The lists of each sum. An attestation finds its committees by slot and index, and other bitmaps go in order.
fn pair(bitmaps: &[Bitmap], indices: Option<&Indices>) -> Result<Vec<Vec<usize>>> {
    let lists = indices.map_or(&[][..], |indices| &indices.lists);
    let source = indices.map_or("", |indices| &indices.source);
    let named = lists.iter().enumerate().filter_map(|(at, list)| Some(((list.slot?, list.index?), at)));
    let named: HashMap<_, _> = named.collect();
    if bitmaps.is_empty() {
        return Ok((0..lists.len()).map(|list| vec![list]).collect());
    }
    if !named.is_empty() && bitmaps.iter().all(|bitmap| bitmap.attesters.slot.is_some()) {
        let committees = |Bitmap { attesters, place, .. }: &Bitmap| {
            let slot = attesters.slot.unwrap_or_default();
            let find = |index| match named.get(&(slot, index)) {
                Some(&list) => Ok(list),
                None => refuse!("{place}: committee {index} of slot {slot} is not in {source}"),
            };
            attesters.committees().into_iter().map(find).collect()
        };
        return bitmaps.iter().map(committees).collect();
    }
    if lists.len() > 1 {
        if lists.len() != bitmaps.len() {
            refuse!(
                "{source} has {} lists of indices, and the number of bitmaps is {}; choose one list with FILE:KEY",
                lists.len(),
                bitmaps.len()
            );
        }
        return Ok((0..lists.len()).map(|list| vec![list]).collect());
    }
    let mut attestations = bitmaps.iter().filter(|bitmap| bitmap.attesters.slot.is_some());
    if let Some(first) = attestations.next()
        && let Some(other) = attestations.find(|other| other.attesters != first.attesters)
    {
        refuse!(
            "{}: this is for another committee than {}; give the reply that lists the committees as --indices",
            other.place,
            first.place
        );
    }
    Ok(vec![(0..lists.len()).collect(); bitmaps.len()])
}

impl Sums<'_> {
    /// How many there are.
    pub fn count(&self) -> usize {
        if self.indices.is_some() { self.lists.len() } else { self.bitmaps.len().max(1) }
    }

    /// Whether they are given by [`terms`](Self::terms), and not by [`bits`](Self::bits).
    pub fn has_indices(&self) -> bool {
        self.indices.is_some()
    }

    /// A sum's bitmap, unless it takes every point, and the bitmap to subtract.
    pub fn bits(&self, sum: usize) -> [Option<&[u8]>; 2] {
        [self.bitmaps.get(sum), self.minus.as_ref()].map(|bitmap| Some(&bitmap?.bytes[..]))
    }

    /// Calls `take` with each sum in turn, and the signed place of each of its points. An index that has no point
    /// is an error, whether its bit is set or not.
    pub fn terms(&self, mut take: impl FnMut(usize, u32)) -> Result<()> {
        let Some(indices) = &self.indices else { return Ok(()) };
        let (words, count, source) = (indices.words(), self.points.count(), &self.points.source);
        for (sum, lists) in self.lists.iter().enumerate() {
            for (bit, at) in lists.iter().flat_map(|&list| indices.lists[list].range.clone()).enumerate() {
                let (index, sign) = (words[at] & !MINUS, words[at] & MINUS);
                let place = match &self.points.labels {
                    None if (index as usize) < count => Ok(index),
                    None => Err(format!("the index {index} is out of range: {source} has {count} points")),
                    Some(labels) => (labels.binary_search_by_key(&index, |pair| pair[0]))
                        .map(|found| labels[found][1])
                        .map_err(|_| format!("validator {index} is not in {source}")),
                };
                let word = place.map_err(|cause| indices.refusal(at, cause))? | sign;
                let is_set = self.bitmaps.get(sum).is_none_or(|bitmap| bitmap.get(bit));
                if is_set != self.minus.as_ref().is_some_and(|minus| minus.get(bit)) {
                    take(sum, if is_set { word } else { word ^ MINUS });
                }
            }
        }
        Ok(())
    }
}
