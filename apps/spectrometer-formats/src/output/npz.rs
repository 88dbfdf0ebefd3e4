//! Records go in; an npz file comes out, with their sums as they are, their counts, and their axes.

use super::Sink;
use super::columns::{Columns, Filled};
use super::grid::Grid;
use crate::{Observation, Record, Result};
use isofold_files::{Member, NpzFile};
use std::path::{Path, PathBuf};

pub(super) struct Npz {
    columns: Columns,
    file: NpzFile,
    path: PathBuf,
}

fn lent(arrays: &[Filled]) -> Vec<(Member, &[u8])> {
    arrays.iter().map(|(member, bytes)| (member.clone(), &bytes[..])).collect()
}

impl Npz {
    pub(super) fn create(path: &Path, observation: &Observation, grid: Grid) -> Result<Npz> {
        let columns = Columns::new(grid);
        let file = NpzFile::create(path, &lent(&columns.fixed(observation)), columns.growing())?;
        Ok(Npz { columns, file, path: path.into() })
    }
}

impl Sink for Npz {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        let row = self.columns.row(records);
        self.file.push(|array| row.pieces(array))
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        self.file.finish(&lent(&self.columns.last(histograms)))
    }

    fn notices(&self) -> Vec<String> {
        self.columns.grid.notices(&self.path.display().to_string(), "times are NaN", "mjd is NaN")
    }

    fn paths(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}
