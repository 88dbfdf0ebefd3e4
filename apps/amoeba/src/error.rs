//! Why something was refused, or failed.

use crate::Evaluation;
use std::fmt::Display;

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

isofold::tool_error!(Error);

impl Error {
    pub(crate) fn device(message: impl Display) -> Error {
        isofold::Error::device(message).into()
    }

    pub(crate) fn unsupported(message: impl Display) -> Error {
        isofold::Error::unsupported(message).into()
    }
}

#[doc(hidden)]
impl From<isofold_drivers::Error> for Error {
    fn from(error: isofold_drivers::Error) -> Error {
        Error::device(error)
    }
}

impl From<isofold_amoeba_formats::Error> for Error {
    fn from(error: isofold_amoeba_formats::Error) -> Error {
        Error::input(error)
    }
}
