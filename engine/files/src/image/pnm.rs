//! Netpbm (PBM, PGM and PPM, binary and plain): a file's bytes go in and its samples come out, or the reverse.

use super::Plane;
use super::limits::{Pace, check_sides, room};
use super::samples::{range_warning, shape, unpack};
use crate::error::{Error, Result, quoted, refuse};
use crate::memory::{Block, Scratch};
use crate::{Stored, npy};
use isofold_types::{DType, Layout};
use std::io::Write;

/// What some editors put before a plain file's text.
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A place in the file's text.
struct Words<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Words<'a> {
    fn new(text: &'a [u8]) -> Words<'a> {
        Words { text, at: if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 } }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn skip_comment(&mut self) {
        if self.rest().starts_with(b"#") {
            self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
        }
    }

    /// The next word, cut after `most` bytes. It is empty at the end of the text.
    fn word(&mut self, most: usize) -> &'a [u8] {
        loop {
            self.skip_comment();
            match self.rest().first() {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                _ => break,
            }
        }
        let rest = self.rest();
        let len =
            rest.iter().take(most).take_while(|&&byte| !byte.is_ascii_whitespace() && byte != b'#').count();
        self.at += len;
        &rest[..len]
    }

    /// The next word as a number up to `most`. `what` says what it stands for.
    fn number(&mut self, what: &str, digits: usize, most: usize) -> Result<usize> {
        let word = self.word(digits);
        let digit = |value: usize, byte: &u8| {
            value.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)? as usize)
        };
        match word.iter().try_fold(0, digit) {
            _ if word.is_empty() => refuse!("the file ends where {what} should be"),
            Some(value) if value <= most => Ok(value),
            _ => refuse!(
                "line {}: {what} must be a whole number up to {most}, not {}",
                self.line(),
                quoted(&String::from_utf8_lossy(&word[..word.len().min(256)]))
            ),
        }
    }

    fn line(&self) -> usize {
        let count = |end| memchr::memchr_iter(end, &self.text[..self.at]).count();
        1 + count(b'\n').max(count(b'\r'))
    }
}

struct Header {
    width: usize,
    height: usize,
    channels: usize,
    /// The value of white, or none in a bitmap, where a set bit is black.
    white: Option<usize>,
    plain: bool,
    sides_share_a_line: bool,
}

impl Header {
    fn parse(words: &mut Words) -> Result<Header> {
        let &[b'P', kind @ b'1'..=b'6'] = words.word(3) else {
            refuse!("a Netpbm image must start with one of P1 to P6")
        };
        let width = words.number("the width", usize::MAX, u32::MAX as usize)?;
        let line = words.line();
        let height = words.number("the height", usize::MAX, u32::MAX as usize)?;
        let sides_share_a_line = words.line() == line;
        let white = match kind {
            b'1' | b'4' => None,
            _ => Some(words.number("the largest value", usize::MAX, u16::MAX.into())?),
        };
        let channels = if matches!(kind, b'3' | b'6') { 3 } else { 1 };
        Ok(Header { width, height, channels, white, plain: kind <= b'3', sides_share_a_line })
    }

    fn layout(&self) -> Layout {
        let dtype = self.white.map_or(DType::Bool, |white| if white > 255 { DType::U16 } else { DType::U8 });
        Layout::dense(dtype, &shape(self.height, self.width, self.channels))
    }
}

pub(crate) fn has_signature(start: &[u8]) -> bool {
    matches!(Words::new(start).rest(), [b'P', b'1'..=b'6', next, ..] if next.is_ascii_whitespace() || *next == b'#')
}

/// Whether text with the signature is an image, and not a table whose first column is named, say, `P2`.
pub(crate) fn is_likely(file: &[u8]) -> bool {
    Header::parse(&mut Words::new(file)).is_ok_and(|header| header.sides_share_a_line)
}

pub(super) fn read(file: &Block) -> Result<Stored> {
    // PowerShell makes UTF-16 of the plain text that a program prints. Any other file stays as it is, since its last
    // sample may look like the Ctrl-Z that ends a text.
    let file = &if has_signature(file) { file.clone() } else { file.clone().into_text()? };
    let mut words = Words::new(file);
    let header = Header::parse(&mut words)?;
    check_sides(header.width, header.height)?;
    if header.white == Some(0) {
        refuse!("line {}: the largest value cannot be 0", words.line());
    }
    let array = if header.plain { read_plain(&header, words) } else { read_binary(&header, words, file) }?;
    Ok(array.warn(header.white.filter(|white| ![255, 65535].contains(white)).map(range_warning)))
}

