//! A stencil goes in, and is checked against the device; what comes out starts any number of sweepers.

use super::blocks::BlockGeometry;
use super::grid::Grid;
use super::scratch::Scratch;
use super::shares::{Shares, SweepGeometry};
use super::sweeper::GridSweeper;
use crate::emit::{Kernel, block_kernel, sweep_kernel};
use crate::prepared::{arithmetic_fault, parameter_count};
use crate::tuning::Tuning;
use crate::{Engine, Error, Source};
use isofold_drivers::{Api, Function};
use isofold_graph::plan::Fold;
use isofold_graph::stencil::{Stencil, Sweep};
use isofold_graph::tape::Tape;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// Which of a stencil's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// One sweep, tested or not, or its finish.
    Single(bool),
    /// Many such sweeps with their finishes, in groups that wait for each other.
    Together(bool),
    /// Several plain sweeps in one trip over memory.
    Block,
}

impl Kind {
    const ALL: [Kind; 5] =
        [Kind::Single(false), Kind::Single(true), Kind::Together(false), Kind::Together(true), Kind::Block];

    pub fn number(self) -> usize {
        Kind::ALL.iter().position(|&kind| kind == self).expect("all kinds are listed")
    }
}

/// How a stencil runs: a function of it and the tuning, with no device.
pub(super) struct Design {
    pub stencil: Arc<Stencil>,
    pub grid: Grid,
    /// By the number of each kind but `Block`.
    sweeps: [Option<SweepGeometry>; 4],
    pub blocks: Option<BlockGeometry>,
    pub scratch: Scratch,
    max_arguments: usize,
}

impl Design {
    fn new(stencil: Arc<Stencil>, tuning: &Tuning, api: Api) -> Design {
        let grid = Grid::new(&stencil, tuning);
        let is_small = stencil.part.is_none() && stencil.cells().len() <= tuning.stencil.together_cells;
        let sweeps =
            [(false, false), (true, false), (false, true), (true, true)].map(|(tested, together)| {
                let can_meet = api == Api::Cuda && is_small && stencil.sweep(tested).finish.is_some();
                ((!tested || stencil.tested.is_some()) && (!together || can_meet))
                    .then(|| SweepGeometry::new(&stencil, tested, together, &grid, tuning))
                    .filter(|geometry| !together || geometry.folds_quickly())
            });
        let scratch = Scratch::new(&stencil, sweeps.iter().flatten(), tuning.stencil.record_words);
        let blocks = BlockGeometry::new(&stencil, &grid, tuning);
        Design { stencil, grid, sweeps, blocks, scratch, max_arguments: tuning.arguments }
    }

    pub fn sweep(&self, kind: Kind) -> Option<&SweepGeometry> {
        self.sweeps.get(kind.number())?.as_ref()
    }

    fn kernel(&self, kind: Kind) -> Option<Kernel> {
        let Design { stencil, grid, max_arguments, .. } = self;
        Some(match kind {
            Kind::Single(tested) | Kind::Together(tested) => {
                sweep_kernel(stencil, tested, grid, self.sweep(kind)?, *max_arguments)
            }
            Kind::Block => block_kernel(stencil, grid, self.blocks.as_ref()?, *max_arguments),
        })
    }

    /// A line for each kernel.
    pub fn explain(&self) -> String {
        let line = |kind: Kind| {
            let (Kind::Single(tested) | Kind::Together(tested)) = kind else {
                let BlockGeometry { threads, patch, sweeps, .. } = self.blocks.as_ref()?;
                return Some(format!(
                    "up to {sweeps} plain sweeps in one trip: {threads:?} threads with {patch:?} cells each"
                ));
            };
            let SweepGeometry { group, pack, together, shares, count, .. } = self.sweep(kind)?;
            let shares = match shares {
                Shares::Bricks(bricks) => format!("bricks of {:?} cells", bricks.extents),
                Shares::Tiles { width, .. } => format!("shares of {width} lanes of a tile"),
            };
            let name = if tested { "tested" } else { "plain" };
            let what =
                if *together { format!("{name} sweeps in one launch") } else { format!("a {name} sweep") };
            Some(format!("{what}: {count} {shares}, for {group} threads that take {pack} cells at once"))
        };
        Kind::ALL.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
    }
}

