//! The time that each leg took goes in; the length of the next comes out.
//!
//! A signal is answered between legs, so they must be short; sweeps are blocked in time only within a leg, so they
//! must be long. No length changes a bit of the result.

use std::time::Instant;

/// A leg lasts between half of this many seconds and all of it.
const AIM: f64 = 0.2;
/// Slow sweeps still go in legs of this many, while such a leg lasts under `PATIENCE` seconds.
const BLOCK: u64 = 8;
const PATIENCE: f64 = 1.0;
/// The most that one leg exceeds the last, since a short one is badly timed.
const GROWTH: u64 = 64;

/// The lengths of the legs of a loop that must answer signals.
pub struct Pace {
    /// The sweeps between tests.
    every: u64,
    length: u64,
    began: Option<(u64, Instant)>,
}

impl Pace {
    /// For a loop with so many sweeps between tests.
    pub fn new(every: u64) -> Pace {
        Pace { every, length: 1, began: None }
    }

    /// The sweeps of the next leg. It ends on a round count, so that it cuts no block and no run between two tests.
    pub fn next(&self, count: u64) -> u64 {
        let unit =
            if self.length < self.every { self.length } else { self.length - self.length % self.every };
        unit - count % unit
    }

    /// A leg starts at this count.
    pub fn begin(&mut self, count: u64) {
        self.began = Some((count, Instant::now()));
    }

    /// It has ended at this one.
    pub fn end(&mut self, count: u64) {
        if let Some((first, time)) = self.began.take().filter(|(first, _)| count > *first) {
            self.learn(time.elapsed().as_secs_f64() / (count - first) as f64);
        }
    }

    fn learn(&mut self, seconds_per_sweep: f64) {
        let within = |seconds: f64| (seconds / seconds_per_sweep) as u64;
        let length = within(AIM).max(within(PATIENCE).min(BLOCK));
        self.length = 1 << length.clamp(1, self.length.saturating_mul(GROWTH)).ilog2();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn legs_are_short_in_time_and_round_in_sweeps() {
        let settled = |every, seconds_per_sweep| {
            let mut pace = Pace::new(every);
            (0..5).for_each(|_| pace.learn(seconds_per_sweep));
            [0, 3].map(|count| pace.next(count))
        };
        assert_eq!(settled(1, 1e-6), [131_072, 131_069]);
        assert_eq!(settled(10, 1e-3), [120, 117]);
        assert_eq!(settled(1000, 1e-3), [128, 125]);
        assert_eq!(settled(16, 0.1), [8, 5]);
        assert_eq!(settled(16, 5.0), [1, 1]);
    }
}
