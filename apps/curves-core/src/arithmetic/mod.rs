//! Finite fields, in layers: words, a prime field in [`Lanes`], and a [`Field`] of degree 1 or 2 over that.
//!
//! Every formula is written once over [`Lanes`], and so serves one element in 64-bit words or eight in vectors.
//! Nothing here runs in constant time.

mod field;
mod inverse;
mod lanes;
mod montgomery;
pub mod number;
mod roots;

pub use field::{Element, Field};
pub use lanes::{Form, Lanes, Mask};
pub use montgomery::{Modulus, Montgomery, Portable, Products};
pub use roots::{ODD_POWERS, RootConstants, Roots};
