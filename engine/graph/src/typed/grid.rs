//! Neighbours on a step's grid. A tensor and an offset go in; gathers come out, marked so that a stencil can read
//! them as plain neighbours.

use super::{Graph, Id, Kind, Tensor};
use crate::Mode;
use crate::error::{Outcome, refuse};
use crate::stencil::Edge;
use crate::tape::{Binary, cast};
use foldhash::HashMap;
use isofold_maths::Function;
use isofold_types::Scalar;
use std::collections::BTreeSet;

/// A distance along each axis of the grid.
pub(crate) type Offset = [i64; 3];

/// A number of cells at the low and the high side of each axis of the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Margin(pub [[usize; 2]; 3]);

impl Margin {
    fn from_fn(width: impl Fn(usize, usize) -> usize) -> Margin {
        Margin([0, 1, 2].map(|axis| [0, 1].map(|side| width(axis, side))))
    }

    pub fn max(self, other: Margin) -> Margin {
        Margin::from_fn(|axis, side| self.0[axis][side].max(other.0[axis][side]))
    }

    pub fn is_empty(self) -> bool {
        self == Margin::default()
    }

    /// The same as [`seen_from`](Self::seen_from), at the sides that this margin has.
    pub fn moved(self, offset: Offset) -> Margin {
        let seen = self.seen_from(offset).0;
        Margin::from_fn(|axis, side| if self.0[axis][side] > 0 { seen[axis][side] } else { 0 })
    }

    /// The cells whose neighbour at `offset` lies in this margin or beyond it.
    fn seen_from(self, offset: Offset) -> Margin {
        Margin::from_fn(|axis, side| {
            (self.0[axis][side] as i64 + [-1, 1][side] * offset[axis]).max(0) as usize
        })
    }
}

/// What else is known of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    /// It has no value in this margin, whatever those of its operands are.
    Undefined(Margin),
    /// It is this stored grid at an offset.
    Neighbour(Id, Offset),
    /// It is true of the cells whose neighbour at this offset lies outside this margin.
    Inside(Margin, Offset),
    /// A pass of its own stores it, so that its readers do not each compute it again.
    Stage,
    /// It is this function of the sum of two nodes, and has that function's derivative.
    OfSum(Function, Id, Id),
}

/// The grid of a step.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub shape: Vec<usize>,
    pub modes: Vec<[Mode; 2]>,
    /// Whether offsets are pushed down to the stored arrays, as a stencil needs them.
    pub pushes: bool,
}

impl Grid {
    /// The part of a margin that lies at sides of some kind.
    pub fn at_sides(&self, margin: Margin, kind: impl Fn(Mode) -> bool) -> Margin {
        let counts = |axis: usize, side: usize| self.modes.get(axis).is_some_and(|modes| kind(modes[side]));
        Margin::from_fn(|axis, side| if counts(axis, side) { margin.0[axis][side] } else { 0 })
    }

    /// Whether two offsets along an axis lead where their sum does.
    fn adds_offsets(&self, axis: usize) -> bool {
        matches!(self.modes[axis].map(Mode::edge), [Edge::Unused, Edge::Unused] | [Edge::Wrap, _])
    }
}

impl Graph {
    fn own_grid(&self) -> &Grid {
        self.grid.as_ref().expect("only a step has neighbours")
    }

