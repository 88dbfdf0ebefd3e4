//! The contract between the driver, which keeps the books, and a device, which does the arithmetic.
//!
//! A [`Job`] goes in once, then a [`Batch`] at a time. An [`Answer`] comes out for each, in order and perhaps late.
//! The module `unfused` is the definition of every bit.

mod baselines;
mod capacity;
mod job;
mod plan;

pub(crate) use baselines::{Baseline, Baselines, Totals};
pub(crate) use capacity::Capacity;
pub(crate) use job::Job;
pub(crate) use plan::{Fold, GROUP, LOST, Plan, Run, Tally, Target};

use isofold::Result;

/// A stretch of the stream, and what to do with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch<'a> {
    /// Consecutive steps, without gaps or side words, at any alignment. In a plain recording the last may be cut short.
    pub bytes: &'a [u8],
    /// Where the same bytes lie in the block last given to [`Backend::keep`], if they are part of it.
    pub kept: Option<usize>,
    pub plan: &'a Plan,
}

/// What a batch gave.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer<'a> {
    /// [`Plan::outputs`] sums of [`Job::sum_len`] floats: by plane, then channel, with DC first.
    /// The signs of zeros and the bits of NaNs are free.
    pub sums: &'a [f32],
    /// For each [`Tally`] that closes a block, the baseline of the next block.
    pub baselines: &'a [Baseline],
}

/// Takes an answer that was not asked for.
pub(crate) type Early<'a> = &'a mut dyn FnMut(Answer<'_>);

/// The arithmetic of one spectrometer on one device. Calls are made in the standard floating-point mode.
pub(crate) trait Backend: Send {
    /// The most that it takes at once. This never changes.
    fn capacity(&self) -> Capacity;

    /// Starts on a batch, and returns once it has no more need of it. Fewer than [`Capacity::depth`] are unanswered.
    ///
    /// If it has to wait for that, it may use the time to hand the answers of earlier batches to `early`, in order.
    fn submit(&mut self, batch: Batch<'_>, early: Early<'_>) -> Result<()>;

    /// The answer to the oldest unanswered batch, of which there is one. `None` only if it is not ready, and not `wait`.
    fn answer(&mut self, wait: bool) -> Result<Option<Answer<'_>>>;

    /// The counts so far, by polarisation, then [`Job::bins`]. Every batch has been answered.
    fn histogram(&mut self) -> Result<Vec<u64>>;

    /// Sets the baselines, their totals and the histogram to zero. Every batch has been answered.
    fn reset(&mut self) -> Result<()>;

    /// Keeps a copy of a block in the device's own memory, if it has any, for [`Batch::kept`].
    fn keep(&mut self, _block: &[u8]) -> Result<()> {
        Ok(())
    }
}
