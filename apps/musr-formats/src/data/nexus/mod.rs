//! ISIS's NeXus files, versions 1 and 2, each in HDF4 or HDF5. A file goes in; its contents come out.
//!
//! The two containers only look up arrays by path. The versions differ only in those paths.

mod hdf4;
mod hdf5;

use super::bytes::Shared;
use super::fault::{Read, excerpt, refuse};
use super::quantity::{self, Quantity, decimal};
use super::run::Contents;
use super::values::{Element, Values};
use super::{Format, Header, Histogram, date, limits, text};

/// The groups that hold the counts and their description: two in version 2, one in version 1.
const DETECTOR_GROUPS: [&str; 3] = ["instrument/detector_1", "detector_1", "histogram_data_1"];

/// The contents of an array or of an attribute.
enum Data {
    Text(Option<String>),
    Numbers(Values),
}

impl Data {
    fn text(&self) -> Option<String> {
        match self {
            Data::Text(text) => text.clone(),
            Data::Numbers(values) if values.element.size() == 1 => text::entry(&values.bytes),
            Data::Numbers(_) => None,
        }
    }

    /// The value for one of many histograms. Fewer values repeat: one for all, or the same for each period.
    fn number(&self, index: usize) -> Option<f64> {
        match self {
            Data::Text(text) => text.as_ref()?.parse().ok(),
            Data::Numbers(values) => values.get(index.checked_rem(values.len())?),
        }
    }
}

struct Array {
    shape: Vec<usize>,
    data: Data,
    attributes: Vec<(String, Data)>,
}

impl Array {
    fn attribute(&self, name: &str) -> Option<&Data> {
        self.attributes.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, data)| data)
    }

    fn unit(&self) -> String {
        self.attribute("units").and_then(Data::text).unwrap_or_default()
    }

    fn measured(&self, quantity: Quantity) -> Option<f64> {
        let value = self.data.number(0)?;
        let is_short = matches!(&self.data, Data::Numbers(values) if values.element == Element::F32);
        quantity.convert(if is_short { decimal(value as f32) } else { value }, &self.unit())
    }
}

/// The group of a file that describes its run.
trait Entry {
    /// `None` if there is nothing at this path.
    fn array(&self, path: &str) -> Read<Option<Array>>;

    /// The array at the first of these paths that has one.
    fn first(&self, paths: &[&str]) -> Read<Option<Array>> {
        let array = |path: &&str| self.array(path).map_err(|fault| fault.within(path)).transpose();
        paths.iter().find_map(array).transpose()
    }

