//! The typed graph: a few kinds of node, each with a type and a shape. Equal nodes are one node.
//!
//! Nothing here promotes or checks. The library's rules do that, and leave operands of one type whose shapes
//! broadcast.

mod derivative;
mod faults;
mod grid;
mod tensor;
mod theorems;

pub(crate) use faults::{Cause, Site};
pub(crate) use grid::{Grid, Margin, Mark, Offset};
pub(crate) use tensor::Tensor;

use crate::plan::Fold;
use crate::tape::{Op, Value};
use foldhash::HashMap;
use isofold_types::{DType, Layout, Scalar};
use smallvec::{SmallVec, smallvec};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// The number of a node. Operands have lower numbers than their users.
pub(crate) type Id = Value;

/// How a view places one axis of its source: at `start`, plus `step` times the view's coordinate `along`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axis {
    pub start: i64,
    pub step: i64,
    pub along: Option<usize>,
}

/// The scalar function of a custom fold: `outputs` in terms of the variables `inputs`, which are twice as many.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Combine {
    pub binder: usize,
    pub inputs: Vec<Id>,
    pub outputs: Vec<Id>,
}

/// A fold that back ends know, or one spelled out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    Known(Fold),
    Custom(Combine),
}

/// A loop that each element runs by itself. All its variables but `round` have the loop's shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub binder: usize,
    pub rounds: Id,
    pub round: Id,
    pub vars: Vec<Id>,
    pub first: Vec<Id>,
    pub condition: Option<Id>,
    pub next: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// A length or the like. Unlike a constant, it stays out of kernel source.
    Size(i64),
    /// A scalar argument.
    Argument(usize),
    /// An array argument.
    Stored(usize, Layout),
    /// 0, 1, 2 and so on.
    Position,
    /// A pure instruction on every element, with broadcasting.
    Map(Op),
    View(Id, Vec<Axis>),
    Reshape(Id),
    /// The source with the axes from `axis` on, one for each index, replaced by the indices' common shape.
    /// The indices are in range.
    Take {
        source: Id,
        axis: usize,
        indices: Vec<Id>,
    },
    /// `value`, but an error where `bad` holds, unless a `where` discards it.
    Check {
        value: Id,
        bad: Id,
        culprit: Id,
        site: usize,
    },
    /// A tuple: the operands, all of one shape, folded along the axes that `reduced` marks.
    Reduce {
        fold: Reducer,
        operands: Vec<Id>,
        reduced: Vec<bool>,
    },
    /// A tuple: the last values of the variables.
    Loop(Loop),
    /// One member of a tuple.
    Member(Id, usize),
    /// The same as its operand.
    Marked(Id, Mark),
    /// A variable of a loop or a custom fold.
    Var {
        binder: usize,
        member: usize,
    },
    /// The sums of `weight` by `index`, which is negative or in range. Both have one shape, and the type `i64`.
    Scatter {
        index: Id,
        weight: Id,
    },
}

impl Kind {
    pub fn operands(&self) -> SmallVec<[Id; 4]> {
        match self {
            Kind::Size(_) | Kind::Argument(_) | Kind::Stored(..) | Kind::Position | Kind::Var { .. } => {
                smallvec![]
            }
            Kind::Map(op) => op.operands(),
            Kind::View(source, _)
            | Kind::Reshape(source)
            | Kind::Member(source, _)
            | Kind::Marked(source, _) => smallvec![*source],
            Kind::Take { source, indices, .. } => [&[*source], &indices[..]].concat().into(),
            Kind::Check { value, bad, culprit, .. } => smallvec![*value, *bad, *culprit],
            Kind::Reduce { fold: Reducer::Known(_), operands, .. } => operands[..].into(),
            Kind::Reduce { fold: Reducer::Custom(combine), operands, .. } => {
                [&operands[..], &combine.outputs].concat().into()
            }
            Kind::Loop(body) => {
                [&[body.rounds], &body.first[..], body.condition.as_slice(), &body.next].concat().into()
            }
            Kind::Scatter { index, weight } => smallvec![*index, *weight],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub dtype: DType,
    pub shape: Arc<[usize]>,
    /// The value for the arguments at hand, if it is a scalar that the host can work out without reading an array.
    pub known: Option<Scalar>,
    /// The loops and custom folds whose variables it depends on, and which it is therefore inside.
    pub free: Vec<usize>,
    /// The longest chain of operands below it.
    pub depth: usize,
    /// The cells of a step's grid in which it has no value.
    pub margin: Margin,
    /// Whether computing an element takes a gather.
    pub gathers: bool,
}

impl Node {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

type Key = (Kind, DType, Arc<[usize]>);

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: RefCell<Vec<Node>>,
    numbers: RefCell<HashMap<Key, Id>>,
    binders: Cell<usize>,
    /// The known scalars on whose values the graph's structure rests.
    pub guards: RefCell<Vec<Id>>,
    sites: RefCell<Vec<Site>>,
    /// Only a step has one.
    pub grid: Option<Grid>,
}

impl Graph {
    pub fn on(grid: Grid) -> Graph {
        Graph { grid: Some(grid), ..Graph::default() }
    }

    pub fn len(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn tensor(&self, id: Id) -> Tensor<'_> {
        Tensor { graph: self, id }
    }

    pub fn add(&self, kind: Kind, dtype: DType, shape: &[usize]) -> Tensor<'_> {
        let key: Key = (kind, dtype, shape.into());
        if let Some(&id) = self.numbers.borrow().get(&key) {
            return self.tensor(id);
        }
        let mut nodes = self.nodes.borrow_mut();
        let (kind, _, shape) = key.clone();
        let operands = kind.operands();
        let mut free: Vec<usize> = operands.iter().flat_map(|id| nodes[id.0].free.iter().copied()).collect();
        free.sort_unstable();
        free.dedup();
        let mut known = None;
        match &kind {
            Kind::Var { binder, .. } => free.push(*binder),
            Kind::Loop(Loop { binder, .. })
            | Kind::Reduce { fold: Reducer::Custom(Combine { binder, .. }), .. } => {
                free.retain(|other| other != binder);
            }
            Kind::Size(size) => known = Some(Scalar::new(*size)),
            Kind::Map(op) if operands.iter().all(|id| nodes[id.0].known.is_some()) => {
                known = Some(op.eval(dtype, &|id| nodes[id.0].known.expect("a known operand")));
            }
            _ => {}
        }
        let depth = operands.iter().map(|id| nodes[id.0].depth + 1).max().unwrap_or(0);
        let margin = match kind {
            Kind::Marked(_, Mark::Undefined(margin)) => margin,
            _ => operands.iter().fold(Margin::default(), |margin, id| margin.max(nodes[id.0].margin)),
        };
        let gathers = match kind {
            Kind::Take { .. } => true,
            Kind::Reduce { .. } | Kind::Scatter { .. } | Kind::Marked(_, Mark::Stage) => false,
            _ => operands.iter().any(|id| nodes[id.0].gathers),
        };
        let id = Value(nodes.len());
        nodes.push(Node { kind, dtype, shape, known, free, depth, margin, gathers });
        self.numbers.borrow_mut().insert(key, id);
        self.tensor(id)
    }

    pub fn constant(&self, value: Scalar) -> Tensor<'_> {
        self.add(Kind::Map(Op::Const(value.word())), value.dtype(), &[])
    }

