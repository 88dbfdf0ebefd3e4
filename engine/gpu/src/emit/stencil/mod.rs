//! A stencil and a geometry go in; a kernel comes out that takes a sweep, or several in one trip over memory.
//!
//! The frames are in `src/c/stencil`. They reach a stencil's buffers through lists, which are macros that apply
//! another macro to each entry.

mod block;
mod cells;
mod sweep;

pub(crate) use block::block_kernel;
pub(crate) use sweep::sweep_kernel;
