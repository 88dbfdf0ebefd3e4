//! A problem at its true values goes in; the expectation of every raw bin comes out, and then a draw from each.

use super::plan::Background;
use super::random::{MAX_MEAN, Random};
use super::{Content, Recipe, Simulation};
use crate::form::Frame;
use crate::problem::Problem;
use crate::{Error, Result};
use isofold::{Device, Real};
use isofold_musr_formats::msr::FitType;
use isofold_musr_formats::points::{Axis, Side};
use std::collections::BTreeMap;
use std::ops::Range;

/// The background of an asymmetry fit that fixes none, as a share of the counts at time zero.
const BACKGROUND: f64 = 1e-3;
/// Two blocks agree on a bin if their expectations differ by less than this share.
const AGREEMENT: f64 = 1e-9;

pub(super) struct Truth<'a> {
    pub problem: &'a Problem,
    pub values: &'a [f64],
    pub device: &'a Device,
    pub recipe: &'a Recipe,
    /// What each block's model lacks of the background.
    pub backgrounds: &'a [Background],
}

/// What a group of histograms is expected to hold.
struct Group {
    means: Vec<f64>,
    /// The raw bins that are fitted.
    fitted: Range<usize>,
}

/// What one histogram is expected to hold.
struct Histogram {
    means: Vec<f64>,
    /// The bins that each block so far fits, with that block's line.
    claims: Vec<(Range<usize>, usize)>,
}

/// A block's model on a grid of times.
struct Sampled {
    start: f64,
    step: f64,
    model: Vec<f64>,
}

