//! The definition of transforms of any length, in any number of dimensions. A grid in C order goes in and comes out.
//!
//! A forward transform takes the axes from the last to the first, and an inverse one from the first to the last. Only
//! the last axis is ever real.

use super::Smooth;
use crate::{Chirp, Complex, Float, Norm, Shape, Untangling, halved, scale, tangle};

/// NumPy's `fftn`.
pub fn fft<T: Float>(shape: &[usize], norm: Norm, x: &[Complex<T>]) -> Vec<Complex<T>> {
    finished(along(shape, (0..shape.len()).rev(), false, x.to_vec()), scale(norm, false, x.len()))
}

/// NumPy's `ifftn`.
pub fn ifft<T: Float>(shape: &[usize], norm: Norm, x: &[Complex<T>]) -> Vec<Complex<T>> {
    finished(along(shape, 0..shape.len(), true, x.to_vec()), scale(norm, true, x.len()))
}

/// NumPy's `rfftn`.
pub fn rfft<T: Float>(shape: &[usize], norm: Norm, x: &[T]) -> Vec<Complex<T>> {
    let (last, n) = (shape.len() - 1, shape[shape.len() - 1]);
    let lines = if let Some(half) = halved(n) {
        let smooth = Smooth::new(&half);
        x.chunks(n).flat_map(|line| smooth.real(line)).collect()
    } else {
        let whole = Line::new(n);
        let channels = |line: &[T]| {
            let widened: Vec<_> = line.iter().map(|&re| Complex::new(re, T::default())).collect();
            let all = whole.run(&widened, false);
            (0..=n / 2).map(move |k| real_at_ends(all[k], k, n))
        };
        x.chunks(n).flat_map(channels).collect()
    };
    finished(along(&spectral(shape), (0..last).rev(), false, lines), scale(norm, false, x.len()))
}

/// NumPy's `irfftn`. `shape` is that of the result.
pub fn irfft<T: Float>(shape: &[usize], norm: Norm, x: &[Complex<T>]) -> Vec<T> {
    let (last, n) = (shape.len() - 1, shape[shape.len() - 1]);
    let lines = along(&spectral(shape), 0..last, true, x.to_vec());
    let half = halved(n).map(|half| Untangling::new(&half));
    let complex = Line::new(if half.is_some() { n / 2 } else { n });
    let samples = |line: &[Complex<T>]| -> Vec<T> {
        let channel = |k| real_at_ends(line[k], k, n);
        if let Some(factors) = &half {
            let z: Vec<_> =
                (0..n / 2).map(|k| tangle(channel(k), channel(n / 2 - k), factors.at(k))).collect();
            complex.run(&z, true).into_iter().flat_map(|z| [z.re, z.im]).collect()
        } else {
            let z: Vec<_> =
                (0..n).map(|k| if 2 * k > n { channel(n - k).conj() } else { channel(k) }).collect();
            complex.run(&z, true).into_iter().map(|z| z.re).collect()
        }
    };
    let factor: T = scale(norm, true, shape.iter().product());
    lines.chunks(n / 2 + 1).flat_map(samples).map(|x| (x * factor).canonical()).collect()
}

/// Channels 0 and n / 2 of n real samples have no imaginary part.
fn real_at_ends<T: Float>(z: Complex<T>, k: usize, n: usize) -> Complex<T> {
    if k == 0 || 2 * k == n { Complex::new(z.re, T::default()) } else { z }
}

fn spectral(shape: &[usize]) -> Vec<usize> {
    [&shape[..shape.len() - 1], &[shape[shape.len() - 1] / 2 + 1]].concat()
}

fn finished<T: Float>(x: Vec<Complex<T>>, factor: T) -> Vec<Complex<T>> {
    x.into_iter().map(|z| Complex::new((z.re * factor).canonical(), (z.im * factor).canonical())).collect()
}

fn along<T: Float>(
    shape: &[usize],
    axes: impl Iterator<Item = usize>,
    inverse: bool,
    mut x: Vec<Complex<T>>,
) -> Vec<Complex<T>> {
    for axis in axes {
        let (n, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let line = Line::new(n);
        for (block, first) in (0..x.len() / n).map(|at| (at / inner * n * inner, at % inner)) {
            let own: Vec<_> = (0..n).map(|j| x[block + first + j * inner]).collect();
            for (k, z) in line.run(&own, inverse).into_iter().enumerate() {
                x[block + first + k * inner] = z;
            }
        }
    }
    x
}

/// An unscaled complex transform of any length.
struct Line<T> {
    smooth: Smooth<T>,
    chirp: Option<Chirp<T>>,
}

impl<T: Float> Line<T> {
    fn new(length: usize) -> Self {
        if let Some(shape) = Shape::of(length) {
            return Self { smooth: Smooth::new(&shape), chirp: None };
        }
        let chirp = Chirp::new(length, |shape, x| Smooth::new(shape).complex(x));
        Self { smooth: Smooth::new(&chirp.shape), chirp: Some(chirp) }
    }

    fn run(&self, x: &[Complex<T>], inverse: bool) -> Vec<Complex<T>> {
        let swapped = |x: &[Complex<T>]| -> Vec<_> { x.iter().map(|z| z.swapped()).collect() };
        if inverse {
            return swapped(&self.run(&swapped(x), false));
        }
        let Some(Chirp { shape, factors, filter }) = &self.chirp else { return self.smooth.complex(x) };
        let times = |x: &[Complex<T>], table: &[Complex<T>]| -> Vec<_> {
            x.iter().zip(table).map(|(&z, &factor)| z * factor).collect()
        };
        let mut padded = times(x, factors);
        padded.resize(shape.length, Complex::default());
        let spectrum = times(&self.smooth.complex(&padded), filter);
        times(&swapped(&self.smooth.complex(&swapped(&spectrum))), factors)
    }
}
