//! Bytes go in; lines and strings come out, however the file was saved.

use std::borrow::Cow;

/// Converts UTF-16 to UTF-8 and blanks a byte order mark. UTF-8 and Latin-1 stay where they lie.
pub(super) fn normalise(mut bytes: Vec<u8>) -> Vec<u8> {
    let may_be_wide = matches!(bytes[..], [0xfe | 0xff | 0, ..] | [_, 0, ..]);
    if may_be_wide && let Some((text, _)) = crate::msr::text::decode(&bytes) {
        return text.into_bytes();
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
