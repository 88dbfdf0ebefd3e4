//! A sample of rows goes in; the column titles, and where the data starts, come out.
//!
//! Only lines above a header, or lines with no value, are ever passed over. Any other irregular line
//! is left in the body, where reading it gives an error with its row.

use super::cell::{self, Class};
use super::rows::{Row, Splitter};
use super::sample::{Line, Sample};
use super::{Delimiter, text};
use crate::error::{Result, refuse};
use crate::memory::Block;

/// Where a table's titles came from, with the start of their line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Header {
    None,
    Row(usize),
    Comment(usize),
}

/// The outline of a table.
pub(super) struct Frame {
    pub header: Header,
    /// One for each column; empty where it has none.
    pub titles: Vec<String>,
    /// Where the body starts in the text.
    pub body: usize,
}

impl Frame {
    /// Works out the outline of a sample that has at least one line.
    pub(super) fn detect(text: &Block, sample: &Sample) -> Result<Frame> {
        let lines = &sample.lines;
        let Some(first) = first_data_line(sample) else {
            let widest = lines.iter().rev().max_by_key(|line| line.row.filled()).unwrap_or(&lines[0]);
            return Ok(Frame::under(&widest.row, sample));
        };
        if let Some(index) = header_line(sample, first) {
            check_one_table(text, &lines[..index])?;
            let mut frame = Frame::under(&lines[index].row, sample);
            check_no_slip(text, &frame)?;
            if let Some(units) = lines.get(index + 1).filter(|line| is_units(line)) {
                frame.body = units.row.end;
            }
            return Ok(frame);
        }

        let top = top_line(sample);
        let mut frame = Frame::headless(sample);
        if let Some((start, titles)) = comment_titles(text, sample, &lines[top], frame.titles.len()) {
            (frame.header, frame.titles) = (Header::Comment(start), titles);
        } else if let Some(header) = header_under_notes(sample) {
            frame = Frame::under(&header.row, sample);
        } else if has_numeric_titles(text, sample, top)? {
            frame = Frame::under(&lines[top].row, sample);
        } else if let Some(above) = lines[..top].last().filter(|line| is_uneven_header(sample, line)) {
            frame = Frame::under(&above.row, sample);
        }
        Ok(frame)
    }

    /// A table with no header.
    pub(super) fn headless(sample: &Sample) -> Frame {
        let top = &sample.lines[top_line(sample)].row;
        let width = if sample.support == 0 { top.filled() } else { data_width(sample) };
        Frame { header: Header::None, titles: vec![String::new(); width.max(1)], body: top.start }
    }

    /// A table whose header is `row`.
    pub(super) fn under(row: &Row, sample: &Sample) -> Frame {
        if let Some(titles) = spaced_titles(row, sample) {
            return Frame { header: Header::Row(row.start), titles, body: row.end };
        }
        let mut titles: Vec<String> = row.cells.iter().map(|cell| title(cell)).collect();
        let data_width = data_width(sample);
        // R leaves out the title of its quoted row names.
        if row.quoted && titles.len() + 1 == data_width && sample.typical().all(|line| line.row.quoted) {
            titles.insert(0, String::new());
        }
        titles.truncate(row.filled().max(data_width).max(1));
        Frame { header: Header::Row(row.start), titles, body: row.end }
    }
}

fn title(cell: &[u8]) -> String {
    text::decode(cell).trim().replace("\"\"", "\"")
}

/// The titles in a row with more words than its table of blanks has columns, as in `T (K) rho` or `mass  flow rate`.
fn spaced_titles(row: &Row, sample: &Sample) -> Option<Vec<String>> {
    let width = data_width(sample);
    let is_sentence = row.cells.last().is_some_and(|word| word.ends_with(b"."));
    if sample.delimiter != Some(Delimiter::Blanks) || row.cells.len() <= width || is_sentence {
        return None;
    }
    let is_unit = |_: &&[u8], next: &&[u8]| matches!(next, [b'(' | b'[', ..] | [.., b')' | b']']);
    // The cells are slices of one text.
    let is_near = |word: &&[u8], next: &&[u8]| next.as_ptr().addr() == word.as_ptr_range().end.addr() + 1;
    [is_unit, is_near].into_iter().find_map(|belongs| {
        let titles: Vec<String> =
            row.cells.chunk_by(belongs).map(|words| title(&words.join(&b' '))).collect();
        (titles.len() == width).then_some(titles)
    })
}

