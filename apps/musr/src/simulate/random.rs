//! A seed goes in; Poisson and Gaussian draws come out, the same on every machine.

use isofold::Real;
use std::f64::consts::TAU;

/// The largest mean of a Poisson draw. Its counts fit 32 bits.
pub(super) const MAX_MEAN: f64 = 1e9;

/// From this mean on, rejection is both valid and faster than inversion.
const REJECTION: f64 = 10.0;

/// SplitMix64. It is spelled out here because a seed's counts must never change with a dependency.
pub(super) struct Random(u64);

impl Random {
    /// One of a seed's unrelated streams.
    pub(super) fn new(seed: u64, stream: u64) -> Random {
        Random(Random(Random(seed).word() ^ stream).word())
    }

    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    /// Strictly between 0 and 1.
    fn uniform(&mut self) -> f64 {
        ((self.word() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// A draw of mean 0 and width 1.
    pub(super) fn gaussian(&mut self) -> f64 {
        (-2.0 * Real::log(self.uniform())).sqrt() * Real::cos(TAU * self.uniform())
    }

    /// A draw from the exact distribution, for a mean from 0 to [`MAX_MEAN`].
    pub(super) fn poisson(&mut self, mean: f64) -> u32 {
        match mean {
            ..=0.0 => 0,
            ..REJECTION => self.by_inversion(mean),
            _ => self.by_rejection(mean),
        }
    }

    fn by_inversion(&mut self, mean: f64) -> u32 {
        let (mut left, mut chance, mut count) = (self.uniform(), Real::exp(-mean), 0);
        // The chances add up to 1 only within rounding.
        while left > chance && chance > f64::EPSILON * f64::EPSILON {
            left -= chance;
            count += 1;
            chance *= mean / f64::from(count);
        }
        count
    }

    /// Hörmann's transformed rejection with a squeeze (PTRS).
    fn by_rejection(&mut self, mean: f64) -> u32 {
        let b = 0.931 + 2.53 * mean.sqrt();
        let a = 0.02483 * b - 0.059;
        let squeeze = 0.9277 - 3.6224 / (b - 2.0);
        loop {
            let (u, v) = (self.uniform() - 0.5, self.uniform());
            let edge = 0.5 - u.abs();
            let count = ((2.0 * a / edge + b) * u + mean + 0.43).floor();
            if edge >= 0.07 && v <= squeeze {
                return count as u32;
            }
            let hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
            if count >= 0.0 && Real::log(v * hat) <= log_chance(count, mean) {
                return count as u32;
            }
        }
    }
}

/// The logarithm of the chance of a count, in a form whose large terms cancel before they are rounded.
fn log_chance(count: f64, mean: f64) -> f64 {
    if count < 20.0 {
        let factorial: f64 = (1..=count as u32).map(f64::from).product();
        return count * Real::log(mean) - mean - Real::log(factorial);
    }
    let (excess, r) = (count - mean, 1.0 / (count * count));
    let stirling = (1.0 / 12.0 - r * (1.0 / 360.0 - r * (1.0 / 1260.0 - r / 1680.0))) / count;
    excess - count * Real::log1p(excess / mean) - 0.5 * Real::log(TAU * count) - stirling
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRAWS: usize = 200_000;

    /// The chances of the counts from `first` on, from the ratio of neighbours alone.
    fn chances(mean: f64, first: u32, len: u32) -> Vec<f64> {
        let step = |chance: &mut f64, count: u32| {
            Some(std::mem::replace(chance, *chance * mean / f64::from(count + 1)))
        };
        let relative: Vec<f64> = (first..first + len).scan(1.0, step).collect();
        let total: f64 = relative.iter().sum();
        relative.iter().map(|chance| chance / total).collect()
    }

    #[test]
    fn counts_follow_the_poisson_distribution() {
        for mean in [0.01, 0.7, 3.0, 9.99, 10.0, 14.5, 33.3, 1e3, 1e6, MAX_MEAN] {
            let reach = 8.0 * mean.sqrt() + 12.0;
            let first = (mean - reach).max(0.0) as u32;
            let chances = chances(mean, first, 2 * reach as u32);
            let (mut random, mut seen) = (Random::new(1, mean.to_bits()), vec![0.0; chances.len()]);
            (0..DRAWS).for_each(|_| seen[(random.poisson(mean) - first) as usize] += 1.0);

            let (mut cells, mut chi_square, mut expected, mut found) = (0.0f64, 0.0, 0.0, 0.0);
            for (chance, seen) in chances.iter().zip(seen) {
                (expected, found) = (expected + chance * DRAWS as f64, found + seen);
                if expected > 1000.0 {
                    chi_square += (found - expected) * (found - expected) / expected;
                    (cells, expected, found) = (cells + 1.0, 0.0, 0.0);
                }
            }
            assert!(chi_square < cells + 4.0 * (2.0 * cells).sqrt(), "mean {mean}: {chi_square} for {cells}");
        }
        assert_eq!(Random::new(1, 0).poisson(0.0), 0);
    }

    #[test]
    fn the_log_of_a_chance_keeps_its_digits_at_any_mean() {
        for (mean, first, len) in [(10.0, 0, 80), (1e9, 999_700_000, 600_000)] {
            for (count, chance) in (first..).zip(chances(mean, first, len)).step_by(len as usize / 80) {
                let error = log_chance(count.into(), mean) - Real::log(chance);
                assert!(error.abs() < 1e-9, "{count} of {mean}: {error}");
            }
        }
    }

    #[test]
    fn gaussian_draws_have_the_moments_of_one() {
        let mut random = Random::new(2, 0);
        let draws: Vec<f64> = (0..DRAWS).map(|_| random.gaussian()).collect();
        for (power, moment, tolerance) in [(1, 0.0, 0.01), (2, 1.0, 0.015), (4, 3.0, 0.1)] {
            let mean = draws.iter().map(|&x| Real::powi(x, power)).sum::<f64>() / DRAWS as f64;
            assert!((mean - moment).abs() < tolerance, "moment {power} is {mean}");
        }
    }
}
