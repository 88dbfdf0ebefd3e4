//! Operations on the output buffers of pair kernels, in the order of addition of OpenMM's buffer kernels.
//!
//! A kernel without atomics lets each block write to a buffer of its own, and a second pass adds the buffers. A
//! *stack* holds those buffers one after another. For each column, the sum `t` starts from +0 and is taken in `f32`:
//! while four buffers remain, `t += ((a0 + a1) + a2) + a3`; then if two remain, `t += a0 + a1`; then if one remains,
//! `t += a0`. Every device gives the same bits, and a sum that is NaN is `0x7FC00000`.
//!
//! This is not the order of isofold's own sums. It lets code that is ported from those kernels keep its bits.
//!
//! ```
//! use isofold::Device;
//! use isofold_amoeba::buffers::{Buffers, Shape};
//!
//! let buffers = Buffers::new(&Device::open("cpu")?)?;
//! let stack = buffers.upload(&[1.0, 2.0, 3.0, 10.0, 20.0, 30.0])?;
//! let mut forces = buffers.upload(&[0.5; 4])?;
//! buffers.reduce_into_float4(&stack, Shape { buffers: 2, len: 3 }, &mut forces)?;
//! assert_eq!(forces.to_vec()?, [11.5, 22.5, 33.5, 0.5]);
//! # Ok::<(), isofold_amoeba::Error>(())
//! ```

mod cpu;
mod gpu;

use crate::{Error, Result};
use isofold::Device;
use isofold_cpu::Cpu;
use isofold_drivers::Buffer;
use std::fmt;
use std::sync::Arc;

/// The layout of a stack: column `c` of buffer `b` is at `b * len + c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// How many buffers there are. With none, every sum is +0.
    pub buffers: usize,
    /// The floats in each: the padded number of atoms, or three times that for vectors.
    pub len: usize,
}

/// The operations on one device. They take effect in the order of the calls.
#[derive(Debug)]
pub struct Buffers(Place);

/// A vector of `f32` that stays on the device of the [`Buffers`] that made it.
#[derive(Debug)]
pub struct Floats {
    len: usize,
    storage: Storage,
}

#[derive(Debug)]
enum Place {
    Host(Box<Cpu>),
    Gpu(Arc<gpu::Kernel>),
}

enum Storage {
    Host(Vec<f32>),
    Gpu(Arc<gpu::Kernel>, Buffer),
}

/// What is done with a column's sum.
#[derive(Clone, Copy, PartialEq)]
enum Store {
    Overwrite,
    AddToFloat4,
}

impl Buffers {
    /// Sets the operations up. As with [`Device::upload`], `auto` is a GPU if there is one.
    pub fn new(device: &Device) -> Result<Buffers> {
        Ok(Buffers(match device.suited_to(1e18, 0.0).parts("a buffer operation")? {
            (processor, None) => Place::Host(Box::new(processor)),
            (_, Some(engine)) => Place::Gpu(Arc::new(gpu::Kernel::new(engine)?)),
        }))
    }

    /// A vector of so many +0.
    pub fn zeros(&self, len: usize) -> Result<Floats> {
        let no_room = || Error::device(format!("there is no room for {len} floats"));
        let storage = match &self.0 {
            Place::Host(_) => Storage::Host(bytemuck::try_zeroed_vec(len).map_err(|()| no_room())?),
            Place::Gpu(kernel) => {
                Storage::Gpu(kernel.clone(), kernel.zeros(len.checked_mul(4).ok_or_else(no_room)?)?)
            }
        };
        Ok(Floats { len, storage })
    }

    /// A copy of these values on the device.
    pub fn upload(&self, values: &[f32]) -> Result<Floats> {
        let mut floats = self.zeros(values.len())?;
        floats.write(values)?;
        Ok(floats)
    }

    /// Sets the first `count` floats to +0.
    pub fn clear(&self, floats: &mut Floats, count: usize) -> Result<()> {
        self.clear_stacks(&mut [floats], Shape { buffers: 1, len: count })
    }

    /// Sets all four lanes of the first `count` float4s to +0.
    pub fn clear4(&self, floats: &mut Floats, count: usize) -> Result<()> {
        self.clear_stacks(&mut [floats], Shape { buffers: count, len: 4 })
    }

    /// Sets each of these stacks to +0. If one is too short, none changes.
    pub fn clear_stacks(&self, stacks: &mut [&mut Floats], shape: Shape) -> Result<()> {
        stacks.iter().try_for_each(|stack| self.check(stack, shape, "a vector to clear"))?;
        let count = shape.buffers.saturating_mul(shape.len);
        for stack in stacks {
            match &mut stack.storage {
                Storage::Host(values) => values[..count].fill(0.0),
                Storage::Gpu(kernel, buffer) => kernel.queue.fill(buffer, 0..4 * count, 0)?,
            }
        }
        Ok(())
    }

