//! Encoded points, or a file of them, go in; a table on a device comes out, and gives sums.

use super::{CurvePoint, bad_point, checked};
use crate::array::Array;
use crate::device::resolve;
use crate::errors::OrRaise;
use crate::signals::Signals;
use crate::tools::failures::{OrFail, reworded};
use crate::tools::lent::Lent;
use isofold::{DType, Device};
use isofold_curves::{Check, Data, Encoding, Error, Group, Selection, Table, kzg};
use isofold_curves_formats::{Dialect, Reader, Remark};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

/// The points that a thread checks between two looks at the signals.
const POINTS_FOR_A_THREAD: usize = 1 << 12;

#[pyclass(frozen, module = "isofold._native")]
pub struct CurveTable {
    table: RwLock<Table>,
    #[pyo3(get)]
    device: String,
}

/// Bits, indices or scalars.
#[derive(FromPyObject)]
enum Given {
    Host(Lent),
    Resident(Py<Array>),
}

impl Given {
    fn data(&self) -> PyResult<Data<'_>> {
        Ok(match self {
            Given::Host(lent) if lent.dtype() == DType::U32 => lent.items::<u32>(DType::U32)?.into(),
            Given::Host(lent) => lent.bytes().into(),
            Given::Resident(array) => (&array.get().0).into(),
        })
    }
}

/// A sum's bits, the bits to subtract, its indices, and the point that it is added to.
#[derive(FromPyObject)]
struct Choice(Option<Given>, Option<Given>, Option<Given>, Option<Py<CurvePoint>>);

impl Choice {
    fn selection(&self) -> PyResult<Selection<'_>> {
        let [bits, minus, indices] = [&self.0, &self.1, &self.2].map(|given| given.as_ref().map(Given::data));
        let selection = match (bits.transpose()?, minus.transpose()?, indices.transpose()?) {
            (None, None, None) => Selection::all(),
            (Some(bits), None, None) => Selection::bitmap(bits),
            (Some(bits), Some(minus), None) => Selection::difference(bits, minus),
            (None, None, Some(indices)) => Selection::indices(indices),
            (Some(bits), None, Some(indices)) => Selection::members(indices, bits),
            _ => return Err(PyValueError::new_err("minus needs bits, and does not go with indices")),
        };
        Ok(self.3.as_ref().map_or(selection, |earlier| selection.onto(&earlier.get().0)))
    }
}

/// Points that have not been checked.
struct Encoded<'a> {
    group: Group,
    encoding: Encoding,
    bytes: &'a [u8],
    check: Check,
}

impl Encoded<'_> {
    /// Decodes in slices, so that Ctrl-C is heard. `refusal` words the fault of a point.
    fn decode(
        &self,
        py: Python,
        device: &Device,
        refusal: impl Fn(usize, &dyn std::fmt::Display) -> String,
    ) -> PyResult<Table> {
        let Encoded { group, encoding, bytes, check } = *self;
        let size = encoding.size(group).expect("the group has it");
        let is_slow = matches!(encoding, Encoding::Zcash | Encoding::Arkworks)
            || check >= Check::Subgroup && group.constants().membership.is_some();
        let mut done = 0;
        let mut decode = |signals: &Signals| {
            let device = Table::device_for(device, group, bytes.len() / size, check);
            // A GPU is quick, and decides from the whole count whether the table fits.
            let is_cut = is_slow && device.id().starts_with("cpu") && bytes.len().is_multiple_of(size);
            let slice = if is_cut { size * POINTS_FOR_A_THREAD * device.threads() } else { usize::MAX };
            let mut slices = bytes.chunks(slice);
            let mut table =
                Table::decode_with(&device, group, encoding, slices.next().unwrap_or(&[]), check)?;
            for slice in slices.take_while(|_| signals.allow()) {
                done = table.len();
                table.append(encoding, slice, check)?;
            }
            Ok(table)
        };
        match Signals::during(py, |signals| Ok::<_, Error>(decode(signals)))? {
            Err(Error::Point { index, fault, .. }) => {
                Err(bad_point(done + index, refusal(done + index, &fault)))
            }
            other => other.or_raise(),
        }
    }
}

fn plain_refusal(index: usize, fault: &dyn std::fmt::Display) -> String {
    format!("point {index} {fault}")
}

