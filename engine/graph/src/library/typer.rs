//! Walks a program with its arguments' types and shapes, applying each function's rule.

use super::call::Call;
use super::state::{self, Assigned, Form};
use super::value::{Val, common_float, shape_of};
use super::{Builtin, python};
use crate::Argument;
use crate::error::{Error, Outcome, Span, refuse};
use crate::syntax::{Literal, Program, Syntax};
use crate::tape::{Op, Routine, Unary};
use crate::typed::{Graph, Kind, Tensor, ids};
use foldhash::HashMap;
use isofold_types::{DType, Layout, Scalar};
use std::cell::{Cell, RefCell};

/// The most steps of a program, and the most nodes of its typed graph.
const MAX_NODES: usize = 200_000;
/// The most values in a tuple, counting those of the tuples in it.
const MAX_MEMBERS: usize = 4096;
/// The deepest that tuples, and lambdas, may nest.
const MAX_LEVELS: usize = 32;

/// Computes a scalar from the arrays, for a function whose shape depends on their values.
pub(crate) type Measure<'a> = &'a dyn Fn(Tensor) -> Outcome<Scalar>;

pub(crate) struct Typer<'a, 'g> {
    graph: &'g Graph,
    program: &'g Program,
    arguments: Vec<Argument>,
    plain: Vec<bool>,
    pub(super) measure: Measure<'a>,
    values: RefCell<Vec<Val<'g>>>,
    assigned: RefCell<HashMap<usize, Val<'g>>>,
    wider: RefCell<Option<(usize, Form)>>,
    steps: Cell<usize>,
    lambdas: Cell<usize>,
}

impl<'a, 'g> Typer<'a, 'g> {
    /// Each result of the program with its label. The members of a tuple are results of their own.
    pub fn results(
        graph: &'g Graph,
        program: &'g Program,
        arguments: &'a [Argument],
        measure: Measure<'a>,
    ) -> Outcome<Vec<(Tensor<'g>, String)>> {
        let typer = Typer { measure, ..Typer::of_step(graph, program, arguments, &[]) };
        typer.walk(0, program.nodes.len())?;
        typer.labelled()
    }

    /// A typer that has yet to walk a step. `plain` marks the arrays that take the type of those they meet.
    pub fn of_step(graph: &'g Graph, program: &'g Program, arguments: &[Argument], plain: &[bool]) -> Self {
        Typer {
            graph,
            program,
            arguments: arguments.to_vec(),
            plain: plain.to_vec(),
            measure: &|_| refuse!("the length of this result depends on the data; give it as `length=`"),
            values: RefCell::new(vec![Val::None; program.nodes.len()]),
            assigned: RefCell::default(),
            wider: RefCell::default(),
            steps: Cell::new(0),
            lambdas: Cell::new(0),
        }
    }

    /// Types a step; or stops at an assignment that needs its argument in another form.
    pub fn walk_step(&self) -> Outcome<Option<(usize, Form)>> {
        self.walk(0, self.program.nodes.len()).map(|()| self.wider.take())
    }

