//! A header and histograms go in; a WKM file that musrfit also reads comes out.

use std::io::{self, Write};

use crate::data::Header;

/// musrfit reads lines of up to 511 bytes. This many counts always fit, and so do this many characters.
const COUNTS_IN_A_LINE: usize = 40;
const CHARACTERS_IN_A_VALUE: usize = 120;

/// Writes histograms, which must be equally long, as a WKM file. The format has no place for t0.
pub fn write_wkm(
    out: &mut dyn Write,
    header: &Header,
    bin_ns: f64,
    histograms: &[Vec<u32>],
) -> io::Result<()> {
    let bins = histograms.first().map_or(0, Vec::len);
    if bins == 0 || histograms.iter().any(|counts| counts.len() != bins) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "a WKM file needs histograms of one length"));
    }
    let number = |value: Option<f64>| value.map(|value| format!("{value:?}"));
    // musrfit seeks its keys anywhere in a line, and the last find counts. So free text comes first.
    let entries = [
        ("Run", header.run_number.map(|number| number.to_string())),
        ("Sample", header.sample.clone()),
        ("Start", header.start.clone()),
        ("End", header.end.clone()),
        ("Setup", header.setup.clone()),
        ("Title", header.title.clone()),
        ("Energy", number(header.energy)),
        ("Field", number(header.field)),
        ("Temp", number(header.temperatures.first().copied())),
        ("Temp(meas2)", number(header.temperatures.get(1).copied())),
        ("Groups", Some(histograms.len().to_string())),
        ("Channels", Some(bins.to_string())),
        ("Resolution", Some(microseconds(bin_ns).to_string())),
    ];
    let mut text = Vec::new();
    for (key, value) in entries {
        if let Some(value) = value {
            let value: String =
                value.replace(char::is_control, " ").chars().take(CHARACTERS_IN_A_VALUE).collect();
            writeln!(text, "{key}: {value}")?;
        }
    }
    let mut digits = itoa::Buffer::new();
    for counts in histograms {
        text.push(b'\n');
        for line in counts.chunks(COUNTS_IN_A_LINE) {
            for &count in line {
                text.extend(digits.format(count).bytes().chain([b' ']));
            }
            text.pop();
            text.push(b'\n');
        }
        out.write_all(&text)?;
        text.clear();
    }
    Ok(())
}

/// Readers multiply by 1000, so this is the value that gives back the same bits, if there is one.
fn microseconds(bin_ns: f64) -> f64 {
    let nearest = bin_ns / 1e3;
    [nearest, nearest.next_up(), nearest.next_down()]
        .into_iter()
        .find(|us| us * 1e3 == bin_ns)
        .unwrap_or(nearest)
}
