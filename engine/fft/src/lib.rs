//! Fourier transforms with the same bits on every device.
//!
//! ```
//! use isofold::Device;
//! use isofold_fft::{Complex, Plan};
//!
//! let plan = Plan::rfft(&Device::open("auto")?, &[4])?;
//! let mut channels = [Complex::default(); 3];
//! plan.run(&[1.0f32, 2.0, 3.0, 4.0], &mut channels)?;
//! assert_eq!(channels, [Complex::new(10.0, 0.0), Complex::new(-2.0, 2.0), Complex::new(-2.0, 0.0)]);
//! # Ok::<(), isofold::Error>(())
//! ```
//!
//! A [`Plan`] is one of NumPy's `fftn`, `ifftn`, `rfftn` and `irfftn` for one shape, in `f32` or `f64`. It runs on
//! batches of any size, in slices or in arrays that stay on a GPU. A [`Stage`] of your own can be fused into its first
//! or its last pass over memory. Lengths with no prime factor above 7 are the fastest, and all others work.
//!
//! [`Float`] and [`Value`] are for bounds alone.

mod gpu;
mod host;
mod passes;
mod plan;
mod problem;
mod stage;
mod value;

pub use isofold_fft_order::{Complex, MAX_AXIS, Norm};
pub use plan::{Plan, Queued};
pub use stage::Stage;
pub use value::{Float, Value};

/// The version of the order of operations. A release that changes the bits of any transform raises it.
pub const NUMERICS: u32 = 1;

/// The most elements in the shape of a plan. A batch may have more.
pub const MAX_GRID: usize = 1 << 31;
