//! What a user can say about a table that the reader would otherwise work out.

use crate::error::{Error, quoted, refuse};
use std::num::NonZero;
use std::str::FromStr;

/// Settings for reading. Each is detected when it is `None`. All but `threads` concern CSV alone.
///
/// Messages refer to them as `--delimiter`, `--decimal` and `--header`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// What separates the cells.
    pub delimiter: Option<Delimiter>,
    /// The decimal mark. When it is given, the other mark may group thousands.
    pub decimal: Option<Decimal>,
    /// The line that holds the column names, counted from 1, or 0 if there is none.
    pub header: Option<usize>,
    /// The most threads that unpack HDF5 and Parquet.
    pub threads: Option<NonZero<usize>>,
}

/// What separates the cells of a row. It parses from the character or from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    /// `,`
    Comma,
    /// `;`
    Semicolon,
    /// One tab.
    Tab,
    /// `|`
    Pipe,
    /// Any run of spaces and tabs.
    Blanks,
}

impl Delimiter {
    pub(super) fn byte(self) -> u8 {
        match self {
            Delimiter::Comma => b',',
            Delimiter::Semicolon => b';',
            Delimiter::Tab => b'\t',
            Delimiter::Pipe => b'|',
            Delimiter::Blanks => b' ',
        }
    }
}

impl FromStr for Delimiter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Delimiter, Error> {
        Ok(match text {
            "," | "comma" => Delimiter::Comma,
            ";" | "semicolon" => Delimiter::Semicolon,
            "\t" | "\\t" | "tab" => Delimiter::Tab,
            "|" | "pipe" => Delimiter::Pipe,
            " " | "space" | "blanks" => Delimiter::Blanks,
            _ => refuse!("{} is not a delimiter; use comma, semicolon, tab, pipe or blanks", quoted(text)),
        })
    }
}

/// The mark between a number's whole part and its fraction. It parses from the character or its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}

impl Decimal {
    pub(super) fn byte(self) -> u8 {
        match self {
            Decimal::Point => b'.',
            Decimal::Comma => b',',
        }
    }

    pub(super) fn other(self) -> Decimal {
        match self {
            Decimal::Point => Decimal::Comma,
            Decimal::Comma => Decimal::Point,
        }
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Decimal, Error> {
        Ok(match text {
            "." | "point" | "dot" => Decimal::Point,
            "," | "comma" => Decimal::Comma,
            _ => refuse!("{} is not a decimal mark; use point or comma", quoted(text)),
        })
    }
}
