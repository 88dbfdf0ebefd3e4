//! Sums, products, extremes and counts, and what all reductions share: axes, masks and empty lines.

use super::comparison::{extreme_op, is_nan};
use super::creation::stretch;
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::plan::Fold;
use crate::tape::{Binary, integer_range};
use crate::typed::{Cause, Margin, Tensor};
use isofold_types::{DType, Scalar, Shape};
use std::sync::Arc;

pub(super) fn define(table: &mut Table) {
    const TOTAL: &str = "x axis? dtype? * keepdims? initial? where?";
    const EXTREME: &str = "x axis? * keepdims? initial? where?";
    for (name, skipping, op) in [("sum", "nansum", Binary::Add), ("prod", "nanprod", Binary::Mul)] {
        table.add(name, TOTAL, move |call| total(call, op));
        table.add(skipping, TOTAL, move |call| total(call, op));
    }
    for name in ["fsum", "nanfsum"] {
        table.add(name, "x axis? dtype? * keepdims? where?", |call| {
            let lines = Lines::of(call)?;
            let x = lines.x.cast(call.dtype("dtype")?.unwrap_or(accumulator(lines.x.dtype())));
            lines.result(
                call,
                if x.dtype().is_float() { lines.fold(x, Fold::Exact, x.lit(0.0)) } else { lines.sum(x) },
            )
        });
    }
    for (names, op) in [
        ("min amin", Binary::Min),
        ("nanmin", Binary::Min),
        ("max amax", Binary::Max),
        ("nanmax", Binary::Max),
    ] {
        table.add(names, EXTREME, move |call| {
            if let Some(best) = extreme_of_list(call, op)? {
                return Ok(best.into());
            }
            let lines = Lines::of(call)?;
            lines.result(call, lines.extreme(call, lines.x, op)?)
        });
    }
    table.add("ptp", "x axis? * keepdims?", |call| {
        let lines = Lines::of(call)?;
        let x = if lines.x.dtype() == DType::Bool { lines.x.cast(DType::I8) } else { lines.x };
        lines.result(call, lines.extreme(call, x, Binary::Max)? - lines.extreme(call, x, Binary::Min)?)
    });
    for (name, op) in [
        ("argmin", Binary::Min),
        ("nanargmin", Binary::Min),
        ("argmax", Binary::Max),
        ("nanargmax", Binary::Max),
    ] {
        table.add(name, "x axis? * keepdims?", move |call| place_of_extreme(call, op));
    }
    for (name, op, neutral) in [("any", Binary::Or, false), ("all", Binary::And, true)] {
        table.add(name, "x axis? * keepdims? where?", move |call| {
            let lines = Lines::of(call)?;
            lines.result(
                call,
                lines.fold(
                    lines.x.cast(DType::Bool),
                    Fold::Simple(op),
                    call.graph.constant(Scalar::new(neutral)),
                ),
            )
        });
    }
    table.add("count_nonzero", "x axis? * keepdims?", |call| {
        let lines = Lines::of(call)?;
        lines.result(call, lines.sum(lines.x.cast(DType::Bool).cast(DType::I64)))
    });
}

/// An array cut into the lines that a reduction folds.
pub(super) struct Lines<'g> {
    pub x: Tensor<'g>,
    pub shape: Arc<[usize]>,
    pub reduced: Vec<bool>,
    /// The elements that count, if not all do.
    pub mask: Option<Tensor<'g>>,
}

impl<'g> Lines<'g> {
    /// Reads the arguments `x`, `axis` and `where`. A function whose name starts with `nan` skips NaNs.
    pub fn of(call: &Call<'_, 'g>) -> Outcome<Self> {
        let x = call.settled(call.tensor("x")?)?;
        let is_other_array = matches!(call.get("axis"), Val::Array(other) if other.ndim() > 0);
        if matches!(call.name(), "min" | "max")
            && call.given("axis").is_some()
            && (is_other_array || x.ndim() == 0)
        {
            refuse!(
                "the second argument of `{0}` is an axis; to compare two values, use `{0}imum`",
                call.name()
            );
        }
        let chosen = match call.given("where") {
            Some(_) => Some(stretch(call.whole("where")?.cast(DType::Bool), &x.shape())?),
            None => None,
        };
        let reduced = call.axes(&x.shape())?;
        let (x, defined) = without_margin(x, &reduced);
        let numbers = (call.name().starts_with("nan") && x.dtype().is_float()).then(|| !is_nan(x));
        Ok(Lines {
            mask: chosen.into_iter().chain(numbers).chain(defined).reduce(|a, b| a & b),
            ..Lines::along(x, reduced)
        })
    }

