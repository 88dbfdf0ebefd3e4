//! Tables of curve points under CUDA and OpenCL: decoding, sums and multi-scalar multiplication.
//!
//! Every job becomes one kind of work: a list of signed indices in the order of their keys (`lists`), which the
//! threads share equally, and whose partial sums a tree then joins (`sums`). A key is one sum, or one bucket.

mod chains;
mod decode;
mod jobs;
mod launch;
mod lists;
mod source;
mod store;
mod sums;
mod tuning;

pub use jobs::{Choice, Data};

use isofold_curves_core::arithmetic::number::is_zero;
use isofold_curves_core::{BadPoint, Check, Group, Layout, host};
use isofold_gpu::Engine;
use jobs::Work;
use launch::Launcher;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use store::{Store, pieces};
use tuning::Tuning;

/// Why a job was refused, or failed. `choice` is the number of the one at fault.
#[derive(Debug)]
#[expect(missing_docs, reason = "each variant's text shows what its fields mean")]
pub enum Error {
    /// A point is bad. Its index counts from the first of those given.
    Point(BadPoint),
    /// The index at this place of a list is past the table.
    Index { choice: usize, place: usize, index: usize },
    /// A list's count exceeds its room.
    Count { choice: usize, count: u64, room: usize },
    /// The host has no memory for so many bytes.
    Memory(usize),
    /// The device failed.
    Device(isofold_gpu::Error),
}

impl From<isofold_gpu::Error> for Error {
    fn from(error: isofold_gpu::Error) -> Error {
        Error::Device(error)
    }
}

impl From<isofold_drivers::Error> for Error {
    fn from(error: isofold_drivers::Error) -> Error {
        Error::Device(error.into())
    }
}

type Result<T> = std::result::Result<T, Error>;

/// Affine points of one group. They come out as words, as `isofold_curves_core` defines them.
pub struct Table {
    engine: Engine,
    group: Group,
    store: Store,
    /// Jobs take turns, since each fills the device.
    launcher: Mutex<Launcher>,
}

impl Table {
    /// An empty one.
    pub fn new(engine: &Engine, group: Group) -> Result<Table> {
        let launcher =
            Launcher::new(engine.gpu(), group, Tuning::new(group, engine.gpu().info(), engine.seed()))?;
        Ok(Table {
            engine: engine.clone(),
            group,
            store: Store::new(8 * group.point_words()),
            launcher: launcher.into(),
        })
    }

    /// Its device.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// False if its points lie on the host, for want of room.
    pub fn is_resident(&self) -> bool {
        self.store.is_resident()
    }

    fn launcher(&self) -> MutexGuard<'_, Launcher> {
        self.launcher.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Decodes whole points and appends them, or else none.
    pub fn extend(&mut self, layout: &Layout, check: Check, bytes: &[u8]) -> Result<()> {
        let launcher = self.launcher.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (old, more) = (self.store.len, bytes.len() / layout.size());
        if more == 0 {
            return Ok(());
        }
        self.store.reserve(launcher, old + more)?;
        for piece in pieces(&(0..more), launcher.tuning.decode_points) {
            let bytes = &bytes[piece.start * layout.size()..piece.end * layout.size()];
            let points =
                launcher.decode(&self.engine, layout, check, bytes).map_err(|error| match error {
                    Error::Point(bad) => Error::Point(bad.after(piece.start)),
                    other => other,
                })?;
            self.store.write(launcher, &(old + piece.start..old + piece.end), &points)?;
        }
        self.store.len += more;
        Ok(())
    }

    /// Some of its points.
    pub fn words(&self, range: Range<usize>) -> Result<Vec<u64>> {
        self.store.read(&self.launcher(), range)
    }

    /// A sum for each choice. A table on the host passes through the device once for them all.
    pub fn sums(&self, choices: &[Choice]) -> Result<Vec<u64>> {
        let (launcher, size) = (&mut *self.launcher(), self.group.point_words());
        let (tuning, jobs) = (launcher.tuning, jobs::jobs(&self.engine, launcher, choices, self.store.len)?);
        let mut totals = vec![0; choices.len() * size];
        self.store.each_part(&self.engine, &tuning, |part| {
            let mut add = |launcher: &mut Launcher, list: &lists::List, choices: &[usize]| {
                let sums = launcher.accumulate(part.buffer, &part.held, list)?;
                for (&choice, sum) in choices.iter().zip(launcher.collect(&sums)?.chunks(size)) {
                    let total = &mut totals[choice * size..][..size];
                    let both = if is_zero(total) {
                        sum.to_vec()
                    } else {
                        host::weighted_sum(self.group, &[(0, total), (0, sum)])
                    };
                    total.copy_from_slice(&both);
                }
                Ok(())
            };
            jobs.iter().try_for_each(|job| match &job.work {
                Work::List(list) => add(launcher, list, &job.choices),
                Work::Bitmaps(bitmaps) => pieces(&part.held, tuning.part_points[0]).try_for_each(|points| {
                    let list = launcher.expand(bitmaps, &points)?;
                    add(launcher, &list, &job.choices)
                }),
            })
        })?;
        Ok(totals)
    }

    /// The sum of each point times its scalar, which is 32 bytes, least significant first.
    ///
    /// The device leaves a point for each window. The host joins those, as it doubles several times faster than one
    /// thread of a GPU.
    pub fn msm(&self, scalars: Data, montgomery: bool) -> Result<Vec<u64>> {
        let launcher = &mut *self.launcher();
        let (tuning, mut terms) = (launcher.tuning, Vec::new());
        self.store.each_part(&self.engine, &tuning, |part| {
            pieces(&part.held, tuning.part_points[0]).try_for_each(|points| {
                let (mut buffer, mut first) = match scalars {
                    Data::Host(bytes) => (self.engine.upload(&bytes[32 * points.start..32 * points.end])?, 0),
                    Data::Resident(buffer) => (buffer.clone(), points.start),
                };
                if montgomery {
                    (buffer, first) =
                        (launcher.leave_montgomery(&buffer, &(first..first + points.len()))?, 0);
                }
                let (list, windows) = launcher.sort(&buffer, first, &points)?;
                let buckets = launcher.accumulate(part.buffer, &part.held, &list)?;
                let sums = launcher.weigh(&buckets, &windows)?;
                let words = launcher.collect(&sums)?;
                let shifts = (0..windows.count).map(|window| windows.digits(window).start);
                terms.extend(shifts.zip(words.chunks(self.group.point_words()).map(Vec::from)));
                Ok(())
            })
        })?;
        terms.sort_by_key(|&(shift, _)| shift);
        Ok(host::weighted_sum(
            self.group,
            &terms.iter().map(|(shift, point)| (*shift, &point[..])).collect::<Vec<_>>(),
        ))
    }
}
