//! One sweep of a step in the typed graph: the next state, the verdict of the test, and the values to record.

use super::Step;
use crate::error::{Error, Outcome, refuse};
use crate::library::{Typer, bordered};
use crate::stencil::Verdict;
use crate::tape::{Binary, Op, Unary};
use crate::typed::{Graph, Id, Kind, Margin, Node, Tensor, reachable};
use isofold_types::{DType, Scalar, Shape};

pub(super) struct Typed<'g> {
    /// Each changing argument after the sweep, and then each kept temporary.
    pub next: Vec<Tensor<'g>>,
    test: Option<Tensor<'g>>,
    /// A `u8`, if there is a test or a value.
    pub verdict: Option<Tensor<'g>>,
    /// The step's own, and then the residual if the test has one.
    pub values: Vec<(Tensor<'g>, String)>,
    /// Whether the test has a residual, and what it compares that with, if the host knows.
    pub residual: Option<Option<f64>>,
    /// The cells that a sweep cuts off.
    pub cut: Margin,
}

/// For each node, whether it depends on an argument that changes.
pub(super) fn changing_nodes(nodes: &[Node], arguments: &[usize]) -> Vec<bool> {
    let mut changes = Vec::with_capacity(nodes.len());
    for node in nodes {
        changes.push(match &node.kind {
            Kind::Stored(argument, _) => arguments.contains(argument),
            kind => kind.operands().iter().any(|operand| changes[operand.0]),
        });
    }
    changes
}

impl<'g> Typed<'g> {
    /// Collects what a typer has found in the step's program.
    pub fn new(step: &Step, graph: &'g Graph, typer: &Typer<'_, 'g>) -> Outcome<Self> {
        let span = |node: usize| step.program.nodes[node].span;
        let changing = step.changing();
        let mut next: Vec<Tensor> =
            changing.iter().map(|&argument| typer.current(argument).tensor(graph)).collect::<Outcome<_>>()?;
        for &(_, node) in &step.kept {
            let value = typer.tensor(node)?;
            next.push(bordered(value, value.lit(0.0)).map_err(|error| error.at(span(node)))?);
        }
        let cut = next.iter().fold(Margin::default(), |cut, value| cut.max(value.margin()));
        let next: Vec<Tensor> = next.into_iter().map(|value| value.or_else(value.lit(0.0))).collect();

        let mut values = typer.labelled()?;
        if let Some((_, label)) = values.iter().find(|(value, _)| value.ndim() > 0) {
            let target = step.names().first().map_or("u", String::as_str);
            let message = format!(
                "`{label}` is an array, and goes nowhere; assign it, as in `{target} = ...`, or reduce it"
            );
            return Err(Error::new(message));
        } else if next.is_empty() && values.is_empty() && step.test.is_none() {
            refuse!(
                "the step changes nothing: it assigns to none of its sources, and no temporary is an output"
            );
        }
        let test = step.test.map(|node| condition(typer.tensor(node)?).map_err(|error| error.at(span(node))));
        let test = test.transpose()?;
        let changes = changing_nodes(&graph.nodes.borrow(), &changing);
        let roots: Vec<Id> =
            next.iter().chain(values.iter().map(|value| &value.0)).chain(&test).map(|x| x.id).collect();
        let spans_grid =
            |total: &Tensor| graph.grid.as_ref().is_some_and(|grid| total.shape().ends_with(&grid.shape));
        if !cut.is_empty() && !reductions(graph, &roots, &changes).iter().all(spans_grid) {
            refuse!(
                "the boundary `valid` shrinks the grid with each sweep, so the step cannot reduce it; use `fixed`"
            );
        }
        let residual = test.and_then(|test| residual(test, &changes));
        values.extend(residual.map(|(value, _)| (value, "residual".into())));
        let code = |verdict: Verdict| graph.constant(Scalar::new(verdict as u8));
        let judge = |test: Tensor<'g>| {
            let totals = reductions(graph, &[test.id], &changes).into_iter();
            let finite = (totals.filter(|total| total.ndim() == 0 && total.dtype().is_float()))
                .fold(graph.constant(Scalar::new(true)), |all, x| {
                    all & x.unary(Unary::Abs).less(x.lit(f64::INFINITY))
                });
            test.select(
                code(Verdict::Converged),
                finite.select(code(Verdict::GoOn), code(Verdict::NonFinite)),
            )
        };
        let verdict = test.map(judge).or((!values.is_empty()).then(|| code(Verdict::GoOn)));
        Ok(Typed { next, test, verdict, values, residual: residual.map(|(_, threshold)| threshold), cut })
    }

    /// The results of a plan for one sweep.
    pub fn outputs(&self, tested: bool) -> Vec<Tensor<'g>> {
        self.with(self.verdict, tested)
    }

    /// The values in which a fault is an error.
    pub fn checks(&self, tested: bool) -> Vec<Tensor<'g>> {
        self.with(self.test, tested)
    }

    fn with(&self, decision: Option<Tensor<'g>>, tested: bool) -> Vec<Tensor<'g>> {
        let measures = decision.into_iter().chain(self.values.iter().map(|value| value.0));
        self.next.iter().copied().chain(measures.filter(|_| tested)).collect()
    }
}

fn condition(test: Tensor) -> Outcome<Tensor> {
    if test.ndim() > 0 {
        refuse!(
            "a test is one bool, not an array of shape {}; reduce it, as in max(abs(u - old(u))) < 1e-6",
            Shape(&test.shape())
        );
    } else if test.dtype() != DType::Bool {
        refuse!("a test is a bool, not {}; compare it, as in `... < 1e-6`", test.dtype());
    }
    Ok(test)
}

/// The results of reductions and scatters that `roots` need, and that change from sweep to sweep.
fn reductions<'g>(graph: &'g Graph, roots: &[Id], changes: &[bool]) -> Vec<Tensor<'g>> {
    let nodes = graph.nodes.borrow();
    let live = reachable(&nodes, roots).into_iter();
    live.filter(|&id| changes[id.0] && crate::typed::is_total(&nodes, id))
        .map(|id| graph.tensor(id))
        .collect()
}

/// The changing side of the test's first comparison, and the other side's value if the host knows it.
fn residual<'g>(test: Tensor<'g>, changes: &[bool]) -> Option<(Tensor<'g>, Option<f64>)> {
    let (graph, mut pending, mut seen) = (test.graph, vec![test.id], std::collections::HashSet::new());
    while let Some(id) = pending.pop() {
        match graph.tensor(id).kind() {
            _ if !changes[id.0] || !seen.insert(id) => {}
            Kind::Map(Op::Binary(op, a, b)) if op.compares() => {
                let [value, other] = if changes[a.0] { [a, b] } else { [b, a] };
                return Some((graph.tensor(value), graph.nodes.borrow()[other.0].known.map(Scalar::to_f64)));
            }
            Kind::Map(Op::Binary(Binary::And | Binary::Or, a, b)) => pending.extend([b, a]),
            Kind::Map(Op::Unary(Unary::Not, a)) => pending.push(a),
            _ => {}
        }
    }
    None
}
