//! PSI-BIN and PSI-MDU, the little-endian formats of PSI's bulk instruments. A file goes in; its contents come out.

use super::bytes::{Little, Shared};
use super::fault::{Fault, Read, refuse};
use super::quantity::{Quantity, decimal};
use super::run::{Contents, Counts};
use super::values::{Element, Values};
use super::{Format, Header, Histogram, date, limits, text};

const BIN_HEADER: usize = 1024;
const MDU_HEADER: usize = 512;
/// An MDU file has a tag of this size for each input of the electronics.
const TAG: usize = 60;

/// A PSI-BIN file: a header, then each histogram in whole records.
pub(super) fn read_bin(file: &Shared) -> Read<Contents> {
    let head = Little::new(file, 0).take(BIN_HEADER).map_err(|fault| fault.within("the header"))?;
    let at = |offset| Little::new(head, offset);
    let size = |offset| at(offset).u16().map(usize::from);
    let (bins, count, stride) = (size(28)?, size(30)?, size(130)? * size(132)?);
    if !(1..=16).contains(&count) {
        refuse!("byte 30 gives {count} histograms, but PSI-BIN holds 1 to 16");
    }
    if size(134)? != 1 {
        refuse!("byte 134 gives {} histograms to a record, but only 1 is supported", size(134)?);
    }
    if bins > stride {
        refuse!("byte 28 gives {bins} bins, but a histogram's records hold {stride} (bytes 130 and 132)");
    }
    let bin_us = match (at(1012).f32()?, at(2).i16()?) {
        (0.0, code @ -8..=16) => 0.125 * 625e-6 * f64::from(1 << (code + 8)) / 256.0,
        (0.0, code) => refuse!("byte 2 gives the unknown resolution code {code}"),
        (width, _) => width.into(),
    };
    let mut histograms = Vec::new();
    for i in 0..count {
        let mark = |table: usize| at(table + 2 * i).i16().map(|bin| Some(bin.into()));
        let histogram = Histogram::new(i + 1, text::entry(&head[948 + 4 * i..][..4]), bins);
        let values = values(file, BIN_HEADER.saturating_add(stride.saturating_mul(4 * i)), bins)
            .map_err(|fault| fault.within(format_args!("histogram {}", i + 1)))?;
        histograms.push((histogram.marked([mark(458)?, mark(490)?, mark(522)?]), values.into()));
    }
    let header = Header {
        format: Format::PsiBin,
        title: text::entry(&head[860..922]),
        run_number: Some(at(6).u16()?.into()),
        start: moment(&head[218..227], &head[236..244]),
        end: moment(&head[227..236], &head[244..252]),
        ..conditions(&head[138..178], &[at(716).f32()?, at(720).f32()?])
    };
    Ok(Contents { header, bin_ns: bin_us * 1e3, histograms })
}

