//! Memory that outlasts many pushes goes in; a guard comes out, while which a GPU copies straight from it.

use isofold::Device;
use isofold_drivers::Registration;
use std::sync::Arc;

/// Lets a GPU read a ring's buffer with no help from the processor, until it is dropped.
///
/// It serves every [`Spectrometer`](crate::Spectrometer) of the device. Pinning is slow, so keep it for as long as
/// the memory is in use. It changes no result.
#[derive(Debug)]
pub struct Pin {
    _registration: Registration,
}

impl Pin {
    /// Pins the bytes, and keeps their owner alive. `None` unless the device is CUDA's and its driver agrees;
    /// pushes then work all the same.
    pub fn new(device: &Device, memory: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Option<Pin> {
        let engine = device.parts("a spectrometer").ok()?.1?;
        Some(Pin { _registration: engine.gpu().register(memory)? })
    }
}
