//! Maths functions with the same bits on every device.
//!
//! Each function is written once, generic over [`Lanes`], from IEEE 754 operations alone. Scalars and
//! SIMD vectors run that code; a tracer records it for the GPUs. Code outside the engine is generic
//! over [`Real`].
//!
//! # Looping over a slice
//!
//! Wrap each native vector in [`Vector`]. Mark every function and closure between `dispatch!` and the
//! arithmetic `#[inline(always)]`: one that is not inlined is compiled for the oldest instruction set,
//! and runs many times slower.
//!
//! ```
//! use fearless_simd::{Level, dispatch, prelude::*};
//! use isofold_maths::{Real, Vector};
//!
//! #[inline(always)]
//! fn damped<T: Real>(x: T) -> T {
//!     (-x).exp() * (x.lit(3.0) * x).cos()
//! }
//!
//! #[inline(always)]
//! fn damp_all<S: Simd>(simd: S, values: &mut [f64]) {
//!     let mut chunks = values.chunks_exact_mut(S::f64s::LEN);
//!     for chunk in &mut chunks {
//!         damped(Vector(S::f64s::from_slice(simd, chunk))).0.store_slice(chunk);
//!     }
//!     for value in chunks.into_remainder() {
//!         *value = damped(*value);
//!     }
//! }
//!
//! let mut values = [0.5; 19];
//! dispatch!(Level::new(), simd => damp_all(simd, &mut values));
//! assert_eq!(values, [damped(0.5); 19]);
//! ```

#![forbid(unsafe_code)]

mod arc;
mod coefficients;
mod erf;
mod exp;
mod float;
mod function;
mod hyperbolic;
mod log;
mod pair;
mod pow;
mod quadrant;
mod real;
mod root;
mod scalar;
mod table;
mod traits;
mod trig;
mod vector;

pub use function::Function;
pub use real::Real;
pub use traits::{Arith, Lanes, Word};
pub use vector::{Bits, Vector};

/// Tells the compiler that the branch which calls this is seldom taken.
#[cold]
#[inline(always)]
fn cold_path() {}
