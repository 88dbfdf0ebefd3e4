//! When records come out, and what is left over.

use crate::oracle;
use crate::running::{by_hand, cpu, gated, run_on, simulate, usual};
use isofold::ErrorKind;
use isofold_spectrometer::{Encoding, Record, Spectrometer, Stream};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn a_record_comes_out_with_its_last_byte() {
    // Four records to three blocks; and 42 samples of 10 bits, which may end inside a byte.
    let streams = [(gated(Encoding::I8, 1, 8, 7), 3), (Stream::new(Encoding::I10, 1), 210)];
    for ((stream, count), want) in streams.into_iter().zip([[112, 224, 336, 336], [53, 105, 158, 210]]) {
        let (mut spectrometer, mut ends) =
            (Spectrometer::new(&cpu(), &usual(stream, 14, 3)).unwrap(), Vec::new());
        for (pushed, byte) in (1..).zip(simulate(&stream, count, |_| {})) {
            spectrometer.push(&[byte], &mut |_| ends.push(pushed)).unwrap();
        }
        assert_eq!(ends, want);
    }
}

#[test]
fn a_plain_recording_may_end_anywhere() {
    for (encoding, polarisations) in
        [(Encoding::I10, 1), (Encoding::I12, 1), (Encoding::I10, 2), (Encoding::F32, 2)]
    {
        let mut settings = usual(Stream::new(encoding, polarisations), 3, 1);
        settings.histogram = true;
        for length in 0..50 {
            let bytes = simulate(&settings.stream, length, |_| {});
            let outcome = run_on(&cpu(), &settings, &bytes);
            oracle::check(&settings, &bytes, &outcome, &format!("{length} bytes of {encoding:?}"));
            let used = (outcome.totals.samples * encoding.bits() as u64).div_ceil(8);
            assert_eq!(outcome.summary.dropped_bytes, length as u64 - used);
        }
    }
}

#[test]
fn totals_count_heaps_and_the_summary_what_is_dropped() {
    let (x, railed): (&[i8], u64) = (&[1, 2], 1 << 32);
    let block = by_hand(&[&[(x, &[5 * railed]), (x, &[7 * railed + 1]), (x, &[100 * railed]), (x, &[8])]]);
    let bytes = &block.repeat(3)[..2 * block.len() + 11];
    let outcome = run_on(&cpu(), &usual(gated(Encoding::I8, 2, 2, 2), 2, 3), bytes);
    let (totals, summary) = (outcome.totals, outcome.summary);
    assert_eq!(
        [totals.samples, totals.heaps, totals.lost_heaps, totals.saturated, totals.records],
        [16, 8, 2, 24, 1]
    );
    assert_eq!([summary.dropped_bytes, summary.dropped_samples], [11, 2]);
    assert_eq!(outcome.records[0].saturated, [0, 24]);
}

#[test]
fn the_longest_record_just_waits() {
    let stream = gated(Encoding::I8, 1, 64, 64);
    let outcome =
        run_on(&cpu(), &usual(stream, 8, 1 << 40), &simulate(&stream, 9, |signal| signal.half_period = 99));
    assert_eq!((outcome.records.len(), outcome.summary.dropped_samples), (0, 9 * 4096));
}

#[test]
fn calls_out_of_turn_are_refused() {
    let mut settings = usual(Stream::new(Encoding::I8, 1), 8, 1);
    settings.histogram = true;
    let mut spectrometer = Spectrometer::new(&cpu(), &settings).unwrap();
    spectrometer.push(&[1; 3], &mut drop).unwrap();
    assert!(spectrometer.histogram().unwrap_err().to_string().contains("flush"));
    spectrometer.finish(&mut drop).unwrap();
    assert_eq!(spectrometer.histogram().unwrap()[0][129], 3);
    assert!(spectrometer.push(&[1], &mut drop).unwrap_err().to_string().contains("reset"));

    spectrometer.reset().unwrap();
    assert!(
        catch_unwind(AssertUnwindSafe(|| spectrometer.push(&[1; 16], &mut |_| panic!("the caller's"))))
            .is_err()
    );
    assert_eq!(spectrometer.push(&[1], &mut drop).unwrap_err().kind(), ErrorKind::Device);
}

#[test]
fn recycled_records_leave_no_trace() {
    let stream = gated(Encoding::I8, 2, 16, 4);
    let mut settings = usual(stream, 16, 4);
    settings.kurtosis = true;
    // Each record leaves one gate empty.
    let bytes = simulate(&stream, 8, |signal| signal.half_period = 64);
    let bits = |record: &Record| {
        [&record.spectra[..], &record.kurtosis].concat().iter().map(|x| x.to_bits()).collect()
    };
    let want: Vec<Vec<u32>> = run_on(&cpu(), &settings, &bytes).records.iter().map(bits).collect();
    let (mut spectrometer, mut got) = (Spectrometer::new(&cpu(), &settings).unwrap(), Vec::new());
    for (turn, block) in bytes.chunks(bytes.len() / 8).enumerate() {
        let mut record = Record::default();
        spectrometer.push(block, &mut |new| record = new).unwrap();
        got.push(bits(&record));
        record.spectra.fill(7.0);
        record.kurtosis.resize(record.kurtosis.len() + turn % 2, 7.0);
        spectrometer.recycle(record);
    }
    assert_eq!(got, want);
}
