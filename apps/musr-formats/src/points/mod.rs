//! A RUN block and its data go in; the points to fit come out, with their weights.
//!
//! By default the points are musrfit's, defects included. [`Quirk`] lists those, and how
//! [`Rules::corrected`] mends each. Rules that only choose which bins are used hold in both modes: the last
//! good bin and a last group that ends at it are dropped, and a background range is cut to beam periods by the
//! packed bin's width.

mod asymmetry;
mod binned;
mod histogram;
mod quirk;
mod side;
mod table;

use std::path::PathBuf;
use std::sync::Arc;

pub use quirk::Quirk;
pub use side::Side;

use crate::data::{Columns, Run};
use crate::msr::{FitRange, FitType, Found, Given, Msr, RunBlock, Settings};
use crate::{Error, Result};
use binned::Binned;
use table::Table;

/// Fewer points than this may all be empty by chance.
const FEWEST_DEAD_POINTS: usize = 8;

/// The choices that hold for every block of a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Mend each [`Quirk`].
    pub corrected: bool,
    /// A single histogram's y is in counts per ns, not per packed bin.
    pub scale_n0_bkg: bool,
    /// Counts are weighted for a Poisson likelihood, not for chi-square.
    pub likelihood: bool,
}

impl Rules {
    /// The rules that a file's COMMANDS ask for.
    pub fn new(settings: &Settings, corrected: bool) -> Rules {
        Rules { corrected, scale_n0_bkg: settings.scale_n0_bkg, likelihood: settings.likelihood }
    }
}

/// Where points lie: times in µs, or a table's x.
#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    /// Point i is at `start + i * step`.
    Uniform {
        /// The first point.
        start: f64,
        /// From one point to the next.
        step: f64,
    },
    /// One value for each point.
    Listed(Vec<f64>),
}

impl Axis {
    /// Where point `index` lies.
    pub fn at(&self, index: usize) -> f64 {
        match self {
            Axis::Uniform { start, step } => start + index as f64 * step,
            Axis::Listed(x) => x[index],
        }
    }
}

/// The points within a fit range. There is at least one.
///
/// With a model m, chi-square is Σ weight (y − m)², and maxLH is Σ weight (m − y + y ln(y/m)).
#[derive(Clone, Debug, PartialEq)]
pub struct Points {
    /// Where they lie.
    pub x: Axis,
    /// The data.
    pub y: Vec<f64>,
    /// Finite, and above 0.
    pub weight: Vec<f64>,
    /// How many count towards the degrees of freedom.
    pub counted: usize,
    /// The place of the first one in [`Spectrum::view`] at the block's own packing.
    pub first: usize,
    /// The defects that change these points. Empty under [`Rules::corrected`].
    pub quirks: Vec<Quirk>,
}

/// All good bins, for a plot.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// Where they lie.
    pub x: Axis,
    /// The data, in the units of the fit whatever the packing.
    pub y: Vec<f64>,
    /// The standard deviation of each.
    pub error: Vec<f64>,
}

/// A RUN block with its data, and all that the block left open settled.
///
/// It shares the runs and holds no counts of its own: each window or view packs them afresh, in one pass.
#[derive(Clone, Debug)]
pub struct Spectrum {
    context: Context,
    data: Data,
    found: Found,
    notes: Vec<Error>,
}

#[derive(Clone, Debug)]
enum Data {
    Binned(Binned),
    Table(Table),
}

/// What is asked of the data, and where that is written.
#[derive(Clone, Debug)]
struct Context {
    path: PathBuf,
    block: RunBlock,
    rules: Rules,
}

impl Context {
    fn new(msr: &Msr, run: usize, rules: Rules) -> Context {
        Context { path: msr.path.clone(), block: msr.runs[run].clone(), rules }
    }

    fn error(&self, line: usize, cause: impl Into<String>) -> Error {
        Error::at(&self.path, line, cause)
    }

    /// The line of a value, or the RUN line if it is not given.
    fn line<T>(&self, given: Option<&Given<T>>) -> usize {
        given.map_or(self.block.line(), |given| given.line)
    }

    fn packing(&self) -> usize {
        self.block.packing.value
    }
}

