//! A loop's state on its device. Settled arguments go in; it takes legs, and gives results.

use super::general::General;
use super::held::{Held, apply, valid_part};
use super::ranked::Shared;
use super::ready::{Ready, Way};
use super::run::{Course, Live};
use super::sweepers::Started;
use crate::array::Blank;
use crate::error::{Error, Result};
use crate::{Arg, Array, Device, Layout, Scalar, Stencil, job};
use isofold_cpu::FloatMode;
use isofold_gpu::{Source, Target};
use isofold_graph::stencil::{Leg, Verdict};
use isofold_graph::{Argument, Fused, Planned, Settled, State};
use isofold_split::Bounds;

/// All that a stint borrows.
pub(super) struct Setting<'a> {
    pub stencil: &'a Stencil,
    pub device: &'a Device,
    pub ready: &'a Ready,
    /// In the form that `ready` has settled on.
    pub held: &'a [Held<'a>],
    pub shared: Option<&'a Shared>,
    /// Whether an argument came on a GPU.
    pub is_resident: bool,
}

enum Engine<'a> {
    Fused(&'a Fused, Started<'a>),
    General(Box<General<'a>>),
}

pub(super) struct Stint<'a> {
    setting: &'a Setting<'a>,
    /// The arguments as the caller has them, with the scalars that hooks have set.
    pub given: Vec<Argument>,
    parameters: Vec<Vec<u64>>,
    engine: Engine<'a>,
    /// Until it has, the state is still that of the arguments.
    has_swept: bool,
}

impl Setting<'_> {
    fn args(&self) -> Vec<Arg<'_>> {
        self.held.iter().map(Held::arg).collect()
    }

    fn sources(&self) -> Vec<Source<'_>> {
        self.held.iter().map(|held| held.arg().source()).collect()
    }

    /// Runs the reductions that no sweep changes.
    pub fn hoist(&self, given: &[Argument]) -> Result<Vec<Array>> {
        let Way::Fused { setup, .. } = &self.ready.way else { return Ok(vec![]) };
        let (planned, mut faulty) = (&setup.planned, [0u8]);
        let mut rooms: Vec<Blank> =
            planned.results.iter().map(|layout| Blank::new(layout, None)).collect::<Result<_>>()?;
        if !planned.plan.passes.is_empty() {
            let flag = planned.checked.then_some(Target::Host(&mut faulty));
            let mut targets: Vec<Target> = rooms.iter_mut().map(Blank::target).chain(flag).collect();
            let parameters = self.ready.parameters(given).expect("plans hold for their own arguments");
            let shared =
                self.shared.map(|shared| shared.sharing.compile(planned, setup.backend)).transpose()?;
            shared.as_ref().unwrap_or(setup).compiled.run(
                &parameters[1],
                &self.sources(),
                &mut targets,
                &(),
            )?;
        }
        if faulty != [0] {
            return Err(self.diagnose(given, true, self.args()));
        }
        Ok(rooms
            .into_iter()
            .zip(&planned.results)
            .map(|(room, layout)| room.filled(layout.clone()))
            .collect())
    }

    fn diagnose(&self, given: &[Argument], tested: bool, args: Vec<Arg>) -> Error {
        let (_mode, backend) = (FloatMode::standard(), self.ready.backend);
        let run = |planned: &Planned| {
            let sharing =
                self.shared.map(|shared| shared.sharing_of(self.stencil, args.clone())).transpose()?;
            let sources: Vec<Source> = args.iter().map(Arg::source).collect();
            job::Ready::new(planned, backend, sharing.as_ref())?.scalars(given, &sources, &())
        };
        self.stencil.settle(given).map_or_else(|error| error, |settled| settled.diagnose(tested, &run))
    }
}

impl<'a> Stint<'a> {
    /// Puts the state on the device, and its scalars in the leg.
    pub fn open(
        setting: &'a Setting<'a>,
        given: Vec<Argument>,
        hoisted: &'a [Array],
        padding: &'a mut isofold_split::Padding,
        leg: &mut Leg,
    ) -> Result<Self> {
        let Ready { settled, way, .. } = setting.ready;
        let engine = match way {
            Way::General { plans, .. } => {
                Engine::General(Box::new(General::new(plans, settled, setting.sources())?))
            }
            Way::Fused { fused, sweepers, .. } => {
                let first = |&state: &usize| {
                    let (state, arg) =
                        (&settled.states[state], setting.held[settled.states[state].argument].arg());
                    match arg.source() {
                        Source::Host(bytes) => Ok(Scalar::read(state.layout.dtype, bytes).word()),
                        Source::Resident(_) => Ok(arg.to_host()?.item()?.word()),
                    }
                };
                leg.scalars = fused.scalars.iter().map(first).collect::<Result<_>>()?;
                let inputs: Vec<Source> =
                    setting.sources().into_iter().chain(hoisted.iter().map(Array::source)).collect();
                Engine::Fused(fused, sweepers.start(&inputs, padding, setting.shared)?)
            }
        };
        let parameters = setting.ready.parameters(&given).expect("plans hold for their own arguments");
        Ok(Stint { setting, given, parameters, engine, has_swept: false })
    }

