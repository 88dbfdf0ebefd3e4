//! Made-up records are written in each format, and read back by the formats' own rules.

mod calibration;
mod filterbank;
mod fits;
mod native;
mod npz;
mod plot;
mod safety;

use isofold_spectrometer_formats::output::{Description, Format, create};
use isofold_spectrometer_formats::{Band, Encoding, Heaps, Observation, Record, Stream, Time};
use std::path::Path;

/// Gated real samples at 800 MHz, from 1200 to 1600 MHz, starting at MJD 60310.5.
fn observation(polarisations: usize) -> Observation {
    let mut observation = Observation::new(Stream::new(Encoding::I8, polarisations));
    observation.stream.heaps = Some(Heaps::new(16 * 4104, 4096));
    observation.bands = vec![band(0, 1400.0, 400.0)];
    observation.sample_rate = Some(8e8);
    observation.start = Time::parse("2024-01-01-12:00:00");
    observation
}

fn band(number: usize, centre: f64, bandwidth: f64) -> Band {
    let mut band = Band::default();
    (band.number, band.centre, band.bandwidth) = (number, Some(centre), Some(bandwidth));
    band
}

/// A record whose power per sample is `power(product, gate, channel)`.
fn record(
    products: usize,
    channels: usize,
    samples: [u64; 2],
    power: impl Fn(usize, usize, usize) -> f32,
) -> Record {
    let mut record = Record::default();
    let sum = |at: usize| {
        power(at / channels / 2, at / channels % 2, at % channels) * samples[at / channels % 2] as f32
    };
    record.spectra = (0..2 * products * channels).map(sum).collect();
    (record.channels, record.samples, record.saturated) = (channels, samples, [5, 6]);
    record
}

/// A record whose values tell their own product, gate and channel.
fn numbered(products: usize, channels: usize) -> Record {
    record(products, channels, [2, 4], |product, gate, channel| {
        (1000 * product + 100 * gate + channel) as f32
    })
}

/// Writes an integration so many times, and returns the notices.
fn write(
    path: &Path,
    observation: &Observation,
    description: &Description,
    bands: &[Record],
    times: u64,
) -> Vec<String> {
    let (mut sink, mut bands) =
        (create(path, Format::of(path), observation, description).unwrap(), bands.to_vec());
    for index in 0..times {
        bands.iter_mut().for_each(|record| record.index = index);
        sink.write(&bands).unwrap();
    }
    let histogram: Vec<u64> = (0..4 * observation.stream.polarisations as u64).collect();
    sink.finish(&vec![histogram; bands.len()]).unwrap();
    sink.notices()
}

fn values<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
    bytemuck::pod_collect_to_vec(bytes)
}
