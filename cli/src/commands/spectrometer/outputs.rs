//! The options that name outputs go in; one observation's files and ring come out, and take its records.

use super::flags::{Flags, OutputType, output_ring};
use super::status::Status;
use super::tally::Observed;
use crate::common::Common;
use crate::failure::{Result, refuse};
use crate::{guard, interrupt};
use isofold_files::RecordFile;
use isofold_spectrometer::observe::Bank;
use isofold_spectrometer_formats::output::{self, Calibration, Description, Format, Sink};
use isofold_spectrometer_formats::ring::{Key, Outgoing, Stop, Writer};
use isofold_spectrometer_formats::{Observation, Source, is_recording};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tz::{DateTime, TimeZone};

/// The endings of formats that are not written.
const FOREIGN_ENDINGS: [&str; 13] =
    ["csv", "tsv", "txt", "json", "npy", "h5", "hdf5", "mat", "png", "jpg", "pdf", "gz", "zst"];

pub struct Outputs {
    files: Vec<(PathBuf, Format)>,
    /// The format of the file that is named by the time, if there is one.
    timed: Option<Format>,
    ring: Option<Key>,
    writer: Option<Writer>,
    /// The files that no output may replace.
    inputs: Vec<PathBuf>,
    /// Whether no file at all may be replaced, as the data in it cannot be had again.
    is_live: bool,
    /// Names with a lower number than this were found taken.
    number: u64,
}

/// The outputs of one observation. Until it has a record, no file is touched.
pub struct Opened<'a> {
    sinks: Vec<Box<dyn Sink + 'a>>,
    calibration: Option<Calibration>,
    keeps_empty: bool,
}

/// Ends waits for a ring once a signal has come.
pub fn on_signal() -> Stop {
    Arc::new(|| interrupt::caught().is_some())
}

impl Outputs {
    pub fn new(flags: &Flags, common: &Common) -> Result<Outputs> {
        let options = &flags.output;
        let (named, ring) = match options.output_type {
            OutputType::File => (options.output_key.as_ref(), None),
            OutputType::Dada => (None, Some(output_ring(options.output_key.as_ref())?)),
            OutputType::Profile => (None, None),
        };
        if let Some((input, output)) =
            flags.input_key.zip(ring).filter(|(input, output)| input.overlaps(*output))
        {
            refuse!("rings {input} and {output} overlap, as a ring also takes the next key, for its headers");
        }
        let format_of = |path: &Path| options.file_format.map_or(Format::of(path), Format::from);
        let files = named.into_iter().chain(&options.out).map(|path| (path.clone(), format_of(path)));
        let files: Vec<_> = files.chain(options.plot.clone().map(|path| (path, Format::Plot))).collect();
        if let Some(plot) = options.plot.as_ref().filter(|path| Format::of(path) != Format::Plot) {
            refuse!("--plot {}: a plot is drawn as SVG, so its name must end in .svg", plot.display());
        }
        let is_timed = files.is_empty() && options.output_type == OutputType::File && !common.is_all();
        let timed = is_timed.then(|| format_of(Path::new("")));
        let mut inputs: Vec<PathBuf> = flags.files.iter().map(|path| behind(path, "/dev/stdin")).collect();
        let is_live = flags.input_key.is_some();
        if inputs.is_empty() && !is_live {
            inputs.push("/dev/stdin".into());
        }
        Ok(Outputs { files, timed, ring, writer: None, inputs, is_live, number: 1 })
    }

    /// What was asked for and has nowhere to go, and names that belie their contents.
    pub fn notices(&self, flags: &Flags) -> Vec<String> {
        let mut notices = Vec::new();
        let formats = || self.files.iter().map(|(_, format)| *format).chain(self.timed);
        let is_held = formats().any(|format| matches!(format, Format::Fits | Format::Npz | Format::Plot));
        if flags.spectra.kurtosis && !is_held && (self.ring.is_some() || formats().count() > 0) {
            notices
                .push("no output holds the kurtosis; add --out FILE.npz, --out FILE.fits or --plot".into());
        }
        for (path, _) in self.files.iter().filter(|_| flags.output.file_format.is_none()) {
            let ending = path.extension().unwrap_or_default();
            if FOREIGN_ENDINGS.iter().any(|foreign| ending.eq_ignore_ascii_case(foreign)) {
                notices.push(format!(
                    "{} gets native records, despite its name; .fits, .fil, .npz and .svg choose the other formats",
                    path.display()
                ));
            }
        }
        notices
    }

    pub fn takes_standard_output(&self) -> bool {
        self.files.iter().any(|(path, _)| path == Path::new("-") || path == Path::new("/dev/stdout"))
    }

    /// Becomes the writer of the output ring, if there is one.
    pub fn join_ring(&mut self) -> Result<()> {
        if let (Some(key), None) = (self.ring, &self.writer) {
            self.writer = Some(Writer::open(key, on_signal())?);
        }
        Ok(())
    }

    /// Fails if a file could not be written. Pipes are left alone, as their readers would see an end.
    pub fn try_files(&self, observation: &Observation, description: &Description) -> Result<()> {
        for (path, format) in self.names(1).iter().filter(|(path, _)| !RecordFile::is_stream(path)) {
            output::create(path, *format, observation, description)?;
        }
        Ok(())
    }

