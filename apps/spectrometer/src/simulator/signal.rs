//! What a simulated receiver sees goes in; any stretch of its voltages comes out.

use super::noise::{normal, random};
use isofold::{Error, Result};
use isofold_maths::Real;
use std::f64::consts::TAU;

/// The real numbers that share one exact phase of the tone.
pub(super) const TILE: usize = 1024;

/// What a [`Simulator`](crate::Simulator) records, in steps of the digitiser. Start from the default, and set fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Signal {
    /// Chooses the noise and the losses. 1 by default.
    pub seed: u64,
    /// The standard deviation of each real number's Gaussian noise while the diode is off. 20 by default.
    pub noise: f64,
    /// The variance that the diode adds, as a share of that noise's: Tcal / Tsys. 0.1 by default.
    pub diode: f64,
    /// The samples between switches of the diode, which starts off. A heap takes the state of its first sample, and
    /// a plain recording has no diode. 2^24 by default.
    pub half_period: u64,
    /// The amplitude of a steady tone. 0 by default.
    pub tone: f64,
    /// Its cycles a sample, so channel k is at k / N. 1/8 by default.
    pub frequency: f64,
    /// The radians by which it lags in polarisation 1. 0 by default.
    pub lag: f64,
    /// What the digitiser adds to each real number. 0 by default.
    pub offset: f64,
    /// The chance that a heap is lost. 0 by default.
    pub loss: f64,
}

impl Default for Signal {
    fn default() -> Signal {
        Signal {
            seed: 1,
            noise: 20.0,
            diode: 0.1,
            half_period: 1 << 24,
            tone: 0.0,
            frequency: 0.125,
            lag: 0.0,
            offset: 0.0,
            loss: 0.0,
        }
    }
}

pub(super) struct Receiver {
    pub signal: Signal,
    parts: usize,
    /// The tone's turn from one sample to the next, in units of 2^-64.
    turn: u64,
    /// The tone over a tile that starts at phase 0, and the same a quarter of a turn ahead.
    tables: [Vec<f32>; 2],
}

impl Receiver {
    pub fn new(signal: &Signal, complex: bool) -> Result<Receiver> {
        let ranges = [
            ("noise", signal.noise, 0.0, 1e12),
            ("diode", signal.diode, 0.0, 1e12),
            ("tone", signal.tone, 0.0, 1e12),
            ("frequency", signal.frequency, -1.0, 1.0),
            ("lag", signal.lag, -1e6, 1e6),
            ("offset", signal.offset, -1e12, 1e12),
            ("loss", signal.loss, 0.0, 1.0),
        ];
        if let Some((name, value, low, high)) =
            ranges.iter().find(|(_, x, low, high)| !(low..=high).contains(&x))
        {
            return Err(Error::input(format!(
                "the signal's {name} is {value}, but must be from {low} to {high}"
            )));
        }
        if signal.half_period == 0 {
            return Err(Error::input("the diode's half period is 0, but must be at least 1 sample"));
        }
        let (parts, turn) =
            (1 + usize::from(complex), (signal.frequency * (1u128 << 64) as f64) as i128 as u64);
        let table = |ahead: f64| {
            let angle =
                |at: usize| angle(turn, (at / parts) as u64) + (ahead - (at % parts) as f64) * TAU / 4.0;
            (0..TILE).map(|at| (signal.tone * Real::cos(angle(at))) as f32).collect()
        };
        Ok(Receiver { signal: *signal, parts, turn, tables: [0.0, 1.0].map(table) })
    }

    pub fn is_lost(&self, heap: u64) -> bool {
        ((random(random(self.signal.seed, 2), heap) >> 11) as f64) < self.signal.loss * (1u64 << 53) as f64
    }

    /// So many of one polarisation's real numbers, from `first` on. They lie in one tile.
    pub fn voltages<'a>(
        &self,
        polarisation: usize,
        diode: bool,
        (first, count): (u64, usize),
        tile: &'a mut [f32; TILE],
    ) -> &'a mut [f32] {
        let Signal { seed, noise, lag, offset, .. } = self.signal;
        let start = (first % TILE as u64) as usize;
        let pairs = &mut tile.as_chunks_mut().0[start / 2..(start + count).div_ceil(2)];
        normal(random(seed, polarisation as u64), first / 2, pairs);
        let sigma = (noise * (1.0 + self.signal.diode * f64::from(u8::from(diode))).sqrt()) as f32;
        let phase = angle(self.turn, (first - start as u64) / self.parts as u64) - lag * polarisation as f64;
        let (sin, cos) = Real::sin_cos(phase);
        let (sin, cos, offset, voltages) =
            (sin as f32, cos as f32, offset as f32, &mut tile[start..][..count]);
        for ((value, own), ahead) in
            voltages.iter_mut().zip(&self.tables[0][start..]).zip(&self.tables[1][start..])
        {
            *value = sigma * *value + (cos * own + sin * ahead + offset);
        }
        voltages
    }
}

fn angle(turn: u64, sample: u64) -> f64 {
    turn.wrapping_mul(sample) as i64 as f64 * (TAU / (1u128 << 64) as f64)
}
