//! The errors of the tools and their formats go in; Python's exceptions come out.

use crate::errors::of_kind;
use isofold::ErrorKind;
use pyo3::exceptions::{PyFileNotFoundError, PyIsADirectoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

/// The command's flags that messages name, and that are keywords here.
const KEYWORDS: [&str; 14] = [
    "bands",
    "bandwidth",
    "block_size",
    "centre_frequency",
    "encoding",
    "group",
    "input_polarizations",
    "lost_bit",
    "nbits",
    "nsidechannelitems",
    "sample_rate",
    "selected_bit",
    "selected_sidechannel",
    "speadheap_size",
];

/// A message of the command's, in the words of Python's interface.
pub fn reworded(message: &str) -> String {
    let message = message.replace("--curve, ", "").replace("--curve and ", "");
    KEYWORDS.iter().fold(message, |text, name| text.replace(&format!("--{name}"), &format!("`{name}`")))
}

/// The formats keep an error of the system only as text, in which the standard library has put its number.
fn exception(kind: ErrorKind, error: &dyn ToString) -> PyErr {
    let message = reworded(&error.to_string());
    let numbered = message.rsplit_once(" (os error ").and_then(|(before, rest)| {
        let (number, after) = rest.split_once(')')?;
        Some((number.parse::<i32>().ok()?, format!("{before}{after}")))
    });
    match numbered {
        Some((number, text)) if cfg!(windows) => PyOSError::new_err((0, text, None::<()>, number)),
        Some(both) => PyOSError::new_err(both),
        None if message.ends_with("this is a folder, not a file") => PyIsADirectoryError::new_err(message),
        None => of_kind(kind, message),
    }
}

pub trait Failure {
    fn exception(&self) -> PyErr;
}

impl Failure for isofold_files::Error {
    fn exception(&self) -> PyErr {
        exception(if self.is_input() { ErrorKind::Input } else { ErrorKind::Device }, self)
    }
}

impl Failure for isofold_amoeba_formats::Error {
    fn exception(&self) -> PyErr {
        exception(ErrorKind::Input, self)
    }
}

impl Failure for isofold_musr::data::Error {
    fn exception(&self) -> PyErr {
        exception(ErrorKind::Input, self)
    }
}

impl Failure for isofold_musr::Error {
    fn exception(&self) -> PyErr {
        const ENOENT: i32 = 2;
        match self {
            Self::MissingData { .. } => PyFileNotFoundError::new_err((ENOENT, self.to_string())),
            _ => exception(self.kind(), self),
        }
    }
}

/// Like `?`, for the errors that may be about a file.
pub trait OrFail<T> {
    fn or_fail(self) -> PyResult<T>;
}

impl<T, E: Failure> OrFail<T> for Result<T, E> {
    fn or_fail(self) -> PyResult<T> {
        self.map_err(|error| error.exception())
    }
}

/// The one of some choices that has this name.
pub fn named<T: Clone>(what: &str, name: &str, choices: &[(impl AsRef<str>, T)]) -> PyResult<T> {
    let found = choices.iter().find(|(own, _)| own.as_ref().eq_ignore_ascii_case(name));
    found.map(|(_, choice)| choice.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(own, _)| format!("'{}'", own.as_ref())).collect();
        PyValueError::new_err(format!("{what} must be one of {}, not '{name}'", names.join(", ")))
    })
}
