//! Positions and a box go in, and are checked; all that a back end needs for one evaluation comes out.

use crate::cells::{Cells, Space};
use crate::ewald::{check_cell, reciprocal};
use crate::model::{Kind, Model};
use crate::terms::Constants;
use crate::terms::mesh::MOST_SPREAD;
use crate::terms::slots::*;
use crate::{Cell, Error, Guess, Precision, Result};

/// The largest coordinate, in nm.
pub(crate) const FURTHEST: f64 = 1e6;
/// The widest span of the atoms or their box in `Mixed`, in nm. There an `f32` position has steps of 3e-5 nm.
const WIDEST_MIXED: f64 = 1e3;

pub(crate) struct Scene<'a> {
    pub positions: &'a [[f64; 3]],
    /// The box, under PME.
    pub cell: Option<Cell>,
    pub guess: Option<Guess<'a>>,
    pub numbers: Numbers,
    pub cells: &'a Cells,
}

/// The value of each [`Constant`].
#[derive(Clone, Copy)]
pub(crate) struct Numbers(pub [f64; CONSTANTS]);

impl Constants<f64> for Numbers {
    #[inline(always)]
    fn lit(&self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> f64 {
        self.0[which.0]
    }
}

impl Numbers {
    fn set(&mut self, first: Constant, values: &[f64]) {
        self.0[first.0..][..values.len()].copy_from_slice(values);
    }
}

/// Refuses vectors that are not one for each atom, or not finite.
pub(crate) fn check_vectors(vectors: &[[f64; 3]], atoms: usize, noun: &str) -> Result<()> {
    if vectors.len() != atoms {
        return Err(Error::input(format!(
            "the system has {atoms} atoms, and there are {} {noun}s",
            vectors.len()
        )));
    }
    let fits = |value: &f64| value.abs() <= FURTHEST;
    // The first test has no branch, and so runs in vectors.
    if vectors.as_flattened().iter().fold(true, |all, value| all & fits(value)) {
        return Ok(());
    }
    let atom = vectors.iter().take_while(|vector| vector.iter().all(fits)).count();
    Err(Error::input(format!(
        "the {noun} of atom {atom} is {:?}; it must be finite, and within 1e6",
        vectors[atom]
    )))
}

/// Refuses spans along x, y and z that the pairs' precision cannot resolve.
fn check_spans(model: &Model, spans: [f64; 3], subject: &str) -> Result<()> {
    let span = spans.into_iter().fold(0.0, f64::max);
    if model.precision == Precision::Mixed && span > WIDEST_MIXED {
        return Err(Error::input(format!(
            "{subject} {span:.1} nm, and mixed precision resolves positions over {WIDEST_MIXED} nm at most; use double"
        )));
    }
    Ok(())
}

impl<'a> Scene<'a> {
    pub fn new(
        model: &Model,
        positions: &'a [[f64; 3]],
        cell: Option<&Cell>,
        guess: Option<Guess<'a>>,
        cells: &'a mut Cells,
    ) -> Result<Self> {
        check_vectors(positions, model.atoms(), "position")?;
        for dipoles in guess.iter().flat_map(|guess| guess.0) {
            check_vectors(dipoles, model.atoms(), "guessed dipole")?;
        }
        let mut numbers = Numbers([0.0; CONSTANTS]);
        numbers.set(REACH_SQUARED, &[model.reach * model.reach]);
        numbers.set(EPSILON, &[model.epsilon]);
        numbers.set(ATOMS, &[model.atoms() as f64]);
        if let Kind::Extrapolated(tails) = &model.kind {
            numbers.set(TAILS, tails);
        }
        let Some(ewald) = &model.ewald else {
            let bounds = positions.iter().fold([positions[0]; 2], |[low, high], at| {
                [[0, 1, 2].map(|i| low[i].min(at[i])), [0, 1, 2].map(|i| high[i].max(at[i]))]
            });
            check_spans(model, [0, 1, 2].map(|i| bounds[1][i] - bounds[0][i]), "the atoms span")?;
            numbers.set(BOX, &[0, 1, 2].map(|i| (bounds[0][i] + bounds[1][i]) / 2.0));
            cells.sort(positions, Space::Bounded(bounds), model.reach);
            return Ok(Scene { positions, cell: None, guess, numbers, cells });
        };

        let cell = cell.or(model.cell.as_ref()).ok_or_else(|| {
            Error::input("PME needs a box, and neither the system nor the positions have one")
        })?;
        check_cell(cell)?;
        let edges = [0, 1, 2].map(|axis| cell[axis][axis]);
        check_spans(model, edges, "the box spans")?;
        if edges.iter().any(|edge| 2.0 * model.reach > *edge) {
            let ([a, b, c], cutoff) = (edges, model.reach);
            return Err(Error::input(format!(
                "the cutoff of {cutoff} nm is more than half of the box, which is {a} by {b} by {c} nm"
            )));
        }
        let (axes, sizes) = (reciprocal(cell), ewald.grid.map(|points| points as f64));
        numbers.set(BOX, cell.as_flattened());
        numbers.set(OVER_BOX, &edges.map(|edge| 1.0 / edge));
        numbers.set(JACOBIAN, [0, 1, 2].map(|axis| (axes[axis] * sizes[axis]).0).as_flattened());
        numbers.set(GRID, &sizes);
        numbers.set(BETA, &[ewald.beta]);
        // A contribution must fit 50 bits, and all the atoms' on one point 62.
        let unit =
            MOST_SPREAD * (model.atoms().next_power_of_two().max(1 << 12) as f64) / (1u64 << 62) as f64;
        numbers.set(BIAS, &[unit * (3u64 << 51) as f64]);
        numbers.set(UNIT, &[unit]);
        cells.sort(positions, Space::Periodic(cell), model.reach);
        Ok(Scene { positions, cell: Some(*cell), guess, numbers, cells })
    }
}
