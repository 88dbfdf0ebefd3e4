//! The parts of a stencil's inputs that each rank has go in; this rank's slice of each comes out.

use super::halos::Axis;
use super::slices::{Slices, cut};
use crate::ranks::fetch::{Spread, Want, fetch_once};
use crate::ranks::lattice::Lattice;
use crate::ranks::{Bounds, Fault, Group};
use crate::{Member, room};
use isofold_graph::plan::Role;
use isofold_graph::stencil::Stencil;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

impl Slices {
    /// Cuts a stencil evenly among ranks, which are the members.
    pub fn among(whole: Arc<Stencil>, ranks: usize) -> Slices {
        Slices::new(whole, &vec![Member { name: String::new(), weight: 1, remote: false }; ranks])
    }

    /// The number of a rank's slice, if it has any cells.
    pub fn of_rank(&self, rank: usize) -> Option<usize> {
        self.slices.iter().position(|slice| slice.member == rank)
    }

    pub(super) fn input(&self, buffer: usize) -> usize {
        let Role::Input(input) = self.whole.buffers[buffer].role else {
            unreachable!("a stencil has only inputs")
        };
        input
    }

    /// What this rank has of each buffer, from what it has of each input: a grid's slice with its halos, or the whole
    /// of anything else. `parts` are the elements that each rank has of an input, unless each has all of them.
    pub(super) fn gather<'a>(
        &self,
        group: &Group,
        inputs: &[&'a [u8]],
        parts: &[Option<Bounds>],
        copies: &'a mut Vec<Vec<u64>>,
    ) -> Result<Vec<&'a [u8]>, Fault> {
        let (whole, axis) = (&self.whole, Axis::of(&self.whole));
        let own = self.of_rank(group.rank()).map(|slice| &self.slices[slice].stencil);
        let size = |buffer: usize| whole.buffers[buffer].dtype.size();
        let (mut buffers, mut fetched) = (vec![&[][..]; whole.buffers.len()], Vec::new());
        copies.resize(whole.buffers.len(), Vec::new());
        for (buffer, copy) in copies.iter_mut().enumerate() {
            let field = whole.fields.iter().position(|field| field.buffer == buffer);
            let numbers = match own {
                _ if !whole.is_grid(buffer) => None,
                Some(own) if field.is_none_or(|field| whole.reads(field)) => {
                    Some(own.cells().start as i64 - own.halo() as i64..(own.cells().end + own.halo()) as i64)
                }
                _ => continue,
            };
            let (input, len) = (inputs[self.input(buffer)], whole.buffers[buffer].len);
            if parts[self.input(buffer)].is_none() {
                buffers[buffer] =
                    numbers.map_or(Ok(input), |numbers| cut(&axis, input, size(buffer), numbers, copy))?;
                continue;
            }
            let (runs, numbers) =
                numbers.map_or((vec![(0, 0..len)], 0..len as i64), |it| (axis.sources(it.clone()), it));
            let bytes = (numbers.end - numbers.start) as usize * size(buffer);
            *copy = room::words(bytes)?;
            let want = |(number, run): (i64, Range<usize>)| {
                (
                    (number - numbers.start) as usize * size(buffer),
                    Want { buffer, lattice: Lattice::run(run) },
                )
            };
            let copy: &mut [u8] = &mut bytemuck::cast_slice_mut(copy)[..bytes];
            fetched.push((buffer, copy, runs.into_iter().map(want).collect::<Vec<_>>()));
        }
        let mut wants = Vec::new();
        for (buffer, copy, runs) in &mut fetched {
            let mut rest = &mut **copy;
            for (at, want) in runs.iter().rev() {
                let room = rest.split_off_mut(*at..).expect("runs in order");
                wants.push((want, &mut room[..want.lattice.len() * size(*buffer)]));
            }
        }
        let spread = |buffer: usize| Spread {
            bounds: parts[self.input(buffer)].clone().expect("only parts are fetched"),
            size: size(buffer),
        };
        fetch_once(group, wants, &spread, &mut |buffer, range| {
            Ok(Cow::Borrowed(&inputs[self.input(buffer)][range]))
        })?;
        fetched.into_iter().for_each(|(buffer, copy, _)| buffers[buffer] = copy);
        Ok(buffers)
    }
}