/// The source of each kernel that a stencil may need on an H100, under a seed of [`Engine::with_tuning`].
pub fn stencil_sources(stencil: Arc<Stencil>, seed: u64) -> Vec<String> {
    let design = Design::new(stencil, &Tuning::default().seeded(seed), Api::Cuda);
    Kind::ALL.into_iter().filter_map(|kind| Some(design.kernel(kind)?.source)).collect()
}

pub(super) struct Compiled {
    pub kernel: Kernel,
    pub function: Function,
    /// The groups that can wait for each other, for `Kind::Together`.
    pub groups_at_once: usize,
}

pub(super) struct Shared {
    pub engine: Engine,
    pub design: Design,
    /// The words that `Op::Param` reads.
    pub parameters: usize,
    compiled: [OnceLock<Compiled>; Kind::ALL.len()],
}

impl Shared {
    /// A kernel of the design. The first call compiles it, unless a cache has it.
    pub fn compiled(&self, kind: Kind) -> Result<&Compiled, Error> {
        let slot = &self.compiled[kind.number()];
        if let Some(compiled) = slot.get() {
            return Ok(compiled);
        }
        let kernel = self.design.kernel(kind).expect("only the design's kernels are launched");
        let function = self.engine.gpu().compile(&kernel.source)?.function("run")?;
        let groups_at_once = match self.design.sweep(kind) {
            Some(geometry) if geometry.together => function.groups_at_once(geometry.group)?,
            _ => 0,
        };
        Ok(slot.get_or_init(|| Compiled { kernel, function, groups_at_once }))
    }
}

/// A stencil that an [`Engine`] has accepted. Clones share its kernels, and any number of threads may use it at once.
#[derive(Clone)]
pub struct PreparedStencil(Arc<Shared>);

impl PreparedStencil {
    pub(crate) fn new(engine: Engine, stencil: Arc<Stencil>) -> Result<PreparedStencil, Error> {
        let info = engine.gpu().info();
        let refuse = |reason: String| Err(Error::Refused { device: info.id(), reason });
        let tapes: Vec<&Tape> =
            [false, true].into_iter().flat_map(|tested| tapes(stencil.sweep(tested))).collect();
        if let Some(reason) = arithmetic_fault(&tapes, false, info) {
            return refuse(reason);
        }
        let parameters = parameter_count(&tapes);
        let design = Design::new(stencil.clone(), &engine.tuning, info.api);
        if let Some(geometry) = design.sweeps.iter().flatten().find(|it| it.local_bytes() > info.local_memory)
        {
            let (bytes, limit) = (geometry.local_bytes(), info.local_memory);
            return refuse(format!("the reductions of a sweep need {bytes} bytes, and the limit is {limit}"));
        }
        // All other arguments can go in a buffer.
        let arguments =
            stencil.buffers.len() + stencil.fields.len() + stencil.scalars.len() + super::WORDS.len() + 8;
        let limit = info.max_argument_bytes / 8;
        if arguments > limit {
            return refuse(format!(
                "a step has too many arrays and scalars: it needs {arguments} arguments, and the limit is {limit}"
            ));
        }
        Ok(PreparedStencil(Arc::new(Shared { engine, design, parameters, compiled: Default::default() })))
    }

    /// A sweeper whose fields start from `inputs`, which are numbered as [`Role`](isofold_graph::plan::Role) says.
    ///
    /// Those on the host are copied. Resident ones are used where they lie and never written; nothing else may write
    /// them while the sweeper lives. Each kernel is compiled when a sweep first needs it.
    pub fn start(&self, inputs: &[Source<'_>]) -> Result<GridSweeper, Error> {
        GridSweeper::new(self.0.clone(), inputs)
    }
}

impl fmt::Debug for PreparedStencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PreparedStencil({:?} on {})", self.0.design.stencil.shape, self.0.engine.gpu().info().id())
    }
}

fn tapes(sweep: &Sweep) -> impl Iterator<Item = &Tape> {
    let reducers =
        sweep.folds.iter().filter_map(|fold| if let Fold::Custom(tape) = fold { Some(tape) } else { None });
    [&sweep.cell, &sweep.inner].into_iter().chain(&sweep.finish).chain(reducers)
}
