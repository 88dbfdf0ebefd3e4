//! WKM: `Key: value` lines, then histograms of whole numbers with a blank line between them. A file goes in; its
//! contents come out.

mod digits;
mod write;

use std::ops::Range;

pub(super) use digits::parse_counts;
pub use write::write_wkm;

use super::bytes::Shared;
use super::fault::{Fault, Read, excerpt, refuse};
use super::quantity::{self, Quantity};
use super::run::{Contents, Counts};
use super::text::{self, Line};
use super::{Header, Histogram, date, limits};

pub(super) fn recognises(start: &[u8]) -> bool {
    let has = |word| text::lines(start).filter_map(key_and_value).any(|(key, _)| key.contains(word));
    has("groups") && has("channels")
}

pub(super) fn read(bytes: Vec<u8>) -> Read<Contents> {
    let file = Shared::from(text::normalise(bytes));
    let mut lines = text::lines(&file).peekable();
    let mut keys = Keys::default();
    while let Some(line) = lines.next_if(|line| !keys.end_at(line.bytes)) {
        if let Some((key, value)) = key_and_value(line) {
            keys.note(&key, value).map_err(|fault| fault.in_line(line.number))?;
        }
    }
    let missing = |key| Fault::new(format!("the WKM header has no `{key}:` line"));
    let groups = keys.groups.ok_or_else(|| missing("Groups"))?;
    let bins = keys.channels.ok_or_else(|| missing("Channels"))?;
    let bin_ns = keys.bin_ns.ok_or_else(|| missing("Resolution"))?;
    limits::check_shape(groups, bins)?;

    let mut histograms = Vec::new();
    while let Some((first_line, span)) = next_block(&mut lines) {
        let (number, block) = (histograms.len() + 1, file.part(span.start, span.len())?);
        check_block(&block, first_line, number, bins)?;
        if number > groups {
            return Err(Fault::new(format!("there are more histograms than the {groups} of `Groups:`"))
                .in_line(first_line));
        }
        histograms.push((Histogram::new(number, None, bins), Counts::Digits(block)));
    }
    if histograms.len() < groups {
        refuse!("the file ends after {} histograms, but `Groups:` gives {groups}", histograms.len());
    }
    Ok(Contents { header: keys.header, bin_ns, histograms })
}

/// The first line and the bytes of the next histogram. ISIS puts a line of words before each.
fn next_block<'a>(lines: &mut impl Iterator<Item = Line<'a>>) -> Option<(usize, Range<usize>)> {
    let opening = |line: &Line| line.bytes.trim_ascii_start().first().copied();
    let first = lines.find(|line| opening(line).is_some_and(|byte| !byte.is_ascii_alphabetic()))?;
    let last = lines.take_while(|line| opening(line).is_some()).last().unwrap_or(first);
    Some((first.number, first.start..last.start + last.bytes.len()))
}

fn check_block(block: &[u8], first_line: usize, number: usize, bins: usize) -> Read<()> {
    match digits::count(block) {
        Some(found) if found == bins => Ok(()),
        Some(found) => {
            let cause = format!(
                "histogram {number}, which starts here, has {found} counts, but `Channels:` gives {bins}"
            );
            Err(Fault::new(cause).in_line(first_line))
        }
        None => text::lines(block).try_for_each(|line| {
            match line.bytes.split(|byte| b" \t".contains(byte)).find(|word| digits::count(word).is_none()) {
                Some(word) => Err(Fault::new(format!("`{}` is not a count", excerpt(&text::decode(word))))
                    .in_line(first_line + line.number - 1)),
                None => Ok(()),
            }
        }),
    }
}

/// The key in lower case, and the value if there is one.
fn key_and_value(line: Line) -> Option<(String, String)> {
    let colon = memchr::memchr(b':', line.bytes)?;
    Some((text::entry(&line.bytes[..colon])?.to_lowercase(), text::entry(&line.bytes[colon + 1..])?))
}

#[derive(Default)]
struct Keys {
    header: Header,
    groups: Option<usize>,
    channels: Option<usize>,
    bin_ns: Option<f64>,
}

impl Keys {
    /// Whether the counts start here. After the needed keys, a damaged line of numbers is taken for counts too.
    fn end_at(&self, line: &[u8]) -> bool {
        let complete = self.groups.is_some() && self.channels.is_some() && self.bin_ns.is_some();
        let has_words = || line.iter().any(|&byte| byte.is_ascii_alphabetic() || byte == b':');
        line.iter().any(u8::is_ascii_digit) && (digits::count(line).is_some() || complete && !has_words())
    }

    /// Writers differ in their keys, so as in musrfit it is enough that a key holds the word.
    fn note(&mut self, key: &str, value: String) -> Read<()> {
        let unfit = |what| Fault::new(format!("`{}` is not {what}", excerpt(&value)));
        let header = &mut self.header;
        match key {
            "run" | "nemu_run" => header.run_number = value.parse().ok().or(header.run_number),
            "sample" => header.sample = Some(value),
            "energy" => header.energy = Quantity::Energy.parse(&value),
            "start" => header.start = Some(date::tidy(value)),
            "end" => header.end = Some(date::tidy(value)),
            "temp" | "temperature" | "temp(meas1)" | "temp(meas2)" => {
                if let Some(temperature) = Quantity::Temperature.parse(&value) {
                    header.temperatures.truncate(usize::from(key == "temp(meas2)"));
                    header.temperatures.push(temperature);
                }
            }
            _ if key.contains("title") || key.contains("titel") => header.title = Some(value),
            _ if key.contains("field") => header.field = Quantity::Field.parse(&value).or(header.field),
            _ if key.contains("setup") => header.setup = Some(value),
            _ if key.contains("groups") => {
                self.groups = Some(value.parse().map_err(|_| unfit("a number of histograms"))?)
            }
            _ if key.contains("channels") => {
                self.channels = Some(value.parse().map_err(|_| unfit("a number of bins"))?)
            }
            _ if key.contains("resolution") => {
                let bin_ns = quantity::split(&value)
                    .and_then(|(width, unit)| quantity::nanoseconds(width, unit, "us"));
                self.bin_ns = Some(bin_ns.ok_or_else(|| unfit("a bin width in microseconds"))?);
            }
            _ => {}
        }
        Ok(())
    }
}
