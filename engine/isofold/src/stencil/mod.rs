//! Loops of stencil and reduce. A [`Stencil`] and its arguments go in, and a [`Solution`] comes out.
//!
//! `ready` plans and compiles, `held` gives the arguments the form that the plans expect, a `stint` keeps the
//! state on the device, and `run` takes it through the legs between the `hooks`. `ranked` is what differs when
//! several processes share the grid.

mod general;
mod held;
mod hooks;
mod pace;
mod placed;
mod ranked;
mod ready;
mod run;
mod solution;
mod stint;
mod sweepers;

pub use hooks::{Hooks, Iteration};
pub use pace::Pace;
pub use solution::{Name, Solution, Stop};

use crate::error::Result;
use crate::{Args, Boundary, Device, Expr, Sweep};
use isofold_cpu::FloatMode;
use isofold_graph::Step;
use std::fmt;
use std::sync::Arc;

/// A step that computes each cell of a grid from its neighbours, repeated until a test holds. The grid stays on the
/// device, and the loop stops at the same sweep, with the same bits, on every one.
///
/// ```
/// use isofold::{Device, Stencil, Stop};
///
/// let relax = Stencil::trace(|sweep, [u]| {
///     let next = sweep.update(u, (u.at([-1]) + u.at([1])) / 2);
///     sweep.until((next - u).abs().max().less(1e-9));
/// });
/// let solution = relax.iterate(&Device::open("cpu")?, &[0.0, 0.0, 0.0, 0.0, 4.0])?;
/// assert_eq!((solution.stop, solution.iterations), (Stop::Converged, 61));
/// assert!((solution.get(0)?.to_vec::<f64>()?[1] - 1.0).abs() < 1e-8);
/// # Ok::<(), isofold::Error>(())
/// ```
///
/// It is planned and compiled when it first meets arguments of given types and shapes. Threads may share it.
pub struct Stencil {
    step: Arc<Step>,
    boundaries: Vec<Boundary>,
    shape: Option<Vec<usize>>,
    every: u64,
    limit: u64,
    recent: ready::Recent,
}

impl Stencil {
    fn new(step: Step) -> Stencil {
        let limit = if step.has_test() && !step.changing().is_empty() { 10_000 } else { 1 };
        Stencil {
            step: Arc::new(step),
            boundaries: vec![],
            shape: None,
            every: 1,
            limit,
            recent: Default::default(),
        }
    }

    /// Records what a closure does to its arguments in one sweep. It runs once, now.
    pub fn trace<const N: usize>(step: impl FnOnce(&mut Sweep, [Expr; N])) -> Stencil {
        Stencil::new(Step::trace(step))
    }

    /// Reads a step and its test in the expression language. `names` are its arguments, in order.
    ///
    /// ```
    /// # use isofold::{Device, Mode, Stencil};
    /// let drift = Stencil::parse("u = u[-1]", None, &["u"])?.with_boundary(Mode::Wrap).with_max_iter(2);
    /// let solution = drift.iterate(&Device::open("cpu")?, &[1, 2, 3, 4])?;
    /// assert_eq!(solution.get("u")?.to_vec::<i32>()?, [3, 4, 1, 2]);
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn parse(step: &str, until: Option<&str>, names: &[&str]) -> Result<Stencil> {
        let _mode = FloatMode::standard();
        Ok(Stencil::new(Step::parse(step, until, names)?))
    }

    /// The same with this boundary on every axis. The default is [`Mode::Fixed`](crate::Mode::Fixed).
    #[must_use]
    pub fn with_boundary(self, boundary: impl Into<Boundary>) -> Stencil {
        self.with_boundaries(&[boundary.into()])
    }

    /// The same with a boundary for each axis.
    #[must_use]
    pub fn with_boundaries(self, boundaries: &[Boundary]) -> Stencil {
        Stencil { boundaries: boundaries.to_vec(), recent: Default::default(), ..self }
    }

    /// The same on a grid of this shape. The default is that of the largest array that the step assigns, or else
    /// mentions.
    #[must_use]
    pub fn with_shape(self, shape: &[usize]) -> Stencil {
        Stencil { shape: Some(shape.to_vec()), recent: Default::default(), ..self }
    }

    /// The same, tested only after every `sweeps`-th sweep. That is faster, and may change where the loop stops.
    #[must_use]
    pub fn with_check_every(self, sweeps: u64) -> Stencil {
        Stencil { every: sweeps, ..self }
    }

    /// The same with at most this many sweeps. The default is 1, or 10,000 if the step updates something and has a test.
    #[must_use]
    pub fn with_max_iter(self, sweeps: u64) -> Stencil {
        Stencil { limit: sweeps, ..self }
    }

    /// The same with a temporary of a parsed step as one more result. A last statement that is one bare expression
    /// goes by the name `result`.
    pub fn keep(mut self, name: &str) -> Result<Stencil> {
        Arc::make_mut(&mut self.step).keep(name)?;
        Ok(Stencil { recent: Default::default(), ..self })
    }

    /// Whether a parsed step mentions the argument with this number. Any value will do for one that it does not.
    pub fn uses(&self, argument: usize) -> bool {
        self.step.uses(argument)
    }

    /// Whether the step updates the argument with this number.
    pub fn assigns(&self, argument: usize) -> bool {
        self.step.changing().contains(&argument)
    }

    /// Runs the loop. The arguments are left as they are; the results stay on the GPU if an argument lies there.
    pub fn iterate<'a>(&self, device: &Device, arguments: impl Args<'a>) -> Result<Solution> {
        self.iterate_with(device, arguments, &mut hooks::Unwatched)
    }

    /// Like [`iterate`](Self::iterate), calling `hooks` on the way.
    pub fn iterate_with<'a>(
        &self,
        device: &Device,
        arguments: impl Args<'a>,
        hooks: &mut dyn Hooks,
    ) -> Result<Solution> {
        let args = arguments.into_args();
        match &device.team {
            Some(team) => device.within(|| run::run(self, device, args, &mut ranked::InStep { hooks, team })),
            None => run::run(self, device, args, hooks),
        }
    }
}

impl fmt::Debug for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stencil").field("arguments", &self.step.names()).finish_non_exhaustive()
    }
}
