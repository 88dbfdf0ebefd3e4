//! What a back end supplies: a prime field, on several independent elements at once.

use bytemuck::Pod;

/// A bit for each lane.
pub type Mask = u8;

/// How words stand for an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The number itself.
    Plain,
    /// The number times R, modulo p, where R is 2^64 for each word.
    Montgomery,
}

/// Arithmetic modulo a prime, lane by lane.
pub trait Lanes: Clone + Send + Sync + 'static {
    /// An element in each lane, in any representation.
    type Value: Copy + Send + Sync;
    /// One lane of a value, as it lies in a table. A 0 that was [read](Self::read) is all zeros.
    type Row: Pod + Send + Sync;

    /// At most the bits of a [`Mask`].
    const LANES: usize;
    /// The words of an element.
    const WORDS: usize;
    /// Every lane.
    const ALL: Mask = Mask::MAX >> (Mask::BITS as usize - Self::LANES);

    /// Calls `work` in a function that is compiled for this back end's instructions. That reaches only code that
    /// is inlined, so closures on the way to the arithmetic are `#[inline(always)]`.
    fn within<R>(&self, work: impl FnOnce() -> R) -> R;

    /// a + b.
    fn add(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    /// a - b.
    fn sub(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    /// a - b - c.
    fn sub_both(&self, a: &Self::Value, b: &Self::Value, c: &Self::Value) -> Self::Value;
    /// a + b in the lanes of `adds`, and a - b in the others.
    fn add_or_sub(&self, adds: Mask, a: &Self::Value, b: &Self::Value) -> Self::Value;
    /// 3a.
    fn triple(&self, a: &Self::Value) -> Self::Value;
    /// ab.
    fn mul(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    /// a².
    fn square(&self, a: &Self::Value) -> Self::Value;
    /// a₀b₀ + a₁b₁, with one reduction.
    fn dot(&self, a: &[Self::Value; 2], b: &[Self::Value; 2]) -> Self::Value;
    /// 1 / a, unless a lane is 0.
    fn invert(&self, a: &Self::Value) -> Option<Self::Value>;

    /// The lanes that are 0.
    fn zeros(&self, a: &Self::Value) -> Mask;
    /// `a` in the lanes of `mask`, and `b` in the others.
    fn select(&self, mask: Mask, a: &Self::Value, b: &Self::Value) -> Self::Value;

    /// The value whose lane i is `row(i)`.
    fn gather<'a>(&self, row: impl Fn(usize) -> &'a Self::Row) -> Self::Value;
    /// Stores lane i in `rows[at(i)]`, in the order of the lanes.
    fn scatter(&self, a: &Self::Value, rows: &mut [Self::Row], at: impl Fn(usize) -> usize);
    /// The value whose lane i starts at `words[i * stride]`, and is below p. Lanes past the end are 0.
    fn read(&self, form: Form, words: &[u64], stride: usize) -> Self::Value;
    /// The reverse of [`read`](Self::read), for the lanes that fit.
    fn write(&self, form: Form, a: &Self::Value, words: &mut [u64], stride: usize);
}
