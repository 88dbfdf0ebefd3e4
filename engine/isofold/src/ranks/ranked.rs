//! A plan for the whole arrays goes in; this rank's share comes out, compiled for its back end.

use super::Sharing;
use crate::backend::{Backend, Compiled, Unit};
use crate::error::{Error, Result};
use crate::job::Ready;
use isofold_cpu::FloatMode;
use isofold_drivers::Buffer;
use isofold_gpu::{Source, Target};
use isofold_graph::Planned;
use isofold_graph::plan::{Observer, Plan};
use isofold_split::{Blank, Data, Fault, Local, RankedPlan, Worker};
use isofold_types::Layout;
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Ranked {
    pub plan: RankedPlan<Compiled>,
    pub sharing: Sharing,
    backend: Backend,
}

impl Sharing {
    pub fn compile(&self, planned: &Planned, backend: Backend) -> Result<Ready> {
        let plan = RankedPlan::new(
            &planned.plan,
            &planned.results,
            &self.in_parts,
            &self.placement,
            backend.tuning,
            &backend,
        )?;
        let (ranked, mut planned) = (Ranked { plan, sharing: self.clone(), backend }, planned.clone());
        for (result, layout) in planned.results.iter_mut().enumerate() {
            if let Some(rows) = ranked.rows(result) {
                *layout = Layout::dense(layout.dtype, &[&[rows.len()], &layout.shape[1..]].concat());
            }
        }
        Ok(Ready { planned, backend, compiled: Compiled::Ranked(Box::new(ranked)) })
    }
}

impl Ranked {
    pub fn rows(&self, result: usize) -> Option<Range<usize>> {
        Some(self.plan.rows(result)?.of(self.sharing.placement.rank))
    }

    pub fn run(
        &self,
        parameters: &[u64],
        inputs: &[Source],
        outputs: &mut [Target],
        observer: &dyn Observer,
    ) -> Result<()> {
        // This thread joins the ranks' results.
        let (_mode, ranks) =
            (FloatMode::standard(), self.sharing.ranks.upgrade().expect("a job holds its ranks"));
        let inputs = inputs.iter().map(|input| match *input {
            Source::Host(bytes) => Data::Host(bytes),
            Source::Resident(buffer) => Data::Device(buffer),
        });
        let outputs = outputs.iter_mut().map(|output| match output {
            Target::Host(bytes) => Blank::Host(bytes),
            Target::Resident(buffer) => Blank::Device(*buffer),
        });
        let (inputs, mut outputs): (Vec<_>, Vec<_>) = (inputs.collect(), outputs.collect());
        Ok(self.plan.run((&ranks.group, &self.backend), parameters, &inputs, &mut outputs, observer)?)
    }
}

impl Local for Backend {
    type Memory = Buffer;
    type Compiled = Compiled;

    fn is_remote(&self) -> bool {
        matches!(self.unit, Unit::Gpu(..))
    }

    fn compile(&self, worker: Worker, plan: Arc<Plan>) -> Result<Compiled, Fault> {
        let is_host = worker == Worker::Host && !matches!(self.unit, Unit::Cpu(_));
        Ok(Backend::compile(if is_host { Backend { unit: Unit::cpu(), ..*self } } else { *self }, plan)?)
    }

    fn run(
        &self,
        compiled: &Compiled,
        parameters: &[u64],
        inputs: &[Data<Buffer>],
        outputs: &mut [Blank<Buffer>],
        observer: &dyn Observer,
    ) -> Result<(), Fault> {
        let inputs = inputs.iter().map(|input| match *input {
            Data::Host(bytes) => Source::Host(bytes),
            Data::Device(buffer) => Source::Resident(buffer),
        });
        let outputs = outputs.iter_mut().map(|output| match output {
            Blank::Host(bytes) => Target::Host(bytes),
            Blank::Device(buffer) => Target::Resident(buffer),
        });
        Ok(compiled.run(
            parameters,
            &inputs.collect::<Vec<_>>(),
            &mut outputs.collect::<Vec<_>>(),
            observer,
        )?)
    }

    fn download(&self, buffer: &Buffer, at: usize, bytes: &mut [u8]) -> Result<(), Fault> {
        let engine = self.engine()?.expect("only a GPU has resident arrays");
        Ok(match at {
            0 => engine.download(buffer, bytes).map_err(Error::from_gpu),
            _ => engine.gpu().queue().and_then(|queue| queue.read(buffer, at, bytes)).map_err(Error::device),
        }?)
    }
}
