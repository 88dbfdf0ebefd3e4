//! Products of power series in N log N steps. Coefficients go in and come out, from the lowest power up.
//!
//! A product is taken modulo `zⁿ - i`, where `n` real coefficients have their low half as the real parts and their
//! high half as the imaginary ones. A Fourier transform splits `z²ᵐ - r²` into `zᵐ - r` and `zᵐ + r` until the parts
//! are tiny. The order of operations is fixed, so the bits are the same on every machine.

use isofold::Real;
use std::f64::consts::PI;

type Complex = [f64; 2];

/// Parts of this length are multiplied term by term.
const SMALLEST: usize = 4;

/// The node whose modulus is `zⁿ - i`.
const TOP: usize = 2;

/// Multiplies series, and keeps the roots of unity that it has needed.
pub struct Multiplier {
    /// Node `k` has the modulus `zⁿ - roots[k]²`, and splits into the nodes `2k` and `2k + 1`.
    roots: Vec<Complex>,
}

impl Default for Multiplier {
    fn default() -> Self {
        Multiplier { roots: vec![[1.0, 0.0], [0.0, 1.0]] }
    }
}

impl Multiplier {
    /// The first `n` coefficients of the product of two series with `n` each.
    pub fn product(&mut self, a: &[f64], b: &[f64]) -> Vec<f64> {
        self.wrapped(a, b, 0)
    }

    /// Coefficients `n` to `2n - 1` of the product, where `b` has a power of two, `n`, and `a` at most `2n`.
    pub fn middle(&mut self, a: &[f64], b: &[f64]) -> Vec<f64> {
        self.wrapped(a, b, 1)
    }

    fn wrapped(&mut self, a: &[f64], b: &[f64], half: usize) -> Vec<f64> {
        let (count, n) = (b.len(), b.len().next_power_of_two());
        while self.roots.len() < (2 * n).div_ceil(SMALLEST).max(TOP + 1) * 2 {
            let (sin, cos) = Real::sin_cos(PI / (2 * self.roots.len()) as f64);
            let turned: Vec<Complex> = self.roots.iter().map(|&root| times(root, [cos, sin])).collect();
            self.roots.extend(turned);
        }
        let [mut a, mut b] = [a, b].map(|series| {
            let at = |power: usize| series.get(power).copied().unwrap_or(0.0);
            (0..n).map(|power| [at(power), at(power + n)]).collect::<Vec<Complex>>()
        });
        self.multiply(&mut a, &mut b, TOP);
        let scale = n.min(SMALLEST) as f64 / n as f64;
        a[..count].iter().map(|coefficient| coefficient[half] * scale).collect()
    }

    /// Leaves the product modulo the node's modulus in `a`, doubled for each split. Spoils `b`.
    fn multiply(&self, a: &mut [Complex], b: &mut [Complex], node: usize) {
        let root = self.roots[node];
        match a.len() {
            1 => a[0] = times(a[0], b[0]),
            2 => term_by_term::<2>(a, b, times(root, root)),
            SMALLEST => term_by_term::<SMALLEST>(a, b, times(root, root)),
            n => {
                let (a_low, a_high) = split(a, n / 2, root);
                let (b_low, b_high) = split(b, n / 2, root);
                self.multiply(a_low, b_low, 2 * node);
                self.multiply(a_high, b_high, 2 * node + 1);
                for (low, high) in a_low.iter_mut().zip(a_high) {
                    (*low, *high) = (plus(*low, *high), times(minus(*low, *high), [root[0], -root[1]]));
                }
            }
        }
    }
}

/// The remainders by `z^half - root` and `z^half + root`, in place.
fn split(series: &mut [Complex], half: usize, root: Complex) -> (&mut [Complex], &mut [Complex]) {
    let (lows, highs) = series.split_at_mut(half);
    for (low, high) in lows.iter_mut().zip(highs.iter_mut()) {
        let turned = times(*high, root);
        (*low, *high) = (plus(*low, turned), minus(*low, turned));
    }
    (lows, highs)
}

/// The product modulo `z^N - wrap`, in `a`.
fn term_by_term<const N: usize>(a: &mut [Complex], b: &[Complex], wrap: Complex) {
    let (a, b) = (&mut a[..N], &b[..N]);
    let mut halves = [[[0.0; 2]; N]; 2];
    for i in 0..N {
        for j in 0..N {
            let sum = &mut halves[(i + j) / N][(i + j) % N];
            *sum = plus(*sum, times(a[i], b[j]));
        }
    }
    for (i, coefficient) in a.iter_mut().enumerate() {
        *coefficient = plus(halves[0][i], times(halves[1][i], wrap));
    }
}

fn plus([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a + c, b + d]
}

fn minus([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a - c, b - d]
}

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_equal_the_sums_of_their_terms() {
        let (mut random, mut multiplier) = (fastrand::Rng::with_seed(1), Multiplier::default());
        for n in (1..=33).chain([64, 300, 1024]) {
            let [a, b] = [2 * n - 1, n].map(|len| (0..len).map(|_| random.f64() - 0.5).collect::<Vec<f64>>());
            let check = |found: Vec<f64>, first: usize| {
                assert_eq!(found.len(), n);
                for (found, power) in found.into_iter().zip(first..) {
                    let sum: f64 =
                        (0..n.min(power + 1)).map(|j| b[j] * a.get(power - j).unwrap_or(&0.0)).sum();
                    assert!((found - sum).abs() < 1e-13, "power {power} of {n}: {found} for {sum}");
                }
            };
            check(multiplier.product(&a[..n], &b), 0);
            if n.is_power_of_two() {
                check(multiplier.middle(&a, &b), n);
            }
        }
    }
}