    /// Gives a scalar another value, if that changes nothing but the parameters.
    pub fn retune(&mut self, argument: usize, value: &Argument) -> bool {
        if matches!(self.settled().arguments[argument], Argument::Array(_)) {
            return false;
        }
        let mut given = self.given.clone();
        given[argument] = value.clone();
        let same_setup =
            |new: &Vec<_>| matches!(self.engine, Engine::General(_)) || new[1] == self.parameters[1];
        let Some(parameters) = self.setting.ready.parameters(&given).filter(same_setup) else { return false };
        (self.given, self.parameters) = (given, parameters);
        true
    }

    /// Takes a leg. A fault is an error.
    pub fn advance(&mut self, leg: &mut Leg) -> Result<()> {
        let (_mode, first) = (FloatMode::standard(), leg.count);
        match &mut self.engine {
            Engine::General(general) => general.advance(leg, &self.parameters)?,
            Engine::Fused(_, sweeper) => {
                leg.parameters.clone_from(&self.parameters[0]);
                sweeper.advance(leg).map_err(Error::device)?;
            }
        }
        self.has_swept |= leg.count > first;
        if leg.verdict != Verdict::Fault {
            return Ok(());
        }
        let (states, mut args) = (self.states(leg)?, self.setting.args());
        for (state, array) in self.settled().states.iter().zip(&states) {
            args[state.argument] = array.into();
        }
        let error = self.setting.diagnose(&self.given, (leg.count + 1).is_multiple_of(leg.every), args);
        Err(Error::input(format!("in sweep {}: {error}", leg.count + 1)))
    }

    /// A copy of each state, on the host.
    pub fn states(&mut self, leg: &Leg) -> Result<Vec<Array>> {
        (0..self.settled().states.len()).map(|state| self.state(state, leg, false)).collect()
    }

    /// Some rows of a grid that ranks share, from wherever they lie.
    fn rows(&mut self, state: usize, rows: &Bounds, shared: &Shared) -> Result<Array> {
        let State { argument, layout, .. } = &self.setting.ready.settled.states[state];
        let Engine::Fused(fused, sweeper) = &mut self.engine else {
            unreachable!("ranks take only stencils")
        };
        if !self.has_swept {
            return apply("x", self.setting.held[*argument].arg(), &shared.delivering(rows));
        }
        let field = fused.fields.iter().position(|&other| other == state).expect("a grid is a field");
        let (own, row) = (rows.of(shared.group().rank()), layout.size() / layout.shape[0]);
        let part = Layout::dense(layout.dtype, &[&[own.len()], &layout.shape[1..]].concat());
        Array::filled_by(&part, None, |bytes| {
            sweeper.read(field, own.start * row, bytes).map_err(Error::device)
        })
    }

