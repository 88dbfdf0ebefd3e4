//! Numbers that carry their derivatives, so that a test writes a model's formula once.

use std::ops::{Add, Div, Mul, Neg, Sub};

use isofold_maths::Real;

#[derive(Clone, Copy)]
pub struct Dual {
    pub value: f64,
    pub slopes: [f64; 10],
}

impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, slopes: [0.0; 10] }
    }
}

impl Dual {
    pub fn variable(number: usize, value: f64) -> Self {
        Self { value, slopes: std::array::from_fn(|k| f64::from(k == number)) }
    }

    /// A function of this number, given its value and slope.
    pub fn through(self, value: f64, slope: f64) -> Self {
        Self { value, slopes: self.slopes.map(|own| if own == 0.0 { 0.0 } else { own * slope }) }
    }

    pub fn exp(self) -> Self {
        let value = Real::exp(self.value);
        self.through(value, value)
    }

    pub fn log(self) -> Self {
        self.through(Real::log(self.value), 1.0 / self.value)
    }

    pub fn cos(self) -> Self {
        self.through(Real::cos(self.value), -Real::sin(self.value))
    }

    pub fn sqrt(self) -> Self {
        self.through(self.value.sqrt(), 0.5 / self.value.sqrt())
    }

    pub fn abs(self) -> Self {
        self.through(self.value.abs(), self.value.signum())
    }

    pub fn square(self) -> Self {
        self * self
    }
}

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

/// An operator, from its derivatives by each operand.
macro_rules! operator {
    ($name:ident, $method:ident, |$a:ident, $b:ident| $slopes:expr) => {
        impl<T: Into<Dual>> $name<T> for Dual {
            type Output = Dual;

            fn $method(self, other: T) -> Dual {
                let other: Dual = other.into();
                let ($a, $b) = (self.value, other.value);
                let (left, right) = (self.through(0.0, $slopes.0), other.through(0.0, $slopes.1));
                Dual {
                    value: $a.$method($b),
                    slopes: std::array::from_fn(|k| left.slopes[k].add(right.slopes[k])),
                }
            }
        }
    };
}

operator!(Add, add, |a, b| (1.0, 1.0));
operator!(Sub, sub, |a, b| (1.0, -1.0));
operator!(Mul, mul, |a, b| (b, a));
operator!(Div, div, |a, b| (1.0 / b, -a / (b * b)));
