//! What an isofold kernel means. No device appears here, and no `unsafe`.
//!
//! Data goes one way:
//! 1. `syntax`: text or a traced closure becomes a [`Program`], which knows no types or shapes.
//! 2. `library`: given the arguments' layouts, each function's rule spells its result in the typed graph.
//! 3. `typed`: that graph has a dozen kinds of node. Its checks become more graph.
//! 4. `planner`: reductions are grouped into passes, and each pass's elements are lowered to a [`tape`].
//! 5. [`plan`]: the passes and their buffers, which a back end runs.
//!
//! A [`Step`] of a loop takes the same way, and ends as a [`stencil`] where one trip over the grid will do.

#![forbid(unsafe_code)]

mod error;
mod library;
pub mod plan;
mod planner;
pub mod stencil;
mod step;
mod syntax;
pub mod tape;
mod typed;

pub use error::Error;
pub use library::{Half, function_names};
pub use planner::{Argument, Planned, Runner};
pub use step::{Boundary, Fused, Mode, Settled, State, Step, Sweep};
pub use syntax::{Axes, Expr, Operand, Program, Reduction, Results};
