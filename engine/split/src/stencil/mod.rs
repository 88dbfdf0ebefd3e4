//! A stencil and the members go in; a sweeper comes out that has a slice of the grid on each of them.
//!
//! `slices` cuts the grid and `halos` works out what must move after a sweep. Neither needs a back end. `sweeper`
//! moves it.

mod halos;
mod rows;
mod slices;
mod sweeper;

pub use slices::{Padding, Slice, Slices};
pub use sweeper::SplitSweeper;
