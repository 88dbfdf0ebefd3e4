//! Fourier transforms on CUDA and OpenCL devices, with the bits of `isofold_fft_order::reference`.
//!
//! A shape and the caller's [`Hooks`] go in; a [`Transform`] comes out, which has a kernel for each leg. On the way,
//! `tile` shares a leg among a group's threads, `padding` lays out their local memory, `tables` gathers the twiddle
//! factors, and `source` writes the kernel around the butterflies that `trace` records.
//! `docs/internals/fft-gpu.md` explains the design.

mod hooks;
mod padding;
mod plan;
mod source;
mod tables;
mod tile;
mod trace;
mod transform;

pub use hooks::{Hooks, Kind, Sums};
pub use plan::Plan;
pub use source::prelude;
pub use tile::Limits;
pub use trace::{Traced, traced};
pub use transform::Transform;
