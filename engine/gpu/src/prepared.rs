//! A plan goes in, and is checked against the device; what comes out runs it as often as it is asked to.

use crate::compiled::Compiled;
use crate::engine::lock;
use crate::run::Run;
use crate::schedule::Schedule;
use crate::tuning::Tuning;
use crate::{Engine, Error};
use isofold_drivers::{Buffer, Info};
use isofold_graph::plan::{Fold, Observer, Plan, Role};
use isofold_graph::tape::{Inst, Op, Tape};
use isofold_types::DType;
use std::fmt;
use std::sync::{Arc, Mutex};

/// The bytes of an argument.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// In the host's memory.
    Host(&'a [u8]),
    /// On the engine's device.
    Resident(&'a Buffer),
}

/// Room for a result. It shares no memory with an argument or another result.
#[derive(Debug)]
pub enum Target<'a> {
    /// In the host's memory.
    Host(&'a mut [u8]),
    /// On the engine's device.
    Resident(&'a Buffer),
}

/// What a schedule depends on, besides the plan and the engine.
#[derive(PartialEq)]
struct Situation {
    /// For each of the plan's buffers.
    resident: Vec<bool>,
    /// Whether the device is too full for whole copies.
    frugal: bool,
}

/// A plan that an [`Engine`] has accepted.
pub struct Prepared {
    engine: Engine,
    plan: Arc<Plan>,
    parameters: usize,
    /// The one that was made last comes last.
    compiled: Mutex<Vec<(Situation, Arc<Compiled>)>>,
}

impl Prepared {
    pub(crate) fn new(engine: Engine, plan: Arc<Plan>) -> Result<Prepared, Error> {
        let info = engine.gpu().info();
        let tapes: Vec<&Tape> = plan.passes.iter().flat_map(crate::emit::tapes).collect();
        let sums_exactly = plan.passes.iter().any(|pass| pass.folds.contains(&Fold::Exact));
        if let Some(reason) = arithmetic_fault(&tapes, sums_exactly, info) {
            return Err(Error::Refused { device: info.id(), reason });
        }
        let parameters = parameter_count(&tapes);
        Ok(Prepared { engine, plan, parameters, compiled: Mutex::default() })
    }

    /// Computes the results, and returns when they are complete. Both lists are numbered as [`Role`] says.
    ///
    /// The first run compiles the kernels, unless a cache has them; so does the first with other arrays resident.
    pub fn run(
        &self,
        parameters: &[u64],
        inputs: &[Source<'_>],
        outputs: &mut [Target<'_>],
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        let resident = self.check(parameters, inputs, outputs)?;
        let mut situation = Situation { resident, frugal: false };
        self.engine.with_channel(|channel| {
            loop {
                let compiled = self.compiled(&situation)?;
                match Run::new(&compiled, channel, parameters, inputs, outputs, observer) {
                    Err(Error::Device(error)) if error.is_out_of_memory() && !situation.frugal => {
                        situation.frugal = true
                    }
                    run => return run?.complete(self.engine.tuning.slice_bytes),
                }
            }
        })
    }

    /// Does now the compiling that the first run would, for these arguments and results on the host.
    pub fn compile(&self, inputs: &[Source<'_>]) -> Result<(), Error> {
        let is_resident = |buffer: &isofold_graph::plan::Buffer| match buffer.role {
            Role::Input(number) => inputs.get(number).is_some_and(|input| input.resident().is_some()),
            Role::Output(_) | Role::Temporary => false,
        };
        let resident = self.plan.buffers.iter().map(is_resident).collect();
        self.compiled(&Situation { resident, frugal: false }).map(drop)
    }

    /// How a pass runs, and its kernels' source. Before the first run, this is for arrays on the host.
    pub fn explain(&self, pass: usize) -> String {
        if let Some((_, compiled)) = lock(&self.compiled).last() {
            return compiled.schedule.explain(pass);
        }
        Schedule::new(&self.plan, &[], &self.engine.tuning).explain(pass)
    }

    /// Checks that all is long enough, and says which of the plan's buffers are resident.
    fn check(
        &self,
        parameters: &[u64],
        inputs: &[Source<'_>],
        outputs: &[Target<'_>],
    ) -> Result<Vec<bool>, Error> {
        if parameters.len() < self.parameters {
            let what = "the list of parameters".into();
            return Err(Error::TooShort { what, given: 8 * parameters.len(), needed: 8 * self.parameters });
        }
        let is_resident = |buffer: &isofold_graph::plan::Buffer| {
            let (kind, number, (given, resident)) = match buffer.role {
                Role::Temporary => return Ok(false),
                Role::Input(number) => {
                    ("argument", number, inputs.get(number).map_or((0, false), Source::extent))
                }
                Role::Output(number) => {
                    ("result", number, outputs.get(number).map_or((0, false), Target::extent))
                }
            };
            if given < buffer.bytes() {
                return Err(Error::TooShort {
                    what: format!("{kind} {number}"),
                    given,
                    needed: buffer.bytes(),
                });
            }
            Ok(resident)
        };
        self.plan.buffers.iter().map(is_resident).collect()
    }

    fn compiled(&self, situation: &Situation) -> Result<Arc<Compiled>, Error> {
        let mut known = lock(&self.compiled);
        if let Some((_, compiled)) = known.iter().find(|(other, _)| other == situation) {
            return Ok(compiled.clone());
        }
        let usual = &*self.engine.tuning;
        let tuning = Tuning { memory: if situation.frugal { 0 } else { usual.memory }, ..usual.clone() };
        let schedule = Schedule::new(&self.plan, &situation.resident, &tuning);
        if let Some(reason) = schedule.fault(self.engine.gpu().info()) {
            return Err(Error::Refused { device: self.engine.gpu().info().id(), reason });
        }
        let compiled = Arc::new(Compiled::new(&self.engine, schedule)?);
        known.push((Situation { resident: situation.resident.clone(), ..*situation }, compiled.clone()));
        Ok(compiled)
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({} passes on {})", self.plan.passes.len(), self.engine.gpu().info().id())
    }
}

impl Source<'_> {
    pub(crate) fn resident(&self) -> Option<&Buffer> {
        if let Source::Resident(buffer) = self { Some(buffer) } else { None }
    }

    /// Its size, and whether it is resident.
    pub(crate) fn extent(&self) -> (usize, bool) {
        match self {
            Source::Host(bytes) => (bytes.len(), false),
            Source::Resident(buffer) => (buffer.len(), true),
        }
    }
}

impl Target<'_> {
    pub(crate) fn resident(&self) -> Option<&Buffer> {
        if let Target::Resident(buffer) = self { Some(buffer) } else { None }
    }

    fn extent(&self) -> (usize, bool) {
        match self {
            Target::Host(bytes) => Source::Host(bytes).extent(),
            Target::Resident(buffer) => Source::Resident(buffer).extent(),
        }
    }
}

/// The words that these tapes' `Op::Param` read.
pub(crate) fn parameter_count(tapes: &[&Tape]) -> usize {
    let count = |inst: &Inst| if let Op::Param(number) = inst.op { number + 1 } else { 0 };
    tapes.iter().flat_map(|tape| &tape.insts).map(count).max().unwrap_or(0)
}

/// Why the device's floats will not do for these tapes, if they will not.
pub(crate) fn arithmetic_fault(tapes: &[&Tape], sums_exactly: bool, info: &Info) -> Option<String> {
    let uses = |dtype: DType| {
        tapes.iter().flat_map(|tape| &tape.insts).any(|inst| match &inst.op {
            Op::Maths(function, ..) => isofold_graph::tape::maths_tape(*function, inst.dtype)
                .insts
                .iter()
                .any(|inner| inner.dtype == dtype),
            Op::Call(routine, _) => routine.tape().insts.iter().any(|inner| inner.dtype == dtype),
            _ => inst.dtype == dtype,
        })
    };
    let single = info
        .f32_fault
        .as_ref()
        .filter(|_| uses(DType::F32))
        .map(|fault| format!("it needs float32: {fault}"));
    let double = info.f64_fault.as_ref().filter(|_| sums_exactly || uses(DType::F64));
    single.or(double.map(|fault| format!("it needs float64: {fault}")))
}
