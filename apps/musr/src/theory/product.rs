//! One term of a theory. Its factors go in by kind, and come out multiplied in the order that costs a point least.

use isofold::{Expr, Operand};
use isofold_fit::Abscissa;

/// The factors of a term so far.
#[derive(Default)]
pub struct Product {
    scales: Vec<Expr>,
    decays: Vec<(Abscissa, Expr)>,
    exponents: Vec<Expr>,
    curves: Vec<Expr>,
}

impl Product {
    /// Multiplies by a value that does not depend on time.
    pub fn scale(&mut self, value: Expr) {
        self.scales.push(value);
    }

    /// Multiplies by `exp(-rate t)`.
    pub fn decay(&mut self, t: Abscissa, rate: Expr) {
        self.decays.push((t, -rate));
    }

    /// Multiplies by `exp(exponent)`, which depends on time.
    pub fn exp(&mut self, exponent: Expr) {
        self.exponents.push(exponent);
    }

    /// Multiplies by any other function of time.
    pub fn curve(&mut self, value: Expr) {
        self.curves.push(value);
    }

    /// The product. It takes at most one exponential for each point, which the decays join if there is one.
    pub fn finish(self) -> Expr {
        let decays = self.decays.into_iter();
        let envelopes = match self.exponents.into_iter().reduce(|sum, exponent| sum + exponent) {
            Some(sum) => vec![decays.fold(sum, |sum, (t, rate)| t.value().fma(rate, sum)).exp()],
            None => decays.map(|(t, rate)| t.exp(rate)).collect(),
        };
        let factors = [self.scales, envelopes, self.curves].concat();
        factors.into_iter().reduce(|product, factor| product * factor).unwrap_or_else(|| 1.0.expr())
    }
}
