//! The instructions that [`Radix52`](super::Radix52) is written in.

use isofold_curves_core::arithmetic::Mask;

/// Operations on eight 64-bit words at once.
pub(crate) trait Vectors: Copy + Send + Sync + 'static {
    type Vector: Copy + Send + Sync;

    /// Calls `work` where the other methods compile to single instructions.
    fn within<R>(self, work: impl FnOnce() -> R) -> R;
    /// The same in a function that is never inlined.
    fn apart<R>(self, work: impl FnOnce() -> R) -> R;

    fn splat(self, word: u64) -> Self::Vector;
    /// Up to eight words, and then zeros.
    fn load<const L: usize>(self, words: &[u64; L]) -> Self::Vector;
    fn store<const L: usize>(self, a: Self::Vector, words: &mut [u64; L]);

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Each word shifted down by the count in its lane, keeping its sign.
    fn shift_down(self, a: Self::Vector, bits: Self::Vector) -> Self::Vector;
    /// `total` plus the low 52 bits of the product of the low 52 bits of a and b.
    fn add_low(self, total: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The same with the high 52 bits of that product.
    fn add_high(self, total: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// The lanes in which a < b, as signed words.
    fn less(self, a: Self::Vector, b: Self::Vector) -> Mask;
    /// a in the lanes of `mask`, and b in the others.
    fn select(self, mask: Mask, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// In each lane, one of the 16 words of `from`, by the low four bits of its index.
    fn pick(self, from: [Self::Vector; 2], index: Self::Vector) -> Self::Vector;
}
