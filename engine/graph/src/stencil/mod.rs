//! A stencil: a step whose sweep is one trip over the grid, with its test, as a back end sees it.
//!
//! A back end holds the fields in a [`Sweeper`]. [`reference`] is one that takes a cell at a time, and so defines
//! them all.

mod print;
pub mod reference;
#[doc(hidden)]
pub mod sample;
mod sweeper;

pub use sweeper::{Failure, Leg, Sweeper, Verdict, advance_on_host};

use crate::plan::{Affine, Buffer, Fold};
use crate::tape::{Op, Tape};
use isofold_types::DType;
use std::ops::Range;

/// A box of cells. A range may be empty.
pub type Region = [Range<usize>; 3];

/// What happens to a grid in each sweep. Sizes and scalars are never in a tape, so a new value compiles nothing.
#[derive(Clone, Debug)]
pub struct Stencil {
    /// The grid, in C order. One of fewer axes has leading lengths of 1. No length is 0.
    pub shape: [usize; 3],
    /// What lies below and above each axis.
    pub edges: [[Edge; 2]; 3],
    /// All that the tapes read; every role is an input. A *grid buffer* is a field or one that is read at a
    /// [`Place::Neighbour`]. It has an element for each cell, and is read in no other way. None holds bools.
    pub buffers: Vec<Buffer>,
    /// The grid buffers that a sweep replaces, all at once: every cell reads the values from before the sweep.
    pub fields: Vec<Field>,
    /// The types of the scalars that a sweep's finish replaces.
    pub scalars: Vec<DType>,
    /// What `Load` and `Index` name, in all the tapes. An `Index` names an affine one.
    pub places: Vec<Place>,
    /// A cell's inputs are the scalars, and then one bool for each of these: whether the cell lies in it.
    pub regions: Vec<Region>,
    /// The sweep between tests. Without a finish, several of them may be taken in one trip over memory.
    pub plain: Sweep,
    /// The sweep that ends in a test. It gives the fields and scalars the values that the plain one would.
    pub tested: Option<Sweep>,
    /// Whether a verdict can be [`Verdict::Fault`].
    pub checked: bool,
    /// The share of the grid to compute, where several devices have one each.
    pub part: Option<Part>,
}

/// Which cell stands for one outside the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// None: the load may give any value, which the tape discards by a region.
    Unused,
    /// The last cell inside.
    Nearest,
    /// The other end's. Both sides of an axis wrap, or neither.
    Wrap,
    /// The image in a mirror just outside the last cell.
    Reflect,
    /// The image in a mirror through the last cell.
    Mirror,
    /// The element of a [`Part`]'s halo, where the grid's strides lead. Only for the first axis longer than 1.
    Halo,
}

impl Edge {
    /// The coordinate that stands for `at`, which may lie any distance outside `0..len`.
    pub fn locate(sides: [Edge; 2], at: i64, len: usize) -> Option<i64> {
        let len = len as i64;
        let fold = |period: i64, mirror: i64| at.rem_euclid(period).min(mirror - at.rem_euclid(period));
        match sides[usize::from(at >= 0)] {
            _ if (0..len).contains(&at) => Some(at),
            Edge::Unused => None,
            Edge::Nearest => Some(at.clamp(0, len - 1)),
            Edge::Wrap => Some(at.rem_euclid(len)),
            Edge::Reflect => Some(fold(2 * len, 2 * len - 1)),
            Edge::Mirror if len == 1 => Some(0),
            Edge::Mirror => Some(fold(2 * len - 2, 2 * len - 2)),
            Edge::Halo => Some(at),
        }
    }
}

/// Which element a cell reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// That of the cell at this offset, which may be 0 or longer than the axis. It is 0 along an axis of length 1.
    Neighbour([i64; 3]),
    /// A function of the cell's three coordinates. A load there is inside its buffer for every cell of the grid.
    Affine(Affine),
}

/// A grid that changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The buffer by which tapes read it, whose input has its first values.
    pub buffer: usize,
    /// The other field whose values it takes over, so that buffers can rotate; or `None` if the tapes compute it.
    /// No two fields name the same one.
    pub inherits: Option<usize>,
}

