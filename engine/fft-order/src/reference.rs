//! The definition of every transform, one element at a time.
//!
//! Legs and stages follow one rule. A length r m is m columns of r elements, m apart. Each column is transformed, and
//! its output k multiplied by a twiddle factor. Row k is then transformed, and gives the results k, k + r, and so on.

mod grid;

pub use grid::{fft, ifft, irfft, rfft};

use crate::{Between, Complex, Float, Leg, Shape, Untangling, butterfly, stage_twiddles, untangle};

/// A forward transform whose length has a [`Shape`].
#[derive(Clone, Debug)]
pub struct Smooth<T> {
    shape: Shape,
    stages: Vec<Vec<Vec<Complex<T>>>>,
    between: Vec<Between<T>>,
}

impl<T: Float> Smooth<T> {
    /// Makes its tables.
    pub fn new(shape: &Shape) -> Self {
        let stages = |leg: &Leg| (0..leg.radices.len() - 1).map(|stage| stage_twiddles(leg, stage)).collect();
        let between = (0..shape.legs.len() - 1).map(|leg| Between::new(shape, leg)).collect();
        Self { shape: shape.clone(), stages: shape.legs.iter().map(stages).collect(), between }
    }

    /// The transform of `x`, with the signs of zeros left open.
    pub fn complex(&self, x: &[Complex<T>]) -> Vec<Complex<T>> {
        assert_eq!(x.len(), self.shape.length);
        self.legs(x, 0)
    }

    /// Channels 0 to h of twice as many real samples.
    pub fn real(&self, x: &[T]) -> Vec<Complex<T>> {
        let pairs: Vec<_> = x.chunks_exact(2).map(|pair| Complex::new(pair[0], pair[1])).collect();
        let (z, h, factors) = (self.complex(&pairs), pairs.len(), Untangling::new(&self.shape));
        (0..=h).map(|k| untangle(z[k % h], z[(h - k) % h], factors.at(k))[0]).collect()
    }

    fn legs(&self, x: &[Complex<T>], leg: usize) -> Vec<Complex<T>> {
        let own = |column: &[Complex<T>]| self.stages(column, leg, 0);
        let Some(between) = self.between.get(leg) else { return own(x) };
        split(x, between.columns, own, |z, k, j| z * between.at(k, j), |row| self.legs(row, leg + 1))
    }

    fn stages(&self, x: &[Complex<T>], leg: usize, stage: usize) -> Vec<Complex<T>> {
        let Some(factors) = self.stages[leg].get(stage) else { return any_butterfly(x) };
        let columns = self.shape.legs[leg].columns(stage);
        let twiddle = |z, k, j| if k == 0 { z } else { z * factors[k * columns + j] };
        split(x, columns, any_butterfly, twiddle, |row| self.stages(row, leg, stage + 1))
    }
}

fn split<Z: Copy>(
    x: &[Z],
    columns: usize,
    down: impl Fn(&[Z]) -> Vec<Z>,
    twiddle: impl Fn(Z, usize, usize) -> Z,
    across: impl Fn(&[Z]) -> Vec<Z>,
) -> Vec<Z> {
    let (mut rows, mut results) = (x.to_vec(), x.to_vec());
    for j in 0..columns {
        let column: Vec<Z> = x[j..].iter().step_by(columns).copied().collect();
        for (k, z) in down(&column).into_iter().enumerate() {
            rows[k * columns + j] = twiddle(z, k, j);
        }
    }
    for (k, row) in rows.chunks_exact(columns).enumerate() {
        for (place, z) in across(row).into_iter().enumerate() {
            results[k + place * (x.len() / columns)] = z;
        }
    }
    results
}

fn any_butterfly<T: Float>(x: &[Complex<T>]) -> Vec<Complex<T>> {
    macro_rules! by_radix {
        ($($radix:literal)*) => {
            match x.len() {
                $($radix => butterfly::<T, $radix>(std::array::from_fn(|at| x[at])).to_vec(),)*
                other => unreachable!("no leg has the radix {other}"),
            }
        };
    }
    by_radix!(1 2 3 4 5 7 8 16 32)
}
