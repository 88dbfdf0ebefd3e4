//! Failures, each with a message for the user and the party at fault.

use std::fmt::Display;
use std::io::{self, ErrorKind};

/// Why a file could not be read or written. The message names the file, the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The file, its path or the request is wrong. A command exits with status 2.
    #[error("{0}")]
    Input(String),
    /// The system failed, as with a full disk. A command exits with status 1.
    #[error("{0}")]
    System(String),
}

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the user's input is at fault, and not the system.
    pub fn is_input(&self) -> bool {
        matches!(self, Error::Input(_))
    }

    /// The same failure, said to be at `place`.
    pub fn at(self, place: impl Display) -> Error {
        match self {
            Error::Input(cause) => Error::Input(format!("{place}: {cause}")),
            Error::System(cause) => Error::System(format!("{place}: {cause}")),
        }
    }

    /// A failure on a path that the user gave, which is their fault if the path is wrong.
    pub fn on_path(error: io::Error) -> Error {
        use ErrorKind::*;
        match error.kind() {
            NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename | InvalidInput
            | ReadOnlyFilesystem => Error::Input(error.to_string()),
            _ => Error::system(error),
        }
    }

    /// A failure that is not the user's fault.
    pub fn system(error: io::Error) -> Error {
        Error::System(error.to_string())
    }
}

/// Returns an [`Error::Input`] with a formatted message.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}
pub(crate) use crate::refuse;

/// A file's text in quotes, cut short and with control characters escaped, so that it is safe to print.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
