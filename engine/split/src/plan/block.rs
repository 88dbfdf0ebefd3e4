//! Some axes and a range of their elements, numbered in C order, go in; blocks that a pass can walk come out.

use isofold_graph::plan::Affine;
use isofold_types::dense_strides;
use std::ops::Range;

/// New axes, over which the old coordinates are affine. Its elements are consecutive ones of the old axes.
#[derive(Clone)]
pub(super) struct Block {
    /// The numbers of its elements.
    pub range: Range<usize>,
    origin: Vec<i64>,
    /// The length of each axis, and what a step along it adds to the old coordinates.
    axes: Vec<(usize, Vec<i64>)>,
}

/// The elements in one step along each axis.
pub(super) fn units(axes: &[usize]) -> Vec<usize> {
    dense_strides(axes).into_iter().map(|stride| stride as usize).collect()
}

fn coordinates(axes: &[usize], element: usize) -> Vec<i64> {
    axes.iter().zip(units(axes)).map(|(len, unit)| (element / unit % len) as i64).collect()
}

/// The first axis along which a range of two elements or more moves, and its unit.
fn first_moving(axes: &[usize], range: &Range<usize>) -> (usize, usize) {
    let moves = |&(_, unit): &(usize, usize)| range.start / unit != (range.end - 1) / unit;
    units(axes).into_iter().enumerate().find(moves).expect("the last axis has units of 1")
}

impl Block {
    /// `count` steps along one axis from the element `start`, with the whole of each later axis.
    fn slab(axes: &[usize], start: usize, axis: usize, count: usize) -> Block {
        let step = |along: usize| (0..axes.len()).map(|other| i64::from(other == along)).collect();
        let own =
            (axis..axes.len()).map(|along| (if along == axis { count } else { axes[along] }, step(along)));
        let axes_of_block: Vec<(usize, Vec<i64>)> = own.collect();
        let len: usize = axes_of_block.iter().map(|(len, _)| len).product();
        Block { range: start..start + len, origin: coordinates(axes, start), axes: axes_of_block }
    }

    /// The longest box that a range starts with.
    pub fn first(axes: &[usize], range: &Range<usize>) -> Block {
        let fits = |&(_, unit): &(usize, usize)| range.start.is_multiple_of(unit) && unit <= range.len();
        let (axis, unit) = units(axes).into_iter().enumerate().find(fits).unwrap_or((0, 1));
        let room = axes.get(axis).map_or(1, |len| len - range.start / unit % len);
        Block::slab(axes, range.start, axis, room.min(range.len() / unit))
    }

    /// The boxes that make up a range, of which none has more than `most` elements.
    pub fn all(axes: &[usize], mut range: Range<usize>, most: usize) -> impl Iterator<Item = Block> {
        std::iter::from_fn(move || {
            let next = range.start..range.end.min(range.start.saturating_add(most));
            (!next.is_empty())
                .then(|| Block::first(axes, &next))
                .inspect(|block| range.start = block.range.end)
        })
    }

    /// A block that holds a range of two elements or more, and is at most four times as long.
    pub fn around(axes: &[usize], range: &Range<usize>) -> Block {
        let (axis, unit) = first_moving(axes, range);
        let (first, last) = (range.start / unit, (range.end - 1) / unit);
        if last - first > 1 || unit == 1 {
            return Block::slab(axes, first * unit, axis, last - first + 1);
        }
        // The end of one row and the start of the next are equal boxes, so a new axis can step between them.
        let (seam, units) = (last * unit, units(axes));
        let reach = (seam - range.start).max(range.end - seam);
        let inner = (axis + 1..axes.len()).find(|&inner| units[inner] <= reach).expect("a unit of 1");
        let count = reach.div_ceil(units[inner]);
        let mut block = Block::slab(axes, seam - count * units[inner], inner, count);
        let step =
            coordinates(axes, seam).into_iter().zip(&block.origin).map(|(to, from)| to - from).collect();
        block.axes.insert(0, (2, step));
        block.range.end += block.range.len();
        block
    }

