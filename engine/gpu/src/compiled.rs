//! A schedule goes in; it comes out with its kernels compiled, side by side on the host's threads, and loaded.

use crate::emit::{Argument, Kernel};
use crate::schedule::Schedule;
use crate::{Engine, Error};
use isofold_drivers::{Buffer, Function};
use std::sync::OnceLock;

pub(crate) struct Compiled {
    pub schedule: Schedule,
    /// For each kernel of each step.
    pub loaded: Vec<Vec<Loaded>>,
    /// Whether kernels write the small results straight to the host.
    pub maps_results: bool,
}

pub(crate) struct Loaded {
    pub function: Function,
    /// The words of [`Kernel::overflow`], if it has some and they are the same in every run.
    pub overflow: Option<Buffer>,
}

impl Compiled {
    pub fn new(engine: &Engine, schedule: Schedule) -> Result<Compiled, Error> {
        let kernels = || schedule.steps.iter().flat_map(|step| &step.kernels);
        let mut sources: Vec<&str> = kernels().map(|kernel| kernel.source.as_str()).collect();
        sources.sort_unstable();
        sources.dedup();
        let modules: Vec<OnceLock<_>> = sources.iter().map(|_| OnceLock::new()).collect();
        engine.cpu.for_each(sources.len(), &|number| {
            modules[number].get_or_init(|| engine.gpu().compile(sources[number]));
        });
        let modules = modules.into_iter().filter_map(OnceLock::into_inner).collect::<Result<Vec<_>, _>>()?;
        let load = |kernel: &Kernel| {
            let module = &modules[sources.partition_point(|&source| source < kernel.source.as_str())];
            Ok(Loaded { function: module.function("run")?, overflow: fixed_overflow(engine, kernel)? })
        };
        let loaded = schedule.steps.iter().map(|step| step.kernels.iter().map(load).collect());
        let loaded = loaded.collect::<Result<_, Error>>()?;
        Ok(Compiled { loaded, maps_results: schedule.result_bytes <= engine.tuning.mapped_bytes, schedule })
    }
}

fn fixed_overflow(engine: &Engine, kernel: &Kernel) -> Result<Option<Buffer>, Error> {
    let fixed = |argument: &Argument| if let Argument::Word(word) = *argument { Some(word) } else { None };
    let words: Option<Vec<u64>> = kernel.overflow.iter().map(fixed).collect();
    words
        .filter(|words| !words.is_empty())
        .map(|words| engine.upload(bytemuck::cast_slice(&words)))
        .transpose()
}
