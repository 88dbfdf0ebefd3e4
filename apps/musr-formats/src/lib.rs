//! musrfit's `.msr` files, and the data files of the muon facilities. Nothing here knows a device or a fit.

#![forbid(unsafe_code)]

pub mod data;
mod error;
pub mod msr;
pub mod points;

pub use error::{Error, Result};
