//! Answers that are known without any oracle.

use crate::running::{assert_near, by_hand, cpu, gated, mean, run, run_on, simulate, usual};
use isofold_maths::Real;
use isofold_spectrometer::{Encoding, Products, Record, Settings, Stream, Window};
use std::f64::consts::FRAC_PI_3;

/// Power over samples, away from both ends of the band.
fn level(record: &Record, gate: usize) -> f64 {
    mean(&record.spectrum(0, gate)[16..record.channels - 1]) / record.samples[gate] as f64
}

#[test]
fn samples_are_packed_as_specified() {
    let packed: [(_, &[u8]); 4] = [
        (Encoding::I8, &[0x7f, 0x80, 0xff, 0x01]),
        (Encoding::I10, &[0x7f, 0xe0, 0x0f, 0xfc, 0x01]),
        (Encoding::I12, &[0x7f, 0xf8, 0x00, 0xff, 0xf0, 0x01]),
        (Encoding::I16, &[0xff, 0x7f, 0x00, 0x80, 0xff, 0xff, 0x01, 0x00]),
    ];
    for (encoding, bytes) in packed {
        let mut settings = Settings::new(Stream::new(encoding, 1), 2, 1);
        settings.histogram = true;
        let (outcome, half) = (run_on(&cpu(), &settings, bytes), 1usize << (encoding.bits() - 1));
        let swing = (2 * half - 1) as f32;
        assert_eq!(outcome.records[0].spectra, [1.0, swing * swing, 0.0, 0.0]);
        assert_eq!(outcome.records[1].spectra, [0.0, 4.0, 0.0, 0.0]);
        let seen: Vec<usize> = (0..2 * half).filter(|&bin| outcome.histogram[0][bin] == 1).collect();
        assert_eq!(seen, [0, half - 1, half + 1, 2 * half - 1]);
    }
}

#[test]
fn a_tone_gives_its_power_and_its_lag() {
    let stream = gated(Encoding::I12, 2, 4096, 4);
    let bytes = simulate(&stream, 2, |s| {
        (s.noise, s.tone, s.frequency, s.lag) = (0.0, 1e3, 101.0 / 1024.0, FRAC_PI_3)
    });
    let mut settings = usual(stream, 1024, 32);
    let (record, each) = (run(&settings, &bytes).remove(0), 32.0 * 512e3 * 512e3);
    let [i, q, u, v] = [0, 1, 2, 3].map(|product| record.spectrum(product, 0)[101]);
    assert_near(i, 2.0 * each, 1e-4);
    assert_near(u / i, 0.5, 1e-4);
    assert_near(v / i, -0.75f64.sqrt(), 1e-4);
    assert!((q / i).abs() < 1e-4 && record.spectrum(0, 1).iter().all(|&power| power == 0.0));
    assert_eq!(record.samples, [2 * 1024 * 32, 0]);

    settings.products = Products::Power;
    let record = run(&settings, &bytes).remove(0);
    assert_eq!((record.spectra.len(), record.spectrum(0, 0)[101] + record.spectrum(1, 0)[101]), (4 * 513, i));
}

#[test]
fn complex_channels_run_from_the_lowest_frequency() {
    let mut stream = Stream::new(Encoding::F32, 1);
    stream.complex = true;
    for (n, cycles) in [(64, -5), (64, 31), (15, -7), (11, 2)] {
        let frequency = f64::from(cycles) / f64::from(n);
        let bytes =
            simulate(&stream, 8 * n as usize, |s| (s.noise, s.tone, s.frequency) = (0.0, 3.0, frequency));
        let record = run(&usual(stream, n as usize, 1), &bytes).remove(0);
        assert_near(record.spectrum(0, 0)[(n / 2 + cycles) as usize], f64::from(9 * n * n), 1e-5);
    }
}

#[test]
fn noise_gives_its_variance_and_the_diode_its_temperature() {
    let stream = gated(Encoding::I10, 1, 4096, 64);
    let bytes =
        simulate(&stream, 8, |s| (s.noise, s.offset, s.half_period, s.loss) = (50.0, 9.0, 3 * 4096, 0.01));
    for (n, window, taps) in
        [(1024, Window::None, 1), (16384, Window::None, 1), (256, Window::Hann, 1), (256, Window::None, 8)]
    {
        let mut settings = usual(stream, n, (1 << 21) / n as u64 - 7);
        (settings.window, settings.taps) = (window, taps);
        let record = run(&settings, &bytes).remove(0);
        let (off, on) = (level(&record, 0), level(&record, 1));
        assert_near(off, 2500.0, 0.006);
        assert_near(off / (on - off), 10.0, 0.07);
    }
}

