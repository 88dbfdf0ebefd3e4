//! The specification in `f64`, over whole arrays. It shares no code with the spectrometer.

use crate::running::Outcome;
use isofold_maths::Real;
use isofold_spectrometer::{Encoding, Products, Settings, Window};
use std::f64::consts::{PI, TAU};

type Z = [f64; 2];

fn times(a: Z, b: Z) -> Z {
    [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
}

/// Decimation in time by the least factor, which for a prime is the sum itself. `roots` are a multiple of its length.
fn dft(x: &[Z], roots: &[Z]) -> Vec<Z> {
    let n = x.len();
    let Some(radix) = (2..=n).find(|&radix| n.is_multiple_of(radix)) else { return x.to_vec() };
    let mut sums = vec![[0.0; 2]; n];
    for j in 0..radix {
        let part = dft(&x[j..].iter().step_by(radix).copied().collect::<Vec<_>>(), roots);
        for (k, sum) in sums.iter_mut().enumerate() {
            let term = times(part[k % part.len()], roots[j * k % n * (roots.len() / n)]);
            *sum = [sum[0] + term[0], sum[1] + term[1]];
        }
    }
    sums
}

pub fn unpack(encoding: Encoding, bytes: &[u8]) -> Vec<f64> {
    let bits = encoding.bits();
    let bit = |at: usize| f64::from(bytes[at / 8] >> (7 - at % 8) & 1);
    let number = |at: usize| match encoding {
        Encoding::F32 => f64::from(f32::from_le_bytes(bytes.as_chunks().0[at])),
        Encoding::I16 => f64::from(i16::from_le_bytes(bytes.as_chunks().0[at])),
        _ => (1..bits).fold(-bit(at * bits), |value, next| 2.0 * value + bit(at * bits + next)),
    };
    (0..8 * bytes.len() / bits).map(number).collect()
}

/// One time of the stream.
#[derive(Clone, Copy, Default)]
struct Time {
    values: [Z; 2],
    /// `None` if it is lost.
    gate: Option<usize>,
    baselines: [[f64; 2]; 2],
    saturated: u64,
}

fn times_of(settings: &Settings, bytes: &[u8]) -> Vec<Time> {
    let stream = settings.stream;
    let (polarisations, parts) = (stream.polarisations, 1 + usize::from(stream.complex));
    // The sample of each polarisation that starts at these numbers.
    let values = |numbers: &[f64], starts: [usize; 2]| {
        let part =
            |p: usize, part| if p < polarisations && part < parts { numbers[starts[p] + part] } else { 0.0 };
        [0, 1].map(|p| [part(p, 0), part(p, 1)])
    };
    let Some(heaps) = stream.heaps else {
        let time =
            |numbers: &[f64]| Time { values: values(numbers, [0, parts]), gate: Some(0), ..Time::default() };
        return unpack(stream.encoding, bytes).chunks_exact(parts * polarisations).map(time).collect();
    };
    let count = heaps.block_bytes / (heaps.heap_bytes + 8 * heaps.side_words);
    let (mut all, mut baselines) = (Vec::<Time>::new(), [[0.0; 2]; 2]);
    for block in bytes.chunks_exact(heaps.block_bytes) {
        let (start, numbers) = (all.len(), unpack(stream.encoding, &block[..count * heaps.heap_bytes]));
        let words = block[block.len() - 8 * count * heaps.side_words..].as_chunks().0;
        let size = numbers.len() / count;
        for heap in (0..count).step_by(polarisations) {
            let word = |heap: usize| u64::from_le_bytes(words[heap * heaps.side_words + heaps.selected_word]);
            let either = word(heap) | word(heap + polarisations - 1);
            let gate = (either >> heaps.lost_bit & 1 == 0).then_some((either >> heaps.gate_bit & 1) as usize);
            let mut saturated = (heap..heap + polarisations).map(|heap| word(heap) >> 32 & 0xFFFF).sum();
            for at in (heap * size..(heap + 1) * size).step_by(parts) {
                let saturated = std::mem::take(&mut saturated);
                all.push(Time { values: values(&numbers, [at, at + size]), gate, baselines, saturated });
            }
        }
        for (p, gate) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let kept: Vec<f64> =
                all[start..].iter().filter(|t| t.gate == Some(gate)).map(|t| t.values[p][0]).collect();
            if !kept.is_empty() && !stream.complex && stream.encoding != Encoding::F32 {
                baselines[p][gate] = f64::from((kept.iter().sum::<f64>() / kept.len() as f64) as f32);
            }
        }
    }
    all
}

