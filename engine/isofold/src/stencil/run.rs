//! Takes a loop from its arguments to its solution: legs of sweeps, with the hooks round them.

use super::held::{Held, valid_part};
use super::ranked::{self, Shared};
use super::ready::{Ready, Way};
use super::stint::{Setting, Stint};
use super::{Hooks, Iteration, Solution, Stencil, Stop};
use crate::error::{Error, ErrorKind, Result};
use crate::{Arg, Array, DType, Device, Scalar};
use isofold_graph::stencil::{Leg, Verdict};
use isofold_graph::{Argument, Settled};
use isofold_types::Shape;

/// The most tests of one leg, which bounds the memory of their records.
const MAX_TESTS: u64 = 1 << 16;

/// What comes next in a loop.
#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Start,
    Before,
    Sweeps,
    End(Stop),
}

/// How far a loop has got. It outlasts a stint.
#[derive(Default)]
pub(super) struct Course {
    phase: Phase,
    pub leg: Leg,
    pub limit: u64,
    /// The sweeps since the start, which the count exceeds if the loop goes on from another.
    pub swept: u64,
    pub labels: Vec<String>,
    /// Those of the last test.
    pub values: Vec<Scalar>,
    /// The values of each test of the last leg, and the count at the first of them.
    pub records: Vec<Scalar>,
    pub first_test: u64,
    /// The arguments that a hook has just set.
    pub changes: Vec<(usize, Held<'static>)>,
}

/// What hooks can ask of a stint.
pub(super) trait Live {
    fn settled(&self) -> &Settled;
    fn device(&self) -> String;
    fn arguments(&self) -> &[String];
    fn threshold(&self) -> Option<f64>;
    /// A state as users see it. After the `last` look, the stint may have lost it.
    fn result(&mut self, state: usize, course: &Course, last: bool) -> Result<Array>;
    fn result_into(&mut self, state: usize, course: &Course, bytes: &mut [u8]) -> Result<()>;
    fn explain(&self) -> String;
}

pub(super) fn run(
    stencil: &Stencil,
    device: &Device,
    args: Vec<Arg>,
    hooks: &mut dyn Hooks,
) -> Result<Solution> {
    if stencil.every == 0 {
        return Err(Error::input("the interval between tests must be at least 1 sweep"));
    }
    let required = device.required(&args, stencil.step.names())?;
    let mut given: Vec<Argument> = args.iter().map(|arg| arg.argument.clone()).collect();
    let is_resident = args.iter().any(|arg| arg.unit().is_some());
    let mut fresh: Vec<usize> = (0..args.len()).collect();
    let mut held: Vec<Held> = args.into_iter().map(Held::Borrowed).collect();
    let leg = Leg { every: stencil.every, ..Leg::default() };
    let mut course = Course { leg, limit: stencil.limit, ..Course::default() };
    // Each round is a stint. There is a second only if a hook changes more than a parameter.
    loop {
        let joint = device.team.as_ref().map(|team| ranked::join(stencil, team, &mut held)).transpose()?;
        if let Some((joint, _)) = &joint {
            fresh.iter().for_each(|&argument| given[argument] = joint[argument].clone());
        }
        let mut ready = stencil.ready(device, required, &given);
        if let Some((team, (_, sharing))) = device.team.as_ref().zip(joint.as_ref()) {
            ready = ranked::check_parts(stencil, team, sharing, &given, ready);
        }
        let ready = ready?;
        let shared = match joint {
            Some(joint) => Some(Shared::new(stencil, device, &ready, joint, &mut held)?),
            None => conform(&mut held, &ready, device, None).map(|()| None)?,
        };
        course.labels = ready.settled.values.iter().map(|(label, _)| label.clone()).collect();
        let states = {
            let setting =
                Setting { stencil, device, ready: &ready, held: &held, shared: shared.as_ref(), is_resident };
            let (hoisted, mut padding) = (setting.hoist(&given)?, isofold_split::Padding::default());
            let mut stint = Stint::open(&setting, given, &hoisted, &mut padding, &mut course.leg)?;
            if let Some(stop) = course.follow(&mut stint, hooks)? {
                let solution = course.solution(&mut stint, stop)?;
                return hooks.end(&solution).map(|()| solution);
            }
            given = stint.given.clone();
            stint.states(&course.leg)?
        };
        for (state, array) in ready.settled.states.iter().zip(states) {
            held[state.argument] = Held::Owned(array);
        }
        fresh = course.changes.iter().map(|change| change.0).collect();
        for (argument, value) in course.changes.drain(..) {
            (given[argument], held[argument]) = (value.arg().argument, value);
        }
    }
}

/// `joint` is what the ranks' parts of each argument make up, if there are ranks.
pub(super) fn conform(
    held: &mut Vec<Held>,
    ready: &Ready,
    device: &Device,
    joint: Option<&[Argument]>,
) -> Result<()> {
    // A field that another takes over is moved bit for bit, so its first values must be canonical already.
    let is_inherited = |argument: usize| {
        let Way::Fused { fused, .. } = &ready.way else { return false };
        let mut inherited = fused.stencil.fields.iter().filter_map(|field| field.inherits);
        inherited.any(|field| ready.settled.states[fused.fields[field]].argument == argument)
    };
    for (number, argument) in ready.settled.arguments.iter().enumerate() {
        match (argument, held.get_mut(number)) {
            (Argument::Array(layout), None) if joint.is_some() => {
                held.push(Held::Borrowed(false.into()));
                held[number].conform(layout, true, device, None)?;
            }
            (Argument::Array(layout), None) => held.push(Held::zeros(layout)?),
            (Argument::Array(layout), Some(held)) => {
                let has_aliases = layout.dtype.is_float() || layout.dtype == DType::Bool;
                held.conform(
                    layout,
                    has_aliases && is_inherited(number),
                    device,
                    joint.map(|all| &all[number]),
                )
                .map_err(|error| {
                    let state = ready.settled.states.iter().find(|state| state.argument == number);
                    let Some(state) = state.filter(|_| error.kind() == ErrorKind::Input) else {
                        return error;
                    };
                    let (name, dtype) = (&state.name, layout.dtype);
                    Error::input(format!(
                        "the step assigns {dtype} to `{name}`, whose first value does not fit that"
                    ))
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

impl Course {
    /// Goes on until the loop stops; or, with `None`, until the hooks' changes need another stint.
    fn follow(&mut self, stint: &mut Stint, hooks: &mut dyn Hooks) -> Result<Option<Stop>> {
        loop {
            while let Some((argument, value)) = self.changes.first() {
                if !stint.retune(*argument, &value.arg().argument) {
                    return Ok(None);
                }
                self.changes.remove(0);
            }
            self.phase = match self.phase {
                Phase::End(stop) => return Ok(Some(stop)),
                Phase::Start => {
                    hooks.start(&mut Iteration { course: self, live: stint })?;
                    self.check_room(stint.settled())?;
                    Phase::Before
                }
                Phase::Before if self.leg.count >= self.limit => Phase::End(Stop::Limit),
                Phase::Before => {
                    hooks.before(&mut Iteration { course: self, live: stint }).map(|()| Phase::Sweeps)?
                }
                Phase::Sweeps => {
                    self.take_leg(stint, hooks.interval(self.leg.count))?;
                    let flow = hooks.after(&mut Iteration { course: self, live: stint })?;
                    match self.leg.verdict {
                        Verdict::Converged => Phase::End(Stop::Converged),
                        Verdict::NonFinite => Phase::End(Stop::NonFinite),
                        _ if flow.is_break() => Phase::End(Stop::Hook),
                        _ => Phase::Before,
                    }
                }
            };
        }
    }

    /// Refuses a loop whose boundary `valid` would leave nothing.
    fn check_room(&self, settled: &Settled) -> Result<()> {
        let (grid, sweeps) =
            (crate::Layout::dense(DType::U8, &settled.shape), self.limit.saturating_sub(self.leg.count));
        if grid.size() > 0 && valid_part(settled, &grid, sweeps).iter().any(|part| part.is_empty()) {
            let shape = Shape(&settled.shape);
            return Err(Error::input(format!(
                "the boundary `valid` leaves nothing of the shape {shape} by sweep {sweeps}"
            )));
        }
        Ok(())
    }

    fn take_leg(&mut self, stint: &mut Stint, sweeps: u64) -> Result<()> {
        let Leg { count, every, .. } = self.leg;
        let most = if stint.settled().measures { MAX_TESTS.saturating_mul(every) } else { u64::MAX };
        self.leg.limit = count.saturating_add(sweeps.clamp(1, most)).min(self.limit);
        self.leg.records.clear();
        self.first_test = (count / every + 1).saturating_mul(every);
        stint.advance(&mut self.leg)?;
        self.swept += self.leg.count - count;
        let dtypes = stint.settled().values.iter().map(|&(_, dtype)| dtype).cycle();
        self.records.clear();
        self.records
            .extend(self.leg.records.iter().zip(dtypes).map(|(&word, dtype)| Scalar::from_word(dtype, word)));
        if let Some(last) = self.records.rchunks(self.labels.len().max(1)).next() {
            last.clone_into(&mut self.values);
        }
        Ok(())
    }

    fn solution(&self, stint: &mut Stint, stop: Stop) -> Result<Solution> {
        let (states, has_residual) = (stint.settled().states.clone(), stint.settled().has_residual);
        Ok(Solution {
            stop,
            iterations: self.leg.count,
            device: stint.device(),
            arrays: (0..states.len()).map(|state| stint.result(state, self, true)).collect::<Result<_>>()?,
            states,
            labels: self.labels.clone(),
            values: self.values.clone(),
            residual: self.values.last().copied().filter(|_| has_residual),
        })
    }
}
