//! What the blocks of a `.msr` file say. Parameters, maps and RUN blocks count from 0; lines from 1.

use super::Function;
use crate::data::{Column, Format};

/// A line of FITPARAMETER.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// The name, which no other parameter has.
    pub name: String,
    /// The starting value, or the last result.
    pub value: f64,
    /// The first step, or the last error. 0 fixes the parameter; a MINOS error is negative.
    pub step: f64,
    /// The last positive MINOS error.
    pub positive_error: Option<f64>,
    /// The lower limit.
    pub lower: Option<f64>,
    /// The upper limit.
    pub upper: Option<f64>,
    /// Where it is written.
    pub line: usize,
}

/// Where a number comes from. Each counts from 0, so `fun3` is `Function(2)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    /// A parameter.
    Parameter(usize),
    /// The parameter that this entry of the RUN block's map names.
    Map(usize),
    /// A line of FUNCTIONS.
    Function(usize),
}

/// A line of THEORY.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// What it computes.
    pub function: Function,
    /// One for each of [`Function::arguments`]; for `polynom`, the shift and then every coefficient.
    pub arguments: Vec<Operand>,
    /// What is subtracted from the time.
    pub shift: Option<Operand>,
    /// Where it is written.
    pub line: usize,
}

/// What a RUN block compares with the theory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FitType {
    /// Type 0: the counts of one group of histograms.
    SingleHistogram,
    /// Type 2: the asymmetry between two groups.
    Asymmetry,
    /// Type 4: counts, with the whole model in THEORY.
    MuMinus,
    /// Type 8: columns of x, y and error.
    NonMusr,
}

impl FitType {
    /// The number that follows `fittype`.
    pub fn number(self) -> u32 {
        match self {
            FitType::SingleHistogram => 0,
            FitType::Asymmetry => 2,
            FitType::MuMinus => 4,
            FitType::NonMusr => 8,
        }
    }

    /// Whether the points are counts, which a likelihood fit needs.
    pub fn has_counts(self) -> bool {
        matches!(self, FitType::SingleHistogram | FitType::MuMinus)
    }
}

/// The data file that a RUN or ADDRUN line names.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The file's name, often without its extension.
    pub name: String,
    /// The beamline.
    pub beamline: String,
    /// The institute.
    pub institute: String,
    /// The file's format.
    pub format: Format,
    /// Where it is written.
    pub line: usize,
}

/// A value of a RUN block, with the line of that block or of GLOBAL that gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Given<T> {
    /// The value.
    pub value: T,
    /// Where it is written.
    pub line: usize,
}

/// Which points are fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FitRange {
    /// From the first time to the second, in µs; for type 8, in the unit of x.
    Time(f64, f64),
    /// `fgb+n lgb-m`: n raw bins after the first good one to m before the last.
    Bins(u32, u32),
}

/// A RUN block, with GLOBAL filled in. It has all that its fit type needs, and nothing that the type ignores.
#[derive(Clone, Debug, PartialEq)]
pub struct RunBlock {
    /// The RUN line, then each ADDRUN.
    pub sources: Vec<Source>,
    /// What is fitted.
    pub fit_type: FitType,
    /// The parameter of each map entry, or `None` for a 0.
    pub map: Vec<Option<usize>>,
    /// N0, for type 0.
    pub norm: Option<Operand>,
    /// The fitted background, for type 0.
    pub background_fit: Option<Operand>,
    /// The muon's lifetime, for type 0.
    pub lifetime: Option<Operand>,
    /// α, for type 2.
    pub alpha: Option<Operand>,
    /// β, for type 2.
    pub beta: Option<Operand>,
    /// The numbers of the histograms to add: the forward group, and for type 2 then the backward one.
    pub groups: Vec<Given<Vec<usize>>>,
    /// `backgr.fix`, for each group.
    pub background_fix: Option<Given<Vec<f64>>>,
    /// `background`: the first and last bin, for each group that has them.
    pub background: Option<Given<Vec<[usize; 2]>>>,
    /// `data`: the first and last good bin, for each group that has them.
    pub data: Option<Given<Vec<[usize; 2]>>>,
    /// For each source, the `t0` or `addt0` values that are given, in the file's order.
    pub t0: Vec<Vec<Given<f64>>>,
    /// `fit`. Without it, all good bins are fitted.
    pub fit: Option<Given<FitRange>>,
    /// Raw bins for each fitted one.
    pub packing: Given<usize>,
    /// `xy-data`: the x and y columns.
    pub xy: Option<Given<[Column; 2]>>,
    /// Whether the block asks for plots without the muon's decay.
    pub lifetime_correction: bool,
}

