//! The back ends' stencils behind one interface.

use crate::backend::Backend;
use crate::error::Result;
use isofold_gpu::Source;
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::{Stencil, Sweeper};
use std::sync::Arc;

/// A stencil, compiled for one back end.
pub(super) struct Sweepers(Arc<Stencil>);

impl Sweepers {
    pub fn new(_: Backend, stencil: &Arc<Stencil>) -> Result<Sweepers> {
        Ok(Sweepers(stencil.clone()))
    }

    pub fn start<'a>(&'a self, inputs: &[Source<'a>]) -> Result<Box<dyn Sweeper + 'a>> {
        let host = |input: &Source<'a>| match *input {
            Source::Host(bytes) => Ok(bytes),
            Source::Resident(_) => Err(crate::Error::device("the reference reads host memory only")),
        };
        Ok(Box::new(Reference::new(&self.0, &inputs.iter().map(host).collect::<Result<Vec<_>>>()?)))
    }
}
