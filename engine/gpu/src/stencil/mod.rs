//! A stencil and its inputs go in; a sweeper comes out, whose fields stay on the device.
//!
//! `grid`, `shares` and `blocks` choose the geometry from the stencil and `tuning`, with no device. `prepared` holds
//! the kernels, `fields` the memory, and `sweeper` launches the one on the other; `leg` keeps launches queued ahead
//! of their tests. `docs/internals/gpu-stencils.md` explains the design.

mod blocks;
mod fields;
mod grid;
mod leg;
mod prepared;
mod scratch;
mod shares;
mod sweeper;
mod tuning;

pub use prepared::{PreparedStencil, stencil_sources};
pub use sweeper::GridSweeper;

pub(crate) use blocks::BlockGeometry;
pub(crate) use grid::Grid;
pub(crate) use scratch::WORDS;
pub(crate) use shares::{Shares, SweepGeometry};
pub(crate) use tuning::StencilTuning;
