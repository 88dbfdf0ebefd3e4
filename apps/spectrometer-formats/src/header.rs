//! The text of a DADA header goes in; its values come out, and its bytes with keys added.

use crate::{Result, quoted, refuse};
use std::fmt::Display;
use std::ops::Range;

/// Lines of `KEY value  # comment`, kept byte for byte. The first line with a key counts, and case matters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    text: Vec<u8>,
}

impl Header {
    /// The bytes of a header that has no `HDR_SIZE`.
    pub const USUAL_SIZE: usize = 4096;
    /// The largest `HDR_SIZE` that is read.
    pub const LARGEST_SIZE: usize = 16 << 20;

    /// Takes the text up to the first NUL.
    pub fn parse(bytes: &[u8]) -> Header {
        let text = match bytes.iter().position(|&byte| byte == 0) {
            Some(end) => &bytes[..end],
            None => &bytes[..(bytes.trim_ascii_end().len() + 1).min(bytes.len())],
        };
        Header { text: text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).to_vec() }
    }

    /// The text, without its padding.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Where the first line with `key` has the rest of its text, up to any comment.
    fn find(&self, key: &str) -> Option<Range<usize>> {
        let mut start = 0;
        self.text.split(|byte| b"\r\n".contains(byte)).find_map(|line| {
            let content = line.split(|&byte| byte == b'#').next().unwrap_or_default();
            let end = start + content.len();
            start += line.len() + 1;
            let rest = content.trim_ascii_start().strip_prefix(key.as_bytes())?;
            rest.first().is_none_or(u8::is_ascii_whitespace).then_some(end - rest.len()..end)
        })
    }

    /// The value of `key`, unless it is missing, empty or `unset`. It may be UTF-8 or Latin-1.
    pub fn get(&self, key: &str) -> Option<String> {
        let bytes = &self.text[self.find(key)?];
        let value = String::from_utf8(bytes.to_vec())
            .unwrap_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect());
        let value = value.trim();
        (!value.is_empty() && !value.eq_ignore_ascii_case("unset")).then(|| value.to_owned())
    }

    /// The value of `key` as `read` makes it out, which should be `what`.
    pub(crate) fn read<T>(
        &self,
        key: &str,
        what: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        match read(&value) {
            None => refuse!("the header's {key} is {}, which is not {what}", quoted(&value)),
            read => Ok(read),
        }
    }

    /// The value of `key`, which must be a finite number.
    pub fn number(&self, key: &str) -> Result<Option<f64>> {
        self.read(key, "a number", |text| text.parse().ok().filter(|number: &f64| number.is_finite()))
    }

    /// The value of `key`, which must be a whole number, though it may be written like `1600000000.0`.
    pub fn integer(&self, key: &str) -> Result<Option<u64>> {
        self.read(key, "a whole number from 0 up", whole_number)
    }

    /// `HDR_SIZE`: the bytes from the start of a file to its payload.
    pub fn size(&self) -> Result<usize> {
        match self.integer("HDR_SIZE")? {
            None => Ok(Header::USUAL_SIZE),
            Some(size) if (1..=Header::LARGEST_SIZE as u64).contains(&size) => Ok(size as usize),
            Some(size) => {
                refuse!("the header's HDR_SIZE is {size}; it must be from 1 to {}", Header::LARGEST_SIZE)
            }
        }
    }

    /// Adds a line break, and then a line for each key.
    pub fn append(&mut self, entries: &[(&str, &dyn Display)]) {
        self.text.push(b'\n');
        entries.iter().for_each(|(key, value)| self.push(key, value));
    }

    /// Changes the value of `key`, or adds a line for it.
    pub fn set(&mut self, key: &str, value: impl Display) {
        let Some(rest) = self.find(key) else { return self.push(key, value) };
        let old = &self.text[rest.clone()];
        let indent = (old.len() - old.trim_ascii_start().len()).max(1);
        let gap = if self.text.get(rest.end) == Some(&b'#') { " " } else { "" };
        self.text.splice(rest, format!("{:indent$}{}{gap}", "", one_line(value)).into_bytes());
    }

    fn push(&mut self, key: &str, value: impl Display) {
        if self.text.last().is_some_and(|&byte| byte != b'\n') {
            self.text.push(b'\n');
        }
        self.text.extend(format!("{key:<24} {}\n", one_line(value)).bytes());
    }

    /// The header for a file: 4096 bytes, or the least multiple of that which holds it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut sizes =
            (1..).map(|multiple| multiple * Header::USUAL_SIZE).filter(|&size| size > self.text.len());
        sizes.find_map(|size| self.padded(size)).expect("some size holds the text")
    }

    /// The text in `size` bytes, with `HDR_SIZE` to match, if it fits with a NUL after it.
    pub fn padded(&self, size: usize) -> Option<Vec<u8>> {
        let mut header = self.clone();
        if header.size() != Ok(size) {
            // A reader looks for the size in the first 4096 bytes.
            match header.find("HDR_SIZE") {
                Some(_) => header.set("HDR_SIZE", size),
                None => drop(header.text.splice(..0, format!("HDR_SIZE {size}\n").into_bytes())),
            }
        }
        (header.text.len() < size).then(|| {
            header.text.resize(size, 0);
            header.text
        })
    }
}

/// A value that can neither end its line nor start a comment.
fn one_line(value: impl Display) -> String {
    value.to_string().replace(|character: char| character.is_control() || character == '#', "_")
}

/// Reads `16`, `16.0` or `1.6e1`.
pub(crate) fn whole_number(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let exact = whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'));
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(number);
    exact.or_else(|| text.parse().ok().filter(is_whole).map(|number| number as u64))
}
