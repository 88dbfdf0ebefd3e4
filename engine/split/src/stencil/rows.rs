//! A slice's rows of fold results, one for each tile, go in; fewer come out, which are still to be combined pairwise.
//!
//! This spares the one thread that finishes a sweep from taking a large grid's tiles one by one.

use crate::ranks::forest::combine;
use isofold_graph::plan::Fold;
use isofold_graph::stencil::Stencil;
use isofold_graph::tape::Binary;
use isofold_types::DType;

/// How each word of a sweep's rows is combined; or nothing, if any fold is a user's.
pub(super) fn operations(stencil: &Stencil, tested: bool) -> Vec<(Binary, DType)> {
    let sweep = stencil.sweep(tested);
    let dtypes = sweep.cell.output_dtypes().split_off(stencil.computed().count());
    let simple =
        |(fold, dtype): (&Fold, DType)| if let Fold::Simple(op) = fold { Some((*op, dtype)) } else { None };
    sweep.folds.iter().zip(dtypes).map(simple).collect::<Option<_>>().unwrap_or_default()
}

/// Combines neighbouring rows, `levels` times over. An odd one out moves up unchanged.
pub(super) fn climb(mut rows: Vec<u64>, operations: &[(Binary, DType)], levels: u32) -> Vec<u64> {
    let width = operations.len();
    for _ in (0..levels).filter(|_| width > 0) {
        let count = rows.len() / width;
        for row in 0..count.div_ceil(2) {
            for (column, &operation) in operations.iter().enumerate() {
                let at = 2 * row * width + column;
                rows[row * width + column] =
                    rows.get(at + width).map_or(rows[at], |&later| combine(operation, rows[at], later));
            }
        }
        rows.truncate(count.div_ceil(2) * width);
    }
    rows
}
