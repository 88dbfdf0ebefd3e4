//! Sweeps as runs of ordinary plans, from one set of buffers into another, for steps that are no stencil.

use crate::array::Blank;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::{Array, Layout, Scalar, job};
use isofold_drivers::Buffer;
use isofold_gpu::{Engine, Source, Target};
use isofold_graph::plan::Role;
use isofold_graph::stencil::{Leg, Verdict};
use isofold_graph::{Settled, State};

pub(super) struct General<'a> {
    plans: &'a [job::Ready],
    states: &'a [State],
    engine: Option<Engine>,
    sources: Vec<Source<'a>>,
    /// The GPU's copy of each argument that the host holds.
    uploaded: Vec<Option<Buffer>>,
    /// The states after the last sweep, and room for the next.
    rooms: [Vec<Blank>; 2],
    swept: bool,
}

impl<'a> General<'a> {
    pub fn new(plans: &'a [job::Ready], settled: &'a Settled, sources: Vec<Source<'a>>) -> Result<Self> {
        let (backend, states): (Backend, _) = (plans[0].backend, settled.states.as_slice());
        let engine = backend.engine()?;
        let buffers = || plans.iter().flat_map(|plan| &plan.planned.plan.buffers);
        let upload = |(number, source): (usize, &Source)| match (source, &engine) {
            (Source::Host(bytes), Some(engine))
                if buffers().any(|buffer| buffer.role == Role::Input(number)) =>
            {
                engine.upload(bytes).map(Some).map_err(Error::from_gpu)
            }
            _ => Ok(None),
        };
        let uploaded = sources.iter().enumerate().map(upload).collect::<Result<_>>()?;
        // With one axis a scalar stays on the device too.
        let room = |State { layout, .. }: &State| {
            Blank::new(&Layout::dense(layout.dtype, &[layout.size()]), Some(backend))
        };
        let rooms = || states.iter().map(room).collect::<Result<Vec<_>>>();
        Ok(General { plans, states, engine, sources, uploaded, rooms: [rooms()?, rooms()?], swept: false })
    }

    /// `parameters` are those of each plan.
    pub fn advance(&mut self, leg: &mut Leg, parameters: &[Vec<u64>]) -> Result<()> {
        let mut words = vec![0u64; self.plans.last().map_or(0, |plan| plan.planned.results.len())];
        while leg.count < leg.limit && leg.verdict == Verdict::GoOn {
            let tested = usize::from((leg.count + 1).is_multiple_of(leg.every)).min(self.plans.len() - 1);
            let (plan, [last, next], mut faulty) = (&self.plans[tested], &mut self.rooms, [0u8]);
            let mut sources: Vec<Source> = (self.sources.iter().zip(&self.uploaded))
                .map(|(&source, uploaded)| uploaded.as_ref().map_or(source, Source::Resident))
                .collect();
            for (state, room) in self.states.iter().zip(last).filter(|_| self.swept) {
                sources[state.argument] = source(room);
            }
            let measures = &plan.planned.results[self.states.len()..];
            let scalars = (words.iter_mut().zip(measures))
                .map(|(word, layout)| Target::Host(&mut bytemuck::bytes_of_mut(word)[..layout.dtype.size()]));
            let flag = plan.planned.checked.then_some(Target::Host(&mut faulty));
            let mut targets: Vec<Target> =
                next.iter_mut().map(Blank::target).chain(scalars).chain(flag).collect();
            plan.compiled.run(&parameters[tested], &sources, &mut targets, &())?;
            if faulty != [0] {
                leg.verdict = Verdict::Fault;
                break;
            }
            let mut measured = words
                .iter()
                .zip(measures)
                .map(|(&word, layout)| Scalar::from_word(layout.dtype, word).word());
            leg.verdict = measured.next().map_or(Verdict::GoOn, Verdict::from_word);
            leg.records.extend(measured);
            leg.count += 1;
            self.rooms.swap(0, 1);
            self.swept = true;
        }
        Ok(())
    }

    /// A state after the last sweep.
    pub fn read(&mut self, state: usize, bytes: &mut [u8]) -> Result<()> {
        match (source(&mut self.rooms[0][state]), &self.engine) {
            (Source::Resident(buffer), Some(engine)) => {
                engine.download(buffer, bytes).map_err(Error::from_gpu)?
            }
            (Source::Resident(_), None) => unreachable!("a resident state with no GPU"),
            (Source::Host(own), _) => bytes.copy_from_slice(own),
        }
        Ok(())
    }

    /// A state after the last sweep, where it lies. The stint is of no use afterwards.
    pub fn take(&mut self, state: usize, layout: &Layout) -> Result<Array> {
        let nothing = Blank::new(&Layout::dense(layout.dtype, &[0]), None)?;
        Ok(std::mem::replace(&mut self.rooms[0][state], nothing).filled(layout.clone()))
    }

    pub fn explain(&self) -> String {
        let plan = self.plans.last().expect("a plain plan");
        let pass = |pass| {
            format!(
                "\npass {}:\n{}\n{}\n",
                pass + 1,
                plan.planned.plan.describe_pass(pass),
                plan.compiled.explain(pass)
            )
        };
        (0..plan.planned.plan.passes.len()).map(pass).collect()
    }
}

fn source(room: &mut Blank) -> Source<'_> {
    match room.target() {
        Target::Host(bytes) => Source::Host(bytes),
        Target::Resident(buffer) => Source::Resident(buffer),
    }
}
