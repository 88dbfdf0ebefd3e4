//! The back ends' stencils behind one interface.

use crate::backend::Backend;
use crate::error::Result;
use isofold_gpu::Source;
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::{Stencil, Sweeper};
use std::sync::Arc;

/// A stencil, compiled for one back end.
pub(super) enum Sweepers {
    Cpu(isofold_cpu::PreparedStencil),
    Reference(Arc<Stencil>),
}

impl Sweepers {
    pub fn new(backend: Backend, stencil: &Arc<Stencil>) -> Result<Sweepers> {
        Ok(match backend.engine()? {
            Some(_) => Sweepers::Reference(stencil.clone()),
            None => Sweepers::Cpu(backend.cpu()?.prepare_stencil(stencil.clone())),
        })
    }

    pub fn start<'a>(&'a self, inputs: &[Source<'a>]) -> Result<Box<dyn Sweeper + 'a>> {
        let host = |input: &Source<'a>| match *input {
            Source::Host(bytes) => Ok(bytes),
            Source::Resident(_) => Err(crate::Error::device("this device reads host memory only")),
        };
        let host = || inputs.iter().map(host).collect::<Result<Vec<_>>>();
        match self {
            Sweepers::Cpu(prepared) => prepared.start(&host()?).map_err(crate::Error::from_cpu),
            Sweepers::Reference(stencil) => Ok(Box::new(Reference::new(stencil, &host()?))),
        }
    }
}
