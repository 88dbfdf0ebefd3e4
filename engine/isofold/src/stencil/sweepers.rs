//! The back ends' stencils behind one interface.

use crate::backend::Backend;
use crate::error::{Error, Result};
use isofold_gpu::{GridSweeper, Source};
use isofold_graph::stencil::{Stencil, Sweeper};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// A stencil, compiled for one back end.
pub(super) enum Sweepers {
    Cpu(isofold_cpu::PreparedStencil),
    Gpu(isofold_gpu::PreparedStencil),
}

impl Sweepers {
    pub fn new(backend: Backend, stencil: &Arc<Stencil>) -> Result<Sweepers> {
        Ok(match backend.engine()? {
            Some(engine) => Sweepers::Gpu(engine.prepare_stencil(stencil.clone()).map_err(Error::from_gpu)?),
            None => Sweepers::Cpu(backend.cpu()?.prepare_stencil(stencil.clone())),
        })
    }

    pub fn start<'a>(&'a self, inputs: &[Source<'a>]) -> Result<Started<'a>> {
        let host = |input: &Source<'a>| match *input {
            Source::Host(bytes) => Ok(bytes),
            Source::Resident(_) => Err(Error::device("this device reads host memory only")),
        };
        let host = || inputs.iter().map(host).collect::<Result<Vec<_>>>();
        match self {
            Sweepers::Cpu(prepared) => prepared.start(&host()?).map(Started::Host).map_err(Error::from_cpu),
            Sweepers::Gpu(prepared) => {
                Ok(Started::Gpu(Box::new(prepared.start(inputs).map_err(Error::from_gpu)?)))
            }
        }
    }
}

/// A sweeper, by where its results can stay.
pub(super) enum Started<'a> {
    Host(Box<dyn Sweeper + 'a>),
    Gpu(Box<GridSweeper>),
}

impl<'a> Started<'a> {
    pub fn into_sweeper(self) -> Box<dyn Sweeper + 'a> {
        match self {
            Started::Host(sweeper) => sweeper,
            Started::Gpu(sweeper) => sweeper,
        }
    }
}

impl<'a> Deref for Started<'a> {
    type Target = dyn Sweeper + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Started::Host(sweeper) => &**sweeper,
            Started::Gpu(sweeper) => &**sweeper,
        }
    }
}

impl DerefMut for Started<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Started::Host(sweeper) => &mut **sweeper,
            Started::Gpu(sweeper) => &mut **sweeper,
        }
    }
}
