//! A system, as OpenMM's XML or as arrays, goes in; its evaluations come out.

mod arrays;

use super::failures::{OrFail, named};
use super::lent::Lent;
use super::locked;
use crate::device::resolve;
use crate::errors::OrRaise;
use isofold::DType::F64;
use isofold_amoeba::{Cell, Context, Error, Guess, Precision};
use isofold_amoeba_formats::{SystemFile, parse_system, read_system};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use std::path::PathBuf;
use std::sync::Mutex;

#[pyclass(frozen, module = "isofold._native")]
pub struct AmoebaContext {
    context: Mutex<Context>,
    #[pyo3(get)]
    atoms: usize,
    #[pyo3(get)]
    device: String,
    #[pyo3(get)]
    pme: Option<(f64, [usize; 3])>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

fn rows(py: Python<'_>, vectors: Vec<[f64; 3]>) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let count = vectors.len();
    PyArray1::from_vec(py, vectors.into_flattened()).reshape([count, 3])
}

#[pymethods]
impl AmoebaContext {
    /// The source is a file's bytes, a dictionary of arrays, or a path.
    #[new]
    fn new(
        source: &Bound<PyAny>,
        precision: &str,
        epsilon: Option<f64>,
        max_iter: Option<usize>,
        device: Option<&Bound<PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<AmoebaContext> {
        let (py, device) = (source.py(), resolve(device, threads)?);
        let precision =
            named("precision", precision, &[("double", Precision::Double), ("mixed", Precision::Mixed)])?;
        let mut warnings = Vec::new();
        let mut take = |file: SystemFile| {
            warnings.extend(file.warning());
            file.system
        };
        let mut system = if let Ok(text) = source.cast::<PyBytes>() {
            let text = text.as_bytes();
            take(py.detach(|| parse_system(text.to_vec(), "the system's XML".as_ref())).or_fail()?)
        } else if source.is_instance_of::<PyDict>() {
            let arrays: arrays::Arrays = source.extract()?;
            py.detach(|| arrays.system())?
        } else {
            let path: PathBuf = source.extract()?;
            take(py.detach(|| read_system(&path)).or_fail()?)
        };
        system.epsilon = epsilon.unwrap_or(system.epsilon);
        system.max_iter = max_iter.unwrap_or(system.max_iter);
        let context = py.detach(|| Context::new(&device, &system, precision)).or_raise()?;
        let (atoms, device, pme) = (system.atoms.len(), context.device().id(), context.pme());
        Ok(AmoebaContext { context: Mutex::new(context), atoms, device, pme, warnings })
    }

    /// The results, and the reason if the dipoles did not converge.
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        positions: Lent,
        cell: Option<Cell>,
        guess: Option<(Lent, Lent)>,
    ) -> PyResult<(Bound<'py, PyDict>, Option<String>)> {
        let (positions, cell) = (positions.items(F64)?, cell.as_ref());
        let guess = match &guess {
            Some((induced, polar)) => Some(Guess::both(induced.items(F64)?, polar.items(F64)?)),
            None => None,
        };
        let outcome = py.detach(|| match guess {
            Some(guess) => locked(&self.context).evaluate_from(positions, cell, guess),
            None => locked(&self.context).evaluate(positions, cell),
        });
        let failure = outcome.as_ref().err().map(Error::to_string);
        let found = match outcome {
            Err(Error::NotConverged { evaluation, .. }) => *evaluation,
            other => other.or_raise()?,
        };
        let results = dict! {py,
            energy: found.energy,
            permanent_energy: found.permanent_energy,
            polarization_energy: found.polarization_energy,
            iterations: found.iterations,
            dipole_error: found.dipole_error,
            polar_dipoles: rows(py, found.polar_dipoles().to_vec())?,
            induced_dipoles: rows(py, found.induced_dipoles)?,
            forces: rows(py, found.forces)?,
        };
        Ok((results, failure))
    }

    fn permanent_dipoles<'py>(
        &self,
        py: Python<'py>,
        positions: Lent,
        cell: Option<Cell>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let positions = positions.items(F64)?;
        rows(py, py.detach(|| locked(&self.context).permanent_dipoles(positions, cell.as_ref())).or_raise()?)
    }

    fn moments(
        &self,
        py: Python,
        positions: Lent,
        cell: Option<Cell>,
        induced: Lent,
    ) -> PyResult<(f64, [f64; 3], Cell)> {
        let (positions, induced) = (positions.items(F64)?, induced.items(F64)?);
        let moments = py.detach(|| locked(&self.context).system_moments(positions, cell.as_ref(), induced));
        moments.or_raise().map(|moments| (moments.charge, moments.dipole, moments.quadrupole))
    }

    fn potential<'py>(
        &self,
        py: Python<'py>,
        positions: Lent,
        cell: Option<Cell>,
        induced: Lent,
        points: Lent,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (positions, induced, points) = (positions.items(F64)?, induced.items(F64)?, points.items(F64)?);
        let values = py.detach(|| locked(&self.context).potential(positions, cell.as_ref(), induced, points));
        Ok(PyArray1::from_vec(py, values.or_raise()?))
    }
}
