//! What a fit found. Parameters and RUN blocks count from 0.

use std::fmt;
use std::sync::Arc;

/// Rises when a release changes the bits of a fit's results.
pub const NUMERICS: u32 = 2;

/// What is minimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// The sum of the squared residuals.
    ChiSquare,
    /// Twice the logarithm of the Poisson likelihood ratio.
    Likelihood,
}

impl Statistic {
    /// musrfit's name for it: `chisq` or `maxLH`.
    pub fn name(self) -> &'static str {
        match self {
            Statistic::ChiSquare => "chisq",
            Statistic::Likelihood => "maxLH",
        }
    }
}

/// The results of a fit. All but `device` have the same bits on every device.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The title of the `.msr` file, or of the data.
    pub title: String,
    /// What was minimised.
    pub objective: Statistic,
    /// Its value, over the fit range of the last minimisation.
    pub value: f64,
    /// The points less the free parameters.
    pub ndf: i64,
    /// How many points were fitted.
    pub points: usize,
    /// musrfit's "expected" statistic, if all blocks are counts: chi-square with the model as its variance, or the
    /// logarithmic part of the likelihood.
    pub expected: Option<f64>,
    /// Whether the last MINIMIZE, MIGRAD or SIMPLEX converged.
    pub converged: bool,
    /// The command that ended the list early.
    pub failure: Option<Failure>,
    /// Every parameter, at the best point reached.
    pub parameters: Vec<Estimate>,
    /// The covariance of the free parameters, if it is known and there are at most 4,000.
    pub covariance: Option<Covariance>,
    /// Each RUN block's part of the objective.
    pub blocks: Vec<Share>,
    /// The results of SCAN.
    pub scans: Vec<Scan>,
    /// The results of CONTOURS.
    pub contours: Vec<Contour>,
    /// The results of SECTOR.
    pub sectors: Vec<Sector>,
    /// The defects of musrfit that were reproduced and that touch this fit, each as a short phrase.
    pub defects: Vec<String>,
    /// Warnings, each a sentence.
    pub notes: Vec<String>,
    /// How often the commands evaluated the objective, with or without derivatives.
    pub evaluations: u64,
    /// Where the objective was computed.
    pub device: String,
    /// [`NUMERICS`].
    pub numerics: u32,
    pub(crate) record: Record,
}

/// What saving needs besides.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Record {
    /// Whether any command tried to minimise or to find errors.
    pub attempted: bool,
    /// Whether the last minimisation failed.
    pub diverged: bool,
    /// The new line of each parameter that a successful command has changed.
    pub lines: Vec<Option<Line>>,
    /// The estimated distance to the minimum.
    pub edm: Option<f64>,
    /// The first block's fit range.
    pub span: (f64, f64),
    /// The state at each SAVE.
    pub saves: Vec<Report>,
}

/// A parameter as FITPARAMETER holds it. All are finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Line {
    /// The error is not 0, and rounding may move the value by `slack`.
    Measured { value: f64, error: f64, positive_error: Option<f64>, slack: f64 },
    /// A value with no error, which keeps its digits and its old step.
    Bare(f64),
}

/// One parameter's result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// Its name.
    pub name: String,
    /// Its value. A phase has lost its whole turns, if that leaves the model the same and crosses no limit.
    pub value: f64,
    /// Its parabolic error, unless it is fixed, undetermined or on a kink, or that is not known. On a limit, it is
    /// the way inwards: that of MINOS, if there is one.
    pub error: Option<f64>,
    /// Its negative and positive MINOS errors.
    pub minos: Option<[f64; 2]>,
    /// Whether it was held, by a step of 0, by FIX or because nothing uses it.
    pub fixed: bool,
    /// Whether it is free and rests on a limit, where its error means little.
    pub at_limit: bool,
}

/// The covariance of a fit's parameters, by their numbers. One that is not free has zeros throughout.
#[derive(Clone, Debug, PartialEq)]
pub struct Covariance {
    pub(crate) free: Vec<usize>,
    pub(crate) rows: Arc<[Vec<f64>]>,
    pub(crate) global: Vec<f64>,
}

impl Covariance {
    /// The free parameters, in rising order.
    pub fn free(&self) -> &[usize] {
        &self.free
    }

    /// The covariance of two parameters.
    pub fn get(&self, first: usize, second: usize) -> f64 {
        self.place(first).zip(self.place(second)).map_or(0.0, |(row, column)| self.rows[row][column])
    }

    /// Their correlation, from −1 to 1.
    pub fn correlation(&self, first: usize, second: usize) -> f64 {
        self.place(first)
            .zip(self.place(second))
            .map_or(0.0, |(row, column)| self.correlation_at(row, column))
    }

    /// A parameter's greatest correlation with any combination of the others.
    pub fn global(&self, parameter: usize) -> f64 {
        self.place(parameter).map_or(0.0, |place| self.global[place])
    }

    /// By places among the free parameters.
    pub(crate) fn correlation_at(&self, row: usize, column: usize) -> f64 {
        let scale = self.rows[row][row].sqrt() * self.rows[column][column].sqrt();
        match scale > 0.0 {
            true if row == column => 1.0,
            true => (self.rows[row][column] / scale).clamp(-1.0, 1.0),
            false => 0.0,
        }
    }

    fn place(&self, parameter: usize) -> Option<usize> {
        self.free.binary_search(&parameter).ok()
    }
}

/// One RUN block's part of an objective.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Share {
    /// Its value.
    pub value: f64,
    /// As [`Report::expected`].
    pub expected: Option<f64>,
    /// Its points less the free parameters that it depends on.
    pub ndf: i64,
    /// How many points it has.
    pub points: usize,
}

/// The objective along one parameter, with the others held.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scan {
    /// The parameter.
    pub parameter: usize,
    /// Its values, each with the objective.
    pub points: Vec<(f64, f64)>,
    /// Whether MNPLOT asks for it to be drawn.
    pub plot: bool,
}

/// The line on which the objective, minimised over the other parameters, has risen by one error.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contour {
    /// The two parameters.
    pub parameters: [usize; 2],
    /// Their values, in order round the minimum.
    pub points: Vec<(f64, f64)>,
    /// Whether MNPLOT asks for it to be drawn.
    pub plot: bool,
}

/// The objective at the fitted values, from the start of each block's own range up to one time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sector {
    /// That time, in µs.
    pub end: f64,
    /// The value.
    pub value: f64,
    /// As [`Report::expected`].
    pub expected: Option<f64>,
    /// The points less the free parameters.
    pub ndf: i64,
    /// Each RUN block's part.
    pub blocks: Vec<Share>,
}

/// Why a command did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It did not converge, or cannot be done in this state.
    Failed,
    /// [`Options::timeout`](crate::Options::timeout) has passed.
    TimedOut,
    /// The caller's hook stopped it.
    Stopped,
}

/// A command that did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// Its name.
    pub command: &'static str,
    /// Its line in the file, from 1.
    pub line: Option<usize>,
    /// The kind of reason.
    pub cause: Cause,
    /// The reason in words.
    pub reason: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        let verb = if self.cause == Cause::Failed { "failed" } else { "was cut short" };
        write!(f, "{}{place} {verb}: {}", self.command, self.reason)
    }
}
