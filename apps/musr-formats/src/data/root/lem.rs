//! The header of a low-energy muon file from before 2012. A streamed `TLemRunHeader` and the histograms go in;
//! the file's contents come out.
//!
//! The class changed over the years, but always follows a value with a string such as `10 Time Res.: 0.195`.
//! So the strings are sought, and no layout is assumed.

use super::Found;
use super::objects::{first_string, open};
use crate::data::bytes::Big;
use crate::data::fault::{Read, refuse};
use crate::data::quantity::{self, decimal};
use crate::data::run::Contents;
use crate::data::{Format, Header, Histogram, date, text};

/// `hDecay20` and on are `hDecay00` and on, corrected for pile-up.
const CORRECTED: usize = 20;

struct Strings<'a> {
    object: &'a [u8],
    /// Each string's label, value and place.
    strings: Vec<(String, String, usize)>,
}

impl<'a> Strings<'a> {
    fn new(object: &'a [u8]) -> Strings<'a> {
        let (mut strings, mut at) = (Vec::new(), 0);
        while at < object.len() {
            let mut cursor = Big::new(object, at);
            if let Some(string) = whole_string(&mut cursor) {
                let string = text::decode(string);
                let entry = string.trim_start_matches(|c: char| c.is_ascii_digit()).split_once(':');
                strings.extend(entry.map(|(label, value)| (label.trim().into(), value.into(), at)));
                at = cursor.at;
            } else {
                at += 1;
            }
        }
        Strings { object, strings }
    }

    fn find(&self, label: &str) -> Option<(&str, usize)> {
        self.strings.iter().find(|(own, ..)| own == label).map(|(_, value, at)| (value.as_str(), *at))
    }

    fn text(&self, label: &str) -> Option<String> {
        text::entry(self.find(label)?.0.as_bytes())
    }

    /// The string is rounded, so the f32 that lies `back` bytes before it is taken if the two agree.
    fn number(&self, label: &str, back: usize, rounding: f64) -> Option<f32> {
        let (text, at) = self.find(label)?;
        let rounded = quantity::split(text)?.0;
        let exact = at.checked_sub(back).and_then(|at| Big::new(self.object, at).f32().ok());
        let value =
            exact.filter(|&exact| (f64::from(exact) - rounded).abs() <= rounding).unwrap_or(rounded as f32);
        value.is_finite().then_some(value)
    }
}

/// The text of a `TObjString`, if one starts here.
fn whole_string<'a>(cursor: &mut Big<'a>) -> Option<&'a [u8]> {
    let mut ahead = *cursor;
    if ahead.take(2).ok()? != [0x40, 0] {
        return None;
    }
    let mut body = open(cursor).ok()?;
    first_string(&mut body).ok().filter(|_| body.remaining() == 0)
}

pub(super) fn contents(object: &[u8], found: &Found) -> Read<Contents> {
    let strings = Strings::new(object);
    let Some(bin_ns) = strings.number("Time Res.", 4, 1e-7) else {
        refuse!("the LEM header has no time resolution")
    };
    let detectors = strings.text("N Histograms").and_then(|text| text.parse().ok()).unwrap_or(0);
    found.expect_decays(0, detectors)?;
    if found.decays.contains_key(&CORRECTED) {
        found.expect_decays(CORRECTED, detectors)?;
    }
    let t0 = strings.text("t0").unwrap_or_default();
    let t0: Vec<f64> = t0.split_whitespace().map_while(|word| word.parse().ok()).collect();
    let histograms = found.decays.iter().map(|(&index, (title, values))| {
        let marks = [t0.get(index % CORRECTED).copied(), None, None];
        (Histogram::new(index + 1, title.clone(), values.len()).marked(marks), values.clone().into())
    });
    let measured = |label, back| strings.number(label, back, 0.0051).map(decimal);
    let header = Header {
        format: Format::RootNpp,
        title: strings.text("Title"),
        run_number: strings.text("Run Number").and_then(|text| text.parse().ok()),
        laboratory: Some("PSI".into()),
        instrument: Some("LEM".into()),
        setup: strings.text("Setup"),
        // The field and the temperature are followed by their errors.
        field: measured("Sample B", 8),
        temperatures: measured("Sample T", 8).into_iter().collect(),
        energy: measured("Impl. Energy", 4),
        start: strings.text("Run Start Time").map(date::tidy),
        end: strings.text("Run Stop Time").map(date::tidy),
        ..Header::default()
    };
    Ok(Contents { header, bin_ns: bin_ns.into(), histograms: histograms.collect() })
}
