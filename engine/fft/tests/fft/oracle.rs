//! A transform to about 30 digits, which shares nothing with the one under test: numbers are pairs of doubles, roots
//! come from their Taylor series, and a length is split by its least prime, in time.

use std::ops::{Add, Mul, Neg, Sub};

/// The unrounded sum of two doubles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wide(pub f64, pub f64);

#[derive(Clone, Copy, Debug, Default)]
pub struct Exact {
    pub re: Wide,
    pub im: Wide,
}

const TURN: Wide = Wide(std::f64::consts::TAU, 2.4492935982947064e-16);

impl Wide {
    fn sum(a: f64, b: f64) -> Wide {
        let sum = a + b;
        Wide(sum, (a - (sum - (sum - a))) + (b - (sum - a)))
    }

    pub fn over(self, divisor: f64) -> Wide {
        let first = self.0 / divisor;
        Wide::sum(first, ((-first).mul_add(divisor, self.0) + self.1) / divisor)
    }
}

impl Add for Wide {
    type Output = Wide;

    fn add(self, other: Wide) -> Wide {
        let Wide(sum, lost) = Wide::sum(self.0, other.0);
        Wide::sum(sum, lost + (self.1 + other.1))
    }
}

impl Neg for Wide {
    type Output = Wide;

    fn neg(self) -> Wide {
        Wide(-self.0, -self.1)
    }
}

impl Sub for Wide {
    type Output = Wide;

    fn sub(self, other: Wide) -> Wide {
        self.add(-other)
    }
}

impl Mul for Wide {
    type Output = Wide;

    fn mul(self, other: Wide) -> Wide {
        let product = self.0 * other.0;
        Wide::sum(product, self.0.mul_add(other.0, -product) + (self.0 * other.1 + self.1 * other.0))
    }
}

impl Exact {
    pub fn new(re: f64, im: f64) -> Exact {
        Exact { re: Wide(re, 0.0), im: Wide(im, 0.0) }
    }

    fn plus(self, other: Exact) -> Exact {
        Exact { re: self.re + other.re, im: self.im + other.im }
    }

    fn times(self, other: Exact) -> Exact {
        Exact { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
}

/// exp(-2 pi i k / n) for every k, as products from two short tables.
struct Roots {
    n: usize,
    low: Vec<Exact>,
    high: Vec<Exact>,
}

impl Roots {
    const LOW: usize = 4096;

    fn new(n: usize) -> Roots {
        let root = |k: usize| {
            let nearest = if 2 * k > n { k as f64 - n as f64 } else { k as f64 };
            let exponent = Exact { re: Wide::default(), im: -(TURN * Wide(nearest, 0.0)).over(n as f64) };
            (1..50).rev().fold(Exact::new(1.0, 0.0), |rest, power| {
                let Exact { re, im } = rest.times(exponent);
                Exact { re: re.over(power.into()) + Wide(1.0, 0.0), im: im.over(power.into()) }
            })
        };
        Roots {
            n,
            low: (0..n.min(Self::LOW)).map(root).collect(),
            high: (0..n).step_by(Self::LOW).map(root).collect(),
        }
    }

    fn turn(&self, z: Exact, k: usize) -> Exact {
        match k % self.n {
            0 => z,
            k if 2 * k == self.n => Exact { re: -z.re, im: -z.im },
            k if k < Self::LOW => z.times(self.low[k]),
            k => z.times(self.high[k / Self::LOW]).times(self.low[k % Self::LOW]),
        }
    }

    /// Fills `out` with the transform of as many elements of `x`, `stride` apart.
    fn transform(&self, x: &[Exact], stride: usize, out: &mut [Exact]) {
        let Some(prime) = (2..=out.len()).find(|&p| out.len().is_multiple_of(p)) else {
            return out[0] = x[0];
        };
        let (rest, step) = (out.len() / prime, self.n / out.len());
        for (first, part) in out.chunks_mut(rest).enumerate() {
            self.transform(&x[first * stride..], stride * prime, part);
        }
        let mut column = vec![Exact::default(); prime];
        for k in 0..rest {
            for (part, z) in column.iter_mut().enumerate() {
                *z = self.turn(out[part * rest + k], part * k * step);
            }
            for row in 0..prime {
                let terms = (1..prime).map(|part| self.turn(column[part], part * row * rest * step));
                out[row * rest + k] = terms.fold(column[0], Exact::plus);
            }
        }
    }
}

/// The forward transform of a grid, over all its axes.
pub fn transform(shape: &[usize], mut x: Vec<Exact>) -> Vec<Exact> {
    for (axis, &n) in shape.iter().enumerate() {
        let (roots, inner) = (Roots::new(n), shape[axis + 1..].iter().product::<usize>());
        let mut line = vec![Exact::default(); n];
        for first in (0..x.len() / n).map(|at| at / inner * n * inner + at % inner) {
            roots.transform(&x[first..], inner, &mut line);
            line.iter().enumerate().for_each(|(k, &z)| x[first + k * inner] = z);
        }
    }
    x
}

#[test]
fn the_oracle_agrees_with_mpmath() {
    // Length, channel, and its two parts, from sums with 60 digits.
    let known = [
        (16, 3, [-31.782358556081572, 9.644508457017099e-16], [24.304667463404613, 5.168858008830544e-16]),
        (77, 76, [-4.466781193486319, 8.588309656069362e-17], [6.262499163626983, 3.906849437464769e-16]),
        (97, 40, [47.04314647861143, -6.28546999444428e-16], [-6.9567086369818, -1.4214732348145088e-17]),
        (
            360,
            181,
            [-1.7566959801900903, -8.506744111945745e-17],
            [-11.986751307833206, -2.0896678460308792e-16],
        ),
        (
            4096,
            1365,
            [14.672982292068829, -6.960624405725419e-16],
            [-21.176461642520074, -4.34959982895051e-16],
        ),
        (
            10010,
            7777,
            [12.897995981033132, -8.360850704730415e-16],
            [-41.048486941871595, 3.2883218179850984e-15],
        ),
    ];
    for (n, k, re, im) in known {
        let x = (0..n).map(|j| Exact::new((j * j % 17) as f64 - 8.0, (j * 7 % 13) as f64 - 6.0));
        let found = transform(&[n], x.collect())[k];
        let errors = [found.re - Wide(re[0], re[1]), found.im - Wide(im[0], im[1])];
        assert!(errors.iter().all(|error| error.0.abs() < 1e-27), "{k} of {n}: {errors:?}");
    }
}