fn weights(settings: &Settings) -> Vec<f64> {
    let (n, taps) = (settings.fft_length as f64, settings.taps as f64);
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { Real::sin(PI * x) / (PI * x) };
    let weight = |i: f64| match settings.window {
        _ if taps > 1.0 => {
            sinc((i + 0.5) / n - taps / 2.0) * (0.5 - 0.5 * Real::cos(TAU * i / (taps * n - 1.0)))
        }
        Window::Hann => 0.5 - 0.5 * Real::cos(TAU * i / n),
        Window::Hamming => 0.54 - 0.46 * Real::cos(TAU * i / n),
        _ => 1.0,
    };
    let raw: Vec<f64> = (0..settings.taps * settings.fft_length).map(|i| weight(i as f64)).collect();
    let scale = (n / raw.iter().map(|w| w * w).sum::<f64>()).sqrt();
    raw.iter().map(|w| w * scale).collect()
}

/// One gate of one record.
struct Sums {
    /// By product, then channel.
    spectra: Vec<Vec<f64>>,
    /// By polarisation, then channel: S1 and S2.
    moments: [Vec<Z>; 2],
    whole: f64,
    samples: u64,
    saturated: u64,
}

fn integrate(settings: &Settings, stream: &[Time], gate: usize, weights: &[f64], roots: &[Z]) -> Sums {
    let (n, channels, polarisations) =
        (settings.fft_length, settings.channels(), settings.stream.polarisations);
    let spectra = vec![vec![0.0; channels]; settings.products.names(polarisations).len()];
    let moments = [0, 1].map(|_| vec![[0.0; 2]; channels]);
    let mut sums = Sums { spectra, moments, whole: 0.0, samples: 0, saturated: 0 };
    for frame in stream.windows(weights.len()).step_by(n) {
        let whole = frame.iter().all(|time| time.gate == Some(gate));
        if settings.whole_frames && !whole {
            continue;
        }
        sums.whole += f64::from(u8::from(whole));
        for time in frame[(frame.len() - n) / 2..][..n].iter().filter(|time| time.gate == Some(gate)) {
            sums.samples += polarisations as u64;
            sums.saturated += time.saturated;
        }
        let transform = |p: usize| {
            let mut y = vec![[0.0; 2]; n];
            for (i, (time, w)) in frame.iter().zip(weights).enumerate() {
                let x = if time.gate == Some(gate) { time.values[p] } else { [time.baselines[p][gate], 0.0] };
                y[i % n] = [y[i % n][0] + w * x[0], y[i % n][1] + w * x[1]];
            }
            dft(&y, roots)
        };
        let transforms: Vec<_> = (0..polarisations).map(transform).collect();
        for channel in 0..channels {
            let k = if settings.stream.complex { (channel + n - n / 2) % n } else { channel };
            let (x, y) = (transforms[0][k], transforms[polarisations - 1][k]);
            let ([xx, yy], cross) = ([x, y].map(|z| z[0] * z[0] + z[1] * z[1]), times([x[0], -x[1]], y));
            let terms = match settings.products {
                Products::Stokes => [xx + yy, xx - yy, 2.0 * cross[0], 2.0 * cross[1]],
                _ => [xx, yy, 0.0, 0.0],
            };
            sums.spectra.iter_mut().zip(terms).for_each(|(spectrum, term)| spectrum[channel] += term);
            for (moments, p) in sums.moments.iter_mut().zip([xx, yy]).filter(|_| whole) {
                moments[channel] = [moments[channel][0] + p, moments[channel][1] + p * p];
            }
        }
    }
    sums
}

/// The largest error of a spectrum, as a share of 4e-6 (T + sqrt(T m) + 1e-6 m). It is infinite for a NaN.
///
/// m is the mean of T, or `least` if that is more.
pub fn error(got: &[f32], want: &[f64], total: &[f64], least: f64) -> f64 {
    let mean = least.max(total.iter().sum::<f64>() / total.len() as f64);
    let bound = |t: f64| (4e-6 * (t + (t * mean).sqrt() + 1e-6 * mean)).max(1e-30);
    let shares =
        got.iter().zip(want).zip(total).map(|((&got, want), &t)| (f64::from(got) - want).abs() / bound(t));
    shares.map(|share| share.min(f64::INFINITY)).fold(0.0, f64::max)
}

