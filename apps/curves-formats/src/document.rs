//! A file's bytes go in; whether they are lines, JSON or packed bytes comes out.

use isofold_files::{Block, Result, refuse};

/// How many of the first bytes decide.
const HEAD: usize = 4096;
/// A file up to this size can be printable by chance, so its name has a say.
const SHORT: usize = 64;

/// Each is long enough that packed bytes do not start with it by chance.
const FOREIGN: [(&[u8], &str); 12] = [
    (b"\x93NUMPY", "an npy file"),
    (b"PK\x03\x04", "a zip archive"),
    (b"\x1f\x8b\x08\x00", "compressed with gzip"),
    (b"\x1f\x8b\x08\x08", "compressed with gzip"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"\xff\x06\0\0sNaPpY", "compressed with snappy"),
    (b"\x89PNG", "a PNG image"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x7fELF", "a program"),
    (b"\xd0\xcf\x11\xe0", "an Excel or Office file"),
    (b"\xff\xfe\0\0\x30\0\0\0", "text in UTF-32"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Lines,
    Json,
    Bytes,
}

/// An input, and the part of it that `FILE:KEY` names.
#[derive(Clone)]
pub(crate) struct Document {
    pub label: String,
    pub key: Option<String>,
    pub bytes: Block,
    pub form: Form,
    /// The bytes before they were decoded as text.
    pub original: Block,
}

impl Document {
    pub fn new(label: String, bytes: Block) -> Result<Document> {
        let is_named_binary = [".bin", ".ssz"].iter().any(|end| label.to_ascii_lowercase().ends_with(end));
        let is_chance = is_named_binary && bytes.len() <= SHORT && !bytes.starts_with(b"0x");
        if !bytes.is_empty() && (is_chance || !is_text(&bytes[..bytes.len().min(HEAD)])) {
            return Ok(Document { label, key: None, original: bytes.clone(), bytes, form: Form::Bytes });
        }
        let (original, bytes) = (bytes.clone(), bytes.into_text().map_err(|error| error.at(&label))?);
        let is_json = matches!(bytes.trim_ascii_start().first(), Some(b'[' | b'{'));
        Ok(Document {
            label,
            key: None,
            original,
            bytes,
            form: if is_json { Form::Json } else { Form::Lines },
        })
    }

    /// Whether a text may be packed bytes that are printable by chance: it is short, and not meant as hex or JSON.
    pub fn may_be_bytes(&self) -> bool {
        let text = self.bytes.trim_ascii();
        let is_hex = matches!(text, [b'0', b'x' | b'X', ..])
            || !text.is_empty() && text.iter().all(u8::is_ascii_hexdigit);
        let is_json = matches!(text, [b'[', .., b']'] | [b'{', .., b'}']);
        self.original.len() <= SHORT && self.key.is_none() && !is_hex && !is_json
    }

    /// Whether it is an npy or npz file.
    pub fn is_numpy(&self) -> bool {
        FOREIGN[..2].iter().any(|(magic, _)| self.bytes.starts_with(magic))
    }

    /// Its bytes, unless they are those of some other format. `plural` is what they should be.
    pub fn packed(&self, plural: &str) -> Result<Block> {
        let label = &self.label;
        if let Some((_, kind)) = FOREIGN.iter().find(|(magic, _)| self.original.starts_with(magic)) {
            refuse!("{label}: this is {kind}; {plural} are read from hex, JSON or packed bytes");
        }
        self.refuse_key()?;
        Ok(self.original.clone())
    }

    pub fn refuse_key(&self) -> Result<()> {
        match &self.key {
            Some(key) => refuse!("{}: this is not JSON, so it has no key {key:?}", self.label),
            None => Ok(()),
        }
    }
}

/// Random bytes pass for text only if they are very few.
fn is_text(head: &[u8]) -> bool {
    // A regular bitmap can be one letter over and over: alternate bits are `U`.
    if let [first, rest @ .., _] = head
        && first.is_ascii_alphabetic()
        && !first.is_ascii_hexdigit()
        && !rest.is_empty()
        && rest.iter().all(|byte| byte == first)
    {
        return false;
    }
    let bytes: Vec<u16> = head.iter().map(|&byte| byte.into()).collect();
    let wide = |unit: fn([u8; 2]) -> u16| Vec::from_iter(head.as_chunks().0.iter().map(|&pair| unit(pair)));
    let count = |units: &[u16], test: fn(u16) -> bool| units.iter().filter(|&&unit| test(unit)).count();
    let is_control = |unit| matches!(unit, 0..=8 | 14..=25 | 28..=31 | 127);
    let is_mostly_ascii = |units: &[u16]| {
        let ascii = count(units, |unit| matches!(unit, 9..=13 | 32..=126 | 0xfeff));
        count(units, is_control) == 0 && 4 * ascii >= 3 * units.len()
    };
    // The head may end in the middle of a character.
    let is_utf8 = str::from_utf8(head).map_or_else(|error| error.valid_up_to() + 4 > HEAD, |_| true);
    let hex = count(&bytes, |unit| b"0123456789abcdefABCDEFx\r\n".contains(&(unit as u8)));
    is_mostly_ascii(&bytes)
        || is_utf8 && count(&bytes, is_control) == 0
        || 4 * hex >= 3 * head.len() && head.len() >= 32
        || head.len() >= 4
            && [u16::from_le_bytes, u16::from_be_bytes].map(wide).iter().any(|units| is_mostly_ascii(units))
}
