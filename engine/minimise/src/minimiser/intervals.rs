//! The shape of the objective round its minimum. Parameters' numbers go in; offsets and curves come out.

use isofold_maths::Real;

use super::Minimiser;
use crate::migrad::Minimum;
use crate::profile::{Crossing, Ray};
use crate::sparse::add_scaled;
use crate::{Minos, Objective};

/// How often one command follows a lower minimum.
const MOST_MOVES: usize = 8;

impl<O: Objective> Minimiser<O> {
    /// Finds a parameter's asymmetric errors, after [`migrad`](Self::migrad) if no minimum is known. The result is
    /// not valid if the parameter is fixed or undetermined, or that search fails.
    pub fn minos(&mut self, parameter: usize) -> Result<Minos, O::Error> {
        if let Some(known) = self.minos[parameter] {
            return Ok(Minos { new_minimum: false, ..known });
        }
        let mut minos = Minos::default();
        for _ in 0..MOST_MOVES {
            let Some([slot]) = self.prepare([parameter])? else { break };
            let Some(minimum @ Minimum { covariance: Some(covariance), .. }) = &self.minimum else { break };
            if covariance.undetermined[slot] {
                break;
            }
            let [low, high] = self.problem.minos(minimum, covariance, slot)?;
            if let (Crossing::Lower(x), _) | (_, Crossing::Lower(x)) = (&low, &high) {
                self.move_to(x);
                self.migrad()?;
                minos.new_minimum = true;
                continue;
            }
            let offset = |crossing: &Crossing| match crossing {
                Crossing::At(x) | Crossing::Limit(x) => Some(x[slot] - self.values[parameter]),
                Crossing::Lower(_) | Crossing::Missing => None,
            };
            minos.low = offset(&low).unwrap_or(-self.errors[parameter]);
            minos.high = offset(&high).unwrap_or(self.errors[parameter]);
            minos.valid = offset(&low).and(offset(&high)).is_some();
            minos.low_at_limit = matches!(low, Crossing::Limit(_));
            minos.high_at_limit = matches!(high, Crossing::Limit(_));
            return Ok(*self.minos[parameter].insert(minos));
        }
        let error = self.errors()[parameter];
        Ok(Minos { low: -error, high: error, ..minos })
    }

    /// What [`minos`](Self::minos) found for this parameter at the present minimum.
    pub fn minos_errors(&self, parameter: usize) -> Option<Minos> {
        self.minos[parameter]
    }

    /// A parameter's value and the objective at evenly spaced points, with the others as they are. The range is cut to
    /// the limits, and is by default two errors to each side. Nothing moves.
    pub fn scan(
        &mut self,
        parameter: usize,
        points: usize,
        range: Option<(f64, f64)>,
    ) -> Result<Vec<(f64, f64)>, O::Error> {
        let (value, error, own) =
            (self.values[parameter], self.errors[parameter], self.parameters[parameter]);
        let (from, to) = range.unwrap_or((value - 2.0 * error, value + 2.0 * error));
        let [from, to] = [from, to].map(|end| end.clamp(own.lower, own.upper));
        let mut values = self.values.clone();
        let point = |k: usize| {
            let share = if points == 1 { 0.5 } else { k as f64 / (points - 1) as f64 };
            values[parameter] = ((1.0 - share) * from + share * to).clamp(own.lower, own.upper);
            Ok((values[parameter], self.problem.value_of_all(&values)?))
        };
        (0..points).map(point).collect()
    }

    /// Values of two parameters, anticlockwise, at which the objective minimised over the others has risen by `up`.
    ///
    /// The curve follows limits that cut it, and lacks the points of directions with no crossing. It is empty unless
    /// the parameters are free and distinct and there is a minimum, which is sought and moved as by
    /// [`minos`](Self::minos).
    pub fn contour(
        &mut self,
        first: usize,
        second: usize,
        points: usize,
    ) -> Result<Vec<(f64, f64)>, O::Error> {
        'minima: for _ in 0..MOST_MOVES {
            let Some(slots @ [a, b]) = self.prepare([first, second])?.filter(|_| first != second) else {
                break;
            };
            let Some(minimum @ Minimum { covariance: Some(covariance), .. }) = &self.minimum else { break };
            // The first axis leads to the ellipse's furthest point in `a`, and the second keeps `a` as it is.
            let pattern = &self.problem.layout.pattern;
            let mut axes = slots.map(|slot| pattern.inverse_column(&covariance.factor, slot));
            let [along, across] = &mut axes;
            if along[a] > 0.0 {
                add_scaled(across, -along[b] / along[a], along);
            }
            across[a] = 0.0;
            for (axis, slot) in axes.iter_mut().zip(slots) {
                let known = axis[slot] > 0.0 && !covariance.undetermined[slot];
                let scale = if known { (2.0 * self.problem.up / axis[slot]).sqrt() } else { 0.0 };
                axis.iter_mut().for_each(|component| *component *= scale);
                if !known {
                    axis[slot] = covariance.errors[slot];
                }
            }

            let mut curve = Vec::new();
            for k in 0..points {
                let angle = std::f64::consts::TAU * k as f64 / points as f64;
                let mut way = vec![0.0; axes[0].len()];
                add_scaled(&mut way, Real::cos(angle), &axes[0]);
                add_scaled(&mut way, Real::sin(angle), &axes[1]);
                // What rounding leaves of a sine of 0 must not lead the ray along a limit.
                for slot in slots {
                    if way[slot].abs() < 1e-12 * covariance.errors[slot] {
                        way[slot] = 0.0;
                    }
                }
                match self.problem.cross(minimum, Ray { slots: &slots, way })? {
                    Crossing::At(x) | Crossing::Limit(x) => curve.push((x[a], x[b])),
                    Crossing::Missing => {}
                    Crossing::Lower(x) => {
                        self.move_to(&x);
                        self.migrad()?;
                        continue 'minima;
                    }
                }
            }
            return Ok(curve);
        }
        Ok(Vec::new())
    }

    /// The slots of these parameters, if they are free and a minimum with a covariance is known or can be found.
    fn prepare<const N: usize>(&mut self, parameters: [usize; N]) -> Result<Option<[usize; N]>, O::Error> {
        self.position();
        let slots: Option<Vec<usize>> = parameters.iter().map(|&i| self.problem.layout.slots[i]).collect();
        let Some(slots) = slots else { return Ok(None) };
        let searched = |minimum: &Minimum| match minimum.status.failure {
            None => minimum.covariance.is_some(),
            Some(failure) => failure != crate::Failure::NotAtMinimum,
        };
        if !self.minimum.as_ref().is_some_and(searched) {
            self.migrad()?;
        }
        Ok(slots.try_into().ok().filter(|_| self.status().is_some_and(crate::Status::converged)))
    }
}
