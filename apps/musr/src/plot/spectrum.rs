//! Values at even times go in; their Fourier transform comes out, with musrfit's window, scale and origin of time.

use crate::Result;
use isofold::{Device, Real};
use isofold_fft::{Complex, Plan};
use isofold_musr_formats::msr::Fourier;
use std::f64::consts::TAU;
use std::ops::Range;

/// Norton and Beer's windows, from none to strong: the coefficients of the powers of 1 - (t / T)².
const WINDOWS: [[f64; 5]; 4] = [
    [1.0, 0.0, 0.0, 0.0, 0.0],
    [0.384093, -0.087577, 0.703484, 0.0, 0.0],
    [0.152442, -0.136176, 0.983734, 0.0, 0.0],
    [0.045335, 0.0, 0.554883, 0.0, 0.399782],
];

/// The sums of y exp(-2 pi i ν t) over the root of the number of points, from ν = 0 to the highest frequency.
pub(super) struct Spectrum {
    /// With time counted from the first point.
    channels: Vec<Complex<f64>>,
    /// The MHz from one channel to the next.
    pub step: f64,
    /// The time of the first point.
    start: f64,
}

impl Spectrum {
    /// There are at least two points. They are padded with zeros to `length`; one that is not finite counts as 0.
    pub fn new(times: &[f64], y: &[f64], settings: &Fourier, length: usize) -> Result<Spectrum> {
        let (count, finite) = (y.len() as f64, || y.iter().map(|&y| if y.is_finite() { y } else { 0.0 }));
        let mean = if settings.dc_corrected { finite().sum::<f64>() / count } else { 0.0 };
        let window = |at: usize| {
            let (share, powers) = (at as f64 / count, WINDOWS[usize::from(settings.apodization)]);
            powers.iter().rev().fold(0.0, |sum, coefficient| sum * (1.0 - share * share) + coefficient)
        };
        let mut samples: Vec<f64> =
            finite().enumerate().map(|(at, y)| (y - mean) * window(at) / count.sqrt()).collect();
        samples.resize(length, 0.0);
        let mut channels = vec![Complex::default(); length / 2 + 1];
        Plan::rfft(&Device::open("cpu")?.with_threads(1), &[length])?.run(&samples, &mut channels)?;
        let interval = (times[times.len() - 1] - times[0]) / (count - 1.0);
        Ok(Spectrum { channels, step: 1.0 / (interval * length as f64), start: times[0] })
    }

    /// The channels from one frequency to another.
    pub fn within(&self, [low, high]: [f64; 2]) -> Range<usize> {
        let channel = |place: f64| (place as usize).min(self.channels.len());
        channel((low / self.step).ceil())..channel((high / self.step).floor() + 1.0)
    }

    /// The highest frequency.
    pub fn highest(&self) -> f64 {
        (self.channels.len() - 1) as f64 * self.step
    }

    /// A channel, with time counted from 0 and a phase of so many radians taken out.
    pub fn at(&self, channel: usize, phase: f64) -> Complex<f64> {
        let (sin, cos) = Real::sin_cos(TAU * (channel as f64 * self.step * self.start) + phase);
        self.channels[channel] * Complex::new(cos, -sin)
    }

    /// The mean phase between two frequencies. Strong lines count most, and the two wings of each cancel.
    pub fn phase(&self, range: [f64; 2]) -> f64 {
        let weighted =
            self.within(range).map(|at| self.at(at, 0.0)).map(|z| z.scaled(z.re * z.re + z.im * z.im));
        let sum = weighted.fold(Complex::default(), |sum, z| sum + z);
        Real::atan2(sum.im, sum.re)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn precession(settings: &Fourier, length: usize) -> Spectrum {
        let times: Vec<f64> = (0..701).map(|bin| 0.205 + f64::from(bin) * 0.01).collect();
        let y = times.iter().map(|t| 0.05 + 0.2 * Real::exp(-0.5 * t) * Real::cos(TAU * 6.0 * t + 0.7));
        Spectrum::new(&times, &Vec::from_iter(y), settings, length).unwrap()
    }

    #[test]
    fn channels_are_those_of_numpy() {
        for (apodization, dc_corrected, length, channel, [re, im]) in [
            (0, false, 701, 42, [0.5622537171267497, 0.3532986000121489]),
            (1, true, 1024, 1, [-0.017982335935802438, 0.0012836365855625918]),
            (2, false, 4096, 246, [0.5087573681027815, 0.2150043642702627]),
            (3, true, 2048, 124, [0.4892808080685166, -0.018834654772259596]),
        ] {
            let spectrum = precession(&Fourier { apodization, dc_corrected, ..Fourier::default() }, length);
            let found = spectrum.at(channel, 0.25);
            assert!((found.re - re).abs() + (found.im - im).abs() < 1e-12, "{found:?} in {channel}");
            assert!((spectrum.step * length as f64 - 100.0).abs() < 1e-9);
        }
    }

    #[test]
    fn the_phase_of_a_line_is_found() {
        let spectrum = precession(&Fourier { apodization: 2, ..Fourier::default() }, 4096);
        assert!(
            (spectrum.phase([4.0, 8.0]) - 0.7).abs() < 0.05,
            "the offset and the mirror line leak a little"
        );
        let ranges = [[f64::NEG_INFINITY, f64::INFINITY], [-2.0, -1.0], [24.99, 25.01], [60.0, 70.0]];
        assert_eq!(ranges.map(|range| spectrum.within(range)), [0..2049, 0..0, 1024..1025, 2049..2049]);
    }
}
