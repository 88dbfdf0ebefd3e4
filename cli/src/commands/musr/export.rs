//! `isofold musr export`: a data file goes in; its histograms come out as columns, each with its own times.

use super::numbers::{self, plain, rounded};
use super::options::finite;
use crate::common::Common;
use crate::failure::{Result, refuse};
use crate::guard;
use crate::outputs::{Files, has_extension};
use crate::report::{Report, counted, table};
use crate::values::real;
use isofold::Array;
use isofold_musr::data::{Format, Run};
use serde_json::json;
use std::collections::HashSet;
use std::num::NonZero;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The data file
    file: PathBuf,
    /// The file to write, which ends in .csv, .tsv or .npz
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// The histograms, such as 1-4,7; by default, all
    #[arg(long, value_name = "LIST")]
    histograms: Option<String>,
    /// Add up this many bins for each row
    #[arg(long, value_name = "N", default_value = "1", value_parser = crate::numbers::some)]
    packing: NonZero<usize>,
    /// The bin of time zero, for all histograms or for each; by default, the header's, or else the fullest bin
    #[arg(long, value_name = "BIN,...", value_delimiter = ',', value_parser = finite)]
    t0: Vec<f64>,
    /// The format, as a RUN line names it; by default, the contents decide
    #[arg(long, value_parser = Format::from_name)]
    format: Option<Format>,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    common.choice()?;
    if !["csv", "tsv", "npz"].iter().any(|extension| has_extension(&args.out, extension)) {
        refuse!("{}: the name must end in .csv, .tsv or .npz", args.out.display());
    }
    guard::spare(&args.out, [&args.file])?;
    let run = Run::open(&args.file, args.format).map_err(isofold_musr::Error::from)?;
    let (chosen, packing, bin_ns) =
        (args.chosen(&run)?, args.packing.get(), super::numbers::tidy_ns(run.bin_ns()));
    let (mut arrays, mut rows, mut objects) = (Vec::new(), Vec::new(), Vec::new());
    for (at, &number) in chosen.iter().enumerate() {
        let read = || Ok::<_, isofold_musr::Error>((run.histogram(number)?, run.counts(number)?));
        let (histogram, counts) = read()?;
        if counts.len() < packing {
            refuse!(
                "--packing {packing}: histogram {number} has only {}",
                counted(counts.len() as u64, "bin")
            );
        }
        let given = args.t0.get(at).or(args.t0.first()).map(|&t0| (t0, "--t0"));
        let (t0, origin) = (given.or(histogram.t0.map(|t0| (t0, "header"))))
            .unwrap_or_else(|| (fullest(&counts) as f64, "fullest bin"));
        let sums: Vec<f64> = counts.chunks_exact(packing).map(|bins| bins.iter().sum()).collect();
        let middle = |row: usize| (row * packing) as f64 + (packing - 1) as f64 / 2.0;
        let (times, length) =
            (Vec::from_iter((0..sums.len()).map(|row| (middle(row) - t0) * bin_ns / 1000.0)), sums.len());
        arrays.extend([
            (format!("time_{number}"), Array::from(times)),
            (format!("counts_{number}"), whole(sums)),
        ]);
        rows.push([
            number.to_string(),
            plain(&histogram.name),
            length.to_string(),
            rounded(t0, None),
            origin.into(),
        ]);
        objects.push(json!({"number": number, "name": histogram.name, "rows": length, "t0": real(t0), "t0_from": origin}));
    }
    let mut files = Files::default();
    files.add(&args.out, &arrays)?;
    files.commit()?;

    let (file, table) =
        (args.out.display().to_string(), table([">histogram", "name", ">rows", ">t0", "from"], rows));
    let text = format!("Wrote {file}: time_N in µs after t0, and counts_N, for each histogram N\n\n{table}");
    Ok(Report::new(
        text,
        json!({"files": [file], "bin_ns": real(run.bin_ns()), "packing": packing, "histograms": objects}),
    ))
}

impl Args {
    /// The numbers of the histograms to write.
    fn chosen(&self, run: &Run) -> Result<Vec<usize>> {
        let chosen: Vec<usize> = match &self.histograms {
            None => run.histograms().iter().map(|histogram| histogram.number).collect(),
            Some(list) => match numbers::list(list)? {
                Some(numbers) => numbers.into_iter().map(|number| number as usize).collect(),
                None => refuse!("--histograms {list}: write numbers and ranges, such as 1-4,7"),
            },
        };
        let mut seen = HashSet::new();
        if let Some(twice) = chosen.iter().find(|&number| !seen.insert(number)) {
            refuse!("--histograms names {twice} twice");
        }
        if self.t0.len() > 1 && self.t0.len() != chosen.len() {
            refuse!("--t0 has {} values for {}", self.t0.len(), counted(chosen.len() as u64, "histogram"));
        }
        Ok(chosen)
    }
}

/// The first of the bins with the most counts.
fn fullest(counts: &[f64]) -> usize {
    (0..counts.len()).fold(0, |best, bin| if counts[bin] > counts[best] { bin } else { best })
}

/// Counts as integers, unless a correction has made them fractional.
fn whole(counts: Vec<f64>) -> Array {
    match counts.iter().all(|&count| count as i64 as f64 == count) {
        true => Array::from(Vec::from_iter(counts.into_iter().map(|count| count as i64))),
        false => Array::from(counts),
    }
}
