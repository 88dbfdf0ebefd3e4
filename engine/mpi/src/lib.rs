//! Bytes between the ranks of any MPI. Nothing is linked: the library is found and opened at run time.
//!
//! `launcher` reads what started this process, `search` finds a library to match, and `abi` tells which of three
//! binary interfaces it has. A [`Communicator`] then sends and receives, and that is all: MPI never sees a number.

mod abi;
mod communicator;
mod launcher;
mod search;

pub use communicator::Communicator;

/// Why MPI cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;
