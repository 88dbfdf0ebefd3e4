//! What processes need to share a job: a [`Group`] that agrees on results and failures, over any [`Transport`].
//!
//! `group` merges a message from each rank. `forest` is such a message: subtrees of the promised order. `lattice`
//! names elements of a buffer, and `fetch` brings them from the ranks that hold them. `docs/internals/ranks.md`
//! explains the design.

mod ballot;
pub(crate) mod fetch;
pub(crate) mod forest;
mod group;
pub(crate) mod lattice;
mod threads;

pub use ballot::digest;
pub use group::Group;
pub use threads::Threads;

use crate::NoRoom;
use std::ops::Range;
use std::sync::Arc;

/// Carries bytes between ranks. It cannot fail: if it is broken, it ends the job.
pub trait Transport: Send + Sync {
    /// This rank's number.
    fn rank(&self) -> usize;

    /// How many there are.
    fn size(&self) -> usize;

    /// Why this thread may not use it now, if it may not.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// Sends and receives all of these at once, perhaps to and from itself. Messages between two ranks are matched
    /// in order, and are equally long.
    fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]);

    /// Ends every rank, while this one panics.
    fn abandon(&self);
}

/// Whose fault a [`Fault`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The caller's kernel or arguments.
    Input,
    /// A device, or the system.
    Device,
    /// The caller asked to stop.
    Stopped,
    /// Nobody's: a device lacks what the work needs.
    Unsupported,
}

/// A failure that can go from one rank to the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// Whose it is.
    pub blame: Blame,
    /// Its cause.
    pub message: String,
}

impl Fault {
    pub(crate) fn input(message: String) -> Fault {
        Fault { blame: Blame::Input, message }
    }
}

impl From<NoRoom> for Fault {
    fn from(error: NoRoom) -> Fault {
        Fault { blame: Blame::Device, message: error.to_string() }
    }
}

/// Consecutive ranges from 0, one for each rank and perhaps empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bounds(Arc<[usize]>);

impl Bounds {
    /// Ranges of these lengths.
    pub fn of_lengths(lengths: impl IntoIterator<Item = usize>) -> Bounds {
        let ends = lengths.into_iter().scan(0usize, |end, len| {
            *end = end.saturating_add(len);
            Some(*end)
        });
        Bounds([0].into_iter().chain(ends).collect())
    }

    /// Ranges that differ by one at most, with the longer ones first.
    pub fn even(count: usize, ranks: usize) -> Bounds {
        Bounds::of_lengths((0..ranks).map(|rank| count / ranks + usize::from(rank < count % ranks)))
    }

    /// All for the first rank.
    pub fn first(count: usize, ranks: usize) -> Bounds {
        Bounds::of_lengths((0..ranks).map(|rank| if rank == 0 { count } else { 0 }))
    }

    /// One rank's range.
    pub fn of(&self, rank: usize) -> Range<usize> {
        self.0[rank]..self.0[rank + 1]
    }

    /// Where the last ends.
    pub fn total(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    /// The same in a unit that is so many times smaller.
    #[must_use]
    pub fn times(&self, factor: usize) -> Bounds {
        self.moved(self.total() * factor, |bound| bound * factor)
    }

    /// Ranges over `0..total`, with each inner bound where a function that never falls puts it.
    pub(crate) fn moved(&self, total: usize, place: impl Fn(usize) -> usize) -> Bounds {
        let inner = self.0[1..self.0.len() - 1].iter().map(|&bound| place(bound).min(total));
        Bounds([0].into_iter().chain(inner).chain([total]).collect())
    }

    /// The ranks whose ranges lie across this one, with perhaps some empty ones between them.
    pub(crate) fn across(&self, range: &Range<usize>) -> Range<usize> {
        self.0[1..].partition_point(|&end| end <= range.start)
            ..self.0.partition_point(|&start| start < range.end)
    }
}
