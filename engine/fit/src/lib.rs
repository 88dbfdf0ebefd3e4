//! Fits traced models to data, with the same bits on every device.

#![forbid(unsafe_code)]

mod block;
mod kernels;
mod layout;
mod linked;
mod model;
mod point;
mod statistic;

pub use block::Block;
pub use isofold_minimise::*;
pub use linked::Linked;
pub use model::Model;
pub use point::{Abscissa, Point};
pub use statistic::Statistic;
