//! Any Python object goes in; an argument of a kernel comes out, which reads the elements where they lie.
#![allow(unsafe_code)]

use crate::errors::OrRaise;
use crate::ndarrays::{self, Placed};
use crate::ranks::Whole;
use crate::{array, dlpack};
use isofold::{Arg, Array, Device, Kernel, Scalar, View, Window};
use isofold_graph::Half;
use isofold_types::checked_size;
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyCapsule, PyFloat, PyInt, PyString};
use std::sync::Arc;

#[derive(Clone)]
pub struct Operand {
    data: Data,
    /// The floats that an array of `u16` stands for, if it does.
    pub half: Option<Half>,
    /// Whether every rank has all of it.
    is_whole: bool,
}

#[derive(Clone)]
enum Data {
    Number(Arg<'static>),
    /// The view is valid only while the object lives.
    Host(View<'static>, #[expect(dead_code, reason = "it keeps the elements")] Arc<Py<PyAny>>),
    Own(Array),
    Foreign(Window),
}

impl Operand {
    /// `name` is for messages.
    pub fn of(value: &Bound<PyAny>, name: &str) -> PyResult<Operand> {
        static ADAPT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(operand) = Operand::of_plain(value, name)? {
            return Ok(operand);
        } else if let Ok(whole) = value.cast_exact::<Whole>() {
            return Ok(Operand { is_whole: true, ..Operand::of(whole.get().0.bind(value.py()), name)? });
        }
        let adapted = ADAPT.import(value.py(), "isofold._adapt", "adapt")?.call1((value, name))?;
        let Ok(capsule) = adapted.cast::<PyCapsule>() else {
            let operand = Operand::of_plain(&adapted, name)?;
            return operand.ok_or_else(|| PyTypeError::new_err(format!("{name} is no array of numbers")));
        };
        match dlpack::import::place(capsule, name)? {
            (placed, Some(index)) if placed.bytes > 0 => {
                let half = placed.half;
                Ok(Operand {
                    data: Data::Foreign(dlpack::import::window(capsule, placed, index)?),
                    half,
                    is_whole: false,
                })
            }
            (placed, _) => Operand::on_host(placed, &adapted, name),
        }
    }

    /// The entry for each of these names, which alone are looked up.
    pub fn all(values: &Bound<PyAny>, names: &[Py<PyString>]) -> PyResult<Vec<Operand>> {
        names.iter().map(|name| Operand::of(&values.get_item(name)?, name.to_str(values.py())?)).collect()
    }

    /// The kinds of object that need no help from Python.
    fn of_plain(value: &Bound<PyAny>, name: &str) -> PyResult<Option<Operand>> {
        let data = if let Ok(array) = value.cast_exact::<PyUntypedArray>() {
            return ndarrays::place(array).map(|placed| Operand::on_host(placed, value, name)).transpose();
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            Data::Number(float.value().into())
        } else if let Ok(truth) = value.cast_exact::<PyBool>() {
            Data::Number(truth.is_true().into())
        } else if value.is_exact_instance_of::<PyInt>() {
            let whole =
                value.extract::<i64>().map(Arg::from).or_else(|_| value.extract::<u64>().map(Arg::from));
            Data::Number(whole.map_err(|_| PyOverflowError::new_err(format!("{name} does not fit 64 bits")))?)
        } else if let Ok(own) = value.cast_exact::<array::Array>() {
            Data::Own(own.get().0.clone())
        } else {
            return Ok(None);
        };
        Ok(Some(Operand { data, half: None, is_whole: false }))
    }

    /// `owner` is the array or the capsule in which `placed` was found.
    fn on_host(placed: Placed, owner: &Bound<PyAny>, name: &str) -> PyResult<Operand> {
        if checked_size(&placed.layout.shape).is_none() {
            return Err(PyValueError::new_err(format!("{name} has more than 32 axes or 2^48 elements")));
        }
        // SAFETY: the owner keeps its elements, and is kept with the view, which `arg` lends only with `self`.
        let bytes = unsafe { placed.on_host() };
        let Placed { layout, half, .. } = placed;
        let data = if layout.shape.is_empty() && half.is_none() && !layout.swapped {
            Data::Number(Scalar::read(layout.dtype, bytes).into())
        } else {
            Data::Host(View::from_bytes(bytes, layout).or_raise()?, Arc::new(owner.clone().unbind()))
        };
        Ok(Operand { data, half, is_whole: false })
    }

    /// It is of `u16` if there is a [`half`](Self::half).
    pub fn arg(&self) -> Arg<'_> {
        let arg = match &self.data {
            Data::Number(number) => number.clone(),
            Data::Host(view, _) => view.into(),
            Data::Own(array) => array.into(),
            Data::Foreign(window) => window.into(),
        };
        if self.is_whole { Arg::whole(arg) } else { arg }
    }

    /// Whether it lies on a GPU.
    pub fn is_resident(&self) -> bool {
        match &self.data {
            Data::Own(array) => array.as_bytes().is_none(),
            data => matches!(data, Data::Foreign(_)),
        }
    }

    /// The same; or, for floats of 16 bits, a copy in `f32` on their device.
    pub fn widened(&self) -> isofold::Result<Operand> {
        let Some(half) = self.half else { return Ok(self.clone()) };
        let wide = Kernel::trace(|[x]| x).with_half(0, half).run(&nearest([self])?, self.arg())?;
        Ok(Operand { data: Data::Own(wide), half: None, is_whole: self.is_whole })
    }
}

/// The GPU that any of them lies on, or else the CPU.
pub fn nearest<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> isofold::Result<Device> {
    Device::open(if operands.into_iter().any(Operand::is_resident) { "auto" } else { "cpu" })
}
