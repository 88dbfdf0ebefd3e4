//! Runs isofold plans with SIMD and threads.
//!
//! A [`Plan`] goes in, and [`Cpu::prepare`] turns each of its passes into a schedule and compiled code. Running
//! that gives the bits of `isofold_graph::plan::reference::run`, whatever the instruction set, the number of
//! threads and the tuning. `docs/internals/cpu.md` explains the design.
//!
//! [`Cpu::prepare_stencil`] does the same for a [`Stencil`].

mod fold;
mod hoist;
mod load;
mod machine;
mod native;
mod pass;
mod pool;
mod prepared;
mod progress;
mod reach;
mod scatter;
mod schedule;
mod stencil;
mod tapes;
mod temporaries;
mod tuning;
mod unstack;
mod walk;
mod worker;

pub use isofold_simd::{FloatMode, Isa};
pub use prepared::Prepared;
pub use stencil::PreparedStencil;

use isofold_graph::plan::Plan;
use isofold_graph::stencil::Stencil;
use isofold_simd::Target;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tuning::Tuning;

/// Why a run ended early. Its outputs are then unspecified.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The observer asked for the run to stop.
    #[error("the run was stopped")]
    Stopped,
    /// The heap had no room for a temporary.
    #[error("cannot allocate {bytes} bytes for a temporary array")]
    Memory {
        /// The size of the temporary.
        bytes: usize,
    },
    /// The observer failed to provide room for a temporary.
    #[error("cannot make room for a temporary array: {0}")]
    Scratch(#[source] io::Error),
}

/// An instruction set, and a limit on threads.
#[derive(Clone, Debug)]
pub struct Cpu {
    target: Target,
    threads: usize,
    tuning: Tuning,
    seed: u64,
}

impl Cpu {
    /// The processor, unless it lacks `isa`. The calling thread counts as one of `threads`; the others start
    /// when work first needs them, and never outnumber the cores.
    pub fn new(isa: Isa, threads: usize) -> Option<Cpu> {
        Some(Cpu { target: Target::new(isa)?, threads: threads.max(1), tuning: Tuning::DEFAULT, seed: 0 })
    }

    /// The instruction set.
    pub fn isa(&self) -> Isa {
        self.target.isa()
    }

    /// The most threads that one run uses.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The same processor with other block sizes, task sizes and thresholds, none of which changes a result.
    /// Seed 0 is the default. The others are awkward, so that small tests take every path.
    #[must_use]
    pub fn with_tuning(self, seed: u64) -> Cpu {
        Cpu { tuning: Tuning::from_seed(seed), seed, ..self }
    }

    /// The seed of its tuning.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Compiles a plan.
    pub fn prepare(&self, plan: Arc<Plan>) -> Prepared {
        Prepared::new(self, &plan)
    }

    /// Compiles a stencil.
    pub fn prepare_stencil(&self, stencil: Arc<Stencil>) -> PreparedStencil {
        PreparedStencil::new(self, stencil)
    }

    /// Calls `work` once with each number below `tasks`, on several threads, in the standard [`FloatMode`].
    ///
    /// Tasks start in order, but one must not wait for a later one, which may run on the same thread.
    ///
    /// # Panics
    /// If a task does, once those that have started are over. No more start.
    pub fn for_each(&self, tasks: usize, work: &(dyn Fn(usize) + Sync)) {
        /// Hands out no more tasks once its thread leaves, whether it is done or has panicked.
        struct Close<'a>(&'a AtomicUsize, usize);
        impl Drop for Close<'_> {
            fn drop(&mut self) {
                self.0.store(self.1, Ordering::Relaxed);
            }
        }
        let next = AtomicUsize::new(0);
        let claim = || {
            next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |task| (task < tasks).then(|| task + 1))
        };
        pool::share(self.usable_threads(tasks), &|| {
            let (_mode, _close) = (FloatMode::standard(), Close(&next, tasks));
            while let Ok(task) = claim() {
                work(task);
            }
        });
    }

    /// How many threads to use for work that could occupy `wanted`.
    fn usable_threads(&self, wanted: usize) -> usize {
        match wanted.min(self.threads) {
            0 | 1 => 1,
            threads if self.tuning.oversubscribe => threads,
            threads => threads.min(pool::cores()),
        }
    }
}
