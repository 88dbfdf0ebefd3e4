//! CUDA and OpenCL behind one interface, opened at run time.
//!
//! Kernel source and bytes go in; bytes come out. A program that uses this crate builds and starts with no driver,
//! and [`list`] says what is missing. Every kernel is compiled so that its arithmetic is IEEE 754 as written:
//! nothing is fused, subnormals are kept, and division and square root are correctly rounded.
//!
//! ```no_run
//! use isofold_drivers::{Api, Arg, Gpu};
//!
//! let gpu = Gpu::open(Api::OpenCl, 0)?;
//! let source = "kernel void count(global uchar* out, ulong n) {
//!     if (get_global_id(0) < n) out[get_global_id(0)] = get_global_id(0);
//! }";
//! let count = gpu.compile(source)?.function("count")?;
//! let (queue, out) = (gpu.queue()?, gpu.buffer(4)?);
//! // SAFETY: the kernel takes a buffer and a word, and writes the first 4 bytes.
//! unsafe { queue.launch(&count, 1, 32, &[Arg::Buffer(&out), Arg::Word(4)])? };
//! let mut bytes = [0; 4];
//! queue.read(&out, 0, &mut bytes)?;
//! assert_eq!(bytes, [0, 1, 2, 3]);
//! # Ok::<(), isofold_drivers::Error>(())
//! ```

mod counters;
mod cuda;
mod disk;
mod driver;
mod error;
mod event;
mod foreign;
mod fork;
mod gpu;
mod info;
mod library;
mod loan;
mod memory;
mod module;
mod opencl;
mod pool;
mod progress;
mod queue;
mod recent;

pub use counters::Counters;
pub use cuda::{CudaCode, compile_cuda, search_python_folders};
pub use error::{Error, Result, Unavailable};
pub use event::Event;
pub use foreign::ALIGNMENT;
pub use fork::check_process;
pub use gpu::{Gpu, list};
pub use info::{Api, Info};
pub use loan::{Loan, Registration};
pub use memory::{Buffer, Pinned};
pub use module::{Function, Module};
pub use queue::{Arg, Queue};
