//! Fourier transforms with SIMD and threads.
//!
//! A [`Shape`](isofold_fft_order::Shape) and data go in; the bits of `isofold_fft_order::reference` come out. A
//! [`Plan`] transforms arrays. [`Passes`] is for a caller that fills the first tiles and reads the last ones itself,
//! with the vectors of [`Pack`]. `docs/internals/fft-cpu.md` explains the design.

mod abreast;
mod areas;
mod buffer;
mod edges;
mod last_leg;
mod leg;
mod loops;
mod moves;
mod pack;
mod part;
mod passes;
mod plan;
mod prefetch;
mod source;
mod squares;
mod sweep;
mod tangles;
mod tuning;
mod turns;
mod width;

pub use areas::Across;
pub use buffer::{Buffer, Lent};
pub use loops::Element;
pub use moves::Panel;
pub use pack::{LANES, Pack};
pub use part::Part;
pub use passes::{Fill, Passes};
pub use plan::{Options, Plan};
pub use prefetch::prefetch_run;
pub use source::Source;
pub use width::{Width, WithPack};

use isofold_cpu::Cpu;

/// [`Cpu::for_each`]; or, for a caller that is itself such a task, a plain loop.
fn each(threads: Option<&Cpu>, tasks: usize, work: &(dyn Fn(usize) + Sync)) {
    match threads {
        Some(cpu) => cpu.for_each(tasks, work),
        None => (0..tasks).for_each(work),
    }
}