    /// An argument of a step, after the assignments so far.
    pub fn current(&self, argument: usize) -> Val<'g> {
        self.assigned.borrow().get(&argument).cloned().unwrap_or_else(|| self.argument(argument))
    }

    /// The value of a node, as one array.
    pub fn tensor(&self, node: usize) -> Outcome<Tensor<'g>> {
        self.outside_loops(&self.value(node)).map_err(|error| error.at(self.program.nodes[node].span))
    }

    /// The program's results.
    pub fn labelled(&self) -> Outcome<Vec<(Tensor<'g>, String)>> {
        let mut results = Vec::new();
        for (node, label) in &self.program.results {
            self.flatten(&self.value(*node), label, &mut results)
                .map_err(|error| error.at(self.program.nodes[*node].span))?;
        }
        Ok(results)
    }

    fn outside_loops(&self, value: &Val<'g>) -> Outcome<Tensor<'g>> {
        match value.tensor(self.graph)? {
            tensor if tensor.varies() => refuse!("a variable of a loop or a reducer is used outside it"),
            tensor => Ok(tensor),
        }
    }

    fn flatten(&self, value: &Val<'g>, label: &str, results: &mut Vec<(Tensor<'g>, String)>) -> Outcome<()> {
        if let Val::Tuple(members) = value {
            return members
                .iter()
                .enumerate()
                .try_for_each(|(i, member)| self.flatten(member, &format!("{label}[{i}]"), results));
        }
        let tensor = self.outside_loops(value)?;
        if results.len() == MAX_MEMBERS {
            refuse!("the kernel has more than {MAX_MEMBERS} results");
        }
        results.push((tensor, label.into()));
        Ok(())
    }

    fn value(&self, node: usize) -> Val<'g> {
        self.values.borrow()[node].clone()
    }

    fn walk(&self, mut at: usize, end: usize) -> Outcome<()> {
        while at < end && self.wider.borrow().is_none() {
            let node = &self.program.nodes[at];
            if self.steps.replace(self.steps.get() + 1).max(self.graph.len()) > MAX_NODES {
                return Err(
                    Error::new(format!("the kernel has more than {MAX_NODES} operations")).at(node.span)
                );
            }
            let value = self.step(at, &node.syntax, node.span).map_err(|error| error.at(node.span))?;
            self.values.borrow_mut()[at] = value;
            at = if let Syntax::Lambda { end, .. } = node.syntax { end } else { at + 1 };
        }
        Ok(())
    }

    /// The value of a lambda for these arguments. `usage` names them, for a message.
    pub(super) fn apply(&self, function: &Val<'g>, arguments: Vec<Val<'g>>, usage: &str) -> Outcome<Val<'g>> {
        let Val::Lambda(at) = *function else {
            refuse!("expected a lambda of {usage}, but found {}", function.describe())
        };
        let Syntax::Lambda { arity, end, result } = self.program.nodes[at].syntax else {
            unreachable!("not a lambda")
        };
        if arity != arguments.len() {
            let message =
                format!("this lambda has {arity} parameters, but needs {}: {usage}", arguments.len());
            return Err(Error::new(message).at(self.program.nodes[at].span));
        } else if self.lambdas.replace(self.lambdas.get() + 1) == MAX_LEVELS {
            refuse!("loops and reducers nest more than {MAX_LEVELS} deep");
        }
        self.values.borrow_mut()[at + 1..=at + arity].clone_from_slice(&arguments);
        self.walk(at + 1 + arity, end)?;
        self.lambdas.set(self.lambdas.get() - 1);
        Ok(self.value(result))
    }

    fn step(&self, at: usize, syntax: &'g Syntax, span: Span) -> Outcome<Val<'g>> {
        let optional = |node: &Option<usize>| node.map_or(Val::None, |node| self.value(node));
        let all = |nodes: &[usize]| nodes.iter().map(|&node| self.value(node)).collect::<Vec<_>>();
        Ok(match syntax {
            Syntax::Literal(Literal::None) => Val::None,
            Syntax::Literal(Literal::Ellipsis) => Val::Ellipsis,
            Syntax::Literal(Literal::Int(value)) => Val::Int(*value),
            Syntax::Literal(Literal::Number(value)) => Val::Number(self.graph.constant(*value)),
            Syntax::Literal(Literal::Typed(value)) => Val::Array(self.graph.constant(*value)),
            Syntax::Literal(Literal::DType(dtype)) => Val::DType(*dtype),
            Syntax::Literal(Literal::Text(text)) => Val::Text(text),
            Syntax::Argument(number) => self.argument(*number),
            Syntax::Assign(argument, value) => self.assign(*argument, &self.value(*value))?,
            Syntax::Call(builtin, slots) => self.call(builtin, slots.iter().map(optional).collect(), span)?,
            Syntax::Formula(routines, arguments) => self.formula(routines, &all(arguments))?,
            Syntax::Tuple(members) | Syntax::List(members) => {
                let kind = if matches!(syntax, Syntax::List(_)) { Val::List } else { Val::Tuple };
                let value = kind(all(members).into());
                count_members(&value, 0, &mut 0)?;
                value
            }
            Syntax::Slice(parts) => Val::Slice(parts.each_ref().map(optional).into()),
            Syntax::Lambda { .. } => Val::Lambda(at),
            Syntax::Parameter => unreachable!("`apply` sets a lambda's parameters"),
        })
    }

    fn argument(&self, number: usize) -> Val<'g> {
        match &self.arguments[number] {
            Argument::Array(layout) if self.plain.get(number) == Some(&true) => {
                Val::Number(self.array(number, layout))
            }
            Argument::Array(layout) => {
                let half = self.program.halves.iter().find(|half| half.0 == number);
                let elements = self.array(number, layout);
                Val::Array(half.map_or(elements, |half| half.1.widen(elements)))
            }
            Argument::Scalar(value) => Val::Array(self.graph.scalar_argument(number, *value)),
            Argument::Number(value) => Val::Number(self.graph.scalar_argument(number, *value)),
        }
    }

    fn assign(&self, argument: usize, value: &Val<'g>) -> Outcome<Val<'g>> {
        if self.lambdas.get() > 0 {
            refuse!("an argument cannot be updated inside a loop or a reducer");
        }
        match state::assign(self.graph, &self.program.names[argument], &self.current(argument), value)? {
            Assigned::Value(value) => drop(self.assigned.borrow_mut().insert(argument, value)),
            Assigned::Wider(form) => drop(self.wider.replace(Some((argument, form)))),
        }
        Ok(self.current(argument))
    }

    /// An array argument, as the machine's own values.
    fn array(&self, number: usize, layout: &Layout) -> Tensor<'g> {
        let swapped = layout.swapped && layout.dtype.size() > 1;
        let stored =
            if swapped || layout.dtype == DType::Bool { layout.dtype.unsigned() } else { layout.dtype };
        let raw = self.graph.add(Kind::Stored(number, layout.clone()), stored, &layout.shape);
        if swapped { raw.unary(Unary::SwapBytes).bitcast(layout.dtype) } else { raw.cast(layout.dtype) }
    }

    fn call(&self, builtin: &'static Builtin, mut values: Vec<Val<'g>>, span: Span) -> Outcome<Val<'g>> {
        if builtin.is_operator()
            && !values.iter().any(|value| matches!(value, Val::Array(_)))
            && let Some(value) = python::operate(self.graph, builtin.name(), &mut values)?
        {
            return count_members(&value, 0, &mut 0).map(|()| value);
        }
        let plain = builtin.keeps_plain() && values.iter().all(Val::is_plain);
        Ok(match (builtin.rule)(&Call { typer: self, graph: self.graph, builtin, values, span })? {
            Val::Array(tensor) if plain => Val::Number(tensor),
            value => value,
        })
    }

    fn formula(&self, routines: &[Routine; 2], arguments: &[Val<'g>]) -> Outcome<Val<'g>> {
        let dtype = common_float(self.graph, &arguments.iter().collect::<Vec<_>>())?;
        let tensors: Vec<Tensor> =
            arguments.iter().map(|value| value.to(self.graph, dtype)).collect::<Outcome<_>>()?;
        let call = Op::Call(routines[usize::from(dtype == DType::F64)].clone(), ids(&tensors));
        Ok(self.graph.add(Kind::Map(call), dtype, &shape_of(&tensors)?).into())
    }
}

fn count_members(value: &Val, level: usize, count: &mut usize) -> Outcome<()> {
    *count += 1;
    match value {
        _ if *count > MAX_MEMBERS => refuse!("a tuple or list holds more than {MAX_MEMBERS} values"),
        Val::Tuple(_) | Val::List(_) if level == MAX_LEVELS => {
            refuse!("tuples or lists nest more than {MAX_LEVELS} deep")
        }
        Val::Tuple(members) | Val::List(members) => {
            members.iter().try_for_each(|member| count_members(member, level + 1, count))
        }
        _ => Ok(()),
    }
}
