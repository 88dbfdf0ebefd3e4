//! Derivatives as more graph. A node and a variable go in; the node's slope comes out, carried forward from the
//! variable through every node between them.
//!
//! A slope broadcasts to its node's shape. One that is always zero is left out, so it costs nothing and cannot turn
//! an infinity into a NaN.

mod elementwise;
mod overlap;

use super::{Combine, Id, Kind, Loop, Mark, Node, Reducer, Tensor, ids, reachable};
use crate::error::{Outcome, refuse};
use crate::plan::Fold;
use crate::tape::{Binary, Op};
use elementwise::{plus, slope_of_map, times};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;

impl<'g> Tensor<'g> {
    /// How fast this float changes as every element of `variable` rises at the rate 1.
    pub fn derivative(self, variable: Tensor<'g>) -> Outcome<Tensor<'g>> {
        // Reshaping looks through a reshape, so the variable's users may name its source instead.
        let variable = variable.unshaped();
        let mut slopes = Slopes {
            known: HashMap::from_iter([(variable.id, variable.lit(1.0))]),
            tuples: HashMap::default(),
        };
        let between: Vec<Tensor> =
            self.nodes_after(variable)?.into_iter().map(|id| self.graph.tensor(id)).collect();
        for node in &between {
            slopes.open(*node);
        }
        for node in between {
            if let Some(slope) = slopes.derive(node)? {
                slopes.known.insert(node.id, slope);
            }
        }
        Ok(slopes.whole(self.id, self).with_margin(self.margin()))
    }

    /// The nodes that this one's slope needs and that may change with the variable, in order.
    fn nodes_after(self, variable: Tensor<'g>) -> Outcome<BTreeSet<Id>> {
        let nodes = self.graph.nodes.borrow();
        let live = reachable(&nodes, &[self.id]);
        // A stencil moves offsets below the values that they apply to, which would lose the variable.
        if self.graph.grid.is_some() && live.iter().any(|id| matches!(nodes[id.0].kind, Kind::Take { .. })) {
            refuse!("in a step, `derivative` cannot act on neighbours or gathers");
        } else if overlap::bypasses(&nodes, self.id, variable.id) {
            refuse!(
                "the variable of `derivative` is part of an array that is also used in another way; use only separate \
                 parts of it, such as p[0] and p[1]"
            );
        }
        let mut changes = HashSet::from_iter([variable.id]);
        for id in live {
            if nodes[id.0].kind.operands().iter().any(|operand| changes.contains(operand)) {
                changes.insert(id);
            }
        }
        let (mut pending, mut needed) = (vec![self.id], BTreeSet::new());
        while let Some(id) = pending.pop() {
            let node = &nodes[id.0];
            // A loop's own variables change if the loop does, which is how the walk came to them.
            let may_change = changes.contains(&id) || !node.free.is_empty();
            if id != variable.id && carries_slope(node) && may_change && needed.insert(id) {
                pending.extend(match node.kind {
                    Kind::Marked(_, Mark::OfSum(_, a, b)) => [a, b][..].into(),
                    ref kind => kind.operands(),
                });
            }
        }
        Ok(needed)
    }
}

fn carries_slope(node: &Node) -> bool {
    node.dtype.is_float() || matches!(node.kind, Kind::Loop(_) | Kind::Reduce { .. })
}

struct Slopes<'g> {
    known: HashMap<Id, Tensor<'g>>,
    /// The slope of each member of a loop or a reduction.
    tuples: HashMap<Id, Vec<Option<Tensor<'g>>>>,
}

