//! A text, as lines or JSON, goes in; its items come out in one form, and errors about them gain their place.

use crate::document::{Document, Form};
use crate::hex::shown;
use crate::json::{Choice, Step, spelled};
use crate::{Remark, lines};
use isofold_files::{Error, Result, refuse};
use std::fmt;

/// What a reader looks for.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub noun: &'static str,
    pub plural: &'static str,
    /// The JSON keys that hold it.
    pub names: &'static [&'static str],
    /// Whether a value under another key might be one.
    pub fits: fn(&[Step], Value) -> bool,
    /// Whether a record has a list of them, and not just one.
    pub lists: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    /// A word of a line, or a JSON string.
    Word(&'a [u8]),
    /// A JSON number. It may be -0.
    Whole {
        negative: bool,
        size: u64,
    },
    /// The decimal digits of a JSON integer of 2^64 or more.
    Large(&'a [u8]),
    EmptyList,
    /// What it is.
    Other(&'static str),
}

impl<'a> Value<'a> {
    /// The word, which should be the hex of a `noun`.
    pub fn word(self, noun: &str) -> Result<&'a [u8]> {
        if let Value::Word(word) = self {
            Ok(word)
        } else {
            refuse!("{self} is not a {noun}, which is a string of hex")
        }
    }

    /// Whether it has a minus sign, and its size. A spreadsheet's `.0` is forgiven.
    pub fn signed(self) -> Option<(bool, u64)> {
        match self {
            Value::Whole { negative, size } => Some((negative, size)),
            Value::Word(word) => {
                let text = str::from_utf8(word.strip_suffix(b".0").unwrap_or(word)).ok()?;
                let size = text.strip_prefix(['-', '\u{2212}']).filter(|size| !size.starts_with('+'));
                Some((size.is_some(), size.unwrap_or(text).parse().ok()?))
            }
            _ => None,
        }
    }

    /// A decimal number, which the Beacon API puts in quotes.
    pub fn natural(self) -> Result<u64> {
        if let Some((false, size)) = self.signed() {
            Ok(size)
        } else {
            refuse!("{self} is not a whole number")
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::Word(word) => f.write_str(&shown(word)),
            Value::Whole { negative, size } => {
                write!(f, "the number {}{size}", if negative { "-" } else { "" })
            }
            Value::Large(digits) => write!(f, "a number of {} digits", digits.len()),
            Value::EmptyList => f.write_str("an empty list"),
            Value::Other(what) => f.write_str(what),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Line(usize),
    Json(&'a [Step<'a>]),
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Line(line) => write!(f, "line {line}"),
            Place::Json(path) => f.write_str(&spelled(path, |_| false)),
        }
    }
}

/// An item, or a field that lies beside one.
pub(crate) struct Entry<'a> {
    /// Counts the items, or the lists of them, from 0.
    pub record: usize,
    pub field: Option<&'a str>,
    pub value: Value<'a>,
    pub place: Place<'a>,
}

/// The wanted items of a text.
pub(crate) struct Listing {
    pub document: Document,
    wanted: Wanted,
    choice: Option<Choice>,
}

impl Listing {
    pub fn new(document: Document, wanted: Wanted) -> Result<Listing> {
        let choice = if document.form == Form::Json {
            let choice = Choice::new(&document.bytes, document.key.as_deref(), &wanted);
            Some(choice.map_err(|error| error.at(&document.label))?)
        } else {
            document.refuse_key().map(|()| None)?
        };
        Ok(Listing { document, wanted, choice })
    }

    /// The JSON key that the items have.
    pub fn name(&self) -> Option<&str> {
        self.choice.as_ref()?.name()
    }

    /// The file, and the path in it.
    pub fn source(&self) -> String {
        match self.choice.as_ref().filter(|choice| choice.name().is_some()) {
            Some(choice) => format!("{}:{choice}", self.document.label),
            None => self.document.label.clone(),
        }
    }

    /// Visits each entry, and remarks on what was taken and what was passed over.
    pub fn read(&self, remarks: &mut Vec<Remark>, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let (label, plural, mut is_empty) = (&self.document.label, self.wanted.plural, true);
        let titles = self.walk(|entry| {
            is_empty = false;
            visit(entry)
        })?;
        if let Some(line) = titles.first() {
            if is_empty {
                refuse!("{label}: line {line}: this is text, and no {plural} follow it");
            }
            let lines: Vec<_> = titles.iter().map(|line| format!("line {line}")).collect();
            remarks.push(Remark::Warning(format!("{label}: passed over as a title: {}", lines.join(", "))));
        }
        if self.name().is_some() {
            remarks.push(Remark::Note(format!("the {plural} are {}", self.source())));
        }
        Ok(())
    }

    /// An error at the place of an item, which is found by reading the text again.
    pub fn refusal(&self, mut item: usize, cause: String) -> Error {
        let search = self.walk(|entry| {
            if entry.field.is_none() && !matches!(entry.value, Value::EmptyList) {
                item = item.checked_sub(1).ok_or_else(|| Error::Input(cause.clone()))?;
            }
            Ok(())
        });
        search.err().unwrap_or_else(|| Error::Input(cause).at(&self.document.label))
    }

    fn walk(&self, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<Vec<usize>> {
        let (text, mut items) = (&self.document.bytes, 0);
        let titles = match &self.choice {
            Some(choice) => choice.walk(text, &self.wanted, visit).map(|()| Vec::new()),
            None => lines::walk(text, |line, word| {
                let record = if self.wanted.lists { 0 } else { items };
                items += 1;
                visit(Entry { record, field: None, value: Value::Word(word), place: Place::Line(line) })
            }),
        };
        titles.map_err(|error| error.at(&self.document.label))
    }
}

/// Whether a value is a string of at least so many hex digits, going by its start.
pub(crate) fn is_hex(value: Value, least: usize) -> bool {
    let Value::Word(word) = value else { return false };
    crate::hex::digits(word).get(..least).is_some_and(|start| start.iter().all(u8::is_ascii_hexdigit))
}
