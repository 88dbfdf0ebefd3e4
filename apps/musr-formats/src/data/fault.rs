//! What a reader finds wrong, before the file's name is added.

use std::fmt::Display;
use std::path::Path;

use crate::Error;

/// The result of reading part of a file.
pub(super) type Read<T> = Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Fault {
    line: Option<usize>,
    cause: String,
}

impl Fault {
    pub fn new(cause: String) -> Fault {
        Fault { line: None, cause }
    }

    pub fn in_line(self, line: usize) -> Fault {
        Fault { line: Some(line), ..self }
    }

    /// Names the part of the file that the fault lies in.
    pub fn within(self, part: impl Display) -> Fault {
        Fault { cause: format!("{part}: {}", self.cause), ..self }
    }

    pub fn in_file(self, path: &Path) -> Error {
        Error { line: self.line, ..Error::new(path, self.cause) }
    }
}

/// Returns a fault with this cause.
macro_rules! refuse {
    ($($cause:tt)*) => { return Err($crate::data::fault::Fault::new(format!($($cause)*))) };
}
pub(super) use refuse;

/// The start of a text from a file, fit to be shown in a message.
pub(super) fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(40).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(40).is_some() {
        shown.push_str("...");
    }
    shown
}