    /// Clears the first 2, 3, 4 or 6 of these stacks, as OpenMM does: a `count` under 2 clears 2, and 5 or more clears 6.
    pub fn clear_first_stacks(&self, stacks: &mut [&mut Floats], count: usize, shape: Shape) -> Result<()> {
        let (cleared, given) = (if count < 5 { count.max(2) } else { 6 }, stacks.len());
        let too_few =
            || Error::input(format!("a count of {count} clears {cleared} stacks, and there are {given}"));
        self.clear_stacks(stacks.get_mut(..cleared).ok_or_else(too_few)?, shape)
    }

    /// Overwrites `out[c]` with the sum of column `c`.
    pub fn reduce(&self, stack: &Floats, shape: Shape, out: &mut Floats) -> Result<()> {
        self.add_up(&[stack], shape, Store::Overwrite, out)
    }

    /// The same over two stacks. Each step is taken for the first and then the second, so this is not the sum of two sums.
    pub fn reduce_two(&self, stacks: [&Floats; 2], shape: Shape, out: &mut Floats) -> Result<()> {
        self.add_up(&stacks, shape, Store::Overwrite, out)
    }

    /// Adds the sum of column `c` to `out[4 * (c / 3) + c % 3]`. The fourth lanes stay as they are.
    pub fn reduce_into_float4(&self, stack: &Floats, shape: Shape, out: &mut Floats) -> Result<()> {
        self.add_up(&[stack], shape, Store::AddToFloat4, out)
    }

    fn check(&self, floats: &Floats, Shape { buffers, len }: Shape, what: &str) -> Result<()> {
        match (&self.0, &floats.storage) {
            (Place::Host(_), Storage::Host(_)) => {}
            (Place::Gpu(own), Storage::Gpu(kernel, _)) if Arc::ptr_eq(own, kernel) => {}
            _ => return Err(Error::input(format!("{what} was made by other Buffers"))),
        }
        if buffers.checked_mul(len).is_none_or(|needed| needed > floats.len) {
            return Err(Error::input(format!(
                "{what} has {} floats, and needs {buffers} times {len}",
                floats.len
            )));
        }
        Ok(())
    }

    fn add_up(&self, stacks: &[&Floats], shape: Shape, store: Store, out: &mut Floats) -> Result<()> {
        stacks.iter().try_for_each(|stack| self.check(stack, shape, "a stack"))?;
        let written = match store {
            Store::Overwrite => Shape { buffers: 1, len: shape.len },
            Store::AddToFloat4 => Shape { buffers: shape.len.div_ceil(3), len: 4 },
        };
        self.check(out, written, "the output")?;
        let (mut on_host, mut on_gpu) = (Vec::new(), Vec::new());
        for stack in stacks {
            match &stack.storage {
                Storage::Host(values) => on_host.push(&values[..]),
                Storage::Gpu(_, buffer) => on_gpu.push(buffer),
            }
        }
        match (&self.0, &mut out.storage) {
            _ if shape.len == 0 => {}
            (Place::Host(processor), Storage::Host(out)) => {
                cpu::add_up(processor, &on_host, shape, store, out)
            }
            (_, Storage::Gpu(kernel, out)) => kernel.add_up(&on_gpu, shape, store, out)?,
            (Place::Gpu(_), Storage::Host(_)) => unreachable!("the output's place was checked"),
        }
        Ok(())
    }
}

impl Floats {
    /// How many floats it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Replaces its first floats with these.
    pub fn write(&mut self, values: &[f32]) -> Result<()> {
        match &mut self.storage {
            _ if values.len() > self.len => {
                return Err(Error::input(format!(
                    "{} floats do not fit a vector of {}",
                    values.len(),
                    self.len
                )));
            }
            Storage::Host(own) => own[..values.len()].copy_from_slice(values),
            Storage::Gpu(kernel, buffer) => kernel.queue.write(buffer, 0, bytemuck::cast_slice(values))?,
        }
        Ok(())
    }

    /// Its floats, once the operations so far are done.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        match &self.storage {
            Storage::Host(values) => Ok(values.clone()),
            Storage::Gpu(kernel, buffer) => {
                let mut values = vec![0.0; self.len];
                kernel.queue.read(buffer, 0, bytemuck::cast_slice_mut(&mut values))?;
                Ok(values)
            }
        }
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Storage::Gpu(kernel, _) = self { kernel.fmt(f) } else { f.write_str("cpu") }
    }
}
