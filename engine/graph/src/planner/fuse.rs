//! Lowers one sweep of a step to a stencil, or says why it needs more than one trip over the grid.

use super::assemble::Shared;
use super::lower::{Lowerer, Purpose};
use super::place::{Location, Place};
use super::{Planned, with_stack_for};
use crate::Mode;
use crate::error::{Outcome, refuse};
use crate::plan::{Fold, Role};
use crate::stencil::{self, Edge, Field, Region, Stencil, Sweep};
use crate::tape::{Binary, Op, Tape, Unary, Value};
use crate::typed::{Graph, Grid, Id, Kind, Margin, Mark, Node, Offset, Reducer, is_total};
use foldhash::HashMap;
use isofold_types::{DType, Scalar};

/// What a sweep computes.
pub(crate) struct Updates {
    /// How many inputs come before the hoisted ones.
    pub arguments: usize,
    /// Each field's stored node, and the field that it inherits from.
    pub fields: Vec<(Id, Option<usize>)>,
    /// The argument of each scalar.
    pub scalars: Vec<usize>,
    pub scalar_dtypes: Vec<DType>,
    /// The next value of each field that inherits nothing.
    pub computed: Vec<Id>,
    /// The outputs of the plain and of the tested finish.
    pub finishes: [Option<Vec<Id>>; 2],
    pub measures: bool,
    pub checked: bool,
    /// For each node, whether it differs from sweep to sweep.
    pub changes: Vec<bool>,
}

/// What the tapes of a stencil share.
pub(super) struct Sweeping<'n> {
    updates: &'n Updates,
    shape: &'n [usize],
    /// The buffer of each stored node that is read as a grid, and of each hoisted one.
    buffers: HashMap<Id, usize>,
    hoisted: Vec<Id>,
    places: Vec<stencil::Place>,
    margins: Vec<Margin>,
    regions: Vec<Region>,
}

impl Sweeping<'_> {
    pub fn place(&mut self, place: stencil::Place) -> usize {
        number_in(&mut self.places, place)
    }

    /// The inputs of a finish that come before the folds' results.
    pub fn scalars(&self) -> usize {
        self.updates.scalars.len()
    }
}

fn number_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// A value for each of a stencil's three axes, from those of the grid's own.
fn padded<T: Clone>(own: &[T], leading: T) -> [T; 3] {
    std::array::from_fn(|axis| {
        (axis + own.len()).checked_sub(3).map_or(leading.clone(), |axis| own[axis].clone())
    })
}

/// The stencil, a plan of no passes that gives its parameters, and the nodes that are its last inputs.
pub(crate) fn fuse(graph: &Graph, updates: &Updates) -> Outcome<(Stencil, Planned, Vec<Id>)> {
    let (nodes, guards, grid) = (graph.nodes.borrow(), graph.guards.borrow(), graph.grid.as_ref());
    let (nodes, guards, grid) = (nodes.as_slice(), guards.as_slice(), grid.expect("a step has a grid"));
    let depth = nodes.iter().map(|node| node.depth).max().unwrap_or(0);
    with_stack_for(depth, || assemble(nodes, guards, grid, updates))
}

fn assemble(
    nodes: &[Node],
    guards: &[Id],
    grid: &Grid,
    updates: &Updates,
) -> Outcome<(Stencil, Planned, Vec<Id>)> {
    let mut shared = Shared::new(nodes);
    let (buffers, shape) = (HashMap::default(), grid.shape.as_slice());
    shared.sweeping = Some(Sweeping {
        updates,
        shape,
        buffers,
        hoisted: vec![],
        places: vec![],
        margins: vec![],
        regions: vec![],
    });
    let field = |&(stored, inherits): &(Id, _)| Field { buffer: shared.grid_buffer(stored), inherits };
    let fields = updates.fields.iter().map(field).collect();
    let plain = shared.sweep(updates.finishes[0].as_deref())?;
    let tested = updates.measures.then(|| shared.sweep(updates.finishes[1].as_deref())).transpose()?;
    let Sweeping { places, regions, hoisted, .. } = shared.sweeping.take().expect("set above");
    let (mut prelude, guards) = shared.into_plan(vec![], guards);
    let edges: Vec<[Edge; 2]> = grid.modes.iter().map(|sides| sides.map(Mode::edge)).collect();
    let stencil = Stencil {
        shape: padded(shape, 1),
        edges: padded(&edges, [Edge::Unused; 2]),
        buffers: std::mem::take(&mut prelude.buffers),
        fields,
        scalars: updates.scalar_dtypes.clone(),
        places,
        regions,
        plain,
        tested,
        checked: updates.checked,
        part: None,
    };
    Ok((stencil, Planned::new(prelude, vec![], guards), hoisted))
}

