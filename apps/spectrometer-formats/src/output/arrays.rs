//! Records go in; the arrays of an npz file come out, in memory.

use super::columns::{Columns, Filled};
use super::grid::Grid;
use super::{Description, Sink};
use crate::{Error, Observation, Record, Result};

/// Gathers records until they are taken.
pub struct Arrays {
    columns: Columns,
    /// With the axis of records in front.
    growing: Vec<Filled>,
    last: Vec<Filled>,
}

impl Arrays {
    /// The arrays that do not depend on the records, and a sink for the rest.
    pub fn new(observation: &Observation, description: &Description) -> (Vec<Filled>, Arrays) {
        let columns = Columns::new(Grid::new(observation, description));
        let mut arrays = Arrays { columns, growing: Vec::new(), last: Vec::new() };
        arrays.take();
        (arrays.columns.fixed(observation), arrays)
    }

    /// The records since the last call, and the histogram once the sink is finished.
    pub fn take(&mut self) -> Vec<Filled> {
        let empty = self.columns.growing().into_iter().map(|mut member| {
            member.shape.insert(0, 0);
            (member, Vec::new())
        });
        let mut taken = std::mem::replace(&mut self.growing, empty.collect());
        taken.append(&mut self.last);
        taken
    }
}

impl Sink for Arrays {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        let row = self.columns.row(records);
        for (array, (member, bytes)) in self.growing.iter_mut().enumerate() {
            let full =
                |_| Error::System(format!("there is no memory for more than {} records", member.shape[0]));
            bytes.try_reserve(row.pieces(array).map(<[u8]>::len).sum()).map_err(full)?;
        }
        for (array, (member, bytes)) in self.growing.iter_mut().enumerate() {
            row.pieces(array).for_each(|piece| bytes.extend_from_slice(piece));
            member.shape[0] += 1;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        self.last = self.columns.last(histograms);
        Ok(())
    }
}
