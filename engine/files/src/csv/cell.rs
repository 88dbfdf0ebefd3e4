//! The text of one cell goes in; its value, or what it shows about the file's notation, comes out.

use super::Decimal;
use super::short::Short;
use super::text::decode;

/// What a cell could be, in any notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// A number, `true` or `false`.
    Value,
    Missing,
    Text,
}

pub(super) fn classify(cell: &[u8]) -> Class {
    if is_missing(cell) {
        Class::Missing
    } else if float(cell, Decimal::Point).is_some() || boolean(cell).is_some() || hint(cell).is_some() {
        Class::Value
    } else {
        Class::Text
    }
}

pub(super) fn is_missing(cell: &[u8]) -> bool {
    ["", "NA", "N/A", "#N/A", "<NA>", "null", "None"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn boolean(cell: &[u8]) -> Option<bool> {
    let truth = cell.eq_ignore_ascii_case(b"true");
    (truth || cell.eq_ignore_ascii_case(b"false")).then_some(truth)
}

/// Digits with an optional sign, if their magnitude fits 64 bits.
#[inline]
pub(super) fn integer(cell: &[u8]) -> Option<i128> {
    if let Some(Short { negative, digits, decimals: None }) = Short::parse(cell, b'.') {
        return Some((i64::from(digits) * (1 - 2 * i64::from(negative))).into());
    }
    let digits = unsigned(cell);
    let mut magnitude = 0u64;
    for &byte in digits {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return None;
        }
        magnitude = magnitude.checked_mul(10)?.checked_add(digit.into())?;
    }
    let magnitude = i128::from(magnitude);
    (!digits.is_empty()).then(|| if cell[0] == b'-' { -magnitude } else { magnitude })
}

/// A plain number with this decimal mark, correctly rounded.
#[inline]
pub(super) fn float(cell: &[u8], mark: Decimal) -> Option<f64> {
    Short::parse(cell, mark.byte()).map_or_else(|| long_float(cell, mark), |short| Some(short.to_f64()))
}

fn long_float(cell: &[u8], mark: Decimal) -> Option<f64> {
    if mark == Decimal::Point {
        return fast_float2::parse(cell).ok();
    }
    let swap = |byte: &u8| match *byte {
        b',' => b'.',
        b'.' => b',',
        other => other,
    };
    let mut swapped = [0; 32];
    let Some(swapped) = swapped.get_mut(..cell.len()) else {
        return fast_float2::parse(cell.iter().map(swap).collect::<Vec<u8>>()).ok();
    };
    swapped.iter_mut().zip(cell).for_each(|(to, from)| *to = swap(from));
    fast_float2::parse(swapped).ok()
}

/// How a column writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Notation {
    pub mark: Decimal,
    /// Whether the other mark may stand between thousands.
    pub grouped: bool,
}

/// Rewrites a number in plain form with a decimal point: without groups of thousands, typographic
/// signs and spaces, or Fortran's `D` for `e`. The result is not always a number.
pub(super) fn plain(cell: &[u8], notation: Notation) -> Option<String> {
    if cell.len() > 1024 {
        return None;
    }
    let text = decode(cell).trim().replace('\u{2212}', "-");
    let body = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (mark, other) = (char::from(notation.mark.byte()), char::from(notation.mark.other().byte()));
    let (whole, rest) = body.split_at(body.find([mark, 'e', 'E', 'd', 'D']).unwrap_or(body.len()));
    let mut plain = text[..text.len() - body.len()].to_owned();
    match whole.chars().find(|&c| c == other || "'\u{2019}\u{a0}\u{2009}\u{202f}".contains(c)) {
        None => plain += whole,
        Some(separator) => {
            let mut groups = whole.split(separator);
            let first = groups.next()?;
            let regular =
                (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|g| g.len() == 3);
            if !regular || (separator == other && !notation.grouped) {
                return None;
            }
            plain.extend(whole.split(separator));
        }
    }
    (!rest.contains(other)).then(|| plain + &rest.replace(mark, ".").replace(['d', 'D'], "e"))
}

/// What one number shows about the notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    /// It is the same in either: `12`, `1e5`.
    Neutral,
    /// Its one mark may be decimal or stand between thousands: `1,234`.
    Doubtful(Decimal),
    /// It can be read in one way: `1,5`, `0.234`, `1.234,5`.
    Proves(Notation),
}

/// What a cell shows, or `None` if it is no number in any notation.
pub(super) fn hint(cell: &[u8]) -> Option<Hint> {
    if unsigned(cell).first()?.is_ascii_alphabetic() {
        return float(cell, Decimal::Point).map(|_| Hint::Neutral);
    }
    let parses = |mark, grouped| {
        plain(cell, Notation { mark, grouped })
            .is_some_and(|text| float(text.as_bytes(), Decimal::Point).is_some())
    };
    let marks = [Decimal::Point, Decimal::Comma];
    let ungrouped = (marks.into_iter().find(|&mark| float(cell, mark).is_some()))
        .or_else(|| marks.into_iter().find(|&mark| parses(mark, false)));
    let Some(mark) = ungrouped else {
        let mark = marks.into_iter().find(|&mark| parses(mark, true))?;
        return Some(Hint::Proves(Notation { mark, grouped: true }));
    };
    Some(match cell.iter().position(|&byte| byte == mark.byte()) {
        None => Hint::Neutral,
        Some(at) if could_group(&cell[at..]) && parses(mark.other(), true) => Hint::Doubtful(mark),
        Some(_) => Hint::Proves(Notation { mark, grouped: false }),
    })
}

/// Whether exactly three digits, and no exponent, follow the mark at the start of `tail`.
fn could_group(tail: &[u8]) -> bool {
    tail.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() == 3
}

#[inline]
fn unsigned(cell: &[u8]) -> &[u8] {
    match cell {
        [b'-' | b'+', rest @ ..] => rest,
        _ => cell,
    }
}