    /// Whether each cell lies outside a margin.
    pub fn inside(&self, margin: Margin) -> Tensor<'_> {
        self.inside_at(margin, [0; 3])
    }

    /// The mark keeps the offset apart, so that two ways to one neighbour give one node.
    fn inside_at(&self, own: Margin, offset: Offset) -> Tensor<'_> {
        let (shape, margin) = (&self.own_grid().shape, own.moved(offset));
        let along = |axis: usize| {
            let at = self.positions(&[&shape[axis..=axis], &vec![1; shape.len() - axis - 1]].concat());
            let [low, high] = margin.0[axis].map(|width| width as i64);
            (low + high > 0)
                .then(|| self.size(low).at_most(at) & at.less(self.size(shape[axis] as i64 - high)))
        };
        let inside = (0..shape.len()).filter_map(along).reduce(|a, b| a & b);
        inside.unwrap_or(self.constant(Scalar::new(true))).broadcast(shape).marked(Mark::Inside(own, offset))
    }

    /// For each cell along an axis, the one that stands for its neighbour.
    fn neighbours(&self, axis: usize, offset: i64) -> Tensor<'_> {
        let (grid, len) = (self.own_grid(), self.own_grid().shape[axis] as i64);
        let (own, last) = (self.positions(&[len as usize]), self.size(len - 1));
        let turned = |period: i64| {
            let at = own + self.size(offset.rem_euclid(period));
            at.less(self.size(period)).select(at, at - self.size(period))
        };
        let folded =
            |period: i64, mirror: i64| turned(period).binary(Binary::Min, self.size(mirror) - turned(period));
        match grid.modes[axis][usize::from(offset > 0)].edge() {
            Edge::Wrap => turned(len),
            Edge::Reflect => folded(2 * len, 2 * len - 1),
            Edge::Mirror => folded(2 * len - 2, 2 * len - 2),
            _ => (own + self.size(offset)).binary(Binary::Max, last.lit(0.0)).binary(Binary::Min, last),
        }
    }
}

