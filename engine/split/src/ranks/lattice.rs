//! A load goes in; the elements that it touches come out, in the order of memory.
//!
//! In that order the elements that one rank holds are a single run, so a copy of them all is made of one message from
//! each holder.

use isofold_graph::plan::Affine;
use std::ops::Range;

/// Elements of a buffer, whose places rise with their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lattice {
    start: usize,
    /// Each length and stride. The last stride is 1.
    axes: Vec<(usize, usize)>,
}

impl Lattice {
    pub fn run(range: Range<usize>) -> Lattice {
        Lattice { start: range.start, axes: vec![(range.len(), 1)] }
    }

    /// The elements that a function names, and the function that names them in a dense copy; unless its axes overlap.
    pub fn of(lengths: &[usize], affine: &Affine) -> Option<(Lattice, Affine)> {
        let mut order: Vec<usize> =
            (0..lengths.len()).filter(|&at| affine.strides[at] != 0 && lengths[at] > 1).collect();
        order.sort_by_key(|&axis| affine.strides[axis].unsigned_abs());
        let (mut start, mut axes, mut reach, mut count) = (affine.offset, vec![(1, 1)], 0, 1);
        let mut packed = Affine { offset: 0, strides: vec![0; lengths.len()] };
        for axis in order {
            let (len, stride) = (lengths[axis], affine.strides[axis]);
            let step = stride.unsigned_abs() as usize;
            if step <= reach {
                return None;
            } else if stride < 0 {
                start += (len as i64 - 1) * stride;
                packed.offset += ((len - 1) * count) as i64;
            }
            packed.strides[axis] = stride.signum() * count as i64;
            match &mut axes[0] {
                (inner, unit) if *inner * *unit == step => *inner *= len,
                _ => axes.insert(0, (len, step)),
            }
            (reach, count) = (reach + (len - 1) * step, count * len);
        }
        Some((Lattice { start: start as usize, axes }, packed))
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.0).product()
    }

    /// The place of the element with a number.
    fn place(&self, mut number: usize) -> usize {
        self.axes.iter().rev().fold(self.start, |place, &(len, stride)| {
            let step = number % len;
            number /= len;
            place + step * stride
        })
    }

    /// The places between which some of its elements lie. There is at least one.
    pub fn span(&self, numbers: &Range<usize>) -> Range<usize> {
        self.place(numbers.start)..self.place(numbers.end - 1) + 1
    }

    /// The numbers of those that lie between two places.
    pub fn within(&self, places: &Range<usize>) -> Range<usize> {
        let below = |place: usize| {
            let (mut low, mut high) = (0, self.len());
            while low < high {
                let middle = low.midpoint(high);
                (low, high) = if self.place(middle) < place { (middle + 1, high) } else { (low, middle) };
            }
            low
        };
        below(places.start)..below(places.end)
    }

    /// The places of some of its elements, in runs.
    pub fn runs(&self, mut numbers: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (row, _) = self.axes[self.axes.len() - 1];
        std::iter::from_fn(move || {
            let (first, len) = (numbers.start, numbers.len().min(row - numbers.start % row));
            numbers.start += len;
            (len > 0).then(|| self.place(first)).map(|place| place..place + len)
        })
    }

    pub fn write(&self, words: &mut Vec<u64>) {
        let axes = self.axes.iter().flat_map(|&(len, stride)| [len, stride]);
        words.extend([self.start, self.axes.len()].into_iter().chain(axes).map(|number| number as u64));
    }

    /// Takes what [`write`](Self::write) has given.
    pub fn read(words: &mut impl Iterator<Item = usize>) -> Option<Lattice> {
        let (start, count) = (words.next()?, words.next()?);
        Some(Lattice {
            start,
            axes: (0..count).map(|_| words.next().zip(words.next())).collect::<Option<_>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_serves_its_load() {
        let (rng, mut copies) = (&mut fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let lengths: Vec<usize> = (0..rng.usize(..4)).map(|_| rng.usize(1..5)).collect();
            let strides = lengths.iter().map(|_| rng.i64(-2..3) << (2 * rng.u32(..3))).collect();
            let affine = Affine { offset: 300, strides };
            let Some((lattice, packed)) = Lattice::of(&lengths, &affine) else { continue };
            let seam = rng.usize(250..350);
            let parts = [0..seam, seam..1000].map(|places| lattice.within(&places));
            assert!(lattice.runs(parts[0].clone()).flatten().all(|place| place < seam));
            assert!(lattice.runs(parts[1].clone()).flatten().all(|place| place >= seam));
            let copy: Vec<usize> = parts.into_iter().flat_map(|part| lattice.runs(part)).flatten().collect();
            assert_eq!(copy.len(), lattice.len());
            for element in 0..lengths.iter().product() {
                let at = |affine: &Affine| {
                    let step = |(at, rest): (i64, usize), (len, stride): (&usize, &i64)| {
                        (at + (rest % len) as i64 * stride, rest / len)
                    };
                    lengths.iter().zip(&affine.strides).fold((affine.offset, element), step).0 as usize
                };
                assert_eq!(copy[at(&packed)], at(&affine), "{lengths:?} {affine:?}");
            }
            copies += 1;
        }
        assert!(copies > 1000);
    }
}
