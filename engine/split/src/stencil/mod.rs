//! A stencil and the members go in; a sweeper comes out that has a slice of the grid on each of them.
//!
//! `slices` cuts the grid and `halos` works out what must move after a sweep. Neither needs a back end. `sweeper`
//! moves it within a process, and `ranked` between processes, once `gather` has brought each its slice.

mod gather;
mod halos;
mod ranked;
mod rows;
mod slices;
mod sweeper;

pub use ranked::RankedSweeper;
pub use slices::{Padding, Slice, Slices};
pub use sweeper::SplitSweeper;
