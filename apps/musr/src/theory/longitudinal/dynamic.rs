//! The strong-collision model. A static function and a hopping rate go in, and the table of the dynamic function
//! comes out.
//!
//! musrfit's trapezoid recurrence takes N² steps. It is an equation between power series, which is solved here in
//! N log N. Let G hold the static function times `exp(-Γt)`, without its first entry, which is 1. With `h = Γ step`
//! and `c = 1 - h/2`, the table is `1 + (1 + h/2) U`, where `c U = G + h G U`.

use super::series::Multiplier;
use super::statics::Field;
use super::tables::Curve;
use super::waves::waves;
use super::{END, Line};

/// The table at least as far as `reach`, with the wanted slopes by the frequency, the width and the hopping rate.
/// A longer reach changes no bit of a value.
pub fn tabulate<const N: usize>(field: Field, hopping: f64, reach: f64, wanted: [bool; 3]) -> Curve {
    let whole = entries(field);
    let step = END / whole as f64;
    let count = ((reach / step) as usize + 3).next_power_of_two().min(whole);
    let damping = waves(step, 0.0, hopping, 0.0).map(|sample| sample.envelope);
    let mut damped = field.polarisation::<N>(step, count);
    for (entry, damping) in damped.iter_mut().zip(damping) {
        *entry = *entry * damping;
    }
    let series = |entry: &dyn Fn(usize) -> f64| -> Vec<f64> {
        (0..count).map(|i| if i == 0 { 0.0 } else { entry(i) }).collect()
    };

    let h = hopping * step;
    let (c, scale) = (1.0 - 0.5 * h, 1.0 + 0.5 * h);
    let mut multiplier = Multiplier::default();
    let g = series(&|i| damped[i].value);
    let u = solve(&mut multiplier, &g, h);
    let mut values = series(&|i| scale * u[i]);
    values[0] = 1.0;

    // From 1 / (c - h G) = (1 + h U) / c: a change in G is multiplied by the square of that, and one in h by
    // U (1 + h U) / c + U².
    let mut slopes = Vec::new();
    if wanted.contains(&true) {
        multiplier.by(&u);
        let square = multiplier.square().to_vec();
        multiplier.by(&series(&|i| h * (2.0 * u[i] + h * square[i])));
        for k in (0..3).filter(|&k| wanted[k]) {
            let (dg, dh) = match k {
                2 => (series(&|i| -(i as f64 * step) * g[i]), step),
                _ => (series(&|i| damped[i].slopes[k]), 0.0),
            };
            let later = multiplier.product(&dg);
            slopes.push(series(&|i| {
                scale / c * (dg[i] + later[i]) + dh * ((u[i] + h * square[i]) / c + square[i])
            }));
        }
    }
    Curve { step, values, slopes }
}

/// musrfit's number of entries up to [`END`]: 16 in a period, and 25 up to the static function's minimum.
fn entries(field: Field) -> usize {
    let minimum_at = match field.line {
        Line::Gauss => 3f64.sqrt(),
        Line::Lorentz => 2.0,
    } / field.width;
    let for_field = (16.0 * END * field.frequency) as usize;
    for_field.max((25.0 * END / minimum_at) as usize).clamp(300, 1_000_000)
}

/// U, by doubling. What the known half leaves over in the next is divided by `c - h G`, whose inverse follows from
/// the known half itself.
fn solve(multiplier: &mut Multiplier, g: &[f64], h: f64) -> Vec<f64> {
    let (c, mut u) = (1.0 - 0.5 * h, vec![0.0]);
    while u.len() < g.len() {
        let known = u.len();
        let g = &g[..g.len().min(2 * known)];
        multiplier.by(&u);
        let carried = multiplier.middle(g);
        let rest: Vec<f64> = g[known..].iter().zip(carried).map(|(g, carried)| g + h * carried).collect();
        let spread = multiplier.product(&rest);
        u.extend(rest.iter().zip(spread).map(|(rest, spread)| (rest + h * spread) / c));
    }
    u
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A change in these bits, as from the Fourier transform's, changes those of fits.
    #[test]
    fn a_table_is_pinned() {
        let field = Field { line: Line::Gauss, frequency: 2.1, width: 0.4, corrected: false };
        let Curve { values, slopes, .. } = tabulate::<2>(field, 0.7, END, [true; 3]);
        let bits = values.iter().chain(slopes.iter().flatten()).map(|entry| entry.to_bits());
        let hash = bits.fold(0u64, |hash, bits| hash.rotate_left(5) ^ bits);
        assert_eq!((crate::NUMERICS, hash), (2, 0xc3a6_3b69_8f75_011c));
    }
}
