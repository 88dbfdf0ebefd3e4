//! A point with its gradient goes in, and the matrix of true second derivatives comes out.
//!
//! Each block's gradient is known apart, so one evaluation moves all the slots of a colour.

use crate::layout::triangle;
use crate::parameter::Limits;
use crate::problem::{Problem, Sample};
use crate::{Objective, Order};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Differences {
    /// One gradient for each colour.
    Forward,
    /// Two, for an error of second order.
    Central,
}

impl<O: Objective> Problem<O> {
    /// Nothing, if for some colour the gradient is finite on neither side. Rows of held slots are not meaningful.
    pub fn hessian(
        &mut self,
        here: &Sample,
        limits: &Limits,
        differences: Differences,
    ) -> Result<Option<Vec<f64>>, O::Error> {
        let share = if differences == Differences::Central { 1e-2 } else { 1e-4 };
        let moves: Vec<f64> = (0..here.x.len())
            .map(|j| {
                let (x, curvature) = (here.x[j], here.matrix[self.layout.pattern.diagonal(j)]);
                let error = (2.0 * self.up / curvature).sqrt();
                let size = (share * error).min(1e-3 * x.abs().max(self.steps[j])).max(1e-11 * x.abs());
                limits.inwards(j, x, size)
            })
            .collect();

        let mut hessian = self.layout.pattern.zeros();
        for colour in 0..self.layout.colour_count() {
            let ahead = self.moved(here, limits, colour, &moves, 1.0)?;
            let behind = match ahead.is_none() || differences == Differences::Central {
                true => self.moved(here, limits, colour, &moves, -1.0)?,
                false => None,
            };
            let (ahead, behind) = (ahead.as_ref().unwrap_or(here), behind.as_ref().unwrap_or(here));
            let mut start = 0;
            for block in &self.layout.blocks {
                let member = |&slot: &usize| self.layout.colours[slot] == colour && !limits.holds(slot);
                if let Some(a) = block.slots.iter().position(member) {
                    let span = ahead.x[block.slots[a]] - behind.x[block.slots[a]];
                    for b in 0..block.slots.len() {
                        // An entry off the diagonal is the mean of two estimates.
                        let weight = if a == b { 1.0 } else { 0.5 };
                        let rise = ahead.shares[start + b] - behind.shares[start + b];
                        hessian[block.places[triangle(a, b)]] += weight * rise / span;
                    }
                }
                start += block.slots.len();
            }
        }
        Ok(hessian.iter().all(|entry| entry.is_finite()).then_some(hessian))
    }

    /// The gradient with the slots of one colour moved, if any can move and it is finite.
    fn moved(
        &mut self,
        here: &Sample,
        limits: &Limits,
        colour: usize,
        moves: &[f64],
        sign: f64,
    ) -> Result<Option<Sample>, O::Error> {
        let own = moves
            .iter()
            .zip(&self.layout.colours)
            .map(|(&size, &own)| if own == colour { size } else { 0.0 });
        let x = limits.along(&here.x, &own.collect::<Vec<_>>(), sign);
        if x == here.x {
            return Ok(None);
        }
        Ok(Some(self.sample(x, Order::Gradient)?).filter(Sample::is_finite))
    }
}
