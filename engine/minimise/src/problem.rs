//! The objective as a search sees it: values of the slots go in, and the sums over all blocks come out.

use crate::layout::{Layout, triangle};
use crate::parameter::{Limits, size};
use crate::{Calls, Objective, Order, Parameter};

/// The objective at one point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub x: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
    /// Each block's own gradient by its slots, one block after another.
    pub shares: Vec<f64>,
    /// The Gauss-Newton matrix.
    pub matrix: Vec<f64>,
    /// Whether the matrix was taken over from a point nearby.
    pub inherited: bool,
}

impl Sample {
    pub fn is_finite(&self) -> bool {
        self.value.is_finite() && self.gradient.iter().chain(&self.matrix).all(|number| number.is_finite())
    }

    /// For each slot, whether a limit keeps it from going downhill.
    pub fn stopped(&self, limits: &Limits) -> Vec<bool> {
        (0..self.x.len()).map(|j| limits.stops(j, self.x[j], self.gradient[j])).collect()
    }
}

pub(crate) struct Problem<O> {
    pub objective: O,
    /// The rise that defines an error.
    pub up: f64,
    pub layout: Layout,
    /// The user's limits and steps, by slot.
    pub limits: Limits,
    pub steps: Vec<f64>,
    pub calls: Calls,
    /// All the parameters, as the objective last saw them.
    values: Vec<f64>,
}

impl<O: Objective> Problem<O> {
    /// A problem that awaits [`arrange`](Self::arrange).
    pub fn new(objective: O, up: f64) -> Self {
        let limits = Limits { lower: Vec::new(), upper: Vec::new() };
        let (layout, calls) = (Layout::new(&[], &[]), Calls::default());
        Self { objective, up, layout, limits, steps: Vec::new(), calls, values: Vec::new() }
    }

    pub fn arrange(&mut self, blocks: &[Vec<usize>], parameters: &[Parameter], free: &[bool]) {
        self.layout = Layout::new(blocks, free);
        let by_slot =
            |of: fn(&Parameter) -> f64| self.layout.parameters.iter().map(|&i| of(&parameters[i])).collect();
        self.limits = Limits { lower: by_slot(|p| p.lower), upper: by_slot(|p| p.upper) };
        self.steps = by_slot(|p| size(p.step.max(1e-9 * p.value.abs())).min(p.upper - p.lower));
        self.values = parameters.iter().map(|parameter| parameter.value).collect();
    }

    /// The least change of the objective that can be told from rounding.
    pub fn noise(&self, value: f64) -> f64 {
        16.0 * f64::EPSILON * value.abs() + 1e-12 * self.up
    }

    /// The value alone, or infinity in place of any that is not finite.
    pub fn value(&mut self, x: &[f64]) -> Result<f64, O::Error> {
        let value = self.sample(x.to_vec(), Order::Value)?.value;
        Ok(if value.is_finite() { value } else { f64::INFINITY })
    }

    /// The value at any values of all the parameters.
    pub fn value_of_all(&mut self, values: &[f64]) -> Result<f64, O::Error> {
        self.calls.values += 1;
        Ok(self.objective.evaluate(values, Order::Value)?.iter().fold(0.0, |sum, term| sum + term.value))
    }

    pub fn sample(&mut self, x: Vec<f64>, order: Order) -> Result<Sample, O::Error> {
        let layout = &self.layout;
        layout.parameters.iter().zip(&x).for_each(|(&i, &x)| self.values[i] = x);
        *match order {
            Order::Value => &mut self.calls.values,
            Order::Gradient => &mut self.calls.gradients,
            Order::Matrix => &mut self.calls.matrices,
        } += 1;
        let terms = self.objective.evaluate(&self.values, order)?;
        assert_eq!(terms.len(), layout.blocks.len(), "an objective gives a term for each block");

        let value = terms.iter().fold(0.0, |sum, term| sum + term.value);
        let mut sample = Sample { x, value, ..Sample::default() };
        if order >= Order::Gradient {
            sample.gradient = vec![0.0; layout.size()];
            sample.shares.reserve(layout.blocks.iter().map(|block| block.slots.len()).sum());
            for (block, term) in layout.blocks.iter().zip(&terms) {
                assert!([0, block.width].contains(&term.gradient.len()), "a derivative for each parameter");
                for (&slot, &position) in block.slots.iter().zip(&block.positions) {
                    let share = term.gradient.get(position).copied().unwrap_or(0.0);
                    sample.gradient[slot] += share;
                    sample.shares.push(share);
                }
            }
        }
        if order >= Order::Matrix {
            sample.matrix = layout.pattern.zeros();
            for (block, term) in layout.blocks.iter().zip(&terms).filter(|(_, term)| !term.matrix.is_empty())
            {
                assert_eq!(
                    term.matrix.len(),
                    triangle(block.width, 0),
                    "an entry for each pair of parameters"
                );
                for (a, &row) in block.positions.iter().enumerate() {
                    for (&place, &column) in block.places[triangle(a, 0)..].iter().zip(&block.positions[..=a])
                    {
                        sample.matrix[place] += term.matrix[triangle(row, column)];
                    }
                }
            }
        }
        Ok(sample)
    }
}