    /// A range as a block whose first axes number segments of this length, and how many such axes it has.
    pub fn segmented(axes: &[usize], range: &Range<usize>, segment: usize) -> Option<(Block, usize)> {
        let mut block = Some(Block::first(axes, range)).filter(|block| block.range == *range)?;
        let (mut outer, mut rest) = (block.axes.len(), segment);
        while rest > 1 {
            let (len, step) = block.axes[outer - 1].clone();
            if rest.is_multiple_of(len) {
                (outer, rest) = (outer - 1, rest / len);
            } else if len.is_multiple_of(rest) {
                block.axes[outer - 1] = (len / rest, step.iter().map(|step| step * rest as i64).collect());
                block.axes.insert(outer, (std::mem::replace(&mut rest, 1), step));
            } else {
                return None;
            }
        }
        Some((block, outer))
    }

    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&(len, _)| len).collect()
    }

    /// Rewrites a function whose strides for the old axes start at `first`, to take the block's coordinates.
    pub fn reframe(&self, affine: &mut Affine, first: usize) {
        let old = first..first + self.origin.len();
        let dot = |vector: &[i64]| {
            let terms = vector.iter().zip(&affine.strides[old.clone()]);
            terms.fold(0i64, |sum, (count, stride)| sum.wrapping_add(count.wrapping_mul(*stride)))
        };
        let strides: Vec<i64> = self.axes.iter().map(|(_, step)| dot(step)).collect();
        affine.offset = affine.offset.wrapping_add(dot(&self.origin));
        affine.strides.splice(old, strides);
    }
}

/// Cuts a range that starts at a whole segment into runs of equal segments. Each run either is
/// [`Block::segmented`], or has a block [`around`](Block::around) it that wastes little and is not much over `most`.
pub(super) fn runs(axes: &[usize], range: Range<usize>, segment: usize, most: usize) -> Vec<Range<usize>> {
    let Range { start, end } = range;
    let cuts = if range.len() <= segment {
        return Vec::from_iter((start < end).then_some(range));
    } else if !range.len().is_multiple_of(segment) {
        [end / segment * segment; 2]
    } else if Block::segmented(axes, &range, segment).is_some() {
        return vec![range];
    } else if Block::around(axes, &range).range.len() > range.len() + range.len() / 4 {
        // Rows are long, so most segments lie within one. Set apart one that does not.
        let (_, unit) = first_moving(axes, &range);
        let straddling = (start / unit + 1) * unit / segment * segment;
        [straddling, straddling + segment]
    } else if range.len() > most {
        [start + range.len() / segment / 2 * segment; 2]
    } else {
        return vec![range];
    };
    let parts = [start..cuts[0], cuts[0]..cuts[1], cuts[1]..end];
    parts.into_iter().flat_map(|part| runs(axes, part, segment, most)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks, under strides that merge no axes, that a block walks the elements of its range in order.
    fn check(axes: &[usize], block: &Block) {
        let old = Affine { offset: 7, strides: (0..axes.len()).map(|axis| 1 << (8 * axis)).collect() };
        let mut new = old.clone();
        block.reframe(&mut new, 0);
        let at = |affine: &Affine, axes: &[usize], element: usize| {
            coordinates(axes, element)
                .iter()
                .zip(&affine.strides)
                .fold(affine.offset, |sum, (a, b)| sum + a * b)
        };
        assert_eq!(block.shape().iter().product::<usize>(), block.range.len());
        assert!(block.range.end <= axes.iter().product());
        for (own, element) in block.range.clone().enumerate() {
            assert_eq!(at(&new, &block.shape(), own), at(&old, axes, element), "{axes:?} {:?}", block.range);
        }
    }

    #[test]
    fn blocks_walk_their_ranges() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let axes: Vec<usize> = (0..rng.usize(1..5)).map(|_| rng.usize(2..9)).collect();
            let (count, segment) = (axes.iter().product::<usize>(), 2 << rng.u32(..4));
            let start = rng.usize(..count) / segment * segment;
            let range = start..rng.usize(start + 1..=count);

            let boxes: Vec<Block> = Block::all(&axes, range.clone(), rng.usize(1..200)).collect();
            assert!(boxes.iter().flat_map(|block| block.range.clone()).eq(range.clone()));
            boxes.iter().for_each(|block| check(&axes, block));

            let runs = runs(&axes, range.clone(), segment, rng.usize(1..200));
            assert!(runs.iter().cloned().flatten().eq(range));
            for run in runs {
                let segment = segment.min(run.len());
                assert!(run.len().is_multiple_of(segment));
                if let Some((block, outer)) = Block::segmented(&axes, &run, segment) {
                    assert_eq!(block.shape()[outer..].iter().product::<usize>(), segment);
                    check(&axes, &block);
                } else {
                    let block = Block::around(&axes, &run);
                    assert!(block.range.start <= run.start && run.end <= block.range.end);
                    assert!(block.range.len() <= 4 * run.len());
                    check(&axes, &block);
                }
            }
        }
    }
}
