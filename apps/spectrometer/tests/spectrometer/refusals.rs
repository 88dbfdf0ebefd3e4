//! Impossible and oversized settings are refused by name.

use crate::running::{cpu, gated, usual};
use isofold::{Device, ErrorKind};
use isofold_spectrometer::{Encoding, Heaps, Settings, Spectrometer, Stream, Window};

fn sound() -> Settings {
    usual(gated(Encoding::I12, 2, 4096, 8), 1024, 16)
}

fn heaps(settings: &mut Settings) -> &mut Heaps {
    settings.stream.heaps.as_mut().unwrap()
}

#[test]
fn each_refusal_names_its_cause() {
    type Change = fn(&mut Settings);
    let changes: [(&str, Change); 23] = [
        ("FFT length is 1,", |s| s.fft_length = 1),
        ("from 2 to 2^27", |s| s.fft_length = usize::MAX),
        ("no prime factor above 7", |s| s.fft_length = (1 << 25) + 2),
        ("has 0 frames", |s| s.frames_per_record = 0),
        ("from 1 to 2^40", |s| s.frames_per_record = u64::MAX),
        ("2^60 samples", |s| (s.fft_length, s.frames_per_record) = (1 << 24, 1 << 37)),
        ("has 0 taps", |s| s.taps = 0),
        ("not both", |s| (s.taps, s.window) = (4, Window::Hann)),
        ("16 taps of 16777216", |s| (s.taps, s.fft_length) = (16, 1 << 24)),
        ("would read 2147483648 bytes", |s| {
            (s.stream, s.fft_length) = (Stream::new(Encoding::F32, 2), 1 << 27);
            s.stream.complex = true;
        }),
        ("limits are 2^22 heaps", |s| (s.stream, s.fft_length) = (gated(Encoding::I8, 2, 1, 99), 1 << 24)),
        ("sums of a record", |s| s.fft_length = 1 << 27),
        ("need two polarisations", |s| s.stream.polarisations = 1),
        ("has 3 polarisations", |s| s.stream.polarisations = 3),
        ("at least 2 frames", |s| (s.kurtosis, s.frames_per_record) = (true, 1)),
        ("a heap has 0 bytes", |s| heaps(s).heap_bytes = 0),
        ("whole number of 12-bit samples", |s| heaps(s).heap_bytes = 4096),
        ("has 0 side words", |s| heaps(s).side_words = 0),
        ("side word 1 is selected", |s| heaps(s).selected_word = 1),
        ("the gate is bit 64", |s| heaps(s).gate_bit = 64),
        ("cannot both", |s| heaps(s).gate_bit = 3),
        ("no room for a heap", |s| heaps(s).block_bytes = 6151),
        ("holds 3 heaps", |s| heaps(s).block_bytes = 3 * 6152),
    ];
    for (words, change) in changes {
        let mut settings = sound();
        change(&mut settings);
        let error = Spectrometer::new(&cpu(), &settings).expect_err(words);
        assert!(
            error.to_string().contains(words) && error.kind() == ErrorKind::Input,
            "{error}, not {words}"
        );
    }
}

#[test]
fn a_list_of_devices_is_refused() {
    let error = Spectrometer::new(&Device::open("cpu,cpu").unwrap(), &sound()).unwrap_err();
    assert!(error.to_string().contains("runs on one device"), "{error}");
}

#[test]
fn extreme_sizes_are_refused_or_work() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    let mut vary = |size: &mut usize| {
        let extremes = [0, 1, 2, 3, 64, 1 << 28, 3 << 26, u32::MAX as usize, usize::MAX / 8, usize::MAX];
        *size = extremes.get(rng.usize(..40)).copied().unwrap_or(*size);
    };
    for _ in 0..2000 {
        let (mut settings, mut m) = (sound(), 16);
        let Heaps { block_bytes, heap_bytes, side_words, selected_word, .. } = heaps(&mut settings);
        [block_bytes, heap_bytes, side_words, selected_word].into_iter().for_each(&mut vary);
        let Settings { fft_length, taps, memory, stream, .. } = &mut settings;
        [fft_length, taps, memory, &mut stream.polarisations, &mut m].into_iter().for_each(&mut vary);
        settings.frames_per_record = m as u64;
        assert!(settings.operations(1e9).is_finite());
        if settings.check().is_ok() && settings.fft_length <= 1024 {
            let mut spectrometer = Spectrometer::new(&cpu(), &settings).unwrap();
            spectrometer.push(&[0x55; 100_000], &mut drop).unwrap();
            accepted += usize::from(spectrometer.finish(&mut drop).is_ok());
        }
    }
    assert!(accepted > 100, "{accepted}");
}
