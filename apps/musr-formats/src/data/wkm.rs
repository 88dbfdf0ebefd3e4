//! WKM: histograms as text.

use std::io::{self, Write};

use super::Header;

/// Writes histograms of equal length as a WKM file.
pub fn write_wkm(
    out: &mut dyn Write,
    _header: &Header,
    bin_ns: f64,
    histograms: &[Vec<u32>],
) -> io::Result<()> {
    writeln!(
        out,
        "Groups: {}\nChannels: {}\nResolution: {}",
        histograms.len(),
        histograms.first().map_or(0, Vec::len),
        bin_ns / 1e3
    )?;
    for counts in histograms {
        writeln!(out)?;
        counts.iter().try_for_each(|count| writeln!(out, "{count}"))?;
    }
    Ok(())
}
