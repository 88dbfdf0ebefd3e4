//! A step with its arguments and boundaries: the grid, the form of all that changes, and the plans of a sweep.

use super::sweep::{Typed, changing_nodes};
use super::{Boundary, Step};
use crate::error::{Error, Outcome, refuse};
use crate::library::{Form, Typer};
use crate::planner::{self, Argument, Planned, Runner, Updates};
use crate::stencil::{Stencil, Verdict};
use crate::syntax::{Node, Syntax};
use crate::typed::{Graph, Grid, Kind, Tensor, ids};
use foldhash::HashSet;
use isofold_types::{DType, Layout, Scalar, Shape, checked_size};
use std::sync::Arc;

/// A result of a step: an argument that it assigns, or a temporary that it keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Its name in the step.
    pub name: String,
    /// Its number among [`Settled::arguments`].
    pub argument: usize,
    /// Dense; with no axes for a scalar.
    pub layout: Layout,
}

/// A step whose types and shapes are known.
#[derive(Clone, Debug)]
pub struct Settled {
    /// The grid. It has no axes if there is none.
    pub shape: Vec<usize>,
    /// The arguments as plans and stencils expect them: every state and every array of the grid's shape is dense,
    /// in the machine's byte order. The caller casts and broadcasts its own to these, and adds the kept
    /// temporaries, which start as zeros.
    pub arguments: Vec<Argument>,
    /// The assigned arguments in order, and then the kept temporaries.
    pub states: Vec<State>,
    /// Whether some sweeps are tested: there is a test or a value.
    pub measures: bool,
    /// The label and type of each value that a test records.
    pub values: Vec<(String, DType)>,
    /// Whether the last value is the residual: the changing side of the test's first comparison.
    pub has_residual: bool,
    /// What the test compares the residual with, if that is a number.
    pub threshold: Option<f64>,
    /// The cells that each sweep cuts off the two sides of each axis, under the boundary `valid`.
    pub cut: Vec<[usize; 2]>,
    step: Arc<Step>,
    grid: Grid,
    plain: Vec<bool>,
}

/// A step as a stencil.
#[derive(Clone, Debug)]
pub struct Fused {
    /// Its inputs are [`Settled::arguments`], and then the results of `setup`.
    pub stencil: Arc<Stencil>,
    /// The reductions that no sweep changes; it reads no state. If it is checked and reports a fault,
    /// [`Settled::diagnose`] of a tested sweep tells why.
    pub setup: Planned,
    /// The number among [`Settled::states`] of each field.
    pub fields: Vec<usize>,
    /// The same for each scalar.
    pub scalars: Vec<usize>,
    prelude: Planned,
}

impl Fused {
    /// The stencil's parameters; or `None` if a scalar among the arguments calls for another stencil.
    pub fn parameters(&self, arguments: &[Argument]) -> Option<Vec<u64>> {
        self.prelude.parameters(arguments)
    }
}

impl Step {
    /// Checks the step against its arguments. There is a boundary for each axis, one for all, or none for `fixed`.
    /// Without `shape`, the grid is that of the largest array that the step assigns, or else mentions as more than a table.
    pub fn settle(
        self: &Arc<Self>,
        arguments: &[Argument],
        boundaries: &[Boundary],
        shape: Option<&[usize]>,
    ) -> Result<Settled, Error> {
        self.program.check_count(arguments)?;
        let shape = shape.map_or_else(|| self.largest(arguments), <[usize]>::to_vec);
        let modes = match boundaries {
            _ if shape.len() > 3 => {
                refuse!("a grid has 1 to 3 axes, but this one has the shape {}", Shape(&shape))
            }
            _ if checked_size(&shape).is_none() => refuse!("the shape {} is too large", Shape(&shape)),
            [] | [_] => vec![boundaries.first().copied().unwrap_or_default().sides; shape.len()],
            _ if boundaries.len() == shape.len() => {
                boundaries.iter().map(|boundary| boundary.sides).collect()
            }
            _ => {
                refuse!("there are {} boundary modes for a grid of shape {}", boundaries.len(), Shape(&shape))
            }
        };
        let mut settled = Settled {
            arguments: arguments.to_vec(),
            states: vec![],
            measures: false,
            values: vec![],
            has_residual: false,
            threshold: None,
            cut: vec![],
            step: self.clone(),
            grid: Grid { shape: shape.clone(), modes, pushes: false },
            plain: vec![false; arguments.len()],
            shape,
        };
        let changing = self.changing();
        for (number, argument) in arguments.iter().enumerate() {
            let (dtype, shape) = match argument {
                Argument::Array(layout) => (layout.dtype, layout.shape.clone()),
                Argument::Scalar(value) | Argument::Number(value) => (value.dtype(), vec![]),
            };
            if changing.contains(&number) || (shape == settled.shape && !shape.is_empty()) {
                settled.hold(number, Form { dtype, shape, plain: matches!(argument, Argument::Number(_)) });
            }
        }
        settled.complete().map_err(|error| self.program.quote(error))
    }

