//! A step: a program that updates some of its arguments, sweep after sweep, with a test that says when to stop.
//!
//! Text or a closure gives a [`Step`]. With its arguments and boundaries it is [`Settled`], and that gives either
//! a [`Fused`] stencil or ordinary plans of one sweep.

mod boundary;
mod settled;
mod sweep;

pub use boundary::{Boundary, Mode};
pub use settled::{Fused, Settled, State};

use crate::error::{Error, suggestion};
use crate::syntax::{self, Expr, Operand, Program, Syntax};

/// The name under which a last statement that is one bare expression can be kept.
pub(crate) const RESULT: &str = "result";

/// A step before it has seen its arguments.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// Its results are the values that each test records.
    pub(crate) program: Program,
    /// The node of the test.
    pub(crate) test: Option<usize>,
    /// Each name that the text assigns and that is no argument, with its last node.
    pub(crate) temporaries: Vec<(String, usize)>,
    /// Those of them that are results too.
    pub(crate) kept: Vec<(String, usize)>,
}

impl Step {
    /// Reads a step and its test. `names` are the arguments, in order.
    pub fn parse(step: &str, until: Option<&str>, names: &[&str]) -> Result<Step, Error> {
        syntax::parse_step(step, until, names)
    }

    /// Runs `step` once, on values that stand for its `N` arguments.
    pub fn trace<const N: usize>(step: impl FnOnce(&mut Sweep, [Expr; N])) -> Step {
        let mut sweep = Sweep { step: Step::default(), values: vec![] };
        let program = Program::trace(|arguments| {
            step(&mut sweep, arguments);
            std::mem::take(&mut sweep.values)
        });
        Step { program, ..sweep.step }
    }

    /// Makes a temporary of the text a result too. An argument that the step assigns is one already. A last
    /// statement that is one bare expression goes by the name `result`.
    pub fn keep(&mut self, name: &str) -> Result<(), Error> {
        let changing = self.changing();
        let changing = changing.iter().map(|&argument| self.names()[argument].as_str());
        match self.temporaries.iter().find(|(own, _)| own == name) {
            Some(temporary) if !self.kept.contains(temporary) => {
                self.program.results.retain(|&(node, _)| name != RESULT || node != temporary.1);
                self.kept.push(temporary.clone());
            }
            None if !changing.clone().any(|own| own == name) => {
                let hint =
                    suggestion(name, changing.chain(self.temporaries.iter().map(|(own, _)| own.as_str())));
                return Err(Error::new(format!("the step assigns nothing to `{name}`{hint}")));
            }
            _ => {}
        }
        Ok(())
    }

    /// The name of each argument.
    pub fn names(&self) -> &[String] {
        self.program.names()
    }

    /// Whether the step mentions the argument with this number.
    pub fn uses(&self, argument: usize) -> bool {
        self.program.uses(argument) || self.changing().contains(&argument)
    }

    /// The numbers of the arguments that it assigns, in order.
    pub fn changing(&self) -> Vec<usize> {
        let target =
            |node: &syntax::Node| if let Syntax::Assign(to, _) = node.syntax { Some(to) } else { None };
        let targets: std::collections::BTreeSet<usize> =
            self.program.nodes.iter().filter_map(target).collect();
        targets.into_iter().collect()
    }

    /// Whether it has a test.
    pub fn has_test(&self) -> bool {
        self.test.is_some()
    }
}

/// What a traced step does besides computing values.
#[derive(Debug)]
pub struct Sweep {
    step: Step,
    values: Vec<Expr>,
}

impl Sweep {
    /// Gives an argument its value for the next sweep. Returns that value, with the border as the boundaries
    /// leave it; `argument` itself goes on standing for the value from before the sweep.
    ///
    /// # Panics
    /// If `argument` is not one of the closure's.
    pub fn update(&mut self, argument: Expr, value: impl Operand) -> Expr {
        syntax::assign(argument, value.expr())
    }

    /// Stops the loop after a tested sweep in which this bool holds.
    pub fn until(&mut self, condition: Expr) {
        self.step.test = Some(syntax::node_of(condition));
    }

    /// Records a scalar at every tested sweep.
    pub fn record(&mut self, value: Expr) {
        self.values.push(value);
    }

    /// Makes an array of the last sweep a result, under this name, although no argument holds it.
    pub fn keep(&mut self, name: &str, value: Expr) {
        self.step.kept.push((name.into(), syntax::node_of(value)));
    }
}
