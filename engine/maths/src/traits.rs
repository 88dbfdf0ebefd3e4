//! The operations from which everything else is built.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

/// IEEE 754 arithmetic, rounded to nearest, on a number, a SIMD vector or a traced value.
///
/// These are the basic operations of [`Real`](crate::Real), which is the bound to write.
pub trait Arith:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// The result of a comparison.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + BitXor<Output = Self::Mask>
        + Not<Output = Self::Mask>;

    /// The constant `value`, rounded to the type of `self`.
    fn lit(self, value: f64) -> Self;
    /// `self * a + b`, rounded once.
    fn fma(self, a: Self, b: Self) -> Self;
    /// The square root, correctly rounded.
    fn sqrt(self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;
    /// The whole number at or below.
    fn floor(self) -> Self;
    /// The nearest whole number, ties to even.
    fn rint(self) -> Self;
    /// `self < other`.
    fn less(self, other: Self) -> Self::Mask;
    /// `self <= other`.
    fn less_equal(self, other: Self) -> Self::Mask;
    /// `self == other`.
    fn equal(self, other: Self) -> Self::Mask;
    /// `yes` where the mask holds and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
}

/// A float of known width whose bits can be read: what the maths functions are written over.
///
/// The sign and payload of a NaN differ between devices. No result other than a NaN may depend on them.
pub trait Lanes: Arith {
    /// Whether each lane is an `f64` rather than an `f32`.
    const DOUBLE: bool;
    /// The unsigned integer of the same width.
    type Bits: Word;

    /// The bits of each lane.
    fn bits(self) -> Self::Bits;
    /// The floats with these bits.
    fn with_bits(bits: Self::Bits) -> Self;
    /// `select(mask, slow(), usual)`, without calling `slow` when no lane needs it.
    /// Mark the closure `#[inline(always)]`, so that it is compiled for the caller's instruction set.
    #[inline(always)]
    fn rarely(mask: Self::Mask, slow: impl FnOnce() -> Self, usual: Self) -> Self {
        let [value] = Self::rarely_each(
            mask,
            #[inline(always)]
            || [slow()],
            [usual],
        );
        value
    }
    /// [`rarely`](Self::rarely) for several values at once.
    fn rarely_each<const N: usize>(
        mask: Self::Mask,
        slow: impl FnOnce() -> [Self; N],
        usual: [Self; N],
    ) -> [Self; N];
}

/// Unsigned integer lanes.
pub trait Word: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// The low bits of the constant `value`.
    fn lit(self, value: u64) -> Self;
    /// The wrapping sum.
    fn plus(self, other: Self) -> Self;
    /// The wrapping difference.
    fn minus(self, other: Self) -> Self;
    /// Shifted left by less than the width.
    fn left(self, count: u32) -> Self;
    /// Shifted right by less than the width, with zeros coming in.
    fn right(self, count: u32) -> Self;
}
