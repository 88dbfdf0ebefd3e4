//! Tables of x, y and error, for fits of anything but histograms.

use std::path::{Path, PathBuf};

use super::{Format, Header};
use crate::{Error, Result};

/// A column, as `xy-data` names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// From 1. Columns of errors are not counted.
    Number(usize),
    /// By its heading.
    Name(String),
}

/// An opened ASCII or DAT file.
#[derive(Debug)]
pub struct Columns {
    path: PathBuf,
    header: Header,
}

impl Columns {
    /// Reads a table.
    pub fn open(path: &Path, _format: Format) -> Result<Columns> {
        Err(Error::new(path, "the format is not supported"))
    }

    /// The description of the measurement.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// x, y and the error of y. An ASCII file has one pair of columns and ignores the selection.
    pub fn xy(&self, _selection: Option<(&Column, &Column)>) -> Result<(Vec<f64>, Vec<f64>, Vec<f64>)> {
        Err(Error::new(&self.path, "the format is not supported"))
    }
}