    pub fn along(x: Tensor<'g>, reduced: Vec<bool>) -> Self {
        Lines { x, shape: x.shape(), reduced, mask: None }
    }

    fn axes(&self) -> impl Iterator<Item = (usize, bool)> {
        self.shape.iter().copied().zip(self.reduced.iter().copied())
    }

    /// The number of elements in a line.
    pub fn len(&self) -> usize {
        self.axes().filter(|axis| axis.1).map(|axis| axis.0).product()
    }

    /// The shape that numbers the lines.
    pub fn kept(&self) -> Vec<usize> {
        self.axes().filter(|axis| !axis.1).map(|axis| axis.0).collect()
    }

    /// A value for each line, shaped to broadcast against the array.
    pub fn spread(&self, values: Tensor<'g>) -> Tensor<'g> {
        values.reshape(&self.axes().map(|(len, reduced)| if reduced { 1 } else { len }).collect::<Vec<_>>())
    }

    /// Applies the argument `keepdims`.
    pub fn result(&self, call: &Call<'_, 'g>, values: Tensor<'g>) -> Outcome<Val<'g>> {
        Ok(if call.flag("keepdims")? { self.spread(values) } else { values }.into())
    }

    /// `neutral` stands in for the elements that do not count, and is the result for an empty line.
    pub fn fold(&self, x: Tensor<'g>, fold: Fold, neutral: Tensor<'g>) -> Tensor<'g> {
        if self.x.size() == 0 {
            return neutral.broadcast(&self.kept());
        }
        self.mask.map_or(x, |mask| mask.select(x, neutral)).fold(fold, &self.reduced)
    }

    pub fn sum(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.fold(
            x,
            Fold::Simple(if x.dtype() == DType::Bool { Binary::Or } else { Binary::Add }),
            x.lit(0.0),
        )
    }

    /// How many elements of each line count.
    pub fn count(&self) -> Tensor<'g> {
        match self.mask {
            Some(mask) => Lines::along(mask, self.reduced.clone()).sum(mask.cast(DType::I64)),
            None => self.x.graph.size(self.len() as i64),
        }
    }

    fn need_elements(&self, call: &Call) -> Outcome<()> {
        if self.len() == 0 {
            refuse!("`{}` has no value for an empty array; the shape is {}", call.name(), Shape(&self.shape));
        }
        Ok(())
    }

