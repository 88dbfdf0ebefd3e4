//! A kernel, and the plans that it has compiled so far.

use crate::backend::Unit;
use crate::error::Result;
use crate::job::{Job, Ready};
use crate::ranks::{Copies, Sharing};
use crate::{Arg, Args, Device, Expr, Outputs, Results};
use isofold_cpu::FloatMode;
use isofold_graph::plan::{Pass, Plan, Role};
use isofold_graph::{Argument, Planned, Program};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many combinations of shapes and device a kernel remembers.
const REMEMBERED: usize = 64;

/// A computation on arrays, written once for every device.
///
/// It is planned and compiled when it first meets arguments of given types and shapes. Threads may share it.
pub struct Kernel {
    program: Program,
    /// The latest first.
    recent: Mutex<VecDeque<Entry>>,
}

struct Entry {
    arguments: Vec<Argument>,
    /// The unit that was asked for, if any; the back end says which was chosen.
    required: Option<Unit>,
    ready: Arc<Ready>,
}

impl Kernel {
    /// Records what a closure does to its arguments. It runs once, now.
    ///
    /// ```
    /// # use isofold::{Device, Kernel};
    /// let spread = Kernel::trace(|[x, scale]| {
    ///     let y = x * scale;
    ///     (y.mean(), y.std(1), y.argmax())
    /// });
    /// let results: (f32, f32, i64) = spread.run(&Device::open("cpu")?, (&[1f32, 3.0, 2.0], 10))?;
    /// assert_eq!(results, (20.0, 10.0, 1));
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn trace<const N: usize, R: Results>(kernel: impl FnOnce([Expr; N]) -> R) -> Kernel {
        Kernel { program: Program::trace(kernel), recent: Mutex::default() }
    }

    /// Reads a kernel in the expression language. `names` are its arguments, in order.
    ///
    /// ```
    /// # use isofold::{Device, Kernel};
    /// let kernel = Kernel::parse("d = a - b; sum(d**2), max(abs(d))", &["a", "b"])?;
    /// let results: [f64; 2] = kernel.run(&Device::open("cpu")?, (&[1.0, 5.0], &[4.0, 1.0]))?;
    /// assert_eq!(results, [25.0, 4.0]);
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn parse(text: &str, names: &[&str]) -> Result<Kernel> {
        let _mode = FloatMode::standard();
        Ok(Kernel { program: Program::parse_with(text, names)?, recent: Mutex::default() })
    }

