//! Records go in; an npz file comes out, with their sums as they are, their counts, and their axes.

use super::Sink;
use super::calibration::{Diode, Sums};
use super::grid::Grid;
use crate::{Observation, Products, Record, Result, Time};
use bytemuck::{bytes_of, cast_slice};
use isofold_files::{Element, Member, NpzFile};
use isofold_types::DType;
use std::path::{Path, PathBuf};

/// An array with a row for each record.
#[derive(Clone, Copy)]
enum Array {
    Spectra,
    Kurtosis,
    Samples,
    Saturated,
    Seconds,
    Mjd,
    Tsys,
    KelvinPerUnit,
    Phase,
}

pub(super) struct Npz {
    grid: Grid,
    arrays: Vec<Array>,
    file: NpzFile,
    path: PathBuf,
    diodes: Vec<Diode>,
}

fn numbers(name: &'static str, dtype: DType, shape: &[usize]) -> Member {
    Member { name, element: Element::Number(dtype), shape: shape.into() }
}

/// An array that has an axis of bands, if there are several.
fn banded(grid: &Grid, name: &'static str, dtype: DType, shape: &[usize]) -> Member {
    numbers(name, dtype, &[&[grid.axes.len()][..usize::from(grid.axes.len() > 1)], shape].concat())
}

fn texts(name: &'static str, texts: &[&str], shape: &[usize]) -> (Member, Vec<u8>) {
    let length = texts.iter().map(|text| text.chars().count()).fold(1, usize::max);
    let padded = |text: &&str| {
        text.chars().map(u32::from).chain(std::iter::repeat(0)).take(length).collect::<Vec<_>>()
    };
    let bytes = texts.iter().flat_map(padded).flat_map(u32::to_le_bytes).collect();
    (Member { name, element: Element::Text(length), shape: shape.into() }, bytes)
}

impl Array {
    fn member(self, grid: &Grid) -> Member {
        let (polarisations, channels) = (grid.polarisations, grid.channels);
        match self {
            Array::Spectra => banded(grid, "spectra", DType::F32, &[grid.products.len(), 2, channels]),
            Array::Kurtosis => banded(grid, "kurtosis", DType::F32, &[polarisations, 2, channels]),
            Array::Samples => banded(grid, "samples", DType::I64, &[2]),
            Array::Saturated => banded(grid, "saturated", DType::I64, &[2]),
            Array::Seconds => numbers("time", DType::F64, &[]),
            Array::Mjd => numbers("mjd", DType::F64, &[]),
            Array::Tsys => banded(grid, "tsys", DType::F64, &[polarisations]),
            Array::KelvinPerUnit => banded(grid, "kelvin_per_unit", DType::F64, &[polarisations]),
            Array::Phase => banded(grid, "diode_phase", DType::F64, &[]),
        }
    }
}

/// The small arrays that say what the records are.
fn particulars(observation: &Observation, grid: &Grid) -> Vec<(Member, Vec<u8>)> {
    let description = &grid.description;
    let integer = |name, value: u64| (numbers(name, DType::I64, &[]), bytes_of(&value).to_vec());
    let real = |name, value: Option<f64>| {
        (numbers(name, DType::F64, &[]), bytes_of(&value.unwrap_or(f64::NAN)).to_vec())
    };
    let text = |name, text: Option<&str>| texts(name, &[text.unwrap_or_default()], &[]);
    let bands: Vec<u64> = grid.axes.iter().map(|axis| axis.number as u64).collect();
    let mut arrays = vec![
        (banded(grid, "band", DType::I64, &[]), cast_slice(&bands).to_vec()),
        texts("products", grid.products, &[grid.products.len()]),
        integer("fft_length", description.fft_length as u64),
        integer("naccumulate", description.frames_per_record),
        real("sample_rate", grid.rate),
        real("duration", grid.duration()),
        text("start", observation.start.map(|start| start.to_string()).as_deref()),
        text("source", observation.source.as_deref()),
        text("header", Some(&String::from_utf8_lossy(observation.header.text()))),
    ];
    let tcal = description.tcal.map(|tcal| cast_slice(&tcal[..grid.polarisations]).to_vec());
    arrays.extend(tcal.map(|tcal| (numbers("tcal", DType::F64, &[grid.polarisations]), tcal)));
    arrays
}

impl Npz {
    pub(super) fn create(path: &Path, observation: &Observation, grid: Grid) -> Result<Npz> {
        let description = &grid.description;
        let mut arrays = vec![Array::Spectra];
        arrays.extend(description.kurtosis.then_some(Array::Kurtosis));
        arrays.extend([Array::Samples, Array::Saturated, Array::Seconds, Array::Mjd]);
        if description.tcal.is_some() {
            arrays.extend([Array::Tsys, Array::KelvinPerUnit]);
            arrays.extend((description.products == Products::Stokes).then_some(Array::Phase));
        }
        let frequencies =
            grid.axes.iter().flat_map(|axis| (0..grid.channels).map(|channel| axis.at(channel as f64)));
        let (frequencies, particulars) = (frequencies.collect::<Vec<f64>>(), particulars(observation, &grid));
        let mut fixed =
            vec![(banded(&grid, "frequency", DType::F64, &[grid.channels]), cast_slice(&frequencies))];
        fixed.extend(particulars.iter().map(|(member, bytes)| (member.clone(), &bytes[..])));
        let file = NpzFile::create(path, &fixed, arrays.iter().map(|array| array.member(&grid)).collect())?;
        Ok(Npz { grid, arrays, file, path: path.into(), diodes: Vec::new() })
    }
}

impl Sink for Npz {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        let (grid, index) = (&self.grid, records[0].index);
        grid.check(records);
        let times =
            [grid.seconds(index), grid.time(index).map(Time::mjd)].map(|time| time.unwrap_or(f64::NAN));
        if let Some(tcal) = grid.description.tcal {
            self.diodes.clear();
            self.diodes.extend(records.iter().map(|record| Sums::of(grid, record).diode(tcal)));
        }
        let piece = |array: Array, band: usize| -> &[u8] {
            match array {
                Array::Spectra => cast_slice(&records[band].spectra),
                Array::Kurtosis => cast_slice(&records[band].kurtosis),
                Array::Samples => bytes_of(&records[band].samples),
                Array::Saturated => bytes_of(&records[band].saturated),
                Array::Seconds | Array::Mjd if band > 0 => &[],
                Array::Seconds => bytes_of(&times[0]),
                Array::Mjd => bytes_of(&times[1]),
                Array::Tsys => cast_slice(&self.diodes[band].tsys[..grid.polarisations]),
                Array::KelvinPerUnit => cast_slice(&self.diodes[band].kelvin_per_unit[..grid.polarisations]),
                Array::Phase => cast_slice(self.diodes[band].phase.as_slice()),
            }
        };
        self.file.push(|array| {
            let array = self.arrays[array];
            (0..records.len()).map(move |band| piece(array, band))
        })
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        let Some(first) = histograms.first() else { return self.file.finish(&[]) };
        let count = first.len() / self.grid.polarisations;
        let levels: Vec<i64> = (-(count as i64 / 2)..).take(count).collect();
        let histogram = banded(&self.grid, "histogram", DType::I64, &[self.grid.polarisations, count]);
        self.file.finish(&[
            (numbers("levels", DType::I64, &[count]), cast_slice(&levels)),
            (histogram, cast_slice(&histograms.concat())),
        ])
    }

    fn notices(&self) -> Vec<String> {
        self.grid.notices(&self.path.display().to_string(), "times are NaN", "mjd is NaN")
    }

    fn paths(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}
