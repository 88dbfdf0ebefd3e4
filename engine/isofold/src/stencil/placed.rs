//! A stencil and a back end go in; it comes out compiled, whole for one device or in slices for a list.

use super::sweepers::{Started, Sweepers};
use crate::backend::{Backend, Unit, on_host};
use crate::error::Result;
use isofold_gpu::Source;
use isofold_graph::stencil::Stencil;
use isofold_split::{Padding, Slice, Slices, SplitSweeper};
use std::sync::Arc;

pub(super) enum Placed {
    Whole(Box<Sweepers>),
    /// With the list, and each slice's stencil as its member has compiled it.
    Sliced(Backend, Slices, Vec<Sweepers>),
}

impl Placed {
    pub fn new(backend: Backend, stencil: &Arc<Stencil>) -> Result<Placed> {
        if !matches!(backend.unit, Unit::List(_)) {
            return Ok(Placed::Whole(Box::new(Sweepers::new(backend, stencil)?)));
        }
        let (slices, members) = (Slices::new(stencil.clone(), &backend.shares()), backend.members());
        let compile = |slice: &Slice| Sweepers::new(members[slice.member], &slice.stencil);
        let compiled = slices.slices().iter().map(compile).collect::<Result<_>>()?;
        Ok(Placed::Sliced(backend, slices, compiled))
    }

    pub fn start<'a>(&'a self, inputs: &[Source<'a>], padding: &'a mut Padding) -> Result<Started<'a>> {
        match self {
            Placed::Whole(sweepers) => sweepers.start(inputs),
            Placed::Sliced(list, slices, compiled) => {
                let start = |slice: usize, inputs: &[&'a [u8]]| {
                    compiled[slice]
                        .start(&inputs.iter().map(|&bytes| Source::Host(bytes)).collect::<Vec<_>>())
                        .map(Started::into_sweeper)
                };
                let sweeper = SplitSweeper::new(slices, &on_host(inputs), padding, list.crew()?, start)?;
                Ok(Started::Host(Box::new(sweeper)))
            }
        }
    }
}
