//! `exp`, `sin` and `cos` of a sum, from those of its two terms. Where the terms are a column and a row, each element
//! of the grid costs a product or two.

use super::{Mark, Tensor, common_shape};
use crate::tape::Op;
use isofold_maths::Function;

impl<'g> Tensor<'g> {
    /// A maths function of one argument.
    pub fn function(self, function: Function) -> Tensor<'g> {
        self.map(Op::Maths(function, self.id, self.id), self.dtype())
    }

    /// `Exp`, `Sin` or `Cos` of `a + b`.
    pub fn of_sum(function: Function, a: Tensor<'g>, b: Tensor<'g>) -> Tensor<'g> {
        let size: usize = common_shape(&[a, b]).iter().product();
        let table = |x: Tensor<'g>, function| {
            let reused = 1 < x.size() && x.size() < size && !x.varies() && x.graph.grid.is_none();
            if reused { x.function(function).marked(Mark::Stage) } else { x.function(function) }
        };
        let sines = || {
            [(a, Function::Sin), (a, Function::Cos), (b, Function::Sin), (b, Function::Cos)]
                .map(|(x, f)| table(x, f))
        };
        let fma = |x: Tensor<'g>, y: Tensor<'g>, z: Tensor<'g>| x.map(Op::Fma(x.id, y.id, z.id), x.dtype());
        let value = match function {
            Function::Exp => table(a, function) * table(b, function),
            Function::Sin => {
                let [sin_a, cos_a, sin_b, cos_b] = sines();
                fma(sin_a, cos_b, cos_a * sin_b)
            }
            _ => {
                let [sin_a, cos_a, sin_b, cos_b] = sines();
                fma(cos_a, cos_b, -sin_a * sin_b)
            }
        };
        // In a step, marks other than the grid's own would hide a value's neighbours.
        if value.is_known() || a.graph.grid.is_some() {
            value
        } else {
            value.marked(Mark::OfSum(function, a.id, b.id))
        }
    }

    /// The derivative of [`of_sum`](Self::of_sum) by the sum, from the same tables.
    pub(super) fn slope_of_sum(function: Function, a: Tensor<'g>, b: Tensor<'g>) -> Tensor<'g> {
        match function {
            Function::Exp => Tensor::of_sum(function, a, b),
            Function::Sin => Tensor::of_sum(Function::Cos, a, b),
            _ => -Tensor::of_sum(Function::Sin, a, b),
        }
    }
}
