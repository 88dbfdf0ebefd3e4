//! Records go in; SIGPROC filterbank files come out, with power per sample and the highest frequency first.
//!
//! A file has one even frequency axis. Bands that adjoin share a file, and any others get one each.

use super::grid::{Grid, Scale};
use super::sky::{Angle, position};
use super::{RUN, Sink, divisor, printable};
use crate::{Observation, Record, Result, Time, refuse};
use isofold_files::{Framing, RecordFile};
use std::path::{Path, PathBuf};

/// The most files of one output, which are all open at once.
const MOST_FILES: usize = 256;
/// SIGPROC's readers refuse a longer text.
const LONGEST_TEXT: usize = 79;
/// SIGPROC's numbers for telescopes, by their names in lower case without spaces.
const TELESCOPES: [(&str, i32); 15] = [
    ("arecibo", 1),
    ("ooty", 2),
    ("nancay", 3),
    ("parkes", 4),
    ("pks", 4),
    ("jodrell", 5),
    ("lovell", 5),
    ("gbt", 6),
    ("greenbank", 6),
    ("gmrt", 7),
    ("effelsberg", 8),
    ("ata", 9),
    ("srt", 10),
    ("lofar", 11),
    ("meerkat", 64),
];

/// Bands on one axis, the highest first, and how many channels each gives.
#[derive(Clone)]
struct Span {
    bands: Vec<usize>,
    channels: usize,
}

struct Part {
    span: Span,
    gate: usize,
    path: PathBuf,
    file: RecordFile,
}

pub(super) struct Filterbank {
    grid: Grid,
    parts: Vec<Part>,
    notices: Vec<String>,
    run: Vec<f32>,
}

fn spans(grid: &Grid) -> Vec<Span> {
    let mut bands: Vec<usize> = (0..grid.axes.len()).collect();
    bands.sort_by(|&a, &b| grid.axes[b].dc.total_cmp(&grid.axes[a].dc));
    // A real band's Nyquist channel lies on its neighbour's DC channel, and gives way to it.
    let channels = if grid.complex { grid.channels } else { grid.channels - 1 };
    let (top, even) = (grid.axes[bands[0]], grid.complex || grid.description.fft_length.is_multiple_of(2));
    let in_place = |(place, &band): (usize, &usize)| {
        let (axis, width) = (grid.axes[band], top.step.abs());
        axis.step == top.step && (top.dc - axis.dc - (place * channels) as f64 * width).abs() <= 0.01 * width
    };
    if bands.len() > 1 && even && grid.scale == Scale::Sky && bands.iter().enumerate().all(in_place) {
        return vec![Span { bands, channels }];
    }
    (0..bands.len()).map(|band| Span { bands: vec![band], channels: grid.channels }).collect()
}

fn text(text: &str) -> Vec<u8> {
    let text: String = printable(text).take(LONGEST_TEXT).collect();
    [&(text.len() as i32).to_le_bytes(), text.as_bytes()].concat()
}

fn header(observation: &Observation, grid: &Grid, span: &Span, [ra, dec]: [Option<Angle>; 2]) -> Vec<u8> {
    let telescope =
        observation.telescope.as_deref().unwrap_or_default().to_lowercase().replace([' ', '_'], "");
    let telescope = TELESCOPES.iter().find(|(name, _)| *name == telescope).map_or(0, |(_, number)| *number);
    let origin = Path::new(&grid.description.origin).file_name().map(|name| name.to_string_lossy());
    let axis = grid.axes[span.bands[0]];
    let integers = [
        ("telescope_id", telescope),
        ("machine_id", 0),
        ("data_type", 1),
        ("barycentric", 0),
        ("nchans", (span.bands.len() * span.channels) as i32),
        ("nifs", grid.products.len() as i32),
        ("nbits", 32),
    ];
    let texts = [("rawdatafile", origin.as_deref()), ("source_name", observation.source.as_deref())];
    let numbers = [
        ("src_raj", ra.map_or(0.0, Angle::packed)),
        ("src_dej", dec.map_or(0.0, Angle::packed)),
        ("az_start", 0.0),
        ("za_start", 0.0),
        ("tstart", grid.time(0).or(observation.start).map_or(0.0, Time::mjd)),
        ("tsamp", grid.duration().unwrap_or(1.0)),
        ("fch1", axis.at(0.0).max(axis.at(span.channels as f64 - 1.0))),
        ("foff", -axis.step.abs()),
    ];
    // Some readers look for the end of the header by searching for its mark.
    let named = |value: Option<&str>| text(&value.unwrap_or("unknown").replace("HEADER_END", "HEADER-END"));
    let mut bytes = text("HEADER_START");
    bytes.extend(integers.iter().flat_map(|(key, value)| [text(key), value.to_le_bytes().into()].concat()));
    bytes.extend(texts.iter().flat_map(|(key, value)| [text(key), named(*value)].concat()));
    bytes.extend(numbers.iter().flat_map(|(key, value)| [text(key), value.to_le_bytes().into()].concat()));
    bytes.extend(text("HEADER_END"));
    bytes
}