    /// Fails if the output ring does not suit these records.
    pub fn try_ring(&mut self, observation: &Observation, description: &Description) -> Result<()> {
        self.writer
            .iter_mut()
            .try_for_each(|writer| Ok(Outgoing::new(writer, observation, description).map(drop)?))
    }

    /// The paths to try: as they were given for number 1, and then like `spectra_0002.fits`.
    fn names(&self, number: u64) -> Vec<(PathBuf, Format)> {
        let numbered = |(path, format): (PathBuf, Format)| {
            if number == 1 || RecordFile::is_stream(&path) {
                return (path, format);
            }
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("_{number:04}"));
            path.extension().into_iter().flat_map(|end| [".".as_ref(), end]).for_each(|part| name.push(part));
            (path.with_file_name(name), format)
        };
        self.files
            .iter()
            .cloned()
            .chain(self.timed.map(|format| (timed_name(format), format)))
            .map(numbered)
            .collect()
    }

    fn files(&mut self, observation: &Observation, description: &Description) -> Result<Vec<Box<dyn Sink>>> {
        let is_taken = |path: &PathBuf| path.symlink_metadata().is_ok() && !RecordFile::is_stream(path);
        let spares_all = self.is_live || self.timed.is_some();
        // Pipes come last, so that each is opened once.
        let create = |number, streams: bool| -> Result<Vec<Box<dyn Sink>>> {
            let names =
                self.names(number).into_iter().filter(|(path, _)| RecordFile::is_stream(path) == streams);
            names.map(|(path, format)| Ok(output::create(&path, format, observation, description)?)).collect()
        };
        for (path, _) in &self.files {
            self.spare(path)?;
        }
        let mut number = if self.timed.is_some() { 1 } else { self.number };
        let mut sinks = create(number, false)?;
        while spares_all && sinks.iter().flat_map(|sink| sink.paths()).any(|path| is_taken(&path)) {
            number += 1;
            sinks = create(number, false)?;
        }
        sinks.extend(create(number, true)?);
        self.number = number;
        let mut seen = std::collections::HashSet::new();
        for path in sinks.iter().flat_map(|sink| sink.paths()) {
            self.spare(&path)?;
            // `-o scan_*.dada` makes the first of a series the output.
            if is_recording(&path) {
                refuse!(
                    "writing {} would replace a recording; choose another name, or remove it",
                    path.display()
                );
            }
            if !seen.insert(guard::identity(&path)) {
                refuse!("two outputs would both be {}", path.display());
            }
        }
        Ok(sinks)
    }

    fn spare(&self, output: &Path) -> Result<()> {
        let output = behind(output, "/dev/stdout");
        if RecordFile::is_stream(&output) { Ok(()) } else { guard::spare(&output, &self.inputs) }
    }

    pub fn open(&mut self, observation: &Observation, description: &Description) -> Result<Opened<'_>> {
        self.join_ring()?;
        let mut sinks: Vec<Box<dyn Sink + '_>> = self.files(observation, description)?;
        if let Some(writer) = &mut self.writer {
            sinks.push(Box::new(Outgoing::new(writer, observation, description)?));
        }
        Ok(Opened {
            sinks,
            calibration: Calibration::new(observation, description),
            keeps_empty: self.is_live,
        })
    }
}

/// The path, or for `-` the name under which the system shows what it was redirected to.
fn behind(path: &Path, standard: &str) -> PathBuf {
    if path == Path::new("-") { standard.into() } else { path.into() }
}

/// Like `2025-01-31-23:59:59.bp`, in local time; or in UTC where the zone is unknown.
fn timed_name(format: Format) -> PathBuf {
    let zone = std::env::var("TZ").map_or_else(|_| TimeZone::local(), |name| TimeZone::from_posix_tz(&name));
    let now = DateTime::now(zone.unwrap_or(TimeZone::utc()).as_ref());
    let time = now.map_or("spectra".into(), |now| now.to_string()[..19].replace('T', "-"));
    let ending = match format {
        Format::Filterbank => "fil",
        Format::Fits => "fits",
        Format::Npz => "npz",
        _ => "bp",
    };
    format!("{}.{ending}", if cfg!(windows) { time.replace(':', "-") } else { time }).into()
}

impl Opened<'_> {
    /// Runs the observation to its end.
    pub fn fill(mut self, bank: &mut Bank, source: &mut dyn Source, status: &Status) -> Observed {
        let observation = source.observation().clone();
        self.sinks.iter().flat_map(|sink| sink.notices()).for_each(|notice| status.warn(&notice));
        let mut sinks: Vec<&mut dyn Sink> = self.sinks.iter_mut().map(|sink| &mut **sink as _).collect();
        sinks.extend(self.calibration.as_mut().map(|calibration| calibration as &mut dyn Sink));
        let mut outcome = status.follow(&observation, |watcher| bank.observe(source, &mut sinks, watcher));
        let is_empty = outcome.progress.totals.records == 0;
        if is_empty && self.keeps_empty && outcome.failure.is_none() {
            outcome.failure = sinks.iter_mut().try_for_each(|sink| sink.finish(&outcome.histograms)).err();
        }
        let written = self.sinks.iter().filter(|_| !is_empty || self.keeps_empty);
        let files = written.flat_map(|sink| sink.paths()).collect();
        Observed { observation, settings: *bank.settings(), outcome, calibration: self.calibration, files }
    }
}
