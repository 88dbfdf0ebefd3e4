//! The first term of an evaluation: from an atom's position to all that pairs and grids need of it.

use super::frames::Frame;
use super::mesh::{jacobian, locate, offer_moments};
use super::multipoles::Moments;
use super::slots::{BOOKS, BOX, FORCE, GRID, Given, MOMENTS, Narrow};
use super::vector::{Symmetric, apply, each};
use super::{AtomTerm, Site};
use isofold_maths::Lanes;

#[derive(Debug)]
pub struct Place {
    pub periodic: bool,
}

impl AtomTerm for Place {
    #[inline(always)]
    fn run<T: Lanes>(&self, site: &mut impl Site<T>) {
        let given = [site.given(Given::Dipole), site.given(Given::Diagonal), site.given(Given::OffDiagonal)];
        let (moments, [over_cube, thole, ..]) =
            (Frame::of(site, self.periodic).turn(Moments::of(given)), site.given(Given::Damping));
        let Moments { charge, dipole, quadrupole: Symmetric(diagonal, off_diagonal) } = moments;
        site.set(MOMENTS, dipole.and(charge));
        site.set(MOMENTS.at(1), diagonal.and(given[1][3]));
        site.set(MOMENTS.at(2), off_diagonal.and(given[2][3]));
        site.set(BOOKS, dipole.zeros().quad());
        site.set(FORCE, dipole.zeros().quad());

        // Near the origin, an `f32` loses the least.
        let mut position = site.position(0);
        if self.periodic {
            let on_grid = apply(jacobian(site), position);
            for axis in 0..3 {
                let cells = (on_grid.0[axis] / site.constant(GRID.at(axis))).rint();
                position = position.plus(each!(i => site.constant(BOX.at(3 * axis + i))), -cells);
            }
            locate(site, position);
            offer_moments(site, moments);
        } else {
            position = position - each!(i => site.constant(BOX.at(i)));
        }
        site.show(Narrow::Position, position.and(charge));
        site.show(Narrow::Dipole, dipole.and(over_cube));
        site.show(Narrow::Diagonal, diagonal.and(thole));
        site.show(Narrow::OffDiagonal, off_diagonal.quad());
    }
}
