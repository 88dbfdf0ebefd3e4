//! What an isofold kernel means.

#![forbid(unsafe_code)]

pub mod plan;
pub mod tape;
