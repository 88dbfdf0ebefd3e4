//! A NumPy array in C order goes in; a slice of its elements comes out, which may be read without the GIL.
#![allow(unsafe_code)]

use crate::ndarrays::{self, Placed};
use isofold::DType;
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// The `numpy` crate's own borrows take a time that grows with the square of the views of one array.
pub struct Lent {
    placed: Placed,
    _owner: Py<PyUntypedArray>,
}

impl<'py> FromPyObject<'_, 'py> for Lent {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Lent> {
        let array = value.cast::<PyUntypedArray>()?.to_owned();
        match ndarrays::place(&array).filter(|placed| array.is_c_contiguous() && !placed.layout.swapped) {
            Some(placed) => Ok(Lent { placed, _owner: array.unbind() }),
            None => Err(PyTypeError::new_err("expected an aligned array of real numbers, in C order")),
        }
    }
}

impl Lent {
    pub fn dtype(&self) -> DType {
        self.placed.layout.dtype
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the elements are those of the owner, which lives as long as `self`.
        unsafe { self.placed.on_host() }
    }

    /// Its numbers, alone or in groups.
    pub fn items<T: bytemuck::Pod>(&self, dtype: DType) -> PyResult<&[T]> {
        let items =
            if self.bytes().is_empty() { Ok(&[][..]) } else { bytemuck::try_cast_slice(self.bytes()) };
        let items = items.ok().filter(|_| self.dtype() == dtype);
        items.ok_or_else(|| PyTypeError::new_err(format!("expected whole rows of {dtype}")))
    }
}