    fn largest(&self, arguments: &[Argument]) -> Vec<usize> {
        let array = |number: usize| match &arguments[number] {
            Argument::Array(layout) if !layout.shape.is_empty() => Some(layout),
            _ => None,
        };
        let largest = |numbers: Vec<usize>| {
            numbers
                .into_iter()
                .rev()
                .filter_map(array)
                .max_by_key(|layout| (layout.size(), layout.shape.len()))
        };
        let nodes = &self.program.nodes;
        let table = |node: &Node| match &node.syntax {
            Syntax::Call(builtin, slots) if builtin.name() == "take" => slots[0],
            _ => None,
        };
        let tables: HashSet<usize> = nodes.iter().filter_map(table).collect();
        let mentioned = |with_tables: bool| {
            let argument = |(at, node): (usize, &Node)| match node.syntax {
                Syntax::Argument(number) if with_tables || !tables.contains(&at) => Some(number),
                _ => None,
            };
            largest(nodes.iter().enumerate().filter_map(argument).collect())
        };
        let grid = largest(self.changing()).or_else(|| mentioned(false)).or_else(|| mentioned(true));
        grid.map_or(vec![], |layout| layout.shape.clone())
    }
}

impl Settled {
    fn hold(&mut self, argument: usize, form: Form) {
        self.arguments[argument] = Argument::Array(Layout::dense(form.dtype, &form.shape));
        self.plain[argument] = form.plain;
    }

    /// Widens the states until every assignment fits. A form can only widen a few times, so this ends.
    fn complete(mut self) -> Outcome<Settled> {
        let (step, mut notes) = (self.step.clone(), Vec::new());
        loop {
            let graph = Graph::on(self.grid.clone());
            let typer = Typer::of_step(&graph, &step.program, &self.arguments, &self.plain);
            let wider = typer.walk_step().map_err(|error| notes.iter().fold(error, Error::noting))?;
            if let Some((argument, form)) = wider {
                if let Argument::Array(own) = &self.arguments[argument]
                    && own.dtype != form.dtype
                    && !self.plain[argument]
                {
                    let (name, from, to) = (&step.names()[argument], own.dtype, form.dtype);
                    notes.push(format!(
                        "`{name}` is {to} from the start, since the step assigns it floats; to keep it {from}, cast \
                         them, or assign them to another name"
                    ));
                }
                self.hold(argument, form);
                continue;
            }
            // An array that has met no type ends as one of its own, as it would come back from a file.
            let is_array =
                |argument: &Argument| matches!(argument, Argument::Array(layout) if !layout.shape.is_empty());
            if let Some(untyped) =
                (0..self.plain.len()).find(|&at| self.plain[at] && is_array(&self.arguments[at]))
            {
                self.plain[untyped] = false;
                continue;
            }
            let typed = Typed::new(&step, &graph, &typer)?;
            let assigned = step.changing().into_iter().map(|argument| (argument, &step.names()[argument]));
            let kept = (self.arguments.len()..).zip(step.kept.iter().map(|(name, _)| name));
            for ((argument, name), next) in assigned.chain(kept).zip(&typed.next) {
                let layout = Layout::dense(next.dtype(), &next.shape());
                self.arguments
                    .extend((argument == self.arguments.len()).then(|| Argument::Array(layout.clone())));
                self.states.push(State { name: name.clone(), argument, layout });
            }
            return Ok(Settled {
                measures: typed.verdict.is_some(),
                values: typed.values.iter().map(|(value, label)| (label.clone(), value.dtype())).collect(),
                has_residual: typed.residual.is_some(),
                threshold: typed.residual.flatten(),
                cut: typed.cut.0[..self.shape.len()].to_vec(),
                ..self
            });
        }
    }

    fn typed<T, E: From<Error>>(
        &self,
        pushes: bool,
        then: impl FnOnce(&Graph, &Typed) -> Result<T, E>,
    ) -> Result<T, E> {
        let graph = Graph::on(Grid { pushes, ..self.grid.clone() });
        let typer = Typer::of_step(&graph, &self.step.program, &self.arguments, &self.plain);
        let typed = typer.walk_step().and_then(|_| Typed::new(&self.step, &graph, &typer));
        then(&graph, &typed.map_err(|error| self.step.program.quote(error))?)
    }

