//! Turns the checks in a graph into more graph: for each node, where its elements are at fault, and why.
//!
//! So back ends know nothing of errors. A run computes one more bool, and only if that is set does a second
//! plan find the culprit.

use super::{Combine, Graph, Id, Kind, Loop, Reducer, Tensor, common_shape, ids, reachable};
use crate::error::{Error, Outcome, Span, refuse};
use crate::plan::Fold;
use crate::tape::{Binary, Op};
use foldhash::HashMap;
use isofold_types::{DType, Scalar};

const SITE_BITS: u32 = 14;

/// Why an element can be at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// An index is outside an axis of this length.
    Index { len: usize, signed: bool },
    /// The message, in which `{}` stands for the culprit.
    Value(&'static str),
}

/// A check in the kernel's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub cause: Cause,
    pub span: Span,
    /// Whether it checks one value, which then needs no number.
    pub single: bool,
}

/// Three tensors that broadcast to the shape of the node they describe.
#[derive(Clone, Copy)]
pub(crate) struct Fault<'g> {
    pub bad: Tensor<'g>,
    /// The offending element's number, then the site's; the greatest `i64` where all is well.
    pub key: Tensor<'g>,
    pub culprit: Tensor<'g>,
}

impl<'g> Fault<'g> {
    fn clean(graph: &'g Graph) -> Self {
        Fault::of(
            [Scalar::new(false), Scalar::new(i64::MAX), Scalar::new(0i64)].map(|value| graph.constant(value)),
        )
    }

    fn of([bad, key, culprit]: [Tensor<'g>; 3]) -> Self {
        Fault { bad, key, culprit }
    }

    fn parts(self) -> [Tensor<'g>; 3] {
        [self.bad, self.key, self.culprit]
    }

    fn each(self, f: impl FnMut(Tensor<'g>) -> Tensor<'g>) -> Self {
        Fault::of(self.parts().map(f))
    }

    /// Variables that stand for a fault, numbered from `member`.
    fn vars(graph: &'g Graph, binder: usize, member: usize, shape: &[usize]) -> Self {
        let parts = Fault::clean(graph).parts();
        Fault::of([0, 1, 2].map(|i| graph.var(binder, member + i, parts[i].dtype(), shape)))
    }

    /// The fault at the lower element.
    fn or(self, other: Self) -> Self {
        if self.key.id == other.key.id {
            return self;
        }
        let culprit = self.key.at_most(other.key).select(self.culprit, other.culprit);
        Fault { bad: self.bad | other.bad, key: self.key.binary(Binary::Min, other.key), culprit }
    }

    /// The lowest fault along the marked axes of `shape`.
    fn along(self, shape: &[usize], reduced: &[bool]) -> Self {
        let graph = self.bad.graph;
        let whole = self.each(|part| part.broadcast(shape));
        let binder = graph.binder();
        let (a, b) = (Fault::vars(graph, binder, 0, &[]), Fault::vars(graph, binder, 3, &[]));
        let inputs = ids(&[a.key, a.culprit, b.key, b.culprit]);
        let combine = Combine { binder, inputs, outputs: ids(&a.or(b).parts()[1..]) };
        let lowest = Tensor::fold_tuple(&[whole.key, whole.culprit], Reducer::Custom(combine), reduced);
        Fault { bad: whole.bad.fold(Fold::Simple(Binary::Or), reduced), key: lowest[0], culprit: lowest[1] }
    }

    /// The lowest fault of all.
    fn overall(self) -> Self {
        let shape = common_shape(&self.parts());
        self.along(&shape, &vec![true; shape.len()])
    }
}

impl<'g> Tensor<'g> {
    /// This tensor, but an error where `bad` holds. `culprit` is an integer that the message may name.
    pub fn unless(self, bad: Tensor<'g>, culprit: Tensor<'g>, site: Site) -> Outcome<Tensor<'g>> {
        if bad.literal() == Some(Scalar::new(false)) {
            return Ok(self);
        }
        let site = Site { single: bad.ndim() == 0, ..site };
        let mut sites = self.graph.sites.borrow_mut();
        let number = sites.iter().position(|&other| other == site).unwrap_or(sites.len());
        if number == 1 << SITE_BITS {
            refuse!("the kernel has more than {number} gathers");
        } else if number == sites.len() {
            sites.push(site);
        }
        let check =
            Kind::Check { value: self.id, bad: bad.id, culprit: culprit.cast(DType::I64).id, site: number };
        Ok(self.graph.add(check, self.dtype(), &self.shape()))
    }
}

impl Graph {
    /// The lowest fault in any of the results, as scalars; or nothing if none can have one.
    pub fn fault(&self, results: &[Id]) -> Option<Fault<'_>> {
        if self.sites.borrow().is_empty() {
            return None;
        }
        let mut faults = Faults { graph: self, known: HashMap::default() };
        let live = reachable(&self.nodes.borrow(), results);
        for id in live {
            let fault = if self.tensor(id).size() == 0 { None } else { faults.derive(self.tensor(id)) };
            faults.known.extend(fault.map(|fault| (id, fault)));
        }
        results.iter().filter_map(|id| faults.known.get(id)).map(|fault| fault.overall()).reduce(Fault::or)
    }

