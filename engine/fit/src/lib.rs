//! Fits traced models to data, with the same bits on every device.

#![forbid(unsafe_code)]

pub use isofold_minimise::*;
