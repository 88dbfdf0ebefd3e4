//! Why something could not be done, and whose fault it is.

use std::fmt;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kernel, an argument or a name is wrong.
    Input,
    /// A device is missing, has failed, is out of memory, or cannot keep the promise for this kernel.
    Device,
    /// The caller's [`Observer`](crate::Observer), or a hook, stopped the run.
    Stopped,
}

/// A failure. Its text names the cause, and for a parsed kernel shows the place.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The result of anything that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The error by which a hook gives up a loop.
    pub fn stopped(message: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Stopped, message: message.to_string() }
    }

    /// The error by which a library built on this one refuses its input.
    pub fn input(message: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Input, message: message.to_string() }
    }

    /// The error by which a library built on this one reports that its device has failed.
    pub fn device(message: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Device, message: message.to_string() }
    }

    pub(crate) fn from_cpu(error: isofold_cpu::Error) -> Error {
        let stopped = matches!(error, isofold_cpu::Error::Stopped);
        Error {
            kind: if stopped { ErrorKind::Stopped } else { ErrorKind::Device },
            message: error.to_string(),
        }
    }

    pub(crate) fn from_gpu(error: isofold_gpu::Error) -> Error {
        let stopped = matches!(error, isofold_gpu::Error::Stopped);
        Error {
            kind: if stopped { ErrorKind::Stopped } else { ErrorKind::Device },
            message: error.to_string(),
        }
    }
}

#[doc(hidden)]
impl From<isofold_graph::Error> for Error {
    fn from(error: isofold_graph::Error) -> Error {
        Error::input(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The plain text, so that a caret stays under its place when `main` returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
