//! What a loop does differently among ranks: its arguments and grids are parts, and its legs end together.

use super::held::Held;
use super::ready::Ready;
use super::run::conform;
use super::{Hooks, Iteration, Solution, Stencil};
use crate::error::{Error, Result};
use crate::ranks::{Sharing, Team};
use crate::{Arg, Device};
use isofold_graph::{Argument, State};
use isofold_split::{Bounds, Delivery, Group, Parts};
use isofold_types::Shape;
use std::ops::ControlFlow;
use std::sync::Arc;

/// What the ranks' parts of each argument make up, and where they lie.
pub(super) type Joint = (Vec<Argument>, Sharing);

/// Brings the arguments to the host, where the slices are cut from them, and has the ranks agree on them.
pub(super) fn join(stencil: &Stencil, team: &Team, held: &mut [Held]) -> Result<Joint> {
    for held in held.iter_mut() {
        held.trim()?;
        if held.arg().unit().is_some() || held.arg().is_scattered() {
            *held = Held::owning(held.arg())?;
        }
    }
    share(stencil, team, held.iter().map(Held::arg).collect())
}

fn share(stencil: &Stencil, team: &Team, mut args: Vec<Arg>) -> Result<Joint> {
    let team = Team { delivery: Delivery::Whole, ..team.clone() };
    let sharing = team.share(&mut args, stencil.step.names(), &|argument| stencil.uses(argument))?;
    Ok((args.into_iter().map(|arg| arg.argument).collect(), sharing))
}

/// Refuses parts that are not rows of the grid. They are most likely weights or a table, repeated for each rank.
pub(super) fn check_parts(
    stencil: &Stencil,
    team: &Team,
    sharing: &Sharing,
    given: &[Argument],
    ready: Result<Arc<Ready>>,
) -> Result<Arc<Ready>> {
    // The command cuts its arrays itself.
    if team.delivery != Delivery::Natural {
        return ready;
    }
    let names = stencil.step.names();
    let ready = ready.map_err(|error| sharing.hint(error, names))?;
    let grid = &ready.settled.shape;
    for ((name, argument), parts) in names.iter().zip(given).zip(&sharing.placement.parts) {
        if let (Argument::Array(layout), Some(_)) = (argument, parts)
            && layout.shape.first() != grid.first()
        {
            return Err(Error::input(format!(
                "the ranks' parts of `{name}` make up {}, whose first axis is not that of the grid {}; give each \
                 rank all of it, and mark it `whole`",
                Shape(&layout.shape),
                Shape(grid)
            )));
        }
    }
    Ok(ready)
}

/// A stint's arguments among the ranks.
pub(super) struct Shared {
    device: Device,
    team: Team,
    pub sharing: Sharing,
    /// The rows of a grid that came whole, or as a scalar: those of the first that came in parts, or else even ones.
    model: Bounds,
}

impl Shared {
    /// Gives the arguments the form that `ready` has settled on.
    pub fn new(
        stencil: &Stencil,
        device: &Device,
        ready: &Ready,
        joint: Joint,
        held: &mut Vec<Held>,
    ) -> Result<Shared> {
        let (team, shape) = (device.team.clone().expect("a device of ranks"), &ready.settled.shape);
        let grid = joint.1.placement.parts.iter().flatten().find(|parts| parts.shape == *shape);
        let model = grid.map_or_else(|| Bounds::even(shape[0], team.ranks.size()), |grid| grid.rows.clone());
        conform(held, ready, &device.delivering(Delivery::Rows(Some(model.clone()))), Some(&joint.0))?;
        let (_, sharing) = share(stencil, &team, held.iter().map(Held::arg).collect())?;
        Ok(Shared { device: device.clone(), team, sharing, model })
    }

    pub fn group(&self) -> &Group {
        self.team.group()
    }

    pub fn sharing_of(&self, stencil: &Stencil, args: Vec<Arg>) -> Result<Sharing> {
        Ok(share(stencil, &self.team, args)?.1)
    }

    /// For each of a stencil's inputs that lies in parts: the elements that each rank has.
    pub fn elements(&self, inputs: usize) -> Vec<Option<Bounds>> {
        let elements = |parts: &Parts| parts.rows.times(parts.shape[1..].iter().product());
        (0..inputs).map(|input| self.sharing.placement.parts.get(input)?.as_ref().map(elements)).collect()
    }

    /// The rows of a grid that each rank keeps.
    pub fn rows(&self, state: &State) -> Bounds {
        self.sharing.placement.parts[state.argument].as_ref().map_or(&self.model, |parts| &parts.rows).clone()
    }

    /// Those that the caller gets.
    pub fn last_rows(&self, state: &State) -> Bounds {
        match self.team.delivery {
            Delivery::First => Bounds::first(self.model.total(), self.team.ranks.size()),
            _ => self.rows(state),
        }
    }

    pub fn delivering(&self, rows: &Bounds) -> Device {
        self.device.delivering(Delivery::Rows(Some(rows.clone())))
    }
}

/// Each rank's hooks, kept in step: a leg is the shortest that any asks for, and any of them can end the loop.
pub(super) struct InStep<'a> {
    pub hooks: &'a mut dyn Hooks,
    pub team: &'a Team,
}

impl Hooks for InStep<'_> {
    fn interval(&mut self, count: u64) -> u64 {
        // After a failure, the leg fails with it.
        self.team.group().greatest("interval", !self.hooks.interval(count)).map_or(1, |inverted| !inverted)
    }

    fn start(&mut self, iteration: &mut Iteration) -> Result<()> {
        self.hooks.start(iteration)
    }

    fn before(&mut self, iteration: &mut Iteration) -> Result<()> {
        self.hooks.before(iteration)
    }

    fn after(&mut self, iteration: &mut Iteration) -> Result<ControlFlow<()>> {
        let stops = self.team.group().greatest("after", self.hooks.after(iteration)?.is_break().into())?;
        Ok(if stops == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    }

    fn end(&mut self, solution: &Solution) -> Result<()> {
        self.hooks.end(solution)
    }
}
