//! The closed forms that musrfit takes for the dynamic functions when the hopping or the precession is fast. The
//! angular frequency, the width and the hopping rate go in, and the traced polarisation comes out.

use crate::theory::special::spherical_bessel;
use isofold::Expr;
use isofold_fit::Abscissa;

/// Keren's formula.
pub fn gaussian(t: Abscissa, omega: Expr, width: Expr, hopping: Expr) -> Expr {
    let sum = omega * omega + hopping * hopping;
    let scale = -2.0 * (width / sum) * (width / sum);
    let (level, odd) = (scale * (omega * omega - hopping * hopping), scale * 2.0 * hopping * omega);
    let (sin, cos) = t.sin_cos(omega, 0.0);
    (t.value().fma(scale * sum * hopping, level) - t.exp(-hopping) * (level * cos + odd * sin)).exp()
}

/// musrfit's empirical formula.
pub fn lorentzian(t: Abscissa, omega: Expr, width: Expr, hopping: Expr) -> Expr {
    // The sum of c[k] ω^(n - k) Γ^k.
    let form = |c: &[f64]| {
        let degree = c.len() as i32 - 1;
        let terms = c.iter().zip(0..).map(|(&c, k)| c * omega.powi(degree - k) * hopping.powi(k));
        terms.reduce(|sum, term| sum + term).expect("a form has terms")
    };
    let divisor = form(&[1.0, 2.44056, 2.92063, 1.69581, 0.667277]);
    let [b1, b2] = [[1.15331, 1.64826, -0.71763, 0.0], [3.0, 0.386683, -5.01876, 2.41854]]
        .map(|c| divisor.equal(0.0).select(0.0, form(&c) / divisor));

    let scale = width * (-4.0 / 3.0);
    let [j0, j1] = spherical_bessel(omega * t.value(), t.sin_cos(omega, 0.0));
    let line = t.value().fma(scale * (1.0 - b2 * omega / 3.0 - b1 * hopping), scale * b1);
    (line + t.exp(-hopping) * (scale * b2 * j1 - scale * b1 * j0)).exp()
}
