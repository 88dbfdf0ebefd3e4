//! Why something could not be done, and whose fault it is.

use isofold::ErrorKind;
use std::fmt;
use std::path::Path;

/// A failure. Its text names the file, the place and the cause.
///
/// A fit that does not converge is no error: its [`Report`](crate::Report) says why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_missing_data: bool,
}

/// The result of anything that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whose fault it is. [`ErrorKind::Device`] includes the system, as with a full disk.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether a RUN line's file is in none of the places where it is sought.
    pub fn is_missing_data(&self) -> bool {
        self.is_missing_data
    }

    pub(crate) fn of_missing_data(self) -> Error {
        Error { is_missing_data: true, ..self }
    }

    /// The same failure, with a further clause.
    pub(crate) fn and(self, clause: &str) -> Error {
        Error { message: format!("{}; {clause}", self.message), ..self }
    }

    /// The same failure, told of another file that has the same lines.
    pub(crate) fn moved(self, from: &Path, to: &Path) -> Error {
        let rest = self.message.strip_prefix(&format!("{}, line ", from.display()));
        rest.map_or(self.clone(), |rest| Error { message: format!("{}, line {rest}", to.display()), ..self })
    }

    pub(crate) fn input(message: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Input, message: message.to_string(), is_missing_data: false }
    }
}

impl From<isofold::Error> for Error {
    fn from(error: isofold::Error) -> Error {
        Error { kind: error.kind(), ..Error::input(error) }
    }
}

impl From<isofold_musr_formats::Error> for Error {
    fn from(error: isofold_musr_formats::Error) -> Error {
        Error::input(error)
    }
}

#[doc(hidden)]
impl From<isofold_files::Error> for Error {
    fn from(error: isofold_files::Error) -> Error {
        let kind = if error.is_input() { ErrorKind::Input } else { ErrorKind::Device };
        Error { kind, ..Error::input(error) }
    }
}
