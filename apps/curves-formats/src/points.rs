//! Hex lines, JSON, a KZG setup or packed bytes go in; packed points come out, with a way back to their places.

use crate::document::{Document, Form};
use crate::listing::{Entry, Listing, Value, Wanted, is_hex};
use crate::{Dialect, Reader, Remark, hex, lines};
use isofold_curves_core::{Encoding, Group, MAX_POINTS};
use isofold_files::{Block, Error, Result, Spool, refuse};
use std::ops::Range;

/// The most validators in a list that is not the registry from its start.
const MOST_LABELS: usize = 1 << 23;

const G1: Wanted = Wanted {
    noun: "point",
    plural: "points",
    names: &["points", "pubkeys", "pubkey", "g1_lagrange", "setup_G1_lagrange"],
    fits: |_, value| is_hex(value, 64),
    lists: false,
};
const G2: Wanted = Wanted {
    names: &["points", "signatures", "signature", "g2_monomial", "setup_G2"],
    fits: |_, value| is_hex(value, 128),
    ..G1
};

/// Encoded points, one after the other. They have not been checked.
pub struct Points {
    /// Their group.
    pub group: Group,
    /// Their encoding.
    pub encoding: Encoding,
    /// The bytes of each.
    pub size: usize,
    /// The bytes of them all.
    pub bytes: Block,
    /// The file, and the part of it that they are.
    pub source: String,
    /// Whether their file calls them public keys.
    pub are_keys: bool,
    /// Each validator's index and place, sorted, unless the two are equal throughout.
    pub(crate) labels: Option<Vec<[u32; 2]>>,
    /// The items or bytes in front of the first.
    start: usize,
    listing: Option<Listing>,
}

impl Points {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.bytes.len() / self.size
    }

    /// Whether they are validators whose indices are not their places.
    pub fn are_labelled(&self) -> bool {
        self.labels.is_some()
    }

    /// An error that names a point's file, place and index. `fault` follows "point N".
    pub fn refusal(&self, index: usize, fault: impl std::fmt::Display) -> Error {
        let hint = if index < 2 { "; see --curve, --group and --encoding" } else { "" };
        let cause = format!("point {index} {fault} (read as {}, {}{hint})", self.group, self.encoding);
        match &self.listing {
            Some(listing) => listing.refusal(self.start + index, cause),
            None => {
                Error::Input(format!("{}: byte {}: {cause}", self.source, self.start + index * self.size))
            }
        }
    }
}

impl Reader {
    /// Reads a list of points.
    pub fn points(&mut self, argument: &str, dialect: &Dialect) -> Result<Points> {
        let points = read(self.open(argument)?, dialect, &mut self.remarks)?;
        match points.count() {
            0 => self.remarks.push(Remark::Warning(format!("{} has no points", points.source))),
            count if count > MAX_POINTS => {
                refuse!("{}: it has {count} points; the limit is 2^31", points.source)
            }
            _ => {}
        }
        Ok(points)
    }

    /// Reads the one point that a flag gives, as hex or a file.
    pub fn point(&mut self, flag: &str, argument: &str, dialect: &Dialect) -> Result<Points> {
        let points = read(self.open_or_inline(flag, argument)?, dialect, &mut self.remarks)?;
        if points.count() != 1 {
            refuse!("{}: {flag} takes one point, and this has {}", points.source, points.count());
        }
        Ok(points)
    }
}

