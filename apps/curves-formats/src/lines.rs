//! Text goes in; its words come out, with their lines. Comments, quotes, separators and titles are left behind.

use crate::hex::shown;
use isofold_files::{Result, refuse};

/// The most lines of titles above the first item.
const MOST_TITLES: usize = 8;
/// A line with so many hex digits in a row is data, however it starts.
const LONG_RUN: usize = 24;
/// What programs print in place of an item.
const MISSING: [&str; 8] = ["null", "none", "nil", "nan", "na", "n/a", "undefined", "error"];

/// Each line and its number, from 1. CR, LF and CRLF all end one.
pub(crate) fn numbered(mut text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    (1..).zip(std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', text).or((!text.is_empty()).then_some(text.len()))?;
        let (line, rest) = text.split_at(end);
        text = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
        Some(line)
    }))
}

/// The bytes of the separator that `text` starts with, or 0. Some are no-break spaces and byte order marks.
fn gap(text: &[u8]) -> usize {
    match text {
        [b' ' | b'\t' | b',' | b';' | b'"' | b'\'' | 0x0c | 0x1a | 0xa0, ..] => 1,
        [0xc2, 0xa0, ..] => 2,
        [0xef, 0xbb, 0xbf, ..] | [0xe2, 0x80, 0x8b | 0x98 | 0x99 | 0x9c | 0x9d, ..] => 3,
        _ => 0,
    }
}

/// The words of a line, up to a comment.
pub(crate) fn words(mut line: &[u8]) -> impl Iterator<Item = &[u8]> {
    // Most lines are one word. This test has no branch, and so runs in vectors.
    let is_bare = line.iter().fold(true, |bare, &byte| bare & (byte as i8 >= b'0' as i8) & (byte != b';'));
    std::iter::from_fn(move || {
        while let skip @ 1.. = gap(line) {
            line = &line[skip..];
        }
        if line.is_empty() || line[0] == b'#' || line.starts_with(b"//") {
            return None;
        }
        let ends = |&at: &usize| line[at] == b'#' || gap(&line[at..]) > 0;
        let end = if is_bare { None } else { (1..line.len()).find(ends) };
        let (word, rest) = line.split_at(end.unwrap_or(line.len()));
        line = rest;
        Some(word)
    })
}

/// Whether a line is words for a person, and not a damaged item.
fn is_title(line: &[u8], first: &[u8]) -> bool {
    let letters = first.iter().filter(|byte| byte.is_ascii_alphabetic() || **byte >= 0xc3).count();
    let is_number = |word: &[u8]| word.iter().all(u8::is_ascii_hexdigit);
    let has_run = |word: &[u8]| word.split(|byte| !byte.is_ascii_hexdigit()).any(|run| run.len() >= LONG_RUN);
    let starts_with_word = !matches!(first[0], b'0'..=b'9' | b'-' | b'+' | b'.' | b'<' | 0xe2)
        && letters > first.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_missing =
        |word: &&str| first.strip_suffix(b":").unwrap_or(first).eq_ignore_ascii_case(word.as_bytes());
    starts_with_word
        && !(MISSING.iter().any(is_missing) || words(line).all(is_number) || words(line).any(has_run))
}

/// Calls `visit` with each item and its line, and gives the lines that were titles. The items are either one to a
/// line or all on one, since anything else may be a table's columns.
pub(crate) fn walk(text: &[u8], mut visit: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<Vec<usize>> {
    let (mut titles, mut lines, mut crowded) = (Vec::new(), 0, None);
    // A title of one word is a column's heading, so the next line is an item.
    let mut under_heading = 0;
    for (number, line) in numbered(text) {
        let mut items = words(line);
        let Some(first) = items.next() else { continue };
        if lines == 0 && number != under_heading && titles.len() < MOST_TITLES && is_title(line, first) {
            let is_heading = items.next().is_none() && !first.starts_with(b"sep=");
            under_heading = if is_heading { number + 1 } else { 0 };
            titles.push(number);
            continue;
        }
        lines += 1;
        let second = items.next();
        crowded = crowded.or(second.map(|_| (number, line)));
        if let Some((number, line)) = crowded.filter(|_| lines > 1) {
            refuse!("line {number}: {} has several items; give one to a line, or all on one", shown(line));
        }
        for item in [first].into_iter().chain(second).chain(items) {
            visit(number, item).map_err(|error| error.at(format_args!("line {number}")))?;
        }
    }
    Ok(titles)
}
