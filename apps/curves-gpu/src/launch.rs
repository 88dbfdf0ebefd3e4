//! A queue, with each kernel compiled as it is first launched.
#![allow(unsafe_code)]

use crate::Result;
use crate::source::{Module, source};
use crate::tuning::Tuning;
use isofold_curves_core::Group;
use isofold_drivers::{Arg, Buffer, Function, Gpu, Queue};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// What a kernel takes: a buffer, a number or a truth.
pub(crate) trait Argument {
    fn arg(&self) -> Arg<'_>;
}

impl Argument for Buffer {
    fn arg(&self) -> Arg<'_> {
        Arg::Buffer(self)
    }
}

impl Argument for usize {
    fn arg(&self) -> Arg<'_> {
        Arg::Word(*self as u64)
    }
}

impl Argument for bool {
    fn arg(&self) -> Arg<'_> {
        Arg::Word((*self).into())
    }
}

pub(crate) struct Launcher {
    pub gpu: Gpu,
    pub queue: Queue,
    pub group: Group,
    pub tuning: Tuning,
    functions: HashMap<&'static str, Function>,
}

impl Launcher {
    pub fn new(gpu: &Gpu, group: Group, tuning: Tuning) -> Result<Launcher> {
        Ok(Launcher { gpu: gpu.clone(), queue: gpu.queue()?, group, tuning, functions: HashMap::new() })
    }

    /// Queues at least `threads` threads, in whole groups.
    ///
    /// # Safety
    /// The arguments must be the kernel's, and each buffer as large as the kernel takes it to be.
    pub unsafe fn launch(
        &mut self,
        module: Module,
        kernel: &'static str,
        threads: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let function = match self.functions.entry(kernel) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let source = source(module, self.group, self.gpu.info().api, &self.tuning);
                place.insert(self.gpu.compile(&source)?.function(kernel)?)
            }
        };
        let (each, arguments): (_, Vec<_>) =
            (self.tuning.group_threads, arguments.iter().map(|a| a.arg()).collect());
        // SAFETY: this function's own contract.
        Ok(unsafe { self.queue.launch(function, threads.div_ceil(each), each, &arguments) }?)
    }

    /// Room for so many `u32`, for the length of a job.
    pub fn limbs(&self, count: usize) -> Result<Buffer> {
        Ok(self.gpu.working_buffer(4 * count.max(1))?)
    }

    /// The same, zeroed.
    pub fn zeroed(&self, count: usize) -> Result<Buffer> {
        let buffer = self.limbs(count)?;
        self.queue.fill(&buffer, 0..4 * count, 0)?;
        Ok(buffer)
    }

    /// Waits for the queue, and gives so many `u32` from limb `first` of the buffer.
    pub fn read<const COUNT: usize>(&self, buffer: &Buffer, first: usize) -> Result<[u32; COUNT]> {
        let mut limbs = [0; COUNT];
        self.queue.read(buffer, 4 * first, bytemuck::cast_slice_mut(&mut limbs))?;
        Ok(limbs)
    }
}
