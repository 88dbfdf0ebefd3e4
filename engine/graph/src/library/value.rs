//! What a node of a program stands for once the arguments' types are known, and NumPy 2's promotion rules.

use crate::error::{Outcome, refuse};
use crate::tape::{cast, integer_range};
use crate::typed::{Graph, Tensor, broadcast};
use isofold_types::{DType, MAX_AXES, MAX_ELEMENTS, Scalar, Shape, checked_size};
use std::rc::Rc;

#[derive(Clone)]
pub(crate) enum Val<'g> {
    None,
    Ellipsis,
    /// A whole literal, with no type yet.
    Int(i128),
    /// A scalar that takes the type of the array it meets, as Python's numbers do.
    Number(Tensor<'g>),
    Array(Tensor<'g>),
    DType(DType),
    Text(&'g str),
    Tuple(Rc<[Val<'g>]>),
    /// One array where it could be taken for several values, as a result or a subscript can.
    List(Rc<[Val<'g>]>),
    Slice(Rc<[Val<'g>; 3]>),
    /// The number of its node.
    Lambda(usize),
}

impl<'g> From<Tensor<'g>> for Val<'g> {
    fn from(tensor: Tensor<'g>) -> Self {
        Val::Array(tensor)
    }
}

impl<'g> Val<'g> {
    pub fn is_none(&self) -> bool {
        matches!(self, Val::None)
    }

    /// Whether it takes the type of the array it meets.
    pub fn is_plain(&self) -> bool {
        matches!(self, Val::Int(_) | Val::Number(_))
    }

    /// The members of a tuple or a list, or else the value alone.
    pub fn members(&self) -> &[Val<'g>] {
        if let Val::List(members) = self { members } else { self.parts() }
    }

    /// The members of a tuple, or else the value alone.
    pub fn parts(&self) -> &[Val<'g>] {
        if let Val::Tuple(members) = self { members } else { std::slice::from_ref(self) }
    }

    /// What it is, for a message.
    pub fn describe(&self) -> String {
        match self {
            Val::None => "None".into(),
            Val::Ellipsis => "`...`".into(),
            Val::Int(value) => value.to_string(),
            Val::Number(tensor) | Val::Array(tensor) => match tensor.literal() {
                Some(value) => value.to_string(),
                None if tensor.ndim() == 0 => format!("a scalar of {}", tensor.dtype()),
                None => format!("an array of {} {}", tensor.dtype(), Shape(&tensor.shape())),
            },
            Val::DType(dtype) => format!("the type {dtype}"),
            Val::Text(text) => format!("the text {text:?}"),
            Val::Tuple(members) => format!("a tuple of {}", members.len()),
            Val::List(members) => format!("a list of {}", members.len()),
            Val::Slice(_) => "a slice".into(),
            Val::Lambda(_) => "a lambda".into(),
        }
    }

    /// The value as an array of its own type.
    pub fn tensor(&self, graph: &'g Graph) -> Outcome<Tensor<'g>> {
        match self {
            Val::Int(value) if *value > i64::MAX.into() => self.to(graph, DType::U64),
            Val::Int(_) => self.to(graph, DType::I64),
            Val::Number(tensor) | Val::Array(tensor) => Ok(*tensor),
            Val::List(members) if members.is_empty() => Ok(graph.constant(Scalar::new(0.0)).broadcast(&[0])),
            Val::Tuple(members) | Val::List(members) if !members.is_empty() => stack(graph, members),
            other => refuse!("expected a number or an array, but found {}", other.describe()),
        }
    }

    /// Whether [`to`](Self::to) would accept this type.
    pub fn fits(&self, dtype: DType) -> bool {
        let (low, high) = integer_range(dtype);
        match *self {
            _ if !dtype.is_integer() => true,
            Val::Int(value) => (low..=high).contains(&value),
            Val::Number(number) if number.dtype().is_integer() && !dtype.holds(number.dtype()) => {
                let (least, most) = integer_range(number.dtype());
                let bound =
                    |value: i128| number.graph.constant(Scalar::from_word(number.dtype(), value as u64));
                let inside = bound(low.max(least)).at_most(number) & number.at_most(bound(high.min(most)));
                inside.pin() != Some(Scalar::new(false))
            }
            _ => true,
        }
    }

    /// The value as an array of this type. A plain whole number must fit it.
    pub fn to(&self, graph: &'g Graph, dtype: DType) -> Outcome<Tensor<'g>> {
        if !self.fits(dtype) {
            let value = if let Val::Number(number) = self {
                number.pin().map(|value| value.to_string())
            } else {
                None
            };
            refuse!(
                "{} does not fit {dtype}; cast the array to a wider type first",
                value.unwrap_or(self.describe())
            );
        }
        Ok(match *self {
            Val::Int(value) if dtype.is_integer() => graph.constant(Scalar::from_word(dtype, value as u64)),
            Val::Int(value) => graph.constant(cast(Scalar::new(value as f64), dtype)),
            _ => self.tensor(graph)?.cast(dtype),
        })
    }
}

/// A list of values of one shape, as an array with one more axis.
fn stack<'g>(graph: &'g Graph, members: &[Val<'g>]) -> Outcome<Tensor<'g>> {
    let rows: Vec<Tensor> = members.iter().map(|member| member.tensor(graph)).collect::<Outcome<_>>()?;
    let shape = rows[0].shape();
    if let Some(other) = rows.iter().find(|row| row.shape() != shape) {
        refuse!("the members of a list have the shapes {} and {}", Shape(&shape), Shape(&other.shape()));
    }
    let whole = [&[rows.len()], &shape[..]].concat();
    check_size(&whole)?;
    let dtype = rows.iter().map(|row| row.dtype()).fold(DType::Bool, DType::promote);
    let row = graph.positions(&[&[rows.len()], &vec![1; shape.len()][..]].concat());
    let pick =
        |below, (i, next): (usize, &Tensor<'g>)| row.less(row.lit(i as f64)).select(below, next.cast(dtype));
    Ok(rows.iter().enumerate().skip(1).fold(rows[0].cast(dtype), pick).broadcast(&whole))
}

pub(super) fn check_size(shape: &[usize]) -> Outcome<()> {
    match checked_size(shape) {
        Some(_) => Ok(()),
        None if shape.len() > MAX_AXES => {
            refuse!("an array would have {} axes; the limit is {MAX_AXES}", shape.len())
        }
        None => refuse!(
            "the shape {} is too large; the limit is 2^{} elements",
            Shape(shape),
            MAX_ELEMENTS.ilog2()
        ),
    }
}

/// The shape that these broadcast to.
pub(super) fn shape_of(tensors: &[Tensor]) -> Outcome<Vec<usize>> {
    let mut shape = Vec::new();
    for (i, tensor) in tensors.iter().enumerate() {
        let Some(wider) = broadcast(&shape, &tensor.shape()) else {
            let clashes = |other: &&Tensor| broadcast(&other.shape(), &tensor.shape()).is_none();
            let other = tensors[..i].iter().find(clashes).map_or(shape.into(), |other| other.shape());
            refuse!("the shapes {} and {} do not broadcast", Shape(&other), Shape(&tensor.shape()));
        };
        shape = wider;
    }
    check_size(&shape)?;
    Ok(shape)
}

/// The type in which these values meet.
pub(super) fn common_dtype<'g>(graph: &'g Graph, values: &[&Val<'g>]) -> Outcome<DType> {
    let (mut typed, mut plain) = (DType::Bool, DType::Bool);
    // A whole number that a step updates cannot be checked against a narrow type.
    let mut unbounded = false;
    for value in values {
        match value {
            Val::Int(_) => plain = plain.promote(DType::I64),
            Val::Number(number) if number.dtype().is_integer() && !number.is_known() && !number.varies() => {
                (plain, unbounded) = (plain.promote(DType::I64), true);
            }
            Val::Number(number) if number.dtype() == DType::U64 => plain = plain.promote(DType::I64),
            Val::Number(number) => plain = plain.promote(number.dtype()),
            _ => typed = typed.promote(value.tensor(graph)?.dtype()),
        }
    }
    let narrow = typed == DType::Bool || (unbounded && typed.is_integer() && typed.size() < 8);
    Ok(if narrow || (plain.is_float() && !typed.is_float()) { plain } else { typed })
}

/// The float that NumPy's maths functions give for these values, with `f32` in place of its `f16`.
pub(super) fn common_float<'g>(graph: &'g Graph, values: &[&Val<'g>]) -> Outcome<DType> {
    if values.iter().any(|value| value.is_plain()) {
        return Ok(common_dtype(graph, values)?.promote(DType::F32));
    }
    // Two small integers may meet in a type too wide for `f32`, although it holds each.
    values.iter().try_fold(DType::F32, |float, value| Ok(float.promote(value.tensor(graph)?.dtype())))
}
