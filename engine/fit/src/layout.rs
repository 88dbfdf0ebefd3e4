//! Blocks of any lengths go in; one rectangular array comes out, so that a single kernel covers them all.
//!
//! Its shape is `[lines, rows, lanes]`, and each line holds part or all of one block. The shape depends on the
//! blocks' lengths alone, and so does the order of every sum. Padding repeats a real point's place with the weight 0,
//! so the model is never evaluated where the data is not.

use crate::block::{Block, Places};
use std::ops::Range;

/// For blocks of at least so many points on average, the points in a row of a uniform grid. A place is then the row's
/// start plus the lane's offset. In shorter blocks, tables for the rows and the lanes would cost more than they save.
const GRIDS: [(usize, usize); 2] = [(8192, 256), (512, 128)];
/// What one more line costs, in rows of a grid, and in points without one.
const LINE_COST: [usize; 2] = [8, 64];

pub(crate) struct Layout {
    /// Each line's block, and the number in it of the line's first point.
    pub lines: Vec<(usize, usize)>,
    pub rows: usize,
    pub lanes: usize,
    /// Whether a place is the sum of a row's and a lane's. If not, there is one row, and the lanes have the places.
    pub is_grid: bool,
    /// The points in each block.
    pub lengths: Vec<usize>,
}

impl Layout {
    /// One block at least has points.
    pub fn new(blocks: &[Block]) -> Layout {
        let lengths: Vec<usize> = blocks.iter().map(|block| block.y.len()).collect();
        let uniform = blocks.iter().all(|block| matches!(block.places, Places::Uniform { .. }));
        let mean = lengths.iter().sum::<usize>() / blocks.len();
        let (is_grid, rows, lanes) = match GRIDS.into_iter().find(|grid| uniform && mean >= grid.0) {
            Some((_, lanes)) => (true, cheapest_line(&lengths, lanes, LINE_COST[0]), lanes),
            None => (false, 1, cheapest_line(&lengths, 1, LINE_COST[1])),
        };
        let cut =
            |(block, &len): (usize, &usize)| (0..len).step_by(rows * lanes).map(move |first| (block, first));
        Layout { lines: lengths.iter().enumerate().flat_map(cut).collect(), rows, lanes, is_grid, lengths }
    }

    pub fn shape(&self) -> [usize; 3] {
        [self.lines.len(), self.rows, self.lanes]
    }

    /// Each row of each line, in order.
    fn each_row(&self) -> impl Iterator<Item = Row> {
        self.lines.iter().flat_map(move |&(block, first)| {
            (0..self.rows).map(move |row| {
                let (len, from) = (self.lengths[block], first + row * self.lanes);
                // A grid's last row overlaps the one before, and so stays inside the block.
                let start = if self.is_grid { from.min(len.saturating_sub(self.lanes)) } else { from };
                Row { block, start, points: from.min(len)..(from + self.lanes).min(len) }
            })
        })
    }

    /// A column of the blocks in this shape, with zeros as padding.
    pub fn spread<'a>(&self, column: impl Fn(usize) -> &'a [f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.shape().iter().product()];
        for (row, room) in self.each_row().zip(all.chunks_mut(self.lanes)) {
            room[row.lanes()].copy_from_slice(&column(row.block)[row.points]);
        }
        all
    }

    /// Each block's part of an array of this shape.
    pub fn collect(&self, all: &[f64]) -> Vec<Vec<f64>> {
        let mut columns: Vec<Vec<f64>> = self.lengths.iter().map(|&len| Vec::with_capacity(len)).collect();
        for (row, values) in self.each_row().zip(all.chunks(self.lanes)) {
            columns[row.block].extend_from_slice(&values[row.lanes()]);
        }
        columns
    }

    /// The place of each row's first lane.
    pub fn row_places(&self, blocks: &[Block]) -> Vec<f64> {
        self.each_row().map(|row| blocks[row.block].x(row.start)).collect()
    }

    /// For each line, its lanes' offsets on a grid, or else their places.
    pub fn lane_places(&self, blocks: &[Block]) -> Vec<f64> {
        let place = |&(block, first): &(usize, usize), lane: usize| match blocks[block].places {
            Places::Uniform { step, .. } if self.is_grid => lane.min(self.lengths[block] - 1) as f64 * step,
            _ => blocks[block].x((first + lane).min(self.lengths[block] - 1)),
        };
        self.lines.iter().flat_map(|line| (0..self.lanes).map(move |lane| place(line, lane))).collect()
    }
}

struct Row {
    block: usize,
    /// The number in the block of the first lane's point.
    start: usize,
    /// The points that count in this row.
    points: Range<usize>,
}

impl Row {
    fn lanes(&self) -> Range<usize> {
        let first = self.points.start.saturating_sub(self.start);
        first..first + self.points.len()
    }
}

/// The length of a line, in units of so many points, that wastes least on padding and on lines.
fn cheapest_line(lengths: &[usize], unit: usize, line_cost: usize) -> usize {
    let longest = lengths.iter().max().map_or(1, |len| len.div_ceil(unit));
    let cost = |line: &usize| {
        lengths.iter().map(|len| len.div_ceil(unit * line)).sum::<usize>() * (line + line_cost)
    };
    let parts = std::iter::successors(Some(1), |&parts| (parts < longest).then_some(parts + 1 + parts / 4));
    parts.map(|parts| longest.div_ceil(parts)).min_by_key(cost).unwrap_or(longest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(lengths: &[usize]) -> Vec<Block> {
        let block =
            |&len: &usize| Block::uniform(1.0, 1.0, (1..=len).map(|i| i as f64).collect(), vec![1.0; len]);
        lengths.iter().map(block).collect()
    }

    #[test]
    fn every_point_is_there_once_at_its_place_and_padding_stays_inside() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut lengths: Vec<usize> =
                (0..random.usize(..6)).map(|_| random.usize(..1 << 14) >> random.u32(..15)).collect();
            lengths.push(1 + (random.usize(..1 << 15) >> random.u32(..12)));
            let blocks = numbered(&lengths);
            let layout = Layout::new(&blocks);
            let y = layout.spread(|block| &blocks[block].y);
            assert!(layout.collect(&y).iter().zip(&blocks).all(|(y, block)| *y == block.y), "{lengths:?}");
            assert_eq!(y.iter().filter(|&&y| y != 0.0).count(), lengths.iter().sum::<usize>());
            let (rows, lanes) = (layout.row_places(&blocks), layout.lane_places(&blocks));
            for (at, &y) in y.iter().enumerate() {
                let (row, line) = (at / layout.lanes, at / layout.lanes / layout.rows);
                let x = lanes[line * layout.lanes + at % layout.lanes]
                    + if layout.is_grid { rows[row] } else { 0.0 };
                assert!(
                    x == y || y == 0.0 && (1.0..=lengths[layout.lines[line].0] as f64).contains(&x),
                    "{lengths:?}"
                );
            }
        }
    }

    #[test]
    fn one_long_block_among_short_ones_wastes_little() {
        let lengths = [[1_000_000].as_slice(), &[300; 200]].concat();
        let size: usize = Layout::new(&numbered(&lengths)).shape().iter().product();
        assert!(size < 2 * lengths.iter().sum::<usize>(), "{size}");
        assert_eq!(Layout::new(&numbered(&[77_884, 77_870])).shape(), [2, 305, 256]);
    }
}
