//! The layout of a float: its sign, its exponent, and powers of two.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::{Lanes, Word};

/// 2 to a power within the normal range of `f64`.
#[inline(always)]
pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Facts about the format of a [`Lanes`], and operations on its fields.
pub trait Float: Lanes {
    /// The bits in a lane.
    const WIDTH: u32 = if Self::DOUBLE { 64 } else { 32 };
    /// The bits in the fraction field.
    const FRACTION: u32 = if Self::DOUBLE { 52 } else { 23 };
    /// The significant bits.
    const PRECISION: i32 = Self::FRACTION as i32 + 1;
    /// The exponent's bias, which is also the largest exponent.
    const BIAS: i32 = if Self::DOUBLE { 1023 } else { 127 };
    /// The smallest positive normal number.
    const SMALLEST: f64 = two_to(1 - Self::BIAS);
    /// Adding this rounds a small number to a whole one, and leaves that in the low bits of the sum.
    const ROUNDER: f64 = 1.5 * two_to(Self::FRACTION as i32);

    /// The constant for this width.
    #[inline(always)]
    fn by_width(self, single: f64, double: f64) -> Self {
        self.lit(if Self::DOUBLE { double } else { single })
    }

    /// Whether `self` is below +∞. A NaN is not.
    #[inline(always)]
    fn below_infinity(self) -> Self::Mask {
        self.less(self.lit(f64::INFINITY))
    }

    /// Whether `self` is positive, normal and finite.
    #[inline(always)]
    fn positive_normal(self) -> Self::Mask {
        self.lit(Self::SMALLEST).less_equal(self) & self.below_infinity()
    }

    /// `self`, but no more than `limit`. A NaN stays.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        Self::select(limit.less(self), limit, self)
    }

    /// `self`, negated where the top bit of `sign` is set.
    #[inline(always)]
    fn flip(self, sign: Self::Bits) -> Self {
        Self::with_bits(self.bits() ^ (sign & sign.lit(1 << (Self::WIDTH - 1))))
    }

    /// Whether the sign bit is set, as it is in -0.
    #[inline(always)]
    fn sign_is_set(self) -> Self::Mask {
        self.lit(1.0).flip(self.bits()).less(self.lit(0.0))
    }

    /// `(e, f)` such that `self = 2^e (1 + f)` and `√½ ≤ 1 + f < √2`, for a positive normal number.
    #[inline(always)]
    fn decompose(self) -> (Self, Self) {
        let (one, low) = (self.lit(1.0), self.lit(FRAC_1_SQRT_2).bits());
        let carried = self.bits().plus(one.bits().minus(low));
        let significand = Self::with_bits((carried & low.lit((1 << Self::FRACTION) - 1)).plus(low));
        let field = Self::with_bits(carried.right(Self::FRACTION) | self.lit(Self::ROUNDER).bits());
        (field - self.lit(Self::ROUNDER + f64::from(Self::BIAS)), significand - one)
    }

    /// [`decompose`](Self::decompose) for any positive finite number.
    #[inline(always)]
    fn decompose_subnormal(self) -> (Self, Self) {
        let (e, f) = self.decompose();
        let [e, f] = Self::rarely_each(
            self.less(self.lit(Self::SMALLEST)),
            #[inline(always)]
            || {
                let (e, f) = (self * self.lit(two_to(Self::PRECISION))).decompose();
                [e - self.lit(f64::from(Self::PRECISION)), f]
            },
            [e, f],
        );
        (e, f)
    }
}

impl<T: Lanes> Float for T {}

/// A whole number `k`, held so that one shift gives 2^k.
#[derive(Clone, Copy)]
pub struct Exponent<T>(T);

impl<T: Lanes> Exponent<T> {
    const OFFSET: f64 = T::ROUNDER + T::BIAS as f64;

    /// The whole number nearest to `x`.
    #[inline(always)]
    pub fn nearest(x: T) -> Self {
        Self(x + x.lit(Self::OFFSET))
    }

    /// The whole number nearest to `x * factor`.
    #[inline(always)]
    pub fn nearest_product(x: T, factor: f64) -> Self {
        Self(x.fma(x.lit(factor), x.lit(Self::OFFSET)))
    }

    /// `k`. A huge one is not exact, but keeps its sign and stays huge.
    #[inline(always)]
    pub fn value(self) -> T {
        self.0 - self.0.lit(Self::OFFSET)
    }

    /// 2^k, which must be a normal number.
    #[inline(always)]
    pub fn power(self) -> T {
        T::with_bits(self.0.bits().left(T::FRACTION))
    }

    /// `x * 2^k`, rounded once, for a positive `x` not far from 1.
    ///
    /// A `k` far out of range gives 0 or ∞, whatever `x` is, and a NaN gives a NaN.
    #[inline(always)]
    pub fn scale(self, x: T) -> T {
        let k = self.value();
        T::rarely(
            !k.abs().less(x.lit(f64::from(T::BIAS))),
            #[inline(always)]
            || {
                let zero = x.lit(0.0);
                let near = k.abs().less(x.lit(f64::from(T::BIAS + 2 * T::PRECISION)));
                let beyond = T::select(k.less(zero), zero, k * x.lit(f64::INFINITY));
                let k = T::select(near, k, zero);
                let half = Self::nearest_product(k, 0.5);
                T::select(near, x, beyond) * half.power() * Self::nearest(k - half.value()).power()
            },
            x * self.power(),
        )
    }
}