    /// The array of one of these names that describes the detectors.
    fn of_detectors(&self, names: &[&str]) -> Read<Option<Array>> {
        let paths: Vec<String> =
            names.iter().flat_map(|name| DETECTOR_GROUPS.map(|group| format!("{group}/{name}"))).collect();
        self.first(&paths.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

pub(super) fn recognises(start: &[u8]) -> bool {
    start.starts_with(hdf4::MARK) || start.starts_with(hdf5::MARK)
}

pub(super) fn read(file: &Shared) -> Read<Contents> {
    if file.starts_with(hdf4::MARK) {
        contents(&hdf4::File::open(file)?)
    } else {
        contents(&hdf5::File::open(file)?)
    }
}

fn contents(entry: &dyn Entry) -> Read<Contents> {
    let Some(counts) = entry.of_detectors(&["counts"])? else {
        refuse!("this is no muon NeXus file: it has no detector_1/counts or histogram_data_1/counts");
    };
    // Further periods continue the numbers of the first.
    let (Data::Numbers(values), [.., bins], 1..=3) = (&counts.data, &counts.shape[..], counts.shape.len())
    else {
        refuse!("the counts are not numbers in one to three dimensions");
    };
    let (bins, count) = (*bins, values.len() / bins.max(&1));
    limits::check_shape(count, bins)?;

    let mut marks = Vec::new();
    for name in ["time_zero_bin", "first_good_bin", "last_good_bin"] {
        marks.push(entry.of_detectors(&[name])?);
    }
    let attributes = ["t0_bin", "first_good_bin", "last_good_bin"].map(|name| counts.attribute(name));
    let marks = [0, 1, 2].map(|i| marks[i].as_ref().map(|array| &array.data).or(attributes[i]));
    let mut histograms = Vec::new();
    for index in 0..count {
        let length = bins * values.element.size();
        let row = Values { bytes: values.bytes.part(index * length, length)?, ..*values };
        let histogram = Histogram::new(index + 1, None, bins).marked(marks.map(|mark| mark?.number(index)));
        histograms.push((histogram, row.into()));
    }
    let bin_ns = bin_ns(entry)?;
    check_times(entry, bins, bin_ns)?;
    Ok(Contents { bin_ns, header: header(entry)?, histograms })
}

fn bin_ns(entry: &dyn Entry) -> Read<f64> {
    let Some(resolution) = entry.of_detectors(&["histogram_resolution", "resolution"])? else {
        refuse!("the file gives no bin width (histogram_resolution or resolution)");
    };
    let unit = resolution.unit();
    match resolution.data.number(0).and_then(|width| quantity::nanoseconds(width, &unit, "ps")) {
        Some(bin_ns) => Ok(bin_ns),
        None => refuse!("the resolution, in `{}`, is not a time in ps, ns or us", excerpt(&unit)),
    }
}

/// NeXus also lists the bins' times, and allows any. A fit takes them to be evenly spaced by the resolution.
fn check_times(entry: &dyn Entry, bins: usize, bin_ns: f64) -> Read<()> {
    let Some(axis) = entry.of_detectors(&["raw_time", "corrected_time"])? else { return Ok(()) };
    let (Data::Numbers(values), [length], Some(unit_ns)) =
        (&axis.data, &axis.shape[..], quantity::nanoseconds(1.0, &axis.unit(), "us"))
    else {
        return Ok(());
    };
    // Writers list the middles, all the edges, or only the inner edges.
    if length.abs_diff(bins) > 1 {
        refuse!("the counts have {bins} bins along their last axis, but the file lists {length} times");
    }
    let mut times = Vec::new();
    values.append_to(&mut times);
    if times.iter().all(|&time| time == 0.0) {
        return Ok(());
    }
    for (bin, pair) in times.windows(2).enumerate() {
        let (width, rounding) =
            ((pair[1] - pair[0]) * unit_ns, pair[1].abs() * unit_ns * f64::from(f32::EPSILON));
        if (width - bin_ns).abs() > 0.01 * bin_ns + 2.0 * rounding {
            refuse!(
                "the resolution is {bin_ns} ns, but the file's times make bin {bin} {width:.3} ns wide; \
                 all bins must have that one width"
            );
        }
    }
    Ok(())
}

fn header(entry: &dyn Entry) -> Read<Header> {
    let text = |paths: &[&str]| -> Read<_> { Ok(entry.first(paths)?.and_then(|array| array.data.text())) };
    let measured = |quantity, paths: &[&str]| -> Read<_> {
        Ok(entry.first(paths)?.and_then(|array| array.measured(quantity)))
    };
    let run_number = entry.first(&["run_number", "number"])?.and_then(|array| array.data.number(0));
    Ok(Header {
        format: Format::Nexus,
        title: text(&["title"])?,
        run_number: run_number.and_then(|number| u32::try_from(number as i64).ok()),
        laboratory: text(&["instrument/source/name", "lab"])?,
        instrument: text(&["instrument/name", "beamline"])?,
        sample: text(&["sample/name"])?,
        orientation: None,
        setup: text(&["sample/environment", "sample/temperature_1_env/name"])?,
        comment: text(&["notes"])?,
        field: measured(Quantity::Field, &["sample/magnetic_field", "sample/magnetic_field_1"])?,
        energy: None,
        temperatures: measured(Quantity::Temperature, &["sample/temperature", "sample/temperature_1"])?
            .into_iter()
            .collect(),
        start: text(&["start_time"])?.map(date::tidy),
        end: text(&["end_time", "stop_time"])?.map(date::tidy),
    })
}