/// The number of columns, less those that only trailing delimiters make.
fn data_width(sample: &Sample) -> usize {
    sample.typical().map(|line| line.row.filled()).max().unwrap_or(0)
}

/// Whether most of the typical lines that fill this column hold a value in it.
fn is_numeric(sample: &Sample, column: usize) -> bool {
    let count = |class| sample.typical().filter(|line| line.classes[column] == class).count();
    count(Class::Value) >= count(Class::Text).max(1)
}

/// The first typical line with values in most numeric columns and text in none, unlike `Rate,100`.
fn first_data_line(sample: &Sample) -> Option<usize> {
    let numeric: Vec<usize> = (0..sample.width).filter(|&column| is_numeric(sample, column)).collect();
    let is_data = |line: &Line| {
        let count = |class| numeric.iter().filter(|&&column| line.classes[column] == class).count();
        line.classes.len() == sample.width
            && 2 * count(Class::Value) > numeric.len()
            && count(Class::Text) == 0
    };
    let lines = || sample.lines.iter();
    lines().position(is_data).or_else(|| lines().position(|line| line.has_value))
}

/// The first line that may be data. Between blanks a title often holds a number, as in `Run 5 of June`.
fn top_line(sample: &Sample) -> usize {
    let may_be_data = |line: &Line| match sample.delimiter {
        _ if !line.classes.contains(&Class::Text) => true,
        Some(Delimiter::Blanks) => {
            line.classes[0] == Class::Value || (line.has_value && line.classes.len() == sample.width)
        }
        _ => line.has_value,
    };
    sample.lines.iter().position(may_be_data).unwrap_or(0)
}

/// The line of titles above the data line `first`.
fn header_line(sample: &Sample, first: usize) -> Option<usize> {
    let (lines, width) = (&sample.lines, data_width(sample));
    let fits = |line: &Line| {
        let titles = line.classes.iter().filter(|&&class| class == Class::Text).count();
        // A spreadsheet pads a title with delimiters, which gives it the table's width.
        let padded = line.row.filled() == 1 && width > 1;
        let spans = line.classes.len() >= width && line.row.filled() <= sample.width;
        !line.has_value && titles > 0 && !padded && (spans || spaced_titles(&line.row, sample).is_some())
    };
    let mut index = lines[..first].iter().rposition(fits)?;
    while let Some(upper) = index.checked_sub(1).map(|above| &lines[above]).filter(|upper| fits(upper)) {
        let lower = &lines[index];
        let as_likely = match sample.delimiter {
            None => is_name(upper) && !is_name(lower),
            Some(Delimiter::Blanks) => false,
            Some(_) => oddness(upper, width) <= oddness(lower, width),
        };
        if !(is_units(lower) || (as_likely && upper.row.end == lower.row.start)) {
            break;
        }
        index -= 1;
    }
    Some(index)
}

/// A header under lines that look like data, as `Results, 2024` does above rows like `Bern,3`.
fn header_under_notes<'a>(sample: &'a Sample) -> Option<&'a Line<'a>> {
    let header = sample.header().filter(|line| line.classes.iter().all(|&class| class == Class::Text))?;
    let mut above = sample.lines.iter().take_while(|line| line.row.start < header.row.start);
    above.all(|line| line.classes[0] == Class::Text).then_some(header)
}

/// Refuses to pass over lines that are themselves a table: a row of titles above a row of values.
fn check_one_table(text: &Block, skipped: &[Line]) -> Result<()> {
    let is_table = |pair: &&[Line]| {
        let same_width = pair[0].row.filled() == pair[1].row.filled() && pair[0].row.filled() > 1;
        same_width && !pair[0].has_value && pair[1].has_value && !pair[1].classes.contains(&Class::Text)
    };
    if let Some(pair) = skipped.windows(2).find(is_table) {
        refuse!(
            "row {} starts one table and another follows; split the file, or give the row of the last header \
             with --header",
            text::line_at(text, pair[0].row.start)
        );
    }
    Ok(())
}

