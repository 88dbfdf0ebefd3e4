//! AMOEBA polarizable electrostatics: the energy, forces and induced dipoles of OpenMM's `AmoebaMultipoleForce`, with
//! the same bits on every device.
//!
//! Units are OpenMM's: nm, elementary charges and kJ/mol. A [`Context`] sets a [`System`] up once, and then evaluates
//! it at any positions.
//!
//! ```
//! use isofold::Device;
//! use isofold_amoeba::{Atom, Context, Precision, System};
//!
//! // An ion, and half a nanometre away an atom that it polarizes.
//! let (mut ion, mut atom, mut system) = (Atom::default(), Atom::default(), System::default());
//! (ion.charge, atom.polarizability) = (1.0, 0.002);
//! system.atoms = vec![ion, atom];
//!
//! let mut context = Context::new(&Device::open("cpu")?, &system, Precision::Double)?;
//! let first = context.evaluate(&[[0.0; 3], [0.5, 0.0, 0.0]], None)?;
//! assert!((first.induced_dipoles[1][0] - 0.002 / 0.25).abs() < 1e-12);
//! assert!(first.energy < 0.0 && first.forces[1][0] < 0.0);
//!
//! // A simulation starts each solve from the last step's dipoles.
//! let second = context.evaluate_from(&[[0.0; 3], [0.49, 0.0, 0.0]], None, &first)?;
//! assert!(second.energy < first.energy);
//! # Ok::<(), isofold_amoeba::Error>(())
//! ```
//!
//! `docs/amoeba.md` is the manual, and `docs/internals/amoeba.md` has the design.

pub mod buffers;
mod cells;
mod context;
mod cpu;
mod error;
mod evaluation;
mod ewald;
mod flow;
mod gpu;
mod model;
mod observables;
mod scene;
mod terms;
mod topology;

pub use context::{Context, Precision};
pub use error::{Error, Result};
pub use evaluation::{Evaluation, Guess};
pub use isofold_amoeba_formats::{Atom, Axes, Cell, Method, Pme, Polarization, System};
pub use observables::SystemMoments;

/// The version of the arithmetic. Results have the same bits in every release that has the same number.
pub const NUMERICS: u32 = 1;
