//! Records go in; a FITS table comes out, with a row for each record, band and gate, and power per sample.

mod cards;

use super::calibration::Sums;
use super::grid::{Grid, Scale};
use super::sky::position;
use super::{RUN, Sink, divisor};
use crate::{Observation, Products, Record, Result, Time};
use cards::{BLOCK, Cards, Column, ROWS_AT, column, row_bytes};
use isofold_files::{Framing, RecordFile, Tally};
use std::path::{Path, PathBuf};

const DATE_BYTES: usize = 23;

pub(super) struct Fits {
    grid: Grid,
    file: RecordFile,
    path: PathBuf,
    notices: Vec<String>,
    /// What of a row is yet to be pushed.
    row: Vec<u8>,
}

/// In the order in which [`Fits::write`] fills them.
fn columns(grid: &Grid) -> Vec<Column> {
    let mut columns = vec![
        column("DATE-OBS", 'A', &[DATE_BYTES], "", "UTC at the start of the record"),
        column("MJD", 'D', &[], "d", "the same instant"),
        column("DURATION", 'D', &[], "s", "length of the record"),
        column("EXPOSURE", 'D', &[], "s", "time spent in this gate"),
        column("CAL", 'A', &[], "", "T in gate 1, where the noise diode is on"),
        column("NSAMPLES", 'K', &[], "", "kept samples, summed over polarisations"),
        column("NSATUR", 'K', &[], "", "saturated samples"),
        column("CRVAL1", 'D', &[], "Hz", "frequency of channel CRPIX1"),
        column("CDELT1", 'D', &[], "Hz", "step to the next channel"),
        column("CRPIX1", 'D', &[], "", "the DC channel, counted from 1"),
        column("DATA", 'E', &[grid.channels, grid.products.len()], "", "summed power divided by NSAMPLES"),
        // Not TIME, which SDFITS keeps for the seconds since midnight.
        column("ELAPSED", 'D', &[], "s", "start of the record after the first sample"),
        column("IFNUM", 'J', &[], "", "the band's number in the recording"),
    ];
    if grid.description.kurtosis {
        columns.push(column("KURTOSIS", 'E', &[grid.channels, grid.polarisations], "", "spectral kurtosis"));
    }
    if grid.description.tcal.is_some() {
        columns.push(column("TCAL", 'D', &[grid.polarisations], "K", "the diode, by polarisation"));
        columns.push(column(
            "TSYS",
            'D',
            &[grid.polarisations],
            "K",
            "system temperature with the diode off",
        ));
        columns.push(column(
            "KPERUNIT",
            'D',
            &[grid.polarisations],
            "K",
            "what a power of 1 in DATA stands for",
        ));
        if grid.description.products == Products::Stokes {
            columns.push(column("CALPHASE", 'D', &[], "deg", "the diode's phase between polarisations"));
        }
    }
    columns
}

fn header(observation: &Observation, grid: &Grid, label: &str, notices: &mut Vec<String>) -> Vec<u8> {
    let (mut cards, description) = (Cards::table("SINGLE DISH", &columns(grid), 0), &grid.description);
    cards.integer("NMATRIX", 1, "");
    cards.text("CTYPE1", "FREQ", "");
    cards.text("CTYPE2", "STOKES", "");
    // FITS numbers I, Q, U and V from 1 up, and XX and YY from -5 down.
    let (first, step) = if grid.products.len() == 2 { (-5.0, -1.0) } else { (1.0, 1.0) };
    cards.real("CRVAL2", first, &grid.products.join(", "));
    cards.real("CDELT2", step, "");
    cards.real("CRPIX2", 1.0, "");
    if let [Some(ra), Some(dec)] = position(observation, label, notices) {
        cards.text("CTYPE3", "RA", "");
        cards.real("CRVAL3", 15.0 * ra.value(), "degrees");
        cards.text("CTYPE4", "DEC", "");
        cards.real("CRVAL4", dec.value(), "degrees");
    }
    for (key, text) in [("OBJECT", &observation.source), ("TELESCOP", &observation.telescope)] {
        text.iter().for_each(|text| cards.text(key, text, ""));
    }
    let origin = Path::new(&description.origin).file_name();
    origin.iter().for_each(|name| cards.text("RAWFILE", &name.to_string_lossy(), "the input"));
    cards.text("TIMESYS", "UTC", "");
    match grid.scale {
        Scale::Sky => cards.text("FREQSCAL", "SKY", "frequencies are the sky's, at the telescope"),
        Scale::Baseband => cards.text("FREQSCAL", "BASEBAND", "frequencies count from DC"),
        Scale::Channels => cards.text("FREQSCAL", "CHANNEL", "frequencies are made up"),
    }
    cards.integer("FFTLEN", description.fft_length as i128, "samples of a frame");
    cards.integer("NACCUM", description.frames_per_record.into(), "frames of a record");
    cards.integer("NTAPS", description.taps as i128, "taps of the polyphase filterbank");
    cards.integer("LAYOUT", super::VERSION.into(), "version of this table's layout");
    cards.integer("NUMERICS", description.numerics.into(), "version of the arithmetic");
    let mut primary = Cards::primary();
    primary.text("CREATOR", "isofold spectrometer", "");
    [primary.end(), cards.end()].concat()
}

