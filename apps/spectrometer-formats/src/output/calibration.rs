//! Records and the noise diode's temperature go in; the system temperature, the gain and the diode's phase come out.
//!
//! Power is averaged over a band's ordinary channels, and over records, before anything is divided by it.

use super::Description;
use super::grid::Grid;
use crate::{Observation, Products, Record};
use isofold_maths::Real;

/// A diode is seen where it raises the power by this many standard deviations.
const SEEN: f64 = 3.0;

/// The spectra of some records of one band, averaged over channels.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    /// By gate: each polarisation's power, then U and V.
    planes: [[f64; 4]; 2],
    samples: [u64; 2],
    stokes: bool,
}

/// What the diode shows in each polarisation. It is NaN where a gate is empty or the diode adds no power.
#[derive(Clone, Copy, Debug)]
pub(super) struct Diode {
    pub tsys: [f64; 2],
    pub kelvin_per_unit: [f64; 2],
    /// In degrees, for Stokes records.
    pub phase: Option<f64>,
}

/// In a fixed order that suits any vector width.
pub(super) fn total(values: &[f32]) -> f64 {
    let ((groups, rest), mut lanes) = (values.as_chunks::<8>(), [0.0; 8]);
    for group in groups {
        lanes = std::array::from_fn(|lane| lanes[lane] + f64::from(group[lane]));
    }
    lanes.into_iter().chain(rest.iter().map(|&value| f64::from(value))).sum()
}

impl Sums {
    pub(super) fn of(grid: &Grid, record: &Record) -> Sums {
        let ([below, above], stokes) =
            (grid.ordinary_channels(), grid.description.products == Products::Stokes);
        let planes = [0, 1].map(|gate| {
            let mut means = [0.0; 4];
            for (product, mean) in means.iter_mut().enumerate().take(grid.products.len()) {
                let spectrum = record.spectrum(product, gate);
                *mean = (total(&spectrum[below.clone()]) + total(&spectrum[above.clone()]))
                    / (below.len() + above.len()) as f64;
            }
            let [i, q, u, v] = means;
            if stokes { [(i + q) / 2.0, (i - q) / 2.0, u, v] } else { means }
        });
        Sums { planes, samples: record.samples, stokes }
    }

    pub(super) fn add(&mut self, other: &Sums) {
        let pairs = self.planes.as_flattened_mut().iter_mut().zip(other.planes.as_flattened());
        pairs.for_each(|(sum, more)| *sum += more);
        self.samples = [0, 1].map(|gate| self.samples[gate] + other.samples[gate]);
        self.stokes |= other.stokes;
    }

    pub(super) fn has_both_gates(&self) -> bool {
        !self.samples.contains(&0)
    }

    /// A plane's power per sample with the diode off, and what the diode adds to it.
    fn step(&self, plane: usize) -> (f64, f64) {
        let per_sample = |gate: usize| match self.samples[gate] {
            0 => f64::NAN,
            samples => self.planes[gate][plane] / samples as f64,
        };
        (per_sample(0), per_sample(1) - per_sample(0))
    }

    pub(super) fn diode(&self, tcal: [f64; 2]) -> Diode {
        let gain = |pol: usize| if self.step(pol).1 > 0.0 { tcal[pol] / self.step(pol).1 } else { f64::NAN };
        let kelvin_per_unit = [0, 1].map(gain);
        let phase = || match (self.step(2).1, self.step(3).1) {
            (u, v) if u.abs() + v.abs() > 0.0 => Real::atan2(v, u).to_degrees(),
            _ => f64::NAN,
        };
        let tsys = |pol: usize| {
            if kelvin_per_unit[pol].is_nan() { f64::NAN } else { kelvin_per_unit[pol] * self.step(pol).0 }
        };
        Diode { tsys: [0, 1].map(tsys), kelvin_per_unit, phase: self.stokes.then(phase) }
    }
}

/// What the diode shows in one polarisation of one band.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Temperature {
    /// The system temperature with the diode off, in kelvin.
    pub tsys: f64,
    /// Its standard error, were the noise white.
    pub error: f64,
    /// What a power of 1 per sample stands for.
    pub kelvin_per_unit: f64,
}

/// The calibration that all the records so far give.
#[derive(Clone, Debug)]
pub struct Calibration {
    grid: Grid,
    tcal: [f64; 2],
    bands: Vec<Sums>,
}