    /// A state, uncut. If it is the `last` look at it, it stays on the GPU when an argument lies there.
    fn state(&mut self, state: usize, leg: &Leg, last: bool) -> Result<Array> {
        let Setting { ready, held, device, shared, .. } = *self.setting;
        let (own, backend) = (&ready.settled.states[state], ready.backend);
        if let Some(shared) = shared.filter(|_| !own.layout.shape.is_empty()) {
            return self.rows(state, &shared.rows(own), shared);
        }
        let is_resident = held.iter().any(|held| held.arg().unit().is_some());
        let stays = last && is_resident && !own.layout.shape.is_empty();
        let pinned = device.in_farm.then_some(backend);
        match &mut self.engine {
            _ if !self.has_swept => {
                let copy = apply("x", held[own.argument].arg(), &device.alone())?;
                if stays { device.upload(&copy) } else { copy.to_host() }
            }
            Engine::General(general) if stays || (last && backend.engine()?.is_none()) => {
                general.take(state, &own.layout)
            }
            Engine::General(general) => {
                Array::filled_by(&own.layout, pinned, |bytes| general.read(state, bytes))
            }
            Engine::Fused(fused, sweeper) => match fused.fields.iter().position(|&other| other == state) {
                Some(field) => match (sweeper, backend.engine()?) {
                    (Started::Gpu(sweeper), Some(engine)) if stays => {
                        let buffer = sweeper.copy_field(field).map_err(Error::from_gpu)?;
                        Ok(Blank::Resident(backend.unit, buffer.into(), engine).filled(own.layout.clone()))
                    }
                    (sweeper, _) => Array::filled_by(&own.layout, pinned, |bytes| {
                        sweeper.read(field, 0, bytes).map_err(Error::device)
                    }),
                },
                None => Array::filled_by(&own.layout, pinned, |bytes| {
                    let scalar =
                        fused.scalars.iter().position(|&other| other == state).expect("a field or a scalar");
                    bytes.copy_from_slice(&leg.scalars[scalar].to_le_bytes()[..bytes.len()]);
                    Ok(())
                }),
            },
        }
    }
}

impl Live for Stint<'_> {
    fn settled(&self) -> &Settled {
        &self.setting.ready.settled
    }

    fn device(&self) -> String {
        self.setting.device.id_of(self.setting.ready.backend.unit)
    }

    fn arguments(&self) -> &[String] {
        self.setting.stencil.step.names()
    }

    fn threshold(&self) -> Option<f64> {
        self.setting.stencil.settle(&self.given).ok()?.threshold
    }

    fn result(&mut self, state: usize, course: &Course, last: bool) -> Result<Array> {
        let Setting { ready, device, shared, is_resident, .. } = *self.setting;
        let own = &ready.settled.states[state];
        let mut parts = valid_part(&ready.settled, &own.layout, course.swept);
        let mut array = match shared.filter(|_| !parts.is_empty()) {
            Some(shared) => {
                let rows = shared.last_rows(own);
                let held = rows.of(shared.group().rank());
                let within = |row: usize| row.clamp(held.start, held.end) - held.start;
                parts[0] = within(parts[0].start)..within(parts[0].end);
                device.within(|| self.rows(state, &rows, shared))?
            }
            None => self.state(state, &course.leg, last)?,
        };
        if parts.iter().zip(array.shape()).any(|(part, &len)| part.len() < len) {
            let slices: Vec<String> =
                parts.iter().map(|part| format!("{}:{}", part.start, part.end)).collect();
            array = apply(&format!("x[{}]", slices.join(",")), (&array).into(), &device.alone())?;
        }
        if shared.is_some() && last && is_resident { array.moved_to(ready.backend) } else { Ok(array) }
    }

    fn result_into(&mut self, state: usize, course: &Course, bytes: &mut [u8]) -> Result<()> {
        let Setting { ready, shared, .. } = *self.setting;
        let layout = &ready.settled.states[state].layout;
        let cells: usize =
            valid_part(&ready.settled, layout, course.swept).iter().map(|part| part.len()).product();
        let is_whole =
            shared.is_none() && cells == layout.size() && bytes.len() == cells * layout.dtype.size();
        if self.has_swept && is_whole {
            match &mut self.engine {
                Engine::General(general) => return general.read(state, bytes),
                Engine::Fused(fused, sweeper) => {
                    if let Some(field) = fused.fields.iter().position(|&other| other == state) {
                        return sweeper.read(field, 0, bytes).map_err(Error::device);
                    }
                }
            }
        }
        let array = self.result(state, course, false)?;
        let own = array.as_bytes().expect("only the last look stays on a GPU");
        if own.len() != bytes.len() {
            return Err(Error::input(format!("the result has {} bytes, not {}", own.len(), bytes.len())));
        }
        bytes.copy_from_slice(own);
        Ok(())
    }

    fn explain(&self) -> String {
        let how = match (&self.engine, &self.setting.ready.way) {
            (Engine::Fused(fused, sweeper), _) => {
                format!("a sweep is one pass\n{}{}", fused.stencil, sweeper.explain())
            }
            (Engine::General(general), Way::General { reason, .. }) => {
                format!(
                    "a sweep is an ordinary kernel, which is slower, because {reason}\n{}",
                    general.explain()
                )
            }
            (Engine::General(_), Way::Fused { .. }) => unreachable!("a stint follows its way"),
        };
        format!("device {}\n{}\n", self.device(), how.trim_end())
    }
}
