//! One test for each fault of psrdada_cpp's `gated_spectrometer`.

use crate::oracle;
use crate::running::{assert_same, by_hand, cpu, feed, gated, run, run_on, simulate, usual};
use isofold_spectrometer::{Encoding, Heaps, Products, Spectrometer, Stream};

/// The stream with more side words, of which the last is selected.
fn with_words(mut stream: Stream, words: usize) -> Stream {
    let old = stream.heaps.unwrap();
    let count = old.block_bytes / (old.heap_bytes + 8);
    let mut heaps = Heaps::new(count * (old.heap_bytes + 8 * words), old.heap_bytes);
    (heaps.side_words, heaps.selected_word) = (words, words - 1);
    stream.heaps = Some(heaps);
    stream
}

/// Runs one record for each heap, with the diode switching at each, and requires the gates to alternate.
fn gates_alternate(stream: Stream, heap: usize) {
    let bytes = simulate(&stream, 1, |signal| signal.half_period = heap as u64);
    let (records, kept) =
        (run(&usual(stream, 256, heap as u64 / 256), &bytes), (heap * stream.polarisations) as u64);
    assert_eq!(records.len(), 12);
    for (at, record) in records.iter().enumerate() {
        assert_eq!((record.samples[at % 2], record.samples[1 - at % 2]), (kept, 0));
        assert!(record.spectrum(0, at % 2)[5] > 0.0 && record.spectrum(0, 1 - at % 2)[5] == 0.0);
    }
}

#[test]
fn twelve_bit_heaps_have_their_own_side_words() {
    gates_alternate(gated(Encoding::I12, 1, 4096, 12), 4096);
}

#[test]
fn records_within_a_block_assume_no_size_of_heap() {
    gates_alternate(with_words(gated(Encoding::I8, 1, 1024, 12), 3), 1024);
}

#[test]
fn a_flag_of_either_polarisation_acts_on_its_own_block() {
    let x: &[i8] = &[1, 2];
    let blocks =
        [[0, 1], [0, 0], [1, 8], [1, 0]].map(|[first, second]| by_hand(&[&[(x, &[first]), (x, &[second])]]));
    let records = run(&usual(gated(Encoding::I8, 2, 2, 1), 2, 1), &blocks.concat());
    assert_eq!(
        records.iter().map(|record| record.samples).collect::<Vec<_>>(),
        [[0, 4], [4, 0], [0, 0], [0, 4]]
    );
}

#[test]
fn a_baseline_is_the_mean_of_one_block_and_polarisation() {
    let block = |x: i8, y: i8, word: u64| by_hand(&[&[(&[x, x], &[word]), (&[y, y], &[word])]]);
    let bytes = [block(1, 2, 0), block(10, 20, 0), block(99, 99, 1)].concat();
    let mut settings = usual(gated(Encoding::I8, 2, 2, 1), 2, 3);
    settings.products = Products::Power;
    let record = run(&settings, &bytes).remove(0);
    assert_eq!(
        [record.spectrum(0, 0)[0], record.spectrum(1, 0)[0]],
        [4.0 + 2.0 * 400.0, 16.0 + 2.0 * 1600.0]
    );
}

#[test]
fn records_of_several_blocks_are_neither_short_nor_lost_nor_leaked() {
    let stream = gated(Encoding::I8, 1, 64, 4);
    let bytes = simulate(&stream, 7, |signal| (signal.offset, signal.half_period) = (30.0, 192));
    let settings = usual(stream, 64, 12);
    let mut spectrometer = Spectrometer::new(&cpu(), &settings).unwrap();
    let first = feed(&mut spectrometer, &bytes[..bytes.len() - 9], || 100);
    assert_eq!(first.records.iter().map(|record| record.samples).collect::<Vec<_>>(), [[384; 2]; 2]);
    oracle::check(&settings, &bytes[..bytes.len() - 9], &first, "the first observation");
    spectrometer.reset().unwrap();
    spectrometer.push(&bytes[..bytes.len() - 200], &mut drop).unwrap();
    spectrometer.reset().unwrap();
    assert_same(&feed(&mut spectrometer, &bytes[..bytes.len() - 9], || 100), &first, "the third observation");
}

#[test]
fn sizes_need_not_divide() {
    let stream = gated(Encoding::I12, 2, 50, 7);
    let bytes =
        simulate(&stream, 11, |signal| (signal.offset, signal.half_period, signal.loss) = (-9.0, 170, 0.1));
    for (n, m) in [(48, 13), (101, 3), (1200, 1)] {
        let settings = usual(stream, n, m);
        oracle::check(&settings, &bytes, &run_on(&cpu(), &settings, &bytes), "sizes that do not divide");
    }
}

#[test]
fn runs_repeat_and_kept_samples_never_meet_the_baseline() {
    let stream = gated(Encoding::I8, 2, 256, 24);
    let block = |offset: f64| simulate(&stream, 1, |signal| signal.offset = offset);
    let after = |first: f64, threads| {
        let device = cpu().with_threads(threads).with_tuning(threads as u64);
        run_on(&device, &usual(stream, 64, 96), &[block(first), block(0.0)].concat()).records.remove(1)
    };
    assert_eq!(after(33.3, 1), after(-71.7, 4));
}

#[test]
fn two_polarisations_may_have_several_side_words() {
    gates_alternate(with_words(gated(Encoding::I8, 2, 512, 12), 2), 512);
}
