//! A sweep's folds. The blocks of their operands go in, and a row of results for each tile comes out.

use super::kernel::Compiled;
use crate::fold::{Folder, Kind, Operands};
use crate::machine::{Few, Memory};
use bytemuck::bytes_of_mut;
use isofold_graph::plan::TILE;
use isofold_simd::{Reducer, Target};
use isofold_types::{DType, Scalar};
use std::sync::atomic::{AtomicU64, Ordering};

enum State {
    /// A built-in operator on blocks of whole tiles.
    Whole(Box<Reducer>),
    /// Blocks are a tile or less.
    Piecemeal(Box<dyn Folder>),
}

/// One thread's state for each fold.
pub(super) struct TileFolder(Vec<State>);

impl TileFolder {
    pub fn new(target: Target, sweep: &Compiled, memory: Memory<'_>) -> TileFolder {
        let state = |fold: &Kind| match *fold {
            Kind::Native(op, dtype) if sweep.block >= TILE => {
                State::Whole(Box::new(Reducer::new(target, op, dtype)))
            }
            _ => State::Piecemeal(fold.tile_folder(target, sweep.block)),
        };
        let mut folder = TileFolder(sweep.folds.iter().map(state).collect());
        folder.start(memory);
        folder
    }

    /// Takes new parameters.
    pub fn start(&mut self, memory: Memory<'_>) {
        for state in &mut self.0 {
            if let State::Piecemeal(folder) = state {
                folder.start(memory);
            }
        }
    }

    /// Takes the next block. If that `ends` a tile, results go to `rows`, which start with that of its first tile.
    pub fn push(&mut self, sweep: &Compiled, operands: Operands<'_>, ends: bool, rows: &[AtomicU64]) {
        let store = |at: usize, dtype: DType, bytes: &[u8]| {
            rows[at].store(Scalar::read(dtype, bytes).word(), Ordering::Relaxed)
        };
        for (state, members) in self.0.iter_mut().zip(&sweep.members) {
            let (operands, dtypes) = (
                Operands { first: operands.first + members.start, ..operands },
                &sweep.results[members.clone()],
            );
            match state {
                State::Whole(reducer) => {
                    let (values, size) = (operands.get(0), dtypes[0].size());
                    for (tile, values) in values.chunks(TILE * size).enumerate() {
                        let mut word = 0u64;
                        let result = &mut bytes_of_mut(&mut word)[..size];
                        reducer.lines(values, values.len() / size, result);
                        store(tile * sweep.results.len() + members.start, dtypes[0], result);
                    }
                }
                State::Piecemeal(folder) => {
                    folder.begin(1);
                    folder.push(operands, 0);
                    if ends {
                        let mut words = Few::from_elem(0u64, dtypes.len());
                        let results = words.iter_mut().zip(dtypes);
                        let mut results: Few<_> =
                            results.map(|(word, dtype)| &mut bytes_of_mut(word)[..dtype.size()]).collect();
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
