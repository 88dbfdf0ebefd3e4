//! `isofold.Device`, and the arguments `device` and `threads` that every call takes.

use crate::array::Array;
use crate::errors::OrRaise;
use crate::operand::Operand;
use crate::ranks::Shared;
use crate::signals::Signals;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};
use std::sync::LazyLock;

/// Where kernels run. The choice changes the speed, and never the results.
///
/// The names are "auto", "cpu", "cpu:scalar", "cpu:avx2", "cpu:avx512", "cpu:neon", "cuda[:N]" and "opencl[:N]". A list
/// such as "cuda:0,cuda:1" shares each job. A device that is missing raises DeviceError, which says how to get it.
#[pyclass(frozen, module = "isofold")]
pub struct Device(pub isofold::Device);

/// The device for a `Device`, a name or `None`.
pub fn resolve(device: Option<&Bound<PyAny>>, threads: Option<i64>) -> PyResult<isofold::Device> {
    static AUTO: LazyLock<isofold::Device> =
        LazyLock::new(|| isofold::Device::open("auto").expect("`auto` opens nothing"));
    let device = match device {
        None => AUTO.clone(),
        Some(device) => match (device.cast::<Device>(), device.cast::<PyString>()) {
            (Ok(own), _) => own.get().0.clone(),
            (_, Ok(name)) => open(device.py(), name.to_str()?)?,
            _ if device.is_exact_instance_of::<Shared>() => device.cast::<Shared>()?.get().device()?,
            _ => {
                let found = device.repr()?;
                return Err(PyTypeError::new_err(format!(
                    "device must be a name such as 'cuda:0' or an isofold.Device, not {found}"
                )));
            }
        },
    };
    limit(device, threads)
}

pub fn limit(device: isofold::Device, threads: Option<i64>) -> PyResult<isofold::Device> {
    match threads {
        None => Ok(device),
        Some(threads @ 1..) => Ok(device.with_threads(threads as usize)),
        Some(threads) => Err(PyValueError::new_err(format!("threads must be at least 1, not {threads}"))),
    }
}

pub fn open(py: Python, name: &str) -> PyResult<isofold::Device> {
    py.detach(|| isofold::Device::open(name)).or_raise()
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = None, threads = None))]
    fn new(name: Option<&Bound<PyAny>>, threads: Option<i64>) -> PyResult<Device> {
        resolve(name, threads).map(Device)
    }

    /// A name that opens it, such as "cuda:0".
    #[getter]
    fn id(&self) -> String {
        self.0.id()
    }

    /// The most CPU threads that one call uses.
    #[getter]
    fn threads(&self) -> usize {
        self.0.threads()
    }

    /// A copy of an array that stays on this device. "auto" takes a GPU if there is one.
    fn upload(&self, array: &Bound<PyAny>) -> PyResult<Array> {
        let (py, operand) = (array.py(), Operand::of(array, "the array")?);
        Signals::during(py, |_| self.0.upload(operand.widened()?.arg())).map(Array)
    }

    /// What this process has asked of the GPU so far: compilations, launches and bytes moved. None for the CPU.
    fn counters<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let Some(counters) = py.detach(|| self.0.counters()) else { return Ok(None) };
        let counts = [
            ("compilations", counters.compilations),
            ("disk_hits", counters.disk_hits),
            ("allocations", counters.allocations),
            ("launches", counters.launches),
            ("uploaded_bytes", counters.uploaded_bytes),
            ("downloaded_bytes", counters.downloaded_bytes),
        ];
        pyo3::types::IntoPyDict::into_py_dict(counts, py).map(Some)
    }

    fn __repr__(&self) -> String {
        format!("isofold.Device('{}', threads={})", self.id(), self.threads())
    }

    fn __eq__(&self, other: &Device) -> bool {
        (self.id(), self.threads()) == (other.id(), other.threads())
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        PyString::new(py, &self.id()).hash()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String, usize)) {
        (py.get_type::<Device>(), (self.id(), self.threads()))
    }
}

type Present = (String, String, bool, Option<u64>, Vec<String>);

/// The fields of each device, and of each back end that is missing.
#[pyfunction]
pub fn inventory(py: Python) -> (Vec<Present>, Vec<(String, String, String)>) {
    let found = py.detach(isofold::devices);
    let present = found.devices.into_iter().map(|one| (one.id, one.name, one.is_gpu, one.memory, one.limits));
    let missing = found.unavailable.into_iter().map(|one| (one.backend, one.reason, one.remedy));
    (present.collect(), missing.collect())
}
