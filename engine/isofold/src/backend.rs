//! The CPU and GPU back ends behind one interface.

use crate::error::{Error, Result};
use crate::list::{self, Entry};
use crate::ranks::Ranked;
use isofold_cpu::{Cpu, Isa};
use isofold_drivers::{Api, Gpu};
use isofold_gpu::{Engine, Source, Target};
use isofold_graph::plan::{Observer, Plan};
use isofold_split::{Runnable, SplitPlan};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// What plans can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Cpu(Isa),
    Gpu(Api, usize),
    /// Two or more that share each job. Their arrays lie on the host.
    List(&'static [Entry]),
}

impl Unit {
    /// The CPU with its best instruction set.
    pub fn cpu() -> Unit {
        Unit::Cpu(best_isa())
    }

    /// Reads the name of one device.
    pub fn parse(name: &str) -> Result<Unit> {
        let unknown = || {
            let names = "auto, cpu, cpu:scalar, cpu:avx2, cpu:avx512, cpu:neon, cuda[:N] and opencl[:N]";
            Error::input(format!("unknown device {name:?}; the names are {names}"))
        };
        let lower = name.trim().to_ascii_lowercase();
        let index = |index: Option<&str>| index.map_or(Ok(0), str::parse).map_err(|_| unknown());
        match lower.split_once(':').map_or((&*lower, None), |(family, member)| (family, Some(member))) {
            ("cpu", None) => Ok(Unit::cpu()),
            ("cpu", Some(name)) => {
                Isa::ALL.into_iter().find(|isa| isa.name() == name).map(Unit::Cpu).ok_or_else(unknown)
            }
            ("cuda", member) => Ok(Unit::Gpu(Api::Cuda, index(member)?)),
            ("opencl", member) => Ok(Unit::Gpu(Api::OpenCl, index(member)?)),
            _ => Err(unknown()),
        }
    }

    pub fn id(self) -> String {
        match self {
            Unit::Cpu(isa) => format!("cpu:{}", isa.name()),
            Unit::Gpu(api, index) => format!("{api}:{index}"),
            Unit::List(entries) => list::id(entries),
        }
    }
}

fn best_isa() -> Isa {
    static BEST: LazyLock<Isa> = LazyLock::new(|| Isa::available().pop().unwrap_or(Isa::Scalar));
    *BEST
}

/// A unit and how it is driven. Equal ones can share compiled plans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Backend {
    pub unit: Unit,
    pub threads: usize,
    pub tuning: u64,
}

/// Every GPU engine that this process has opened. Those of one unit share a driver, and so their buffers.
static ENGINES: Mutex<Vec<(Backend, Engine)>> = Mutex::new(Vec::new());

impl Backend {
    /// The processor; for a GPU or a list, the one that feeds it.
    pub fn cpu(self) -> Result<Cpu> {
        let isa = if let Unit::Cpu(isa) = self.unit { isa } else { best_isa() };
        let lacking = || {
            Error::device(format!(
                "this processor cannot run {}; it has {}",
                self.unit.id(),
                Unit::cpu().id()
            ))
        };
        Ok(Cpu::new(isa, self.threads).ok_or_else(lacking)?.with_tuning(self.tuning))
    }

    /// The GPU's engine, opened on first use; or `None` for the CPU and for a list.
    pub fn engine(self) -> Result<Option<Engine>> {
        let Unit::Gpu(api, index) = self.unit else { return Ok(None) };
        isofold_drivers::check_process(api).map_err(Error::device)?;
        let mut engines = ENGINES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, engine)) = engines.iter().find(|(other, _)| *other == self) {
            return Ok(Some(engine.clone()));
        }
        let gpu = match engines.iter().find(|(other, _)| other.unit == self.unit) {
            Some((_, engine)) => engine.gpu().clone(),
            None => Gpu::open(api, index).map_err(Error::device)?,
        };
        let engine = Engine::new(gpu, self.cpu()?).map_err(Error::from_gpu)?.with_tuning(self.tuning);
        engines.push((self, engine.clone()));
        Ok(Some(engine))
    }

    pub fn any_gpu_is_open() -> bool {
        !ENGINES.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    pub fn compile(self, plan: Arc<Plan>) -> Result<Compiled> {
        Ok(match self.engine()? {
            Some(engine) => Compiled::Gpu(engine.prepare(plan).map_err(Error::from_gpu)?),
            None if matches!(self.unit, Unit::List(_)) => Compiled::Split(self.split(&plan)?),
            None => Compiled::Cpu(self.cpu()?.prepare(plan)),
        })
    }
}

/// A plan, ready to run on one back end.
pub(crate) enum Compiled {
    Cpu(isofold_cpu::Prepared),
    Gpu(isofold_gpu::Prepared),
    Split(SplitPlan<Compiled>),
    Ranked(Box<Ranked>),
}

impl Compiled {
    /// Only a GPU is given resident buffers.
    pub fn run(
        &self,
        parameters: &[u64],
        inputs: &[Source],
        outputs: &mut [Target],
        observer: &dyn Observer,
    ) -> Result<()> {
        match self {
            Compiled::Gpu(prepared) => {
                prepared.run(parameters, inputs, outputs, observer).map_err(Error::from_gpu)
            }
            Compiled::Cpu(prepared) => prepared
                .run(parameters, &on_host(inputs), &mut room_on_host(outputs), observer)
                .map_err(Error::from_cpu),
            Compiled::Split(split) => {
                split.run(parameters, &on_host(inputs), &mut room_on_host(outputs), observer)
            }
            Compiled::Ranked(ranked) => ranked.run(parameters, inputs, outputs, observer),
        }
    }

    /// Builds now what the first run on these inputs would.
    pub fn build(&self, inputs: &[Source]) -> Result<()> {
        match self {
            Compiled::Cpu(_) => Ok(()),
            Compiled::Gpu(prepared) => prepared.compile(inputs).map_err(Error::from_gpu),
            Compiled::Split(split) => split.pieces().iter().try_for_each(|piece| piece.build(&[])),
            Compiled::Ranked(ranked) => ranked.plan.pieces().iter().try_for_each(|piece| piece.build(&[])),
        }
    }

    pub fn explain(&self, pass: usize) -> String {
        match self {
            Compiled::Cpu(prepared) => prepared.explain(pass),
            Compiled::Gpu(prepared) => prepared.explain(pass),
            Compiled::Split(split) => split.explain(pass),
            Compiled::Ranked(ranked) => ranked.plan.explain(pass, Compiled::explain),
        }
    }
}

pub(crate) fn on_host<'a>(inputs: &[Source<'a>]) -> Vec<&'a [u8]> {
    let bytes = inputs.iter().map(|input| match input {
        Source::Host(bytes) => *bytes,
        Source::Resident(_) => unreachable!("a resident input for the host"),
    });
    bytes.collect()
}

fn room_on_host<'a>(outputs: &'a mut [Target]) -> Vec<&'a mut [u8]> {
    let bytes = outputs.iter_mut().map(|output| match output {
        Target::Host(bytes) => &mut **bytes,
        Target::Resident(_) => unreachable!("a resident output for the host"),
    });
    bytes.collect()
}
