//! Selections go in; a sum for each comes out. Their places are laid end to end, and cut into equal tasks.

use crate::adder::Point;
use crate::aligned::Aligned;
use crate::table::{Partial, Points};
use isofold_curves_core::Selection;
use isofold_curves_core::arithmetic::Lanes;

impl<P: Lanes, const D: usize> Points<P, D> {
    pub(crate) fn selected_sums(&self, selections: &[Selection]) -> Aligned<Point<P, D>> {
        let mut starts = vec![0];
        for selection in selections {
            starts.push(starts[starts.len() - 1] + selection.places(self.rows.len()));
        }
        self.shared(starts[selections.len()], selections.len(), |places| {
            let first = starts.partition_point(|&start| start <= places.start) - 1;
            let keys = first..starts.partition_point(|&start| start < places.end);
            let mut adder = self.adder(&self.rows, keys.len());
            for key in keys {
                let own =
                    places.start.saturating_sub(starts[key])..places.end.min(starts[key + 1]) - starts[key];
                selections[key].for_each(own, |index| adder.push(key - first, index));
            }
            vec![Partial { first, sums: adder.finish() }]
        })
    }
}
