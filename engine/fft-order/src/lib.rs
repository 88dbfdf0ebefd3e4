//! The one order of operations of isofold's Fourier transforms.
//!
//! A length goes in. Its [`Shape`], its twiddle factors and the butterflies come out, and together they fix every
//! rounding. A device may move the data as it likes. [`reference`] is the definition, one element at a time.
//!
//! Two things are left open, since neither can reach any other value: the sign of a zero, and the bits of a NaN.
//! A transform's results are therefore passed through [`Float::canonical`].

mod butterfly;
mod complex;
mod composed;
mod pod;
pub mod reference;
mod shape;
mod twiddles;

pub use butterfly::{butterfly, column_of_four, turn, untangle};
pub use complex::{Complex, Float};
pub use composed::{Chirp, MAX_AXIS, Norm, halved, padded, scale, tangle};
pub use shape::{Leg, MAX_LENGTH, Shape};
pub use twiddles::{Between, Untangling, root, stage_twiddles};
