//! A model's closure goes in; the kernels that sum it, or give it for each point, come out.

use crate::statistic::Loss;
use crate::{Abscissa, Order, Point, Statistic};
use isofold::{DType, Expr, Kernel};

pub(crate) type Function = dyn Fn(&Point) -> Expr + Send + Sync;

/// What a kernel gives for each point.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Model,
    Term,
    /// The model's derivative by the argument with this number.
    Slope(usize),
}

pub(crate) struct Recipe {
    pub function: Box<Function>,
    pub statistic: Statistic,
    pub varying: Vec<bool>,
    pub is_grid: bool,
}

impl Recipe {
    /// For each line: the value, then the gradient, then the lower triangle of the matrix, as far as `order` goes.
    pub fn sums(&self, order: Order) -> Kernel {
        self.trace(|point, model, loss, _| {
            let mut terms = vec![loss.value];
            let wanted = point
                .arguments
                .iter()
                .zip(&self.varying)
                .filter(|(_, varies)| **varies && order > Order::Value);
            let slopes: Vec<Expr> = wanted.map(|(&argument, _)| model.derivative(argument)).collect();
            terms.extend(slopes.iter().map(|&slope| loss.slope * slope));
            for row in (0..slopes.len()).filter(|_| order >= Order::Matrix) {
                let weighted = loss.curvature * slopes[row];
                terms.extend(slopes[..=row].iter().map(|&slope| weighted * slope));
            }
            terms.into_iter().map(|term| term.along([1, 2]).sum()).collect()
        })
    }

    /// For each line, the sum of a term of the model and the value.
    pub fn total(&self, term: impl FnOnce(Expr, Expr) -> Expr) -> Kernel {
        self.trace(|_, model, _, [y, weight]| {
            vec![weight.equal(0.0).select(0.0, term(model, y).cast(DType::F64)).along([1, 2]).sum()]
        })
    }

    pub fn column(&self, column: Column) -> Kernel {
        self.trace(|point, model, loss, _| {
            let value = match column {
                Column::Model => model,
                Column::Term => loss.value,
                Column::Slope(argument) => model.derivative(point.arguments[argument]),
            };
            // The choice gives the data's shape to a value that does not depend on the place.
            vec![loss.value.is_nan().select(value, value)]
        })
    }

    /// The kernel's `arguments` have a row for each argument, and a column for each line. `results` gets the
    /// model, its loss, and the data's values and weights.
    fn trace(&self, results: impl FnOnce(&Point, Expr, Loss, [Expr; 2]) -> Vec<Expr>) -> Kernel {
        Kernel::trace(|[y, weight, rows, lanes, arguments, table, impossible]| {
            let argument = |row: isize| arguments.slice(0, row, row + 1).reshape([-1, 1, 1]);
            let x = match self.is_grid {
                true => Abscissa { start: rows, offset: Some(lanes) },
                false => Abscissa { start: lanes, offset: None },
            };
            let point =
                Point { x, arguments: (0..self.varying.len() as isize).map(argument).collect(), table };
            let model = (self.function)(&point).cast(DType::F64);
            results(&point, model, self.statistic.loss(model, y, weight, impossible), [y, weight])
        })
    }
}
