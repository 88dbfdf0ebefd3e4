//! A step and one of its slices go in; the size and the words of each launch come out.

use crate::geometry::{FoldGeometry, MapGeometry};
use crate::schedule::{Step, Strategy};
use crate::slices::Slice;
use std::ops::Range;

/// The names that `map.c` gives a launch's words.
pub(crate) const MAP_WORDS: [&str; 5] = ["first_line", "end_line", "width", "band_tiles", "row_tiles"];

/// The names that `fold.c` and `wide.c` give a launch's words.
pub(crate) const FOLD_WORDS: [&str; 15] = [
    "first_line",
    "end_line",
    "first_element",
    "end_element",
    "row_bits",
    "batches",
    "near_bits",
    "near_groups",
    "near_multiplier",
    "near_shift",
    "parts",
    "pitch",
    "first_part",
    "merging",
    "backwards",
];

/// The rows of a tiled map that are under way together, so that its transposed reads come in long runs too.
const BAND_ROWS: usize = 256;

/// The level of parts that holds one for each slice of a line. Merges write to the two others in turn.
const SPAN_LEVEL: usize = 2;

/// Where a fold writes its parts: line `i` of the box has them from `i * pitch + first`.
#[derive(Clone, Copy, Debug)]
struct Parts {
    level: usize,
    pitch: usize,
    first: usize,
}

#[derive(Default)]
pub(crate) struct Launch {
    pub groups: usize,
    pub threads: usize,
    pub words: [usize; FOLD_WORDS.len()],
    /// Whether it folds parts, with the step's last kernel.
    pub merges: bool,
    /// The levels of the parts that it reads and writes.
    pub levels: [usize; 2],
}

/// `backwards` is the direction in which the wide frame takes its groups.
pub(crate) fn launches(step: &Step, slice: &Slice, backwards: bool) -> Vec<Launch> {
    let Slice { lines, elements } = slice;
    let (body, merge) = match &step.strategy {
        Strategy::Map(map) => return vec![Launch::map(map, lines)],
        &Strategy::Bundle { groups, threads } => {
            return vec![Launch { groups, threads, ..Launch::default() }];
        }
        Strategy::Bundled => return Vec::new(),
        Strategy::Fold { body, merge: None } => {
            return vec![Launch::fold(body, lines, elements, None, None, backwards)];
        }
        Strategy::Fold { body, merge: Some(merge) } => (body, merge),
    };
    let mut launches = Vec::new();
    // Folds the body's elements, or a level's parts, until one part is left; that goes to `goal`.
    let mut reduce = |mut elements: Range<usize>, mut from: Option<usize>, goal: Option<Parts>| loop {
        let geometry = if from.is_some() { merge.merging(elements.len()) } else { body.clone() };
        let (parts, level) =
            (geometry.parts(elements.len()), usize::from(from.is_some_and(|from| from != 1)));
        let out = if parts == 1 { goal } else { Some(Parts { level, pitch: parts, first: 0 }) };
        launches.push(Launch::fold(&geometry, lines, &elements, from, out, backwards));
        if parts == 1 {
            return;
        }
        (elements, from) = (0..parts, Some(level));
    };
    let (spans, first) = (step.slicing.spans(), elements.start / step.slicing.span);
    reduce(elements.clone(), None, (spans > 1).then_some(Parts { level: SPAN_LEVEL, pitch: spans, first }));
    if spans > 1 && step.slicing.finishes(slice) {
        reduce(0..spans, Some(SPAN_LEVEL), None);
    }
    launches
}

impl Launch {
    fn map(geometry: &MapGeometry, lines: &Range<usize>) -> Launch {
        let thread_lines = geometry.lines * geometry.unroll;
        let (mut groups, mut tiling) =
            (lines.len().div_ceil(geometry.group * thread_lines).min(geometry.max_groups), [0; 3]);
        if let Some(width) = geometry.width {
            let tile_rows = geometry.group / geometry.row_threads();
            let (column_tiles, row_tiles) = (
                (lines.len() / width).div_ceil(tile_rows),
                width.div_ceil(geometry.row_threads() * thread_lines),
            );
            let band_tiles = column_tiles.min(BAND_ROWS.div_ceil(tile_rows));
            (groups, tiling) =
                (column_tiles.next_multiple_of(band_tiles) * row_tiles, [width, band_tiles, row_tiles]);
        }
        let mut words = [0; FOLD_WORDS.len()];
        words[..MAP_WORDS.len()].copy_from_slice(&[lines.start, lines.end, tiling[0], tiling[1], tiling[2]]);
        Launch { groups, threads: geometry.group, words, ..Launch::default() }
    }

    /// It folds the body, or the parts at the level `from`. With nowhere to write parts, it finishes its lines.
    fn fold(
        geometry: &FoldGeometry,
        lines: &Range<usize>,
        elements: &Range<usize>,
        from: Option<usize>,
        out: Option<Parts>,
        backwards: bool,
    ) -> Launch {
        let (blocks, parts) = (lines.len().div_ceil(geometry.group_lines()), geometry.parts(elements.len()));
        let (near_threads, near_groups) = match geometry.across {
            true => (geometry.group / geometry.chunks, blocks),
            false => (geometry.chunks, parts),
        };
        let (multiplier, shift) = reciprocal(near_groups.max(2) as u64, 32);
        let (merges, from) = (from.is_some(), from.unwrap_or(0));
        let Parts { level, pitch, first } = out.unwrap_or(Parts { level: from, pitch: 0, first: 0 });
        let words = [
            lines.start,
            lines.end,
            elements.start,
            elements.end,
            geometry.rows.ilog2() as usize,
            geometry.chunk / geometry.unroll,
            near_threads.ilog2() as usize,
            near_groups,
            multiplier as usize,
            shift as usize,
            parts,
            pitch,
            first,
            merges.into(),
            backwards.into(),
        ];
        Launch { groups: blocks * parts, threads: geometry.group, words, merges, levels: [from, level] }
    }
}

/// A multiplier and a shift such that, for `n` below `2^(bits - 1)`, `n / divisor` is
/// `n * multiplier >> bits >> shift`. The divisor is from 2 to `2^(bits - 1)`.
pub(crate) fn reciprocal(divisor: u64, bits: u32) -> (u64, u32) {
    let shift = (divisor - 1).ilog2();
    ((1u128 << (bits + shift)).div_ceil(divisor.into()) as u64, shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_exactly_up_to_their_limit() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in [32, 64] {
            let limit = 1u64 << (bits - 1);
            for _ in 0..20_000 {
                let divisor =
                    ((1 << rng.u32(1..bits)) + rng.u64(0..3) * rng.u64(..limit >> 2) % 1000).min(limit);
                let (multiplier, shift) = reciprocal(divisor, bits);
                assert_eq!(u128::from(multiplier) >> bits, 0);
                let last = (limit - 1) / divisor * divisor;
                for n in [0, divisor - 1, last.max(1) - 1, last, limit - 1, rng.u64(..limit)] {
                    let quotient = (u128::from(n) * u128::from(multiplier)) >> bits >> shift;
                    assert_eq!(quotient as u64, n / divisor, "{n} / {divisor}");
                }
            }
        }
    }
}