impl<'g> Slopes<'g> {
    fn get(&self, id: Id) -> Option<Tensor<'g>> {
        self.known.get(&id).copied()
    }

    /// The slope of a node in the shape of `like`, with its zeros spelled out.
    fn whole(&self, id: Id, like: Tensor<'g>) -> Tensor<'g> {
        self.get(id).unwrap_or_else(|| like.lit(0.0)).broadcast(&like.shape())
    }

    /// Gives each float variable of a loop or a custom fold another for its slope.
    fn open(&mut self, node: Tensor<'g>) {
        let (binder, vars) = match node.kind() {
            Kind::Loop(Loop { binder, vars, .. }) => (binder, vars),
            Kind::Reduce { fold: Reducer::Custom(Combine { binder, inputs, .. }), .. } => (binder, inputs),
            _ => return,
        };
        for var in vars.into_iter().map(|id| node.graph.tensor(id)).filter(|var| var.dtype().is_float()) {
            let unused_number = usize::MAX / 2 + node.graph.binder();
            self.known
                .entry(var.id)
                .or_insert_with(|| node.graph.var(binder, unused_number, var.dtype(), &var.shape()));
        }
    }

    fn derive(&mut self, node: Tensor<'g>) -> Outcome<Option<Tensor<'g>>> {
        let graph = node.graph;
        let moved = |source: Id| self.get(source).map(|slope| slope.broadcast(&graph.tensor(source).shape()));
        Ok(match node.kind() {
            Kind::Map(Op::Call(_, arguments)) if arguments.iter().any(|&id| self.get(id).is_some()) => {
                refuse!("`derivative` cannot see into a compiled formula; trace it by calling its `eval`")
            }
            Kind::Map(op) => slope_of_map(node, &op, &|id| self.get(id)),
            Kind::View(source, axes) => moved(source).map(|slope| slope.view(axes, &node.shape())),
            Kind::Reshape(source) => moved(source).map(|slope| slope.reshape(&node.shape())),
            Kind::Take { source, axis, indices } => {
                let indices: Vec<Tensor> = indices.into_iter().map(|id| graph.tensor(id)).collect();
                moved(source).map(|slope| slope.take(axis, &indices))
            }
            Kind::Check { value, bad, culprit, site } => moved(value).map(|slope| {
                graph.add(Kind::Check { value: slope.id, bad, culprit, site }, node.dtype(), &node.shape())
            }),
            Kind::Marked(_, Mark::OfSum(function, a, b)) => plus(self.get(a), self.get(b))
                .map(|slope| times(Tensor::slope_of_sum(function, graph.tensor(a), graph.tensor(b)), slope)),
            Kind::Marked(value, _) => self.get(value),
            Kind::Member(tuple, member) => self.tuples.get(&tuple).and_then(|slopes| slopes[member]),
            Kind::Loop(body) => {
                self.tuples.insert(node.id, self.of_loop(node, body));
                None
            }
            Kind::Reduce { fold, operands, reduced } => {
                let operands: Vec<Tensor> = operands.into_iter().map(|id| graph.tensor(id)).collect();
                let slopes = match fold {
                    Reducer::Known(fold) => vec![
                        moved(operands[0].id).and_then(|slope| of_fold(fold, operands[0], slope, &reduced)),
                    ],
                    Reducer::Custom(combine) => self.of_custom(combine, &operands, &reduced),
                };
                self.tuples.insert(node.id, slopes);
                None
            }
            Kind::Var { .. }
            | Kind::Size(_)
            | Kind::Argument(_)
            | Kind::Stored(..)
            | Kind::Position
            | Kind::Scatter { .. } => None,
        })
    }

    /// Runs the loop again, with the slopes as more variables.
    fn of_loop(&self, node: Tensor<'g>, mut body: Loop) -> Vec<Option<Tensor<'g>>> {
        let mut places = vec![None; body.vars.len()];
        for (member, place) in places.iter_mut().enumerate() {
            if let Some(slope) = self.get(body.vars[member]) {
                *place = Some(body.vars.len());
                body.vars.push(slope.id);
                body.first.push(self.whole(body.first[member], slope).id);
                body.next.push(self.whole(body.next[member], slope).id);
            }
        }
        let last = node.graph.repeat(body);
        places.into_iter().map(|place| place.map(|place| last[place])).collect()
    }

    /// Runs the fold again, with the slopes as more members of its tuple.
    fn of_custom(
        &self,
        combine: Combine,
        operands: &[Tensor<'g>],
        reduced: &[bool],
    ) -> Vec<Option<Tensor<'g>>> {
        let Combine { binder, inputs, mut outputs } = combine;
        let (width, mut operands) = (operands.len(), operands.to_vec());
        let (mut left, mut right) = (inputs[..width].to_vec(), inputs[width..].to_vec());
        let mut places = vec![None; width];
        for (member, place) in places.iter_mut().enumerate() {
            if let (Some(a), Some(b)) = (self.get(left[member]), self.get(right[member])) {
                *place = Some(operands.len());
                left.push(a.id);
                right.push(b.id);
                outputs.push(self.whole(outputs[member], a).id);
                operands.push(self.whole(operands[member].id, operands[member]));
            }
        }
        let combine = Combine { binder, inputs: [left, right].concat(), outputs };
        let last = Tensor::fold_tuple(&operands, Reducer::Custom(combine), reduced);
        places.into_iter().map(|place| place.map(|place| last[place])).collect()
    }
}

/// The slope of a fold of `x`. Where several elements are the extreme, it is the mean of their slopes.
fn of_fold<'g>(fold: Fold, x: Tensor<'g>, slope: Tensor<'g>, reduced: &[bool]) -> Option<Tensor<'g>> {
    let (graph, sum) = (x.graph, |terms: Tensor<'g>| terms.fold(Fold::Simple(Binary::Add), reduced));
    match fold {
        Fold::Simple(Binary::Add) | Fold::Exact => Some(slope.fold(fold, reduced)),
        Fold::Simple(Binary::Min | Binary::Max) => {
            let kept: Vec<usize> =
                x.shape().iter().zip(reduced).map(|(&len, &gone)| if gone { 1 } else { len }).collect();
            let found = x.equal(x.fold(fold, reduced).reshape(&kept));
            Some(sum(found.select(slope, x.lit(0.0))) / sum(found.cast(x.dtype())))
        }
        Fold::Simple(Binary::Mul) => {
            let binder = graph.binder();
            let inputs @ [a, da, b, db] =
                [0, 1, 2, 3].map(|member| graph.var(binder, member, x.dtype(), &[]));
            let combine = Combine { binder, inputs: ids(&inputs), outputs: ids(&[a * b, a * db + b * da]) };
            Some(Tensor::fold_tuple(&[x, slope], Reducer::Custom(combine), reduced)[1])
        }
        Fold::Simple(_) | Fold::ArgMin | Fold::ArgMax | Fold::Custom(_) => None,
    }
}
