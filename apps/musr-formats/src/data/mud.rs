//! MUD, TRIUMF's format: a little-endian run of sections. A file goes in; its contents come out.

use super::bytes::{Little, Shared};
use super::fault::{Fault, Read, refuse};
use super::quantity::Quantity;
use super::run::{Contents, Counts};
use super::values::{Element, Values};
use super::{Format, Header, Histogram, date, limits, text};

const GROUP: u32 = 0x0101_0003;
const END: u32 = 0x0101_0004;
const RUN: u32 = 0x0102_0001;
const HISTOGRAM: u32 = 0x0102_0002;
const COUNTS: u32 = 0x0102_0003;
/// The instance of a file's own group, if its histograms count along a scan and not in time.
const TIME_INTEGRAL: usize = 0x0202_0000;
/// A section opens with its size, kind and instance.
const OPENING: usize = 12;

/// A file is one group.
pub(super) fn recognises(start: &[u8]) -> bool {
    start.get(4..8) == Some(&GROUP.to_le_bytes())
}

pub(super) fn read(file: &Shared) -> Read<Contents> {
    let mut cursor = Little::new(file, 0);
    let mut reader =
        Reader { file, header: Header::default(), bin_ns: None, waiting: None, histograms: Vec::new() };
    while cursor.remaining() > 0 {
        let start = cursor.at;
        let more = reader.section(&mut cursor);
        if !more.map_err(|fault| fault.within(format_args!("the section at byte {start}")))? {
            break;
        }
    }
    reader.expect_no_counts()?;
    let Some(bin_ns) = reader.bin_ns else { refuse!("the file has no histograms") };
    Ok(Contents {
        header: Header { format: Format::Mud, ..reader.header },
        bin_ns,
        histograms: reader.histograms,
    })
}

struct Reader<'a> {
    file: &'a Shared,
    header: Header,
    bin_ns: Option<f64>,
    /// A histogram whose counts come next, and the bytes in each of them.
    waiting: Option<(Histogram, usize)>,
    histograms: Vec<(Histogram, Counts)>,
}

impl Reader<'_> {
    /// Reads one section, and tells whether more may follow.
    fn section(&mut self, cursor: &mut Little) -> Read<bool> {
        let (size, kind, instance) = (cursor.size()?, cursor.u32()?, cursor.size()?);
        let Some(length) = size.checked_sub(OPENING) else {
            refuse!("its size of {size} bytes is too small")
        };
        let mut body = cursor.section(length)?;
        match kind {
            GROUP if instance == TIME_INTEGRAL => {
                refuse!("this is a time-integral run, whose bins are not times")
            }
            GROUP => {
                // The members follow the group's own section, so this finds a file that was cut between two.
                let (_members, their_bytes) = (body.u32()?, body.size()?);
                Little::new(self.file, cursor.at).take(their_bytes)?;
            }
            RUN => self.header = header(body)?,
            HISTOGRAM => self.histogram(instance, body)?,
            COUNTS => self.counts(instance, body)?,
            _ => {}
        }
        Ok(kind != END)
    }

    fn histogram(&mut self, number: usize, mut body: Little) -> Read<()> {
        self.expect_no_counts()?;
        body.take(8)?; // type and packed size
        let (bins, width, bin_ns, _t0_ps) = (body.size()?, body.size()?, bin_ns(body.u32()?), body.u32()?);
        let marks = [body.i32()?, body.i32()?, body.i32()?].map(|bin| Some(bin.into()));
        body.take(12)?; // background bins and events
        limits::check_shape(self.histograms.len() + 1, bins)?;
        let others = *self.bin_ns.get_or_insert(bin_ns);
        if others != bin_ns {
            refuse!("histogram {number} has bins of {bin_ns} ns, but those before it have {others} ns");
        }
        self.waiting =
            Some((Histogram::new(number, text::entry(body.counted()?), bins).marked(marks), width));
        Ok(())
    }

    fn counts(&mut self, number: usize, mut body: Little) -> Read<()> {
        let Some((histogram, width)) =
            self.waiting.take().filter(|(histogram, _)| histogram.number == number)
        else {
            refuse!("the counts of histogram {number} do not follow its header");
        };
        let (length, start) = (body.size()?, body.at);
        body.take(length)?;
        let bytes = self.file.part(start, length)?;
        let (stored, counts) = if width == 0 {
            let mut stored = 0usize;
            each_run(&bytes, |bins, _| stored = stored.saturating_add(bins))?;
            (stored, Counts::Runs(bytes))
        } else {
            let values = Values { bytes, element: element(width)?, big_endian: false };
            (values.len(), values.into())
        };
        if stored != histogram.bins {
            refuse!("histogram {number} has {} bins, but counts for {stored}", histogram.bins);
        }
        self.histograms.push((histogram, counts));
        Ok(())
    }

    fn expect_no_counts(&self) -> Read<()> {
        match &self.waiting {
            Some((histogram, _)) => refuse!("the counts of histogram {} are missing", histogram.number),
            None => Ok(()),
        }
    }
}

