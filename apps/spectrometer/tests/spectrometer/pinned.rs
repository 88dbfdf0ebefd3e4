//! Hashes of simulated streams and of their records. A change to a record's needs a new `NUMERICS`.

use crate::running::{defined, gated, simulate, usual};
use crate::simulator::busy;
use isofold_spectrometer::{Encoding, NUMERICS, Products, Settings, Stream, Window};
use sha2::{Digest, Sha256};

fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Those of so many blocks or bytes, and of their records.
fn hashes(mut settings: Settings, count: usize, change: impl FnOnce(&mut Settings)) -> String {
    change(&mut settings);
    let (bytes, mut all) = (simulate(&settings.stream, count, busy), Vec::new());
    let records = defined(&settings, &bytes).records;
    assert!(!records.is_empty());
    for record in records {
        all.extend(record.spectra.iter().chain(&record.kurtosis).flat_map(|value| value.to_le_bytes()));
        all.extend(record.samples.iter().chain(&record.saturated).flat_map(|count| count.to_le_bytes()));
    }
    format!("{} {}", hash(&bytes), hash(&all))
}

#[test]
fn the_bits_are_those_of_this_numerics_version() {
    let got = [
        hashes(usual(gated(Encoding::I8, 1, 256, 16), 64, 1100), 40, |_| {}),
        hashes(usual(gated(Encoding::I12, 2, 4096, 4), 1 << 14, 3), 6, |_| {}),
        hashes(usual(gated(Encoding::I10, 1, 100, 7), 120, 40), 20, |s| s.taps = 4),
        hashes(usual(gated(Encoding::I16, 2, 64, 9), 143, 35), 20, |s| {
            (s.window, s.products, s.kurtosis) = (Window::Hann, Products::Power, true);
        }),
        hashes(usual(gated(Encoding::I8, 2, 64, 9), 32, 50), 9, |s| {
            (s.window, s.whole_frames) = (Window::Hamming, true)
        }),
        hashes(usual(Stream::new(Encoding::F32, 2), 256, 10), 90_000, |s| s.stream.complex = true),
    ];
    let want = [
        "65a6d98434189b3c b6b1209c28c923a8",
        "26497910db59ad1a c9db78085975ebc3",
        "70efddc7b4defa21 d1293d04cc6db56c",
        "ca87cadc4ae8d40d bb6ad48be81c1c3c",
        "913e575c1966b10f 22ea1cbaad35d4b9",
        "c0aadbb89f1cb981 e9a5fe6720bd73cf",
    ];
    assert_eq!((NUMERICS, got), (1, want.map(String::from)));
}
