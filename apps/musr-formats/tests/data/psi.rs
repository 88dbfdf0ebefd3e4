//! PSI-BIN and PSI-MDU.

use crate::{BINS, HISTOGRAMS, assert_refused, counts, floats, open, parse, patched};

fn stored(number: usize) -> impl Iterator<Item = u8> {
    counts(number).into_iter().flat_map(u32::to_le_bytes)
}

fn header(size: usize, texts: &[(usize, &str)]) -> Vec<u8> {
    texts.iter().fold(vec![0; size], |file, (at, text)| patched(file, *at, text.as_bytes()))
}

/// Each histogram has three records of 16 bins, the last partly used.
pub fn bin() -> Vec<u8> {
    let mut file = header(
        1024,
        &[
            (0, "1N"),
            (138, "Cu        20mK      0.07T     powder"),
            (218, "08-MAY-0909-MAY-0905:52:0706:35:02"),
            (860, "Cu in a field   "),
            (948, "ForwBack"),
        ],
    );
    let words = [(2, 4), (6, 77), (28, BINS), (30, HISTOGRAMS), (130, 16), (132, 3), (134, 1)];
    for (at, word) in words.into_iter().chain([(458, 5), (490, 8), (522, 39)]) {
        file = patched(file, at, &(word as u16).to_le_bytes());
    }
    for number in 1..=HISTOGRAMS {
        file.resize(1024 + (number - 1) * 4 * 48, 0xff);
        file.extend(stored(number));
    }
    file
}

/// Tags 1 to 4 have counts from bin `first` on, and all but tag 2 are selected.
pub fn mdu(mark: &str, code: i32, first: i32) -> Vec<u8> {
    let tags = if mark == "T5" { 32 } else { 16 };
    let (settings, statistics) = (52 + 60 * tags, 72 + 8 * tags);
    let mut file = header(
        512 + settings + statistics,
        &[
            (0, mark),
            (2, "08-MAY-2014\x0005:52:07"),
            (52, "Cu        5.0K      7.5T"),
            (93, "Cu in a field"),
            (192, "1 3 4"),
            (392, "4.9 5.2 0"),
        ],
    );
    let sizes = [(496, 512), (500, settings as i32), (504, 60), (508, statistics as i32)];
    for (at, word) in [(44, 77), (176, 4), (548, code)].into_iter().chain(sizes) {
        file = patched(file, at, &word.to_le_bytes());
    }
    for index in 0..tags {
        // Tag 0 is the muon's, and the tags from 5 on span no bins.
        let has_counts = (1..=HISTOGRAMS).contains(&index);
        let last = if index <= HISTOGRAMS { first + BINS as i32 - 1 } else { first };
        file.extend(header(40, &[(0, &format!("D{index}")), (12, if index == 0 { "M" } else { "P" })]));
        file.extend([first, last, 2, 3, 9].into_iter().flat_map(i32::to_le_bytes));
        file.extend(stored(index).filter(|_| has_counts));
    }
    file
}

#[test]
fn psi_bin_is_read() {
    let run = open(&bin(), [1, 2, 3, 4]);
    let (header, histograms) = (run.header(), run.histograms());
    assert_eq!(run.bin_ns(), 1.25);
    assert_eq!(
        (&*histograms[0].name, histograms[0].t0, histograms[0].good_bins),
        ("Forw", Some(5.0), Some((8, 39)))
    );
    assert_eq!((&*histograms[1].name, histograms[1].t0, histograms[1].good_bins), ("Back", None, None));
    let shown: Vec<String> =
        header.entries().iter().map(|(label, value)| format!("{label}: {value}")).collect();
    assert_eq!(
        shown.join("; "),
        "format: PSI-BIN; title: Cu in a field; run: 77; laboratory: PSI; sample: Cu; orientation: powder; \
         temperature: 0.02 K; field: 700 G; start: 2009-05-08 05:52:07; end: 2009-05-09 06:35:02"
    );
}

#[test]
fn measured_values_replace_the_code_and_the_typed_temperature() {
    let file = patched(bin(), 1012, &0.001953125f32.to_le_bytes());
    let run = open(&patched(file, 716, [4.2f32, 4.3].map(f32::to_le_bytes).as_flattened()), [1, 2, 3, 4]);
    assert_eq!((run.bin_ns(), &*run.header().temperatures), (1.953125, &[4.2, 4.3][..]));
}

#[test]
fn damaged_psi_bin_is_refused() {
    assert_refused(&bin()[..1300], "histogram 2: truncated or corrupt: 160 bytes are needed at byte 1216");
    assert_refused(&patched(bin(), 30, &[17]), "17 histograms");
    assert_refused(&patched(bin(), 28, &[49]), "49 bins");
    assert_refused(&patched(bin(), 134, &[2]), "2 histograms to a record");
    assert_refused(&patched(bin(), 1012, &f32::NAN.to_le_bytes()), "the bin width is NaN");
    assert_refused(&patched(bin(), 1024 + 12, &[255; 4]), "histogram 1: bin 3 holds -1.0");
}

#[test]
fn tdc_files_keep_every_histogram() {
    for (mark, code, bin_ns) in [("T4", 200, 0.1953125), ("T5", 25, 0.0244140625)] {
        let run = open(&mdu(mark, code, 0), [1, 2, 3, 4]);
        let (header, second) = (run.header(), &run.histograms()[1]);
        assert_eq!((run.bin_ns(), &*second.name), (bin_ns, "D2"));
        assert_eq!((second.t0, second.good_bins), (Some(11.0), Some((15, 36))));
        assert_eq!(
            (header.run_number, header.field, &*header.temperatures),
            (Some(77), Some(75e3), &[4.9, 5.2][..])
        );
        assert_eq!(header.start.as_deref(), Some("2014-05-08 05:52:07"));
    }
}

#[test]
fn pta_files_keep_the_selected_tags_without_their_last_bin() {
    let run = parse(&mdu("M3", 10, 2), None).unwrap();
    assert_eq!((run.bin_ns(), run.histograms().len(), run.histograms()[0].t0), (0.3125, 3, Some(11.0)));
    assert_eq!(run.counts(2).unwrap(), floats(&[&[0, 0], &counts(3)[..BINS - 1]].concat()));
}

#[test]
fn damaged_psi_mdu_is_refused() {
    assert_refused(&mdu("T4", 26, 0), "unknown resolution code 26");
    assert_refused(&mdu("T4", 25, 1 << 30), "tag 1 spans bins");
    assert_refused(&patched(mdu("T4", 25, 0), 504, &[64]), "byte 504");
}
