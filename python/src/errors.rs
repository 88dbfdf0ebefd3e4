//! The libraries' errors go in; Python's exceptions come out.

use isofold::ErrorKind;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::{PyErr, PyResult};

pyo3::create_exception!(
    isofold,
    DeviceError,
    PyRuntimeError,
    "A device is missing, has failed or is out of memory."
);

pyo3::create_exception!(
    isofold,
    UnsupportedError,
    DeviceError,
    "The device lacks what this work needs for the promised bits, such as float64. Another may have it."
);

pub fn of_kind(kind: ErrorKind, message: String) -> PyErr {
    match kind {
        ErrorKind::Input => PyValueError::new_err(message),
        ErrorKind::Unsupported => UnsupportedError::new_err(message),
        _ => DeviceError::new_err(message),
    }
}

/// Like `?`, for the errors that have a kind.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<isofold::Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let error: isofold::Error = error.into();
            of_kind(error.kind(), error.to_string().replace("`Device::upload`", "`Device.upload`"))
        })
    }
}
