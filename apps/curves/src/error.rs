//! Why something was refused, or failed.

use isofold::ErrorKind;
use isofold_curves_core::{BadPoint, Fault};
use std::fmt::{self, Display};

/// A failure. Places and indices count from 0.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The first point that is bad.
    #[error("point {index} {fault}")]
    #[non_exhaustive]
    Point {
        /// Its place among those that were given.
        index: usize,
        /// The reason.
        fault: Fault,
    },
    /// The first index that is past the table.
    #[error(
        "selection {selection} has the index {index} at place {place}, and the table has {points} points"
    )]
    #[non_exhaustive]
    Index {
        /// The selection's place in its call.
        selection: usize,
        /// The index's place in its list.
        place: usize,
        /// The index, without its sign.
        index: usize,
        /// The table's length.
        points: usize,
    },
    /// Lengths, counts or types that do not fit, or a failure of the device.
    #[error(transparent)]
    Other(#[from] isofold::Error),
}

/// The result of anything that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        if let Error::Other(error) = self { error.kind() } else { ErrorKind::Input }
    }

    pub(crate) fn input(message: impl Display) -> Error {
        isofold::Error::input(message).into()
    }

    pub(crate) fn point(BadPoint { index, fault }: BadPoint) -> Error {
        Error::Point { index, fault }
    }

    pub(crate) fn memory(bytes: usize) -> Error {
        isofold::Error::device(format!("the host has no room for a table of {bytes} bytes")).into()
    }
}

impl From<Error> for isofold::Error {
    fn from(error: Error) -> isofold::Error {
        if let Error::Other(error) = error { error } else { isofold::Error::input(error) }
    }
}

/// The plain text, for a `main` that returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
