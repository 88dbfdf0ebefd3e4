//! The flags that several subcommands share go in; the library's options come out.

use isofold_musr::{Constants, Options};
use std::num::NonZero;
use std::time::Duration;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Era {
    /// As musrfit has them since January 2022
    #[value(name = "2022")]
    Since2022,
    /// As it had them before
    #[value(name = "pre-2022")]
    Before2022,
}

/// What decides the model and the objective.
#[derive(clap::Args)]
pub struct Physics {
    /// The muon's lifetime and gyromagnetic ratio
    #[arg(long, value_enum, default_value = "2022")]
    constants: Era,
    /// Mend musrfit's defects, such as likelihood errors that are too small by a factor of 1.41
    #[arg(long)]
    corrected: bool,
}

impl Physics {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.corrected = self.corrected;
        options.constants = match self.constants {
            Era::Since2022 => Constants::Since2022,
            Era::Before2022 => Constants::Before2022,
        };
        options
    }
}

/// The options of a fit, in musrfit's spellings.
#[derive(clap::Args)]
pub struct Fitting {
    #[command(flatten)]
    physics: Physics,
    /// Keep the output of SAVE as NAME-mn2.output, in place of MINUIT2.OUTPUT
    #[arg(short = 'k', long)]
    pub keep_mn2_output: bool,
    /// Take the title from the first run's data file
    #[arg(short = 't', long)]
    title_from_data_file: bool,
    /// Estimate N0 before fitting single histograms
    #[arg(short = 'e', long = "estimateN0", alias = "estimate-n0")]
    estimate_n0: bool,
    /// Give the objective of each RUN block, here and in the STATISTIC block
    #[arg(short = 'p', long)]
    pub per_run_block_chisq: bool,
    /// The same as --threads
    #[arg(short = 'u', long, value_name = "N", value_parser = crate::numbers::some)]
    pub use_no_of_threads: Option<NonZero<usize>>,
    /// Give up a fit after this many seconds; 0 or less means never
    #[arg(long, value_name = "SECONDS", default_value_t = 3600.0, value_parser = finite)]
    #[arg(allow_negative_numbers = true)]
    timeout: f64,
}

impl Fitting {
    pub fn options(&self) -> Options {
        let mut options = self.physics.options();
        options.title_from_data = self.title_from_data_file;
        options.estimate_n0 = self.estimate_n0;
        options.block_statistics = self.per_run_block_chisq;
        options.timeout = Duration::try_from_secs_f64(self.timeout).ok().filter(|_| self.timeout > 0.0);
        options
    }
}

pub fn finite(text: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite()).ok_or("a finite number is needed".into())
}
