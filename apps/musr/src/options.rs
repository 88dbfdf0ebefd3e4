//! The choices that are not in the `.msr` file, and what a running fit tells its caller.

use std::time::Duration;

/// Which of musrfit's two sets of physical constants to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constants {
    /// Those of releases since January 2022.
    #[default]
    Since2022,
    /// Those of earlier releases.
    Before2022,
}

impl Constants {
    /// The muon's lifetime, in µs.
    pub fn lifetime(self) -> f64 {
        match self {
            Constants::Since2022 => 2.1969811,
            Constants::Before2022 => 2.197019,
        }
    }

    /// The muon's gyromagnetic ratio over 2π, in MHz/G: `gamma_mu` in FUNCTIONS.
    pub fn gamma(self) -> f64 {
        match self {
            Constants::Since2022 => 0.01355388094,
            Constants::Before2022 => 0.0135538817,
        }
    }
}

/// How a file is fitted. The default gives musrfit's results.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The muon's lifetime and gyromagnetic ratio.
    pub constants: Constants,
    /// Mends every defect that [`Report::defects`](crate::Report::defects) can list.
    pub corrected: bool,
    /// Takes the title from the first data file, if that has one (musrfit's `-t`).
    pub title_from_data: bool,
    /// Starts each free N0 from an estimate, and scales its free background alike (`-e`).
    pub estimate_n0: bool,
    /// Writes the expected statistic, and a line for each RUN block, in STATISTIC (`-p`).
    pub block_statistics: bool,
    /// How long each run of the commands may take.
    pub timeout: Option<Duration>,
}

/// How far a fit has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The command that is running, such as `MINOS`.
    pub command: &'static str,
    /// How many parameters it has finished, if it takes them in turn.
    pub done: usize,
    /// How many it takes in turn, or else 1.
    pub of: usize,
    /// The evaluations of the objective so far.
    pub evaluations: u64,
    /// The lowest value so far, over the present fit range.
    pub value: f64,
}
