//! Where a table's points lie: on the device if they fit, and otherwise on the host, to pass through in slices.

use crate::launch::Launcher;
use crate::tuning::Tuning;
use crate::{Error, Result};
use isofold_drivers::Buffer;
use isofold_gpu::Engine;
use std::ops::Range;
use std::sync::mpsc::sync_channel;

enum Place {
    Device(Buffer),
    Host(Vec<u8>),
}

pub(crate) struct Store {
    place: Place,
    point_bytes: usize,
    /// The points in use. The place may have room for more.
    pub len: usize,
}

/// Some points that are on the device for now.
pub(crate) struct Part<'a> {
    pub buffer: &'a Buffer,
    /// All the points in the buffer.
    pub held: Range<usize>,
}

/// `range` in pieces of `most`.
pub(crate) fn pieces(range: &Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
    let end = range.end;
    range.clone().step_by(most).map(move |start| start..end.min(start + most))
}

impl Store {
    pub fn new(point_bytes: usize) -> Store {
        Store { place: Place::Host(Vec::new()), point_bytes, len: 0 }
    }

    pub fn is_resident(&self) -> bool {
        self.len == 0 || matches!(self.place, Place::Device(_))
    }

    /// Makes room for so many points in all. Those in use are kept, also if it fails.
    pub fn reserve(&mut self, launcher: &Launcher, points: usize) -> Result<()> {
        let (used, needed) = (self.len * self.point_bytes, points * self.point_bytes);
        if matches!(&self.place, Place::Device(buffer) if buffer.len() >= needed) {
            return Ok(());
        }
        if self.is_resident() && needed <= launcher.tuning.resident_bytes {
            match launcher.gpu.buffer(needed.max(used + used / 8).min(launcher.tuning.resident_bytes)) {
                Ok(larger) => {
                    if let Place::Device(old) = &self.place {
                        launcher.queue.copy(old, 0..used, &larger, 0)?;
                    }
                    self.place = Place::Device(larger);
                    return Ok(());
                }
                Err(error) if error.is_out_of_memory() => {}
                Err(error) => return Err(error.into()),
            }
        }
        let grow = |bytes: &mut Vec<u8>| {
            bytes.try_reserve(needed.saturating_sub(bytes.len())).map_err(|_| Error::Memory(needed))?;
            bytes.resize(needed, 0);
            Ok::<(), Error>(())
        };
        match &mut self.place {
            Place::Host(bytes) => grow(bytes)?,
            Place::Device(buffer) => {
                let mut bytes = Vec::new();
                grow(&mut bytes)?;
                launcher.queue.read(buffer, 0, &mut bytes[..used])?;
                self.place = Place::Host(bytes);
            }
        }
        Ok(())
    }

    /// Sets some reserved points from the start of a buffer.
    pub fn write(&mut self, launcher: &Launcher, points: &Range<usize>, from: &Buffer) -> Result<()> {
        let (start, size) = (points.start * self.point_bytes, points.len() * self.point_bytes);
        Ok(match &mut self.place {
            Place::Device(buffer) => launcher.queue.copy(from, 0..size, buffer, start),
            Place::Host(bytes) => launcher.queue.read(from, 0, &mut bytes[start..][..size]),
        }?)
    }

    pub fn read(&self, launcher: &Launcher, points: Range<usize>) -> Result<Vec<u64>> {
        let mut words = vec![0; points.len() * self.point_bytes / 8];
        let (start, out): (_, &mut [u8]) =
            (points.start * self.point_bytes, bytemuck::cast_slice_mut(&mut words));
        match &self.place {
            Place::Device(buffer) => launcher.queue.read(buffer, start, out)?,
            Place::Host(bytes) => out.copy_from_slice(&bytes[start..][..out.len()]),
        }
        Ok(words)
    }

    /// Calls `work` with all the points, or with each slice while the next is on its way.
    pub fn each_part(
        &self,
        engine: &Engine,
        tuning: &Tuning,
        mut work: impl FnMut(Part) -> Result<()>,
    ) -> Result<()> {
        let bytes = match &self.place {
            Place::Device(buffer) => return work(Part { buffer, held: 0..self.len }),
            Place::Host(bytes) => bytes,
        };
        std::thread::scope(|scope| {
            let (sender, uploaded) = sync_channel(0);
            scope.spawn(move || {
                pieces(&(0..self.len), tuning.part_points[1]).try_for_each(|held| {
                    let buffer =
                        engine.upload(&bytes[held.start * self.point_bytes..held.end * self.point_bytes]);
                    sender.send((buffer, held)).ok()
                })
            });
            uploaded.into_iter().try_for_each(|(buffer, held)| work(Part { buffer: &buffer?, held }))
        })
    }
}
