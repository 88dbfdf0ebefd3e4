//! A unit cell's lengths and angles in, reduced box vectors out.

use crate::Cell;
use isofold_maths::Real;

/// A component under this, in nm, is what rounding left of a right angle.
const NOTHING: f64 = 1e-6;

/// The cosines of angles in degrees, with the same bits on every machine.
pub(crate) fn cosines(degrees: [f64; 3]) -> Result<[f64; 3], String> {
    if !degrees.iter().all(|&angle| angle > 0.0 && angle < 180.0) {
        return Err(format!("the box has the angles {degrees:?}; each must be between 0 and 180 degrees"));
    }
    Ok(degrees.map(|angle| if angle == 90.0 { 0.0 } else { Real::cos(angle.to_radians()) }))
}

/// Whether these lengths in Å are what programs write when there is no box.
pub(crate) fn is_dummy(lengths: [f64; 3]) -> bool {
    lengths == [1.0; 3] || lengths == [0.0; 3]
}

/// The box with the lengths a, b and c in Å, and the cosines of α, β and γ.
pub(crate) fn cell(lengths: [f64; 3], [alpha, beta, gamma]: [f64; 3]) -> Result<Cell, String> {
    if !lengths.iter().all(|length| (1e-3..1e8).contains(length)) {
        return Err(format!("the box has the lengths {lengths:?}; each must be between 0.001 and 1e8 Å"));
    }
    let ([a, b, c], sine) = (lengths.map(|length| length / 10.0), (1.0 - gamma * gamma).sqrt());
    let (cx, cy) = (c * beta, c * (alpha - beta * gamma) / sine);
    let mut cell = [[a, 0.0, 0.0], [b * gamma, b * sine, 0.0], [cx, cy, (c * c - cx * cx - cy * cy).sqrt()]];
    if !(cell[1][1] > NOTHING && cell[2][2] > NOTHING) {
        return Err("the box's angles leave it no volume".into());
    }
    cell = cell.map(|vector| vector.map(|x| if x.abs() < NOTHING { 0.0 } else { x }));
    for (from, by) in [(2, 1), (2, 0), (1, 0)] {
        let times = (cell[from][by] / cell[by][by]).round_ties_even();
        cell[from] = std::array::from_fn(|axis| cell[from][axis] - times * cell[by][axis]);
    }
    Ok(cell)
}
