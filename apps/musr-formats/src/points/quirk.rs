//! The defects in musrfit's handling of data, which equal results need.

use std::fmt;

/// A defect that changes a block's points, unless [`Rules::corrected`](super::Rules::corrected) is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Quirk {
    /// In a packed asymmetry, the forward bins after the last whole group are added to the first backward
    /// group. Corrected, they are dropped.
    CarryOver,
    /// In a packed asymmetry, every empty raw bin adds 1 to its group's variance, and a group that equals its
    /// background has the variance of the packing squared. Corrected, only an empty group has a variance of 1.
    AsymmetryVariance,
    /// A single histogram's `backgr.fix` is subtracted from each raw bin and also added to the model.
    /// Corrected, it is only added, in the units of N0.
    BackgroundTwice,
    /// A single histogram's background estimate counts the range's last bin, but does not add it.
    /// Corrected, it does both.
    BackgroundDivisor,
    /// In chi-square, an empty bin of a scaled histogram weighs as many times more as the packed bin has ns.
    /// Corrected, its variance is that of one count, whatever the scale.
    EmptyBinWeight,
    /// A histogram's times ignore the fraction of its t0. Corrected, they heed it, as an asymmetry's do.
    WholeT0,
    /// A table is fitted from the last point before the range to the last before its end, while the points
    /// inside are counted. Corrected, those are fitted.
    TableRange,
    /// A packed table's x lies midway between its group's first point and the next group's, so a last group
    /// is dropped even if whole. Corrected, x is the group's mean.
    TableCentre,
}

impl fmt::Display for Quirk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Quirk::CarryOver => "leftover forward counts are added to the first backward bin",
            Quirk::AsymmetryVariance => "empty raw bins enlarge the asymmetry's errors",
            Quirk::BackgroundTwice => "backgr.fix is counted twice",
            Quirk::BackgroundDivisor => "the background estimate is divided by one bin too many",
            Quirk::EmptyBinWeight => "an empty bin's weight depends on SCALE_N0_BKG",
            Quirk::WholeT0 => "the fraction of t0 is dropped",
            Quirk::TableRange => "the fitted points are not those inside the fit range",
            Quirk::TableCentre => "packed points lie half a step late",
        })
    }
}
