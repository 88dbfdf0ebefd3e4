//! The pieces that theory functions are made of: traced values in and out, with no branch, and with derivatives
//! that hold at zero.

use super::coefficients::{BESSEL_EDGE, BESSEL_NEAR, BESSEL_P, BESSEL_Q, DAWSON, DAWSON_SCALE};
use isofold::{Arith, DType, Expr};
use isofold_fit::Abscissa;

/// Stands in for infinity. Its square is finite, so it gives no NaN when it meets an exponential that is 0.
const HUGE: f64 = 1e100;

/// The same value, with no derivative.
pub fn frozen(x: Expr) -> Expr {
    x.bitcast(DType::I64).bitcast(DType::F64)
}

/// `|x|`, with the derivative 1 at 0, so that a fit can leave a rate of 0.
pub fn magnitude(x: Expr) -> Expr {
    x.less(0.0).select(-x, x)
}

/// `1 / x`, but huge where that would be infinite.
pub fn reciprocal(x: Expr) -> Expr {
    x.abs().less(1.0 / HUGE).select(HUGE, 1.0 / x)
}

/// `√x`, with the derivative 0 at 0.
pub fn root(x: Expr) -> Expr {
    x.equal(0.0).select(0.0, x.sqrt())
}

/// The polynomial with these coefficients, from the lowest power up.
fn polynomial<T: Arith>(x: T, coefficients: &[f64]) -> T {
    let terms = coefficients.iter().rev().map(|&coefficient| x.lit(coefficient));
    terms.reduce(|sum, term| sum.fma(x, term)).unwrap_or_else(|| x.lit(0.0))
}

/// The same, with one more polynomial for all its derivatives. Left alone, each would take three times its work.
fn long_polynomial(x: Expr, coefficients: &[f64]) -> Expr {
    let slopes: Vec<f64> = (1..coefficients.len()).map(|power| power as f64 * coefficients[power]).collect();
    let here = frozen(x);
    polynomial(here, &slopes).fma(x - here, polynomial(here, coefficients))
}

/// `(rate t)^exponent`, but huge where that is infinite or not real.
pub fn stretched(t: Expr, rate: Expr, exponent: Expr) -> Expr {
    let base = rate * t;
    // With the logarithms apart, no derivative but the shift's divides at each point.
    let size = (exponent * (rate.abs().ln() + t.abs().ln())).exp();

    let is_whole = |x: Expr| x.floor().equal(x);
    let sign = is_whole(exponent * 0.5).select(1.0, -1.0);
    let below_zero = size.fma(sign, is_whole(exponent).select(0.0, HUGE));

    // Under an exponent of 1 the true slope at 0 is infinite. That of the exponent 1 leads a fit the same way.
    let level = exponent.greater(0.0).select(0.0, exponent.equal(0.0).select(1.0, HUGE));
    let at_zero = base.fma((exponent.greater(0.0) & exponent.less_equal(1.0)).select(1.0, 0.0), level);
    base.equal(0.0).select(at_zero, base.less(0.0).select(below_zero, size))
}

/// `(exp(-rate t) - 1 + rate t) / rate²`: half the mean square phase that a unit field gives, if it changes at
/// that rate.
pub fn dephasing(t: Abscissa, rate: Expr) -> Expr {
    let mut series = [0.5; 11];
    for k in 1..series.len() {
        series[k] = -series[k - 1] / (k + 2) as f64;
    }
    let x = rate * t.value();
    let near = t.value() * t.value() * long_polynomial(x, &series);
    let far = (t.exp(-rate) - 1.0 + x) * (1.0 / (rate * rate));
    x.abs().less(0.25).select(near, far)
}

/// The Bessel function `J0(x)`, given the sine and cosine of `x`.
pub fn bessel_j0(x: Expr, (sin, cos): (Expr, Expr)) -> Expr {
    let edge_squared = BESSEL_EDGE * BESSEL_EDGE;
    let near = long_polynomial((x * x).fma(2.0 / edge_squared, -1.0), &BESSEL_NEAR);

    let inverse = 1.0 / x.abs();
    let u = (inverse * inverse).fma(2.0 * edge_squared, -1.0);
    let (p, q) = (long_polynomial(u, &BESSEL_P), long_polynomial(u, &BESSEL_Q) * inverse);
    let far = ((p + q) * cos + (p - q) * x.less(0.0).select(-sin, sin)) * inverse.sqrt();
    x.abs().less(BESSEL_EDGE).select(near, far)
}

/// `exp(-z²) erfi(z)`, which is Dawson's integral times `2 / √π`.
pub fn damped_erfi(z: Expr) -> Expr {
    let inverse = 1.0 / z.fma(z, DAWSON_SCALE);
    z * inverse * long_polynomial(inverse.fma(-2.0 * DAWSON_SCALE, 1.0), &DAWSON)
}

/// The spherical Bessel functions `j0(x)` and `j1(x)`, given the sine and cosine of `x`. As in musrfit, they are
/// 1 and 0 below 0.001.
pub fn spherical_bessel<T: Arith>(x: T, (sin, cos): (T, T)) -> [T; 2] {
    // The closed form of j1 cancels near 0.
    const J1_OVER_X: [f64; 5] = [1.0 / 3.0, -1.0 / 30.0, 1.0 / 840.0, -1.0 / 45360.0, 1.0 / 3_991_680.0];
    const J0: [f64; 6] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
    let inverse = x.lit(1.0) / x;
    let far = [sin * inverse, (sin * inverse - cos) * inverse];
    let small = T::select(x.abs().less(x.lit(0.001)), x.lit(0.0), x);
    let near = [polynomial(small * small, &J0), small * polynomial(small * small, &J1_OVER_X)];
    [0, 1].map(|order| T::select(x.abs().less(x.lit(0.125)), near[order], far[order]))
}
