//! The CPU and GPU back ends behind one interface.

use crate::error::{Error, Result};
use isofold_cpu::{Cpu, Isa};
use isofold_drivers::{Api, Gpu};
use isofold_gpu::{Engine, Source, Target};
use isofold_graph::plan::{Observer, Plan};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// What plans can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Cpu(Isa),
    Gpu(Api, usize),
}

impl Unit {
    /// The CPU with its best instruction set.
    pub fn cpu() -> Unit {
        Unit::Cpu(best_isa())
    }

    pub fn id(self) -> String {
        match self {
            Unit::Cpu(isa) => format!("cpu:{}", isa.name()),
            Unit::Gpu(api, index) => format!("{api}:{index}"),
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
    /// The processor; for a GPU, the one that feeds it.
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

    /// The GPU's engine, opened on first use; or `None` for the CPU.
    pub fn engine(self) -> Result<Option<Engine>> {
        let Unit::Gpu(api, index) = self.unit else { return Ok(None) };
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
            None => Compiled::Cpu(self.cpu()?.prepare(plan)),
        })
    }
}

/// A plan, ready to run on one back end.
pub(crate) enum Compiled {
    Cpu(isofold_cpu::Prepared),
    Gpu(isofold_gpu::Prepared),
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
            Compiled::Cpu(prepared) => {
                let inputs = inputs.iter().map(|input| match input {
                    Source::Host(bytes) => *bytes,
                    Source::Resident(_) => unreachable!("a resident input for the CPU"),
                });
                let outputs = outputs.iter_mut().map(|output| match output {
                    Target::Host(bytes) => &mut **bytes,
                    Target::Resident(_) => unreachable!("a resident output for the CPU"),
                });
                prepared
                    .run(parameters, &inputs.collect::<Vec<_>>(), &mut outputs.collect::<Vec<_>>(), observer)
                    .map_err(Error::from_cpu)
            }
        }
    }

    pub fn explain(&self, pass: usize) -> String {
        match self {
            Compiled::Cpu(prepared) => prepared.explain(pass),
            Compiled::Gpu(prepared) => prepared.explain(pass),
        }
    }
}
