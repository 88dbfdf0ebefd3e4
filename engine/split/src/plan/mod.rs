//! A plan and the members go in; a [`SplitPlan`] comes out, which runs it on all of them.
//!
//! `division` decides how to cut each pass, and `piece` makes each part a plan of its own, over windows of the
//! whole plan's buffers. Neither needs a back end. `run` carries a division out.

mod bins;
mod block;
mod division;
mod partial;
mod piece;
pub(crate) mod ranked;
mod rewrite;
mod run;
mod tuning;

pub use piece::Worker;

use crate::{Crew, Member, NoRoom};
use division::Division;
use isofold_graph::plan::{Observer, Plan};
use std::fmt::Write;
use std::sync::Arc;

/// A plan that a back end has compiled.
pub trait Runnable: Sync {
    /// Why a run ended early.
    type Error: From<NoRoom> + Send;

    /// Fills `outputs`. Both lists are numbered as the plan's roles say, and each entry is aligned to its elements.
    fn run(
        &self,
        parameters: &[u64],
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        observer: &dyn Observer,
    ) -> Result<(), Self::Error>;

    /// How a pass runs, for people.
    fn explain(&self, pass: usize) -> String;
}

/// A plan, cut into pieces and compiled for several members. Any number of threads may run it at once.
pub struct SplitPlan<R> {
    division: Division,
    /// One for each of the division's plans.
    compiled: Vec<R>,
    crew: Box<dyn Crew>,
}

impl<R: Runnable> SplitPlan<R> {
    /// Cuts a plan among one member or more. Seed 0 is the default `tuning`; the others cut even the smallest
    /// pass, and awkwardly, so that tests take every path.
    pub fn new(
        plan: &Plan,
        members: &[Member],
        tuning: u64,
        crew: Box<dyn Crew>,
        compile: impl Fn(Worker, Arc<Plan>) -> Result<R, R::Error>,
    ) -> Result<Self, R::Error> {
        let division = Division::new(plan, members, tuning::Tuning::from_seed(tuning));
        let compiled = division.plans.iter().map(|(worker, plan)| compile(*worker, plan.clone()));
        Ok(SplitPlan { compiled: compiled.collect::<Result<_, _>>()?, division, crew })
    }

    /// All that it has compiled.
    pub fn pieces(&self) -> &[R] {
        &self.compiled
    }
}

impl<R: Runnable> Runnable for SplitPlan<R> {
    type Error = R::Error;

    fn run(
        &self,
        parameters: &[u64],
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        observer: &dyn Observer,
    ) -> Result<(), R::Error> {
        run::run(self, parameters, inputs, outputs, observer)
    }

    /// The shares, and then how each member runs the first piece of its own.
    fn explain(&self, pass: usize) -> String {
        let step = &self.division.steps[pass];
        let (mut text, mut shown) = (step.summary.clone(), Vec::new());
        for piece in step.rounds[0].iter().map(|task| &task[0]) {
            let (worker, plan) = &self.division.plans[piece.number];
            let code = (0..plan.passes.len()).map(|pass| self.compiled[piece.number].explain(pass));
            let code = code.map(|code| format!("{}\n", code.trim_end())).collect::<String>();
            if !shown.contains(&code) {
                let _ = write!(text, "\non {}: {code}", self.division.name(*worker));
                shown.push(code);
            }
        }
        text
    }
}