impl<'n> Shared<'n> {
    fn sweeping(&mut self) -> &mut Sweeping<'n> {
        self.sweeping.as_mut().expect("a stencil is being lowered")
    }

    /// The buffer of a stored grid, or of a node that the setup computes.
    fn grid_buffer(&mut self, id: Id) -> usize {
        let (node, sweeping) = (&self.nodes[id.0], self.sweeping());
        if let Some(&buffer) = sweeping.buffers.get(&id) {
            return buffer;
        }
        let input = match node.kind {
            Kind::Stored(argument, _) => argument,
            _ => sweeping.updates.arguments + number_in(&mut sweeping.hoisted, id),
        };
        let buffer = self.buffer(stored_as(node.dtype), node.size(), Role::Input(input));
        self.sweeping().buffers.insert(id, buffer);
        buffer
    }

    fn sweep(&mut self, finish: Option<&[Id]>) -> Outcome<Sweep> {
        let (nodes, shape, updates) = (self.nodes, self.sweeping().shape, self.sweeping().updates);
        let mut lowerer = Lowerer::new(self, Purpose::Verdict, vec![]);
        let mut outputs = Vec::new();
        for &id in finish.unwrap_or_default() {
            let (value, dtype) = (lowerer.value(id, &Location::Axes(vec![]))?, nodes[id.0].dtype);
            let canonical =
                dtype.is_float().then(|| lowerer.builder.push(Op::Unary(Unary::Canonical, value), dtype));
            outputs.push(canonical.unwrap_or(value));
        }
        let finish = finish.map(|_| lowerer.builder.finish(&outputs));
        let (mut folds, mut roots) = (Vec::new(), updates.computed.clone());
        for id in lowerer.reductions {
            let Kind::Reduce { fold, operands, .. } = &nodes[id.0].kind else { unreachable!("no reduction") };
            folds.push(match fold {
                _ if *nodes[operands[0].0].shape != *shape || nodes[id.0].size() > 1 => {
                    refuse!("it reduces something other than the whole grid")
                }
                Reducer::Known(Fold::Exact) => refuse!("it has an exact sum"),
                Reducer::Known(Fold::ArgMin | Fold::ArgMax) => {
                    refuse!("it looks for the place of an extreme")
                }
                Reducer::Known(fold) => fold.clone(),
                Reducer::Custom(combine) => self.combine(combine)?,
            });
            roots.extend(operands);
        }
        Ok(Sweep { cell: self.cell(&roots, false)?, inner: self.cell(&roots, true)?, folds, finish })
    }

    fn cell(&mut self, roots: &[Id], inner: bool) -> Outcome<Tape> {
        let shape = self.sweeping().shape;
        let coordinate =
            |(&len, axis)| if len == 1 { Place::fixed(0, 3) } else { Place::coordinate(axis, 3) };
        let at = Location::Axes(shape.iter().zip(3 - shape.len()..).map(coordinate).collect());
        let mut lowerer = Lowerer::new(self, Purpose::Cell { inner }, padded(shape, 1).to_vec());
        let outputs: Vec<Value> = roots.iter().map(|&id| lowerer.value(id, &at)).collect::<Outcome<_>>()?;
        Ok(lowerer.builder.finish(&outputs))
    }
}

fn stored_as(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::U8 } else { dtype }
}

