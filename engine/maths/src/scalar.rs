//! The basic operations on one number at a time: the reference that vectors and devices must equal.

use crate::{Arith, Lanes, Word};

macro_rules! scalar {
    ($float:ty, $word:ty) => {
        impl Arith for $float {
            type Mask = bool;

            #[inline(always)]
            fn lit(self, value: f64) -> Self {
                value as $float
            }
            #[inline(always)]
            fn fma(self, a: Self, b: Self) -> Self {
                self.mul_add(a, b)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                <$float>::sqrt(self)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                <$float>::abs(self)
            }
            #[inline(always)]
            fn floor(self) -> Self {
                <$float>::floor(self)
            }
            #[inline(always)]
            fn rint(self) -> Self {
                self.round_ties_even()
            }
            #[inline(always)]
            fn less(self, other: Self) -> bool {
                self < other
            }
            #[inline(always)]
            fn less_equal(self, other: Self) -> bool {
                self <= other
            }
            #[inline(always)]
            fn equal(self, other: Self) -> bool {
                self == other
            }
            #[inline(always)]
            fn select(mask: bool, yes: Self, no: Self) -> Self {
                if mask { yes } else { no }
            }
        }

        impl Lanes for $float {
            const DOUBLE: bool = <$word>::BITS == 64;
            type Bits = $word;

            #[inline(always)]
            fn bits(self) -> $word {
                self.to_bits()
            }
            #[inline(always)]
            fn with_bits(bits: $word) -> Self {
                Self::from_bits(bits)
            }
            #[inline(always)]
            fn rarely_each<const N: usize>(
                mask: bool,
                slow: impl FnOnce() -> [Self; N],
                usual: [Self; N],
            ) -> [Self; N] {
                if mask {
                    crate::cold_path();
                    slow()
                } else {
                    usual
                }
            }
        }

        impl Word for $word {
            #[inline(always)]
            fn lit(self, value: u64) -> Self {
                value as $word
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn left(self, count: u32) -> Self {
                self << count
            }
            #[inline(always)]
            fn right(self, count: u32) -> Self {
                self >> count
            }
        }
    };
}

scalar!(f32, u32);
scalar!(f64, u64);
