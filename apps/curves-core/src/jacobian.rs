//! Points as X, Y and Z, where x = X / Z² and y = Y / Z³. No formula uses b.
//!
//! Infinity has Z = 0. Adding points with equal x also gives Z = 0, and so does every step from there on.

use crate::arithmetic::{Element, Field, Lanes};

#[derive(Clone)]
pub(crate) struct Jacobian<P: Lanes, const D: usize> {
    pub x: Element<P, D>,
    pub y: Element<P, D>,
    pub z: Element<P, D>,
}

impl<P: Lanes, const D: usize> Jacobian<P, D> {
    /// 3 products and 4 squares.
    pub fn double(&mut self, f: &Field<P, D>) {
        f.base.within(
            #[inline(always)]
            || {
                let twice_y = f.add(&self.y, &self.y);
                let y_squared = f.square(&self.y);
                let slope = f.triple(&f.square(&self.x));
                self.z = f.mul(&twice_y, &self.z);
                let s = f.add(&y_squared, &y_squared);
                let t = f.mul(&f.add(&self.x, &self.x), &s);
                self.x = f.sub_both(&f.square(&slope), &t, &t);
                let s_squared = f.square(&s);
                self.y = f.sub_both(&f.mul(&slope, &f.sub(&t, &self.x)), &s_squared, &s_squared);
            },
        );
    }

    /// Adds a finite affine point, in 8 products and 3 squares. If the two were equal, X becomes 0 as well as Z.
    pub fn add(&mut self, f: &Field<P, D>, x: &Element<P, D>, y: &Element<P, D>) {
        f.base.within(
            #[inline(always)]
            || {
                let z_squared = f.square(&self.z);
                let run = f.sub(&f.mul(x, &z_squared), &self.x);
                let rise = f.sub(&f.mul(y, &f.mul(&z_squared, &self.z)), &self.y);
                let run_squared = f.square(&run);
                self.z = f.mul(&self.z, &run);
                let (run_cubed, q) = (f.mul(&run_squared, &run), f.mul(&run_squared, &self.x));
                self.x = f.sub_both(&f.sub(&f.square(&rise), &run_cubed), &q, &q);
                self.y = f.sub(&f.mul(&rise, &f.sub(&q, &self.x)), &f.mul(&self.y, &run_cubed));
            },
        );
    }

    /// `factor` times the point, or else a point with Z = 0 if its order is at most `factor` + 1.
    pub fn times(&self, f: &Field<P, D>, factor: u128) -> Self {
        // X and Y are an affine point of an isomorphic curve, on which additions are cheaper.
        let mut total = Jacobian { z: f.one, ..*self };
        for bit in (0..factor.ilog2()).rev() {
            total.double(f);
            if factor >> bit & 1 == 1 {
                total.add(f, &self.x, &self.y);
            }
        }
        Jacobian { z: f.mul(&total.z, &self.z), ..total }
    }
}