    /// Whether any element of the results is at fault; or nothing if none can be.
    pub fn flag(&self, results: &[Tensor]) -> Option<Tensor<'_>> {
        self.fault(&ids(results)).map(|fault| fault.bad)
    }

    /// The error that a fault's key and culprit stand for.
    pub fn error(&self, key: Scalar, culprit: Scalar) -> Error {
        let site = self.sites.borrow().get((key.word() % (1 << SITE_BITS)) as usize).copied();
        let Some(Site { cause, span, single }) = site else {
            return Error::new("an input changed while the kernel ran");
        };
        let message = match cause {
            Cause::Index { len, signed } => {
                let index = if signed { culprit } else { Scalar::new(culprit.word()) };
                format!("index {index} is out of bounds for an axis of length {len}")
            }
            Cause::Value(message) => message.replace("{}", &culprit.to_string()),
        };
        Error::new(if single {
            message
        } else {
            format!("{message} (at element {})", key.word() >> SITE_BITS)
        })
        .at(span)
    }
}

struct Faults<'g> {
    graph: &'g Graph,
    known: HashMap<Id, Fault<'g>>,
}

impl<'g> Faults<'g> {
    fn any(&self, nodes: &[Id]) -> Option<Fault<'g>> {
        nodes.iter().filter_map(|id| self.known.get(id).copied()).reduce(Fault::or)
    }

    /// The fault of `source`, after the operation that moves its elements about.
    fn moved(&self, source: Id, operation: impl Fn(Tensor<'g>) -> Tensor<'g>) -> Option<Fault<'g>> {
        let shape = self.graph.tensor(source).shape();
        Some(self.any(&[source])?.each(|part| operation(part.broadcast(&shape))))
    }

    fn derive(&self, node: Tensor<'g>) -> Option<Fault<'g>> {
        let graph = self.graph;
        let both = |a: Option<Fault<'g>>, b: Option<Fault<'g>>| a.into_iter().chain(b).reduce(Fault::or);
        match node.kind() {
            Kind::Map(Op::Select(mask, yes, no)) if self.any(&[yes, no]).is_some() => {
                let [yes, no] = [yes, no].map(|id| self.any(&[id]).unwrap_or(Fault::clean(graph)).parts());
                both(
                    self.any(&[mask]),
                    Some(Fault::of([0, 1, 2].map(|i| graph.tensor(mask).select(yes[i], no[i])))),
                )
            }
            Kind::Check { value, bad, culprit, site } => {
                let (bad, int) = (graph.tensor(bad), |value: i64| graph.constant(Scalar::new(value)));
                let key = (graph.positions(&bad.shape()) * int(1 << SITE_BITS)) | int(site as i64);
                let own = Fault { bad, key: bad.select(key, int(i64::MAX)), culprit: graph.tensor(culprit) };
                Some(self.any(&[value, bad.id]).map_or(own, |earlier| earlier.or(own)))
            }
            Kind::View(source, axes) => self.moved(source, |part| part.view(axes.clone(), &node.shape())),
            Kind::Reshape(source) => self.moved(source, |part| part.reshape(&node.shape())),
            Kind::Take { source, axis, indices } => {
                let after = vec![1; graph.tensor(source).ndim() - axis - indices.len()];
                let own = self
                    .any(&indices)
                    .map(|fault| fault.each(|part| part.reshape(&[&part.shape(), &after[..]].concat())));
                let indices: Vec<Tensor> = indices.iter().map(|&id| graph.tensor(id)).collect();
                both(own, self.moved(source, |part| part.take(axis, &indices)))
            }
            Kind::Reduce { fold: Reducer::Custom(combine), operands, reduced }
                if self.any(&combine.outputs).is_some() =>
            {
                Some(self.in_combine(combine, &operands, &reduced))
            }
            Kind::Reduce { operands, reduced, .. } => {
                Some(self.any(&operands)?.along(&graph.tensor(operands[0]).shape(), &reduced))
            }
            Kind::Loop(body) => both(self.any(&body.first), self.in_loop(body, &node.shape())),
            Kind::Scatter { index, weight } => Some(self.any(&[index, weight])?.overall()),
            kind => self.any(&kind.operands()),
        }
    }

    /// Runs the fold again, with a fault as three more members of its tuple.
    fn in_combine(&self, combine: Combine, operands: &[Id], reduced: &[bool]) -> Fault<'g> {
        let (graph, width) = (self.graph, operands.len());
        let [a, b] = [0, 3].map(|skip| Fault::vars(graph, combine.binder, 2 * width + skip, &[]));
        let merged = self.any(&combine.outputs).into_iter().fold(a.or(b), Fault::or);
        let (left, right) = combine.inputs.split_at(width);
        let inputs = [left, &ids(&a.parts()), right, &ids(&b.parts())].concat();
        let outputs = [combine.outputs, ids(&merged.parts())].concat();
        let shape = graph.tensor(operands[0]).shape();
        let first = self.any(operands).unwrap_or(Fault::clean(graph)).each(|part| part.broadcast(&shape));
        let operands: Vec<Tensor> =
            operands.iter().map(|&id| graph.tensor(id)).chain(first.parts()).collect();
        let last = Tensor::fold_tuple(
            &operands,
            Reducer::Custom(Combine { binder: combine.binder, inputs, outputs }),
            reduced,
        );
        Fault::of([0, 1, 2].map(|i| last[width + i]))
    }

    /// Runs the loop again, with a fault as three more variables, until the first fault.
    fn in_loop(&self, mut body: Loop, shape: &[usize]) -> Option<Fault<'g>> {
        let (graph, width) = (self.graph, body.vars.len());
        let fault = self.any(&[body.condition.as_slice(), &body.next].concat())?;
        let vars = Fault::vars(graph, body.binder, width, shape);
        let going = body.condition.map(|condition| match self.any(&[condition]) {
            Some(fault) => graph.tensor(condition) | fault.bad,
            None => graph.tensor(condition),
        });
        body.condition = Some(going.map_or(!vars.bad, |going| going & !vars.bad).id);
        body.vars.extend(ids(&vars.parts()));
        body.first.extend(ids(&Fault::clean(graph).parts()));
        body.next.extend(ids(&fault.parts()));
        let last = graph.repeat(body);
        Some(Fault::of([0, 1, 2].map(|i| last[width + i])))
    }
}
