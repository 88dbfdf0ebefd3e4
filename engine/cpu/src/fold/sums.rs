//! All the float sums of a pass as one fold, whose terms machine code computes. Tiles go in, and a value of each sum
//! comes out.
//!
//! The sums lie side by side in every node of the tree, so many of them cost no more calls than one.

use super::combine::Combiner;
use super::tree::Counter;
use super::{Folder, Operands, Partial};
use crate::machine::{Memory, Words};
use crate::native::sums::{Frame, STEPS, Summer};
use crate::reach::Reach;
use crate::walk::Walk;
use isofold_graph::plan::LANES;
use isofold_graph::tape::Binary;
use isofold_simd::{Block, Reducer, Target};
use isofold_types::DType;
use std::fmt;
use std::sync::Arc;

const _: () = assert!(STEPS <= Reducer::RADIX);

/// Where an input of the code comes from.
pub(crate) enum Feed {
    /// The fold's operand with this number.
    Block(usize),
    /// A buffer, which is read where it lies.
    Load { buffer: usize, offset: i64, lines: Walk, elements: Walk },
}

/// The sums of a pass, compiled.
pub(crate) struct Compiled {
    pub summer: Summer,
    pub words: Words,
    pub feeds: Vec<Feed>,
    pub dtype: DType,
    pub sums: usize,
    /// The elements of a line.
    pub len: usize,
}

impl Compiled {
    /// The bytes that each element reads from buffers, unless earlier elements have read them.
    pub fn touched(&self) -> usize {
        let moves = |walk: &Walk| walk.axes.iter().all(|axis| axis.stride != 0);
        let streams =
            self.feeds.iter().filter(|feed| matches!(feed, Feed::Load { elements, .. } if moves(elements)));
        streams.count() * self.dtype.size()
    }
}

impl fmt::Display for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Compiled { sums, dtype, summer: Summer { operations, strip, .. }, .. } = self;
        let loads = self.feeds.iter().filter(|feed| matches!(feed, Feed::Load { .. })).count();
        writeln!(
            f,
            "{sums} of {dtype} sums, as machine code for {operations} operations on strips of {strip} lanes; \
             it reads {loads} in place, and {} from the body",
            self.feeds.len() - loads
        )
    }
}

pub(super) struct Sums {
    compiled: Arc<Compiled>,
    frame: Frame,
    words: Vec<u64>,
    /// That of each feed.
    reaches: Vec<Reach>,
    reducer: Reducer,
    /// A strip of each sum: for each step of a tile, and for them all.
    steps: Block,
    lanes: Block,
    /// For each strip of a tile, the value of each sum.
    strips: Block,
    /// The value of each sum.
    values: Block,
    combiner: Combiner,
    tiles: Counter,
}

impl Sums {
    pub fn new(target: Target, compiled: &Arc<Compiled>) -> Sums {
        let Compiled { ref summer, dtype, sums, .. } = **compiled;
        Sums {
            compiled: compiled.clone(),
            frame: Frame::default(),
            words: Vec::new(),
            reaches: compiled.feeds.iter().map(|_| Reach::default()).collect(),
            reducer: Reducer::new(target, Binary::Add, dtype),
            steps: Block::default(),
            lanes: Block::default(),
            strips: Block::new(LANES / summer.strip * sums * dtype.size()),
            values: Block::new(sums * dtype.size()),
            combiner: Combiner::native(target, Binary::Add, dtype, sums),
            tiles: Counter::default(),
        }
    }

    /// Reduces to `values` the tile that starts `skipped` elements into the body's chunk.
    fn tile(&mut self, operands: Operands<'_>, skipped: usize) {
        let (Compiled { summer, feeds, dtype, sums, len, .. }, memory) = (&*self.compiled, operands.memory);
        let element = operands.body.first() + skipped;
        let (line, first, bytes) = (element / len, element % len, sums * dtype.size());
        let mut tile = summer.tile(&mut self.frame, first, |input| match feeds[input] {
            Feed::Block(member) => (operands.get(member), skipped),
            Feed::Load { buffer, offset, ref lines, ref elements } => {
                let start = (offset + lines.position(line) + elements.position(first)) as usize;
                if Reach::matters(memory.buffers[buffer]) {
                    self.reaches[input].visit(memory, start * dtype.size());
                }
                (memory.buffers[buffer], start)
            }
        });
        let (count, strips) = (tile.steps(), &mut self.strips[..tile.strips * bytes]);
        let steps = self.steps.room(count * summer.pitch);
        for (strip, out) in strips.chunks_mut(bytes).enumerate() {
            tile.strip(strip, steps);
            let mut lanes = &steps[..summer.bytes];
            if count > 1 {
                let rows: [&[u8]; STEPS] =
                    std::array::from_fn(|step| &steps[step.min(count - 1) * summer.pitch..][..summer.bytes]);
                self.reducer.merge(&rows[..count], self.lanes.room(summer.bytes));
                lanes = &self.lanes[..summer.bytes];
            }
            self.reducer.lines(lanes, summer.strip, out);
        }
        if strips.len() == bytes {
            self.values[..bytes].copy_from_slice(strips);
        } else {
            self.reducer.collapse(strips, &mut self.values[..bytes]);
        }
    }

    /// Copies out `values`, as the results of one of the lines.
    fn deliver(&self, line: usize, results: &mut [&mut [u8]]) {
        let size = self.compiled.dtype.size();
        for (result, value) in results.iter_mut().zip(self.values.chunks(size)) {
            // A length that is known needs no call.
            match size {
                4 => result[4 * line..][..4].copy_from_slice(value),
                _ => result[8 * line..][..8].copy_from_slice(value),
            }
        }
    }
}

impl Folder for Sums {
    fn start(&mut self, memory: Memory<'_>) {
        self.compiled.words.evaluate(memory, &mut self.words);
        self.compiled.summer.start(&mut self.frame, &self.words);
    }

    fn lines(&mut self, operands: Operands<'_>, len: usize, results: &mut [&mut [u8]]) {
        for line in 0..results[0].len() / self.compiled.dtype.size() {
            self.tile(operands, line * len);
            self.deliver(line, results);
        }
    }

    fn begin(&mut self, _: usize) {}

    fn push(&mut self, operands: Operands<'_>, _: usize) {
        self.tile(operands, 0);
        let node = self.combiner.copy(self.compiled.sums, &self.values);
        self.tiles.push(operands.memory, &mut self.combiner, node);
    }

    fn resume(&mut self, memory: Memory<'_>, partial: Partial) {
        let Partial::Tree(node) = partial else { unreachable!("a partial of another fold") };
        self.tiles.push(memory, &mut self.combiner, node);
    }

    fn suspend(&mut self, memory: Memory<'_>) -> Partial {
        Partial::Tree(self.tiles.root(memory, &mut self.combiner))
    }

    fn finish(&mut self, memory: Memory<'_>, results: &mut [&mut [u8]]) {
        let (root, bytes) =
            (self.tiles.root(memory, &mut self.combiner), self.compiled.sums * self.compiled.dtype.size());
        self.combiner.deliver(memory, root, &mut [&mut self.values[..bytes]]);
        self.deliver(0, results);
    }
}
