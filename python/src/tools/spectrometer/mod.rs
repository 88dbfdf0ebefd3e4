//! What to compute goes in, with a recording's files or with bytes of voltages; arrays of spectra come out.

mod gathered;
mod recording;

use super::failures::{OrFail, named, reworded};
use super::lent::Lent;
use super::locked;
use crate::device::resolve;
use crate::errors::OrRaise;
use crate::signals::Signals;
use gathered::{Gathered, by_name};
use isofold::Device;
use isofold_spectrometer::observe::{Request, doubts};
use isofold_spectrometer::{Encoding, Heaps, Products, Spectrometer, Stream, Window};
use isofold_spectrometer_formats::output::Sink;
use isofold_spectrometer_formats::{Observation, Overrides};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;
use std::sync::Mutex;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Asked<'py> {
    fft_length: usize,
    naccumulate: u64,
    stokes: bool,
    window: Option<String>,
    taps: usize,
    whole_frames: bool,
    kurtosis: bool,
    histogram: bool,
    tcal: Option<[f64; 2]>,
    sample_rate: Option<f64>,
    centre_frequency: Option<f64>,
    bandwidth: Option<f64>,
    device: Option<Bound<'py, PyAny>>,
    threads: Option<i64>,
}

/// What a recording's header may lack.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Flags {
    nbits: Option<usize>,
    input_polarizations: Option<usize>,
    block_size: Option<usize>,
    speadheap_size: Option<usize>,
    nsidechannelitems: Option<usize>,
    selected_sidechannel: Option<usize>,
    selected_bit: Option<u32>,
    lost_bit: Option<u32>,
    bands: Vec<usize>,
}

#[pyclass(frozen, module = "isofold._native")]
pub struct SpectrometerRequest {
    request: Request,
    overrides: Overrides,
    device: Device,
}

#[pymethods]
impl SpectrometerRequest {
    #[new]
    fn new(asked: Asked) -> PyResult<SpectrometerRequest> {
        let mut request = Request::new(asked.fft_length, asked.naccumulate);
        let windows = [("none", Window::None), ("hann", Window::Hann), ("hamming", Window::Hamming)];
        let settings = &mut request.settings;
        settings.window = named("window", asked.window.as_deref().unwrap_or("none"), &windows)?;
        settings.products = if asked.stokes { Products::Stokes } else { Products::Power };
        (settings.taps, settings.whole_frames) = (asked.taps, asked.whole_frames);
        (settings.kurtosis, settings.histogram, request.tcal) = (asked.kurtosis, asked.histogram, asked.tcal);
        let mut overrides = Overrides::default();
        (overrides.sample_rate, overrides.centre, overrides.bandwidth) =
            (asked.sample_rate, asked.centre_frequency, asked.bandwidth);
        request.check().and(overrides.check()).or_fail()?;
        Ok(SpectrometerRequest { request, overrides, device: resolve(asked.device.as_ref(), asked.threads)? })
    }

