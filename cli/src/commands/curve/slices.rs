//! Any number of encoded points go in; checked tables of bounded size come out, one at a time, for this
//! process's share of them.

use super::job::{Input, Job, explain};
use crate::failure::Result;
use crate::monitor::Monitor;
use isofold::Device;
use isofold_curves::Table;
use std::ops::Range;

/// The most words of points in a slice. A multi-scalar multiplication and a GPU gain from every doubling.
const LONG_WORDS: usize = 3 << 20;
/// Other work gains nothing beyond this many points.
const SHORT: usize = 1 << 16;

pub struct Slices<'a> {
    input: &'a Input,
    device: &'a Device,
    /// It starts at a whole byte of a bitmap.
    pub share: Range<usize>,
    /// The points of each, which are a power of two.
    pub len: usize,
}

impl<'a> Slices<'a> {
    pub fn new(job: &Job, input: &'a Input, device: &'a Device, multiplies: bool) -> Slices<'a> {
        let long = 1 << (LONG_WORDS / input.points.group.point_words()).ilog2();
        Slices {
            input,
            device,
            share: job.share(input.points.count(), 8),
            len: if multiplies || !device.id().starts_with("cpu") { long } else { SHORT },
        }
    }

    pub fn count(&self) -> usize {
        self.share.len().div_ceil(self.len)
    }

    /// Calls `work` with the index of each slice's first point, and its table.
    pub fn each(
        &self,
        monitor: &Monitor,
        doing: &str,
        mut work: impl FnMut(usize, &Table) -> Result<()>,
    ) -> Result<()> {
        let (Input { points, check }, message) = (self.input, format!("{doing} on {}", self.device.id()));
        monitor.begin(&message, (self.count() > 1).then_some(self.share.len() as u64));
        let own = &points.bytes[self.share.start * points.size..self.share.end * points.size];
        for (start, bytes) in (self.share.start..).step_by(self.len).zip(own.chunks(self.len * points.size)) {
            let table = Table::decode_with(self.device, points.group, points.encoding, bytes, *check);
            let table = table.map_err(|error| explain(error, points, start))?;
            work(start, &table)?;
            monitor.reach((start + table.len() - self.share.start) as u64, || message.clone());
        }
        Ok(())
    }
}