    /// One sweep as an ordinary plan. Its results are the states; and, if it is tested, a [`Verdict`] as a `u8`
    /// and the values.
    pub fn general(&self, tested: bool) -> Result<Planned, Error> {
        self.typed(false, |graph, typed| {
            planner::flagged(graph, &typed.outputs(tested), graph.flag(&typed.checks(tested)))
        })
    }

    /// The error of the lowest cell at fault, after a sweep from the states at hand has reported one.
    pub fn diagnose<E: From<Error>>(&self, tested: bool, run: Runner<E>) -> E {
        let found =
            self.typed(false, |graph, typed| self.step.program.culprit(graph, &typed.checks(tested), run));
        found.unwrap_or_else(|error| error)
    }

    /// The step as a stencil; or why it is none, and needs the [`general`](Self::general) plans.
    pub fn fused(&self) -> Result<Fused, Error> {
        let numbers = |shape: &[usize]| -> Vec<usize> {
            (0..self.states.len()).filter(|&state| self.states[state].layout.shape == shape).collect()
        };
        let (fields, scalars) = (numbers(&self.shape), numbers(&[]));
        if self.shape.iter().product::<usize>() < 2 {
            refuse!("the grid has fewer than two cells");
        } else if fields.len() + scalars.len() < self.states.len() {
            refuse!("it changes an array that has not the grid's shape");
        }
        self.typed(true, |graph, typed| {
            let arguments =
                |states: &[usize]| states.iter().map(|&state| self.states[state].argument).collect();
            let changing: Vec<usize> = self.states.iter().map(|state| state.argument).collect();
            let mut faults = [false, true].map(|tested| graph.flag(&typed.checks(tested)));
            let changes = changing_nodes(&graph.nodes.borrow(), &changing);
            let early = faults[1].filter(|fault| !changes[fault.id.0]);
            faults = faults.map(|fault| fault.filter(|_| early.is_none()));

            let code = |verdict: Verdict| graph.constant(Scalar::new(verdict as u8));
            let finish = |tested: bool| -> Option<Vec<Tensor>> {
                let (fault, own) = (faults[usize::from(tested)], typed.verdict.filter(|_| tested));
                let verdict = own.unwrap_or(code(Verdict::GoOn));
                let verdict = fault.map_or(verdict, |fault| fault.select(code(Verdict::Fault), verdict));
                let values = typed.values.iter().map(|value| value.0).filter(|_| tested);
                let outputs = [verdict].into_iter().chain(scalars.iter().map(|&state| typed.next[state]));
                (own.is_some() || fault.is_some() || !scalars.is_empty())
                    .then(|| outputs.chain(values).collect())
            };
            let stored = |state: &State| {
                let dtype = if state.layout.dtype == DType::Bool { DType::U8 } else { state.layout.dtype };
                graph.add(Kind::Stored(state.argument, state.layout.clone()), dtype, &self.shape)
            };
            let old: Vec<Tensor> = fields.iter().map(|&state| stored(&self.states[state])).collect();
            let (mut inherits, mut computed) = (Vec::new(), Vec::new());
            for (own, &state) in fields.iter().enumerate() {
                let next = typed.next[state];
                let is_heir = |&other: &usize| {
                    let layout = &self.states[fields[other]].layout;
                    other != own
                        && old[other].cast(layout.dtype).id == next.id
                        && !inherits.contains(&Some(other))
                };
                inherits.push((0..fields.len()).find(is_heir));
                computed.extend(inherits[own].is_none().then(|| next.cast(old[own].dtype())));
            }
            let finishes = [false, true].map(|tested| finish(tested).map(|outputs| ids(&outputs)));
            let changes = changing_nodes(&graph.nodes.borrow(), &changing);
            let updates = Updates {
                arguments: self.arguments.len(),
                fields: ids(&old).into_iter().zip(inherits).collect(),
                scalars: arguments(&scalars),
                scalar_dtypes: scalars.iter().map(|&state| self.states[state].layout.dtype).collect(),
                computed: ids(&computed),
                finishes,
                measures: self.measures,
                checked: faults[1].is_some(),
                changes,
            };
            let (stencil, prelude, hoisted) = planner::fuse(graph, &updates)?;
            let hoisted: Vec<Tensor> = hoisted.into_iter().map(|id| graph.tensor(id)).collect();
            let setup = planner::flagged(graph, &hoisted, early)?;
            Ok(Fused {
                stencil: Arc::new(stencil),
                setup,
                fields: fields.clone(),
                scalars: scalars.clone(),
                prelude,
            })
        })
    }
}