impl CurveTable {
    fn of(table: Table) -> CurveTable {
        CurveTable { device: table.device().id(), table: RwLock::new(table) }
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl CurveTable {
    #[new]
    fn new(
        py: Python,
        points: Lent,
        group: &str,
        encoding: &str,
        check: &str,
        device: Option<&Bound<PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<CurveTable> {
        let (group, check) = (super::group(group)?, super::check(check)?);
        let encoded = Encoded {
            group,
            encoding: super::encoding(group, Some(encoding))?,
            bytes: points.bytes(),
            check,
        };
        encoded.decode(py, &resolve(device, threads)?, plain_refusal).map(CurveTable::of)
    }

    /// The table of a file, and warnings.
    #[staticmethod]
    fn read(
        py: Python,
        path: &str,
        group: &str,
        encoding: Option<&str>,
        check: Option<&str>,
        device: Option<&Bound<PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<(CurveTable, Vec<String>)> {
        let (group, device) = (super::group(group)?, resolve(device, threads)?);
        let forms = match encoding {
            Some("arkworks-compressed") => vec![Encoding::Arkworks],
            name => Dialect::forms(group, super::encoding(group, name)?),
        };
        let (mut reader, check) = (Reader::new(|_| {}), check.map(super::check).transpose()?);
        let points = py.detach(|| reader.points(path, &super::dialect(group, forms))).or_fail()?;
        let check = check.unwrap_or(if points.are_keys { Check::Keys } else { Check::Subgroup });
        let encoded = Encoded { group, encoding: points.encoding, bytes: &points.bytes, check };
        let table = encoded
            .decode(py, &device, |index, fault| reworded(&points.refusal(index, fault).to_string()))?;

        let warning = |remark| if let Remark::Warning(text) = remark { Some(reworded(&text)) } else { None };
        let mut warnings: Vec<_> = reader.remarks().into_iter().filter_map(warning).collect();
        if points.are_labelled() {
            let source = &points.source;
            warnings.push(format!(
                "{source}: a table counts these validators by place, and not by their `index`"
            ));
        }
        Ok((CurveTable::of(table), warnings))
    }

    /// Adds all the points or none, even after Ctrl-C.
    fn extend(&self, py: Python, points: Lent, encoding: &str, check: &str) -> PyResult<()> {
        let (group, device) = py.detach(|| {
            let table = self.table();
            (table.group(), table.device().clone())
        });
        let (encoding, check) = (super::encoding(group, Some(encoding))?, super::check(check)?);
        let more =
            Encoded { group, encoding, bytes: points.bytes(), check }.decode(py, &device, plain_refusal)?;
        checked(py.detach(|| {
            let bytes = more.encode(Encoding::Blst)?;
            self.table.write().unwrap_or_else(PoisonError::into_inner).append(
                Encoding::Blst,
                &bytes,
                Check::None,
            )
        }))
    }

    fn __len__(&self, py: Python) -> usize {
        py.detach(|| self.table().len())
    }

    fn points(&self, py: Python, start: usize, end: usize) -> PyResult<Vec<CurvePoint>> {
        Ok(checked(py.detach(|| self.table().points(start..end)))?.into_iter().map(CurvePoint).collect())
    }

    fn encode<'py>(&self, py: Python<'py>, encoding: &str) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let encoding = super::encoding(py.detach(|| self.table().group()), Some(encoding))?;
        Ok(PyArray1::from_vec(py, checked(py.detach(|| self.table().encode(encoding)))?))
    }

    fn sums(&self, py: Python, choices: Vec<Choice>) -> PyResult<Vec<CurvePoint>> {
        let selections: Vec<_> = choices.iter().map(Choice::selection).collect::<PyResult<_>>()?;
        Ok(checked(py.detach(|| self.table().sums(&selections)))?.into_iter().map(CurvePoint).collect())
    }

    fn msm(&self, py: Python, scalars: Given, montgomery: bool) -> PyResult<CurvePoint> {
        let scalars = scalars.data()?;
        let sum =
            || if montgomery { self.table().msm_montgomery(scalars) } else { self.table().msm(scalars) };
        checked(py.detach(sum)).map(CurvePoint)
    }
}

#[pyclass(frozen, module = "isofold._native")]
pub struct CurveSetup(kzg::Setup);

#[pymethods]
impl CurveSetup {
    #[new]
    fn new(
        py: Python,
        points: Lent,
        device: Option<&Bound<PyAny>>,
        threads: Option<i64>,
    ) -> PyResult<CurveSetup> {
        let device = resolve(device, threads)?;
        checked(py.detach(|| kzg::Setup::new(&device, points.bytes()))).map(CurveSetup)
    }

    fn __len__(&self) -> usize {
        self.0.table().len()
    }

    #[getter]
    fn device(&self) -> String {
        self.0.table().device().id()
    }

    fn commit(&self, py: Python, blob: Lent) -> PyResult<CurvePoint> {
        checked(py.detach(|| self.0.commit(blob.bytes()))).map(CurvePoint)
    }
}
