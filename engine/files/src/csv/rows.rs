//! Text and a delimiter go in; rows of cells come out, as slices of the text.

use super::Delimiter;
use super::short::ONES;
use super::text::next_line;

/// The most bytes in one row.
pub(super) const MAX_ROW: usize = 4 << 20;
/// The most cells in one row.
pub(super) const MAX_COLUMNS: usize = 1 << 16;

/// A row that passes [`MAX_ROW`] or [`MAX_COLUMNS`], and where it starts.
pub(super) struct TooLong(pub usize);

/// One row: a line, or several if a quoted cell holds line ends.
#[derive(Clone, Default)]
pub(super) struct Row<'a> {
    /// Where it starts in the text.
    pub start: usize,
    /// Where the next starts.
    pub end: usize,
    /// Without the quotes and blanks round them. A doubled quote inside is still doubled.
    pub cells: Vec<&'a [u8]>,
    /// Whether the line starts with `#`, which is then part of the first cell, or is a Markdown fence.
    pub comment: bool,
    /// Whether the first cell was in quotes.
    pub quoted: bool,
}

impl Row<'_> {
    /// The number of cells up to the last that is not empty.
    pub(super) fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether the row is a blank line or bare delimiters. A lone `""` is an empty cell instead.
    pub(super) fn is_blank(&self) -> bool {
        self.filled() == 0 && !(self.quoted && self.cells.len() == 1)
    }

    /// Whether the row has `width` cells, not counting trailing delimiters.
    pub(super) fn has_width(&self, width: usize) -> bool {
        self.cells.len() == width || (self.cells.len() > width && self.filled() <= width)
    }
}

/// Cuts text into rows. With no delimiter, each line is one cell.
pub(super) struct Splitter<'a> {
    text: &'a [u8],
    position: usize,
    delimiter: u8,
    /// The bytes that end a cell without quotes, besides line ends.
    stops: [u8; 2],
}

impl<'a> Splitter<'a> {
    pub(super) fn new(text: &'a [u8], position: usize, delimiter: Option<Delimiter>) -> Splitter<'a> {
        let delimiter = delimiter.map_or(b'\n', Delimiter::byte);
        Splitter {
            text,
            position,
            delimiter,
            stops: [delimiter, if delimiter == b' ' { b'\t' } else { delimiter }],
        }
    }

    /// Fills `row` with the next row, or returns false at the end of the text.
    pub(super) fn next(&mut self, row: &mut Row<'a>) -> Result<bool, TooLong> {
        let start = self.position;
        if start == self.text.len() {
            return Ok(false);
        }
        let window = &self.text[start..self.text.len().min(start + MAX_ROW + 2)];
        let mut at = self.skip_blanks(window, 0);
        row.cells.clear();
        row.quoted = window.get(at) == Some(&b'"');
        row.comment = matches!(window.get(at), Some(b'#' | b'`')) && is_comment(&window[at..]);
        loop {
            let in_quotes = window.get(at) == Some(&b'"') && !row.comment;
            let (cell, end) = in_quotes.then(|| self.quoted(window, at)).flatten().unwrap_or_else(|| {
                let end = self.cell_end(window, at);
                (&window[at..end], end)
            });
            row.cells.push(cell.trim_ascii());
            at = end;
            if ends_line(window, at) || row.cells.len() > MAX_COLUMNS {
                break;
            }
            at = self.skip_blanks(window, at + 1);
            if self.delimiter == b' '
                && (ends_line(window, at) || (window[at..].starts_with(b"# ") && !row.comment))
            {
                at += memchr::memchr2(b'\n', b'\r', &window[at..]).unwrap_or(window.len() - at);
                break;
            }
        }
        if at > MAX_ROW || row.cells.len() > MAX_COLUMNS {
            return Err(TooLong(start));
        }
        self.position = start + if window.get(at) == Some(&b'\n') { at + 1 } else { next_line(window, at) };
        (row.start, row.end) = (start, self.position);
        Ok(true)
    }

    #[inline]
    fn skip_blanks(&self, window: &[u8], mut at: usize) -> usize {
        while window.get(at).is_some_and(|&byte| byte == b' ' || (byte == b'\t' && self.delimiter != b'\t')) {
            at += 1;
        }
        at
    }

    /// The first delimiter or line end from `at`, sought eight bytes at a time.
    #[inline]
    fn cell_end(&self, window: &[u8], mut at: usize) -> usize {
        let stops = [self.stops[0], self.stops[1], b'\n', b'\r'];
        while let Some(bytes) = window[at..].first_chunk() {
            let word = u64::from_le_bytes(*bytes);
            // The lowest set bit marks the first byte that equals a stop; borrows disturb only later ones.
            let found = stops.iter().fold(0, |found, &stop| {
                let difference = word ^ (ONES * u64::from(stop));
                found | (difference.wrapping_sub(ONES) & !difference)
            }) & (ONES << 7);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at + window[at..].iter().take_while(|byte| !stops.contains(byte)).count()
    }

    /// The content of the quoted cell at `open`, and where the cell ends. A quote that does not close
    /// at the end of a cell is an ordinary character, so that it cannot swallow the rows after it.
    fn quoted(&self, window: &'a [u8], open: usize) -> Option<(&'a [u8], usize)> {
        let mut close = open + 1;
        loop {
            close += memchr::memchr(b'"', &window[close..])?;
            if window.get(close + 1) != Some(&b'"') {
                break;
            }
            close += 2;
        }
        let end = if self.delimiter == b' ' { close + 1 } else { self.skip_blanks(window, close + 1) };
        (ends_line(window, end) || self.stops.contains(&window[end])).then(|| (&window[open + 1..close], end))
    }
}

#[inline]
fn ends_line(window: &[u8], at: usize) -> bool {
    matches!(window.get(at), None | Some(b'\n' | b'\r'))
}

/// A spreadsheet's error value also starts with `#`, but is a cell.
fn is_comment(line: &[u8]) -> bool {
    const ERRORS: [&str; 9] = ["N/A", "NV", "DIV/0!", "VALUE!", "WERT!", "REF!", "NAME?", "NUM!", "NULL!"];
    match line.strip_prefix(b"#") {
        Some(rest) => !ERRORS.iter().any(|error| rest.starts_with(error.as_bytes())),
        None => line.starts_with(b"```"),
    }
}
