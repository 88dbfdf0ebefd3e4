//! MUD.

use crate::{BINS, assert_refused, counts, open, parse, patched, position};

const HISTOGRAM: u32 = 0x0102_0002;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}

fn section(kind: u32, instance: u32, body: &[u8]) -> Vec<u8> {
    [&words(&[12 + body.len() as u32, kind, instance]), body].concat()
}

fn narrowed(counts: &[u32], width: usize) -> Vec<u8> {
    counts.iter().flat_map(|count| count.to_le_bytes().into_iter().take(width)).collect()
}

/// Runs of the narrowest width, which is 0 for zeros.
fn packed(counts: &[u32]) -> Vec<u8> {
    let width = |count: &u32| (32 - count.leading_zeros()).div_ceil(8) as usize;
    let runs = counts.chunk_by(|a, b| width(a) == width(b));
    runs.flat_map(|run| {
        [vec![run.len() as u8, 0, width(&run[0]) as u8], narrowed(run, width(&run[0]))].concat()
    })
    .collect()
}

fn histogram(number: u32, width: u32, resolution: u32, stored: &[u8]) -> Vec<u8> {
    let size = stored.len() as u32;
    let header =
        [words(&[0, size, BINS as u32, width, resolution, 0, 5, 8, 39, 1, 3, 0]), string("Back")].concat();
    [section(HISTOGRAM, number, &header), section(0x0102_0003, number, &[&words(&[size]), stored].concat())]
        .concat()
}

fn group(histograms: &[Vec<u8>]) -> Vec<u8> {
    let texts = [
        "Cu in a field",
        "TRIUMF",
        "M20",
        "TD",
        "LAMPF",
        "",
        "Cu",
        "",
        "",
        "",
        "150.47(0.06)K",
        "1.5(0.1)kG",
    ];
    let run =
        section(0x0102_0001, 1, &[words(&[1, 77, 1_240_662_407, 0, 0]), texts.map(string).concat()].concat());
    let members = [run, section(0x0102_0004, 1, &[9; 7]), histograms.concat()].concat();
    [section(0x0101_0003, 1, &words(&[0, members.len() as u32])), members].concat()
}

pub fn file() -> Vec<u8> {
    group(&[
        histogram(1, 0, 3, &packed(&counts(1))),
        histogram(2, 2, 3, &narrowed(&counts(2), 2)),
        histogram(3, 4, 3, &narrowed(&counts(3), 4)),
        histogram(4, 0, 3, &packed(&counts(4))),
    ])
}

#[test]
fn mud_is_read() {
    let run = open(&file(), [1, 2, 3, 4]);
    let (header, first) = (run.header(), &run.histograms()[0]);
    assert_eq!((&*first.name, first.t0, first.good_bins), ("Back", Some(5.0), Some((8, 39))));
    assert_eq!(
        (header.run_number, header.field, &*header.temperatures),
        (Some(77), Some(1500.0), &[150.47][..])
    );
    assert_eq!(
        (header.sample.as_deref(), header.start.as_deref()),
        (Some("Cu"), Some("2009-04-25 12:26:47 UTC"))
    );
}

#[test]
fn a_resolution_is_a_code_or_femtoseconds() {
    for (stated, bin_ns) in [(3, 0.625), (18, 0.1953125), (781_250, 0.78125)] {
        let run = parse(&group(&[histogram(1, 0, stated, &packed(&[0; BINS]))]), None).unwrap();
        assert!((run.bin_ns() - bin_ns).abs() < 1e-15);
        assert_eq!(run.counts(1).unwrap(), [0.0; BINS]);
    }
}

#[test]
fn damaged_mud_is_refused() {
    let zeros = |number, resolution, bins| histogram(number, 0, resolution, &packed(&vec![0; bins]));
    assert_refused(&group(&[zeros(1, 3, BINS + 1)]), "has 40 bins, but counts for 41");
    assert_refused(&group(&[zeros(1, 3, BINS), zeros(2, 4, BINS)]), "histogram 2 has bins of");
    assert_refused(&group(&[zeros(1, 3, BINS), zeros(1, 3, BINS)]), "two histograms have the number 1");
    assert_refused(&group(&[histogram(1, 3, 3, &[0; 120])]), "3 bytes each");
    assert_refused(&patched(file(), 8, &words(&[0x0202_0000])), "a time-integral run");
    let place = [string("M20"), string("TD"), string("LAMPF")].concat();
    for texts in [["BNQR", "TD", "LAMP"], ["M20", "TD-bNMR", ""]] {
        let at = position(&file(), &place);
        assert_refused(&patched(file(), at, &texts.map(string).concat()), "a beta-NMR run");
    }
    let at = position(&file(), &HISTOGRAM.to_le_bytes()) - 4;
    assert_refused(&patched(file(), at, &[0; 4]), &format!("the section at byte {at}: its size of 0 bytes"));
    assert_refused(&patched(file(), at + 20, &[255; 4]), "4294967295 bins");
}
