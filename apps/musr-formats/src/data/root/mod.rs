//! MusrRoot, and the ROOT files of PSI's low-energy muon instrument before 2012. A file goes in; its contents
//! come out.
//!
//! `records` finds and unpacks the file's records, and `objects` collects the strings and histograms in them.
//! Whether these sit in folders or in directories makes no difference from there on.

mod lem;
mod objects;
mod records;

use std::collections::BTreeMap;

use super::bytes::Shared;
use super::fault::{Read, excerpt, refuse};
use super::quantity::{self, Quantity};
use super::run::Contents;
use super::values::Values;
use super::{Format, Header, Histogram, date, text};

/// What a file holds of interest.
#[derive(Default)]
struct Found {
    /// The header's values, by the name of their list or directory, then by their label.
    entries: BTreeMap<String, BTreeMap<String, String>>,
    /// The title and counts of each `hDecay` histogram, by the number in its name.
    decays: BTreeMap<usize, (Option<String>, Values)>,
    /// The streamed `TLemRunHeader` of an older file.
    lem_header: Option<Shared>,
}

impl Found {
    /// Notes a string such as `021 - Time Resolution: 0.1953125 ns -@3`. A bare value is labelled by `name`.
    fn add_entry(&mut self, list: &str, name: &str, string: &str) {
        let numbered = string.split_once(" - ").filter(|(number, _)| number.parse::<u32>().is_ok());
        let (label, value) = numbered.and_then(|(_, rest)| rest.split_once(':')).unwrap_or((name, string));
        if let Some(value) = text::entry(value.rsplit_once("-@").map_or(value, |(value, _)| value).as_bytes())
        {
            self.entries.entry(list.into()).or_default().entry(label.trim().into()).or_insert(value);
        }
    }

    fn entry(&self, list: &str, label: &str) -> Option<&str> {
        Some(self.entries.get(list)?.get(label)?)
    }

    /// Refuses a file that lacks one of `count` histograms from `first` on.
    fn expect_decays(&self, first: usize, count: usize) -> Read<()> {
        match (first..first.saturating_add(count)).find(|number| !self.decays.contains_key(number)) {
            Some(number) => {
                refuse!("the header lists the histogram hDecay{number:03}, but the file lacks it")
            }
            None => Ok(()),
        }
    }
}

/// The number in a name such as `hDecay021`.
fn decay_number(name: &str) -> Option<usize> {
    name.strip_prefix("hDecay")?.parse::<u16>().ok().map(usize::from)
}

pub(super) fn read(file: &Shared) -> Read<Contents> {
    let found = records::collect(file)?;
    match &found.lem_header {
        Some(header) => lem::contents(header, &found),
        None if found.entries.contains_key("RunInfo") => contents(&found),
        None => refuse!("this ROOT file has no muon run header (RunHeader or RunInfo)"),
    }
}

fn contents(found: &Found) -> Read<Contents> {
    let info = |label| found.entry("RunInfo", label);
    let Some(resolution) = info("Time Resolution") else { refuse!("RunInfo has no Time Resolution") };
    let Some(bin_ns) =
        quantity::split(resolution).and_then(|(value, unit)| quantity::nanoseconds(value, unit, ""))
    else {
        refuse!("RunInfo's Time Resolution `{}` is not a time in ps, ns or us", excerpt(resolution));
    };
    // Each offset starts a further set of the detectors: red and green, or corrected for pile-up.
    let detectors = info("No of Histos").and_then(|text| text.parse().ok()).unwrap_or(0);
    let offsets = info("RedGreen Offsets").unwrap_or("0").split(';').take(256);
    for offset in offsets.filter_map(|offset| offset.trim().parse::<u16>().ok()) {
        found.expect_decays(usize::from(offset) + 1, detectors)?;
    }
    let histograms = found.decays.iter().map(|(&number, (title, values))| {
        let detector = format!("Detector{number:03}");
        let name = found.entry(&detector, "Name").map(String::from).or_else(|| title.clone());
        let marks = ["Time Zero Bin", "First Good Bin", "Last Good Bin"]
            .map(|label| found.entry(&detector, label)?.parse().ok());
        (Histogram::new(number, name, values.len()).marked(marks), values.clone().into())
    });
    let owned = |label| info(label).map(String::from);
    let measured = |quantity: Quantity, label| quantity.parse(info(label)?);
    let header = Header {
        format: Format::MusrRoot,
        title: owned("Run Title"),
        run_number: info("Run Number").and_then(|text| text.parse().ok()),
        laboratory: owned("Laboratory"),
        instrument: owned("Instrument"),
        sample: owned("Sample Name"),
        orientation: owned("Sample Orientation"),
        setup: owned("Setup"),
        comment: owned("Comment"),
        field: measured(Quantity::Field, "Sample Magnetic Field"),
        energy: measured(Quantity::Energy, "Implantation Energy"),
        temperatures: measured(Quantity::Temperature, "Sample Temperature").into_iter().collect(),
        start: owned("Run Start Time").map(date::tidy),
        end: owned("Run Stop Time").map(date::tidy),
    };
    Ok(Contents { header, bin_ns, histograms: histograms.collect() })
}
