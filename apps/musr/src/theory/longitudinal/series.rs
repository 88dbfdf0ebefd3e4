//! Products of power series in N log N steps. Coefficients go in and come out, from the lowest power up.

use isofold::Device;
use isofold_fft::{Complex, Plan};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// Up to this many coefficients are multiplied term by term.
const FEW: usize = 64;

type Plans = (Plan<f64, Complex<f64>>, Plan<Complex<f64>, f64>);

/// Multiplies series by one factor of `n` coefficients, which is transformed once.
#[derive(Default)]
pub struct Multiplier {
    n: usize,
    /// The factor if it is short, and else its transform with the plans.
    terms: Vec<f64>,
    factor: Vec<Complex<f64>>,
    plans: Option<Plans>,
    /// Room for a padded series, and for its transform.
    padded: Vec<f64>,
    spectrum: Vec<Complex<f64>>,
}

impl Multiplier {
    /// Chooses the factor.
    pub fn by(&mut self, factor: &[f64]) {
        self.n = factor.len();
        if self.n <= FEW {
            (self.terms, self.plans) = (factor.to_vec(), None);
            return;
        }
        // 5, 6, 7 or 8 times a power of two. Products wrap round at 2 n or later, which spoils none that is used.
        let length = (2 * self.n).next_multiple_of(self.n.next_power_of_two() / 4);
        let plans = self.plans.insert(plans(length));
        self.padded.resize(length, 0.0);
        self.factor.resize(length / 2 + 1, Complex::default());
        self.spectrum.resize(length / 2 + 1, Complex::default());
        transform(plans, factor, &mut self.padded, &mut self.factor);
    }

    /// The first `n` coefficients of the product with a series of at most `n`.
    pub fn product(&mut self, series: &[f64]) -> &[f64] {
        self.coefficients(Some(series), 0)
    }

    /// Coefficients `n` to `2n - 1` of the product with a series of at most `2n`.
    pub fn middle(&mut self, series: &[f64]) -> &[f64] {
        self.coefficients(Some(series), self.n)
    }

    /// The first `n` coefficients of the factor's square.
    pub fn square(&mut self) -> &[f64] {
        self.coefficients(None, 0)
    }

    fn coefficients(&mut self, series: Option<&[f64]>, first: usize) -> &[f64] {
        let Some(plans) = &self.plans else {
            self.padded.clear();
            self.padded.resize(self.n, 0.0);
            for (power, term) in self.terms.iter().enumerate() {
                let others = series.unwrap_or(&self.terms).iter().skip(first.saturating_sub(power));
                let sums = self.padded[power.saturating_sub(first)..].iter_mut();
                sums.zip(others).for_each(|(sum, other)| *sum += term * other);
            }
            return &self.padded;
        };
        match series {
            Some(series) => transform(plans, series, &mut self.padded, &mut self.spectrum),
            None => self.spectrum.copy_from_slice(&self.factor),
        }
        for (z, w) in self.spectrum.iter_mut().zip(&self.factor) {
            // A fused product would be a call here, outside the engine's vector code.
            *z = Complex::new(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re);
        }
        plans.1.run(&self.spectrum, &mut self.padded).expect("room of the plan's length");
        &self.padded[first..first + self.n]
    }
}

fn transform(plans: &Plans, series: &[f64], padded: &mut [f64], spectrum: &mut [Complex<f64>]) {
    padded[..series.len()].copy_from_slice(series);
    padded[series.len()..].fill(0.0);
    plans.0.run(padded, spectrum).expect("room of the plan's length");
}

/// They are kept, since each step of a fit needs the same few.
fn plans(length: usize) -> Plans {
    static PLANS: Mutex<BTreeMap<usize, Plans>> = Mutex::new(BTreeMap::new());
    let make = || -> isofold::Result<Plans> {
        let host = Device::open("cpu")?.with_threads(1);
        Ok((Plan::rfft(&host, &[length])?, Plan::irfft(&host, &[length])?))
    };
    let mut plans = PLANS.lock().unwrap_or_else(PoisonError::into_inner);
    plans.entry(length).or_insert_with(|| make().expect("a table's length, on the processor")).clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_equal_the_sums_of_their_terms() {
        let (mut random, mut multiplier) = (fastrand::Rng::with_seed(1), Multiplier::default());
        for n in (1..=9).chain([64, 65, 90, 100, 128, 1024, 300, 33]) {
            let [a, b] = [2 * n, n].map(|len| (0..len).map(|_| random.f64() - 0.5).collect::<Vec<f64>>());
            let check = |found: &[f64], a: &[f64], first: usize| {
                assert_eq!(found.len(), n);
                for (found, power) in found.iter().zip(first..) {
                    let sum: f64 = (0..n.min(power + 1)).map(|j| b[j] * a[power - j]).sum();
                    assert!((found - sum).abs() < 1e-13, "power {power} of {n}: {found} for {sum}");
                }
            };
            multiplier.by(&b);
            check(multiplier.product(&a[..n]), &a, 0);
            check(multiplier.middle(&a), &a, n);
            check(multiplier.square(), &b, 0);
        }
    }
}
