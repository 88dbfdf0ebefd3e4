//! A pass and a geometry go in; a kernel's source, in a C that CUDA and OpenCL both build, comes out.
//!
//! The kernels' frames are written by hand, in `src/c`. What depends on the pass is generated here as small
//! functions that those frames call. Nothing in this module needs a device.

mod access;
mod bundle;
mod folds;
mod kernels;
mod routine;
mod stencil;
mod tape;
mod unit;
mod wide;

pub(crate) use access::{Route, Routes, Walk};
pub(crate) use bundle::bundle_kernel;
pub(crate) use folds::Accumulator;
pub(crate) use kernels::{fold_kernel, map_kernel, merge_kernel};
pub(crate) use stencil::{block_kernel, sweep_kernel};
pub(crate) use tape::{inlined_size, tapes};
pub(crate) use unit::{Argument, Kernel, MAX_INLINED, Memory};
pub(crate) use wide::{Slots, wide_kernel};
