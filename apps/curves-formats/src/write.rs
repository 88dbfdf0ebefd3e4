//! Packed points go in; hex lines, a JSON list or packed bytes come out.

use crate::hex;
use isofold_curves_core::Encoding;
use std::io::{self, Write};

/// The points that are written at a time.
const PIECE: usize = 1024;

/// How a list of points is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A line of 0x-hex for each.
    Hex,
    /// A list of such strings.
    Json,
    /// Their bytes. In an encoding of arkworks, their count comes first.
    Bytes,
}

/// Writes points that have `size` bytes each.
pub fn write_points(
    bytes: &[u8],
    size: usize,
    encoding: Encoding,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    if format == Format::Bytes {
        if matches!(encoding, Encoding::Arkworks | Encoding::ArkworksUncompressed) {
            out.write_all(&((bytes.len() / size) as u64).to_le_bytes())?;
        }
        return bytes.chunks(PIECE * size).try_for_each(|piece| out.write_all(piece));
    }
    let [mut before, between, after, end] = match format {
        Format::Json if bytes.is_empty() => ["", "", "", "[]\n"],
        Format::Json => ["[\n  \"", ",\n  \"", "\"", "\n]\n"],
        _ => ["", "", "\n", ""],
    };
    let mut text = Vec::new();
    for piece in bytes.chunks(PIECE * size) {
        for point in piece.chunks(size) {
            text.extend(std::mem::replace(&mut before, between).as_bytes());
            hex::write(point, &mut text);
            text.extend(after.as_bytes());
        }
        out.write_all(&text)?;
        text.clear();
    }
    out.write_all(end.as_bytes())
}
