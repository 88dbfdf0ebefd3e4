//! Memory and streams that are shared with other libraries in the process. Only CUDA has these: all use a device's
//! primary context, so an address means the same to each.
#![allow(unsafe_code)]

use std::any::Any;
use std::sync::Arc;

use crate::memory::Lease;
use crate::{Api, Buffer, Error, Gpu, Result};

/// What the address of any buffer is a multiple of: the widest load of a kernel.
pub const ALIGNMENT: usize = 16;

impl Gpu {
    /// Another library's memory as a buffer. `owner` is dropped when no clone or command uses it any more.
    ///
    /// # Safety
    /// The bytes must be this device's memory, and stay so while `owner` lives. Only the first [`ALIGNMENT`] - 1 may
    /// lie before the allocation.
    pub unsafe fn adopt(
        &self,
        address: usize,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Buffer> {
        if self.info().api != Api::Cuda || !address.is_multiple_of(ALIGNMENT) {
            let reason = format!("only CUDA's memory is shared, at a multiple of {ALIGNMENT} bytes");
            return Err(Error::Invalid { device: self.info().id(), call: "adopt", reason });
        }
        Ok(Buffer(Arc::new(Lease::foreign(self, address, bytes, owner))))
    }

    /// Waits for all that other libraries have queued on the device.
    pub fn wait_for_others(&self) -> Result<()> {
        self.0.driver.wait_for_others()
    }
}

impl Buffer {
    /// Where other libraries find it, if they can.
    pub fn address(&self) -> Option<usize> {
        (self.0.gpu.info().api == Api::Cuda).then(|| self.handle().0)
    }
}
