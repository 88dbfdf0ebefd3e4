//! From a program and its arguments' layouts to a plan: types the program, adds its checks, and lowers it.

mod assemble;
mod fuse;
mod lower;
mod place;
mod schedule;

pub(crate) use fuse::{Updates, fuse};

use crate::error::{Error, Outcome, refuse};
use crate::library::Typer;
use crate::plan::Plan;
use crate::syntax::Program;
use crate::typed::{Graph, Id, Tensor, ids};
use isofold_types::{Layout, Scalar};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// The longest chain of operations, each using the last.
const MAX_DEPTH: usize = 20_000;

/// What a plan needs to know of an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// An array. Its buffer runs from element 0 of the layout to the last that the layout reaches.
    Array(Layout),
    /// A scalar that keeps its type, as NumPy's do.
    Scalar(Scalar),
    /// A bool, `i64`, `u64` or `f64` that takes the type of the array it meets, as Python's numbers do.
    Number(Scalar),
}

impl Argument {
    /// Whether the two differ at most in a scalar's value.
    pub fn is_like(&self, other: &Argument) -> bool {
        match (self, other) {
            (Argument::Scalar(a), Argument::Scalar(b)) | (Argument::Number(a), Argument::Number(b)) => {
                a.dtype() == b.dtype()
            }
            _ => self == other,
        }
    }
}

/// A plan, with what its caller needs to run it.
#[derive(Clone, Debug)]
pub struct Planned {
    /// The passes and their buffers. An empty result has no buffer.
    pub plan: Arc<Plan>,
    /// The dense layout of each result.
    pub results: Vec<Layout>,
    /// Each result's text in the program.
    pub labels: Vec<String>,
    /// Whether the plan has one more output after the results, a bool. If a run sets it, an element was at
    /// fault, the results are void, and [`Program::diagnose`] tells why.
    pub checked: bool,
    /// Whether the plan rests on the values in an array, and so serves these arguments only.
    pub measured: bool,
    /// The parameters that must have these words for the plan to hold.
    guards: Vec<(usize, u64)>,
}

impl Planned {
    fn new(plan: Plan, results: Vec<Layout>, guards: Vec<(usize, u64)>) -> Planned {
        Planned { plan: Arc::new(plan), results, labels: vec![], checked: false, measured: false, guards }
    }

    /// The plan's parameters for arguments [like](Argument::is_like) those it was made for; or `None` if a
    /// scalar among them calls for another plan.
    pub fn parameters(&self, arguments: &[Argument]) -> Option<Vec<u64>> {
        let words = self.plan.parameters(|number| match arguments[number] {
            Argument::Scalar(value) | Argument::Number(value) => value,
            Argument::Array(_) => unreachable!("a plan made for a scalar was given an array"),
        });
        self.guards.iter().all(|&(number, word)| words[number] == word).then_some(words)
    }
}

/// Runs a plan whose results are scalars, on the arguments at hand.
pub type Runner<'a, E> = &'a dyn Fn(&Planned) -> Result<Vec<Scalar>, E>;

impl Program {
    /// The plan for these arguments. It refuses a program whose shapes depend on the values in its arrays.
    pub fn plan(&self, arguments: &[Argument]) -> Result<Planned, Error> {
        self.plan_with(arguments, &|_| {
            refuse!("the length of this result depends on the data; give it as `length=`")
        })
    }

    /// The plan for these arguments. If a shape depends on the values in the arrays, `run` is asked for them.
    pub fn plan_with<E: From<Error>>(&self, arguments: &[Argument], run: Runner<E>) -> Result<Planned, E> {
        self.typed(arguments, run, |graph, results, labels, measured| {
            Ok(Planned { labels, measured, ..flagged(graph, results, graph.flag(results))? })
        })
    }

    /// The error of the lowest element at fault, after a run has reported that there is one.
    pub fn diagnose<E: From<Error>>(&self, arguments: &[Argument], run: Runner<E>) -> E {
        let found = self.typed(arguments, run, |graph, results, _, _| self.culprit(graph, results, run));
        found.unwrap_or_else(|error| error)
    }

    pub(crate) fn culprit<E: From<Error>>(
        &self,
        graph: &Graph,
        results: &[Tensor],
        run: Runner<E>,
    ) -> Result<E, E> {
        let fault = graph.fault(&ids(results)).expect("a checked plan");
        let values = run(&planned(graph, &[fault.key, fault.culprit])?)?;
        Ok(self.quote(graph.error(values[0], values[1])).into())
    }

    pub(crate) fn check_count(&self, arguments: &[Argument]) -> Outcome<()> {
        if arguments.len() != self.names.len() {
            let (wanted, names) = (self.names.len(), self.names.join(", "));
            refuse!("the kernel takes {wanted} arguments ({names}), but got {}", arguments.len());
        }
        Ok(())
    }

    fn typed<T, E: From<Error>>(
        &self,
        arguments: &[Argument],
        run: Runner<E>,
        then: impl FnOnce(&Graph, &[Tensor], Vec<String>, bool) -> Result<T, E>,
    ) -> Result<T, E> {
        self.check_count(arguments)?;
        let (graph, measured, failure) = (Graph::default(), Cell::new(false), RefCell::new(None));
        let measure = |value: Tensor| {
            measured.set(true);
            run(&planned(value.graph, &[value])?).map(|values| values[0]).map_err(|error| {
                failure.replace(Some(error));
                Error::new("the run failed")
            })
        };
        let results = Typer::results(&graph, self, arguments, &measure);
        let results =
            results.map_err(|error| failure.take().unwrap_or_else(|| error.quoting(&self.text).into()))?;
        let (results, labels): (Vec<Tensor>, Vec<String>) = results.into_iter().unzip();
        then(&graph, &results, labels, measured.get())
    }
}

/// The plan for these results, and for the bool that says whether they are void.
pub(crate) fn flagged(graph: &Graph, results: &[Tensor], flag: Option<Tensor>) -> Outcome<Planned> {
    let mut planned = planned(graph, &[results, flag.as_slice()].concat())?;
    planned.results.truncate(results.len());
    Ok(Planned { checked: flag.is_some(), ..planned })
}

fn planned(graph: &Graph, outputs: &[Tensor]) -> Outcome<Planned> {
    let results = outputs.iter().map(|output| Layout::dense(output.dtype(), &output.shape())).collect();
    let outputs: Vec<Id> = outputs.iter().map(|output| output.unshaped().id).collect();
    let (nodes, guards) = (graph.nodes.borrow(), graph.guards.borrow());
    let (nodes, guards) = (nodes.as_slice(), guards.as_slice());
    let depth = outputs.iter().chain(guards).map(|id| nodes[id.0].depth).max().unwrap_or(0);
    let (plan, guards) = with_stack_for(depth, || assemble::plan(nodes, &outputs, guards))?;
    Ok(Planned::new(plan, results, guards))
}

/// Lowering recurses, so a deep graph gets a thread with a stack to match.
fn with_stack_for<T: Send>(depth: usize, work: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    if depth > MAX_DEPTH {
        refuse!("the kernel chains more than {MAX_DEPTH} operations; use `loop` for repeated steps");
    } else if depth < 100 {
        return work();
    }
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(depth * 16_384).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => refuse!("no memory to plan a chain of {depth} operations: {error}"),
        }
    })
}