/// One trip over the grid.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    /// Runs on any cell of the grid. Its outputs are the next value of each computed field, and then the operands
    /// of each fold. A back end makes a NaN canonical before [`Sweeper::read`] shows it.
    pub cell: Tape,
    /// The same for a cell of [`Stencil::interior`]. It has no regions, and so fewer selects.
    pub inner: Tape,
    /// Reductions of the whole grid, in the promised order: only [`Fold::Simple`] and [`Fold::Custom`].
    pub folds: Vec<Fold>,
    /// Runs once, after the cells; a sweep with folds has one. Its inputs are the scalars and then the folds'
    /// results. Its outputs are a [`Verdict`] as a `u8`, the next scalars and, in a tested sweep, the values to
    /// record. It may use `Param` and `Gather`, but not `Load` or `Index`.
    pub finish: Option<Tape>,
}

/// One device's share. Its grid buffers hold `halo` elements, then `cells`, then `halo` more; the caller keeps the
/// halos up to date. Coordinates, regions and all other buffers are those of the whole grid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The cells to compute, numbered in C order. Not empty. It starts at a whole tile, and ends at one or at the
    /// grid's end.
    pub cells: Range<usize>,
    /// A multiple of 128, and enough for every neighbour.
    pub halo: usize,
}

impl Stencil {
    /// The cells to compute.
    pub fn cells(&self) -> Range<usize> {
        self.part.as_ref().map_or(0..self.shape.iter().product(), |part| part.cells.clone())
    }

    /// The element of a grid buffer that holds the first of [`cells`](Self::cells).
    pub fn halo(&self) -> usize {
        self.part.as_ref().map_or(0, |part| part.halo)
    }

    /// The tested sweep, or the plain one.
    pub fn sweep(&self, tested: bool) -> &Sweep {
        self.tested.as_ref().filter(|_| tested).unwrap_or(&self.plain)
    }

    /// The fields that the tapes compute, in the order of their outputs.
    pub fn computed(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|&field| self.fields[field].inherits.is_none())
    }

    /// Each buffer that a tape reads at a neighbour, with the offset.
    pub fn neighbours(&self, tape: &Tape) -> Vec<(usize, [i64; 3])> {
        let neighbour = |op: &Op| match *op {
            Op::Load { buffer, at } => match self.places[at] {
                Place::Neighbour(offset) => Some((buffer, offset)),
                Place::Affine(_) => None,
            },
            _ => None,
        };
        tape.insts.iter().filter_map(|inst| neighbour(&inst.op)).collect()
    }

    fn all_neighbours(&self) -> impl Iterator<Item = (usize, [i64; 3])> {
        [false, true].into_iter().flat_map(|tested| self.neighbours(&self.sweep(tested).cell))
    }

    /// Whether a buffer is a grid buffer.
    pub fn is_grid(&self, buffer: usize) -> bool {
        self.fields.iter().any(|field| field.buffer == buffer)
            || self.all_neighbours().any(|(read, _)| read == buffer)
    }

    /// Whether a sweep reads a field. If none does, its input is not looked at, and may be empty.
    pub fn reads(&self, field: usize) -> bool {
        self.fields.iter().any(|other| other.inherits == Some(field))
            || self.all_neighbours().any(|(read, _)| read == self.fields[field].buffer)
    }

    /// How far below and above a cell any sweep reads, along each axis.
    pub fn reach(&self) -> [[usize; 2]; 3] {
        let offsets: Vec<[i64; 3]> = self.all_neighbours().map(|(_, offset)| offset).collect();
        let farthest = |axis: usize, sign: i64| offsets.iter().map(|at| sign * at[axis]).fold(0, i64::max);
        [0, 1, 2].map(|axis| [-1, 1].map(|sign| farthest(axis, sign) as usize))
    }

    /// The cells that lie in every region, and whose neighbours all lie in the grid.
    pub fn interior(&self) -> Region {
        let reach = self.reach();
        [0, 1, 2].map(|axis| {
            let ranges = || self.regions.iter().map(|region| &region[axis]);
            let end = self.shape[axis].saturating_sub(reach[axis][1]);
            let end = ranges().map(|range| range.end).fold(end, usize::min);
            ranges().map(|range| range.start).fold(reach[axis][0], usize::max).min(end)..end
        })
    }
}