    /// A kernel that is given the argument with this number as an array of `u16`, and sees these floats as `f32`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_half(self, argument: usize, half: isofold_graph::Half) -> Kernel {
        Kernel { program: self.program.with_half(argument, half), recent: Mutex::default() }
    }

    /// Whether a parsed kernel mentions the argument with this number. Any value will do for one that it does not.
    pub fn uses(&self, argument: usize) -> bool {
        self.program.uses(argument)
    }

    /// Computes the results, as whichever [`Outputs`] the caller asks for.
    pub fn run<'a, R: Outputs>(&self, device: &Device, arguments: impl Args<'a>) -> Result<R> {
        device.within(|| self.prepare(device, arguments)?.run())
    }

    /// Checks and plans the kernel for these arguments, without running it. A GPU compiles it at the first run,
    /// or at [`Job::compile`].
    pub fn prepare<'k, 'a: 'k>(&'k self, device: &Device, arguments: impl Args<'a>) -> Result<Job<'k>> {
        self.prepare_with(device, arguments, &())
    }

    /// Like [`prepare`](Self::prepare), with an [`Observer`](crate::Observer) that follows the job's runs. If a result's
    /// length depends on the data, as that of `bincount` does, preparing reads the data once too.
    pub fn prepare_with<'k, 'a: 'k>(
        &'k self,
        device: &Device,
        arguments: impl Args<'a>,
        observer: &'k dyn crate::Observer,
    ) -> Result<Job<'k>> {
        device.within(|| self.bind(device, arguments.into_args(), observer))
    }

    fn bind<'k, 'a: 'k>(
        &'k self,
        device: &Device,
        mut args: Vec<Arg<'a>>,
        observer: &'k dyn crate::Observer,
    ) -> Result<Job<'k>> {
        // The host works out constants and parameters, and a host program may flush subnormals.
        let _mode = FloatMode::standard();
        let required = device.required(&args, self.program.names())?;
        let (sharing, copies) = match &device.team {
            Some(team) => {
                let copies = Copies::of(&args, device, |argument| self.uses(argument))?;
                (Some(team.share(&mut args, self.program.names(), &|argument| self.uses(argument))?), copies)
            }
            None => (None, Copies::default()),
        };
        let sharing = sharing.as_ref();
        let sources = args.iter().map(|arg| arg.source()).collect::<Vec<_>>();
        let arguments: Vec<Argument> = args.into_iter().map(|arg| arg.argument).collect();
        let (ready, parameters) = match self.recall(device, required, &arguments, sharing) {
            Some(found) => found,
            None => {
                let measured = RefCell::new(Vec::new());
                let measure = |planned: &Planned| {
                    compile(device, required, planned, sharing)?
                        .scalars(&arguments, &copies.over(&sources), observer)
                        .inspect(|values| measured.borrow_mut().push(values.clone()))
                };
                let planned =
                    self.program.plan_with(&arguments, &measure).map_err(|error| match sharing {
                        Some(sharing) => sharing.hint(error, self.program.names()),
                        None => error,
                    })?;
                let sharing =
                    sharing.map(|it| it.for_results(&self.program, &arguments, &planned, &measured.borrow()));
                let ready = Arc::new(compile(device, required, &planned, sharing.as_ref())?);
                if !ready.planned.measured {
                    let mut recent = self.recent();
                    recent.truncate(REMEMBERED - 1);
                    recent.push_front(Entry { arguments: arguments.clone(), required, ready: ready.clone() });
                }
                let parameters =
                    ready.planned.parameters(&arguments).expect("a plan holds for its own arguments");
                (ready, parameters)
            }
        };
        Ok(Job {
            program: &self.program,
            device: device.clone(),
            ready,
            parameters,
            arguments,
            sources,
            copies,
            observer,
        })
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn recall(
        &self,
        device: &Device,
        required: Option<Unit>,
        arguments: &[Argument],
        sharing: Option<&Sharing>,
    ) -> Option<(Arc<Ready>, Vec<u64>)> {
        let mut recent = self.recent();
        let (at, parameters) = recent.iter().enumerate().find_map(|(at, entry)| {
            let alike = entry.arguments.len() == arguments.len()
                && entry.arguments.iter().zip(arguments).all(|(a, b)| a.is_like(b));
            let placed = entry.required == required
                && entry.ready.sharing() == sharing
                && entry.ready.backend == device.on(entry.ready.backend.unit);
            Some((at, (alike && placed).then(|| entry.ready.planned.parameters(arguments))??))
        })?;
        let entry = recent.remove(at)?;
        let ready = entry.ready.clone();
        recent.push_front(entry);
        Some((ready, parameters))
    }
}

/// Only a GPU that `auto` chose by itself gives way to the CPU.
fn compile(
    device: &Device,
    required: Option<Unit>,
    planned: &Planned,
    sharing: Option<&Sharing>,
) -> Result<Ready> {
    let on = |unit: Unit| Ready::new(planned, device.on(unit), sharing);
    match required {
        Some(unit) => on(unit),
        None => device
            .worthwhile_gpu(operations(&planned.plan), shared_bytes(&planned.plan))
            .and_then(|gpu| on(gpu).ok())
            .map_or_else(|| on(Unit::cpu()), Ok),
    }
}

/// A rough count of a plan's machine operations.
pub(crate) fn operations(plan: &Plan) -> f64 {
    let of_line = |pass: &Pass| {
        pass.line_len() as f64 * (pass.body.tape.cost() + 1) as f64 + pass.finish.tape.cost() as f64
    };
    plan.passes.iter().map(|pass| pass.lines() as f64 * of_line(pass)).sum()
}

/// The size of a plan's arguments and results.
fn shared_bytes(plan: &Plan) -> f64 {
    plan.buffers
        .iter()
        .filter(|buffer| buffer.role != Role::Temporary)
        .map(|buffer| buffer.bytes() as f64)
        .sum()
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("arguments", &self.program.names()).finish_non_exhaustive()
    }
}
