//! The parsers of the tools' formats.

mod curves;
mod molecules;
mod muons;
mod rings;
mod voltages;

use crate::Target;
use std::fmt::Display;
use std::path::PathBuf;
use tempfile::TempDir;

/// What every file is called, and so every message must say.
const LABEL: &str = "sample";
/// Where an input is cut, for a parser that takes several files.
const CUT: &str = "\n--8<--\n";

pub const TARGETS: &[Target] = &[
    Target { words: muons::fit_words, ..Target::new("msr", muons::fits, muons::fit) },
    Target::new("muon-counts", muons::counts, muons::run),
    Target::new("root", Vec::new, muons::run),
    Target::new("nexus-hdf4", muons::hdf4, muons::run),
    Target::new("nexus-hdf5", muons::hdf5, muons::run),
    Target { words: muons::table_words, ..Target::new("muon-table", muons::tables, muons::table) },
    Target { words: voltages::words, ..Target::new("dada", voltages::dada, voltages::recording) },
    Target::new("vdif", voltages::vdif, voltages::recording),
    Target { words: voltages::words, ..Target::new("guppi", voltages::guppi, voltages::recording) },
    Target { words: voltages::words, ..Target::new("ring-header", voltages::headers, voltages::header) },
    Target::new("ring-control", rings::scripts, rings::script),
    Target { words: curves::words, ..Target::new("curve-lists", curves::lists, curves::list) },
    Target { words: curves::words, ..Target::new("curve-sums", curves::selections, curves::sums) },
    Target::new("curve-encodings", curves::encodings, curves::encoding),
    Target::new("system-xml", molecules::systems, molecules::system),
    Target::new("positions", molecules::trajectories, molecules::frames),
];

/// A message names the file, and is safe to print.
fn check(error: &impl Display) {
    let message = error.to_string();
    assert!(message.contains(LABEL) && !message.contains(char::is_control), "{message:?}");
}

/// Writes up to three files, which last as long as their folder.
fn saved(mut bytes: &[u8]) -> (TempDir, Vec<PathBuf>) {
    let (folder, mut parts) = (tempfile::tempdir().unwrap(), Vec::new());
    while let Some(at) = memchr::memmem::find(bytes, CUT.as_bytes()).filter(|_| parts.len() < 2) {
        parts.push(&bytes[..at]);
        bytes = &bytes[at + CUT.len()..];
    }
    parts.push(bytes);
    let paths: Vec<_> = (0..parts.len()).map(|at| folder.path().join(format!("{LABEL}{at}"))).collect();
    paths.iter().zip(parts).for_each(|(path, part)| std::fs::write(path, part).unwrap());
    (folder, paths)
}

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

fn packed(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