impl<'g> Tensor<'g> {
    pub(super) fn marked(self, mark: Mark) -> Tensor<'g> {
        self.graph.add(Kind::Marked(self.id, mark), self.dtype(), &self.shape())
    }

    /// The cells in which it has no value, because a neighbour lies beyond a closed side.
    pub fn margin(self) -> Margin {
        self.graph.nodes.borrow()[self.id.0].margin
    }

    /// The same tensor with another margin. The caller sees to it that the cells which leave it do not count.
    pub fn with_margin(self, margin: Margin) -> Tensor<'g> {
        if self.margin() == margin { self } else { self.marked(Mark::Undefined(margin)) }
    }

    /// `other` in the cells that have no value.
    pub fn or_else(self, other: Tensor<'g>) -> Tensor<'g> {
        self.outside(self.margin(), other).with_margin(other.margin())
    }

    /// `other` in the cells of a margin.
    pub fn outside(self, margin: Margin, other: Tensor<'g>) -> Tensor<'g> {
        if margin.is_empty() { self } else { self.graph.inside(margin).select(self, other) }
    }

    /// In the cells of a margin, the number that their side's mode has, if any. A later axis wins the corners.
    pub fn padded(self, margin: Margin, number: impl Fn(Mode) -> Option<f64>) -> Outcome<Tensor<'g>> {
        let mut layers: Vec<(Margin, Scalar)> = Vec::new();
        for (axis, side) in (0..self.graph.own_grid().shape.len()).flat_map(|axis| [(axis, 0), (axis, 1)]) {
            let mode = self.graph.own_grid().modes[axis][side];
            let Some(number) = number(mode).filter(|_| margin.0[axis][side] > 0) else { continue };
            let value = cast(Scalar::new(number), self.dtype());
            if self.dtype().is_integer() && value.to_f64() != number {
                refuse!("the boundary {mode} does not fit {}; cast the array first", self.dtype());
            } else if layers.last().is_none_or(|layer| layer.1.word() != value.word()) {
                layers.push((Margin::default(), value));
            }
            layers.last_mut().expect("a layer").0.0[axis][side] = margin.0[axis][side];
        }
        Ok(layers.into_iter().fold(self, |x, (margin, value)| x.outside(margin, self.graph.constant(value))))
    }

    /// Each cell's neighbour at an offset. The tensor broadcasts to the grid.
    pub fn shifted(self, offset: Offset) -> Outcome<Tensor<'g>> {
        let grid = self.graph.own_grid();
        if offset == [0; 3] || grid.shape.contains(&0) {
            return Ok(self.broadcast(&grid.shape));
        }
        let moves = [0, 1, 2].map(|axis| if grid.shape.get(axis) > Some(&1) { offset[axis] } else { 0 });
        let moved = if grid.pushes { self.pushed(moves) } else { self.staged().gathered(moves) };
        let constant = |mode| if let Mode::Constant(number) = mode { Some(number) } else { None };
        let padded = moved.broadcast(&grid.shape).padded(Margin::default().seen_from(offset), constant)?;
        Ok(padded.with_margin(grid.at_sides(self.margin().seen_from(offset), Mode::is_closed)))
    }

    /// Neighbours of neighbours would multiply the work of each stage by that of the last.
    fn staged(self) -> Tensor<'g> {
        let gathers = self.graph.nodes.borrow()[self.id.0].gathers;
        if gathers && self.size() > 1 { self.marked(Mark::Stage) } else { self }
    }

    /// The neighbours as gathers, in the tensor's own shape.
    fn gathered(self, offset: Offset) -> Tensor<'g> {
        let (shape, skipped) = (self.shape(), self.graph.own_grid().shape.len() - self.ndim());
        let moving = (0..shape.len()).filter(|&axis| shape[axis] > 1 && offset[skipped + axis] != 0);
        moving.fold(self, |x, axis| {
            x.take(axis, &[self.graph.neighbours(skipped + axis, offset[skipped + axis])])
        })
    }

    /// The operands whose neighbours give this node's, if it acts on each cell alone.
    fn cellwise_operands(self) -> Option<Vec<Id>> {
        match self.kind() {
            _ if self.size() == 1 => None,
            kind @ (Kind::Map(_) | Kind::Check { .. } | Kind::Marked(_, Mark::Undefined(_))) => {
                Some(kind.operands().into_vec())
            }
            Kind::Take { source, indices, .. } if self.graph.tensor(source).ndim() == indices.len() => {
                Some(indices)
            }
            Kind::View(source, _) => {
                let source = self.graph.tensor(source);
                let fits =
                    super::broadcast(&source.shape(), &self.shape()).is_some_and(|to| *to == *self.shape());
                (fits && source.broadcast(&self.shape()).id == self.id).then(|| vec![source.id])
            }
            _ => None,
        }
    }

    /// The neighbours as the same operations on the neighbours of the operands, as far down as that holds.
    fn pushed(self, offset: Offset) -> Tensor<'g> {
        let (graph, mut pending, mut below) = (self.graph, vec![self.id], BTreeSet::new());
        while let Some(id) = pending.pop() {
            if below.insert(id) {
                pending.extend(graph.tensor(id).cellwise_operands().unwrap_or_default());
            }
        }
        let mut moved: HashMap<Id, Id> = HashMap::default();
        for node in below.into_iter().map(|id| graph.tensor(id)) {
            let same = |kind| graph.add(kind, node.dtype(), &node.shape());
            let result = match node.kind() {
                _ if node.cellwise_operands().is_none() => node.leaf_at(offset),
                Kind::Map(op) => same(Kind::Map(op.map(|id| moved[&id]))),
                Kind::Check { value, bad, culprit, site } => same(Kind::Check {
                    value: moved[&value],
                    bad: moved[&bad],
                    culprit: moved[&culprit],
                    site,
                }),
                Kind::Take { source, axis, indices } => {
                    same(Kind::Take { source, axis, indices: indices.iter().map(|id| moved[id]).collect() })
                }
                kind => graph.tensor(moved[&kind.operands()[0]]).broadcast(&node.shape()),
            };
            moved.insert(node.id, result.id);
        }
        graph.tensor(moved[&self.id])
    }

    fn leaf_at(self, offset: Offset) -> Tensor<'g> {
        let (graph, grid) = (self.graph, self.graph.own_grid());
        let adds = |moved: [bool; 3]| {
            (0..3).all(|axis| !moved[axis] || offset[axis] == 0 || grid.adds_offsets(axis))
        };
        let neighbour = |stored: Id, at: Offset| match at {
            [0, 0, 0] => graph.tensor(stored),
            _ => graph.tensor(stored).gathered(at).marked(Mark::Neighbour(stored, at)),
        };
        match self.kind() {
            Kind::Stored(_, layout) if layout.shape == grid.shape => neighbour(self.id, offset),
            Kind::Marked(_, Mark::Neighbour(stored, at)) if adds(at.map(|at| at != 0)) => {
                neighbour(stored, [0, 1, 2].map(|axis| at[axis] + offset[axis]))
            }
            Kind::Marked(_, Mark::Inside(margin, at)) if adds(margin.0.map(|sides| sides != [0; 2])) => {
                let sum = |axis: usize| if margin.0[axis] == [0; 2] { 0 } else { at[axis] + offset[axis] };
                graph.inside_at(margin, [0, 1, 2].map(sum))
            }
            _ => self.gathered(offset),
        }
    }
}
