//! Records go in; the arrays of an npz file come out, as NumPy's.

use crate::ndarrays::descriptor;
use isofold_files::Element;
use isofold_spectrometer::Record;
use isofold_spectrometer_formats::output::{Arrays, Calibration, Description, Filled, Sink};
use isofold_spectrometer_formats::{Observation, Result};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub struct Gathered {
    arrays: Arrays,
    calibration: Option<Calibration>,
    bands: usize,
    polarisations: usize,
}

/// The records since the last were taken; and by band and polarisation, Tsys and its error from all so far.
pub struct Taken(Vec<Filled>, Option<Vec<Vec<[f64; 2]>>>);

impl Gathered {
    /// The arrays that do not depend on the records, and the sink.
    pub fn new(observation: &Observation, description: &Description) -> (Vec<Filled>, Gathered) {
        let (fixed, arrays) = Arrays::new(observation, description);
        let (bands, polarisations) = (observation.bands.len(), observation.stream.polarisations);
        (
            fixed,
            Gathered {
                arrays,
                calibration: Calibration::new(observation, description),
                bands,
                polarisations,
            },
        )
    }

    pub fn take(&mut self) -> Taken {
        let overall = self.calibration.as_ref().map(|calibration| {
            let one = |band, polarisation| {
                calibration
                    .temperature(band, polarisation)
                    .map_or([f64::NAN; 2], |found| [found.tsys, found.error])
            };
            (0..self.bands).map(|band| (0..self.polarisations).map(|at| one(band, at)).collect()).collect()
        });
        Taken(self.arrays.take(), overall)
    }
}

impl Sink for Gathered {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        self.calibration.iter_mut().for_each(|calibration| calibration.add(records));
        self.arrays.write(records)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        self.arrays.finish(histograms)
    }
}

impl Taken {
    pub fn into_dict(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        let dict = by_name(py, self.0)?;
        dict.set_item("overall", self.1)?;
        Ok(dict)
    }
}

/// The arrays take the bytes over.
pub fn by_name(py: Python<'_>, arrays: Vec<Filled>) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    for (member, bytes) in arrays {
        let bytes = PyArray1::from_vec(py, bytes);
        let flat = match member.element {
            Element::Number(dtype) => bytes.call_method1("view", (descriptor(py, dtype),)),
            Element::Text(length) => bytes.call_method1("view", (format!("<U{length}"),)),
        };
        dict.set_item(member.name, flat?.call_method1("reshape", (member.shape,))?)?;
    }
    Ok(dict)
}
