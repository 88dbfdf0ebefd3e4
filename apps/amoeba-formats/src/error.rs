//! Why a file was refused.

use std::fmt::{self, Display};
use std::path::Path;

/// A file that cannot be read. The text names the file, the place in it and the cause.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Display) -> Error {
        Error(format!("{}: {cause}", path.display()))
    }

    /// Frames count from 0.
    pub(crate) fn at_frame(path: &Path, frame: u64, cause: impl Display) -> Error {
        Error(format!("{}, frame {frame}: {cause}", path.display()))
    }

    /// Lines count from 1.
    pub(crate) fn at_line(path: &Path, line: u64, cause: impl Display) -> Error {
        Error(format!("{}, line {line}: {cause}", path.display()))
    }
}

/// The plain text, for a `main` that returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// A piece of a file, made short and safe to print.
pub(crate) fn shown(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(60)]);
    format!("{}{}", text.escape_debug(), if bytes.len() > 60 { "..." } else { "" })
}
