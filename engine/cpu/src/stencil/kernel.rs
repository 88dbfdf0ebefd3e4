//! A sweep's tapes go in, and code for the [`Machine`](crate::machine::Machine) comes out.
//!
//! The machine knows nothing of stencils. It sees a scalar as a parameter, a neighbour as an input, and a region as
//! a mask that has gaps.

use super::ends::Ends;
use super::geometry::{Neighbour, Outside};
use crate::Cpu;
use crate::fold::Kind;
use crate::machine::{Code, Grid};
use crate::schedule::power_of_two_below;
use crate::tuning::Tuning;
use isofold_graph::plan::{Affine, Fold, LANES, TILE};
use isofold_graph::stencil::{Edge, Place, Stencil, Sweep};
use isofold_graph::tape::{Inst, Op, Tape, Value};
use isofold_types::DType;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Folds may pause after this much of a tile. Any more would keep the sweeps of a trip further apart.
const PIECE: usize = TILE / 4;

/// An input of a kernel.
pub(super) struct Source {
    pub buffer: usize,
    pub size: usize,
    pub neighbour: Neighbour,
    offset: [i64; 3],
}

/// The code of a cell's tape.
pub(super) struct Kernel {
    pub code: Arc<Code>,
    pub sources: Vec<Source>,
    /// The gaps of each mask.
    pub masks: Vec<Outside>,
    /// If these are computed apart, the sources pay no heed to the edges of rows.
    pub ends: Option<Ends>,
}

impl Kernel {
    /// The scalars become the parameters from `first_scalar` on.
    fn new(cpu: &Cpu, stencil: &Stencil, tape: &Tape, edges: [[Edge; 2]; 3], first_scalar: usize) -> Kernel {
        let (first_mask, scalars) = (stencil.neighbours(tape).len(), stencil.scalars.len());
        let (mut sources, mut masks, mut insts) = (Vec::new(), Vec::new(), Vec::new());
        let mut push = |op: Op, dtype: DType| {
            insts.push(Inst { op, dtype });
            Value(insts.len() - 1)
        };
        // Each value's new number, and its number as the condition of a select.
        let mut renamed: Vec<[Value; 2]> = Vec::new();
        for (at, inst) in tape.insts.iter().enumerate() {
            let op = match inst.op {
                Op::Input(scalar) if scalar < scalars => Op::Param(first_scalar + scalar),
                Op::Input(region) => {
                    let mask = push(Op::Input(first_mask + masks.len()), DType::Bool);
                    masks.push(Outside::new(stencil.shape, &stencil.regions[region - scalars]));
                    let bools = is_more_than_a_condition(tape, Value(at)).then(|| {
                        let [yes, no] = [1, 0].map(|word| push(Op::Const(word), DType::Bool));
                        push(Op::Select(mask, yes, no), DType::Bool)
                    });
                    renamed.push([bools.unwrap_or(mask), mask]);
                    continue;
                }
                Op::Load { buffer, at } => match stencil.places[at] {
                    Place::Neighbour(offset) => {
                        let neighbour = Neighbour::new(stencil.shape, edges, offset);
                        sources.push(Source { buffer, size: inst.dtype.size(), neighbour, offset });
                        Op::Input(sources.len() - 1)
                    }
                    Place::Affine(_) => inst.op.clone(),
                },
                Op::Select(mask, yes, no) => {
                    Op::Select(renamed[mask.0][1], renamed[yes.0][0], renamed[no.0][0])
                }
                _ => inst.op.clone().map(|value| renamed[value.0][0]),
            };
            renamed.push([push(op, inst.dtype); 2]);
        }
        let tape = Tape { insts, outputs: tape.outputs.iter().map(|value| renamed[value.0][0]).collect() };
        let long = || (0..3).filter(|&axis| stencil.shape[axis] > 1);
        let affine = |place: &Place| match place {
            Place::Affine(at) => {
                Affine { offset: at.offset, strides: long().map(|axis| at.strides[axis]).collect() }
            }
            Place::Neighbour(_) => Affine::default(),
        };
        let affines: Vec<Affine> = stencil.places.iter().map(affine).collect();
        let inner: Vec<usize> = long().map(|axis| stencil.shape[axis]).collect();
        // The source that is farthest ahead in a buffer brings it in for the others.
        let leads = |own: &Source| {
            sources.iter().all(|other| other.buffer != own.buffer || other.offset <= own.offset)
        };
        let streams: Vec<usize> = (0..sources.len()).filter(|&source| leads(&sources[source])).collect();
        let grid = Grid {
            affines: &affines,
            inner: &inner,
            outer: &[],
            first_mask: Some(first_mask),
            streams: &streams,
        };
        Kernel { code: compile(cpu, &tape, grid), sources, masks, ends: None }
    }

