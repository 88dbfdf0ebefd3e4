//! Assignments to the arguments of a step: what type and shape each must have, and what its border becomes.

use super::value::{Val, common_dtype};
use crate::Mode;
use crate::error::{Outcome, refuse};
use crate::typed::{Graph, Tensor, broadcast};
use isofold_types::{DType, Shape};

/// How an argument that changes is held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Form {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Whether it takes the type of the array it meets.
    pub plain: bool,
}

/// What an assignment comes to.
pub(super) enum Assigned<'g> {
    Value(Val<'g>),
    /// The argument must start in this form instead.
    Wider(Form),
}

/// An argument keeps its form, except that floats make integers floats, a plain number takes on a type, and a
/// scalar takes on a shape.
pub(super) fn assign<'g>(
    graph: &'g Graph,
    name: &str,
    own: &Val<'g>,
    value: &Val<'g>,
) -> Outcome<Assigned<'g>> {
    let grid = graph.grid.as_ref().expect("only a step assigns to arguments");
    let (old, new) = (own.tensor(graph)?, value.tensor(graph)?);
    if new.varies() {
        refuse!("a variable of a loop or a reducer is used outside it");
    }
    let fits = |shape: &[usize]| broadcast(&new.shape(), shape).as_deref() == Some(shape);
    let shape = match old.shape().to_vec() {
        shape if fits(&shape) => shape,
        shape if shape.is_empty() && fits(&grid.shape) => grid.shape.clone(),
        shape if shape.is_empty() => new.shape().to_vec(),
        shape => refuse!(
            "`{name}` has the shape {}, but is assigned the shape {}",
            Shape(&shape),
            Shape(&new.shape())
        ),
    };
    let dtype = match old.dtype() {
        _ if own.is_plain() => common_dtype(graph, &[&Val::Number(old.lit(0.0)), value])?,
        dtype if !dtype.is_float() && new.dtype().is_float() => new.dtype(),
        dtype => dtype,
    };
    let form = Form { dtype, shape, plain: own.is_plain() && value.is_plain() };
    if form != (Form { dtype: old.dtype(), shape: old.shape().to_vec(), plain: own.is_plain() }) {
        return Ok(Assigned::Wider(form));
    }
    let next = bordered(value.to(graph, dtype)?.broadcast(&form.shape), old)?;
    Ok(Assigned::Value(if form.plain { Val::Number(next) } else { Val::Array(next) }))
}

/// Gives the cells that have no value the one that their side's mode says. Only a `valid` side keeps its margin.
pub(crate) fn bordered<'g>(value: Tensor<'g>, old: Tensor<'g>) -> Outcome<Tensor<'g>> {
    let (grid, margin) = (value.graph.grid.as_ref().expect("a step"), value.margin());
    let kept = value.outside(grid.at_sides(margin, |mode| mode == Mode::Fixed), old);
    let filled =
        kept.padded(margin, |mode| if let Mode::Fill(number) = mode { Some(number) } else { None })?;
    Ok(filled.with_margin(grid.at_sides(kept.margin(), |mode| mode == Mode::Valid)))
}
