//! A stencil and each slice's cells go in; what each slice sends and receives after a sweep comes out.
//!
//! Cells are numbered in C order, and the numbers run on past both ends of the grid, in whole *planes*: steps along
//! the first axis longer than 1. That axis's edges say which cell stands for one out there.

use isofold_graph::stencil::{Edge, Stencil};
use std::ops::Range;

/// The axis across which a grid is cut.
pub(super) struct Axis {
    pub number: usize,
    /// The cells in one step along it.
    pub plane: usize,
    len: usize,
    edges: [Edge; 2],
}

impl Axis {
    pub fn of(stencil: &Stencil) -> Axis {
        let number = stencil.shape.iter().position(|&len| len > 1).unwrap_or(0);
        let plane = stencil.shape[number + 1..].iter().product();
        Axis { number, plane, len: stencil.shape[number], edges: stencil.edges[number] }
    }

    /// The cells that stand for a range of numbers, in runs, each with the number that its first stands for.
    pub fn sources(&self, numbers: Range<i64>) -> Vec<(i64, Range<usize>)> {
        let (plane, cells) = (self.plane as i64, (self.plane * self.len) as i64);
        let (mut runs, mut at) = (Vec::<(i64, Range<usize>)>::new(), numbers.start);
        while at < numbers.end {
            let (step, within) = (at.div_euclid(plane), at.rem_euclid(plane));
            let end = numbers.end.min(if (0..cells).contains(&at) { cells } else { (step + 1) * plane });
            if let Some(from) = Edge::locate(self.edges, step, self.len).map(|step| step * plane + within) {
                let run = from as usize..(from + end - at) as usize;
                match runs.last_mut() {
                    Some((_, last)) if last.end == run.start => last.end = run.end,
                    _ => runs.push((at, run)),
                }
            }
            at = end;
        }
        runs
    }

    /// The numbers below and above some cells at which any sweep reads a buffer, and uses what it finds.
    fn needs(&self, stencil: &Stencil, buffer: usize, cells: &Range<usize>) -> [Range<i64>; 2] {
        let (start, end) = (cells.start as i64, cells.end as i64);
        let (mut low, mut high) = (start, end);
        let neighbours =
            [false, true].into_iter().flat_map(|tested| stencil.neighbours(&stencil.sweep(tested).cell));
        for (_, offset) in neighbours.filter(|&(read, _)| read == buffer) {
            // The edge of a later axis may lead anywhere along it.
            let moving = (self.number + 1..3).find(|&axis| offset[axis] != 0).unwrap_or(3);
            let (unit, shift) =
                (stencil.shape[moving..].iter().product(), offset[self.number] * self.plane as i64);
            low = low.min((cells.start / unit * unit) as i64 + shift);
            high = high.max(cells.end.next_multiple_of(unit) as i64 + shift);
        }
        if self.edges[0] == Edge::Unused {
            low = low.max(0);
        }
        if self.edges[1] == Edge::Unused {
            high = high.min((self.plane * self.len) as i64);
        }
        [low..start, end..high]
    }
}

/// A run of one field's elements in a slice's buffer.
pub(super) struct Strip {
    pub field: usize,
    /// The element of the buffer at which it starts.
    pub at: usize,
    pub bytes: usize,
}

/// The number of a slice, and some bytes of its parcel.
pub(super) type Excerpt = (usize, Range<usize>);

/// What one slice exchanges.
#[derive(Default)]
pub(super) struct Exchange {
    /// Its own cells that stand in any halo. Their bytes, one after another, are its *parcel*.
    pub sends: Vec<Strip>,
    /// The parts of its halos that are read. Each is made up of these excerpts, one after another.
    pub receives: Vec<(Strip, Vec<Excerpt>)>,
}

/// An exchange for each of the slices, which are in order, cover the grid, and have halos of `halo` elements.
pub(super) fn exchanges(stencil: &Stencil, slices: &[Range<usize>], halo: usize) -> Vec<Exchange> {
    let (axis, mut exchanges) =
        (Axis::of(stencil), Vec::from_iter(slices.iter().map(|_| Exchange::default())));
    for (field, buffer) in stencil.fields.iter().map(|field| field.buffer).enumerate() {
        let size = stencil.buffers[buffer].dtype.size();
        let strip = |slice: usize, numbers: Range<i64>| {
            let at = (numbers.start + halo as i64 - slices[slice].start as i64) as usize;
            Strip { field, at, bytes: (numbers.end - numbers.start) as usize * size }
        };
        let mut wishes = Vec::new();
        for (slice, cells) in slices.iter().enumerate() {
            for numbers in
                axis.needs(stencil, buffer, cells).into_iter().filter(|numbers| !numbers.is_empty())
            {
                let runs =
                    axis.sources(numbers.clone()).into_iter().flat_map(|(_, run)| overlaps(slices, run));
                wishes.push((slice, strip(slice, numbers), runs.collect::<Vec<_>>()));
            }
        }
        // Each run that is sent, with its slice and its place in that slice's parcel.
        let mut sent: Vec<(usize, Range<usize>, usize)> = Vec::new();
        for (owner, run) in union(wishes.iter().flat_map(|(.., runs)| runs).cloned().collect()) {
            let sends = &mut exchanges[owner].sends;
            sent.push((owner, run.clone(), sends.iter().map(|strip| strip.bytes).sum()));
            sends.push(strip(owner, run.start as i64..run.end as i64));
        }
        let in_parcel = |(_, run): (usize, Range<usize>)| {
            let (owner, whole, place) = &sent[sent.partition_point(|(_, whole, _)| whole.end <= run.start)];
            (*owner, place + (run.start - whole.start) * size..place + (run.end - whole.start) * size)
        };
        for (slice, strip, runs) in wishes {
            exchanges[slice].receives.push((strip, runs.into_iter().map(in_parcel).collect()));
        }
    }
    exchanges
}

/// Each slice that has some of these cells, with those that it has.
pub(super) fn overlaps(
    slices: &[Range<usize>],
    cells: Range<usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let common = slices.iter().map(move |slice| slice.start.max(cells.start)..slice.end.min(cells.end));
    common.enumerate().filter(|(_, common)| !common.is_empty())
}

/// The fewest runs, in order, that cover each slice's runs.
fn union(mut runs: Vec<(usize, Range<usize>)>) -> Vec<(usize, Range<usize>)> {
    runs.sort_by_key(|(_, run)| run.start);
    runs.dedup_by(|(slice, run), (earlier_slice, earlier)| {
        let joins = slice == earlier_slice && run.start <= earlier.end;
        if joins {
            earlier.end = earlier.end.max(run.end);
        }
        joins
    });
    runs
}
