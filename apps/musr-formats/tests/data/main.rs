//! The data readers, on files that the tests write and on the reference data.

mod damage;
mod mud;
mod nexus;
mod psi;
mod reference;
mod root;
mod root_writer;
mod tables;
mod wkm;

use std::path::Path;

use isofold_musr_formats::Result;
use isofold_musr_formats::data::{Format, Run};

/// The shape of every generated run.
const HISTOGRAMS: usize = 4;
const BINS: usize = 40;

/// The counts of a generated histogram.
fn counts(number: usize) -> Vec<u32> {
    (0..BINS).map(|bin| ((number * 1000 + bin * bin * 7) % 997) as u32).collect()
}

fn floats(counts: &[u32]) -> Vec<f64> {
    counts.iter().map(|&count| count.into()).collect()
}

fn parse(bytes: &[u8], format: Option<Format>) -> Result<Run> {
    Run::parse(bytes.into(), Path::new("sample"), format)
}

fn all_counts(run: &Run) -> Result<Vec<Vec<f64>>> {
    run.histograms().iter().map(|histogram| run.counts(histogram.number)).collect()
}

/// Opens a generated file, which must hold the generated counts under these numbers.
#[track_caller]
fn open(bytes: &[u8], numbers: [usize; HISTOGRAMS]) -> Run {
    let run = parse(bytes, None).unwrap();
    assert_eq!(run.histograms().iter().map(|histogram| histogram.number).collect::<Vec<_>>(), numbers);
    assert_eq!(all_counts(&run).unwrap(), [1, 2, 3, 4].map(|number| floats(&counts(number))));
    run
}

/// Opening the file or decoding its counts must fail, with these words in the message.
#[track_caller]
fn assert_refused(bytes: &[u8], words: &str) {
    let message = parse(bytes, None).and_then(|run| all_counts(&run)).unwrap_err().to_string();
    assert!(message.starts_with("sample") && message.contains(words), "{message}");
}

/// The file with other bytes at one place.
fn patched(mut file: Vec<u8>, at: usize, bytes: &[u8]) -> Vec<u8> {
    file[at..][..bytes.len()].copy_from_slice(bytes);
    file
}

fn position(file: &[u8], bytes: &[u8]) -> usize {
    memchr::memmem::find(file, bytes).unwrap()
}

/// A text as Unix, Windows and old Macs save it.
fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r").into(),
        text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn a_named_format_must_fit_the_contents() {
    for (file, format) in [(psi::bin(), Format::PsiMdu), (root::folders(false), Format::RootPpc)] {
        assert_eq!(parse(&file, Some(format)).unwrap().histograms().len(), HISTOGRAMS);
    }
    let cause = |bytes: &[u8], format| parse(bytes, Some(format)).unwrap_err().cause;
    assert_eq!(cause(&psi::bin(), Format::Mud), "the file is in the format PSI-BIN, not MUD");
    assert_eq!(cause(b"", Format::Nexus), "not a NEXUS file: the file is empty");
    assert!(cause(b"a title\nFITPARAMETER\n", Format::Mud).starts_with("not a MUD file"));
    assert_refused(b"1 2 3\n", "a table (ASCII) for fit type 8");
}

#[test]
fn formats_are_known_by_name_and_by_contents() {
    for format in Format::ALL {
        assert_eq!(Format::from_name(&format.name().to_lowercase()), Ok(format));
    }
    assert!(Format::from_name("db").unwrap_err().contains("not supported"));
    assert!(Format::from_name("ROOT").unwrap_err().contains("MUSR-ROOT"));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    for (bytes, format) in [
        (mud::file(), Format::Mud),
        (wkm::file(), Format::Wkm),
        (b"# made up\nHEADER\n".into(), Format::Ascii),
        (b"T4 rate\n1 2\n".into(), Format::Dat),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Format::of(&path), Ok(format));
    }
}

#[test]
fn a_missing_histogram_lists_those_that_exist() {
    let error = parse(&root::folders(false), None).unwrap().counts(3).unwrap_err();
    assert_eq!(error.to_string(), "sample: there is no histogram 3; the file has 1-2, 21-22");
}

#[test]
fn an_unreadable_or_huge_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bin");
    assert!(Run::open(&path, None).unwrap_err().cause.starts_with("cannot be read"));
    std::fs::File::create(&path).unwrap().set_len((1 << 30) + 1).unwrap();
    assert!(Run::open(&path, None).unwrap_err().cause.contains("limit of 1 GiB"));
}
