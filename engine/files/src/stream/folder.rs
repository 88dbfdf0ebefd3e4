//! A folder goes in; the paths of its images and npy files come out, in the order that a person would count them.

use crate::error::{Error, Result, quoted, refuse};
use crate::image;
use crate::source::extension;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Whether files with this extension, in lower case, are frames, both to read and to write.
pub(super) fn is_frame(extension: &str) -> bool {
    extension == "npy" || image::Format::named(extension).is_some()
}

pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut frames, mut others) = (Vec::new(), Vec::new());
    for entry in folder.read_dir().map_err(Error::on_path)? {
        let path = entry.map_err(Error::on_path)?.path();
        if !name(&path).starts_with(b".") && !path.is_dir() {
            if is_frame(&extension(&path)) { &mut frames } else { &mut others }.push(path);
        }
    }
    if frames.is_empty() {
        let other = others.iter().map(|path| String::from_utf8_lossy(name(path))).min();
        let other = other.map(|name| format!(", only others such as {}", quoted(&name))).unwrap_or_default();
        refuse!("the folder has no PNG, TIFF, PGM, PPM or npy files{other}");
    }
    sort_naturally(&mut frames, Path::file_stem);
    Ok(frames)
}

/// Sorts by one piece of each path, with `2` before `10`.
pub(crate) fn sort_naturally(paths: &mut [PathBuf], piece: fn(&Path) -> Option<&OsStr>) {
    paths
        .sort_by_cached_key(|path| (parts(piece(path).unwrap_or_default().as_encoded_bytes()), path.clone()));
}

fn name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// A run of digits, or of anything else.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    /// With no leading zeros, so that a longer number is a larger one.
    Number {
        len: usize,
        digits: Vec<u8>,
    },
    Text(Vec<u8>),
}

fn parts(stem: &[u8]) -> Vec<Part> {
    let part = |run: &[u8]| {
        if !run[0].is_ascii_digit() {
            return Part::Text(run.to_ascii_lowercase());
        }
        let digits: Vec<u8> = run.iter().copied().skip_while(|&digit| digit == b'0').collect();
        Part::Number { len: digits.len(), digits }
    };
    stem.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
}
