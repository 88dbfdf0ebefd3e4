//! Vectors and symmetric matrices in three dimensions. Each product that is added to something is fused with it.

use super::Quad;
use isofold_maths::Arith;
use std::ops::{Add, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug)]
pub struct Triple<T>(pub [T; 3]);

/// The diagonal, and the elements xy, xz and yz.
#[derive(Clone, Copy, Debug)]
pub struct Symmetric<T>(pub Triple<T>, pub Triple<T>);

/// The triple whose element `$i` is `$element`.
macro_rules! each {
    ($i:ident => $element:expr) => {
        $crate::terms::vector::Triple([each!(@ $i 0 $element), each!(@ $i 1 $element), each!(@ $i 2 $element)])
    };
    (@ $i:ident $value:literal $element:expr) => {{
        let $i: usize = $value;
        $element
    }};
}
pub(crate) use each;

impl<T: Arith> Triple<T> {
    /// The first three of four.
    #[inline(always)]
    pub fn of(quad: Quad<T>) -> Self {
        each!(i => quad[i])
    }

    #[inline(always)]
    pub fn and(self, fourth: T) -> Quad<T> {
        [self.0[0], self.0[1], self.0[2], fourth]
    }

    #[inline(always)]
    pub fn quad(self) -> Quad<T> {
        self.and(self.0[0].lit(0.0))
    }

    #[inline(always)]
    pub fn zeros(self) -> Self {
        Triple([self.0[0].lit(0.0); 3])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> T {
        self.0[2].fma(other.0[2], self.0[1].fma(other.0[1], self.0[0] * other.0[0]))
    }

    /// The dot product, added to `rest`.
    #[inline(always)]
    pub fn dot_onto(self, other: Self, rest: T) -> T {
        self.0[2].fma(other.0[2], self.0[1].fma(other.0[1], self.0[0].fma(other.0[0], rest)))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        each!(i => self.0[(i + 1) % 3].fma(other.0[(i + 2) % 3], -(self.0[(i + 2) % 3] * other.0[(i + 1) % 3])))
    }

    /// Itself, plus `other` times `factor`.
    #[inline(always)]
    pub fn plus(self, other: Self, factor: T) -> Self {
        each!(i => other.0[i].fma(factor, self.0[i]))
    }

    #[inline(always)]
    pub fn select(mask: T::Mask, yes: Self, no: Self) -> Self {
        each!(i => T::select(mask, yes.0[i], no.0[i]))
    }

    /// The sum of the elements' sizes.
    #[inline(always)]
    pub fn size(self) -> T {
        self.0[0].abs() + self.0[1].abs() + self.0[2].abs()
    }
}

impl<T: Arith> Add for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        each!(i => self.0[i] + other.0[i])
    }
}

impl<T: Arith> Sub for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        each!(i => self.0[i] - other.0[i])
    }
}

impl<T: Arith> Mul<T> for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        each!(i => self.0[i] * factor)
    }
}

impl<T: Arith> Neg for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        each!(i => -self.0[i])
    }
}

impl<T: Arith> Symmetric<T> {
    #[inline(always)]
    pub fn row(self, i: usize) -> Triple<T> {
        each!(j => if i == j { self.0.0[i] } else { self.1.0[i + j - 1] })
    }

    #[inline(always)]
    pub fn times(self, vector: Triple<T>) -> Triple<T> {
        each!(i => self.row(i).dot(vector))
    }

    /// Its product with `vector`, added to `rest`.
    #[inline(always)]
    pub fn times_onto(self, vector: Triple<T>, rest: Triple<T>) -> Triple<T> {
        each!(i => self.row(i).dot_onto(vector, rest.0[i]))
    }

    /// The sum of the products of all nine elements.
    #[inline(always)]
    pub fn contract(self, other: Self) -> T {
        self.0.dot_onto(other.0, (self.1 + self.1).dot(other.1))
    }

    /// M S Mᵀ, for the matrix M with these rows.
    #[inline(always)]
    pub fn transformed(self, [x, y, z]: [Triple<T>; 3]) -> Self {
        let [of_x, of_y, of_z] = [self.times(x), self.times(y), self.times(z)];
        Symmetric(
            Triple([x.dot(of_x), y.dot(of_y), z.dot(of_z)]),
            Triple([x.dot(of_y), x.dot(of_z), y.dot(of_z)]),
        )
    }

    /// Itself, plus a bᵀ + b aᵀ.
    #[inline(always)]
    pub fn plus_outer(self, a: Triple<T>, b: Triple<T>) -> Self {
        let (twice, places) = (a + a, [(0, 1), (0, 2), (1, 2)]);
        Symmetric(
            each!(i => twice.0[i].fma(b.0[i], self.0.0[i])),
            each!(i => a.0[places[i].0].fma(b.0[places[i].1], a.0[places[i].1].fma(b.0[places[i].0], self.1.0[i]))),
        )
    }

    /// Itself, plus `other` times `factor`.
    #[inline(always)]
    pub fn plus(self, other: Self, factor: T) -> Self {
        Symmetric(self.0.plus(other.0, factor), self.1.plus(other.1, factor))
    }
}

/// The columns of a matrix, from its rows.
#[inline(always)]
pub fn transpose<T: Arith>(rows: [Triple<T>; 3]) -> [Triple<T>; 3] {
    [each!(i => rows[i].0[0]), each!(i => rows[i].0[1]), each!(i => rows[i].0[2])]
}

/// The product of the matrix with these rows and a vector.
#[inline(always)]
pub fn apply<T: Arith>(rows: [Triple<T>; 3], vector: Triple<T>) -> Triple<T> {
    each!(i => rows[i].dot(vector))
}
