//! Writes the tape that computes a node at one element, pushing views and gathers down to the loads.

use super::assemble::Shared;
use super::fuse::Sweeping;
use super::place::{Location, Place};
use crate::error::{Outcome, refuse};
use crate::plan::{Affine, Stage};
use crate::stencil;
use crate::tape::{Binary, Builder, Op, Value};
use crate::typed::{Axis, Id, Kind, Loop, Node};
use foldhash::HashMap;
use isofold_types::{DType, dense_strides};

/// The most instructions of one tape. Views of shared values can multiply a small graph.
const MAX_INSTRUCTIONS: usize = 50_000;
/// The most pairs of a node and an element that one tape may look at.
const MAX_VISITS: usize = 500_000;

/// What a tape is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Body,
    /// The finish of the pass with this number.
    Finish(usize),
    Combine,
    /// A cell of a stencil, perhaps one that lies in every region.
    Cell {
        inner: bool,
    },
    /// The finish of a stencil.
    Verdict,
}

pub(super) struct Lowerer<'a, 'n> {
    pub shared: &'a mut Shared<'n>,
    pub nodes: &'n [Node],
    pub purpose: Purpose,
    /// The lengths of the axes that the tape runs over.
    pub lengths: Vec<usize>,
    pub builder: Builder,
    affines: Vec<Affine>,
    affine_numbers: HashMap<Affine, usize>,
    /// The values of each node lowered so far; a tuple has several.
    done: HashMap<(Id, Location), Vec<Value>>,
    /// The variables in scope.
    pub bound: HashMap<Id, Value>,
    /// The reductions whose results a finish has read, in the order of its inputs.
    pub reductions: Vec<Id>,
}

impl<'a, 'n> Lowerer<'a, 'n> {
    pub fn new(shared: &'a mut Shared<'n>, purpose: Purpose, lengths: Vec<usize>) -> Self {
        Lowerer {
            nodes: shared.nodes,
            shared,
            purpose,
            lengths,
            builder: Builder::default(),
            affines: vec![],
            affine_numbers: HashMap::default(),
            done: HashMap::default(),
            bound: HashMap::default(),
            reductions: vec![],
        }
    }

    /// The finished tape, in which each `Load` and `Index` has an affine function of its own.
    pub fn finish(&self, outputs: &[Value]) -> Stage {
        let mut stage = Stage { tape: self.builder.finish(outputs), affines: vec![] };
        for inst in &mut stage.tape.insts {
            if let Op::Load { at, .. } | Op::Index(at) = &mut inst.op {
                stage.affines.push(self.affines[*at].clone());
                *at = stage.affines.len() - 1;
            }
        }
        stage
    }

    pub fn value(&mut self, id: Id, at: &Location) -> Outcome<Value> {
        Ok(self.values(id, at)?[0])
    }

    fn values(&mut self, id: Id, at: &Location) -> Outcome<Vec<Value>> {
        let node = &self.nodes[id.0];
        if let Some(&value) = self.bound.get(&id) {
            return Ok(vec![value]);
        }
        let at = match node.kind {
            _ if node.size() == 1 => Location::Flat(self.fixed(0)),
            // A loop is costly, so it gets one key however it is reached.
            Kind::Loop(_) => Location::Axes(self.axes(at, &node.shape)),
            _ => at.clone(),
        };
        let key = (id, at);
        if let Some(values) = self.done.get(&key) {
            return Ok(values.clone());
        } else if self.builder.len() > MAX_INSTRUCTIONS || self.done.len() > MAX_VISITS {
            refuse!("one pass of the kernel needs more than {MAX_INSTRUCTIONS} operations for each element");
        }
        let values = match &node.kind {
            Kind::Loop(body) => self.repeat(body, &node.shape, &key.1)?,
            Kind::Reduce { .. } => self.results(id),
            _ => vec![self.compute(id, node, &key.1)?],
        };
        self.done.insert(key, values.clone());
        Ok(values)
    }