fn read(mut document: Document, dialect: &Dialect, remarks: &mut Vec<Remark>) -> Result<Points> {
    let (group, mut source) = (dialect.group, document.label.clone());
    let new = |encoding, bytes, source, start| {
        let size = dialect.size(encoding);
        Points { group, encoding, size, bytes, source, are_keys: false, labels: None, start, listing: None }
    };
    if document.form == Form::Bytes {
        let bytes = document.packed("points")?;
        let (encoding, start) = dialect.of_packed(&bytes).map_err(|error| error.at(&source))?;
        return Ok(new(encoding, bytes.slice(start..bytes.len()), source, start));
    }
    let mut items = 0..usize::MAX;
    if let Some((name, section)) = setup_section(&document, group).map_err(|error| error.at(&source))? {
        (items, source, document.key) = (section, format!("{source}:{name}"), None);
        remarks.push(Remark::Note(format!("the points are {source}")));
    }
    let listing = Listing::new(document, if group.degree() == 2 { G2 } else { G1 })?;
    let (mut bytes, mut first, mut count) = (Spool::default(), None, 0);
    let (has_labels, mut labels) = (listing.name() == Some("pubkey"), Labels::default());
    listing.read(remarks, |Entry { record, field, value, .. }| match field {
        Some("index" | "validator_index") if has_labels => labels.push(record, value),
        None if items.contains(&record) => {
            let digits = hex::digits(value.word("point")?);
            if first.is_none_or(|(_, size)| digits.len() != 2 * size) {
                hex::check_bytes(digits).map_err(|error| error.at(format_args!("point {count}")))?;
                if let Some((_, size)) = first {
                    refuse!("point {count} has {} bytes, and those before it have {size}", digits.len() / 2);
                }
                first = Some((dialect.of_item(digits)?, digits.len() / 2));
            }
            hex::append(digits, &mut bytes).map_err(|error| error.at(format_args!("point {count}")))?;
            count += 1;
            Ok(())
        }
        _ => Ok(()),
    })?;
    let source = if items.start == 0 { listing.source() } else { source };
    Ok(Points {
        are_keys: listing.name().is_some_and(|name| name.trim_end_matches('s').ends_with("pubkey")),
        labels: labels.finish(count).map_err(|error| error.at(&source))?,
        listing: Some(listing),
        ..new(first.map_or(dialect.encodings[0], |first| first.0), bytes.finish()?, source, items.start)
    })
}

/// The name and the items of the wanted part, if this is a `trusted_setup.txt`.
fn setup_section(document: &Document, group: Group) -> Result<Option<(&'static str, Range<usize>)>> {
    let words = || lines::numbered(&document.bytes).flat_map(|(_, line)| lines::words(line));
    if document.form != Form::Lines {
        return Ok(None);
    }
    // Titles may come first.
    let mut start = words().take(64).skip_while(|word| !word[0].is_ascii_digit());
    let mut count =
        || str::from_utf8(start.next().filter(|word| word.len() < 10)?).ok()?.parse::<usize>().ok();
    let (Some(g1), Some(g2), Some(96)) = (count(), count(), start.next().map(|word| hex::digits(word).len()))
    else {
        return Ok(None);
    };
    let mut items = 0;
    lines::walk(&document.bytes, |_, word| {
        let size = if (2 + g1..2 + g1 + g2).contains(&items) { 96 } else { 48 };
        if items >= 2 && hex::digits(word).len() != 2 * size {
            refuse!("a setup of {g1} and {g2} points has one of {size} bytes here, not {}", hex::shown(word));
        }
        items += 1;
        Ok(())
    })?;
    let [powers, end] = [2 + g1 + g2, 2 + 2 * g1 + g2];
    if items != powers && items != end {
        refuse!("this setup announces {g1} points of G1 and {g2} of G2, and has {} in all", items - 2);
    }
    let sections =
        [("g1_lagrange", 2..2 + g1), ("g2_monomial", 2 + g1..powers), ("g1_monomial", powers..end)];
    let sections = &sections[..if items == end { 3 } else { 2 }];
    let key = document.key.as_deref().unwrap_or(sections[group.degree() - 1].0);
    match sections.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
        Some(section) => Ok(Some(section.clone())),
        None => {
            let names: Vec<_> = sections.iter().map(|section| section.0).collect();
            refuse!("this setup has no part {key:?}; it has {}", names.join(", "))
        }
    }
}

/// The `index` of each validator.
#[derive(Default)]
struct Labels {
    count: usize,
    /// Empty while each is its place.
    pairs: Vec<[u32; 2]>,
}

impl Labels {
    fn push(&mut self, record: usize, value: Value) -> Result<()> {
        let index = value.natural()?;
        if record != self.count {
            refuse!("each validator needs exactly one index, and entry {} has not", record.min(self.count));
        }
        if index != record as u64 || !self.pairs.is_empty() {
            if index >= MAX_POINTS as u64 || record >= MOST_LABELS {
                refuse!("a part of the registry may have 2^23 validators, with indices below 2^31");
            }
            self.pairs.extend((self.pairs.len()..record).map(|place| [place as u32; 2]));
            self.pairs.push([index as u32, record as u32]);
        }
        self.count += 1;
        Ok(())
    }

    fn finish(mut self, points: usize) -> Result<Option<Vec<[u32; 2]>>> {
        if self.count != 0 && self.count != points {
            refuse!("each validator needs exactly one index, and entry {} has not", self.count);
        }
        self.pairs.sort_unstable();
        Ok(Some(self.pairs).filter(|pairs| !pairs.is_empty()))
    }
}
