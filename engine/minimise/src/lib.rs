//! Minimises a sum of blocks, each with parameters of its own, and finds their errors.

#![forbid(unsafe_code)]

mod objective;

pub use objective::{Objective, Order, Term};
