//! The grid as one line of cells in C order. A range of cells goes in; out come the runs of it that lie outside a
//! region, or whose neighbours lie at one distance.

use isofold_graph::stencil::{Edge, Region, Stencil};
use isofold_simd::Runs;
use std::ops::Range;

/// The cells from one to the next along each axis.
pub(super) fn strides([_, rows, columns]: [usize; 3]) -> [usize; 3] {
    [rows * columns, columns, 1]
}

/// The first axis that is longer than 1.
pub(super) fn lead(shape: [usize; 3]) -> usize {
    shape.iter().position(|&len| len > 1).unwrap_or(2)
}

/// `len` cells from `start` on, and again after every `period`.
#[derive(Clone, Copy, Debug)]
struct Stripes {
    start: usize,
    len: usize,
    period: usize,
}

impl Stripes {
    /// Visits those among `cells`, numbered from the first of these.
    #[inline]
    fn within(self, cells: &Range<usize>, mut visit: impl FnMut(Runs)) {
        let phase = (cells.start + self.period - self.start) % self.period;
        if phase < self.len {
            visit(Runs::one(0..cells.len().min(self.len - phase)));
        }
        let start = self.period - phase;
        if start < cells.len() {
            let count = (cells.len() - start + self.period - self.len) / self.period;
            if count > 0 {
                visit(Runs { start, len: self.len, count, pitch: self.period });
            }
            if start + count * self.period < cells.len() {
                visit(Runs::one(start + count * self.period..cells.len()));
            }
        }
    }
}

/// The cells that a region lacks.
#[derive(Clone, Debug)]
pub(super) struct Outside(Vec<Stripes>);

impl Outside {
    pub fn new(shape: [usize; 3], region: &Region) -> Outside {
        let stripes = |((range, len), stride): ((&Range<usize>, usize), usize)| {
            let inside = range.start.min(len)..range.end.min(len);
            let [start, len, period] = [inside.end, len - inside.len(), len].map(|steps| steps * stride);
            (len > 0).then_some(Stripes { start, len, period })
        };
        Outside(region.iter().zip(shape).zip(strides(shape)).filter_map(stripes).collect())
    }

    /// Lists those among `cells`, some perhaps twice.
    pub fn list(&self, cells: &Range<usize>, gaps: &mut Vec<Runs>) {
        gaps.clear();
        self.0.iter().for_each(|stripes| stripes.within(cells, |runs| gaps.push(runs)));
    }

    pub fn meets(&self, cells: &Range<usize>) -> bool {
        self.0.iter().any(|&Stripes { start, len, period }| {
            let phase = (cells.start + period - start) % period;
            phase < len || period - phase < cells.len()
        })
    }
}

/// One axis of a neighbour.
#[derive(Clone, Debug)]
struct Shift {
    offset: i64,
    len: usize,
    stride: usize,
    edges: [Edge; 2],
    /// The coordinates whose neighbour lies at the offset, or may as well.
    plain: Range<usize>,
}

impl Shift {
    fn new(offset: i64, len: usize, stride: usize, edges: [Edge; 2]) -> Shift {
        let (edge, near) = (edges[usize::from(offset > 0)], len.min(offset.unsigned_abs() as usize));
        let (offset, plain) = match edge {
            Edge::Unused if near == len => (0, 0..len),
            Edge::Unused | Edge::Halo => (offset, 0..len),
            _ if offset < 0 => (offset, near..len),
            _ => (offset, 0..len - near),
        };
        Shift { offset, len, stride, edges, plain }
    }

    fn is_plain(&self) -> bool {
        self.plain.len() == self.len
    }

    /// The cells from one at this coordinate to its neighbour.
    fn distance(&self, at: usize) -> i64 {
        let plain = at as i64 + self.offset;
        let located = if self.plain.contains(&at) { None } else { Edge::locate(self.edges, plain, self.len) };
        (located.unwrap_or(plain) - at as i64) * self.stride as i64
    }

    /// The end of the coordinates from `at` on that have one distance.
    fn stretch(&self, at: usize) -> usize {
        if self.plain.contains(&at) { self.plain.end } else { at + 1 }
    }

    /// Bounds on the distance. On a `ring`, the way round the end counts.
    fn bounds(&self, ring: bool) -> [i64; 2] {
        let (len, far) = (self.len as i64, self.offset.saturating_abs().min(self.len as i64));
        let steps = match self.edges[0] {
            _ if self.is_plain() => [self.offset; 2],
            Edge::Wrap if !ring => [self.offset.rem_euclid(len) - len, self.offset.rem_euclid(len)],
            _ => [-far, far],
        };
        steps.map(|steps| steps * self.stride as i64)
    }
}

