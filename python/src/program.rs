//! A kernel's text and its arguments go in; NumPy's scalars and arrays come out, or arrays that stay on a GPU.

use crate::errors::OrRaise;
use crate::ndarrays::{self, Blank};
use crate::operand::{self, Operand};
use crate::ranks::Shared;
use crate::signals::Signals;
use crate::{array, device};
use isofold::{Arg, Array, Delivery, Job, Kernel, Layout, Scalar};
use isofold_graph::Half;
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use std::sync::{Arc, Mutex, PoisonError};

/// From this size on, a result on the host is worth taking the GIL again to have NumPy allocate it.
const LARGE_BYTES: usize = 1 << 20;

type Halves = Vec<Option<Half>>;

/// A kernel in the expression language, with the plans that it has made so far.
#[pyclass(frozen, module = "isofold._native")]
pub struct Program {
    text: String,
    /// The arguments that the text uses, as Rust's text and as Python's.
    names: Vec<String>,
    keys: Vec<Py<PyString>>,
    /// Where each stands among the names that were offered.
    places: Vec<usize>,
    plain: Arc<Kernel>,
    /// One more for each pattern of arguments that hold floats of 16 bits.
    halved: Mutex<Vec<(Halves, Arc<Kernel>)>>,
}

enum Outcome {
    Scalar(Scalar),
    Arrays(Vec<Array>),
    Large(Vec<Blank>, Vec<Layout>),
}

fn parse(text: &str, names: &[String]) -> isofold::Result<Kernel> {
    Kernel::parse(text, &names.iter().map(String::as_str).collect::<Vec<_>>())
}

#[pymethods]
impl Program {
    #[new]
    fn new(py: Python, text: String, names: Vec<String>) -> PyResult<Program> {
        let offered = parse(&text, &names).or_raise()?;
        let places: Vec<usize> = (0..names.len()).filter(|&number| offered.uses(number)).collect();
        let names: Vec<String> = places.iter().map(|&place| names[place].clone()).collect();
        Ok(Program {
            plain: Arc::new(parse(&text, &names).or_raise()?),
            keys: names.iter().map(|name| PyString::intern(py, name).unbind()).collect(),
            places,
            text,
            names,
            halved: Mutex::default(),
        })
    }

    /// The one result, or a tuple of them. `values` is indexed by name, or is a tuple for all the offered names.
    #[pyo3(signature = (values, device = None, threads = None))]
    fn run<'py>(
        &self,
        values: &Bound<'py, PyAny>,
        device: Option<&Bound<'py, PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, device) = (values.py(), device::resolve(device, threads)?);
        let operands = match values.cast_exact::<PyTuple>() {
            Ok(tuple) => {
                let operand = |(&place, name): (_, &String)| Operand::of(&tuple.get_item(place)?, name);
                self.places.iter().zip(&self.names).map(operand).collect::<PyResult<_>>()?
            }
            Err(_) => Operand::all(values, &self.keys)?,
        };
        let on_host = !operands.iter().any(Operand::is_resident);
        let mut results = match self
            .with_job(py, &device, &operands, |job, signals| finish(job, on_host, signals))?
        {
            Outcome::Scalar(value) => return ndarrays::scalar(py, value),
            Outcome::Arrays(arrays) => {
                arrays.into_iter().map(|result| array::result(py, result)).collect::<PyResult<Vec<_>>>()?
            }
            Outcome::Large(blanks, layouts) => {
                let result = |(blank, layout): (Blank, Layout)| match blank.filled(py) {
                    scalar if layout.shape.is_empty() => scalar.get_item(()),
                    array => Ok(array),
                };
                blanks.into_iter().zip(layouts).map(result).collect::<PyResult<_>>()?
            }
        };
        if results.len() == 1 { Ok(results.remove(0)) } else { Ok(PyTuple::new(py, results)?.into_any()) }
    }

    /// The type and shape of the first result, which is not computed. On a `shared` device, it is that of the whole.
    #[pyo3(signature = (values, shared = None))]
    fn layout<'py>(
        &self,
        values: &Bound<'py, PyAny>,
        shared: Option<&Shared>,
    ) -> PyResult<(Bound<'py, PyArrayDescr>, Bound<'py, PyTuple>)> {
        let (py, operands) = (values.py(), Operand::all(values, &self.keys)?);
        let device = match shared {
            Some(shared) => shared.device()?.delivering(Delivery::Whole),
            None => operand::nearest(&operands).or_raise()?,
        };
        let layout = self.with_job(py, &device, &operands, |job, _| Ok(job.results()[0].clone()))?;
        Ok((ndarrays::descriptor(py, layout.dtype), PyTuple::new(py, layout.shape)?))
    }

    /// The passes over memory, and their code.
    #[pyo3(signature = (values, device = None, threads = None))]
    fn explain(
        &self,
        values: &Bound<PyAny>,
        device: Option<&Bound<PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<String> {
        let (device, operands) = (device::resolve(device, threads)?, Operand::all(values, &self.keys)?);
        self.with_job(values.py(), &device, &operands, |job, _| Ok(job.explain()))
    }
}

impl Program {
    /// Prepares the job and does `work`, both without the GIL.
    fn with_job<T: Send>(
        &self,
        py: Python,
        device: &isofold::Device,
        operands: &[Operand],
        work: impl FnOnce(&Job, &Signals) -> isofold::Result<T> + Send,
    ) -> PyResult<T> {
        Signals::during(py, |signals| {
            let (kernel, arguments): (_, Vec<Arg>) =
                (self.kernel(operands)?, operands.iter().map(Operand::arg).collect());
            work(&kernel.prepare_with(device, arguments, signals)?, signals)
        })
    }

    fn kernel(&self, operands: &[Operand]) -> isofold::Result<Arc<Kernel>> {
        if operands.iter().all(|operand| operand.half.is_none()) {
            return Ok(self.plain.clone());
        }
        let halves: Halves = operands.iter().map(|operand| operand.half).collect();
        let mut known = self.halved.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, kernel)) = known.iter().find(|(own, _)| *own == halves) {
            return Ok(kernel.clone());
        }
        let each = halves.iter().enumerate().filter_map(|(number, half)| Some((number, (*half)?)));
        let kernel =
            each.fold(parse(&self.text, &self.names)?, |kernel, (at, half)| kernel.with_half(at, half));
        known.push((halves, Arc::new(kernel)));
        Ok(known[known.len() - 1].1.clone())
    }
}

/// Runs a job into the kind of memory that suits its results.
fn finish(job: &Job, on_host: bool, signals: &Signals) -> isofold::Result<Outcome> {
    let is_large = |layout: &Layout| layout.size() >= LARGE_BYTES / layout.dtype.size();
    match job.results() {
        [only] if only.shape.is_empty() => {
            let mut word = 0u64;
            job.run_into(&mut [&mut bytemuck::bytes_of_mut(&mut word)[..only.dtype.size()]])?;
            Ok(Outcome::Scalar(Scalar::from_word(only.dtype, word)))
        }
        layouts if on_host && layouts.iter().any(is_large) => {
            let mut blanks: Vec<Blank> =
                signals.attached(|py| layouts.iter().map(|layout| Blank::new(py, layout)).collect())?;
            job.run_into(&mut blanks.iter_mut().map(Blank::room).collect::<Vec<_>>())?;
            Ok(Outcome::Large(blanks, layouts.into()))
        }
        _ => job.run().map(Outcome::Arrays),
    }
}