    /// A recording's arrays, and warnings.
    fn read<'py>(
        &self,
        py: Python<'py>,
        paths: Vec<PathBuf>,
        flags: Flags,
    ) -> PyResult<(Bound<'py, PyDict>, Vec<String>)> {
        let mut all = self.overrides.clone();
        (all.bits, all.polarisations, all.bands) = (flags.nbits, flags.input_polarizations, flags.bands);
        (all.block_bytes, all.heap_bytes) = (flags.block_size, flags.speadheap_size);
        (all.side_words, all.selected_word) = (flags.nsidechannelitems, flags.selected_sidechannel);
        (all.gate_bit, all.lost_bit) = (flags.selected_bit, flags.lost_bit);
        let read = Signals::during(py, |signals| {
            Ok::<_, isofold::Error>(recording::read(signals, &paths, &all, &self.request, &self.device))
        });
        let recording::Read { fixed, taken, device, notices } = read?.or_fail()?;
        let arrays = taken.into_dict(py)?;
        arrays.update(by_name(py, fixed)?.as_mapping())?;
        arrays.set_item("device", device)?;
        Ok((arrays, notices.iter().map(|notice| reworded(notice)).collect()))
    }

    /// A spectrometer, and the arrays that do not depend on its records, with "warnings" among them. `heaps` are the
    /// bytes of a block and of a heap, and `bytes` those of the whole stream.
    fn stream<'py>(
        &self,
        py: Python<'py>,
        dtype: &str,
        complex: bool,
        polarisations: usize,
        heaps: Option<(usize, usize)>,
        bytes: Option<u64>,
    ) -> PyResult<(SpectrometerStream, Bound<'py, PyDict>)> {
        let encodings = [("int8", Encoding::I8), ("int16", Encoding::I16), ("float32", Encoding::F32)];
        let mut stream = Stream::new(named("dtype", dtype, &encodings)?, polarisations);
        (stream.complex, stream.heaps) = (complex, heaps.map(|(block, heap)| Heaps::new(block, heap)));
        let (settings, mut observation) =
            (self.request.settings_for(stream).or_fail()?, Observation::new(stream));
        let Overrides { sample_rate, centre, bandwidth, .. } = self.overrides;
        (observation.sample_rate, observation.bytes) = (sample_rate, bytes);
        (observation.bands[0].centre, observation.bands[0].bandwidth) = (centre, bandwidth);

        let device = py.detach(|| self.request.device_for(&self.device, &observation));
        let spectrometer = py.detach(|| Spectrometer::new(&device, &settings)).or_raise()?;
        let (fixed, sink) = py.detach(|| Gathered::new(&observation, &self.request.description("")));
        let fixed = by_name(py, fixed)?;
        fixed.set_item("device", device.id())?;
        fixed.set_item("warnings", doubts(&observation))?;
        Ok((SpectrometerStream(Mutex::new((spectrometer, sink))), fixed))
    }
}

#[pyclass(frozen, module = "isofold._native")]
pub struct SpectrometerStream(Mutex<(Spectrometer, Gathered)>);

type Emit<'a> = &'a mut dyn FnMut(isofold_spectrometer::Record);

impl SpectrometerStream {
    /// Does one step of the spectrometer's, and gathers its records up to the one with the index `end`.
    fn step(
        &self,
        py: Python,
        end: u64,
        step: impl FnOnce(&mut Spectrometer, Emit) -> isofold::Result<()> + Send,
    ) -> PyResult<()> {
        py.detach(|| {
            let ((spectrometer, sink), mut written, mut last) = (&mut *locked(&self.0), Ok(()), None);
            let stepped = step(spectrometer, &mut |record| {
                if written.is_ok() && record.index < end {
                    written = sink.write(std::slice::from_ref(&record));
                }
                last = Some(record);
            });
            last.into_iter().for_each(|record| spectrometer.recycle(record));
            stepped.or_raise().and(written.or_fail())
        })
    }
}

#[pymethods]
impl SpectrometerStream {
    /// Records from `end` on are dropped, since the caller has padded the stream.
    fn push(&self, py: Python, bytes: Lent, end: u64) -> PyResult<()> {
        self.step(py, end, |spectrometer, emit| spectrometer.push(bytes.bytes(), emit))
    }

    /// The arrays of the records since the last call. With `is_last` they include the histogram.
    fn take<'py>(&self, py: Python<'py>, end: u64, is_last: bool) -> PyResult<Bound<'py, PyDict>> {
        self.step(py, end, |spectrometer, emit| spectrometer.flush(emit))?;
        let taken = py.detach(|| {
            let (spectrometer, sink) = &mut *locked(&self.0);
            let counts = if is_last { spectrometer.histogram().or_raise()?.concat() } else { Vec::new() };
            if !counts.is_empty() {
                sink.finish(&[counts]).or_fail()?;
            }
            Ok::<_, PyErr>(sink.take())
        });
        taken?.into_dict(py)
    }
}
