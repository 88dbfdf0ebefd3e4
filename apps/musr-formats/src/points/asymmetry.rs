//! Fit type 2: two groups' raw counts go in; their asymmetry comes out, with weights or errors.

use std::ops::Range;

use super::binned::{Binned, Level};
use super::{Context, Quirk, Side};
use crate::Result;

/// Gives the side whose good bins start nearer to its t0 the other's, so that equal bins mean equal times.
pub(super) fn align(context: &Context, forward: &mut Side, backward: &mut Side) -> Result<()> {
    let delay = |side: &Side| (side.good[0] as f64 - side.own_t0()).abs();
    if delay(forward) == delay(backward) {
        return Ok(());
    }
    let (early, late) =
        if delay(forward) < delay(backward) { (forward, backward) } else { (backward, forward) };
    let [first, last] = late.good.map(|bin| (early.own_t0() + bin as f64 - late.own_t0()).trunc());
    if !(0.0..early.bins as f64).contains(&first) {
        let cause = format!(
            "to match the other group, one would have to start at bin {first}, outside its {} bins",
            early.bins
        );
        return Err(context.error(context.line(context.block.data.as_ref()), cause));
    }
    early.good = [first as usize, early.bins.min(last as usize)];
    Ok(())
}

/// Some raw bins of one side, added up.
#[derive(Clone, Copy, Default)]
struct Sum {
    /// Less the background.
    counts: f64,
    variance: f64,
}

impl Sum {
    /// Also says whether one of the bins is empty.
    fn of(raw: &[f64], level: Level, corrected: bool) -> (Sum, bool) {
        let (total, empty) =
            raw.iter().fold((0.0, 0), |(total, empty), &n| (total + n, empty + usize::from(n == 0.0)));
        let (bins, empty_bins) = (raw.len() as f64, empty as f64);
        let variance = match (corrected, total) {
            (true, 0.0) => 1.0,
            (true, _) => total + bins * level.variance,
            (false, _) => total + (bins - empty_bins) * level.variance + empty_bins,
        };
        (Sum { counts: total - bins * level.counts, variance }, empty > 0)
    }
}

/// The asymmetry and its variance in the packed bins `index`.
fn asymmetries(
    binned: &Binned,
    context: &Context,
    packing: usize,
    index: Range<usize>,
    carries_over: bool,
    quirks: &mut Vec<Quirk>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let corrected = context.rules.corrected;
    let has_defects = !corrected && packing > 1;
    let counts = [binned.sides[0].counts()?, binned.sides[1].counts()?];
    let good = [0, 1].map(|side| &counts[side][binned.sides[side].good[0]..binned.sides[side].good[1]]);

    let mut carried = Sum::default();
    if has_defects && carries_over && index.start == 0 {
        quirks.push(Quirk::CarryOver);
        let leftover = &good[0][binned.sides[0].packed_bins(packing) * packing..];
        carried = Sum::of(leftover, binned.levels[0], false).0;
    }
    let mut is_widened = false;
    let mut sum = |side: usize, bin: usize| {
        let (mut sum, has_empty) =
            Sum::of(&good[side][bin * packing..][..packing], binned.levels[side], corrected);
        if (side, bin) == (1, 0) {
            sum = Sum { counts: sum.counts + carried.counts, variance: sum.variance + carried.variance };
        }
        if has_defects && sum.counts == 0.0 {
            sum.variance = packing as f64 * packing as f64;
        }
        is_widened |= has_empty || sum.counts == 0.0;
        sum
    };
    // Sums serve as well as means: the packing cancels.
    let points = index.map(|bin| {
        let (f, b) = (sum(0, bin), sum(1, bin));
        let total = f.counts + b.counts;
        if total == 0.0 {
            return (0.0, 1.0);
        }
        let spread = b.counts * b.counts * f.variance + f.counts * f.counts * b.variance;
        ((f.counts - b.counts) / total, 4.0 * spread / (total * total * (total * total)))
    });
    let (y, variance): (Vec<f64>, Vec<f64>) = points.unzip();
    if has_defects && is_widened {
        quirks.push(Quirk::AsymmetryVariance);
    }
    if !variance.iter().all(|variance| variance.is_normal()) {
        let line = context.line(context.block.background_fix.as_ref());
        return Err(context.error(line, "with this background, the asymmetry has no finite error"));
    }
    Ok((y, variance))
}

/// y and weight of the packed bins `index`.
pub(super) fn weighted(
    binned: &Binned,
    context: &Context,
    index: Range<usize>,
    quirks: &mut Vec<Quirk>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (y, variance) = asymmetries(binned, context, context.packing(), index, true, quirks)?;
    Ok((y, variance.into_iter().map(f64::recip).collect()))
}

/// y and error of the first `bins` packed bins. Counts are carried over only in the bins `as_fitted`.
pub(super) fn with_errors(
    binned: &Binned,
    context: &Context,
    packing: usize,
    bins: usize,
    as_fitted: bool,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (y, variance) = asymmetries(binned, context, packing, 0..bins, as_fitted, &mut Vec::new())?;
    Ok((y, variance.into_iter().map(f64::sqrt).collect()))
}