fn read_plain(header: &Header, mut words: Words) -> Result<Stored> {
    let layout = header.layout();
    let (count, size) = (layout.size(), layout.dtype.size());
    let claim = format!("{} x {} pixels need {count} values", header.width, header.height);
    if count > words.rest().len() {
        refuse!("{claim}, but only {} bytes follow the header", words.rest().len());
    }
    let (mut samples, mut pace) = (room(count * size)?, Pace::default());
    for (index, sample) in samples.chunks_exact_mut(size).enumerate() {
        let start = words.at;
        let value = match header.white {
            Some(white) => words.number("a value", usize::MAX, white),
            None => words.number("a value", 1, 1).map(|black| 1 - black),
        };
        match value {
            Ok(value) => sample.copy_from_slice(&value.to_le_bytes()[..size]),
            Err(_) if (Words { at: start, ..words }).word(1).is_empty() => {
                refuse!("{claim}, but the file has {index}")
            }
            Err(error) => return Err(error),
        }
        pace.pass(words.at - start);
    }
    // Old DOS editors end a text with Ctrl-Z.
    if !matches!(words.word(2), b"" | b"\x1a") {
        refuse!("line {}: {claim}, but the file has more", words.line());
    }
    Ok(Stored::new(layout, samples.freeze()))
}

fn read_binary(header: &Header, mut words: Words, file: &Block) -> Result<Stored> {
    let (width, height, layout) = (header.width, header.height, header.layout());
    let bytes = header.white.map_or(width.div_ceil(8) * height, |_| layout.size() * layout.dtype.size());
    // One blank ends the header. Where the sizes allow it, so does a Windows line end.
    // The format wants that blank even after the line end of a comment, but not all writers add it.
    let has_comment = words.rest().starts_with(b"#");
    words.skip_comment();
    let rest = words.rest();
    let is_double = (rest.starts_with(b"\r\n") && rest.len() >= bytes + 2)
        || (has_comment && rest.len() == bytes + 2 && rest[1].is_ascii_whitespace());
    let start = (words.at + 1 + usize::from(is_double)).min(file.len());
    let follow = file.len() - start;
    let claim = format!("{width} x {height} pixels need {bytes} bytes, but {follow} follow the header");
    match file.get(start + bytes..) {
        None => refuse!("the file is cut short: {claim}"),
        Some(b"" | b"\n" | b"\r\n") => {}
        Some(more) if has_signature(more) => refuse!("the file holds several images; give each its own file"),
        Some(_) => refuse!("{claim}"),
    }
    let data = file.slice(start..start + bytes);
    let Some(white) = header.white else { return Ok(Stored::new(layout, bitmap(&data, width)?.freeze())) };
    let array = npy::array(Layout { swapped: white > 255, ..layout }, false, data)?;
    let largest = |piece: &[u8]| match white {
        ..=255 => piece.iter().copied().max().map(usize::from),
        _ => piece.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).max().map(usize::from),
    };
    if ![255, 65535].contains(&white)
        && let Some(value) = array.block().pieces().filter_map(largest).find(|&value| value > white)
    {
        refuse!("a pixel has the value {value}, but the header says that the largest is {white}");
    }
    Ok(array)
}

/// True is white, as in every other format.
fn bitmap(packed: &[u8], width: usize) -> Result<Scratch> {
    let mut pixels = unpack(packed, width, 1)?;
    pixels.iter_mut().for_each(|pixel| *pixel ^= 1);
    Ok(pixels)
}

pub(super) fn write(mut out: impl Write, plane: Plane, bits: usize) -> Result<()> {
    let kind = if plane.shape.get(2) == Some(&3) { 6 } else { 5 };
    writeln!(out, "P{kind}\n{} {}\n{}", plane.shape[1], plane.shape[0], (1 << bits) - 1)
        .map_err(Error::system)?;
    plane.write_samples(&mut out, bits, true)
}