    /// Whether any element of each line counts.
    fn occupied(&self) -> Option<Tensor<'g>> {
        self.mask.map(|mask| Lines::along(mask, self.reduced.clone()).sum(mask))
    }

    pub fn extreme(&self, call: &Call<'_, 'g>, x: Tensor<'g>, op: Binary) -> Outcome<Tensor<'g>> {
        let (worst, op) = (worst(x, op), extreme_op(op, x.dtype()));
        let best = self.fold(x, Fold::Simple(op), worst);
        if call.given("initial").is_some() {
            return self.after_initial(call, op, best);
        } else if call.given("where").is_some() {
            refuse!("`{}` with `where` needs `initial`, its value when nothing is selected", call.name());
        }
        self.need_elements(call)?;
        Ok(self.occupied().map_or(best, |occupied| occupied.select(best, x.lit(f64::NAN))))
    }

    /// The argument `initial` meets each line's result once, at the end.
    fn after_initial(&self, call: &Call<'_, 'g>, op: Binary, values: Tensor<'g>) -> Outcome<Tensor<'g>> {
        let Some(initial) = call.given("initial") else { return Ok(values) };
        let whole = match initial {
            Val::Number(number) if number.dtype().is_float() && values.dtype().is_integer() => {
                Some(Val::Int(call.integer("initial", initial)?))
            }
            _ => None,
        };
        let initial = whole.as_ref().unwrap_or(initial);
        let initial = stretch(call.settled(initial.to(call.graph, values.dtype())?)?, &values.shape())?;
        Ok(if self.len() == 0 { initial } else { values.binary(op, initial) })
    }
}

/// A reduction along an axis of a step's grid skips the cells that have no value: the array, and those that count.
pub(super) fn without_margin<'g>(x: Tensor<'g>, reduced: &[bool]) -> (Tensor<'g>, Option<Tensor<'g>>) {
    let axes = x.graph.grid.as_ref().map_or(0, |grid| grid.shape.len());
    if x.margin().is_empty() || !reduced.iter().rev().take(axes).any(|&reduced| reduced) {
        return (x, None);
    }
    (x.with_margin(Margin::default()), Some(x.graph.inside(x.margin()).broadcast(&x.shape())))
}

/// The type in which NumPy sums this one.
fn accumulator(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_float() => dtype,
        _ if dtype.is_unsigned() => DType::U64,
        _ => DType::I64,
    }
}

/// The value that every other beats under `Min` or `Max`.
fn worst(x: Tensor, op: Binary) -> Tensor {
    let (low, high) = integer_range(x.dtype());
    match x.dtype() {
        dtype if dtype.is_float() => x.lit(if op == Binary::Min { f64::INFINITY } else { f64::NEG_INFINITY }),
        dtype => {
            x.graph.constant(Scalar::from_word(dtype, if op == Binary::Min { high } else { low } as u64))
        }
    }
}

/// `max([a, b, c], axis=0)` as operations on each element, which a stencil can take in its one pass.
fn extreme_of_list<'g>(call: &Call<'_, 'g>, op: Binary) -> Outcome<Option<Tensor<'g>>> {
    let is_plain = !call.name().starts_with("nan") && call.values[2..].iter().all(Val::is_none);
    let (Val::List(members) | Val::Tuple(members), Val::Int(0), true) =
        (call.get("x"), call.get("axis"), is_plain)
    else {
        return Ok(None);
    };
    let dtype = call.tensor("x")?.dtype();
    let members = members.iter().map(|member| Ok(member.tensor(call.graph)?.cast(dtype)));
    Ok(members.collect::<Outcome<Vec<_>>>()?.into_iter().reduce(|a, b| a.binary(extreme_op(op, dtype), b)))
}

fn total<'g>(call: &Call<'_, 'g>, op: Binary) -> Outcome<Val<'g>> {
    let lines = Lines::of(call)?;
    let x = lines.x.cast(call.dtype("dtype")?.unwrap_or(accumulator(lines.x.dtype())));
    let neutral = x.lit(f64::from(op == Binary::Mul));
    let op = match (x.dtype(), op) {
        (DType::Bool, Binary::Add) => Binary::Or,
        (DType::Bool, _) => Binary::And,
        _ => op,
    };
    lines.result(call, lines.after_initial(call, op, lines.fold(x, Fold::Simple(op), neutral))?)
}

fn place_of_extreme<'g>(call: &Call<'_, 'g>, op: Binary) -> Outcome<Val<'g>> {
    let lines = Lines::of(call)?;
    lines.need_elements(call)?;
    let x = if lines.x.dtype() == DType::Bool { lines.x.cast(DType::U8) } else { lines.x };
    if x.size() == 0 {
        return lines.result(call, call.graph.size(0).broadcast(&lines.kept()));
    }
    let mut place = lines.fold(x, if op == Binary::Min { Fold::ArgMin } else { Fold::ArgMax }, worst(x, op));
    if let Some(occupied) = lines.occupied() {
        place = place.unless(!occupied, place, call.site(Cause::Value("a line holds nothing but NaN")))?;
    }
    lines.result(call, place)
}