    fn compute(&mut self, id: Id, node: &'n Node, at: &Location) -> Outcome<Value> {
        if let Some(value) = node.known {
            return Ok(match node.kind {
                Kind::Map(Op::Const(_)) => self.builder.constant(value),
                _ => self.builder.push(Op::Param(self.shared.parameter(id)), node.dtype),
            });
        } else if let Some(value) = self.in_stencil(id, at)? {
            return Ok(value);
        } else if let Some(buffer) = self.shared.temporary(id, self.purpose) {
            let place = self.flat(at, &node.shape);
            return Ok(self.load(buffer, &place, node.dtype));
        }
        match &node.kind {
            Kind::Stored(argument, layout) => {
                let (steps, coordinates) = match at {
                    Location::Flat(place) if layout.is_dense() => (vec![1], vec![place.clone()]),
                    _ => (layout.strides.clone(), self.axes(at, &node.shape)),
                };
                let place = self.dot(layout.offset as i64, &steps, &coordinates);
                let buffer = self.shared.input(*argument, layout, node.dtype);
                Ok(self.load(buffer, &place, node.dtype))
            }
            Kind::Position => {
                let place = self.flat(at, &node.shape);
                Ok(self.integer(&place))
            }
            Kind::Map(op) => {
                let mut operands = self.operands(&op.operands(), &node.shape, at)?.into_iter();
                Ok(self.builder.push(op.clone().map(|_| operands.next().expect("one for each")), node.dtype))
            }
            Kind::View(source, axes) => {
                let own = self.axes(at, &node.shape);
                let mut place = |&Axis { start, step, along }: &Axis| match along {
                    Some(axis) => self.dot(start, &[step as isize], &own[axis..=axis]),
                    None => self.fixed(start),
                };
                let at = Location::Axes(axes.iter().map(&mut place).collect());
                self.value(*source, &at)
            }
            Kind::Reshape(source) => {
                let at = Location::Flat(self.flat(at, &node.shape));
                self.value(*source, &at)
            }
            Kind::Take { source, axis, indices } => self.take(node, *source, *axis, indices, at),
            Kind::Check { value, .. } | Kind::Marked(value, _) => self.value(*value, at),
            Kind::Member(tuple, member) => Ok(self.values(*tuple, at)?[*member]),
            kind => unreachable!("{kind:?} is known, bound, a tuple or stored"),
        }
    }

    /// Operands that broadcast to `shape`.
    fn operands(&mut self, operands: &[Id], shape: &[usize], at: &Location) -> Outcome<Vec<Value>> {
        let mut values = Vec::new();
        for &operand in operands {
            let own = &self.nodes[operand.0];
            values.push(if *own.shape == *shape || own.size() == 1 {
                self.value(operand, at)?
            } else {
                let outer = self.axes(at, shape).split_off(shape.len() - own.shape.len());
                let place = |(place, &len)| if len == 1 { self.fixed(0) } else { place };
                let at = Location::Axes(outer.into_iter().zip(own.shape.iter()).map(place).collect());
                self.value(operand, &at)?
            });
        }
        Ok(values)
    }

    fn take(
        &mut self,
        node: &Node,
        source: Id,
        axis: usize,
        indices: &[Id],
        at: &Location,
    ) -> Outcome<Value> {
        let picked = axis..node.shape.len() + axis + indices.len() - self.nodes[source.0].shape.len();
        let (mut outer, within) = match picked.len() == node.shape.len() {
            true => (vec![], at.clone()),
            false => {
                let mut outer = self.axes(at, &node.shape);
                let within = Location::Axes(outer.drain(picked.clone()).collect());
                (outer, within)
            }
        };
        let values = self.operands(indices, &node.shape[picked], &within)?;
        outer.splice(
            axis..axis,
            values.into_iter().map(|value| Place { extra: Some(value), ..self.fixed(0) }),
        );
        self.value(source, &Location::Axes(outer))
    }

    fn repeat(&mut self, body: &Loop, shape: &[usize], at: &Location) -> Outcome<Vec<Value>> {
        let (rounds, first) = (self.value(body.rounds, at)?, self.operands(&body.first, shape, at)?);
        let open = self.builder.open(rounds, &first, false);
        self.bound.extend(
            body.vars.iter().copied().zip(open.vars.iter().copied()).chain([(body.round, open.round)]),
        );
        for holds in self.operands(body.condition.as_slice(), shape, at)? {
            self.builder.go_on_while(holds);
        }
        let next = self.operands(&body.next, shape, at)?;
        self.builder.close(&open, &next);
        // A location may hold a gathered index, and so belong to the loop although its node does not.
        let inside = |place: &Place| place.extra.is_some();
        self.done.retain(|(id, at), _| {
            let gathered = match at {
                Location::Axes(places) => places.iter().any(inside),
                Location::Flat(place) => inside(place),
            };
            !gathered && !self.nodes[id.0].free.contains(&body.binder)
        });
        Ok(open.vars)
    }

