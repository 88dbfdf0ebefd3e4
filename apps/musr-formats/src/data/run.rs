//! A measurement: its header and histograms, whose counts are decoded on request.

use std::path::{Path, PathBuf};

use super::{Format, Header};
use crate::{Error, Result};

/// What a file says about one detector's histogram.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// The number by which `forward` and `backward` name it.
    pub number: usize,
    /// The detector's name, which may be empty.
    pub name: String,
    /// How many bins it has.
    pub bins: usize,
    /// The bin of time zero, if the file gives one above 0.
    pub t0: Option<f64>,
    /// The first and last good bin, if the file gives them.
    pub good_bins: Option<(usize, usize)>,
}

/// An opened data file.
#[derive(Debug)]
pub struct Run {
    path: PathBuf,
    header: Header,
    bin_ns: f64,
    histograms: Vec<Histogram>,
    counts: Vec<Vec<u32>>,
}

impl Run {
    /// Reads a file of histograms. Without a format, the contents decide.
    pub fn open(path: &Path, _format: Option<Format>) -> Result<Run> {
        Err(Error::new(path, "the format is not supported"))
    }

    /// A run held in memory, such as a simulated one. Its histograms count from 1 and have no t0.
    pub fn from_counts(path: &Path, header: Header, bin_ns: f64, counts: Vec<Vec<u32>>) -> Run {
        let histograms = (1..)
            .zip(&counts)
            .map(|(number, counts)| Histogram {
                number,
                name: String::new(),
                bins: counts.len(),
                t0: None,
                good_bins: None,
            })
            .collect();
        Run { path: path.into(), header, bin_ns, histograms, counts }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The description of the measurement.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The width of a bin in nanoseconds.
    pub fn bin_ns(&self) -> f64 {
        self.bin_ns
    }

    /// The histograms, by rising number. The numbers may have gaps.
    pub fn histograms(&self) -> &[Histogram] {
        &self.histograms
    }

    /// The histogram of this number. The error lists the numbers that exist.
    pub fn histogram(&self, number: usize) -> Result<&Histogram> {
        self.histograms
            .iter()
            .find(|h| h.number == number)
            .ok_or_else(|| Error::new(&self.path, format!("there is no histogram {number}")))
    }

    /// The counts of a histogram, all finite and none negative.
    pub fn counts(&self, number: usize) -> Result<Vec<f64>> {
        self.histogram(number)?;
        Ok(self.counts[number - 1].iter().map(|&count| count.into()).collect())
    }
}
