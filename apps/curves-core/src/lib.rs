//! What every back end of `isofold-curves` shares: the groups' constants, the formulas, and the encodings.
//!
//! Points pass between the parts as *words*: x and then y, each as c0 and then perhaps c1, each of those in
//! Montgomery form and below p, least significant word first. Infinity is all zeros. That is blst's layout.

#![forbid(unsafe_code)]

pub mod arithmetic;
mod catalogue;
mod constants;
mod curve;
mod encoding;
mod fault;
mod group;
pub mod host;
mod jacobian;
mod selection;
mod windows;

pub use constants::{Constants, Membership};
pub use curve::Curve;
pub use encoding::{Encoding, Layout, Parsed, Sign, Tag};
pub use fault::{BadPoint, Check, Fault};
pub use group::{Group, MAX_POINT_WORDS};
pub use selection::{MAX_POINTS, MINUS, Selection};
pub use windows::{Digits, Windows, significant_bits};
