//! One point, on the host.

use super::checked;
use isofold_curves::{Point, Scalar};
use pyo3::prelude::*;

#[pyclass(frozen, eq, hash, module = "isofold._native")]
#[derive(PartialEq, Hash)]
pub struct CurvePoint(pub Point);

#[pymethods]
impl CurvePoint {
    #[new]
    fn new(
        py: Python,
        bytes: &[u8],
        group: &str,
        encoding: Option<&str>,
        check: &str,
    ) -> PyResult<CurvePoint> {
        let (group, check) = (super::group(group)?, super::check(check)?);
        let encoding = super::encoding(group, encoding)?;
        checked(py.detach(|| Point::decode_with(group, encoding, bytes, check))).map(CurvePoint)
    }

    #[staticmethod]
    fn generator(group: &str) -> PyResult<CurvePoint> {
        Ok(CurvePoint(Point::generator(super::group(group)?)))
    }

    #[getter]
    fn group(&self) -> String {
        super::name_of(self.0.group())
    }

    #[getter]
    fn is_infinity(&self) -> bool {
        self.0.is_infinity()
    }

    fn encode(&self, encoding: Option<&str>) -> PyResult<Vec<u8>> {
        checked(self.0.encode(super::encoding(self.0.group(), encoding)?))
    }

    fn plus(&self, other: &CurvePoint) -> PyResult<CurvePoint> {
        checked(Point::combine(self.0.group(), &[self.0, other.0])).map(CurvePoint)
    }

    fn negated(&self) -> CurvePoint {
        CurvePoint(-self.0)
    }

    /// The scalar's least significant byte comes first.
    fn times(&self, py: Python, scalar: [u8; 32]) -> CurvePoint {
        CurvePoint(py.detach(|| self.0.times(&Scalar::from_le_bytes(scalar))))
    }
}
