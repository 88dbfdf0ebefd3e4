//! An atom's local frame: it turns the moments to the laboratory's axes, and a torque into forces.
//!
//! All six kinds are one formula with different weights. With unit vectors u, v and w towards the frame's atoms, z lies
//! along u and a weighted sum of v and w, and x points towards another such sum, s.

use super::multipoles::Moments;
use super::radial::separation;
use super::slots::Given;
use super::vector::{Triple, transpose};
use super::{Constants, Quad};
use isofold_maths::Lanes;

pub struct Frame<T: Lanes> {
    /// Towards each of its atoms, with 1 over the distance. Both are 0 where it has no such atom.
    arms: [(Triple<T>, T); 3],
    weights: Quad<T>,
    axes: [Triple<T>; 3],
    /// 1 over the lengths that z and x had before they were made 1, and the part of s along z.
    over_z: T,
    over_x: T,
    s_along_z: T,
    exists: T::Mask,
    mirrored: T::Mask,
}

#[inline(always)]
fn arm<T: Lanes>(towards: Triple<T>) -> (Triple<T>, T) {
    let squared = towards.dot(towards);
    let over = T::select(squared.lit(0.0).less(squared), squared.lit(1.0) / squared.sqrt(), squared.lit(0.0));
    (towards * over, over)
}

impl<T: Lanes> Frame<T> {
    /// From the positions of the atom and the three of its frame, and its `Given::Damping` and `Given::Weights`.
    /// Atoms in a line, or in one place, give NaN.
    #[inline(always)]
    pub fn new(
        constants: &impl Constants<T>,
        periodic: bool,
        [own, z, x, y]: [Triple<T>; 4],
        flags: Quad<T>,
        weights: Quad<T>,
    ) -> Self {
        let (zero, one) = (constants.lit(0.0), constants.lit(1.0));
        let [to_z, to_x, to_y] = [
            separation(constants, periodic, z, own),
            separation(constants, periodic, x, own),
            separation(constants, periodic, y, own),
        ];
        let arms = [arm(to_z), arm(to_x), arm(to_y)];
        let [(u, _), (v, _), (w, _)] = arms;

        let z = u.plus(v, weights[0]).plus(w, weights[1]);
        let over_z = one / z.dot(z).sqrt();
        let z = z * over_z;
        let laboratory = Triple::select(
            u.0[0].abs().less(one.lit(0.866)),
            Triple([one, zero, zero]),
            Triple([zero, one, zero]),
        );
        let s = Triple::select(weights[2].equal(zero), laboratory, v.plus(w, weights[3]));
        let s_along_z = s.dot(z);
        let x = s.plus(z, -s_along_z);
        let squared = x.dot(x);
        let over_x = one / T::select(one.lit(1e-24).less(squared), squared, zero).sqrt();
        let x = x * over_x;

        let mirrored = zero.less(flags[3]) & zero.less((to_z - to_y).cross(to_x - to_y).dot(to_y));
        Frame {
            arms,
            weights,
            axes: [x, z.cross(x), z],
            over_z,
            over_x,
            s_along_z,
            exists: zero.less(flags[2]),
            mirrored,
        }
    }

    #[inline(always)]
    pub fn of(site: &impl super::Site<T>, periodic: bool) -> Self {
        let positions = [site.position(0), site.position(1), site.position(2), site.position(3)];
        Frame::new(site, periodic, positions, site.given(Given::Damping), site.given(Given::Weights))
    }

    /// The local moments in the laboratory's axes.
    #[inline(always)]
    pub fn turn(&self, local: Moments<T>) -> Moments<T> {
        let (mut own, sign) =
            (local, T::select(self.mirrored, local.charge.lit(-1.0), local.charge.lit(1.0)));
        own.dipole.0[1] = own.dipole.0[1] * sign;
        own.quadrupole.1.0[0] = own.quadrupole.1.0[0] * sign;
        own.quadrupole.1.0[2] = own.quadrupole.1.0[2] * sign;
        let mut turned = own.transformed(transpose(self.axes));
        turned.dipole = Triple::select(self.exists, turned.dipole, local.dipole);
        turned.quadrupole.0 = Triple::select(self.exists, turned.quadrupole.0, local.quadrupole.0);
        turned.quadrupole.1 = Triple::select(self.exists, turned.quadrupole.1, local.quadrupole.1);
        turned
    }

    /// The forces on the frame's atoms that do the same work as a torque. The atom itself gets minus their sum.
    #[inline(always)]
    pub fn pushes(&self, torque: Triple<T>) -> [Triple<T>; 3] {
        let [x, y, z] = self.axes;
        let twist = torque.dot(z) * self.over_x;
        let on_z = (x * torque.dot(y)).plus(y, -twist.fma(self.s_along_z, torque.dot(x))) * self.over_z;
        let on_s = y * twist;
        let mut pushes = [
            on_z,
            (on_z * self.weights[0]).plus(on_s, self.weights[2]),
            (on_z * self.weights[1]).plus(on_s, self.weights[3]),
        ];
        for (push, (unit, over)) in pushes.iter_mut().zip(self.arms) {
            *push = Triple::select(self.exists, push.plus(unit, -push.dot(unit)) * over, torque.zeros());
        }
        pushes
    }
}
