//! Many valid points at one addition each, for examples, tests and benchmarks.

use crate::{Check, Encoding, Point, Result, Selection, Table};
use isofold::Device;

/// The table whose point i is `first` + i `step`. Any sum over it is then one multiple of each of the two.
pub fn progression(device: &Device, first: &Point, step: &Point, count: usize) -> Result<Table> {
    const ROUND: usize = 1 << 15;
    let (group, side) = (first.group(), count.isqrt() + 1);
    // Point i is the sum of the points i % side and side + i / side of these.
    let mut parts = Vec::new();
    for (mut point, step) in [(*first, *step), (Point::infinity(group), step.times(&(side as u64).into()))] {
        for _ in 0..side {
            parts.push(point);
            point = Point::combine(group, &[point, step])?;
        }
    }
    let mut table = Table::empty(device, group, count, Check::None)?;
    let parts = Table::from_points(table.device(), group, &parts)?;
    for start in (0..count).step_by(ROUND) {
        let pairs: Vec<_> = (start..count.min(start + ROUND))
            .map(|i| [i % side, side + i / side].map(|at| at as u32))
            .collect();
        let sums = parts.sums(&pairs.iter().map(Selection::indices).collect::<Vec<_>>())?;
        let words: Vec<u64> = sums.iter().flat_map(Point::words).copied().collect();
        table.append(Encoding::Blst, bytemuck::cast_slice(&words), Check::None)?;
    }
    Ok(table)
}
