//! A whole stencil and the members go in; a stencil for each member that has cells comes out, and later its inputs.

use super::halos::Axis;
use crate::shares::{Shares, least_shares};
use crate::{Member, NoRoom, room};
use isofold_graph::plan::{LANES, Role, TILE};
use isofold_graph::stencil::{Edge, Part, Stencil};
use std::ops::Range;
use std::sync::Arc;

/// Slices hold whole planes if the least of them can still have this many steps to match its weight with.
const GRAINS: usize = 32;
/// A grid is not cut if its halos would be longer than both itself and this.
const LONG_HALO: usize = 1 << 20;

/// A grid, cut into runs of whole tiles.
pub struct Slices {
    pub(super) whole: Arc<Stencil>,
    pub(super) members: Vec<Member>,
    pub(super) slices: Vec<Slice>,
}

/// One member's share of a grid.
pub struct Slice {
    /// The member's number.
    pub member: usize,
    /// Its buffer `i` reads input `i`. It has a part, unless the grid cannot be cut and this is the only slice.
    pub stencil: Arc<Stencil>,
}

/// Room for the inputs whose halos leave the grid, which the members' sweepers borrow.
#[derive(Default)]
pub struct Padding(pub(super) Vec<Vec<Vec<u64>>>);

impl Slices {
    /// Cuts a stencil that has no part among one member or more.
    pub fn new(whole: Arc<Stencil>, members: &[Member]) -> Slices {
        let (axis, cells, reach) = (Axis::of(&whole), whole.cells().len(), whole.reach());
        let planes = axis.plane * (TILE >> axis.plane.trailing_zeros().min(TILE.ilog2()));
        let grain = if cells / planes >= GRAINS * least_shares(members) { planes } else { TILE };
        // Slices that start at a multiple of 2^k tiles can climb k levels of the tree by themselves.
        let spare = (cells / grain / (4 * GRAINS * least_shares(members))).checked_ilog2().unwrap_or(0);
        let shares = Shares::new(cells, grain << spare, members);

        let ([below, above], later) = (reach[axis.number], &reach[axis.number + 1..]);
        let halo_planes = below.max(above) + usize::from(later.iter().any(|reach| *reach != [0, 0]));
        let halo = halo_planes.saturating_mul(axis.plane);
        let slices = if shares.busy().count() == 1 || halo > cells.max(LONG_HALO) {
            let member = (0..members.len()).rev().max_by_key(|&member| members[member].weight);
            vec![Slice::new(member.expect("a member"), &whole, None)]
        } else {
            let halo = halo.next_multiple_of(LANES);
            shares
                .busy()
                .map(|(member, cells)| Slice::new(member, &whole, Some(Part { cells, halo })))
                .collect()
        };
        Slices { whole, members: members.to_vec(), slices }
    }

    /// The slices, in the grid's order. A member whose share is empty has none.
    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// The inputs of the slice with a number, from those of the whole stencil. Any copies go into `padding`.
    pub(super) fn inputs<'a>(
        &self,
        slice: usize,
        inputs: &[&'a [u8]],
        padding: &'a mut Vec<Vec<u64>>,
    ) -> Result<Vec<&'a [u8]>, NoRoom> {
        let (whole, part) = (&self.whole, &self.slices[slice].stencil.part);
        padding.resize(whole.buffers.len(), Vec::new());
        let input = |(number, padded): (usize, &'a mut Vec<u64>)| {
            let buffer = whole.buffers[number];
            let Role::Input(input) = buffer.role else { unreachable!("a stencil has only inputs") };
            let field = whole.fields.iter().position(|field| field.buffer == number);
            match part {
                _ if field.is_some_and(|field| !whole.reads(field)) => Ok(&[][..]),
                Some(Part { cells, halo }) if whole.is_grid(number) => {
                    let numbers = cells.start as i64 - *halo as i64..(cells.end + halo) as i64;
                    cut(&Axis::of(whole), inputs[input], buffer.dtype.size(), numbers, padded)
                }
                _ => Ok(inputs[input]),
            }
        };
        padding.iter_mut().enumerate().map(input).collect()
    }
}

impl Slice {
    fn new(member: usize, whole: &Stencil, part: Option<Part>) -> Slice {
        let mut stencil = Stencil { part, ..whole.clone() };
        let len = stencil.cells().len() + 2 * stencil.halo();
        for (number, buffer) in stencil.buffers.iter_mut().enumerate() {
            buffer.role = Role::Input(number);
            if whole.is_grid(number) {
                buffer.len = len;
            }
        }
        if stencil.part.is_some() {
            stencil.edges[Axis::of(whole).number] = [Edge::Halo; 2];
        }
        Slice { member, stencil: Arc::new(stencil) }
    }
}

/// The elements of a grid buffer that stand for these numbers. They are copied only if they are not one run of it.
pub(super) fn cut<'a>(
    axis: &Axis,
    grid: &'a [u8],
    size: usize,
    numbers: Range<i64>,
    padded: &'a mut Vec<u64>,
) -> Result<&'a [u8], NoRoom> {
    let (len, runs) = ((numbers.end - numbers.start) as usize, axis.sources(numbers.clone()));
    let bytes = |run: &Range<usize>| &grid[run.start * size..run.end * size];
    if let [(_, run)] = &runs[..]
        && run.len() == len
    {
        return Ok(bytes(run));
    }
    *padded = room::words(len * size)?;
    let padded: &mut [u8] = &mut bytemuck::cast_slice_mut(padded)[..len * size];
    for (number, run) in &runs {
        padded[(number - numbers.start) as usize * size..][..run.len() * size].copy_from_slice(bytes(run));
    }
    Ok(padded)
}
