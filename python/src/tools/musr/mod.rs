//! `.msr` and data files go in; histograms, fits and their objectives come out.

mod results;

use super::failures::{OrFail, named};
use super::lent::Lent;
use super::locked;
use crate::device::{open, resolve};
use crate::errors::{DeviceError, OrRaise};
use crate::signals::Signals;
use isofold::{DType, Device};
use isofold_files::PlotFile;
use isofold_musr::data::{Format, Run};
use isofold_musr::{
    Cause, Constants, Fit, Options, Progress, Report, Saving, Series, Setup, Source, Start, View,
};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

/// A data file's header, its bin width in ns, and its histograms.
#[pyfunction]
pub fn musr_run<'py>(
    py: Python<'py>,
    path: PathBuf,
    format: Option<&str>,
) -> PyResult<(Bound<'py, PyDict>, f64, Vec<Bound<'py, PyDict>>)> {
    let format = format.map(Format::from_name).transpose().map_err(PyValueError::new_err)?;
    let (run, mut histograms) = (py.detach(|| Run::open(&path, format)).or_fail()?, Vec::new());
    for histogram in run.histograms() {
        py.check_signals()?;
        let counts = py.detach(|| run.counts(histogram.number)).or_fail()?;
        histograms.push(dict! {py,
            number: histogram.number,
            name: &histogram.name,
            counts: PyArray1::from_vec(py, counts),
            t0: histogram.t0,
            good_bins: histogram.good_bins,
        });
    }
    Ok((results::header(py, run.header())?, run.bin_ns(), histograms))
}

/// What a fit and a series both start from.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request<'py> {
    path: PathBuf,
    text: Option<String>,
    constants: String,
    corrected: bool,
    estimate_n0: bool,
    timeout: Option<f64>,
    device: Option<Bound<'py, PyAny>>,
    threads: Option<i64>,
}

impl Request<'_> {
    fn open(&self, py: Python) -> PyResult<(Setup, Device, Options)> {
        let (mut options, Request { path, text, .. }) = (Options::default(), self);
        let eras = [("2022", Constants::Since2022), ("pre-2022", Constants::Before2022)];
        options.constants = named("constants", &self.constants, &eras)?;
        (options.corrected, options.estimate_n0) = (self.corrected, self.estimate_n0);
        let seconds = self.timeout.unwrap_or(0.0);
        if seconds.is_nan() {
            return Err(PyValueError::new_err("timeout must be a number of seconds, not NaN"));
        }
        options.timeout = Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds > 0.0);
        let setup =
            py.detach(|| text.as_ref().map_or_else(|| Setup::read(path), |text| Setup::parse(text, path)));
        let (setup, device) = (setup.or_fail()?, resolve(self.device.as_ref(), self.threads)?);
        let Some(backend) = setup.backend().filter(|_| device.id() == "auto") else {
            return Ok((setup, device, options));
        };
        let asked = py.detach(|| backend.device_name()).or_raise().and_then(|name| open(py, &name));
        let asked = asked.map_err(|error| {
            let (path, keyword, cause) = (path.display(), backend.keyword(), error.value(py));
            DeviceError::new_err(format!(
                "{path}: COMMANDS asks for {keyword}: {cause}\n  device='cpu' gives the same result without it"
            ))
        })?;
        Ok((setup, asked.with_threads(device.threads()), options))
    }
}