/// Where each cell finds one of its neighbours.
#[derive(Clone, Debug)]
pub(super) struct Neighbour {
    axes: [Shift; 3],
    /// The distance, if it is the same for all cells.
    pub distance: Option<i64>,
}

impl Neighbour {
    pub fn new(shape: [usize; 3], edges: [[Edge; 2]; 3], offset: [i64; 3]) -> Neighbour {
        let axes =
            [0, 1, 2].map(|axis| Shift::new(offset[axis], shape[axis], strides(shape)[axis], edges[axis]));
        let distance =
            axes.iter().all(Shift::is_plain).then(|| axes.iter().map(|axis| axis.distance(0)).sum());
        Neighbour { axes, distance }
    }

    /// Whether the ends of rows find it elsewhere, so that most blocks are copied.
    pub fn is_patched(&self) -> bool {
        !self.axes[2].is_plain()
    }

    /// The columns that are not such ends.
    pub fn plain_columns(&self) -> Range<usize> {
        self.axes[2].plain.clone()
    }

    /// The part of the distance that depends on the column.
    pub fn along_row(&self, column: usize) -> i64 {
        self.axes[2].distance(column)
    }

    /// The rest of the distance.
    pub fn across_rows(&self, [plane, row]: [usize; 2]) -> i64 {
        self.axes[0].distance(plane) + self.axes[1].distance(row)
    }

    /// Cuts `cells` into runs, each with the distance to its neighbours. A later run overrules an earlier one.
    pub fn pieces(&self, cells: &Range<usize>, pieces: &mut Vec<(Runs, i64)>) {
        let [z, y, x] = &self.axes;
        pieces.clear();
        let mut start = cells.start;
        while start < cells.end {
            let (plane, row) = (start / z.stride, start % z.stride / y.stride);
            let end = if y.is_plain() {
                z.stretch(plane) * z.stride
            } else {
                plane * z.stride + y.stretch(row) * y.stride
            };
            let (band, at) = (start..end.min(cells.end), start - cells.start);
            let distance = self.across_rows([plane, row]);
            if !x.plain.is_empty() {
                pieces.push((Runs::one(at..at + band.len()), distance + x.offset));
            }
            let first = start % x.len;
            for column in (0..x.plain.start).chain(x.plain.end..x.len) {
                let skipped = if column < first { column + x.len - first } else { column - first };
                if skipped < band.len() {
                    let count = (band.len() - skipped).div_ceil(x.len);
                    let runs = Runs { start: at + skipped, len: 1, count, pitch: x.len };
                    pieces.push((runs, distance + x.distance(column)));
                }
            }
            start = band.end;
        }
    }
}

/// How far a cell's next value depends on others, along the line of cells.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reach {
    pub cells: usize,
    /// Whether the line's ends meet.
    pub ring: bool,
    /// The cells of one step along the first axis.
    pub slice: usize,
    /// How far apart in their slices a cell and its neighbours are.
    pub across: usize,
    /// Whether the ends of a slice meet.
    pub slice_ring: bool,
}

impl Reach {
    pub fn new(stencil: &Stencil) -> Reach {
        let (shape, first) = (stencil.shape, lead(stencil.shape));
        let second = (first + 1..3).find(|&axis| shape[axis] > 1).unwrap_or(3);
        let mut reach = Reach { slice: strides(shape)[first], ..Reach::default() };
        for (_, offset) in
            [false, true].into_iter().flat_map(|tested| stencil.neighbours(&stencil.sweep(tested).cell))
        {
            let axes = Neighbour::new(shape, stencil.edges, offset).axes;
            let farthest = |from: usize| {
                let side =
                    |side: usize| (from..3).map(|axis| axes[axis].bounds(axis == from)[side]).sum::<i64>();
                side(0).unsigned_abs().max(side(1).unsigned_abs()) as usize
            };
            let wraps = |axis: usize| {
                axes.get(axis).is_some_and(|axis| axis.edges[0] == Edge::Wrap && !axis.is_plain())
            };
            reach.cells = reach.cells.max(farthest(first));
            reach.across = reach.across.max(farthest(second));
            reach.ring |= wraps(first);
            reach.slice_ring |= wraps(second);
        }
        reach
    }
}
