//! Sums of elliptic-curve points under bitmaps and indices, and multi-scalar multiplication, on CPU, CUDA and OpenCL.
//!
//! **Nothing here runs in constant time, and none of it has been audited.** Times and addresses depend on the points,
//! bits and scalars, so do not give it a secret where anyone can watch those.
//!
//! A [`Table`] decodes and checks points once, and keeps them on its device. Each [`Selection`] is then one sum.
//!
//! ```
//! use isofold::Device;
//! use isofold_curves::{Encoding, Group, Point, Scalar, Selection, Table};
//!
//! // 1G, 2G, ... 10G, as an Ethereum client would receive its keys.
//! let group = Group::Bls12_381G1;
//! let multiple = |k: u64| Point::generator(group).times(&k.into());
//! let mut keys = Vec::new();
//! for k in 1..=10 {
//!     keys.extend(multiple(k).encode(Encoding::Zcash)?);
//! }
//!
//! let table = Table::decode(&Device::open("auto")?, group, Encoding::Zcash, &keys)?;
//! assert_eq!(table.sum(Selection::bitmap(&[0b101u8, 0b10]))?, multiple(1 + 3 + 10));
//! assert_eq!(table.sum(Selection::indices(&[9, 9, 1 | Selection::MINUS]))?, multiple(10 + 10 - 2));
//! assert_eq!(table.msm(&[Scalar::from(2); 10])?, multiple(110));
//! # Ok::<(), isofold_curves::Error>(())
//! ```
//!
//! Results are affine and reduced, and so the same on every device. The features `arkworks` and `blst` add modules
//! that convert to and from those libraries' types. `docs/curves.md` has the encodings and the limits.

#![forbid(unsafe_code)]

#[cfg(feature = "arkworks")]
pub mod arkworks;
mod backend;
#[cfg(feature = "blst")]
pub mod blst;
mod data;
mod error;
pub mod evm;
pub mod kzg;
mod placed;
mod point;
mod progression;
mod scalar;
mod selection;
mod table;

pub use data::Data;
pub use error::{Error, Result};
pub use isofold_curves_core::{Check, Encoding, Fault, Group};
pub use point::Point;
#[doc(hidden)]
pub use progression::progression;
pub use scalar::Scalar;
pub use selection::Selection;
pub use table::Table;