/// The highest channel, if it holds most of the power; or 0. Baselines with hardly any noise make such a peak, and
/// one rounding of it in `f32` is then more than the bound allows the empty channels.
fn lone_peak(total: &[f64]) -> f64 {
    let sum: f64 = total.iter().sum();
    total.iter().copied().find(|&power| power > 0.5 * sum).unwrap_or(0.0)
}

/// Requires equal counts, and values within the bound. Returns the largest share of it that any uses.
#[track_caller]
pub fn check(settings: &Settings, bytes: &[u8], got: &Outcome, what: &str) -> f64 {
    let (n, polarisations) = (settings.fft_length, settings.stream.polarisations);
    let (stream, weights, mut worst) = (times_of(settings, bytes), weights(settings), 0f64);
    let root = |k: usize| Real::sin_cos(-TAU * k as f64 / n as f64);
    let roots: Vec<Z> = (0..n).map(root).map(|(sin, cos)| [cos, sin]).collect();
    let (length, overlap) = (n * settings.frames_per_record as usize, weights.len() - n);
    let records = stream.windows(length + overlap).step_by(length);
    assert_eq!(got.records.len(), records.len(), "{what}");
    let used = if got.records.is_empty() { 0 } else { got.records.len() * length + overlap };
    assert_eq!(got.summary.dropped_samples, (stream.len() - used) as u64, "{what}");
    assert_eq!(got.totals.samples, (stream.len() * polarisations) as u64, "{what}");
    for (index, (record, stream)) in got.records.iter().zip(records).enumerate() {
        assert_eq!((record.index, record.channels), (index as u64, settings.channels()), "{what}");
        assert_eq!(
            record.kurtosis.len(),
            usize::from(settings.kurtosis) * 2 * polarisations * record.channels
        );
        for gate in 0..2 {
            let want = integrate(settings, stream, gate, &weights, &roots);
            let counts = (record.samples[gate], record.saturated[gate]);
            assert_eq!(counts, (want.samples, want.saturated), "record {index}, gate {gate}: {what}");
            for (product, spectrum) in want.spectra.iter().enumerate() {
                let total = if settings.products == Products::Stokes { &want.spectra[0] } else { spectrum };
                worst = worst.max(error(
                    record.spectrum(product, gate),
                    spectrum,
                    total,
                    lone_peak(total) / 400.0,
                ));
                assert!(
                    worst <= 1.0,
                    "record {index}, gate {gate}, product {product} is {worst} bounds off: {what}"
                );
            }
            let spectra = record.kurtosis.chunks(record.channels).skip(gate).step_by(2);
            spectra
                .zip(&want.moments)
                .for_each(|(got, moments)| check_kurtosis(got, moments, want.whole, what));
        }
    }
    assert!(got.histogram == histogram(settings, &stream), "the histograms differ: {what}");
    worst
}

fn check_kurtosis(got: &[f32], moments: &[Z], m: f64, what: &str) {
    let mean = moments.iter().map(|moments| moments[0]).sum::<f64>() / moments.len() as f64;
    for (&got, &[s1, s2]) in got.iter().zip(moments) {
        let want = (m + 1.0) / (m - 1.0) * (m * s2 / (s1 * s1) - 1.0);
        if m < 2.0 {
            assert!(got.is_nan(), "the kurtosis of {m} frames is {got}: {what}");
        } else if s1 > 0.0 {
            let bound = 2e-5 * (1.0 + want) * (1.0 + (mean / s1).sqrt());
            assert!((f64::from(got) - want).abs() <= bound, "a kurtosis is {got}, not {want}: {what}");
        }
    }
}

fn histogram(settings: &Settings, stream: &[Time]) -> Vec<Vec<u64>> {
    let bits = settings.stream.encoding.bits();
    let half = f64::from(1 << if bits == 32 { 7 } else { bits - 1 });
    let of = |p: usize| {
        let mut bins = vec![0; 2 * half as usize];
        for time in stream.iter().filter(|time| time.gate.is_some()) {
            for value in &time.values[p][..1 + usize::from(settings.stream.complex)] {
                bins[(value.round_ties_even().clamp(-half, half - 1.0) + half) as usize] += 1;
            }
        }
        bins
    };
    (0..settings.stream.polarisations).filter(|_| settings.histogram).map(of).collect()
}
