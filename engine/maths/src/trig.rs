//! Sine, cosine and tangent: both polynomials at the reduced angle, and a choice by quadrant.

use crate::coefficients::{COS, SIN};
use crate::float::Float;
use crate::pair::Pair;
use crate::quadrant::reduce;
use crate::{Lanes, Word};

#[inline(always)]
pub fn sin<T: Lanes>(x: T) -> T {
    Angle::new(x.abs()).sin().flip(x.bits())
}

#[inline(always)]
pub fn cos<T: Lanes>(x: T) -> T {
    Angle::new(x.abs()).cos()
}

#[inline(always)]
pub fn sin_cos<T: Lanes>(x: T) -> (T, T) {
    let angle = Angle::new(x.abs());
    (angle.sin().flip(x.bits()), angle.cos())
}

#[inline(always)]
pub fn tan<T: Lanes>(x: T) -> T {
    let angle = Angle::new(x.abs());
    let (odd, sin, cos) = (angle.odd(), angle.sin.normalise(), angle.cos.normalise());
    let ratio = Pair::select(odd, cos, sin).over(Pair::select(odd, sin, cos));
    ratio.round().flip(angle.quadrant.left(T::WIDTH - 1) ^ x.bits())
}

/// An angle as a count of quarter turns, and the sine and cosine of the rest.
#[derive(Clone, Copy)]
struct Angle<T: Lanes> {
    quadrant: T::Bits,
    sin: Pair<T>,
    cos: Pair<T>,
}

impl<T: Lanes> Angle<T> {
    #[inline(always)]
    fn new(x: T) -> Self {
        let (quadrant, Pair { hi: r, lo: rest }) = reduce(x);
        let z = r * r;
        let parabola = Pair::fused(r * x.lit(-0.5), r, x.lit(1.0));
        let sin = Pair { hi: r, lo: (r * z).fma(SIN.polynomial(z), rest * parabola.hi) };
        let cos = Pair { hi: parabola.hi, lo: (z * z).fma(COS.polynomial(z), (-r).fma(rest, parabola.lo)) };
        Self { quadrant, sin, cos }
    }

    #[inline(always)]
    fn odd(self) -> T::Mask {
        T::with_bits(self.quadrant.left(T::WIDTH - 1)).sign_is_set()
    }

    #[inline(always)]
    fn sin(self) -> T {
        T::select(self.odd(), self.cos.round(), self.sin.round()).flip(self.quadrant.left(T::WIDTH - 2))
    }

    #[inline(always)]
    fn cos(self) -> T {
        let next = self.quadrant.plus(self.quadrant.lit(1));
        T::select(self.odd(), self.sin.round(), self.cos.round()).flip(next.left(T::WIDTH - 2))
    }
}
