//! The files of `isofold curve`: points, scalars, bits, indices and blobs, as lines of hex, JSON or packed bytes.
//!
//! A [`Reader`] turns each into packed bytes, which lie in a temporary file if they are many. So every count is
//! known, and every fault of form is found, before any arithmetic starts. Nothing here checks that a point is on
//! its curve. `docs/curve-command.md` describes the formats.

#![forbid(unsafe_code)]

mod bits;
mod blobs;
mod dialect;
mod document;
mod hex;
mod indices;
mod json;
mod lines;
mod listing;
mod points;
mod reader;
mod scalars;
mod sums;
mod write;

pub use bits::Bitmap;
pub use blobs::Blobs;
pub use dialect::Dialect;
pub use hex::to_hex;
pub use indices::Indices;
pub use points::Points;
pub use reader::{Reader, Remark};
pub use scalars::Scalars;
pub use sums::Sums;
pub use write::{Format, write_points};

/// The most bitmaps, lists of indices or blobs in one call.
pub const MAX_SUMS: usize = 1 << 16;
