//! Any length goes in. How its transform is composed of those that have a [`Shape`] comes out, with the tables.

use crate::{Complex, Float, MAX_LENGTH, Shape, root};
use isofold_maths::Arith;

/// The longest axis, whatever its factors. Its [`Chirp`] is twice as long.
pub const MAX_AXIS: usize = MAX_LENGTH / 2;

/// The complex transform that a real one of this length is made from, by taking the samples in pairs.
///
/// Where there is none, the real transform is the complex one of the whole length.
pub fn halved(length: usize) -> Option<Shape> {
    Shape::of(length / 2).filter(|_| length.is_multiple_of(2))
}

/// Undoes [`untangle`](crate::untangle): twice element k of the transform of the pairs, from channels k and h - k.
///
/// `w` is [`Untangling::at`](crate::Untangling::at) k.
#[inline(always)]
pub fn tangle<T: Arith>(own: Complex<T>, mirror: Complex<T>, w: Complex<T>) -> Complex<T> {
    let odd = (own - mirror.conj()) * w.conj();
    odd.scaled_onto(own.re.lit(2.0), own + mirror.conj())
}

/// Which direction is divided by the number of elements: NumPy's `norm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Each, by the square root.
    Ortho,
    /// The forward transform.
    Forward,
}

/// What the results of a transform of so many elements are multiplied by, once, after its last axis.
pub fn scale<T: Float>(norm: Norm, inverse: bool, elements: usize) -> T {
    T::nearest(match (norm, inverse) {
        (Norm::Ortho, _) => (1.0 / elements as f64).sqrt(),
        (Norm::Backward, true) | (Norm::Forward, false) => 1.0 / elements as f64,
        (Norm::Backward, false) | (Norm::Forward, true) => 1.0,
    })
}

/// The tables of Bluestein's method, which makes a transform of any length n a convolution of a longer one.
///
/// Element j is multiplied by `factors[j]`, and zeros are appended. That is transformed, multiplied by `filter` and
/// transformed back, unscaled. Result k is element k of this, times `factors[k]`. A table is always the right operand.
#[derive(Clone, Debug)]
pub struct Chirp<T> {
    /// That of the convolution.
    pub shape: Shape,
    /// exp(-pi i j^2 / n), for j below n.
    pub factors: Vec<Complex<T>>,
    /// The transform of their conjugates, continued evenly round the convolution, over its length.
    pub filter: Vec<Complex<T>>,
}

impl<T: Float> Chirp<T> {
    /// Those for a length from 1 to [`MAX_AXIS`]. The filter is made in `f64` by `forward`, and rounded afterwards.
    pub fn new(length: usize, forward: impl FnOnce(&Shape, &[Complex<f64>]) -> Vec<Complex<f64>>) -> Self {
        let padded = padded(length);
        let shape = Shape::of(padded).expect("a length of at most MAX_AXIS");
        let mut even = vec![Complex::default(); padded];
        let rounded = |z: Complex<f64>| Complex::new(T::nearest(z.re), T::nearest(z.im));
        let factors = (0..length).map(|j| {
            let factor = root::<f64>(j as i64 * j as i64, 2 * length);
            (even[j], even[(padded - j) % padded]) = (factor.conj(), factor.conj());
            rounded(factor)
        });
        let factors = factors.collect();
        let share = |z: Complex<f64>| rounded(Complex::new(z.re / padded as f64, z.im / padded as f64));
        Self { factors, filter: forward(&shape, &even).into_iter().map(share).collect(), shape }
    }
}

/// The length of a [`Chirp`]'s convolution: the least of 1, 3 or 5 times a power of two that reaches 2 n - 1.
pub fn padded(length: usize) -> usize {
    let [one, three, five] = [1, 3, 5].map(|odd| odd * (2 * length - 1).div_ceil(odd).next_power_of_two());
    one.min(three).min(five)
}
