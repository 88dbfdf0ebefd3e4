//! Runs one job on several devices, with the bits of one. No device appears here: back ends come as closures.
//!
//! A plan is cut, pass by pass, into pieces that are plans themselves, and [`SplitPlan`] runs them. A stencil is cut
//! into [`Slices`], and [`SplitSweeper`] moves their halos. `docs/internals/split.md` explains the design.
//!
//! [`RankedPlan`] and [`RankedSweeper`] do the same for a [`Group`] of processes, each of which holds only its own share.

#![forbid(unsafe_code)]

mod plan;
mod ranks;
mod room;
mod shares;
mod stencil;

pub use plan::ranked::{Blank, Data, Delivery, Local, Origin, Parts, Placement, RankedPlan};
pub use plan::{Runnable, SplitPlan, Worker};
pub use ranks::{Blame, Bounds, Fault, Group, Threads, Transport, digest};
pub use room::NoRoom;
pub use stencil::{Padding, RankedSweeper, Slice, Slices, SplitSweeper};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// One of the devices that share a job.
#[derive(Clone, Debug)]
pub struct Member {
    /// What explanations call it.
    pub name: String,
    /// The size of its share, beside the others'. Not 0.
    pub weight: usize,
    /// Whether it must copy what it reads from the host's memory.
    pub remote: bool,
}

/// The threads that drive the members. They round to nearest, and keep subnormals.
pub trait Crew: Send + Sync {
    /// Calls `work` once with each number below `tasks`, at the same time if it can. No call waits for another.
    fn for_each(&self, tasks: usize, work: &(dyn Fn(usize) + Sync));
}

impl dyn Crew {
    /// Hands each item to a task of its own, and gives what comes of them in order.
    fn map<T: Send, R: Send>(&self, items: impl Iterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let tasks: Vec<Mutex<(Option<T>, Option<R>)>> =
            items.map(|item| Mutex::new((Some(item), None))).collect();
        self.for_each(tasks.len(), &|task| {
            let (item, outcome) = &mut *lock(&tasks[task]);
            *outcome = item.take().map(&work);
        });
        tasks.iter().map(|task| lock(task).1.take().expect("every task has run")).collect()
    }
}

/// Locks data that nobody reads after a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
