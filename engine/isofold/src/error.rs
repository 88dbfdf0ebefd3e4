//! Why something could not be done, and whose fault it is.

use crate::{BoundaryError, MpiError};
use std::fmt;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kernel, an argument or a name is wrong.
    Input,
    /// A device is missing, has failed or is out of memory. Or the system has failed, as with a full disk.
    Device,
    /// The device is sound, but lacks what this work needs for the promised bits, such as `f64`. Another may have it.
    Unsupported,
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

    /// An error of this kind, for a library that is built on this one.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error { kind, message: message.to_string() }
    }

    /// The error by which a hook gives up a loop.
    pub fn stopped(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Stopped, message)
    }

    /// The error by which a library built on this one refuses its input.
    pub fn input(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Input, message)
    }

    /// The error by which a library built on this one reports that its device has failed.
    pub fn device(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Device, message)
    }

    /// The error by which a library built on this one reports that its device lacks what the work needs.
    pub fn unsupported(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn from_cpu(error: isofold_cpu::Error) -> Error {
        if matches!(error, isofold_cpu::Error::Stopped) {
            Error::stopped(error)
        } else {
            Error::device(error)
        }
    }

    /// For hand-written kernels too, so that a refusal keeps its kind.
    #[doc(hidden)]
    pub fn from_gpu(error: isofold_gpu::Error) -> Error {
        match error {
            isofold_gpu::Error::Stopped => Error::stopped(error),
            isofold_gpu::Error::Refused { .. } => Error::unsupported(error),
            _ => Error::device(error),
        }
    }
}

impl From<BoundaryError> for Error {
    fn from(error: BoundaryError) -> Error {
        Error::input(error)
    }
}

impl From<MpiError> for Error {
    fn from(error: MpiError) -> Error {
        Error::device(error)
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

/// What the errors of all tools share. `$error` is an enum with a variant `Other(isofold::Error)`. Its own variants
/// are the input's fault.
#[doc(hidden)]
#[macro_export]
macro_rules! tool_error {
    ($error:ident) => {
        /// The result of anything that can fail here.
        pub type Result<T, E = $error> = std::result::Result<T, E>;

        impl $error {
            /// Whose fault it is.
            pub fn kind(&self) -> $crate::ErrorKind {
                if let $error::Other(error) = self { error.kind() } else { $crate::ErrorKind::Input }
            }

            pub(crate) fn input(message: impl std::fmt::Display) -> $error {
                $error::Other($crate::Error::input(message))
            }
        }

        impl From<$error> for $crate::Error {
            fn from(error: $error) -> $crate::Error {
                $crate::Error::new(error.kind(), error)
            }
        }

        /// The plain text, for a `main` that returns the error.
        impl std::fmt::Debug for $error {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
