//! Nelder and Mead's search, from values alone. A start goes in, and is moved to the lowest point found.

use crate::problem::{Problem, Sample};
use crate::sparse::{add_scaled, difference};
use crate::{Failure, Objective};

/// The search ends when its corners differ by less than this times `up`, and a fresh simplex gains no more.
const SPREAD: f64 = 1e-4;
const MOST_VALUES: usize = 100_000;

impl<O: Objective> Problem<O> {
    /// `best` needs no derivatives, and is the lowest point so far even after an error.
    pub fn simplex(&mut self, best: &mut Sample) -> Result<Option<Failure>, O::Error> {
        let size = best.x.len();
        let last_call = self.calls.values + (1000 + 400 * size + 50 * size * size).min(MOST_VALUES);
        best.value = self.value(&best.x)?;
        loop {
            let before = best.value;
            let collapsed = self.collapse(best, last_call)?;
            if !best.value.is_finite() {
                return Ok(Some(Failure::NotFinite));
            } else if !collapsed {
                return Ok(Some(Failure::Exhausted));
            } else if before - best.value <= self.spread(best) {
                return Ok(None);
            }
        }
    }

    fn spread(&self, best: &Sample) -> f64 {
        (SPREAD * self.up).max(4.0 * self.noise(best.value))
    }

    /// Runs one simplex, and says whether it collapsed before the calls ran out.
    fn collapse(&mut self, best: &mut Sample, last_call: usize) -> Result<bool, O::Error> {
        let size = best.x.len();
        let mut corners = vec![(best.value, best.x.clone())];
        for j in 0..size {
            let mut x = corners[0].1.clone();
            x[j] += self.limits.inwards(j, x[j], self.steps[j].max(1e-3 * x[j].abs()));
            corners.push(self.corner(x, best)?);
        }
        // Gao and Han's factors, which keep the simplex from flattening in many dimensions.
        let inverse = 1.0 / size.max(2) as f64;
        let (expansion, contraction, shrinkage) = (1.0 + 2.0 * inverse, 0.75 - 0.5 * inverse, 1.0 - inverse);
        while self.calls.values < last_call {
            corners.sort_by(|a, b| a.0.total_cmp(&b.0));
            if corners[size].0 <= corners[0].0 + self.spread(best) {
                return Ok(true);
            }
            let mut centre = vec![0.0; size];
            corners[..size].iter().for_each(|(_, x)| add_scaled(&mut centre, 1.0 / size as f64, x));
            let away = difference(&centre, &corners[size].1);
            let at =
                |length: f64| centre.iter().zip(&away).map(|(centre, away)| centre + length * away).collect();

            let reflected = self.corner(at(1.0), best)?;
            if reflected.0 < corners[0].0 {
                let expanded = self.corner(at(expansion), best)?;
                corners[size] = if expanded.0 < reflected.0 { expanded } else { reflected };
            } else if reflected.0 < corners[size - 1].0 {
                corners[size] = reflected;
            } else {
                let side = if reflected.0 < corners[size].0 { 1.0 } else { -1.0 };
                let contracted = self.corner(at(side * contraction), best)?;
                if contracted.0 < reflected.0.min(corners[size].0) {
                    corners[size] = contracted;
                    continue;
                }
                for k in 1..=size {
                    let mut x = corners[0].1.clone();
                    add_scaled(&mut x, shrinkage, &difference(&corners[k].1, &corners[0].1));
                    corners[k] = self.corner(x, best)?;
                }
            }
        }
        Ok(false)
    }

    /// A corner outside the limits has the value of its mirror image, so that the simplex keeps its volume.
    fn corner(&mut self, x: Vec<f64>, best: &mut Sample) -> Result<(f64, Vec<f64>), O::Error> {
        let mirror = |(j, &x): (usize, &f64)| self.limits.clamp(j, 2.0 * self.limits.clamp(j, x) - x);
        let image: Vec<f64> = x.iter().enumerate().map(mirror).collect();
        let value = self.value(&image)?;
        if value < best.value {
            (best.value, best.x) = (value, image);
        }
        Ok((value, x))
    }
}
