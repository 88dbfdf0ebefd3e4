//! What else can be asked of an arrangement of atoms. The host works it out, in `f64` and in the atoms' order.

use crate::model::Model;
use crate::scene::{FURTHEST, Scene};
use crate::terms::finish::COULOMB;
use crate::terms::frames::Frame;
use crate::terms::multipoles::Moments;
use crate::terms::vector::{Symmetric, Triple};
use crate::{Error, Result};
use isofold::Device;

/// e nm in debye, as OpenMM has it for these moments.
const DEBYE: f64 = 48.0321;
/// A potential is not taken closer than this to an atom, in nm.
const NEAREST_POINT: f64 = 1e-6;

/// The moments of a whole system, in the units of OpenMM's `getSystemMultipoleMoments`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SystemMoments {
    /// In e.
    pub charge: f64,
    /// In debye.
    pub dipole: [f64; 3],
    /// In debye Å, with no trace.
    pub quadrupole: [[f64; 3]; 3],
}

pub(crate) struct Arrangement<'a> {
    pub model: &'a Model,
    pub scene: &'a Scene<'a>,
}

impl Arrangement<'_> {
    /// From an atom's nearest image to a point. Points on a grid can lie exactly half a box from an atom, so this breaks
    /// ties as OpenMM does.
    fn towards(&self, atom: usize, point: [f64; 3]) -> Triple<f64> {
        let direct = Triple(point) - Triple(self.scene.positions[atom]);
        let vectors = self.scene.cell.iter().flat_map(|cell| cell.iter().enumerate().rev());
        vectors
            .fold(direct, |d, (axis, &vector)| d - Triple(vector) * (d.0[axis] / vector[axis] + 0.5).floor())
    }

    /// Each atom's permanent moments in the laboratory's axes.
    pub fn moments(&self) -> Result<Vec<Moments<f64>>> {
        let turned = self.model.given.iter().zip(&self.model.topology.frames).map(|(&[a, b, c, flags, weights], atoms)| {
            let positions = atoms.map(|atom| Triple(self.scene.positions[atom as usize]));
            let moments = Frame::new(&self.scene.numbers, self.model.is_periodic(), positions, flags, weights).turn(Moments::of([a, b, c]));
            if moments.dipole.size().is_finite() {
                return Ok(moments);
            }
            let others: Vec<_> = atoms[1..].iter().filter(|&&other| other != atoms[0]).collect();
            Err(Error::input(format!("atom {} has no local frame, since it lies in a line with the atoms {others:?} that define it", atoms[0])))
        });
        turned.collect()
    }

    fn with_induced(&self, induced: &[[f64; 3]]) -> Result<Vec<Moments<f64>>> {
        let total = |(moments, induced): (Moments<f64>, &[f64; 3])| Moments {
            dipole: moments.dipole + Triple(*induced),
            ..moments
        };
        Ok(self.moments()?.into_iter().zip(induced).map(total).collect())
    }

    /// The closest two atoms within reach, and their distance. Scaled pairs count only if `scaled_too`.
    pub fn closest(&self, scaled_too: bool) -> Option<([usize; 2], f64)> {
        let (cells, mut best) = (self.scene.cells, (self.model.reach * self.model.reach, None));
        for (atom, &position) in self.scene.positions.iter().enumerate() {
            for &other in cells.around(cells.rank[atom] as usize).flat_map(|run| &cells.order[run]) {
                if other as usize > atom {
                    let d = self.towards(other as usize, position);
                    if d.dot(d) < best.0 && (scaled_too || !self.model.topology.is_scaled(atom)(other)) {
                        best = (d.dot(d), Some([atom, other as usize]));
                    }
                }
            }
            if best.0 == 0.0 {
                break;
            }
        }
        Some((best.1?, best.0.sqrt()))
    }
}

pub(crate) fn system_moments(atoms: &Arrangement, induced: &[[f64; 3]]) -> Result<SystemMoments> {
    let (positions, masses, zero) = (atoms.scene.positions, &atoms.model.masses, Triple([0.0; 3]));
    let mass: f64 = masses.iter().sum();
    let centre = positions.iter().zip(masses).fold(zero, |sum, (at, &mass)| sum.plus(Triple(*at), mass));
    let centre = if mass > 0.0 { centre * (1.0 / mass) } else { zero };
    let (mut dipole, mut spread, mut own) = (zero, Symmetric(zero, zero), Symmetric(zero, zero));
    for (moments, &position) in atoms.with_induced(induced)?.iter().zip(positions) {
        let y = Triple(position) - centre;
        dipole = dipole + moments.dipole.plus(y, moments.charge);
        spread = spread.plus_outer(y, moments.dipole.plus(y, moments.charge / 2.0));
        own = own.plus(moments.quadrupole, 1.0);
    }
    let mean = spread.0.0.iter().sum::<f64>() / 3.0;
    let row = |i| {
        (Symmetric(spread.0 - Triple([mean; 3]), spread.1).row(i) * 1.5).plus(own.row(i), 3.0)
            * (10.0 * DEBYE)
    };
    Ok(SystemMoments {
        charge: atoms.model.charge + 0.0,
        dipole: (dipole * DEBYE).0,
        quadrupole: [0, 1, 2].map(|i| row(i).0),
    })
}

pub(crate) fn potential(
    device: &Device,
    atoms: &Arrangement,
    induced: &[[f64; 3]],
    points: &[[f64; 3]],
) -> Result<Vec<f64>> {
    let sources = atoms.with_induced(induced)?;
    let at = |&(number, point): &(usize, [f64; 3])| {
        if !point.iter().all(|x| x.abs() <= FURTHEST) {
            return Err(Error::input(format!(
                "point {number} is {point:?}; it must be finite, and within 1e6"
            )));
        }
        let mut sum = 0.0;
        for (atom, moments) in sources.iter().enumerate() {
            let d = atoms.towards(atom, point);
            let over = 1.0 / d.dot(d).sqrt();
            if over * NEAREST_POINT > 1.0 {
                return Err(Error::input(format!(
                    "point {number} lies on atom {atom}, where the potential is infinite"
                )));
            }
            let cubed = over * over * over;
            sum += moments.along(d).source(&[over, cubed, 3.0 * cubed * over * over, 0.0, 0.0, 0.0], 0);
        }
        Ok(COULOMB * sum)
    };
    device.each(&Vec::from_iter(points.iter().copied().enumerate()), at).into_iter().collect()
}
