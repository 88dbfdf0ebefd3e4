//! Any number of encoded points go in; checked tables of bounded size come out, one at a time.

use super::job::{Input, explain};
use crate::failure::Result;
use crate::monitor::Monitor;
use isofold::Device;
use isofold_curves::Table;

/// The most words of points in a slice. A multi-scalar multiplication and a GPU gain from every doubling.
const LONG_WORDS: usize = 3 << 20;
/// Other work gains nothing beyond this many points.
const SHORT: usize = 1 << 16;

pub struct Slices<'a> {
    input: &'a Input,
    device: &'a Device,
    /// The points of each, which are a power of two.
    pub len: usize,
}

impl<'a> Slices<'a> {
    pub fn new(input: &'a Input, device: &'a Device, multiplies: bool) -> Slices<'a> {
        let long = 1 << (LONG_WORDS / input.points.group.point_words()).ilog2();
        Slices {
            input,
            device,
            len: if multiplies || !device.id().starts_with("cpu") { long } else { SHORT },
        }
    }

    pub fn count(&self) -> usize {
        self.input.points.count().div_ceil(self.len)
    }

    /// Calls `work` with the index of each slice's first point, and its table.
    pub fn each(
        &self,
        monitor: &Monitor,
        doing: &str,
        mut work: impl FnMut(usize, &Table) -> Result<()>,
    ) -> Result<()> {
        let (Input { points, check }, message) = (self.input, format!("{doing} on {}", self.device.id()));
        monitor.begin(&message, (self.count() > 1).then_some(points.count() as u64));
        for (start, bytes) in (0..).step_by(self.len).zip(points.bytes.chunks(self.len * points.size)) {
            let table = Table::decode_with(self.device, points.group, points.encoding, bytes, *check);
            let table = table.map_err(|error| explain(error, points, start))?;
            work(start, &table)?;
            monitor.reach((start + table.len()) as u64, || message.clone());
        }
        Ok(())
    }
}
