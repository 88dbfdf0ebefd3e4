//! A sweep's folds. The blocks of their operands go in, and a row of results for each tile comes out.

use super::kernel::Compiled;
use crate::fold::{Folder, Kind, Operands};
use crate::machine::{Few, Memory};
use bytemuck::bytes_of_mut;
use isofold_graph::plan::{LANES, TILE};
use isofold_simd::{Block, Reducer, Target};
use isofold_types::{DType, Scalar};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// A built-in operator, on blocks of any number of the sweep's pieces.
struct Simple {
    reducer: Reducer,
    /// The first pieces of a tile, each as one row.
    waiting: Block,
    bytes: usize,
}

impl Simple {
    /// Takes elements of one tile. If they are its last, gives its result.
    fn push<'a>(&'a mut self, mut values: &'a [u8], piece: usize, size: usize, result: Option<&mut [u8]>) {
        if self.bytes > 0 || result.is_none() {
            for piece in values.chunks(piece * size) {
                let row = &mut self.waiting[self.bytes..][..piece.len().min(LANES * size)];
                if row.len() < piece.len() {
                    self.reducer.collapse(piece, row)
                } else {
                    row.copy_from_slice(piece)
                }
                self.bytes += row.len();
            }
            values = &self.waiting[..self.bytes];
        }
        if let Some(result) = result {
            self.reducer.lines(values, values.len() / size, result);
            self.bytes = 0;
        }
    }
}

enum State {
    Simple(Box<Simple>),
    /// A block is one piece.
    Custom(Box<dyn Folder>),
}

/// One thread's state for each fold of one level.
pub(super) struct TileFolder(Vec<State>);

impl TileFolder {
    pub fn new(target: Target, sweep: &Compiled, memory: Memory<'_>) -> TileFolder {
        let state = |fold: &Kind| match *fold {
            Kind::Native(op, dtype) => {
                let waiting = Block::new(TILE / sweep.piece * LANES * dtype.size());
                State::Simple(Box::new(Simple {
                    reducer: Reducer::new(target, op, dtype),
                    waiting,
                    bytes: 0,
                }))
            }
            _ => State::Custom(fold.tile_folder(target, sweep.block)),
        };
        let mut folder = TileFolder(sweep.folds.iter().map(state).collect());
        folder.start(memory);
        folder
    }

    /// Takes new parameters.
    pub fn start(&mut self, memory: Memory<'_>) {
        for state in &mut self.0 {
            if let State::Custom(folder) = state {
                folder.start(memory);
            }
        }
    }

    /// Takes the next block of `all` the cells. The results of each tile that it ends go to that tile's row.
    pub fn push(
        &mut self,
        sweep: &Compiled,
        operands: Operands<'_>,
        block: &Range<usize>,
        all: &Range<usize>,
        rows: &[AtomicU64],
    ) {
        for tile in block.start / TILE..block.end.div_ceil(TILE) {
            let (end, row) =
                (all.end.min((tile + 1) * TILE), &rows[(tile - all.start / TILE) * sweep.results.len()..]);
            let cells = (tile * TILE).saturating_sub(block.start)..end.min(block.end) - block.start;
            let store = |at: usize, dtype: DType, bytes: &[u8]| {
                row[at].store(Scalar::read(dtype, bytes).word(), Ordering::Relaxed)
            };
            for (state, members) in self.0.iter_mut().zip(&sweep.members) {
                let operands = Operands { first: operands.first + members.start, ..operands };
                let dtypes = &sweep.results[members.clone()];
                match state {
                    State::Simple(simple) => {
                        let (size, mut word) = (dtypes[0].size(), 0u64);
                        let result = (end <= block.end).then(|| &mut bytes_of_mut(&mut word)[..size]);
                        simple.push(
                            &operands.get(0)[cells.start * size..cells.end * size],
                            sweep.piece,
                            size,
                            result,
                        );
                        store(members.start, dtypes[0], bytes_of_mut(&mut word));
                    }
                    State::Custom(folder) => {
                        folder.begin(1);
                        folder.push(operands, 0);
                        if end <= block.end {
                            let mut words = Few::from_elem(0u64, dtypes.len());
                            let results = words.iter_mut().zip(dtypes);
                            let mut results: Few<_> = results
                                .map(|(word, dtype)| &mut bytes_of_mut(word)[..dtype.size()])
                                .collect();
                            folder.end_leaf(operands.memory);
                            folder.finish(operands.memory, &mut results);
                            members
                                .clone()
                                .zip(dtypes)
                                .zip(results)
                                .for_each(|((at, &dtype), bytes)| store(at, dtype, bytes));
                        }
                    }
                }
            }
        }
    }
}
