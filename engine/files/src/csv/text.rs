//! A file's bytes go in; text in which ASCII characters are single bytes comes out.
//!
//! UTF-8 and Latin-1 are left where they lie, since only names and messages need decoding.

use crate::Share;
use crate::error::{Result, refuse};
use crate::memory::{Block, Spool};
use std::borrow::Cow;
use std::ops::Range;

type Unit = fn([u8; 2]) -> u16;

/// How to read UTF-16, if a byte order mark or the zeros beside the first characters show it.
fn utf16(bytes: &[u8]) -> Option<Unit> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] => None,
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

/// Whether the start of a file is text. A stray control character is forgiven.
pub(crate) fn is_text(start: &[u8]) -> bool {
    let is_control = |unit: &u16| matches!(unit, 0..=8 | 14..=26 | 28..=31);
    let units: Vec<u16> = match utf16(start) {
        Some(unit) => start.as_chunks().0.iter().map(|&pair| unit(pair)).collect(),
        None => start.iter().map(|&byte| byte.into()).collect(),
    };
    units.iter().copied().filter(is_control).count() <= 1 + units.len() / 16
}

/// Converts UTF-16, and removes a byte order mark and the Ctrl-Z with which DOS ends a file.
pub(crate) fn normalise(mut block: Block) -> Result<Block> {
    if let Some(unit) = utf16(&block) {
        if !block.len().is_multiple_of(2) {
            refuse!("the file is truncated: UTF-16 text cannot have {} bytes", block.len());
        }
        let units = block.pieces().flat_map(|piece| piece.as_chunks().0).map(|&pair| unit(pair));
        let (mut spool, mut run) = (Spool::default(), String::new());
        for character in char::decode_utf16(units) {
            run.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
            if run.len() >= 1 << 16 {
                spool.push(run.as_bytes())?;
                run.clear();
            }
        }
        spool.push(run.as_bytes())?;
        block = spool.finish()?;
    }
    let filled = block.trim_ascii_end();
    if filled.ends_with(b"\x1a") {
        block = block.slice(0..filled.iter().rposition(|&byte| byte != 0x1a).map_or(0, |last| last + 1));
    }
    let mark = "\u{feff}".as_bytes();
    Ok(if block.starts_with(mark) { block.slice(mark.len()..block.len()) } else { block })
}

/// UTF-8, or else Latin-1.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), Cow::from)
}

/// The number of the line that holds `position`, counted from 1 as an editor does.
pub(super) fn line_at(text: &Block, position: usize) -> usize {
    1 + line_ends(text, 0..position)
}

/// As [`line_at`], for all the readers of `share` together. Each counts in its own bytes.
pub(super) fn shared_line_at(text: &Block, position: usize, share: Share) -> Result<usize> {
    let own = share.of(text.len());
    let (ends, _) = share.tally(line_ends(text, own.start.min(position)..own.end.min(position)), 0)?;
    Ok(1 + ends)
}

fn line_ends(text: &Block, bytes: Range<usize>) -> usize {
    let (mut ends, mut previous) =
        (0, if bytes.is_empty() || bytes.start == 0 { 0 } else { text[bytes.start - 1] });
    for &byte in text.slice(bytes).pieces().flatten() {
        ends += usize::from(byte == b'\r' || (byte == b'\n' && previous != b'\r'));
        previous = byte;
    }
    ends
}

/// Where the line after the one that holds `position` starts.
pub(super) fn next_line(text: &[u8], position: usize) -> usize {
    match memchr::memchr2(b'\n', b'\r', &text[position..]).map(|length| position + length) {
        Some(end) if text[end..].starts_with(b"\r\n") => end + 2,
        Some(end) => end + 1,
        None => text.len(),
    }
}
