//! The description of an AMOEBA system, and the files that it and its positions come in. No device.

#![forbid(unsafe_code)]

mod system;

pub use system::{Atom, Axes, Cell, Method, Pme, Polarization, System};