/// Does work that takes a hook, which stops it at Ctrl-C.
fn watched<T: Send>(
    py: Python,
    work: impl FnOnce(&mut dyn FnMut(&Progress) -> ControlFlow<()>) -> isofold_musr::Result<T> + Send,
) -> PyResult<T> {
    let watched = |signals: &Signals| {
        let hook = &mut |_: &Progress| {
            if signals.allow() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        Ok::<_, isofold::Error>(work(hook))
    };
    Signals::during(py, watched)?.or_fail()
}

struct State {
    fit: Fit,
    /// That of the commands, for as long as the fit has its values.
    report: Option<Report>,
}

#[pyclass(frozen, module = "isofold._native")]
pub struct MusrFit(Mutex<State>);

impl MusrFit {
    fn with<T: Send>(&self, py: Python, work: impl FnOnce(&mut State) -> T + Send) -> T {
        py.detach(|| work(&mut locked(&self.0)))
    }
}

#[pymethods]
impl MusrFit {
    #[new]
    fn new(py: Python, request: Request) -> PyResult<MusrFit> {
        let (setup, device, options) = request.open(py)?;
        let fit = py.detach(|| Fit::new(&setup, &device, &options)).or_fail()?;
        Ok(MusrFit(Mutex::new(State { fit, report: None })))
    }

    /// What the file and its data say.
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (setup, headers, steps, rise, points) = self.with(py, |State { fit, .. }| {
            let headers = Vec::from_iter(fit.headers().into_iter().cloned());
            (fit.setup().clone(), headers, fit.steps().to_vec(), fit.error_rise(), fit.points())
        });
        let headers: Vec<_> =
            headers.iter().map(|header| results::header(py, header)).collect::<PyResult<_>>()?;
        Ok(dict! {py,
            path: setup.path(),
            names: setup.names(),
            limits: setup.limits(),
            headers: headers,
            steps: steps,
            errordef: rise,
            points: points,
        })
    }

    fn values(&self, py: Python) -> Vec<f64> {
        self.with(py, |state| state.fit.values().to_vec())
    }

    fn set_values(&self, py: Python, values: Vec<f64>) -> PyResult<()> {
        self.with(py, |state| state.fit.set_values(&values).map(|()| state.report = None)).or_fail()
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.with(py, |state| state.report.clone()).map(|report| results::report(py, &report)).transpose()
    }

    fn run<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let report = watched(py, |hook| {
            let state = &mut *locked(&self.0);
            state.report = None;
            let report = state.fit.run_with(hook)?;
            // Ctrl-C before a minimum is found must leave nothing that could replace an earlier result.
            let is_stopped = report.failure.as_ref().is_some_and(|failure| failure.cause == Cause::Stopped);
            state.report = (report.converged || !is_stopped).then(|| report.clone());
            Ok(report)
        });
        results::report(py, &report?)
    }

    fn evaluate<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        results::report(py, &self.with(py, |state| state.fit.evaluate()).or_fail()?)
    }

    fn objective(&self, py: Python, values: Lent) -> PyResult<f64> {
        let values = values.items(DType::F64)?;
        self.with(py, |state| state.fit.objective(values)).or_fail()
    }

    fn gradient<'py>(&self, py: Python<'py>, values: Lent) -> PyResult<(f64, Bound<'py, PyArray1<f64>>)> {
        let values = values.items(DType::F64)?;
        let (value, gradient) = self.with(py, |state| state.fit.gradient(values)).or_fail()?;
        Ok((value, PyArray1::from_vec(py, gradient)))
    }

    fn curves<'py>(
        &self,
        py: Python<'py>,
        packing: Option<usize>,
        lifetime_corrected: bool,
        range: Option<[f64; 2]>,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let mut view = View::default();
        (view.packing, view.lifetime_corrected, view.range) = (packing, lifetime_corrected, range);
        let curves = self.with(py, |state| state.fit.curves(&view)).or_fail()?;
        curves.into_iter().map(|curve| results::curve(py, curve)).collect()
    }

    /// The document, which also goes to the file if there is one.
    fn plot(&self, py: Python, path: Option<PathBuf>) -> PyResult<String> {
        self.with(py, |State { fit, report }| {
            let identity = |path: &std::path::Path| path.canonicalize().ok();
            if let Some(target) = path.as_deref().and_then(identity) {
                let mut inputs = fit.data_files().iter().map(PathBuf::as_path).chain([fit.setup().path()]);
                if inputs.any(|input| identity(input).as_ref() == Some(&target)) {
                    let cause = format!("the plot would replace the input {}", target.display());
                    return Err(PyValueError::new_err(cause));
                }
            }
            let file = path.map(PlotFile::create).transpose().or_fail()?;
            let report = report.clone().map_or_else(|| fit.evaluate(), Ok).or_fail()?;
            let svg = fit.plot(&report).or_fail()?;
            file.map(|file| file.commit(&svg)).transpose().or_fail()?;
            Ok(svg)
        })
    }

    /// The files that were written, and warnings.
    fn save(&self, py: Python) -> PyResult<(Vec<PathBuf>, Vec<String>)> {
        self.with(py, |State { fit, report }| {
            let none = || PyValueError::new_err("there is no result at the present values; call run() first");
            let mut saving = Saving::default();
            saving.keep_output = true;
            let saved = fit.save(report.as_ref().ok_or_else(none)?, &saving).or_fail()?;
            Ok(([saved.result, saved.input, saved.output].into_iter().flatten().collect(), saved.notes))
        })
    }
}

#[derive(FromPyObject)]
enum Member {
    Number(u64),
    File(PathBuf),
}

#[pyclass(frozen, module = "isofold._native")]
pub struct MusrSeries(Mutex<Series>);

#[pymethods]
impl MusrSeries {
    #[new]
    fn new(py: Python, request: Request, start: &str) -> PyResult<MusrSeries> {
        let start = named("start", start, &[("previous", Start::Previous), ("template", Start::Template)])?;
        let (setup, device, options) = request.open(py)?;
        Ok(MusrSeries(Mutex::new(Series::new(&setup, &device, &options, start))))
    }

    fn fit(&self, py: Python, run: Member) -> PyResult<MusrFit> {
        let source = match run {
            Member::Number(number) => Source::Number(number),
            Member::File(path) => Source::File(path),
        };
        let member = watched(py, |hook| locked(&self.0).fit_with(&source, hook))?;
        Ok(MusrFit(Mutex::new(State { fit: member.fit, report: Some(member.report) })))
    }
}
