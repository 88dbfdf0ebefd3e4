//! Numbers held as the unrounded sum of two floats, for about twice the precision.

use crate::Lanes;
use crate::float::Float;

/// The number `hi + lo`, where `lo` is much the smaller.
///
/// Results are not normalised: `lo` may pass half an ulp of `hi`.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub hi: T,
    pub lo: T,
}

impl<T: Lanes> Pair<T> {
    /// `x` alone.
    #[inline(always)]
    pub fn new(x: T) -> Self {
        Self { hi: x, lo: x.lit(0.0) }
    }

    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(a: T, b: T) -> Self {
        let hi = a + b;
        let from_b = hi - a;
        Self { hi, lo: (a - (hi - from_b)) + (b - from_b) }
    }

    /// `large + small`, exactly if `large` is zero or has no lower an exponent than `small`.
    #[inline(always)]
    pub fn ordered_sum(large: T, small: T) -> Self {
        let hi = large + small;
        Self { hi, lo: (large - hi) + small }
    }

    /// `a * b`, exactly.
    #[inline(always)]
    pub fn product(a: T, b: T) -> Self {
        let hi = a * b;
        Self { hi, lo: a.fma(b, -hi) }
    }

    /// `a * b + large`, where the product is at most half the size of `large`.
    #[inline(always)]
    pub fn fused(a: T, b: T, large: T) -> Self {
        let hi = a.fma(b, large);
        Self { hi, lo: a.fma(b, large - hi) }
    }

    /// `yes` where the mask holds and `no` elsewhere.
    #[inline(always)]
    pub fn select(mask: T::Mask, yes: Self, no: Self) -> Self {
        Self { hi: T::select(mask, yes.hi, no.hi), lo: T::select(mask, yes.lo, no.lo) }
    }

    /// The nearest float.
    #[inline(always)]
    pub fn round(self) -> T {
        self.hi + self.lo
    }

    /// The same number, with `hi` the nearest float.
    #[inline(always)]
    pub fn normalise(self) -> Self {
        Self::ordered_sum(self.hi, self.lo)
    }

    /// The sum with a correction that is small beside `hi`.
    #[inline(always)]
    pub fn nudge(self, small: T) -> Self {
        Self { hi: self.hi, lo: self.lo + small }
    }

    /// The sum with any float.
    #[inline(always)]
    pub fn plus(self, x: T) -> Self {
        Self::sum(self.hi, x).nudge(self.lo)
    }

    /// The sum with a float that is zero or has no lower an exponent than `hi`.
    #[inline(always)]
    pub fn onto(self, large: T) -> Self {
        Self::ordered_sum(large, self.hi).nudge(self.lo)
    }

    /// The product with a float by which `hi` multiplies exactly, such as a power of two.
    #[inline(always)]
    pub fn scaled(self, factor: T) -> Self {
        Self { hi: self.hi * factor, lo: self.lo * factor }
    }

    /// The product with any float.
    #[inline(always)]
    pub fn times(self, x: T) -> Self {
        let Self { hi, lo } = Self::product(self.hi, x);
        Self { hi, lo: self.lo.fma(x, lo) }
    }

    /// The product with another pair.
    #[inline(always)]
    pub fn times_pair(self, other: Self) -> Self {
        let Self { hi, lo } = self.times(other.hi);
        Self { hi, lo: self.hi.fma(other.lo, lo) }
    }

    /// The quotient. The divisor's reciprocal must be a normal number.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        let reciprocal = self.hi.lit(1.0) / divisor.hi;
        let hi = self.hi * reciprocal;
        let remainder = (-hi).fma(divisor.lo, (-hi).fma(divisor.hi, self.hi) + self.lo);
        Self { hi, lo: remainder * reciprocal }
    }

    /// The square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let hi = self.hi.sqrt();
        let remainder = (-hi).fma(hi, self.hi) + self.lo;
        // The tiny term keeps the root of zero from being 0/0.
        Self { hi, lo: remainder / hi.fma(hi.lit(2.0), hi.lit(T::SMALLEST)) }
    }
}