    pub fn size(&self, size: i64) -> Tensor<'_> {
        self.add(Kind::Size(size), DType::I64, &[])
    }

    pub fn scalar_argument(&self, number: usize, value: Scalar) -> Tensor<'_> {
        let argument = self.add(Kind::Argument(number), value.dtype(), &[]);
        self.nodes.borrow_mut()[argument.id.0].known = Some(value);
        argument
    }

    /// Each element's number in C order.
    pub fn positions(&self, shape: &[usize]) -> Tensor<'_> {
        self.add(Kind::Position, DType::I64, &[shape.iter().product()]).reshape(shape)
    }

    /// A name for the variables of a new loop or custom fold.
    pub fn binder(&self) -> usize {
        self.binders.replace(self.binders.get() + 1)
    }

    pub fn var(&self, binder: usize, member: usize, dtype: DType, shape: &[usize]) -> Tensor<'_> {
        self.add(Kind::Var { binder, member }, dtype, shape)
    }

    /// The number of the round in a loop.
    pub fn round(&self, binder: usize) -> Tensor<'_> {
        self.var(binder, usize::MAX, DType::I64, &[])
    }

    /// The last value of each variable.
    pub fn repeat(&self, body: Loop) -> Vec<Tensor<'_>> {
        let vars: Vec<Tensor> = body.vars.iter().map(|&var| self.tensor(var)).collect();
        let tuple = self.add(Kind::Loop(body), DType::Bool, &vars[0].shape());
        vars.iter()
            .enumerate()
            .map(|(i, var)| self.add(Kind::Member(tuple.id, i), var.dtype(), &var.shape()))
            .collect()
    }
}

/// The nodes that `roots` need, in order.
pub(crate) fn reachable(nodes: &[Node], roots: &[Id]) -> Vec<Id> {
    let mut live = vec![false; nodes.len()];
    roots.iter().for_each(|root| live[root.0] = true);
    for (number, node) in nodes.iter().enumerate().rev() {
        if live[number] {
            node.kind.operands().iter().for_each(|operand| live[operand.0] = true);
        }
    }
    (0..nodes.len()).filter(|&number| live[number]).map(Value).collect()
}

/// Whether a node is a result of a reduction or a scatter.
pub(crate) fn is_total(nodes: &[Node], id: Id) -> bool {
    match nodes[id.0].kind {
        Kind::Member(tuple, _) => matches!(nodes[tuple.0].kind, Kind::Reduce { .. }),
        ref kind => matches!(kind, Kind::Scatter { .. }),
    }
}

/// The shape that two shapes broadcast to, if there is one.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return None;
        }
    }
    Some(shape)
}

/// The shape of tensors that are known to broadcast.
pub(crate) fn common_shape(tensors: &[Tensor]) -> Vec<usize> {
    tensors
        .iter()
        .fold(vec![], |shape, tensor| broadcast(&shape, &tensor.shape()).expect("shapes that broadcast"))
}

pub(crate) fn ids(tensors: &[Tensor]) -> Vec<Id> {
    tensors.iter().map(|tensor| tensor.id).collect()
}