/// A second table, with a row for each band and polarisation.
fn histogram_table(grid: &Grid, histograms: &[Vec<u64>]) -> Vec<u8> {
    let Some(first) = histograms.first() else { return Vec::new() };
    let levels = first.len() / grid.polarisations;
    let columns = [
        column("IFNUM", 'J', &[], "", "the band's number in the recording"),
        column("PLNUM", 'J', &[], "", "polarisation"),
        column("COUNTS", 'K', &[levels], "", "samples at each level of the ADC"),
    ];
    let mut cards = Cards::table("HISTOGRAM", &columns, histograms.len() * grid.polarisations);
    cards.integer("LEVEL0", -(levels as i128 / 2), "the level of the first count");
    let mut bytes = cards.end();
    for (axis, histogram) in grid.axes.iter().zip(histograms) {
        for (counts, polarisation) in histogram.chunks(levels.max(1)).zip(0..) {
            bytes.extend([axis.number as i32, polarisation].into_iter().flat_map(i32::to_be_bytes));
            bytes.extend(counts.iter().flat_map(|count| count.to_be_bytes()));
        }
    }
    bytes.resize(bytes.len().next_multiple_of(BLOCK), 0);
    bytes
}

impl Fits {
    pub(super) fn create(path: &Path, observation: &Observation, grid: Grid) -> Result<Fits> {
        let label = path.display().to_string();
        let mut notices = grid.notices(&label, "times are NaN", "DATE-OBS is blank and MJD is NaN");
        let rows = grid.axes.len() * grid.gates;
        let framing = Framing {
            header: header(observation, &grid, &label, &mut notices),
            record_bytes: (rows * row_bytes(&columns(&grid))) as u64,
            tally: Some(Tally { offset: (BLOCK + ROWS_AT) as u64, rows: rows as u64, block: BLOCK as u64 }),
        };
        Ok(Fits {
            file: RecordFile::create(path, framing)?,
            grid,
            path: path.into(),
            notices,
            row: Vec::new(),
        })
    }

    fn doubles(&mut self, values: &[f64]) {
        values.iter().for_each(|value| self.row.extend_from_slice(&value.to_be_bytes()));
    }

    fn floats(&mut self, values: &[f32], convert: impl Fn(f32) -> f32) -> Result<()> {
        for run in values.chunks(RUN) {
            let start = self.row.len();
            self.row.resize(start + 4 * run.len(), 0);
            let pairs = self.row[start..].as_chunks_mut().0.iter_mut().zip(run);
            pairs.for_each(|(bytes, &value)| *bytes = convert(value).to_be_bytes());
            if self.row.len() >= 4 * RUN {
                self.push()?;
            }
        }
        Ok(())
    }

    fn push(&mut self) -> Result<()> {
        self.file.push(&self.row).map(|()| self.row.clear())
    }
}

impl Sink for Fits {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        self.grid.check(records);
        let Grid { polarisations, channels, rate, .. } = self.grid;
        let time = self.grid.time(records[0].index);
        let date = time.map_or_else(|| " ".repeat(DATE_BYTES), |time| time.iso(3));
        let known = [time.map(Time::mjd), self.grid.duration(), self.grid.seconds(records[0].index), rate];
        let [mjd, duration, seconds, rate] = known.map(|value| value.unwrap_or(f64::NAN));
        for (band, record) in records.iter().enumerate() {
            let axis = self.grid.axes[band];
            let diode =
                self.grid.description.tcal.map(|tcal| (tcal, Sums::of(&self.grid, record).diode(tcal)));
            for gate in 0..self.grid.gates {
                let samples = record.samples[gate];
                self.row.extend_from_slice(date.as_bytes());
                self.doubles(&[mjd, duration, samples as f64 / polarisations as f64 / rate]);
                self.row.push(b"FT"[gate]);
                self.row.extend_from_slice(
                    [samples, record.saturated[gate]].map(u64::to_be_bytes).as_flattened(),
                );
                self.doubles(&[axis.dc * 1e6, axis.step * 1e6, axis.dc_channel as f64 + 1.0]);
                let divisor = divisor(samples);
                for product in 0..self.grid.products.len() {
                    self.floats(record.spectrum(product, gate), |sum| (f64::from(sum) / divisor) as f32)?;
                }
                self.doubles(&[seconds]);
                self.row.extend_from_slice(&(axis.number as i32).to_be_bytes());
                if self.grid.description.kurtosis {
                    for kurtosis in record.kurtosis.chunks(channels).skip(gate).step_by(2) {
                        self.floats(kurtosis, |value| value)?;
                    }
                }
                if let Some((tcal, diode)) = &diode {
                    for values in [tcal, &diode.tsys, &diode.kelvin_per_unit] {
                        self.doubles(&values[..polarisations]);
                    }
                    self.doubles(diode.phase.as_slice());
                }
                self.push()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        self.file.finish(&histogram_table(&self.grid, histograms))
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn paths(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}
