//! Runs isofold plans on CUDA and OpenCL devices, with the bits of `isofold_graph::plan::reference`.
//!
//! A plan goes in and its results come out. On the way, `arrange` mends its order of reading, `place` says where
//! each buffer lies, `slices` cuts each pass into boxes, `geometry` shares a box among threads and `emit` writes
//! the kernels. Together these make a `schedule`, with no device, which `run` carries out.
//! `docs/internals/gpu.md` explains the design. Stencils have a module of their own, `stencil`.

mod arrange;
mod bundle;
mod compiled;
mod copy;
mod emit;
mod engine;
mod error;
mod geometry;
mod hoist;
mod launch;
mod place;
mod prepared;
mod run;
mod schedule;
mod slices;
mod stencil;
mod transfer;
mod tuning;

pub use copy::copy;
pub use engine::Engine;
pub use error::Error;
pub use prepared::{Prepared, Source, Target};
pub use schedule::sources;
pub use stencil::{GridSweeper, PreparedStencil, stencil_sources};

/// What goes before a hand-written kernel, so that it builds as CUDA C++ and as OpenCL C.
pub const DIALECT: &str = concat!(include_str!("c/dialect.h"), include_str!("c/atomics.h"));
