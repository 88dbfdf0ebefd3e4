//! Making streams, running them, and comparing what comes out.

use isofold::Device;
use isofold_spectrometer::{
    Encoding, Heaps, Products, Record, Settings, Signal, Simulator, Spectrometer, Stream, Summary, Totals,
};

pub fn cpu() -> Device {
    Device::open("cpu").unwrap()
}

/// A gated stream of real samples, with one side word and no gap.
pub fn gated(encoding: Encoding, polarisations: usize, heap_samples: usize, block_steps: usize) -> Stream {
    let (mut stream, heap) = (Stream::new(encoding, polarisations), heap_samples * encoding.bits() / 8);
    stream.heaps = Some(Heaps::new((heap + 8) * block_steps * polarisations, heap));
    stream
}

/// Power for one polarisation, and Stokes parameters for two.
pub fn usual(stream: Stream, n: usize, m: u64) -> Settings {
    let mut settings = Settings::new(stream, n, m);
    settings.products = if stream.polarisations == 2 { Products::Stokes } else { Products::Power };
    settings
}

/// So many blocks; or, of a plain recording, bytes.
pub fn simulate(stream: &Stream, count: usize, describe: impl FnOnce(&mut Signal)) -> Vec<u8> {
    let mut signal = Signal::default();
    describe(&mut signal);
    let mut bytes = vec![0; count * stream.heaps.map_or(1, |heaps| heaps.block_bytes)];
    Simulator::new(&cpu(), stream, &signal).unwrap().fill(&mut bytes);
    bytes
}

/// Blocks of 8-bit heaps, each given as its samples and its side words.
pub fn by_hand(blocks: &[&[(&[i8], &[u64])]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for heaps in blocks {
        bytes.extend(heaps.iter().flat_map(|heap| heap.0).map(|&sample| sample as u8));
        bytes.extend(heaps.iter().flat_map(|heap| heap.1).flat_map(|word| word.to_le_bytes()));
    }
    bytes
}

/// All that a stream gives.
#[derive(Debug)]
pub struct Outcome {
    pub records: Vec<Record>,
    pub histogram: Vec<Vec<u64>>,
    pub totals: Totals,
    pub summary: Summary,
}

/// Pushes pieces of the lengths that `cut` gives, and finishes. A length of 0 flushes.
pub fn feed(spectrometer: &mut Spectrometer, mut bytes: &[u8], mut cut: impl FnMut() -> usize) -> Outcome {
    let mut records = Vec::new();
    let emit = &mut |record| records.push(record);
    while !bytes.is_empty() {
        let (now, later) = bytes.split_at(cut().min(bytes.len()));
        spectrometer.push(now, emit).unwrap();
        if now.is_empty() {
            spectrometer.flush(emit).unwrap();
        }
        bytes = later;
    }
    let summary = spectrometer.finish(emit).unwrap();
    Outcome { records, histogram: spectrometer.histogram().unwrap(), totals: spectrometer.totals(), summary }
}

pub fn run_on(device: &Device, settings: &Settings, bytes: &[u8]) -> Outcome {
    feed(&mut Spectrometer::new(device, settings).unwrap(), bytes, || usize::MAX)
}

pub fn run(settings: &Settings, bytes: &[u8]) -> Vec<Record> {
    run_on(&cpu(), settings, bytes).records
}

/// What the definition gives.
pub fn defined(settings: &Settings, bytes: &[u8]) -> Outcome {
    feed(&mut Spectrometer::scalar(settings, usize::MAX).unwrap(), bytes, || usize::MAX)
}

#[track_caller]
pub fn assert_same(got: &Outcome, want: &Outcome, what: &str) {
    assert_eq!(
        (got.totals, got.summary, got.records.len()),
        (want.totals, want.summary, want.records.len()),
        "{what}"
    );
    assert!(got.histogram == want.histogram, "the histograms differ: {what}");
    for (got, want) in got.records.iter().zip(&want.records) {
        let sizes =
            |r: &Record| (r.index, r.channels, r.samples, r.saturated, r.spectra.len(), r.kurtosis.len());
        assert_eq!(sizes(got), sizes(want), "{what}");
        let pairs = got.spectra.iter().zip(&want.spectra).chain(got.kurtosis.iter().zip(&want.kurtosis));
        for (at, (x, y)) in pairs.enumerate() {
            let (index, plane, channel) = (got.index, at / got.channels / 2, at % got.channels);
            let gate = at / got.channels % 2;
            assert!(
                x.to_bits() == y.to_bits(),
                "record {index}, spectrum {plane}, gate {gate}, channel {channel} is {x:e}, not {y:e}: {what}"
            );
        }
    }
}

pub fn mean(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64
}

#[track_caller]
pub fn assert_near(got: impl Into<f64>, want: f64, tolerance: f64) {
    let got = got.into();
    assert!((got - want).abs() <= tolerance * want.abs(), "{got} is not within {tolerance} of {want}");
}
