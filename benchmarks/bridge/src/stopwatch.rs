//! A loop's hooks go round two legs; the time of the second comes out.

use isofold::{Hooks, Iteration, Result};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// Times the sweeps that follow a lead, during which the state has come to lie where the device wants it.
pub struct Stopwatch {
    lead: u64,
    started: Option<Instant>,
    pub elapsed: Duration,
}

impl Stopwatch {
    pub fn after_sweep(lead: u64) -> Stopwatch {
        Stopwatch { lead, started: None, elapsed: Duration::ZERO }
    }
}

impl Hooks for Stopwatch {
    fn interval(&mut self, count: u64) -> u64 {
        if count < self.lead { self.lead - count } else { u64::MAX }
    }

    fn before(&mut self, iteration: &mut Iteration) -> Result<()> {
        if iteration.count() == self.lead {
            self.started = Some(Instant::now());
        }
        Ok(())
    }

    fn after(&mut self, _: &mut Iteration) -> Result<ControlFlow<()>> {
        self.elapsed = self.started.map_or(Duration::ZERO, |start| start.elapsed());
        Ok(ControlFlow::Continue(()))
    }
}