    /// The results of a reduction of the pass that this tape finishes.
    fn results(&mut self, id: Id) -> Vec<Value> {
        if !self.reductions.contains(&id) {
            self.reductions.push(id);
        }
        let earlier = self.reductions.iter().take_while(|&&other| other != id);
        let first: usize = earlier.map(|&other| self.shared.result_dtypes(other).len()).sum();
        (first + self.shared.sweeping.as_ref().map_or(0, Sweeping::scalars)..)
            .zip(self.shared.result_dtypes(id))
            .map(|(number, dtype)| self.builder.push(Op::Input(number), dtype))
            .collect()
    }

    pub fn fixed(&self, offset: i64) -> Place {
        Place::fixed(offset, self.lengths.len())
    }

    fn size(&mut self, size: i64) -> Value {
        self.builder.push(Op::Param(self.shared.size(size)), DType::I64)
    }

    fn affine(&mut self, affine: &Affine) -> usize {
        if let Some(sweeping) = &mut self.shared.sweeping {
            return sweeping.place(stencil::Place::Affine(affine.clone()));
        }
        *self.affine_numbers.entry(affine.clone()).or_insert_with(|| {
            self.affines.push(affine.clone());
            self.affines.len() - 1
        })
    }

    /// `offset` plus the sum of each place times its step.
    fn dot(&mut self, offset: i64, steps: &[isize], places: &[Place]) -> Place {
        let mut sum = self.fixed(offset);
        for (&step, place) in steps.iter().zip(places).filter(|(step, _)| **step != 0) {
            let add =
                |total: &mut i64, term: i64| *total = total.wrapping_add(term.wrapping_mul(step as i64));
            add(&mut sum.affine.offset, place.affine.offset);
            sum.affine
                .strides
                .iter_mut()
                .zip(&place.affine.strides)
                .for_each(|(total, &term)| add(total, term));
            if let Some(mut extra) = place.extra {
                if step != 1 {
                    let step = self.size(step as i64);
                    extra = self.builder.binary(Binary::Mul, extra, step);
                }
                sum.extra =
                    Some(sum.extra.map_or(extra, |total| self.builder.binary(Binary::Add, total, extra)));
            }
        }
        sum
    }

    /// A place as an `i64` on the tape.
    fn integer(&mut self, place: &Place) -> Value {
        let affine = match (place.extra, place.affine.strides.iter().all(|&stride| stride == 0)) {
            (Some(extra), true) if place.affine.offset == 0 => return extra,
            (_, true) => self.size(place.affine.offset),
            (_, false) => {
                let number = self.affine(&place.affine);
                self.builder.push(Op::Index(number), DType::I64)
            }
        };
        place.extra.map_or(affine, |extra| self.builder.binary(Binary::Add, affine, extra))
    }

    pub fn load(&mut self, buffer: usize, place: &Place, dtype: DType) -> Value {
        let op = match place.extra.is_none() && !matches!(self.purpose, Purpose::Combine | Purpose::Verdict) {
            true => Op::Load { buffer, at: self.affine(&place.affine) },
            false => Op::Gather { buffer, at: self.integer(place) },
        };
        self.builder.push(op, dtype)
    }

    pub fn flat(&mut self, at: &Location, shape: &[usize]) -> Place {
        match at {
            Location::Flat(place) => place.clone(),
            Location::Axes(places) => self.dot(0, &dense_strides(shape), places),
        }
    }

    fn axes(&mut self, at: &Location, shape: &[usize]) -> Vec<Place> {
        let place = match at {
            Location::Axes(places) => return places.clone(),
            Location::Flat(place) => place,
        };
        let mut places = vec![self.fixed(0); shape.len()];
        let long: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] != 1).collect();
        if let [only] = long[..] {
            places[only] = place.clone();
        } else if let Some(affine) = place.split(shape, &self.lengths) {
            places = affine;
        } else if let [first, rest @ ..] = &long[..] {
            let mut left = self.integer(place);
            for &axis in rest.iter().rev() {
                let len = self.size(shape[axis] as i64);
                let quotient = self.builder.binary(Binary::Div, left, len);
                let whole = self.builder.binary(Binary::Mul, quotient, len);
                places[axis].extra = Some(self.builder.binary(Binary::Sub, left, whole));
                left = quotient;
            }
            places[*first].extra = Some(left);
        }
        places
    }
}