impl Truth<'_> {
    /// Fills the empty files.
    pub(super) fn draw(&self, mut simulation: Simulation) -> Result<Simulation> {
        let mut expected = BTreeMap::new();
        for (block, places) in simulation.places.iter().enumerate() {
            match &mut simulation.files[places[0]].content {
                Content::Table { y, error, .. } => *y = self.rows(block, error)?,
                Content::Counts { .. } => {
                    let bins = |file: usize| match &simulation.files[file].content {
                        Content::Counts { histograms, .. } => (file, histograms[0].len()),
                        Content::Table { .. } => (file, 0),
                    };
                    let files: Vec<(usize, usize)> = places.iter().copied().map(bins).collect();
                    for (side, group) in self.groups(block)?.into_iter().enumerate() {
                        self.share(block, side, &group, &files, &mut expected)?;
                    }
                }
            }
        }
        for ((file, number), Histogram { means, .. }) in expected {
            let mut random = Random::new(self.recipe.seed, (file as u64) << 32 | number as u64);
            if let Content::Counts { histograms, .. } = &mut simulation.files[file].content {
                histograms[number - 1] = means.into_iter().map(|mean| random.poisson(mean)).collect();
            }
        }
        Ok(simulation)
    }

    /// A table's rows. Packing adds them up, so each gets its part of the model.
    fn rows(&self, block: usize, errors: &[f64]) -> Result<Vec<f64>> {
        let (all, packing) = (self.problem.blocks[block].spectrum.view(None)?, self.packing(block));
        let model = self.problem.model_on(self.device, block, self.values, all.x.clone(), all.y.len())?;
        if let Some(row) = model.iter().position(|value| !value.is_finite()) {
            return Err(self.fault(block, format!("the model is {} at x = {}", model[row], all.x.at(row))));
        }
        let mut random = Random::new(self.recipe.seed, !(block as u64));
        let mean = |row: usize| model[(row / packing).min(model.len() - 1)] / packing as f64;
        Ok(errors.iter().enumerate().map(|(row, error)| mean(row) + error * random.gaussian()).collect())
    }

    /// The forward group, and for an asymmetry the backward one.
    fn groups(&self, block: usize) -> Result<Vec<Group>> {
        let (spectrum, packing) = (&self.problem.blocks[block].spectrum, self.packing(block));
        let (window, bin) = (spectrum.unchecked_window(None)?, spectrum.bin_us().unwrap_or(1.0));
        let step = bin * packing as f64;
        let first_time = window.x.at(0) - window.first as f64 * step;
        let packed_bins =
            spectrum.sides().iter().map(|side| (side.bins - side.good[0]) / packing).fold(0, usize::max);
        let packed = self.sample(block, first_time, step, packed_bins)?;

        let group = |(number, side): (usize, &Side)| {
            let (first, (background, rate)) = (side.good[0], self.rate(block, number, bin));
            // The signal starts at time zero, or with the good bins if those come first.
            let onset = first.min(side.t0[0][0].ceil() as usize);
            let start = first_time - bin * ((first - onset) as f64 + (packing - 1) as f64 / 2.0);
            let raw = self.sample(block, start, bin, side.bins - onset)?;
            let possible = |mean: f64| if mean.is_finite() { mean.clamp(0.0, MAX_MEAN) } else { 0.0 };
            let mut means = vec![possible(background); onset];
            means.extend(raw.points().map(|(time, model)| possible(rate(time, model))));

            let fitted = window.first..window.first + window.y.len();
            for (index, (bins, (time, model))) in
                means[first..].chunks_exact_mut(packing).zip(packed.points()).enumerate()
            {
                let (mean, sum) = (rate(time, model), bins.iter().sum::<f64>());
                let factor = mean * packing as f64 / sum;
                if (0.0..=MAX_MEAN).contains(&mean) {
                    let keeps_shape = bins.iter().all(|bin| bin * factor <= MAX_MEAN);
                    bins.iter_mut().for_each(|bin| *bin = if keeps_shape { *bin * factor } else { mean });
                } else if fitted.contains(&index) {
                    let cause = format!(
                        "a bin at {time:.4} µs would hold {mean:.3e} counts, not from 0 to {MAX_MEAN:e}"
                    );
                    return Err(self.fault(block, cause));
                }
            }
            Ok(Group { means, fitted: first + fitted.start * packing..first + fitted.end * packing })
        };
        spectrum.sides().iter().enumerate().map(group).collect()
    }

    /// The counts in one side's raw bin of this width: before time zero, and as a function of the time and the model.
    fn rate(&self, block: usize, side: usize, bin: f64) -> (f64, Box<dyn Fn(f64, f64) -> f64>) {
        let (run, options) = (&self.problem.msr().runs[block], &self.problem.options);
        if run.fit_type == FitType::Asymmetry {
            let (lifetime, sign) = (options.constants.lifetime(), if side == 0 { 1.0 } else { -1.0 });
            let initial = self.recipe.events * bin / lifetime;
            let level = run.background_fix.as_ref().map_or(BACKGROUND * initial, |fixed| fixed.value[side]);
            return (
                level,
                Box::new(move |time, model| {
                    initial * Real::exp(-time / lifetime) * (1.0 + sign * model) + level
                }),
            );
        }
        let scale = self.problem.blocks[block].spectrum.scale() / self.packing(block) as f64;
        let added = if run.fit_type == FitType::SingleHistogram { scale } else { 0.0 };
        let further = match self.backgrounds[block] {
            // musrfit takes a fixed background off the counts, although its model adds it too.
            Background::Fixed(level) if !options.corrected => added * level + level,
            Background::Fixed(level) | Background::Estimated(level) => added * level,
        };
        let level = match self.problem.frame(block, self.values) {
            Frame::Counts { background, .. } => scale * background,
            _ => 0.0,
        };
        (level + further, Box::new(move |_, model| scale * model + further))
    }

    /// Gives equal parts of a group's counts to its histograms. `files` has each source's file and its bins.
    fn share(
        &self,
        block: usize,
        side: usize,
        group: &Group,
        files: &[(usize, usize)],
        expected: &mut BTreeMap<(usize, usize), Histogram>,
    ) -> Result<()> {
        let (run, t0) =
            (&self.problem.msr().runs[block], &self.problem.blocks[block].spectrum.sides()[side].t0);
        let mut members = Vec::new();
        for (&(file, bins), t0s) in files.iter().zip(t0) {
            let shifts = t0s.iter().map(|&own| own as isize - t0[0][0] as isize);
            members.extend(
                run.groups[side]
                    .value
                    .iter()
                    .zip(shifts)
                    .map(|(&number, shift)| ((file, number), bins, shift)),
            );
        }
        // Near the ends, a shifted histogram has no bin to give.
        let mut sharers = vec![0u32; group.means.len()];
        for &(_, bins, shift) in &members {
            let within = |end: isize| end.clamp(0, sharers.len() as isize) as usize;
            let reached = within(-shift)..within(bins as isize - shift);
            sharers[reached].iter_mut().for_each(|count| *count += 1);
        }

        for (key, bins, shift) in members {
            let mean = |bin: usize| {
                let at = bin.saturating_add_signed(-shift).min(group.means.len() - 1);
                group.means[at] / f64::from(sharers[at].max(1))
            };
            let [start, end] =
                [group.fitted.start, group.fitted.end].map(|bin| bin.saturating_add_signed(shift).min(bins));
            let own = expected
                .entry(key)
                .or_insert_with(|| Histogram { means: (0..bins).map(mean).collect(), claims: Vec::new() });
            for (claimed, line) in &own.claims {
                let differs = |bin: usize| (own.means[bin] - mean(bin)).abs() > AGREEMENT * mean(bin);
                if (start.max(claimed.start)..end.min(claimed.end)).any(differs) {
                    let cause = format!(
                        "histogram {} is fitted twice, here and from line {line}, with different expected counts; \
                         give one of them another histogram or run",
                        key.1
                    );
                    return Err(self.fault(block, cause));
                }
            }
            if !own.claims.is_empty() {
                (start..end).for_each(|bin| own.means[bin] = mean(bin));
            }
            own.claims.push((start..end, run.line()));
        }
        Ok(())
    }

    fn sample(&self, block: usize, start: f64, step: f64, count: usize) -> Result<Sampled> {
        let model =
            self.problem.model_on(self.device, block, self.values, Axis::Uniform { start, step }, count)?;
        Ok(Sampled { start, step, model })
    }

    fn packing(&self, block: usize) -> usize {
        self.problem.msr().runs[block].packing.value
    }

    fn fault(&self, block: usize, cause: String) -> Error {
        self.problem.setup.fault(self.problem.msr().runs[block].line(), cause)
    }
}

impl Sampled {
    /// Each time, with the model there.
    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.model.iter().enumerate().map(|(point, &model)| (self.start + point as f64 * self.step, model))
    }
}
