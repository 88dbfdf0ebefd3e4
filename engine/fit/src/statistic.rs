//! How far a model is from one measured point.

use isofold::Expr;

/// A count at or below this has no logarithm.
const NO_COUNT: f64 = 1e-9;

/// What a fit sums, for points with the value y, the weight w and the model m.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// w (y − m)². With w = 1/σ², an error is a rise of 1.
    ChiSquare,
    /// w (m − y + y ln(y/m)). With w = 2 this is −2 ln L of Poisson counts, and an error is a rise of 1.
    ///
    /// The logarithm is left out where y ≤ 1e-9. Where m ≤ 0 the term is 0 for such a point, and infinite for any
    /// other unless the model [is lenient](crate::Model::set_lenient).
    Poisson,
}

/// One point's term, and its derivatives by the model, both over [`Statistic::factor`].
pub(crate) struct Loss {
    pub value: Expr,
    pub slope: Expr,
    /// The expected second derivative.
    pub curvature: Expr,
}

impl Statistic {
    /// `impossible` is the term of a count that the model rules out.
    pub(crate) fn loss(self, model: Expr, y: Expr, weight: Expr, impossible: Expr) -> Loss {
        let excess = model - y;
        match self {
            Statistic::ChiSquare => {
                let slope = weight * excess;
                Loss { value: slope * excess, slope, curvature: weight }
            }
            Statistic::Poisson => {
                let (counted, ruled_out) = (y.greater(NO_COUNT), model.less_equal(0.0));
                let ratio = counted.select(y / model, 1.0);
                Loss {
                    value: ruled_out
                        .select(counted.select(impossible, 0.0), weight * y.fma(ratio.log(), excess)),
                    slope: ruled_out.select(0.0, weight * counted.select(1.0 - ratio, 1.0)),
                    curvature: ruled_out.select(0.0, weight / model),
                }
            }
        }
    }

    /// What the sums of derivatives are still to be multiplied by.
    pub(crate) fn factor(self) -> f64 {
        match self {
            Statistic::ChiSquare => 2.0,
            Statistic::Poisson => 1.0,
        }
    }
}