/// The path with these labels before its ending.
fn labelled(path: &Path, labels: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(labels);
    if let Some(ending) = path.extension() {
        name.extend([".".as_ref(), ending]);
    }
    if labels.is_empty() { path.into() } else { path.with_file_name(name) }
}

impl Filterbank {
    pub(super) fn create(path: &Path, observation: &Observation, grid: Grid) -> Result<Filterbank> {
        let (label, spans) = (path.display().to_string(), spans(&grid));
        let files = spans.len() * grid.gates;
        if files > MOST_FILES {
            refuse!(
                "{label}: these bands do not adjoin, so a filterbank needs {files} files, and the limit is \
                 {MOST_FILES}; choose some with --bands, or write FITS or npz"
            );
        }
        if files > 1 && RecordFile::is_stream(path) {
            refuse!("{label}: this filterbank needs {files} files, so it cannot go to a pipe or a device");
        }
        if spans[0].bands.len() * spans[0].channels > i32::MAX as usize {
            refuse!("{label}: a filterbank holds at most {} channels", i32::MAX);
        }
        let mut notices = grid.notices(&label, "tsamp is 1 s", "tstart is 0");
        let position = position(observation, &label, &mut notices);
        let mut parts = Vec::new();
        for (span, gate) in
            spans.iter().flat_map(|span| (0..grid.gates).map(move |gate| (span.clone(), gate)))
        {
            let band = (spans.len() > 1).then(|| format!(".band{}", grid.axes[span.bands[0]].number));
            let labels = [band, (grid.gates > 1).then(|| format!(".gate{gate}"))];
            let path = labelled(path, &labels.into_iter().flatten().collect::<String>());
            let record_bytes = (4 * grid.products.len() * span.bands.len() * span.channels) as u64;
            let framing =
                Framing { header: header(observation, &grid, &span, position), record_bytes, tally: None };
            parts.push(Part { file: RecordFile::create(&path, framing)?, span, gate, path });
        }
        Ok(Filterbank { grid, parts, notices, run: Vec::new() })
    }
}

impl Sink for Filterbank {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        self.grid.check(records);
        let run = &mut self.run;
        for Part { span, gate, file, .. } in &mut self.parts {
            for product in 0..self.grid.products.len() {
                for &band in &span.bands {
                    let spectrum = &records[band].spectrum(product, *gate)[..span.channels];
                    let (divisor, rising) =
                        (divisor(records[band].samples[*gate]), self.grid.axes[band].step > 0.0);
                    let mut send = |sums: &[f32]| {
                        run.clear();
                        run.extend(sums.iter().map(|&sum| (f64::from(sum) / divisor) as f32));
                        if rising {
                            run.reverse();
                        }
                        file.push(bytemuck::cast_slice(run))
                    };
                    match rising {
                        true => spectrum.rchunks(RUN).try_for_each(&mut send)?,
                        false => spectrum.chunks(RUN).try_for_each(&mut send)?,
                    }
                }
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.parts.iter_mut().try_for_each(|part| part.file.flush())
    }

    fn finish(&mut self, _: &[Vec<u64>]) -> Result<()> {
        self.parts.iter_mut().try_for_each(|part| part.file.finish(&[]))
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.parts.iter().map(|part| part.path.clone()).collect()
    }
}