impl super::Sink for Calibration {
    fn write(&mut self, records: &[Record]) -> crate::Result<()> {
        self.add(records);
        Ok(())
    }

    fn flush(&mut self) -> crate::Result<()> {
        Ok(())
    }

    fn finish(&mut self, _: &[Vec<u64>]) -> crate::Result<()> {
        Ok(())
    }
}

impl Calibration {
    /// `None` unless the description has the diode's temperature.
    pub fn new(observation: &Observation, description: &Description) -> Option<Calibration> {
        let bands = vec![Sums::default(); observation.bands.len()];
        Some(Calibration { tcal: description.tcal?, grid: Grid::new(observation, description), bands })
    }

    /// Adds one integration: a record for each band.
    pub fn add(&mut self, records: &[Record]) {
        self.grid.check(records);
        self.bands.iter_mut().zip(records).for_each(|(sums, record)| sums.add(&Sums::of(&self.grid, record)));
    }

    /// The relative scatter of the ratio of two gates' powers, by the radiometer equation.
    fn scatter(&self, sums: &Sums) -> f64 {
        let channels: usize = self.grid.ordinary_channels().iter().map(ExactSizeIterator::len).sum();
        let share = channels as f64 / (self.grid.description.fft_length * self.grid.polarisations) as f64;
        sums.samples.iter().map(|&samples| 1.0 / (share * samples as f64)).sum::<f64>().sqrt()
    }

    /// The result for a band, by its place in the observation, or the reason why there is none.
    pub fn temperature(&self, band: usize, polarisation: usize) -> Result<Temperature, &'static str> {
        let sums = &self.bands[band];
        let ((off, added), diode) = (sums.step(polarisation), sums.diode(self.tcal));
        let noise = self.scatter(sums) * (off + added);
        let (tsys, kelvin_per_unit) = (diode.tsys[polarisation], diode.kelvin_per_unit[polarisation]);
        match sums.samples {
            [0, 0] => Err("no sample was kept"),
            [_, 0] => Err("the diode was never on"),
            [0, _] => Err("the diode was never off"),
            _ if added > SEEN * noise => {
                Ok(Temperature { tsys, error: tsys * noise / added, kelvin_per_unit })
            }
            _ if added < -SEEN * noise => Err("gate 1 has less power than gate 0"),
            _ if added.is_finite() => Err("the diode adds no power that stands out from the noise"),
            _ => Err("the power is not finite"),
        }
    }

    /// The diode's phase between a band's polarisations in degrees, if they were correlated and it shows in U and V.
    pub fn phase(&self, band: usize) -> Option<f64> {
        let sums = &self.bands[band];
        let [(x, more_x), (y, more_y), (_, u), (_, v)] = [0, 1, 2, 3].map(|plane| sums.step(plane));
        let noise = self.scatter(sums) * (2.0 * (x + more_x) * (y + more_y)).sqrt();
        sums.diode(self.tcal).phase.filter(|_| Real::hypot(u, v) > (SEEN + 1.0) * noise)
    }

    /// A line for each band and polarisation, and for each band's phase.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (band, axis) in self.grid.axes.iter().enumerate() {
            let place =
                if self.bands.len() > 1 { format!(" of band {}", axis.number) } else { String::new() };
            for polarisation in 0..self.grid.polarisations {
                let name = if self.grid.polarisations == 1 { "" } else { [" X", " Y"][polarisation] };
                lines.push(match self.temperature(band, polarisation) {
                    Ok(Temperature { tsys, error, kelvin_per_unit }) => {
                        let places = (1.0 - Real::log10(error).floor()).clamp(0.0, 6.0) as usize;
                        format!("Tsys{name}{place}: {tsys:.places$} ± {error:.places$} K, at {kelvin_per_unit:.4e} K per unit")
                    }
                    Err(reason) => format!("Tsys{name}{place}: unknown, as {reason}"),
                });
            }
            if self.grid.description.products == Products::Stokes {
                lines.push(match self.phase(band) {
                    Some(phase) => format!("Diode's phase{place}: {phase:.2} degrees"),
                    None => format!("Diode's phase{place}: unknown, as the diode does not show in U and V"),
                });
            }
        }
        lines
    }
}
