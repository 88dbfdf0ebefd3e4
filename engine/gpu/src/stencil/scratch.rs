//! The small memory that a sweeper's launches share, and the words that tell a launch what to do with it.
//!
//! In words of 8 bytes it holds a counter for groups that meet, two states, the records, and two lists of parts.
//! A launch reads one state and one list, and writes the others.

use super::shares::SweepGeometry;
use isofold_graph::plan::TILE;
use isofold_graph::stencil::{Stencil, Sweep};

/// The names that the frames give a launch's first words. The scalars follow, or for `block.c` its rims and counts.
pub(crate) const WORDS: [&str; 9] =
    ["task", "sweeps", "backwards", "state_in", "state_out", "records", "parts", "parts_in", "parts_out"];

/// The bits of `task`, as in `sweep.c`.
pub(super) const SWEEP: u64 = 1;
pub(super) const CONCLUDE: u64 = 2;
pub(super) const REPORT: u64 = 4;

/// The words of a state before its scalars: the verdict, the finishes that counted, and the words recorded.
pub(super) const STATE_HEAD: usize = 3;
/// The counter has a cache line to itself, and lists start at one.
const LINE: usize = 16;

/// Where each thing starts.
#[derive(Debug)]
pub(super) struct Scratch {
    pub states: [usize; 2],
    pub records: usize,
    /// The tests whose records fit.
    pub tests: usize,
    pub parts: [usize; 2],
    pub words: usize,
}

impl Scratch {
    pub fn new<'a>(
        stencil: &Stencil,
        geometries: impl Iterator<Item = &'a SweepGeometry>,
        record_words: usize,
    ) -> Scratch {
        let state = STATE_HEAD + stencil.scalars.len();
        let record = record_len(stencil).max(1);
        let tests = (record_words / record).max(1);
        let rows = [false, true].map(|tested| row_count(stencil) * row_len(stencil.sweep(tested)));
        let list = |geometry: &SweepGeometry| (geometry.count * geometry.part_bytes).div_ceil(8);
        let list = geometries.map(list).max().unwrap_or(0).next_multiple_of(LINE);
        let records = LINE + 2 * state;
        let parts = (records + rows.into_iter().fold(tests * record, usize::max)).next_multiple_of(LINE);
        Scratch {
            states: [LINE, LINE + state],
            records,
            tests,
            parts: [parts, parts + list],
            words: parts + 2 * list,
        }
    }
}

/// The words that a test records.
pub(super) fn record_len(stencil: &Stencil) -> usize {
    let finish = stencil.tested.as_ref().and_then(|sweep| sweep.finish.as_ref());
    finish.map_or(0, |tape| tape.outputs.len() - 1 - stencil.scalars.len())
}

/// The rows that `measure` gives.
pub(super) fn row_count(stencil: &Stencil) -> usize {
    stencil.part.as_ref().map_or(1, |part| part.cells.len().div_ceil(TILE))
}

/// The words in each.
pub(super) fn row_len(sweep: &Sweep) -> usize {
    sweep.folds.iter().map(|fold| fold.width()).sum()
}
