//! Bytes go in; lines and strings come out, however the file was saved.

use std::borrow::Cow;

/// Converts UTF-16 to UTF-8 and blanks a byte order mark. UTF-8 and Latin-1 stay where they lie.
pub(super) fn normalise(mut bytes: Vec<u8>) -> Vec<u8> {
    let unit: Option<fn([u8; 2]) -> u16> = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(u16::from_be_bytes),
        _ => None,
    };
    if let Some(unit) = unit {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        bytes = String::from_utf16_lossy(&units).into_bytes();
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes[..3].fill(b' ');
    }
    bytes
}

/// UTF-8, or else Latin-1.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), Cow::from)
}

/// A header's text up to any NUL, on one line and trimmed. `None` if it says nothing.
pub(super) fn entry(bytes: &[u8]) -> Option<String> {
    let text = decode(bytes.split(|&byte| byte == 0).next()?).replace(char::is_control, " ");
    let text = text.trim();
    (!["", "n/a", "??"].contains(&text)).then(|| text.into())
}

/// A line without its ending.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// From 1.
    pub number: usize,
    /// Where it starts in the text.
    pub start: usize,
    pub bytes: &'a [u8],
}

/// The lines of a text, which may end in LF, CRLF or CR.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    let (mut number, mut next) = (0, 0);
    std::iter::from_fn(move || {
        let (start, rest) = (next, text.get(next..).filter(|rest| !rest.is_empty())?);
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += length + 1 + usize::from(rest[length..].starts_with(b"\r\n"));
        number += 1;
        Some(Line { number, start, bytes: &rest[..length] })
    })
}
