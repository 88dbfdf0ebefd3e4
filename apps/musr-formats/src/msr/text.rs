//! A file's bytes go in; text comes out, with what is needed to write the same bytes again.

/// How a text file's characters are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    units: Units,
    marked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Units {
    Utf8,
    Latin1,
    Utf16 { big: bool },
}

const MARK: &str = "\u{feff}";

/// Reads UTF-16, UTF-8 or else Latin-1, without a byte order mark. `None` if the bytes are not text.
pub(crate) fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let (units, mark) = match bytes {
        [0xff, 0xfe, ..] => (Units::Utf16 { big: false }, 2),
        [0xfe, 0xff, ..] => (Units::Utf16 { big: true }, 2),
        [1..=255, 0, 1..=255, 0, ..] => (Units::Utf16 { big: false }, 0),
        [0, 1..=255, 0, 1..=255, ..] => (Units::Utf16 { big: true }, 0),
        _ => {
            let units = if str::from_utf8(bytes).is_ok() { Units::Utf8 } else { Units::Latin1 };
            (units, if bytes.starts_with(MARK.as_bytes()) { MARK.len() } else { 0 })
        }
    };
    let body = &bytes[mark..];
    let text = match units {
        Units::Utf8 => String::from_utf8(body.into()).ok()?,
        Units::Latin1 => body.iter().copied().map(char::from).collect(),
        Units::Utf16 { big } => {
            let (pairs, []) = body.as_chunks() else { return None };
            let unit = if big { u16::from_be_bytes } else { u16::from_le_bytes };
            char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()?
        }
    };
    (!text.contains('\0')).then_some((text, Encoding { units, marked: mark > 0 }))
}

impl Encoding {
    /// Whether every character of `text` can be written.
    pub(super) fn holds(self, text: &str) -> bool {
        self.units != Units::Latin1 || text.chars().all(|c| u8::try_from(c).is_ok())
    }

    /// The bytes of `text`. Latin-1 writes `?` for a character that it lacks.
    pub(super) fn encode(self, text: &str) -> Vec<u8> {
        let mark = if self.marked { MARK } else { "" };
        match self.units {
            Units::Utf8 => [mark, text].concat().into_bytes(),
            Units::Latin1 => mark.bytes().chain(text.chars().map(|c| c.try_into().unwrap_or(b'?'))).collect(),
            Units::Utf16 { big } => {
                // Without a mark, only the zeros beside its first characters show that a file is UTF-16.
                let mark = if text.chars().take(2).all(|c| u8::try_from(c).is_ok()) { mark } else { MARK };
                let bytes = if big { u16::to_be_bytes } else { u16::to_le_bytes };
                mark.encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
            }
        }
    }
}

/// Each line and its ending, which is LF, CRLF, CR, or nothing for the last.
pub(super) fn lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) =
            text.split_at(text.bytes().position(|b| b == b'\n' || b == b'\r').unwrap_or(text.len()));
        let ending;
        (ending, text) = rest.split_at(if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) });
        Some((line, ending))
    })
}
