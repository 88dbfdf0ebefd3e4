//! What fit types 0, 2 and 4 share: runs go in; their groups, backgrounds and grid of packed bins come out.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Axis, Context, Points, Quirk, Side, View, asymmetry, histogram};
use crate::data::Run;
use crate::msr::{FitRange, FitType, Found, Given};
use crate::{Error, Result};

/// In µs, for an institute whose name holds the word.
const BEAM_PERIODS: [(&str, f64); 2] = [("psi", 0.01975), ("triumf", 0.04337)];

/// Bin widths closer than this share are the same, since some formats store them in single precision.
const WIDTH_TOLERANCE: f64 = 1e-6;

/// The background that is subtracted from each raw bin of a group.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    pub counts: f64,
    pub variance: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Binned {
    pub sides: Vec<Side>,
    /// For each side.
    pub levels: Vec<Level>,
    pub bin_us: f64,
    pub scale: f64,
    pub added_background: f64,
    /// Those that hold for every window.
    quirks: Vec<Quirk>,
}

impl Binned {
    pub fn new(
        context: &Context,
        runs: &[Arc<Run>],
        found: &mut Found,
        notes: &mut Vec<Error>,
    ) -> Result<Binned> {
        let (block, rules) = (&context.block, context.rules);
        let bin_us = bin_width(context, runs)? / 1e3;
        let sides = (0..block.groups.len()).map(|side| Side::new(context, runs, side, bin_us, notes));
        let mut sides = sides.collect::<Result<Vec<Side>>>()?;
        found.t0 = found_t0(context, &sides);
        if block.data.as_ref().is_none_or(|data| data.value.len() < sides.len()) {
            found.data = Some(sides.iter().map(|side| side.good).collect());
        }
        notes.extend(slips(context));
        if let [forward, backward] = &mut sides[..] {
            asymmetry::align(context, forward, backward)?;
        }

        let is_scaled = block.fit_type == FitType::SingleHistogram && rules.scale_n0_bkg;
        let mut binned = Binned {
            levels: vec![Level::default(); sides.len()],
            sides,
            bin_us,
            scale: if is_scaled { context.packing() as f64 * (bin_us * 1e3) } else { 1.0 },
            added_background: 0.0,
            quirks: Vec::new(),
        };
        binned.packed_bins(context, context.packing())?;
        if binned.origin(context) != binned.sides[0].own_t0() {
            binned.quirks.push(Quirk::WholeT0);
        }
        if let Some(fixed) = &block.background_fix {
            binned.fix_background(context, &fixed.value);
        } else if block.fit_type != FitType::MuMinus && block.background_fit.is_none() {
            binned.estimate_background(context, found, notes)?;
        }
        Ok(binned)
    }

    fn fix_background(&mut self, context: &Context, values: &[f64]) {
        if let [value] = *values {
            self.added_background = value;
            if context.rules.corrected || value == 0.0 {
                return;
            }
            self.quirks.push(Quirk::BackgroundTwice);
        }
        self.levels = values.iter().map(|&counts| Level { counts, variance: 0.0 }).collect();
    }

    fn estimate_background(
        &mut self,
        context: &Context,
        found: &mut Found,
        notes: &mut Vec<Error>,
    ) -> Result<()> {
        let before_t0 = |side: &Side| [0.1, 0.6].map(|share| (share * side.own_t0()) as usize);
        let ranges = match &context.block.background {
            Some(given) => given.value.clone(),
            None => {
                let cause = "no background is given, so it is estimated from the bins at 0.1 to 0.6 of t0";
                notes.push(context.error(context.block.line(), cause));
                found.background.insert(self.sides.iter().map(before_t0).collect()).clone()
            }
        };
        for (side, range) in ranges.into_iter().enumerate() {
            let doubt = self.sides[side].background_doubt(range, self.bin_us);
            notes.extend(
                doubt.map(|cause| context.error(context.line(context.block.background.as_ref()), cause)),
            );
            let range = self.background_bins(context, side, range)?;
            let counts = &self.sides[side].counts()?[range];
            let mean = |bins: &[f64]| bins.iter().fold(0.0, |sum, count| sum + count) / counts.len() as f64;
            let mut level = mean(counts);
            if context.block.fit_type == FitType::Asymmetry {
                self.levels[side] = Level { counts: level, variance: level / counts.len() as f64 };
            } else {
                let without_last = mean(&counts[..counts.len() - 1]);
                if !context.rules.corrected && without_last != level {
                    self.quirks.push(Quirk::BackgroundDivisor);
                    level = without_last;
                }
                level = level * context.packing() as f64 / self.scale;
                self.added_background = level;
            }
            found.estimated_background.push(level);
        }
        Ok(())
    }