impl Lowerer<'_, '_> {
    /// A node's value, if a stencil has a way of its own to get it.
    pub(super) fn in_stencil(&mut self, id: Id, at: &Location) -> Outcome<Option<Value>> {
        let Some(Sweeping { updates, shape, .. }) = self.shared.sweeping else { return Ok(None) };
        let node = &self.nodes[id.0];
        let mut is_own_cell = || {
            matches!(self.purpose, Purpose::Cell { .. }) && *node.shape == *shape && {
                let (place, own) = (self.flat(at, shape), Place::numbering(&self.lengths).affine.strides);
                let moves_alike =
                    |axis: usize| self.lengths[axis] == 1 || place.affine.strides[axis] == own[axis];
                place.extra.is_none() && place.affine.offset == 0 && (0..3).all(moves_alike)
            }
        };
        Ok(Some(match node.kind {
            Kind::Stored(..) if is_own_cell() => self.neighbour(id, [0; 3]),
            Kind::Marked(_, Mark::Neighbour(stored, offset)) if is_own_cell() => {
                self.neighbour(stored, offset)
            }
            Kind::Marked(_, Mark::Inside(margin, offset)) if is_own_cell() => {
                self.region(margin.moved(offset))
            }
            Kind::Stored(argument, _) if updates.changes[id.0] => {
                let Some(scalar) = updates.scalars.iter().position(|&other| other == argument) else {
                    refuse!("it reads a field at cells that no constant offset names");
                };
                if self.purpose == Purpose::Combine {
                    refuse!("its reducer reads a scalar that changes");
                }
                let value = self.builder.push(Op::Input(scalar), updates.scalar_dtypes[scalar]);
                self.convert(value, node.dtype)
            }
            _ if !is_total(self.nodes, id) => return Ok(None),
            _ if !updates.changes[id.0] => {
                let (buffer, place) = (self.shared.grid_buffer(id), self.flat(at, &node.shape));
                let value = self.load(buffer, &place, stored_as(node.dtype));
                self.convert(value, node.dtype)
            }
            Kind::Scatter { .. } => refuse!("it scatters"),
            _ if self.purpose == Purpose::Verdict && node.size() == 1 => return Ok(None),
            _ if node.size() > 1 => refuse!("it reduces along an axis"),
            _ => refuse!("its cells need a reduction of the same sweep"),
        }))
    }

    /// Between a bool and the byte that holds it.
    fn convert(&mut self, value: Value, dtype: DType) -> Value {
        match dtype {
            _ if dtype == self.builder.dtype(value) => value,
            DType::Bool => {
                let zero = self.builder.constant(Scalar::new(0u8));
                self.builder.binary(Binary::Ne, value, zero)
            }
            _ => self.builder.push(Op::Cast(value), dtype),
        }
    }

    fn neighbour(&mut self, stored: Id, offset: Offset) -> Value {
        let (buffer, sweeping) = (self.shared.grid_buffer(stored), self.shared.sweeping());
        let at = sweeping.place(stencil::Place::Neighbour(padded(&offset[..sweeping.shape.len()], 0)));
        self.builder.push(Op::Load { buffer, at }, self.nodes[stored.0].dtype)
    }

    fn region(&mut self, margin: Margin) -> Value {
        if self.purpose == (Purpose::Cell { inner: true }) || margin.is_empty() {
            return self.builder.constant(Scalar::new(true));
        }
        let sweeping = self.shared.sweeping();
        let range = |(&len, [low, high]): (&usize, [usize; 2])| {
            let end = len.saturating_sub(high);
            low.min(end)..end
        };
        let ranges: Vec<_> = sweeping.shape.iter().zip(margin.0).map(range).collect();
        // Each margin is a region of its own, so that a tape does not depend on the grid's size.
        let number = number_in(&mut sweeping.margins, margin);
        sweeping.regions.extend((number == sweeping.regions.len()).then(|| padded(&ranges, 0..1)));
        let input = sweeping.scalars() + number;
        self.builder.push(Op::Input(input), DType::Bool)
    }
}
