//! Dual numbers: arithmetic that carries derivatives along on the host. A value never depends on its slopes.

use isofold::Arith;
use std::array;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A value, and its derivatives by `N` variables.
#[derive(Clone, Copy)]
pub struct Dual<const N: usize> {
    pub value: f64,
    pub slopes: [f64; N],
}

impl<const N: usize> Dual<N> {
    pub fn constant(value: f64) -> Self {
        Dual { value, slopes: [0.0; N] }
    }

    /// The variable with this number, which is a constant from `N` up.
    pub fn variable(value: f64, number: usize) -> Self {
        Dual { value, slopes: array::from_fn(|k| f64::from(k == number)) }
    }

    /// A function of this number, given its value and derivative here.
    pub fn chain(self, value: f64, derivative: f64) -> Self {
        Dual { value, slopes: array::from_fn(|k| self.slopes[k] * derivative) }
    }

    fn join(self, other: Self, value: f64, slope: impl Fn(f64, f64) -> f64) -> Self {
        Dual { value, slopes: array::from_fn(|k| slope(self.slopes[k], other.slopes[k])) }
    }
}

impl<const N: usize> Add for Dual<N> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.join(other, self.value + other.value, |a, b| a + b)
    }
}

impl<const N: usize> Sub for Dual<N> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.join(other, self.value - other.value, |a, b| a - b)
    }
}

impl<const N: usize> Mul for Dual<N> {
    type Output = Self;
    #[expect(clippy::suspicious_arithmetic_impl, reason = "the product rule")]
    fn mul(self, other: Self) -> Self {
        self.join(other, self.value * other.value, |a, b| a * other.value + self.value * b)
    }
}

impl<const N: usize> Mul<f64> for Dual<N> {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        self.chain(self.value * factor, factor)
    }
}

impl<const N: usize> Div for Dual<N> {
    type Output = Self;
    #[expect(clippy::suspicious_arithmetic_impl, reason = "the quotient rule")]
    fn div(self, other: Self) -> Self {
        let quotient = self.value / other.value;
        self.join(other, quotient, |a, b| (a - quotient * b) / other.value)
    }
}

impl<const N: usize> Neg for Dual<N> {
    type Output = Self;
    fn neg(self) -> Self {
        self.chain(-self.value, -1.0)
    }
}

impl<const N: usize> Arith for Dual<N> {
    type Mask = bool;

    fn lit(self, value: f64) -> Self {
        Dual::constant(value)
    }
    fn fma(self, a: Self, b: Self) -> Self {
        Dual { value: self.value.mul_add(a.value, b.value), ..self * a + b }
    }
    fn sqrt(self) -> Self {
        self.chain(self.value.sqrt(), 0.5 / self.value.sqrt())
    }
    fn abs(self) -> Self {
        self.chain(self.value.abs(), self.value.signum())
    }
    fn floor(self) -> Self {
        Dual::constant(self.value.floor())
    }
    fn rint(self) -> Self {
        Dual::constant(self.value.round_ties_even())
    }
    fn less(self, other: Self) -> bool {
        self.value < other.value
    }
    fn less_equal(self, other: Self) -> bool {
        self.value <= other.value
    }
    fn equal(self, other: Self) -> bool {
        self.value == other.value
    }
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
}