fn header(mut body: Little) -> Read<Header> {
    let (_experiment, run, start, end, _seconds) =
        (body.u32()?, body.u32()?, body.u32()?, body.u32()?, body.u32()?);
    let mut entries: [Option<String>; 12] = Default::default();
    for entry in &mut entries {
        *entry = text::entry(body.counted()?);
    }
    let [title, laboratory, area, method, instrument, setup, sample, orientation, _, _, temperature, field] =
        entries;
    let is_beta_nmr = |text: &String| ["BNMR", "BNQR"].iter().any(|name| text.to_uppercase().contains(name));
    if area.iter().chain(&method).any(is_beta_nmr) {
        // MUD's widths end at 4.3 µs, and these are of milliseconds.
        refuse!("this is a beta-NMR run, whose histograms do not state the true width of their bins");
    }
    Ok(Header {
        title,
        run_number: Some(run),
        laboratory,
        instrument,
        sample,
        orientation,
        setup,
        field: field.and_then(|text| Quantity::Field.parse(&text)),
        temperatures: temperature.and_then(|text| Quantity::Temperature.parse(&text)).into_iter().collect(),
        start: date::from_unix(start),
        end: date::from_unix(end),
        ..Header::default()
    })
}

/// Small values are codes of old TDCs, and others are femtoseconds. Going through seconds rounds as musrfit does.
fn bin_ns(stated: u32) -> f64 {
    let seconds = match stated {
        0..16 => 0.078125e-9 * f64::from(1 << stated),
        16..29 => 0.048828125e-9 * f64::from(1 << (stated - 16)),
        _ => f64::from(stated) * 1e-15,
    };
    seconds * 1e9
}

fn element(width: usize) -> Read<Element> {
    Element::integer(width, false)
        .filter(|_| width <= 4)
        .ok_or_else(|| Fault::new(format!("its counts have {width} bytes each, not 1, 2 or 4")))
}

/// Visits each run of packed counts with its number of bins and, unless they are all 0, its values.
fn each_run(packed: &[u8], mut visit: impl FnMut(usize, Option<(Element, &[u8])>)) -> Read<()> {
    let mut cursor = Little::new(packed, 0);
    while cursor.remaining() > 0 {
        let (bins, width) = (usize::from(cursor.u16()?), usize::from(cursor.u8()?));
        visit(bins, if width == 0 { None } else { Some((element(width)?, cursor.take(bins * width)?)) });
    }
    Ok(())
}

/// Appends packed counts.
pub(super) fn unpack(packed: &[u8], out: &mut Vec<f64>) -> Read<()> {
    each_run(packed, |bins, values| match values {
        Some((element, bytes)) => element.decode(false, bytes, out),
        None => out.resize(out.len() + bins, 0.0),
    })
}
