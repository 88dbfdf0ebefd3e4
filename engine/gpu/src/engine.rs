//! An open device and the host's threads go in; an engine comes out, which moves arrays and prepares plans.

use crate::transfer::Channel;
use crate::tuning::Tuning;
use crate::{Error, Prepared, PreparedStencil};
use isofold_cpu::Cpu;
use isofold_drivers::{Buffer, Gpu};
use isofold_graph::plan::Plan;
use isofold_graph::stencil::Stencil;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A device that runs plans. Clones share it, and any number of threads may use it at once.
#[derive(Clone)]
pub struct Engine {
    gpu: Gpu,
    pub(crate) cpu: Arc<Cpu>,
    pub(crate) tuning: Arc<Tuning>,
    seed: u64,
    idle: Arc<Mutex<Vec<Channel>>>,
}

impl Engine {
    /// An engine on `gpu`, whose pinned buffers the threads of `cpu` fill and empty.
    pub fn new(gpu: Gpu, cpu: Cpu) -> Result<Engine, Error> {
        let idle = Arc::new(Mutex::new(vec![Channel::new(&gpu, &cpu)?]));
        Ok(Engine { tuning: Arc::new(Tuning::new(gpu.info(), 0)), gpu, cpu: Arc::new(cpu), seed: 0, idle })
    }

    /// Its device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The host's threads.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// The same engine with other sizes of groups, batches and slices, which change no result.
    ///
    /// Seed 0 is the default. The others are awkward and small, so that tests take every path on small inputs.
    pub fn with_tuning(self, seed: u64) -> Engine {
        Engine { tuning: Arc::new(Tuning::new(self.gpu.info(), seed)), seed, ..self }
    }

    /// The seed of its tuning.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// A new device buffer with these bytes.
    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer, Error> {
        let buffer = self.gpu.buffer(bytes.len())?;
        self.with_channel(|channel| {
            channel.send(bytes, &buffer, self.tuning.slice_bytes, &())?;
            channel.settle()
        })?;
        Ok(buffer)
    }

    /// Fills `bytes` from the start of a buffer.
    pub fn download(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<(), Error> {
        self.with_channel(|channel| channel.fetch(buffer, bytes, self.tuning.slice_bytes, &()))
    }

    /// Checks that this device can run a plan with the promised bits. Its kernels are compiled when it first runs.
    pub fn prepare(&self, plan: Arc<Plan>) -> Result<Prepared, Error> {
        Prepared::new(self.clone(), plan)
    }

    /// Checks that this device can sweep a stencil with the promised bits.
    pub fn prepare_stencil(&self, stencil: Arc<Stencil>) -> Result<PreparedStencil, Error> {
        PreparedStencil::new(self.clone(), stencil)
    }

    /// Lends queues that nothing else is using. `work` leaves them idle, or fails; then they are dropped, which waits.
    pub(crate) fn with_channel(
        &self,
        work: impl FnOnce(&mut Channel) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut channel = self.take_channel()?;
        work(&mut channel)?;
        self.return_channel(channel);
        Ok(())
    }

    /// Queues that nothing else is using.
    pub(crate) fn take_channel(&self) -> Result<Channel, Error> {
        isofold_drivers::check_process(self.gpu.info().api).map_err(isofold_drivers::Error::from)?;
        let idle = lock(&self.idle).pop();
        idle.map_or_else(|| Channel::new(&self.gpu, &self.cpu), Ok)
    }

    /// Takes back queues that are idle.
    pub(crate) fn return_channel(&self, channel: Channel) {
        lock(&self.idle).push(channel);
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.gpu).finish()
    }
}

/// Locks data that stays sound if a holder of the lock panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
