//! The libraries' errors go in; a message and an exit status come out.

use std::fmt;

/// Why a command did not finish.
#[derive(Debug)]
pub enum Failure {
    /// The usage or the input is wrong.
    Input(String),
    /// A device or the system failed.
    System(String),
    /// A sound device lacks what the work needs. Under `--device all` that is no failure.
    Unsupported(String),
    /// A loop ended without converging. Its results are written.
    Unconverged(String),
    /// A signal asked the work to stop. What there was is written.
    Interrupted(i32, String),
}

pub type Result<T> = std::result::Result<T, Failure>;

/// Returns a [`Failure::Input`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::failure::Failure::Input(format!($($message)*)))
    };
}
pub(crate) use refuse;

impl Failure {
    /// Tells the user, and gives the exit status.
    pub fn conclude(&self) -> u8 {
        let status = self.announce();
        if let Failure::Interrupted(signal, _) = self {
            crate::interrupt::obey(*signal);
        }
        status
    }

    /// The same, but a signal does not end the process.
    pub fn announce(&self) -> u8 {
        let (kind, status) = match self {
            Failure::System(_) | Failure::Unsupported(_) => ("error", 1),
            Failure::Input(_) => ("error", 2),
            Failure::Unconverged(_) => ("not converged", 3),
            Failure::Interrupted(signal, _) => ("interrupted", 128 + *signal as u8),
        };
        crate::report::tell(kind, self);
        status
    }

    /// Whether a device or the system is the cause, so that other input would fare no better.
    pub fn is_the_machines(&self) -> bool {
        matches!(self, Failure::System(_) | Failure::Unsupported(_))
    }

    /// The same failure, said to concern `subject`.
    pub fn about(self, subject: impl fmt::Display) -> Failure {
        self.reworded(|cause| format!("{subject}: {cause}"))
    }

    /// The same kind of failure, with another message.
    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Failure {
        match self {
            Failure::Input(cause) => Failure::Input(reword(cause)),
            Failure::System(cause) => Failure::System(reword(cause)),
            Failure::Unsupported(cause) => Failure::Unsupported(reword(cause)),
            Failure::Unconverged(cause) => Failure::Unconverged(reword(cause)),
            Failure::Interrupted(signal, cause) => Failure::Interrupted(signal, reword(cause)),
        }
    }
}

impl From<isofold::Error> for Failure {
    fn from(error: isofold::Error) -> Failure {
        match error.kind() {
            isofold::ErrorKind::Input => Failure::Input(error.to_string()),
            isofold::ErrorKind::Unsupported => Failure::Unsupported(error.to_string()),
            _ => Failure::System(error.to_string()),
        }
    }
}

macro_rules! from_tools {
    ($($tool:ident),*) => {$(
        impl From<$tool::Error> for Failure {
            fn from(error: $tool::Error) -> Failure {
                isofold::Error::from(error).into()
            }
        }
    )*};
}

from_tools!(isofold_amoeba, isofold_curves, isofold_musr);

impl From<isofold_amoeba_formats::Error> for Failure {
    fn from(error: isofold_amoeba_formats::Error) -> Failure {
        Failure::Input(error.to_string())
    }
}

impl From<isofold_files::Error> for Failure {
    fn from(error: isofold_files::Error) -> Failure {
        match error {
            isofold_files::Error::Input(cause) => Failure::Input(cause),
            isofold_files::Error::System(cause) => Failure::System(cause),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Failure::*;
        let (Input(cause) | System(cause) | Unsupported(cause) | Unconverged(cause) | Interrupted(_, cause)) =
            self;
        f.write_str(cause)
    }
}
