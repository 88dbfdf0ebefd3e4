//! The readers, on bytes that only have the form of points.

mod properties;
mod texts;

use isofold_curves_core::{Encoding, Group};
use isofold_curves_formats::{Dialect, Points, Reader};
use isofold_files::Result;

/// Gives `read` a reader, and the path of a file with this content.
fn with_file<T>(content: impl AsRef<[u8]>, read: impl FnOnce(&mut Reader, &str) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    read(&mut Reader::new(drop), file.path().to_str().unwrap())
}

/// Points of 32 bytes.
fn dialect() -> Dialect {
    Dialect { group: Group::Bn254G1, encodings: vec![Encoding::Arkworks], is_point: |_, _, _, _| false }
}

fn points(content: impl AsRef<[u8]>) -> Result<Points> {
    with_file(content, |reader, path| reader.points(path, &dialect()))
}

/// The sum and the signed index of each term, over 100 points.
fn terms(content: impl AsRef<[u8]>) -> Result<Vec<(usize, u32)>> {
    let (points, mut terms) = (points([0; 3200])?, Vec::new());
    with_file(content, |reader, path| {
        let indices = reader.indices(path)?;
        reader.sums(&points, Vec::new(), None, Some(indices))?.terms(|sum, word| terms.push((sum, word)))
    })?;
    Ok(terms)
}
