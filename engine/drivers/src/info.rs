//! What a device is called and what it can do, as plain data.

use std::fmt;

/// A way to reach devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// NVIDIA's driver, with NVRTC as its compiler.
    Cuda,
    /// Any OpenCL 1.2 or later.
    OpenCl,
}

impl Api {
    /// Every API, the preferred one first.
    pub const ALL: [Api; 2] = [Api::Cuda, Api::OpenCl];
}

/// Writes `cuda` or `opencl`, as in a device's id.
impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Api::Cuda => "cuda",
            Api::OpenCl => "opencl",
        })
    }
}

/// One device and its limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    /// How it is reached.
    pub api: Api,
    /// Its place in [`list`](crate::list).
    pub index: usize,
    /// The maker's name for it.
    pub name: String,
    /// Bytes of device memory.
    pub memory: u64,
    /// Bytes in the largest single buffer.
    pub max_buffer: u64,
    /// Multiprocessors, or cores.
    pub compute_units: usize,
    /// Threads in the largest group. A given kernel may allow fewer.
    pub max_threads: usize,
    /// Bytes of memory that the threads of a group share.
    pub local_memory: usize,
    /// Bytes of arguments that a kernel may take, at 8 for each.
    pub max_argument_bytes: usize,
    /// False for a CPU or another kind of device behind OpenCL.
    pub is_gpu: bool,
    /// Why its `f32` arithmetic is not IEEE 754, if it is not.
    pub f32_fault: Option<String>,
    /// Why its `f64` arithmetic is missing or not IEEE 754, if it is.
    pub f64_fault: Option<String>,
    /// Whether it has 64-bit atomic add, exchange and compare-and-swap.
    pub atomics64: bool,
}

impl Info {
    /// The name that selects this device, such as `cuda:0`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.api, self.index)
    }
}
