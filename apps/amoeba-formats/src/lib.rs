//! The description of an AMOEBA system, and the files that it and its positions come in. No device.

#![forbid(unsafe_code)]

mod dcd;
mod elements;
mod error;
mod frames;
mod input;
mod lattice;
mod pdb;
mod state_xml;
mod system;
mod system_xml;
mod xml;

pub use error::Error;
pub use frames::{Frame, Frames};
pub use system::{Atom, Axes, Cell, Method, Pme, Polarization, System};
pub use system_xml::{SystemFile, parse_system, read_system};

/// The most atoms that a file may have.
const MAX_ATOMS: usize = 1 << 24;
