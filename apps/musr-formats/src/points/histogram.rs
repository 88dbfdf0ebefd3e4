//! Fit types 0 and 4: one group's raw counts go in; packed counts come out, with weights or errors.

use std::ops::Range;

use super::binned::Binned;
use super::{Context, Quirk};
use crate::Result;

/// The sum of each `packing` bins, from the first to the last.
pub(super) fn pack(raw: &[f64], packing: usize) -> Vec<f64> {
    /// A known length lets the compiler add several groups at once.
    fn by<const N: usize>(raw: &[f64]) -> Vec<f64> {
        raw.as_chunks::<N>().0.iter().map(|group| group.iter().sum()).collect()
    }
    match packing {
        1 => raw.to_vec(),
        2 => by::<2>(raw),
        3 => by::<3>(raw),
        4 => by::<4>(raw),
        5 => by::<5>(raw),
        _ => raw.chunks_exact(packing).map(|group| group.iter().sum()).collect(),
    }
}

/// The counts of the packed bins `index`, less what is subtracted as background.
fn packed(binned: &Binned, packing: usize, index: Range<usize>) -> Result<Vec<f64>> {
    let side = &binned.sides[0];
    let mut sums = pack(&side.counts()?[side.good[0]..][index.start * packing..index.end * packing], packing);
    let background = packing as f64 * binned.levels[0].counts;
    if background != 0.0 {
        sums.iter_mut().for_each(|sum| *sum -= background);
    }
    Ok(sums)
}

/// y and weight of the packed bins `index`.
pub(super) fn weighted(
    binned: &Binned,
    context: &Context,
    index: Range<usize>,
    quirks: &mut Vec<Quirk>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (rules, scale) = (context.rules, binned.scale);
    let mut y = packed(binned, context.packing(), index)?;
    y.iter_mut().for_each(|y| *y /= scale);
    if let Some(fixed) = &context.block.background_fix
        && y.iter().any(|&y| !y.is_finite() || (y < 0.0 && !rules.likelihood))
    {
        let cause = "musrfit subtracts `backgr.fix` from every raw bin, which here leaves counts below 0 and so no \
                     chi-square; use `backgr.fit` with a fixed parameter, or --corrected";
        return Err(context.error(fixed.line, cause));
    }
    if rules.likelihood {
        let weight = vec![2.0 * scale; y.len()];
        return Ok((y, weight));
    }
    let mut of_empty = scale * scale;
    if !rules.corrected && scale != 1.0 && y.contains(&0.0) {
        quirks.push(Quirk::EmptyBinWeight);
        of_empty *= scale;
    }
    let weight = y.iter().map(|&y| if y == 0.0 { of_empty } else { scale / y }).collect();
    Ok((y, weight))
}

/// y and error of the first `bins` packed bins.
pub(super) fn with_errors(
    binned: &Binned,
    context: &Context,
    packing: usize,
    bins: usize,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let scale = binned.scale * (packing as f64 / context.packing() as f64);
    let mut y = packed(binned, packing, 0..bins)?;
    let error = y.iter().map(|&count| if count > 0.0 { count.sqrt() } else { 1.0 } / scale).collect();
    y.iter_mut().for_each(|y| *y /= scale);
    Ok((y, error))
}
