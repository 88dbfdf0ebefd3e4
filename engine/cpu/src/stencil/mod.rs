//! Sweeps a stencil. A [`Stencil`] goes in and is compiled once; each job's inputs then give a [`Sweeper`].
//!
//! The grid is one line of cells, swept in blocks that pay no heed to the ends of rows.
//! `docs/internals/cpu-stencils.md` explains the design.

mod ahead;
mod ends;
mod fields;
mod finish;
mod frame;
mod geometry;
mod kernel;
mod route;
mod spares;
mod sweeper;
mod tiles;
mod trip;
mod window;

use crate::{Cpu, Error};
use geometry::{Outside, Reach};
use isofold_graph::plan::{Fold, TILE};
use isofold_graph::stencil::{Stencil, Sweeper};
use isofold_graph::tape::{Op, Tape};
use kernel::Compiled;
use route::Routes;
use spares::Spares;
use std::fmt;
use std::sync::Arc;

/// A stencil, compiled for one [`Cpu`]. Any number of jobs may use it at once.
#[derive(Clone)]
pub struct PreparedStencil(Arc<Program>);

impl PreparedStencil {
    pub(crate) fn new(cpu: &Cpu, stencil: Arc<Stencil>) -> PreparedStencil {
        let sweeps = || [&stencil.plain].into_iter().chain(&stencil.tested);
        let ops = |tape: &Tape| tape.insts.iter().map(|inst| inst.op.clone()).collect::<Vec<_>>();
        let combines = sweeps().flat_map(|sweep| &sweep.folds).filter_map(|fold| match fold {
            Fold::Custom(combine) => Some(combine),
            _ => None,
        });
        let cells = || sweeps().flat_map(|sweep| [&sweep.cell, &sweep.inner]);
        let parameters =
            cells().chain(combines).flat_map(ops).map(|op| if let Op::Param(at) = op { at + 1 } else { 0 });
        let first_scalar = parameters.max().unwrap_or(0);
        let reads_scalars =
            cells().flat_map(ops).any(|op| matches!(op, Op::Input(at) if at < stencil.scalars.len()));
        let reach = Reach::new(&stencil);
        PreparedStencil(Arc::new(Program {
            cpu: cpu.clone(),
            spares: Spares::shared(),
            sweeps: sweeps().map(|sweep| Compiled::new(cpu, &stencil, sweep, first_scalar)).collect(),
            first_scalar: reads_scalars.then_some(first_scalar),
            rim: Outside::new(stencil.shape, &stencil.interior()),
            routes: Routes::new(cpu, &stencil, reach),
            reach,
            stencil,
        }))
    }

    /// Starts a job. The inputs are numbered as [`Role`](isofold_graph::plan::Role) says, and each is aligned to
    /// its elements. They are read where they lie.
    ///
    /// # Errors
    /// If there is no room for the fields. A sweep that needs one more buffer may fail in the same way.
    ///
    /// # Panics
    /// If an input is missing or too short.
    pub fn start<'a>(&self, inputs: &[&'a [u8]]) -> Result<Box<dyn Sweeper + 'a>, Error> {
        Ok(Box::new(sweeper::Job::new(&self.0, inputs)?))
    }
}

/// All that is known before a job starts.
struct Program {
    cpu: Cpu,
    spares: Arc<Spares>,
    stencil: Arc<Stencil>,
    /// The plain sweep, and the tested one if there is one.
    sweeps: Vec<Compiled>,
    /// If the cells read scalars, the parameter that stands for the first.
    first_scalar: Option<usize>,
    /// The cells outside the interior.
    rim: Outside,
    reach: Reach,
    routes: Routes,
}

impl Program {
    fn sweep(&self, tested: bool) -> &Compiled {
        &self.sweeps[usize::from(tested).min(self.sweeps.len() - 1)]
    }

    fn folds(&self, tested: bool) -> bool {
        !self.sweep(tested).folds.is_empty()
    }

    fn tiles(&self) -> usize {
        self.stencil.cells().len().div_ceil(TILE)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Routes { plain, folding, .. } = self.routes;
        for (sweep, name) in self.sweeps.iter().zip(["plain", "tested"]) {
            write!(
                f,
                "{}, {name}: {}\n{sweep}",
                self.cpu.isa().name(),
                if sweep.folds.is_empty() { plain } else { folding }
            )?;
        }
        Ok(())
    }
}
