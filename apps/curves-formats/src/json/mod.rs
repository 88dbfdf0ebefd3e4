//! JSON of any length goes in; the values that are wanted come out, without a tree being built.
//!
//! One pass [chooses](Choice::new) a path, such as `data[].validator.pubkey`. Another follows it.

mod choice;
mod leaves;
mod numbers;
mod path;

pub(crate) use choice::Choice;
pub(crate) use path::{Step, spelled};
