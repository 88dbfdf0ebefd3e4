//! The readers, on generated files.

mod damage;
mod dcd;
mod pdb;
mod xml;

use isofold_amoeba_formats::{Cell, Error, Frames, SystemFile, read_system};
use std::io::Write;
use std::path::Path;

type Plain = (Vec<[f64; 3]>, Option<Cell>);

/// The file's name says nothing of its format.
fn with_file<R>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> R) -> R {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), bytes).unwrap();
    read(&folder.path().join("input"))
}

fn system(bytes: impl AsRef<[u8]>) -> Result<SystemFile, Error> {
    with_file(bytes, read_system)
}

/// Every frame, and the warning.
fn read(bytes: impl AsRef<[u8]>) -> Result<(Vec<Plain>, Option<String>), Error> {
    with_file(bytes, |path| {
        let mut file = Frames::open(path)?;
        let frames = file.by_ref().map(|frame| frame.map(|frame| (frame.positions, frame.cell)));
        Ok((frames.collect::<Result<_, _>>()?, file.warning()))
    })
}

#[track_caller]
fn frames(bytes: impl AsRef<[u8]>) -> Vec<Plain> {
    read(bytes).unwrap().0
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, Error>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains("input") && message.contains(cause), "no {cause:?} in: {message}");
}

fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A text as editors, shells and other systems save it.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let (start, end) = text.split_at(text.len() / 2);
    let texts = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', "  \n\n"),
        format!("\u{feff}{text}"),
        format!("\n\n{}", text.trim_end()),
        text.to_lowercase(),
        text.to_uppercase(),
    ];
    let others = [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzipped(text),
        [gzipped(start), gzipped(end)].concat(),
    ];
    texts.map(String::into_bytes).into_iter().chain(others).collect()
}

#[track_caller]
fn assert_cell(got: Option<Cell>, want: Cell) {
    let close =
        got.unwrap().as_flattened().iter().zip(want.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-12);
    assert!(close, "{got:?} is not {want:?}");
}

#[test]
#[ignore = "needs ISOFOLD_AMOEBA_REFERENCE"]
fn reference_data_is_read() {
    let folder = std::path::PathBuf::from(std::env::var_os("ISOFOLD_AMOEBA_REFERENCE").unwrap());
    let file = read_system(&folder.join("peptide/system.xml.gz")).unwrap();
    let frame = Frames::open(&folder.join("peptide/state.xml.gz")).unwrap().next().unwrap().unwrap();
    assert_eq!((file.system.atoms.len(), frame.positions.len()), (114, 114));
    assert!(file.skipped.iter().any(|force| force == "AmoebaVdwForce"));
}
