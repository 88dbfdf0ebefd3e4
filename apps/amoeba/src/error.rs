//! Why something was refused, or failed.

use crate::Evaluation;
use isofold::ErrorKind;
use std::fmt::{self, Display};

/// A failure. Atoms count from 0.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The closest two atoms, which are less than 0.01 nm apart.
    #[error("atoms {} and {} clash: they are {distance:.4} nm apart", atoms[0], atoms[1])]
    #[non_exhaustive]
    Clash {
        /// The lower index first.
        atoms: [usize; 2],
        /// In nm.
        distance: f64,
    },
    /// The mutual dipoles did not reach their target.
    #[error("the induced dipoles did not converge: {reason}")]
    #[non_exhaustive]
    NotConverged {
        /// What happened, with the closest atoms that are not bonded, which are the usual cause.
        reason: String,
        /// The results of the last dipoles that were tried.
        evaluation: Box<Evaluation>,
    },
    /// A system or positions that are not valid, or a failure of the device.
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

    pub(crate) fn device(message: impl Display) -> Error {
        isofold::Error::device(message).into()
    }
}

#[doc(hidden)]
impl From<isofold_drivers::Error> for Error {
    fn from(error: isofold_drivers::Error) -> Error {
        Error::device(error)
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
