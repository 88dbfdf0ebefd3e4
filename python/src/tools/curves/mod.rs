//! Points of elliptic curves, tables of them, and the names of their groups, encodings and checks.

mod point;
mod table;

pub use point::CurvePoint;
pub use table::{CurveSetup, CurveTable};

use super::failures::named;
use crate::errors::OrRaise;
use isofold_curves::{Check, Encoding, Error, Group, Point};
use isofold_curves_formats::Dialect;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(
    isofold.curves,
    PointError,
    PyValueError,
    "A point is badly encoded, or fails its check. `index` is its place among those that were given."
);

/// Such as `bls12-381-g1`.
fn name_of(group: Group) -> String {
    group.to_string().to_lowercase().replace(' ', "-")
}

fn group(name: &str) -> PyResult<Group> {
    named("group", name, &Vec::from_iter(Group::ALL.iter().map(|&group| (name_of(group), group))))
}

/// One that the group has, or else its usual one.
fn encoding(group: Group, name: Option<&str>) -> PyResult<Encoding> {
    let Some(name) = name else { return Ok(Dialect::usual_encoding(group)) };
    let own = Encoding::ALL.iter().filter(|encoding| encoding.size(group).is_some());
    named(&format!("an encoding of {group}"), name, &Vec::from_iter(own.map(|&own| (own.to_string(), own))))
}

fn check(name: &str) -> PyResult<Check> {
    let checks = [
        ("none", Check::None),
        ("curve", Check::Curve),
        ("subgroup", Check::Subgroup),
        ("keys", Check::Keys),
    ];
    named("check", name, &checks)
}

fn bad_point(index: usize, message: String) -> PyErr {
    let error = PointError::new_err(message);
    Python::attach(|py| error.value(py).setattr("index", index)).err().unwrap_or(error)
}

/// Like `?`, but a bad point is a `PointError`.
fn checked<T>(result: Result<T, Error>) -> PyResult<T> {
    match &result {
        Err(error @ Error::Point { index, .. }) => Err(bad_point(*index, error.to_string())),
        _ => result.or_raise(),
    }
}

fn dialect(group: Group, encodings: Vec<Encoding>) -> Dialect {
    let is_point =
        |group, encoding, bytes: &[u8], check| Point::decode_with(group, encoding, bytes, check).is_ok();
    Dialect { group, encodings, is_point }
}

/// The name of an encoding, or of the group's usual one, and the bytes of a point in it.
#[pyfunction]
pub fn curve_encoding(group_name: &str, name: Option<&str>) -> PyResult<(String, usize)> {
    let group = group(group_name)?;
    let encoding = encoding(group, name)?;
    Ok((encoding.to_string(), encoding.size(group).expect("the group has it")))
}

/// The words of the field's modulus, and of the group's order.
#[pyfunction]
pub fn curve_moduli(group_name: &str) -> PyResult<(Vec<u64>, [u64; 4])> {
    let constants = group(group_name)?.constants();
    Ok((constants.p.clone(), constants.order.p))
}
