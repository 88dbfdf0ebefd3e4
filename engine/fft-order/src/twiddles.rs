//! A shape goes in; its twiddle factors come out. Long transforms take each as a product of two from short tables.

use crate::{Complex, Float, Leg, Shape};
use isofold_maths::Real;
use std::f64::consts::FRAC_PI_4;

/// exp(-2 pi i k / n). It is exactly symmetric about the axes and the diagonals.
pub fn root<T: Float>(k: i64, n: usize) -> Complex<T> {
    let (eighths, n) = (8 * k.rem_euclid(n as i64), n as i64);
    let (octant, rest) = (eighths / n, eighths % n);
    let within = if octant % 2 == 0 { rest } else { n - rest };
    let (sin, cos) = Real::sin_cos(FRAC_PI_4 * (within as f64 / n as f64));
    let (sin, cos) = (T::nearest(if within == n { cos } else { sin }), T::nearest(cos));
    let (cos, sin) = if matches!(octant, 1 | 2 | 5 | 6) { (sin, cos) } else { (cos, sin) };
    Complex::new(if (2..6).contains(&octant) { -cos } else { cos }, if octant < 4 { -sin } else { sin })
}

/// The factors that follow a stage of a leg: for output k of the butterfly in column j, element `k * columns + j`.
///
/// Output 0 is not multiplied, and neither is any output of a leg's last stage. Column 0 is.
pub fn stage_twiddles<T: Float>(leg: &Leg, stage: usize) -> Vec<Complex<T>> {
    let (radix, columns) = (leg.radices[stage], leg.columns(stage));
    table(radix, 1, columns, radix * columns)
}

fn table<T: Float>(rows: usize, step: usize, columns: usize, n: usize) -> Vec<Complex<T>> {
    (0..rows * columns).map(|at| root((at / columns * step * (at % columns)) as i64, n)).collect()
}

/// The factors that follow a leg other than the last. Every output is multiplied.
#[derive(Clone, Debug)]
pub struct Between<T> {
    /// [`Leg::cut`].
    pub cut: usize,
    /// [`Shape::columns`].
    pub columns: usize,
    /// A row of `columns` for each `k % cut`.
    pub low: Vec<Complex<T>>,
    /// A row of `columns` for each `k / cut`.
    pub high: Vec<Complex<T>>,
}

impl<T: Float> Between<T> {
    /// Those after this leg.
    pub fn new(shape: &Shape, leg: usize) -> Self {
        let (length, cut, columns) = (shape.legs[leg].length, shape.legs[leg].cut(), shape.columns(leg));
        let n = length * columns;
        Self { cut, columns, low: table(cut, 1, columns, n), high: table(length / cut, cut, columns, n) }
    }

    /// The factor for output `k` of the leg in column `j`.
    pub fn at(&self, k: usize, j: usize) -> Complex<T> {
        self.low[k % self.cut * self.columns + j] * self.high[k / self.cut * self.columns + j]
    }
}

/// The factors -i/2 exp(-2 pi i k / 2h) that turn a complex transform of length h into a real one of 2 h.
///
/// Channel k lies in row `k % rows`, at place `k / rows` of the last leg. Angles are counted from the middle
/// of each table, so that channel h - k gets exactly the conjugate, and a device may take either of a pair first.
#[derive(Clone, Debug)]
pub struct Untangling<T> {
    /// One for each row. That of row 0 is not used.
    pub rows: Vec<Complex<T>>,
    /// One for each place.
    pub places: Vec<Complex<T>>,
    /// The whole factor for each place of row 0, and for channel h.
    pub first_row: Vec<Complex<T>>,
}

impl<T: Float> Untangling<T> {
    /// Those for twice the length of `half`.
    pub fn new(half: &Shape) -> Self {
        let places = half.legs[half.legs.len() - 1].length as i64;
        let (rows, n) = (half.length as i64 / places, 4 * half.length);
        let halved = |k: i64| root::<T>(rows * k, n).scaled(T::nearest(-0.5));
        Self {
            rows: (0..rows).map(|row| root(2 * row - rows, n)).collect(),
            places: (0..places).map(|place| halved(2 * place - places + 1)).collect(),
            first_row: (0..=places).map(|place| halved(2 * place - places)).collect(),
        }
    }

    /// The factor of channel `k`, from 0 to h.
    pub fn at(&self, k: usize) -> Complex<T> {
        match (k % self.rows.len(), k / self.rows.len()) {
            (0, place) => self.first_row[place],
            (row, place) => self.rows[row] * self.places[place],
        }
    }
}