#[test]
fn a_frame_with_no_kept_sample_is_its_baseline_at_dc_alone() {
    let stream = gated(Encoding::I8, 1, 6, 2);
    let (noise, on) = ([9, -4, 1, 0, 7, 2], [1, 2, 3, 4, 5, 6]);
    let bytes = by_hand(&[&[(&noise, &[0]), (&on, &[1])], &[(&noise, &[0]), (&noise, &[8])]]);
    let records = run(&usual(stream, 6, 1), &bytes);
    assert_eq!(records[0].spectrum(0, 1), [0.0; 4], "the first baseline is zero");
    assert_eq!(records[2].spectrum(0, 1), [21.0 * 21.0, 0.0, 0.0, 0.0]);
    assert_eq!(records[3].spectra, [15.0 * 15.0, 0.0, 0.0, 0.0, 21.0 * 21.0, 0.0, 0.0, 0.0]);
    assert_eq!(records[3].samples, [0, 0]);
}

#[test]
fn whole_frames_keep_a_line_narrow() {
    let stream = gated(Encoding::F32, 1, 64, 25);
    let bytes = simulate(&stream, 4, |s| (s.noise, s.tone, s.half_period) = (0.0, 1.0, 640));
    let mut settings = usual(stream, 256, 25);
    let leak = |record: &Record| record.spectrum(0, 1)[33] / record.spectrum(0, 1)[32];
    let chopped = run(&settings, &bytes).remove(0);
    settings.whole_frames = true;
    let whole = run(&settings, &bytes).remove(0);
    assert!(leak(&chopped) > 0.01 && leak(&whole) < 1e-10);
    assert_eq!((chopped.samples, whole.samples), ([3200; 2], [2560; 2]));
}

#[test]
fn weights_trade_sidelobes_for_width() {
    let stream = Stream::new(Encoding::F32, 1);
    // The power 0.5, 2.5 and 10.5 channels from a tone, in dB of that at its centre.
    let response = |window, taps| {
        let mut settings = usual(stream, 1024, 1);
        (settings.window, settings.taps) = (window, taps);
        let spectrum = |channel: f64| {
            let bytes = simulate(&stream, 4096 * taps, |s| {
                (s.noise, s.tone, s.frequency) = (0.0, 1.0, channel / 1024.0)
            });
            run(&settings, &bytes).remove(0).spectra
        };
        let (centred, between) = (spectrum(256.0), spectrum(255.5));
        [256, 258, 266].map(|channel| 10.0 * Real::log10(f64::from(between[channel] / centred[256])))
    };
    assert_near(response(Window::None, 1)[0], -3.92, 0.01);
    assert_near(response(Window::None, 1)[1], -17.9, 0.01);
    assert_near(response(Window::Hann, 1)[0], -1.42, 0.01);
    assert_near(response(Window::Hamming, 1)[0], -1.75, 0.01);
    let filterbank = response(Window::None, 8);
    assert_near(filterbank[0], -6.0, 0.01);
    assert!(filterbank[1] < -90.0 && filterbank[2] < -120.0, "{filterbank:?}");
}

#[test]
fn kurtosis_tells_noise_from_tones_and_bursts() {
    let (stream, m) = (Stream::new(Encoding::I16, 1), 256.0);
    let mut settings = usual(stream, 8192, 256);
    settings.kurtosis = true;
    let mut bytes = simulate(&stream, 1 << 22, |s| (s.noise, s.tone) = (300.0, 3000.0));
    let record = run(&settings, &bytes).remove(0);
    assert!(record.kurtosis[1024] < 1e-3 && record.kurtosis[4097..].iter().all(|value| value.is_nan()));
    let noise = [&record.kurtosis[1..1024], &record.kurtosis[1025..4096]].concat();
    assert_near(mean(&noise), 1.0, 0.01);
    let squares: Vec<f32> = noise.iter().map(|value| (value - 1.0) * (value - 1.0)).collect();
    assert_near(mean(&squares), 4.0 * m * m / ((m - 1.0) * (m + 2.0) * (m + 3.0)), 0.1);

    bytes[1 << 20..].fill(0);
    assert_near(mean(&run(&settings, &bytes)[0].kurtosis[1..1024]), 7.0, 0.03);
}

#[test]
fn kurtosis_survives_powers_whose_squares_overflow() {
    let mut settings = usual(Stream::new(Encoding::I16, 1), 1 << 18, 2);
    settings.kurtosis = true;
    let record = run(&settings, &[0x00, 0x80].repeat(1 << 19)).remove(0);
    assert!((record.spectra[0] * record.spectra[0]).is_infinite());
    assert_eq!(record.kurtosis[0], 0.0);
}
