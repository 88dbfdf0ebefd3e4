//! The definition is within the bound of the oracle, and adds in the order that is promised.

use crate::running::{assert_near, defined, run, simulate, usual};
use crate::{cases, oracle};
use isofold_spectrometer::{Encoding, Stream};

#[test]
fn random_cases_match_the_oracle() {
    let (mut worst, mut records) = (0f64, 0);
    for case in cases::seeds(150).map(cases::random) {
        let outcome = defined(&case.settings, &case.bytes);
        worst = worst.max(oracle::check(&case.settings, &case.bytes, &outcome, &case.name));
        records += outcome.records.len();
    }
    println!("{records} records use at most {worst:.3} of the bound");
    assert!(records > 0 && worst > 0.0);
}

/// A running sum of equal terms in `f32` would be several per cent off by the end.
#[test]
fn four_million_frames_lose_no_accuracy() {
    let m = (1 << 22) + 77;
    let records = run(&usual(Stream::new(Encoding::I8, 1), 2, m as u64), &[100, 23].repeat(m));
    assert_near(records[0].spectra[0], 123.0 * 123.0 * m as f64, 1e-6);
    assert_near(records[0].spectra[1], 77.0 * 77.0 * m as f64, 1e-6);
}

#[test]
fn frames_are_added_in_groups_of_32_at_every_level() {
    let (stream, m) = (Stream::new(Encoding::I16, 1), 32 * 32 * 32 + 1100);
    let bytes = simulate(&stream, 2 * m * 8, |signal| signal.noise = 3000.0);
    let frames = run(&usual(stream, 4, 1), &bytes);
    let records = run(&usual(stream, 4, m as u64), &bytes);
    assert_eq!(records.len(), 2);
    for (record, frames) in records.iter().zip(frames.chunks(m)) {
        for channel in 0..3 {
            let mut terms: Vec<f32> = frames.iter().map(|frame| frame.spectra[channel]).collect();
            while terms.len() > 1 {
                terms =
                    terms.chunks(32).map(|group| group.iter().fold(0.0, |sum, term| sum + term)).collect();
            }
            assert_eq!(record.spectra[channel].to_bits(), terms[0].to_bits());
        }
    }
}
