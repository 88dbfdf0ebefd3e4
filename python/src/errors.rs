//! The libraries' errors go in; Python's exceptions come out.

use isofold::ErrorKind;
use pyo3::PyResult;
use pyo3::exceptions::{PyRuntimeError, PyValueError};

pyo3::create_exception!(
    isofold,
    DeviceError,
    PyRuntimeError,
    "A device is missing, has failed, is out of memory, or cannot give the promised bits."
);

/// Like `?`, for the errors that have a kind.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<isofold::Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let error: isofold::Error = error.into();
            let message = error.to_string().replace("`Device::upload`", "`Device.upload`");
            match error.kind() {
                ErrorKind::Input => PyValueError::new_err(message),
                _ => DeviceError::new_err(message),
            }
        })
    }
}
