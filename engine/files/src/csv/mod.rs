//! Tables of text, as people save them: bytes go in; the columns asked for come out.
//!
//! Opening looks at the first rows alone: `text` settles the encoding, `sample` the delimiter and
//! `frame` the header. Reading is `body`, which cuts `rows`, parses each `column` and fills a `grid`.
//! Several readers each take some of the rows, and `relay` joins what they find.

mod body;
mod cell;
mod column;
mod flaw;
mod frame;
mod grid;
mod options;
mod relay;
mod rows;
mod sample;
mod short;
mod text;
mod write;

pub use options::{Decimal, Delimiter, Options};
pub(crate) use text::{decode, is_text, normalise};
pub use write::{Cell, table};
pub(crate) use write::{check_shapes, write};

use crate::error::{Error, Result, quoted, refuse};
use crate::memory::Block;
use crate::names::Names;
use crate::source::Format;
use crate::{Share, Stored};
use cell::Class;
use column::Habits;
use frame::{Frame, Header};
use rows::{MAX_COLUMNS, MAX_ROW, Row, Splitter, TooLong};
use sample::{Sample, WINDOW};

/// An open table.
pub(crate) struct Table {
    text: Block,
    delimiter: Option<Delimiter>,
    frame: Frame,
    names: Names,
    habits: Habits,
    has_numbers: bool,
    /// Whether the first column holds numbers.
    starts_with_numbers: bool,
    /// Whether lines of text above the header or the data were passed over.
    has_title: bool,
    /// Whether rows like `1,5` were cut in two with nothing but convention to go by.
    may_be_one_column: bool,
}

impl Table {
    pub(crate) fn open(block: Block, options: &Options) -> Result<Table> {
        let text = text::normalise(block)?;
        let (start, declared) = declared_delimiter(&text)?;
        let options = Options { delimiter: options.delimiter.or(declared), ..options.clone() };
        let (sample, frame) = outline(&text, start, &options)?;

        let body = || sample.lines.iter().filter(|line| line.row.start >= frame.body);
        let cells = body().flat_map(|line| line.row.cells.iter().copied());
        let top = if let Header::Row(start) = frame.header { start } else { frame.body };
        let unsettled = options.delimiter.is_none() && options.decimal.is_none();
        Ok(Table {
            delimiter: sample.delimiter,
            names: Names::new(frame.titles.clone(), "column"),
            habits: Habits::new(cells, sample.delimiter, &options),
            has_numbers: sample.support > 0,
            starts_with_numbers: body().any(|line| line.classes[0] == Class::Value),
            has_title: sample.lines.first().is_some_and(|line| line.row.start < top),
            may_be_one_column: unsettled && sample.could_be_one_column(&text),
            text: text.clone(),
            frame,
        })
    }

    pub(crate) fn has_numbers(&self) -> bool {
        self.has_numbers
    }

    fn width(&self) -> usize {
        self.frame.titles.len()
    }

    /// The number and the text of the row at `start`, for a message.
    fn describe_row(&self, start: usize) -> String {
        self.describe_line(text::line_at(&self.text, start), start)
    }

    fn describe_line(&self, number: usize, start: usize) -> String {
        let line = text::decode(self.text[start..text::next_line(&self.text, start)].trim_ascii());
        format!("row {number} ({})", quoted(&line))
    }
}

impl Format for Table {
    fn names(&self) -> &Names {
        &self.names
    }

    fn read(&self, positions: &[usize], share: Share) -> Result<Vec<Stored>> {
        self.columns(positions, share)
    }

    fn find(&self, names: &[&str]) -> Result<Vec<usize>> {
        // A comment may fit the columns by chance, so its titles do not hide c0, c1 and so on.
        let by_number = |name: &str| {
            let position = name.strip_prefix('c')?.parse().ok()?;
            (matches!(self.frame.header, Header::Comment(_)) && position < self.width()).then_some(position)
        };
        self.names.find_all(names, by_number).map_err(|error| {
            let taken = match self.frame.header {
                Header::Row(_) if !self.has_title => return error,
                Header::Row(start) | Header::Comment(start) => {
                    format!("The names come from {}", self.describe_row(start))
                }
                Header::None => format!("No header was found above {}", self.describe_row(self.frame.body)),
            };
            Error::Input(format!(
                "{error}. {taken}; to take them from another row, give its number with --header"
            ))
        })
    }

    fn read_only(&self, share: Share) -> Result<Stored> {
        if self.width() == 1 || matches!(self.frame.header, Header::Row(_)) {
            let column = self.columns(&[self.names.only()?], share)?.remove(0);
            // No name was matched, so nothing confirms that the header is not a bad first cell.
            return Ok(match self.frame.header {
                Header::Row(start) if self.has_title && column.warning().is_none() => {
                    column.warn(Some(format!("{} was taken as the header", self.describe_row(start))))
                }
                _ => column,
            });
        }
        if self.may_be_one_column && self.frame.header == Header::None {
            refuse!(
                "{} may be two whole numbers or one with a decimal comma; say which with --delimiter comma \
                 or --decimal comma",
                self.describe_row(self.frame.body)
            );
        }
        self.matrix(share)
    }
}

/// Where the table starts, and the delimiter that a first line like `sep=;` declares.
fn declared_delimiter(text: &[u8]) -> Result<(usize, Option<Delimiter>)> {
    let line = text.strip_prefix(b"\"").unwrap_or(text);
    match line.split_at_checked(4) {
        Some((key, [byte, rest @ ..]))
            if key.eq_ignore_ascii_case(b"sep=")
                && rest.first().is_none_or(|next| b"\r\n\",; \t".contains(next)) =>
        {
            let delimiter = text::decode(&[*byte]).parse().map_err(|error: Error| error.at("row 1"))?;
            Ok((text::next_line(&text[..text.len().min(MAX_ROW)], 0), Some(delimiter)))
        }
        _ => Ok((0, None)),
    }
}

/// Samples the table and finds its header, or takes the one that the options name.
fn outline<'a>(text: &'a Block, start: usize, options: &Options) -> Result<(Sample<'a>, Frame)> {
    let too_long = |TooLong(row)| too_long(text::line_at(text, row));
    let Some(number @ 1..) = options.header else {
        let sample = sample::detect(text, start, options).map_err(too_long)?;
        if sample.lines.is_empty() {
            let place =
                if text.len() > WINDOW { format!(" in its first {WINDOW} bytes") } else { String::new() };
            refuse!("the file has only blank lines and comments{place}");
        }
        let frame =
            if options.header.is_none() { Frame::detect(text, &sample)? } else { Frame::headless(&sample) };
        return Ok((sample, frame));
    };
    let window = &text[..text.len().min(WINDOW)];
    let starts = std::iter::successors(Some(0), |&at| Some(text::next_line(window, at)));
    let Some(line) = starts.take_while(|&at| at < window.len()).nth(number - 1) else {
        refuse!(
            "the header cannot be in row {number}: the file is shorter, or that is past its first {WINDOW} bytes"
        );
    };
    let start = text.len() - frame::uncommented(&text[line..]).len();
    let sample = sample::detect(text, start, options).map_err(too_long)?;
    let mut row = Row::default();
    Splitter::new(text, start, sample.delimiter).next(&mut row).map_err(too_long)?;
    if row.filled() == 0 {
        refuse!("the header cannot be in row {number}, which is empty");
    }
    let frame = Frame::under(&row, &sample);
    Ok((sample, frame))
}

fn too_long(line: usize) -> Error {
    Error::Input(format!("row {line} is too long; the limits are {MAX_ROW} bytes and {MAX_COLUMNS} cells"))
}