/// A PSI-MDU file: a header, settings, statistics, then the tags, each followed by any counts.
pub(super) fn read_mdu(file: &Shared) -> Read<Contents> {
    let mut cursor = Little::new(file, 0);
    let head = cursor.take(MDU_HEADER).map_err(|fault| fault.within("the header"))?;
    let at = |offset| Little::new(head, offset);
    let (is_pta, tags) = (head.starts_with(b"M3"), if head.starts_with(b"T5") { 32 } else { 16 });
    let (settings, statistics) = (52 + TAG * tags, 72 + 8 * tags);
    for (offset, size) in [(496, MDU_HEADER), (500, settings), (504, TAG), (508, statistics)] {
        let stated = at(offset).size()?;
        if stated != size {
            refuse!("byte {offset} gives a part of the file {stated} bytes, but it must have {size}");
        }
    }
    cursor.take(settings + statistics).map_err(|fault| fault.within("the settings"))?;
    let (bin_ns, factor) = resolution(is_pta, Little::new(file, MDU_HEADER + 36).i32()?, at(176).i32()?)?;
    let selected: Vec<usize> = numbers(&head[192..392]);

    let mut histograms = Vec::new();
    for index in 0..tags {
        let in_tag = |fault: Fault| fault.within(format_args!("tag {index}"));
        let tag = cursor.take(TAG).map_err(in_tag)?;
        let word = |offset| Little::new(tag, offset).i32();
        let (first, last) = (word(40)?, word(44)?);
        if tag[12] != b'P' || last <= first {
            continue;
        }
        if first < 0 || last as usize >= limits::BINS {
            refuse!("tag {index} spans bins {first} to {last}, outside 0 to {}", limits::BINS - 1);
        }
        let (start, first, length) = (cursor.at, first as usize, last as usize + 1);
        cursor.take(4 * (length - first)).map_err(in_tag)?;
        if is_pta && !selected.contains(&index) {
            continue;
        }
        // A pTA's last bin is not data.
        let bins = length - usize::from(is_pta);
        // The marks are in coarser bins, those of the PSI-BIN file that would be made from this one.
        let end_of = |bin| Some((f64::from(bin) + 1.0) * factor - 1.0);
        let marks = [end_of(word(48)?), end_of(word(52)?), Some(f64::from(word(56)?) * factor)];
        let histogram = Histogram::new(histograms.len() + 1, text::entry(&tag[..12]), bins).marked(marks);
        histograms.push((
            histogram,
            Counts::Plain { empty_bins: first, values: values(file, start, bins - first)? },
        ));
    }
    let header = Header {
        format: Format::PsiMdu,
        title: text::entry(&head[93..155]),
        run_number: at(44).i32()?.try_into().ok(),
        start: moment(&head[2..14], &head[14..23]),
        end: moment(&head[23..35], &head[35..44]),
        ..conditions(&head[52..92], &numbers(&head[392..442]))
    };
    Ok(Contents { header, bin_ns, histograms })
}

/// An MDU file's bin width in ns, and how many of its bins make one bin of the marks.
fn resolution(is_pta: bool, code: i32, target: i32) -> Read<(f64, f64)> {
    Ok(match (is_pta, code) {
        (true, 6..=11) => {
            let doublings = (i64::from(target) + 8 - i64::from(code)).clamp(0, 30);
            (0.625 / f64::from(1 << (11 - code)), f64::from(1 << doublings))
        }
        (false, 25 | 100 | 200 | 800) => (f64::from(code) / 1024.0, target.into()),
        _ => refuse!("byte {} gives the unknown resolution code {code}", MDU_HEADER + 36),
    })
}

fn values(file: &Shared, start: usize, bins: usize) -> Read<Values> {
    Ok(Values { bytes: file.part(start, 4 * bins)?, element: Element::I32, big_endian: false })
}

/// From the four typed entries of 10 bytes, and the sensors' means. As in musrfit, the first two sensors
/// give the temperatures if both have a reading, and the typed entry does otherwise.
fn conditions(entries: &[u8], sensors: &[f32]) -> Header {
    let [sample, temperature, field, orientation] =
        [0, 10, 20, 30].map(|at| text::entry(&entries[at..][..10]));
    let temperatures = match *sensors {
        [first, second, ..] if first.is_normal() && second.is_normal() => {
            vec![decimal(first), decimal(second)]
        }
        _ => temperature.and_then(|text| Quantity::Temperature.parse(&text)).into_iter().collect(),
    };
    let field = field.and_then(|text| Quantity::Field.parse(&text));
    Header { laboratory: Some("PSI".into()), sample, orientation, field, temperatures, ..Header::default() }
}

fn moment(day: &[u8], time: &[u8]) -> Option<String> {
    Some(date::tidy(format!("{} {}", text::entry(day)?, text::entry(time)?)))
}

/// The numbers that a text starts with.
fn numbers<T: std::str::FromStr>(bytes: &[u8]) -> Vec<T> {
    text::entry(bytes).unwrap_or_default().split_whitespace().map_while(|word| word.parse().ok()).collect()
}
