//! What a model sees while it is traced.

use isofold::{Expr, Operand};

/// A model's inputs at any one point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point {
    /// The point's place.
    pub x: Abscissa,
    /// The arguments of the point's block.
    pub arguments: Vec<Expr>,
    /// The table that all blocks share, for [`take_clipped`](Expr::take_clipped).
    pub table: Expr,
}

/// A point's place. On a long uniform grid, its exponentials and sines cost a product or two each.
#[derive(Clone, Copy, Debug)]
pub struct Abscissa {
    pub(crate) start: Expr,
    pub(crate) offset: Option<Expr>,
}

impl Abscissa {
    /// The place, x.
    pub fn value(self) -> Expr {
        self.offset.map_or(self.start, |offset| self.start + offset)
    }

    /// The place x − `shift`.
    #[must_use]
    pub fn minus(self, shift: impl Operand) -> Abscissa {
        Abscissa { start: self.start - shift, ..self }
    }

    /// exp(`rate` x), for a rate that does not depend on x.
    pub fn exp(self, rate: impl Operand) -> Expr {
        let rate = rate.expr();
        let power = rate * self.start;
        self.offset.map_or_else(|| power.exp(), |offset| power.exp_of_sum(rate * offset))
    }

    /// The sine and cosine of `omega` x + `phase`, neither of which depends on x.
    pub fn sin_cos(self, omega: impl Operand, phase: impl Operand) -> (Expr, Expr) {
        let omega = omega.expr();
        let angle = omega * self.start + phase;
        self.offset.map_or_else(|| (angle.sin(), angle.cos()), |offset| angle.sin_cos_of_sum(omega * offset))
    }
}
