//! A stencil and a back end go in; it comes out compiled, whole for one device or in slices for a list or for ranks.

use super::ranked::Shared;
use super::sweepers::{Started, Sweepers};
use crate::backend::{Backend, Unit, on_host};
use crate::error::{Error, Result};
use isofold_gpu::Source;
use isofold_graph::stencil::Stencil;
use isofold_split::{Padding, RankedSweeper, Slice, Slices, SplitSweeper};
use std::sync::Arc;

pub(super) enum Placed {
    Whole(Box<Sweepers>),
    /// With the list, and each slice's stencil as its member has compiled it.
    Sliced(Backend, Slices, Vec<Sweepers>),
    /// With this rank's slice, if it has any cells.
    Ranked(Slices, Option<Box<Sweepers>>),
}

impl Placed {
    /// `seat` is this rank's number and how many there are, if there are ranks.
    pub fn new(backend: Backend, stencil: &Arc<Stencil>, seat: Option<(usize, usize)>) -> Result<Placed> {
        let is_list = matches!(backend.unit, Unit::List(_));
        if seat.is_some() && is_list {
            return Err(Error::input(
                "a rank sweeps on one device, not on a list; start a rank for each device",
            ));
        } else if let Some((rank, ranks)) = seat {
            let slices = Slices::among(stencil.clone(), ranks);
            let own = slices.of_rank(rank).map(|own| Sweepers::new(backend, &slices.slices()[own].stencil));
            return Ok(Placed::Ranked(slices, own.transpose()?.map(Box::new)));
        } else if !is_list {
            return Ok(Placed::Whole(Box::new(Sweepers::new(backend, stencil)?)));
        }
        let (slices, members) = (Slices::new(stencil.clone(), &backend.shares()), backend.members());
        let compile = |slice: &Slice| Sweepers::new(members[slice.member], &slice.stencil);
        let compiled = slices.slices().iter().map(compile).collect::<Result<_>>()?;
        Ok(Placed::Sliced(backend, slices, compiled))
    }

    pub fn start<'a>(
        &'a self,
        inputs: &[Source<'a>],
        padding: &'a mut Padding,
        shared: Option<&'a Shared>,
    ) -> Result<Started<'a>> {
        let start = |sweepers: &'a Sweepers, inputs: &[&'a [u8]]| {
            sweepers
                .start(&inputs.iter().map(|&bytes| Source::Host(bytes)).collect::<Vec<_>>())
                .map(Started::into_sweeper)
        };
        match self {
            Placed::Whole(sweepers) => sweepers.start(inputs),
            Placed::Ranked(slices, own) => {
                let shared = shared.expect("a stencil for ranks has them");
                let start =
                    |inputs: &[&'a [u8]]| Ok(start(own.as_ref().expect("a rank with cells"), inputs)?);
                let held = (&on_host(inputs)[..], &shared.elements(inputs.len())[..]);
                Ok(Started::Host(Box::new(RankedSweeper::new(shared.group(), slices, held, padding, start)?)))
            }
            Placed::Sliced(list, slices, compiled) => {
                let start = |slice: usize, inputs: &[&'a [u8]]| start(&compiled[slice], inputs);
                let sweeper = SplitSweeper::new(slices, &on_host(inputs), padding, list.crew()?, start)?;
                Ok(Started::Host(Box::new(sweeper)))
            }
        }
    }
}
