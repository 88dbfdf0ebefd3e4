//! MPI's world, or a communicator's handle, goes in; calls that its ranks share come out.
#![allow(unsafe_code)]

use crate::at_exit::leave_at_exit;
use crate::device::{self, Device};
use crate::errors::{OrRaise, UnsupportedError};
use isofold::{Communicator, Error, ErrorKind, Ranks};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// What can be let go of while Python still refers to it, as a traceback may. MPI ends only when nothing holds it.
struct Lease<T>(Mutex<Option<T>>);

impl<T: Clone> Lease<T> {
    fn new(value: T) -> Self {
        Lease(Mutex::new(Some(value)))
    }

    fn get(&self) -> PyResult<T> {
        let value = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        value.ok_or_else(|| PyValueError::new_err("these ranks are no longer working together"))
    }

    fn end(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// An array that every rank has all of.
#[pyclass(frozen, module = "isofold._native")]
pub struct Whole(pub Py<PyAny>);

#[pymethods]
impl Whole {
    #[new]
    fn new(array: Py<PyAny>) -> Whole {
        Whole(array)
    }
}

/// A device that the ranks share, for the length of one call.
#[pyclass(frozen, module = "isofold._native")]
pub struct Shared(Lease<isofold::Device>);

impl Shared {
    pub fn device(&self) -> PyResult<isofold::Device> {
        self.0.get()
    }
}

/// What `isofold.Ranks` stands on.
#[pyclass(frozen, module = "isofold._native")]
pub struct Group {
    ranks: Lease<Ranks>,
    #[pyo3(get)]
    rank: usize,
    #[pyo3(get)]
    size: usize,
}

#[pymethods]
impl Group {
    /// The world; or the communicator with a handle, of the MPI that a shared object is linked to.
    #[new]
    fn new(py: Python, communicator: Option<(usize, PathBuf)>) -> PyResult<Group> {
        let open = || match &communicator {
            None => Ranks::world(),
            Some((handle, linked)) => {
                // SAFETY: the only caller takes both from mpi4py, for a communicator that it holds and has checked.
                let own = unsafe { Communicator::duplicate(*handle, Some(linked)) };
                Ranks::new(own.map_err(Error::device)?)
            }
        };
        let ranks = py.detach(open).or_raise()?;
        Ok(Group { rank: ranks.rank(), size: ranks.size(), ranks: Lease::new(ranks) })
    }

    /// Calls a function on every rank. Each raises its own exception, or else one that quotes another rank's.
    fn together(&self, py: Python, function: Py<PyAny>) -> PyResult<Py<PyAny>> {
        self.run(py, |py| function.call0(py))
    }

    /// The same for a function of a device that they share.
    fn share(
        &self,
        py: Python,
        function: Py<PyAny>,
        device: Option<Py<PyAny>>,
        threads: Option<Py<PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        self.run(py, |py| {
            let threads = threads.as_ref().map(|threads| threads.extract(py)).transpose()?;
            let device = self.open(py, device.as_ref().map(|device| device.bind(py)), threads)?;
            let shared = Bound::new(py, Shared(Lease::new(device)))?;
            let result = function.call1(py, (&shared,));
            shared.get().0.end();
            result
        })
    }

    /// The device that falls to this rank, for its own use.
    fn device(&self, py: Python, name: Option<&Bound<PyAny>>, threads: Option<i64>) -> PyResult<Device> {
        Ok(Device(self.open(py, name, threads)?.alone()))
    }

    /// If this has started MPI, it waits for the other ranks and ends it.
    fn close(&self, py: Python) {
        py.detach(|| drop(self.ranks.end()));
    }

    /// The same, but a rank that exits with a failure does not wait for ever.
    fn close_at_exit(&self, py: Python) {
        py.detach(|| self.ranks.end().map(leave_at_exit));
    }
}

impl Group {
    fn open(
        &self,
        py: Python,
        device: Option<&Bound<PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<isofold::Device> {
        let (name, own) = match device.map(|device| (device.extract::<String>(), device)) {
            None => ("auto".into(), None),
            Some((Ok(name), _)) => (name, None),
            Some((_, device)) => {
                device::resolve(Some(device), None).map(|it| (it.id(), Some(it.threads() as i64)))?
            }
        };
        let ranks = self.ranks.get()?;
        device::limit(py.detach(|| ranks.open_here(&name)).or_raise()?, threads.or(own))
    }

    fn run(
        &self,
        py: Python,
        work: impl FnOnce(Python) -> PyResult<Py<PyAny>> + Send,
    ) -> PyResult<Py<PyAny>> {
        let (ranks, mut raised) = (self.ranks.get()?, None);
        let attached = |py: Python| {
            work(py).map_err(|error| {
                let kind =
                    if error.is_instance_of::<PyValueError>(py) || error.is_instance_of::<PyTypeError>(py) {
                        ErrorKind::Input
                    } else if error.is_instance_of::<UnsupportedError>(py) {
                        ErrorKind::Unsupported
                    } else {
                        ErrorKind::Device
                    };
                Error::new(kind, raised.insert(error))
            })
        };
        let outcome = py.detach(|| ranks.together(|| Python::attach(attached)));
        raised.map_or_else(|| outcome.or_raise(), Err)
    }
}
