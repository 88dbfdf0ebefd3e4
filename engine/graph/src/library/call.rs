//! One call of a function: its arguments by name, read as arrays, numbers, axes or shapes.

use super::value::{Val, check_size, common_dtype, common_float, shape_of};
use super::{Builtin, Typer, dtype_in_quotes};
use crate::error::{Outcome, Span, refuse};
use crate::typed::{Cause, Graph, Site, Tensor};
use isofold_types::{DType, Shape};

pub(crate) struct Call<'a, 'g> {
    pub typer: &'a Typer<'a, 'g>,
    pub graph: &'g Graph,
    pub builtin: &'static Builtin,
    /// One for each parameter; `None` where it was left out.
    pub values: Vec<Val<'g>>,
    pub span: Span,
}

impl<'g> Call<'_, 'g> {
    pub fn name(&self) -> &'static str {
        self.builtin.name()
    }

    /// The argument of this name; `None` if it was left out, or if this function has no such parameter.
    pub fn get(&self, name: &str) -> &Val<'g> {
        self.builtin
            .parameters
            .iter()
            .position(|&other| other == name)
            .map_or(&Val::None, |at| &self.values[at])
    }

    pub fn given(&self, name: &str) -> Option<&Val<'g>> {
        Some(self.get(name)).filter(|value| !value.is_none())
    }

    pub fn tensor(&self, name: &str) -> Outcome<Tensor<'g>> {
        self.get(name).tensor(self.graph)
    }

    /// An argument whose elements this function moves or combines. Cells that have no value are 0.
    pub fn whole(&self, name: &str) -> Outcome<Tensor<'g>> {
        let tensor = self.settled(self.tensor(name)?)?;
        Ok(tensor.or_else(tensor.lit(0.0)))
    }

    /// The elements of an argument that have a value, if not all do.
    pub fn defined(&self, name: &str) -> Outcome<Option<Tensor<'g>>> {
        let x = self.tensor(name)?;
        Ok((!x.margin().is_empty()).then(|| self.graph.inside(x.margin()).broadcast(&x.shape())))
    }

    /// The shape of an argument. In a step, a scalar stands for the grid, as it may yet become one.
    pub fn extent(&self, name: &str) -> Outcome<Vec<usize>> {
        let shape = self.tensor(name)?.shape().to_vec();
        Ok(self.graph.grid.as_ref().filter(|_| shape.is_empty()).map_or(shape, |grid| grid.shape.clone()))
    }

    pub fn settled(&self, tensor: Tensor<'g>) -> Outcome<Tensor<'g>> {
        if tensor.varies() {
            refuse!(
                "`{}` cannot act on a variable of a loop or a reducer, which sees one element at a time",
                self.name()
            );
        }
        Ok(tensor)
    }

    /// The first `N` arguments in one type, which `choose` picks given the one that they meet in.
    pub fn operands<const N: usize>(
        &self,
        choose: impl Fn(DType) -> Outcome<DType>,
    ) -> Outcome<[Tensor<'g>; N]> {
        self.unify(std::array::from_fn(|i| &self.values[i]), choose)
    }

    /// The first `N` arguments as floats of one type.
    pub fn floats<const N: usize>(&self) -> Outcome<[Tensor<'g>; N]> {
        self.operands(|_| common_float(self.graph, &self.values[..N].iter().collect::<Vec<_>>()))
    }

    pub fn unify<const N: usize>(
        &self,
        values: [&Val<'g>; N],
        choose: impl Fn(DType) -> Outcome<DType>,
    ) -> Outcome<[Tensor<'g>; N]> {
        let dtype = choose(common_dtype(self.graph, &values)?)?;
        let tensors: Vec<Tensor> =
            values.iter().map(|value| value.to(self.graph, dtype)).collect::<Outcome<_>>()?;
        shape_of(&tensors)?;
        Ok(std::array::from_fn(|i| tensors[i]))
    }

    pub fn site(&self, cause: Cause) -> Site {
        Site { cause, span: self.span, single: false }
    }

    /// A whole number that the plan's structure depends on. `1e9` will do.
    pub fn integer(&self, what: &str, value: &Val<'g>) -> Outcome<i128> {
        let known = match value {
            Val::Int(value) => return Ok(*value),
            Val::Number(tensor) | Val::Array(tensor) => tensor.pin(),
            _ => None,
        };
        let whole = |float: f64| (float == float.trunc() && float.is_finite()).then_some(float as i128);
        match known.map(|known| known.to_integer().or(whole(known.to_f64())).ok_or(known)) {
            Some(Ok(integer)) => Ok(integer),
            Some(Err(known)) => {
                refuse!("the {what} of `{}` must be a whole number, not {known}", self.name())
            }
            None => refuse!(
                "the {what} of `{}` must be a whole number known before the kernel runs, not {}",
                self.name(),
                value.describe()
            ),
        }
    }

    pub fn length(&self, what: &str, value: &Val<'g>) -> Outcome<usize> {
        match self.integer(what, value)? {
            len @ ..0 => refuse!("the {what} of `{}` is negative: {len}", self.name()),
            len => {
                let len = usize::try_from(len).unwrap_or(usize::MAX);
                check_size(&[len]).map(|()| len)
            }
        }
    }

    pub fn shape(&self, name: &str) -> Outcome<Vec<usize>> {
        let shape: Vec<usize> =
            self.get(name).members().iter().map(|len| self.length(name, len)).collect::<Outcome<_>>()?;
        check_size(&shape).map(|()| shape)
    }

    pub fn flag(&self, name: &str) -> Outcome<bool> {
        self.given(name).map_or(Ok(false), |value| Ok(self.integer(name, value)? != 0))
    }

    pub fn dtype(&self, name: &str) -> Outcome<Option<DType>> {
        match self.get(name) {
            Val::None => Ok(None),
            Val::DType(dtype) => Ok(Some(*dtype)),
            Val::Text(text) if dtype_in_quotes(text).is_some() => Ok(dtype_in_quotes(text)),
            other => refuse!("expected a type such as float32 or int64, but found {}", other.describe()),
        }
    }

    /// An axis of `shape`, which a negative number counts from the end.
    pub fn axis(&self, value: &Val<'g>, shape: &[usize]) -> Outcome<usize> {
        let (axis, ndim) = (self.integer("axis", value)?, shape.len() as i128);
        if !(-ndim..ndim).contains(&axis) {
            refuse!("axis {axis} is out of bounds for an array of shape {}", Shape(shape));
        }
        Ok(axis.rem_euclid(ndim) as usize)
    }

    /// The axes that the argument `axis` names, marked; all of them if it is left out.
    pub fn axes(&self, shape: &[usize]) -> Outcome<Vec<bool>> {
        let Some(axes) = self.given("axis") else { return Ok(vec![true; shape.len()]) };
        let mut marked = vec![false; shape.len()];
        for axis in axes.members() {
            let axis = self.axis(axis, shape)?;
            if std::mem::replace(&mut marked[axis], true) {
                refuse!("axis {axis} is given twice");
            }
        }
        Ok(marked)
    }
}
