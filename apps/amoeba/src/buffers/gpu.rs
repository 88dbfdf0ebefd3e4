//! Stacks in, their columns' sums out, on a GPU. It has one kernel, and launching that is all that is unsafe.
#![allow(unsafe_code)]

use super::{Shape, Store};
use crate::{Error, Result};
use isofold_drivers::{Arg, Buffer, Function, Queue};
use isofold_gpu::{DIALECT, Engine};
use std::fmt;

const THREADS: usize = 128;
/// With more columns than these groups have threads, a thread takes several.
const MOST_GROUPS: usize = 1 << 13;

pub(super) struct Kernel {
    engine: Engine,
    pub queue: Queue,
    function: Function,
}

fn source() -> String {
    format!("{DIALECT}\n#define THREADS {THREADS}\n{}", include_str!("add_up.c"))
}

impl Kernel {
    pub fn new(engine: Engine) -> Result<Kernel> {
        let (gpu, info) = (engine.gpu(), engine.gpu().info());
        if let Some(fault) = &info.f32_fault {
            return Err(Error::unsupported(format!(
                "{} cannot add buffers with the promised bits: {fault}",
                info.id()
            )));
        }
        Ok(Kernel { queue: gpu.queue()?, function: gpu.compile(&source())?.function("add_up")?, engine })
    }

    pub fn zeros(&self, bytes: usize) -> Result<Buffer> {
        let buffer = self.engine.gpu().buffer(bytes.max(4))?;
        self.queue.fill(&buffer, 0..buffer.len(), 0)?;
        Ok(buffer)
    }

    /// Queues the sums of one or two stacks, which have at least one column.
    pub fn add_up(&self, stacks: &[&Buffer], shape: Shape, store: Store, out: &Buffer) -> Result<()> {
        let holds = |buffer: &Buffer, floats: u128| floats <= buffer.len() as u128 / 4;
        let (last, into_float4) = (shape.len as u128 - 1, store == Store::AddToFloat4);
        assert!(stacks.iter().all(|stack| holds(stack, shape.buffers as u128 * shape.len as u128)));
        assert!(holds(out, last + if into_float4 { last / 3 } else { 0 } + 1));
        let args = [
            Arg::Buffer(stacks[0]),
            Arg::Buffer(stacks[stacks.len() - 1]),
            Arg::Word((stacks.len() == 2).into()),
            Arg::Word(shape.buffers as u64),
            Arg::Word(shape.len as u64),
            Arg::Word(into_float4.into()),
            Arg::Buffer(out),
        ];
        let groups = shape.len.div_ceil(THREADS).min(MOST_GROUPS);
        // SAFETY: these are the kernel's parameters in order, and the assertions cover the last float that it touches
        // in each buffer.
        Ok(unsafe { self.queue.launch(&self.function, groups, THREADS, &args) }?)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.engine.gpu().info().id())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_rounds_each_addition_of_buffers_as_written() {
        let ptx = isofold_drivers::compile_cuda(&super::source(), 90).unwrap().ptx;
        assert!(ptx.contains("add.rn.f32") && !ptx.contains("add.f32") && !ptx.contains(".ftz"));
    }
}
