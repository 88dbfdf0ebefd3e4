//! An observation and a description go in; the shape of its records, and their frequencies and times, come out.

use super::Description;
use crate::{Band, Observation, Record, Time};
use std::ops::Range;

/// The frequencies of one band's channels, in MHz.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    /// The band's number in the recording.
    pub number: usize,
    /// The frequency of the DC channel, which is 0 where the sky's is not known.
    pub dc: f64,
    /// The place of that channel.
    pub dc_channel: usize,
    /// From one channel to the next. It is negative in an inverted band.
    pub step: f64,
}

impl Axis {
    pub(super) fn at(&self, channel: f64) -> f64 {
        self.dc + (channel - self.dc_channel as f64) * self.step
    }
}

/// What the frequencies mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scale {
    /// Not even the bandwidth is known, so channels are said to be 1 MHz apart.
    Channels,
    /// They count from each band's DC channel.
    Baseband,
    /// They are the sky's.
    Sky,
}

/// What every record of an observation has in common.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub description: Description,
    pub products: &'static [&'static str],
    pub polarisations: usize,
    /// The gates that can have samples: 1 for a recording with no diode.
    pub gates: usize,
    pub channels: usize,
    pub complex: bool,
    pub axes: Vec<Axis>,
    pub scale: Scale,
    /// Samples a second.
    pub rate: Option<f64>,
    start: Option<Time>,
}

impl Grid {
    pub(super) fn new(observation: &Observation, description: &Description) -> Grid {
        let (stream, length) = (observation.stream, description.fft_length);
        let samples_per_cycle = if stream.complex { 1.0 } else { 2.0 };
        let width = |band: &Band| {
            band.bandwidth.or(observation.sample_rate.map(|rate| rate / samples_per_cycle / 1e6))
        };
        let scale_of = |band: &Band| match (band.centre, width(band)) {
            (_, None) => Scale::Channels,
            (None, _) => Scale::Baseband,
            _ => Scale::Sky,
        };
        let scale = observation.bands.iter().map(scale_of).min().unwrap_or(Scale::Channels);
        let axis = |band: &Band| {
            let width = width(band).filter(|_| scale != Scale::Channels);
            let known = band.centre.zip(width).filter(|_| scale == Scale::Sky);
            Axis {
                number: band.number,
                dc: known.map_or(
                    0.0,
                    |(centre, width)| if stream.complex { centre } else { centre - width / 2.0 },
                ),
                dc_channel: if stream.complex { length / 2 } else { 0 },
                step: width.map_or(1.0, |width| width * samples_per_cycle / length as f64),
            }
        };
        let implied_rate =
            observation.bands.first().and_then(width).map(|width| width.abs() * samples_per_cycle * 1e6);
        Grid {
            description: description.clone(),
            products: description.products.names(stream.polarisations),
            polarisations: stream.polarisations,
            gates: if stream.heaps.is_some() && !observation.only_losses { 2 } else { 1 },
            channels: if stream.complex { length } else { length / 2 + 1 },
            complex: stream.complex,
            axes: observation.bands.iter().map(axis).collect(),
            scale,
            rate: observation.sample_rate.or(implied_rate),
            start: observation.start,
        }
    }

    /// Panics unless these are one integration's records.
    pub(super) fn check(&self, records: &[Record]) {
        let kurtosis = if self.description.kurtosis { 2 * self.polarisations * self.channels } else { 0 };
        let fits = |record: &Record| {
            (record.channels, record.spectra.len())
                == (self.channels, 2 * self.products.len() * self.channels)
                && record.kurtosis.len() >= kurtosis
        };
        assert!(
            records.len() == self.axes.len() && records.iter().all(fits),
            "the records are not as described"
        );
    }

    /// The channels that hold noise like any other: all but DC, where an ADC's offset lands, and Nyquist.
    pub(super) fn ordinary_channels(&self) -> [Range<usize>; 2] {
        let length = self.description.fft_length;
        match self.complex {
            _ if length < 3 => [0..self.channels, 0..0],
            true => [0..length / 2, length / 2 + 1..length],
            false => [1..length.div_ceil(2), 0..0],
        }
    }

    /// The half samples before a record.
    fn offset(&self, index: u64) -> u128 {
        let Description { fft_length, frames_per_record, taps, .. } = self.description;
        (2 * u128::from(index) * u128::from(frames_per_record) + taps.saturating_sub(1) as u128)
            * fft_length as u128
    }

    /// The seconds that a record lasts.
    pub(super) fn duration(&self) -> Option<f64> {
        Some(self.description.fft_length as f64 * self.description.frames_per_record as f64 / self.rate?)
    }

    /// The seconds from the first sample to the start of a record.
    pub(super) fn seconds(&self, index: u64) -> Option<f64> {
        Some(self.offset(index) as f64 / (2.0 * self.rate?))
    }

    /// When a record starts.
    pub(super) fn time(&self, index: u64) -> Option<Time> {
        match self.offset(index) {
            0 => self.start,
            offset => Some(self.start?.after(offset, 2.0 * self.rate?)),
        }
    }

    /// Says what the input left unknown. `no_rate` and `no_start` tell what the output has instead.
    pub(super) fn notices(&self, label: &str, no_rate: &str, no_start: &str) -> Vec<String> {
        let frequencies = match self.scale {
            Scale::Channels => {
                Some("the bandwidth is unknown, so channels are put 1 MHz apart; give --bandwidth")
            }
            Scale::Baseband => {
                Some("the sky frequency is unknown, so frequencies count from DC; give --centre_frequency")
            }
            Scale::Sky => None,
        };
        let rate = self
            .rate
            .is_none()
            .then(|| format!("the sample rate is unknown, so {no_rate}; give --sample_rate"));
        let start = self.start.is_none().then(|| format!("the start time is unknown, so {no_start}"));
        let notices = [frequencies.map(String::from), rate, start];
        notices.into_iter().flatten().map(|notice| format!("{label}: {notice}")).collect()
    }
}