    /// The range, cut to whole periods of the beam if it holds one.
    fn background_bins(
        &self,
        context: &Context,
        side: usize,
        range: [usize; 2],
    ) -> Result<RangeInclusive<usize>> {
        let [first, last] = range;
        let institute = context.block.sources[0].institute.to_ascii_lowercase();
        let step = self.bin_us * context.packing() as f64;
        let whole = (BEAM_PERIODS.iter().find(|(name, _)| institute.contains(name)))
            .map(|(_, period)| (((last - first) as f64 * step / period).trunc() * period / step) as usize);
        let end = whole.filter(|&bins| bins > 0).map_or(last, |bins| first.saturating_add(bins));
        let bins = self.sides[side].bins;
        if end >= bins {
            let cause =
                format!("the background ends at bin {last}, but the histogram's last bin is {}", bins - 1);
            return Err(context.error(context.line(context.block.background.as_ref()), cause));
        }
        Ok(first..=end)
    }

    /// The bin from which times count.
    fn origin(&self, context: &Context) -> f64 {
        let t0 = self.sides[0].own_t0();
        if context.rules.corrected || context.block.fit_type == FitType::Asymmetry { t0 } else { t0.trunc() }
    }

    /// The time of the first packed bin's middle, and from one to the next.
    fn grid(&self, context: &Context, packing: usize) -> (f64, f64) {
        let middle = self.sides[0].good[0] as f64 - 0.5 + packing as f64 / 2.0;
        (self.bin_us * (middle - self.origin(context)), self.bin_us * packing as f64)
    }

    /// How many packed bins every side has: at least one.
    fn packed_bins(&self, context: &Context, packing: usize) -> Result<usize> {
        let shortest =
            self.sides.iter().min_by_key(|side| side.packed_bins(packing)).expect("there is a side");
        let [first, last] = shortest.good;
        match shortest.packed_bins(packing) {
            0 if first >= last => {
                let cause = format!("there are no good bins from {first} up to {last}");
                Err(context.error(context.line(context.block.data.as_ref()), cause))
            }
            0 => {
                let cause =
                    format!("a packing of {packing} is too large for the good bins from {first} to {last}");
                Err(context.error(context.block.packing.line, cause))
            }
            bins => Ok(bins),
        }
    }

    pub fn span(&self, range: Option<FitRange>) -> (f64, f64) {
        let side = &self.sides[0];
        let time = |bin: usize, offset: f64| (bin as f64 + offset - side.own_t0()) * self.bin_us;
        match range.unwrap_or(FitRange::Bins(0, 0)) {
            FitRange::Time(start, end) => (start, end),
            FitRange::Bins(after, before) => {
                (time(side.good[0], after.into()), time(side.good[1], -f64::from(before)))
            }
        }
    }

