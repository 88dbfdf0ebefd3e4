//! A group of histograms goes in; their time zeros, their good bins and their aligned sum come out.

use std::sync::Arc;

use super::Context;
use crate::data::Run;
use crate::{Error, Result};

/// Without `data`, the first good bin is this many µs after t0. One as far before t0 brings no note.
const DEFAULT_DELAY: f64 = 0.01;
/// So many µs after t0, ten lifetimes, hardly a muon is left.
const DECAYED: f64 = 22.0;

/// The forward or the backward group of a RUN block.
#[derive(Clone, Debug)]
pub struct Side {
    /// For each source, the t0 of each histogram. The very first is the group's.
    pub t0: Vec<Vec<f64>>,
    /// The first and the last good bin, after the two sides of an asymmetry are aligned.
    pub good: [usize; 2],
    /// The length of the sum, which is that of the first histogram.
    pub bins: usize,
    numbers: Vec<usize>,
    runs: Vec<Arc<Run>>,
}

impl Side {
    /// Group `side` of the block.
    pub(super) fn new(
        context: &Context,
        runs: &[Arc<Run>],
        side: usize,
        bin_us: f64,
        notes: &mut Vec<Error>,
    ) -> Result<Side> {
        let block = &context.block;
        let numbers = block.groups[side].value.clone();
        let mut t0 = Vec::new();
        for (source, run) in runs.iter().enumerate() {
            let each =
                (0..numbers.len()).map(|member| time_zero(context, run, [source, side, member], notes));
            t0.push(each.collect::<Result<Vec<f64>>>()?);
        }
        let bins = runs[0].histogram(numbers[0])?.bins;

        let given = block.data.as_ref().filter(|data| side < data.value.len());
        let after_t0 = (t0[0][0] as usize).saturating_add((DEFAULT_DELAY / bin_us) as usize);
        let [first, mut last] = given.map_or([after_t0, bins], |data| data.value[side]);
        let at = |cause| context.error(context.line(given), cause);
        if first >= bins {
            return Err(at(format!(
                "the first good bin is {first}, but histogram {} has {bins} bins",
                numbers[0]
            )));
        }
        if (t0[0][0].trunc() - first as f64) * bin_us > DEFAULT_DELAY {
            let (number, t0) = (numbers[0], t0[0][0]);
            notes.push(at(format!(
                "the good bins of histogram {number} start at {first}, before its t0 of {t0}; check `data` and `t0`"
            )));
        }
        if last > bins {
            notes.push(at(format!(
                "the last good bin is beyond the {bins} that there are, so it is {}",
                bins - 1
            )));
            last = bins - 1;
        }
        Ok(Side { t0, good: [first, last], bins, numbers, runs: runs.to_vec() })
    }

    /// Why these bins are no measure of the background, if muons decay in them.
    pub(super) fn background_doubt(&self, [first, last]: [usize; 2], bin_us: f64) -> Option<String> {
        let (number, t0) = (self.numbers[0], self.own_t0());
        (last as f64 > t0 && (first as f64 - t0) * bin_us < DECAYED).then(|| {
            format!(
                "the background of histogram {number} ends at bin {last}, after its t0 of {t0}, and so counts decays; \
                 check `background` and `t0`"
            )
        })
    }

    pub(super) fn own_t0(&self) -> f64 {
        self.t0[0][0]
    }

    /// How many packed bins there are. The last good bin is never used, nor a group that ends just before it.
    pub(super) fn packed_bins(&self, packing: usize) -> usize {
        let raw = self.good[1].saturating_sub(self.good[0]);
        if packing == 1 { raw } else { raw.saturating_sub(1) / packing }
    }

    /// Each histogram is added over the runs, and then to the first, with time zeros aligned to whole bins.
    pub(super) fn counts(&self) -> Result<Vec<f64>> {
        let over_runs = |member: usize| {
            let number = self.numbers[member];
            let mut sum = self.runs[0].counts(number)?;
            for (run, t0) in self.runs.iter().zip(&self.t0).skip(1) {
                add(&mut sum, self.t0[0][member], &run.counts(number)?, t0[member]);
            }
            Ok::<_, Error>(sum)
        };
        let mut sum = over_runs(0)?;
        for member in 1..self.numbers.len() {
            add(&mut sum, self.own_t0(), &over_runs(member)?, self.t0[0][member]);
        }
        Ok(sum)
    }
}

fn add(sum: &mut [f64], t0: f64, more: &[f64], its_t0: f64) {
    let (t0, its_t0) = (t0 as usize, its_t0 as usize);
    let before = t0.min(its_t0);
    for (total, count) in sum[t0 - before..].iter_mut().zip(&more[its_t0 - before..]) {
        *total += count;
    }
}

/// From the `.msr` file, or else the data's header, or else the fullest bin. It lies within the histogram.
fn time_zero(
    context: &Context,
    run: &Run,
    [source, side, member]: [usize; 3],
    notes: &mut Vec<Error>,
) -> Result<f64> {
    let block = &context.block;
    let (group, file) = (&block.groups[side], &block.sources[source]);
    let number = group.value[member];
    let histogram = run.histogram(number).map_err(|error| context.error(group.line, error.to_string()))?;
    let (t0, line) = match (block.t0[source].get(member * block.groups.len() + side), histogram.t0) {
        (Some(given), _) => (given.value, given.line),
        (None, Some(t0)) => (t0, file.line),
        (None, None) => {
            let counts = run.counts(number)?;
            let fullest =
                (0..counts.len()).fold(0, |best, bin| if counts[bin] > counts[best] { bin } else { best });
            let note =
                context.error(file.line, "no t0 is given here or in the data, so the fullest bin is taken");
            if !notes.contains(&note) {
                notes.push(note);
            }
            (fullest as f64, file.line)
        }
    };
    if t0 > histogram.bins as f64 {
        let (name, bins) = (&file.name, histogram.bins);
        return Err(
            context.error(line, format!("t0 is {t0}, but histogram {number} of {name} has {bins} bins"))
        );
    }
    Ok(t0)
}