impl RunBlock {
    /// Where its RUN line is.
    pub fn line(&self) -> usize {
        self.sources[0].line
    }

    /// The operands that the block itself names.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        [self.norm, self.background_fit, self.lifetime, self.alpha, self.beta].into_iter().flatten()
    }
}

/// A line of COMMANDS that does something in its turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// `MINIMIZE`.
    Minimize,
    /// `MIGRAD`.
    Migrad,
    /// `SIMPLEX`.
    Simplex,
    /// `HESSE`.
    Hesse,
    /// `MINOS`.
    Minos,
    /// `SAVE`.
    Save,
    /// `FIX` these parameters.
    Fix(Vec<usize>),
    /// `RELEASE` these parameters.
    Release(Vec<usize>),
    /// `RESTORE`: release all that were fixed by `FIX`.
    Restore,
    /// `FIT_RANGE`, with a range for each RUN block.
    FitRange(Vec<FitRange>),
    /// `FIT_RANGE RESET`.
    ResetFitRange,
    /// `SCAN`.
    Scan {
        /// Which parameter, or all of them.
        parameter: Option<usize>,
        /// How many points.
        points: usize,
        /// From where to where, or two errors to either side.
        range: Option<(f64, f64)>,
    },
    /// `CONTOURS`.
    Contours {
        /// The two parameters.
        parameters: [usize; 2],
        /// How many points.
        points: usize,
    },
    /// `MNPLOT`: show the last scan or contour.
    Plot,
}

/// The GPU edition's choice of where to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackEnd {
    /// `OpenMP`.
    OpenMp,
    /// `CUDA`.
    Cuda,
    /// `OpenCL-CPU`.
    OpenClCpu,
    /// `OpenCL-GPU`.
    OpenClGpu,
}

/// The lines of COMMANDS that hold for the whole fit, wherever they stand.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// `MAX_LIKELIHOOD` is asked for, and every RUN block has counts.
    pub likelihood: bool,
    /// `SCALE_N0_BKG`: N0 and the background are per ns, not per packed bin.
    pub scale_n0_bkg: bool,
    /// `STRATEGY`: 0, 1 or 2.
    pub strategy: u8,
    /// `PRINT_LEVEL`: 0 to 3.
    pub print_level: Option<u8>,
    /// The back end that the file asks for.
    pub back_end: Option<Given<BackEnd>>,
    /// `SECTOR`: the times up to which the objective is also reported.
    pub sectors: Vec<Given<f64>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            likelihood: false,
            scale_n0_bkg: true,
            strategy: 1,
            print_level: None,
            back_end: None,
            sectors: Vec::new(),
        }
    }
}

/// A PLOT block. What could not be read is left at its default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plot {
    /// The RUN blocks to draw: those of `runs` that exist, or else all of them.
    pub runs: Vec<usize>,
    /// The times to show: none, one range for all runs (`range`), or one for each (`sub_ranges`).
    pub x_ranges: Vec<(f64, f64)>,
    /// The values to show.
    pub y_range: Option<(f64, f64)>,
    /// Show each run over its fit range.
    pub use_fit_ranges: bool,
    /// Raw bins for each drawn point.
    pub view_packing: Option<usize>,
    /// Take the muon's decay out of single histograms. A drawn RUN block may ask for this too.
    pub lifetime_correction: bool,
    /// A logarithmic x axis.
    pub log_x: bool,
    /// A logarithmic y axis.
    pub log_y: bool,
    /// The rotating frame's frequency, in its unit.
    pub rrf_frequency: Option<(f64, Unit)>,
    /// The rotating frame's phase, in degrees.
    pub rrf_phase: Option<Phase>,
    /// Raw bins for each point in the rotating frame.
    pub rrf_packing: Option<usize>,
    /// Where its PLOT line is.
    pub line: usize,
}

/// A phase for the viewer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// A number of degrees.
    Degrees(f64),
    /// A parameter's value.
    Parameter(usize),
}

/// A unit of frequency, or of the field in which a muon precesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// MHz.
    Megahertz,
    /// Mc/s, which musrfit takes as radians per µs.
    Angular,
    /// G.
    Gauss,
    /// T.
    Tesla,
}

impl Unit {
    /// How many MHz one of this unit is, given γ/2π in MHz/G.
    pub fn megahertz(self, gamma_mu: f64) -> f64 {
        match self {
            Unit::Megahertz => 1.0,
            Unit::Angular => 1.0 / std::f64::consts::TAU,
            Unit::Gauss => gamma_mu,
            Unit::Tesla => 1e4 * gamma_mu,
        }
    }
}