/// Refuses to take a mistyped first value, such as `1.5x`, for the title of the only column.
fn check_no_slip(text: &Block, frame: &Frame) -> Result<()> {
    if let ([title], Header::Row(start)) = (&frame.titles[..], frame.header)
        && title.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit())
        && title.chars().filter(|c| c.is_alphabetic()).count() <= 2
    {
        let row = text::line_at(text, start);
        refuse!(
            "row {row}: {title:?} is not a number; if it is the column's title, say so with --header {row}"
        );
    }
    Ok(())
}

/// How unlike a header a line of text is: by its empty or repeated cells, then by reading as a sentence.
fn oddness(line: &Line, width: usize) -> (usize, bool) {
    let mut cells: Vec<&[u8]> =
        line.row.cells[..width].iter().copied().filter(|cell| !cell.is_empty()).collect();
    cells.sort_unstable();
    cells.dedup();
    let is_phrase = |cell: &&[u8]| cell.contains(&b' ') && !cell.ends_with(b")") && !cell.ends_with(b"]");
    (width - cells.len(), cells.iter().any(is_phrase))
}

/// Whether a line of one cell starts with a letter and has no number among its words.
fn is_name(line: &Line) -> bool {
    let cell = line.row.cells[0];
    text::decode(cell).starts_with(char::is_alphabetic)
        && cell.split(|&byte| byte == b' ').all(|word| cell::classify(word) != Class::Value)
}

/// Whether every filled cell is in brackets, as in `(ms),[V]`.
fn is_units(line: &Line) -> bool {
    let is_unit = |cell: &&[u8]| match cell {
        [b'(', inner @ .., b')'] | [b'[', inner @ .., b']'] => cell::classify(inner) != Class::Value,
        _ => cell.is_empty(),
    };
    line.row.filled() > 0 && line.row.cells.iter().all(is_unit)
}

/// Whether a line of text with the wrong width is still meant as the header.
fn is_uneven_header(sample: &Sample, line: &Line) -> bool {
    line.row.filled() > 1 && (sample.delimiter != Some(Delimiter::Blanks) || line.row.quoted)
}

/// Whether the top line is a header in spite of its numbers, as in `time,400,450` or pandas' `,0,1`.
fn has_numeric_titles(text: &Block, sample: &Sample, top: usize) -> Result<bool> {
    let (line, Some(next)) = (&sample.lines[top], sample.lines.get(top + 1)) else { return Ok(false) };
    let counts_from_zero = |cells: &[&[u8]]| (0..).zip(cells).all(|(n, cell)| cell::integer(cell) == Some(n));
    let cells = &line.row.cells;
    if cells.len() > 2
        && counts_from_zero(cells)
        && next.row.cells.iter().all(|cell| cell::integer(cell).is_none())
    {
        refuse!(
            "row {0} counts 0, 1, 2 above rows of fractions, so it may be a header or data; \
             say which with --header {0} or --header 0",
            text::line_at(text, line.row.start)
        );
    }
    let text_above_number =
        line.classes.iter().zip(&next.classes).any(|pair| pair == (&Class::Text, &Class::Value));
    let pandas = cells.len() > 1 && cells[0].is_empty() && counts_from_zero(&cells[1..]);
    let starts_with_text = line.classes[0] == Class::Text && text_above_number;
    Ok(cells.len() == sample.width && (starts_with_text || (pandas && next.classes[0] != Class::Missing)))
}

/// The titles in the comment above `line`, if it has one for each column, as `numpy.savetxt` writes them.
fn comment_titles(text: &[u8], sample: &Sample, line: &Line, width: usize) -> Option<(usize, Vec<String>)> {
    let start = line.comment_above?;
    let comment = uncommented(&text[start..text::next_line(text, start)]);
    [sample.delimiter, Some(Delimiter::Comma), Some(Delimiter::Blanks)].into_iter().find_map(|delimiter| {
        let mut row = Row::default();
        Splitter::new(comment, 0, delimiter).next(&mut row).ok()?;
        if row.cells.iter().any(|cell| cell::classify(cell) == Class::Value) {
            return None;
        }
        let title = |cell: &&[u8]| title(cell.strip_suffix(b",").unwrap_or(cell));
        let titles = (row.filled() == width).then(|| row.cells[..width].iter().map(title).collect());
        Some((start, titles.or_else(|| spaced_titles(&row, sample).filter(|titles| titles.len() == width))?))
    })
}

/// A line without the `#` signs and spaces at its start.
pub(super) fn uncommented(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|byte| b"# ".contains(byte)).count()..]
}