    /// Computes the ends of rows apart, if that pays and the code need not know where its cells are.
    fn consider_ends(&mut self, stencil: &Stencil, tuning: &Tuning) {
        if self.masks.is_empty() && self.code.accesses.is_empty() {
            self.ends = Ends::new(stencil, &self.sources, tuning);
        }
        let edges = [stencil.edges[0], stencil.edges[1], [Edge::Unused; 2]];
        for source in self.sources.iter_mut().filter(|_| self.ends.is_some()) {
            source.neighbour = Neighbour::new(stencil.shape, edges, source.offset);
        }
    }

    /// The most cells in a block: a power of two, unless the tuning is awkward.
    fn block(&self, tuning: &Tuning, computed: usize) -> usize {
        if self.code.diverges() {
            return tuning.least_block.div_ceil(2);
        }
        let copied =
            self.sources.iter().filter(|source| source.neighbour.is_patched()).map(|source| source.size);
        let footprint = self.code.footprint_with_rooms(computed) + copied.sum::<usize>();
        power_of_two_below(tuning.sweep_bytes / footprint.max(1))
            .clamp(2 * tuning.least_block, tuning.most_block * 8)
    }
}

fn compile(cpu: &Cpu, tape: &Tape, grid: Grid<'_>) -> Arc<Code> {
    let native = cpu.tuning.native.then(|| Code::compile_native(cpu.target, tape, grid));
    Arc::new(native.flatten().unwrap_or_else(|| Code::compile(tape, grid)))
}

fn is_more_than_a_condition(tape: &Tape, value: Value) -> bool {
    tape.outputs.contains(&value)
        || tape.insts.iter().any(|inst| match inst.op {
            Op::Select(_, yes, no) => [yes, no].contains(&value),
            _ => inst.op.operands().contains(&value),
        })
}

/// All the code of a [`Sweep`].
pub(super) struct Compiled {
    /// The kernel for any block and, if rows are long enough to have such, one for blocks of the interior.
    pub kernels: Vec<Kernel>,
    /// The most cells in a block. With folds, it is a power of two, and a row of a tile or more.
    pub block: usize,
    /// The sweep may pause at each multiple of this. With folds, it is a power of two from a row of a tile to a tile.
    pub piece: usize,
    pub folds: Vec<Kind>,
    /// The numbers of each fold's results.
    pub members: Vec<Range<usize>>,
    /// The type of each of the folds' results.
    pub results: Vec<DType>,
    /// With the types of its outputs.
    pub finish: Option<(Arc<Code>, Vec<DType>)>,
}

impl Compiled {
    pub fn new(cpu: &Cpu, stencil: &Stencil, sweep: &Sweep, first_scalar: usize) -> Compiled {
        let computed = stencil.computed().count();
        let kernel = |tape, edges| Kernel::new(cpu, stencil, tape, edges, first_scalar);
        let mut kernels = vec![kernel(&sweep.cell, stencil.edges)];
        if sweep.folds.is_empty() {
            kernels[0].consider_ends(stencil, &cpu.tuning);
        }
        let block =
            kernels[0].block(&cpu.tuning, computed).min(stencil.cells().len().next_power_of_two().max(TILE));
        let rows = power_of_two_below(block).max(LANES);
        let (block, piece) = match sweep.folds.iter().map(|fold| matches!(fold, Fold::Custom(_))).max() {
            None => (block, cpu.tuning.grain),
            Some(false) => (rows, rows.min(PIECE)),
            Some(true) => (rows.min(TILE), rows.min(TILE)),
        };
        if sweep.inner != sweep.cell && stencil.interior()[2].len() > 2 * block {
            kernels.push(kernel(&sweep.inner, [[Edge::Unused; 2]; 3]));
        }
        let results = sweep.cell.output_dtypes().split_off(computed);
        let alone = |tape: &Tape| compile(cpu, tape, Grid::default());
        let (mut folds, mut members) = (Vec::new(), Vec::<Range<usize>>::new());
        for fold in &sweep.folds {
            let first = members.last().map_or(0, |last| last.end);
            members.push(first..first + fold.width());
            folds.push(match fold {
                &Fold::Simple(op) => Kind::Native(op, results[first]),
                Fold::Custom(combine) => Kind::Custom(alone(combine), combine.output_dtypes()),
                other => unreachable!("{other:?} in a stencil"),
            });
        }
        let finish = sweep.finish.as_ref().map(|tape| (alone(tape), tape.output_dtypes()));
        Compiled { kernels, block, piece, folds, members, results, finish }
    }
}

impl fmt::Display for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kernel, name) in self.kernels.iter().zip(["blocks", "inner blocks"]) {
            writeln!(f, "{name} of {}:", self.block)?;
            if kernel.ends.is_some() {
                writeln!(f, "  the ends of rows apart")?;
            }
            for (number, Source { buffer, offset, .. }) in kernel.sources.iter().enumerate() {
                writeln!(f, "  in{number} = b{buffer} at {offset:?}")?;
            }
            write!(f, "{}", kernel.code)?;
        }
        for (number, fold) in self.folds.iter().enumerate() {
            write!(f, "fold {number}: {fold}")?;
        }
        self.finish.iter().try_for_each(|(code, _)| write!(f, "finish:\n{code}"))
    }
}
