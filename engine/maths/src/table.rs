//! Constants that differ between `f32` and `f64`, and their use as polynomials.

use crate::Lanes;
use crate::pair::Pair;

/// A list of constants for each width. Indices are known at compile time, never taken from data.
pub struct Table {
    pub single: &'static [f32],
    pub double: &'static [f64],
}

impl Table {
    /// The number of entries for the width of `T`.
    #[inline(always)]
    pub fn count<T: Lanes>(&self) -> usize {
        if T::DOUBLE { self.double.len() } else { self.single.len() }
    }

    /// One entry for the width of `T`.
    #[inline(always)]
    pub fn value<T: Lanes>(&self, index: usize) -> f64 {
        if T::DOUBLE { self.double[index] } else { f64::from(self.single[index]) }
    }

    /// One entry, in the type of `like`.
    #[inline(always)]
    pub fn at<T: Lanes>(&self, like: T, index: usize) -> T {
        like.lit(self.value::<T>(index))
    }

    /// The first two parts of a split constant.
    #[inline(always)]
    pub fn pair<T: Lanes>(&self, like: T) -> Pair<T> {
        Pair { hi: self.at(like, 0), lo: self.at(like, 1) }
    }

    /// The polynomial with these coefficients, at `x`.
    #[inline(always)]
    pub fn polynomial<T: Lanes>(&self, x: T) -> T {
        self.careful_polynomial(x, 1)
    }

    /// The polynomial, with its `leading` lowest terms added last and one by one.
    ///
    /// If five or more terms remain, their odd and even powers form two chains that run side by side.
    /// That is faster, but loses accuracy where the chains are large and cancel.
    #[inline(always)]
    pub fn careful_polynomial<T: Lanes>(&self, x: T, leading: usize) -> T {
        if self.count::<T>() < leading + 5 {
            return self.horner(x, 0, 1);
        }
        let square = x * x;
        let mut sum = self.horner(square, leading + 1, 2).fma(x, self.horner(square, leading, 2));
        for power in (0..leading).rev() {
            sum = sum.fma(x, self.at(x, power));
        }
        sum
    }

    /// Horner's rule on every `step`-th coefficient from `first`.
    #[inline(always)]
    fn horner<T: Lanes>(&self, x: T, first: usize, step: usize) -> T {
        let degree = (self.count::<T>() - 1 - first) / step;
        let mut sum = self.at(x, first + degree * step);
        for power in (0..degree).rev() {
            sum = sum.fma(x, self.at(x, first + power * step));
        }
        sum
    }
}