    pub fn window(&self, context: &Context, range: Option<Given<FitRange>>) -> Result<Points> {
        let bins = self.packed_bins(context, context.packing())?;
        let (time, step) = self.grid(context, context.packing());
        let (start, end) = self.span(range.map(|range| range.value));
        // The casts take what is negative to 0.
        let first = ((start - time) / step).ceil() as usize;
        let index = first..bins.min((((end - time) / step).floor() + 1.0) as usize);
        if index.is_empty() {
            let (last, line) = (time + (bins - 1) as f64 * step, context.block.line());
            let cause = format!(
                "the range from {start} to {end} µs holds no point of the RUN block in line {line}, whose points \
                 lie {step:.6} µs apart from {time:.6} to {last:.6} µs"
            );
            return Err(context.error(context.line(range.as_ref()), cause));
        }
        let mut quirks = self.quirks.clone();
        let (y, weight) = match context.block.fit_type {
            FitType::Asymmetry => asymmetry::weighted(self, context, index, &mut quirks)?,
            _ => histogram::weighted(self, context, index, &mut quirks)?,
        };
        let x = Axis::Uniform { start: time + first as f64 * step, step };
        Ok(Points { x, counted: y.len(), y, weight, first, quirks })
    }

    pub fn view(&self, context: &Context, packing: Option<usize>) -> Result<View> {
        let as_fitted = packing.is_none();
        let packing = packing.unwrap_or(context.packing());
        let bins = self.packed_bins(context, packing)?;
        let (y, error) = match context.block.fit_type {
            FitType::Asymmetry => asymmetry::with_errors(self, context, packing, bins, as_fitted)?,
            _ => histogram::with_errors(self, context, packing, bins)?,
        };
        let (start, step) = self.grid(context, packing);
        Ok(View { x: Axis::Uniform { start, step }, y, error })
    }
}

/// What musrfit accepts of an asymmetry, but is seldom meant.
fn slips(context: &Context) -> Vec<Error> {
    let block = &context.block;
    let [forward, backward] = &block.groups[..] else { return Vec::new() };
    let alone = |keyword: &str, line: usize| {
        context.error(
            line,
            format!("`{keyword}` is given for the forward group alone; the backward one has its default"),
        )
    };
    let data = block.data.as_ref().filter(|data| data.value.len() == 1).map(|data| alone("data", data.line));
    let t0 = if let [t0] = &block.t0[0][..] { Some(alone("t0", t0.line)) } else { None };
    let shared = forward.value.iter().find(|number| backward.value.contains(number));
    let shared =
        shared.map(|number| context.error(backward.line, format!("histogram {number} is in both groups")));
    [data, t0, shared].into_iter().flatten().collect()
}

/// In ns, which all runs must share.
fn bin_width(context: &Context, runs: &[Arc<Run>]) -> Result<f64> {
    let width = runs[0].bin_ns();
    for (run, source) in runs.iter().zip(&context.block.sources) {
        let (name, own) = (&source.name, run.bin_ns());
        if !(own.is_normal() && own > 0.0) {
            return Err(context.error(source.line, format!("{name} has bins of {own} ns")));
        }
        if (own - width).abs() > WIDTH_TOLERANCE * width {
            let [own, width] = [own, width].map(|ns| ns as f32);
            let cause =
                format!("{name} has bins of {own} ns, which cannot be added to the RUN's of {width} ns");
            return Err(context.error(source.line, cause));
        }
    }
    Ok(width)
}

/// For each source that lacks a t0 in the file, all its values, with the sides interleaved.
fn found_t0(context: &Context, sides: &[Side]) -> Vec<Option<Vec<f64>>> {
    let block = &context.block;
    // musrfit stores none for ISIS, whose groups have dozens of histograms with one t0.
    let is_stored = !block.sources[0].institute.eq_ignore_ascii_case("isis");
    let of_source = |source: usize| {
        let mut values = Vec::new();
        for (at, side) in sides.iter().enumerate() {
            for (member, &t0) in side.t0[source].iter().enumerate() {
                let place = member * sides.len() + at;
                values.resize(values.len().max(place + 1), 0.0);
                values[place] = t0;
            }
        }
        (is_stored && values.len() > block.t0[source].len()).then_some(values)
    };
    (0..block.sources.len()).map(of_source).collect()
}