impl Spectrum {
    /// For RUN block `run`, of fit type 0, 2 or 4. `runs` has the opened file of each of its sources.
    pub fn new(msr: &Msr, run: usize, runs: &[Arc<Run>], rules: Rules) -> Result<Spectrum> {
        let context = Context::new(msr, run, rules);
        assert!(!context.block.groups.is_empty() && runs.len() == context.block.sources.len());
        let (mut found, mut notes) = (Found::default(), Vec::new());
        let data = Data::Binned(Binned::new(&context, runs, &mut found, &mut notes)?);
        Ok(Spectrum { context, data, found, notes })
    }

    /// For RUN block `run`, of fit type 8.
    pub fn of_columns(msr: &Msr, run: usize, columns: &Columns, rules: Rules) -> Result<Spectrum> {
        let context = Context::new(msr, run, rules);
        let mut notes = Vec::new();
        let data = Data::Table(Table::new(&context, columns, &mut notes)?);
        Ok(Spectrum { context, data, found: Found::default(), notes })
    }

    /// The points within `range`, or else within the block's own. A group with no counts there is refused.
    pub fn window(&self, range: Option<Given<FitRange>>) -> Result<Points> {
        let (points, block) = (self.unchecked_window(range)?, &self.context.block);
        let (is_dead, group) = match block.fit_type {
            FitType::NonMusr => return Ok(points),
            FitType::Asymmetry => (
                points
                    .y
                    .iter()
                    .zip(&points.weight)
                    .all(|(&y, &weight)| y.abs() == 1.0 || (y, weight) == (0.0, 1.0)),
                "one of the two groups",
            ),
            _ => (points.y.iter().all(|&y| y <= 0.0), "this group"),
        };
        if is_dead && points.y.len() >= FEWEST_DEAD_POINTS {
            let cause =
                format!("{group} has no counts in the fit range; `isofold musr info` lists each histogram's");
            return Err(self.context.error(block.groups[0].line, cause));
        }
        Ok(points)
    }

    /// Like [`window`](Self::window), for histograms that are yet to be filled.
    pub fn unchecked_window(&self, range: Option<Given<FitRange>>) -> Result<Points> {
        let range = range.or(self.context.block.fit);
        match &self.data {
            Data::Binned(binned) => binned.window(&self.context, range),
            Data::Table(table) => table.window(&self.context, range),
        }
    }

    /// Where `range`, or else the block's own, starts and ends on the [`Axis`].
    pub fn span(&self, range: Option<Given<FitRange>>) -> (f64, f64) {
        let range = range.or(self.context.block.fit).map(|range| range.value);
        match &self.data {
            Data::Binned(binned) => binned.span(range),
            Data::Table(table) => table.span(range),
        }
    }

    /// All good bins at this packing, or else exactly as they are fitted.
    pub fn view(&self, packing: Option<usize>) -> Result<View> {
        let packing = packing.map(|packing| packing.max(1));
        match &self.data {
            Data::Binned(binned) => binned.view(&self.context, packing),
            Data::Table(table) => table.view(&self.context, packing),
        }
    }

    /// The counts of a packed bin for each unit of y. It is 1 unless a single histogram is scaled.
    pub fn scale(&self) -> f64 {
        self.binned().map_or(1.0, |binned| binned.scale)
    }

    /// What the model of a single histogram adds, in units of y, if it has no `backgr.fit`.
    pub fn background(&self) -> f64 {
        self.binned().map_or(0.0, |binned| binned.added_background)
    }

    /// The names of a table's x and y.
    pub fn column_names(&self) -> Option<&[String; 2]> {
        if let Data::Table(table) = &self.data { Some(&table.names) } else { None }
    }

    /// The width of a raw bin in µs. A table has none.
    pub fn bin_us(&self) -> Option<f64> {
        self.binned().map(|binned| binned.bin_us)
    }

    /// What the result file should store.
    pub fn found(&self) -> &Found {
        &self.found
    }

    /// What had to be guessed or cut. The user should see these.
    pub fn notes(&self) -> &[Error] {
        &self.notes
    }

    /// The forward group, and for an asymmetry the backward one. A table has none.
    pub fn sides(&self) -> &[Side] {
        self.binned().map_or(&[], |binned| &binned.sides)
    }

    /// The raw counts of one of [`Spectrum::sides`], added over its histograms and runs.
    pub fn counts(&self, side: usize) -> Result<Vec<f64>> {
        self.sides()[side].counts()
    }

    fn binned(&self) -> Option<&Binned> {
        match &self.data {
            Data::Binned(binned) => Some(binned),
            Data::Table(_) => None,
        }
    }
}
