//! The `.msr` file and its points, as their callers see them.

mod asymmetries;
mod formulas;
mod histograms;
mod properties;
mod reading;
mod reference;
mod refusals;
mod tables;
mod writing;

use std::path::Path;
use std::sync::Arc;

use isofold_musr_formats::data::{Header, Run};
use isofold_musr_formats::msr::Msr;
use isofold_musr_formats::points::{Rules, Spectrum};
use isofold_musr_formats::{Error, Result};

/// A file with every block.
const SAMPLE: &str = "\
Silver at 5 K
FITPARAMETER
# no name value step error limits
  1 asy    0.25  0.01  none  0  0.33
  2 rate   0.5  -0.02  0.03  0  none   # from the last run
  3 field  100   1
  4 phase  10    5     none
  5 N0     900   10
  6 bkg    4     0.1
  7 alpha  1     0

THEORY
asymmetry  1
simplExpo  2           (rate)
TFieldCos  map1 fun1   (phase frequency)

FUNCTIONS
fun1 = par3 * gamma_mu

GLOBAL
fittype 0
packing 5

RUN data/ag_0042 PIM3 PSI PSI-BIN   (name beamline institute data-file-format)
norm        5
backgr.fit  6
map         4 0 0
forward     1 3-5
data        110 8000
t0          100.5
fit         0.1 8

RUN data/ag_0042 PIM3 PSI PSI-BIN
fittype     2
alpha       7
map         4
forward     1
backward    2
background  10 80 12 82

COMMANDS
MINIMIZE
MINOS
SAVE

FOURIER
units  Gauss
plot   POWER

PLOT 0   (single histo plot)
runs   1
range  0 8

STATISTIC --- 2020-01-02 03:04:05
  chisq = 12.0, NDF = 10, chisq/NDF = 1.200000
";

fn parse(bytes: impl AsRef<[u8]>) -> Result<Msr> {
    Msr::parse(bytes.as_ref(), Path::new("test.msr"))
}

/// The sample, with the first `old` replaced.
fn sample_with(old: &str, new: &str) -> String {
    assert!(SAMPLE.contains(old), "{old}");
    SAMPLE.replacen(old, new, 1)
}

/// A small file around one RUN block, whose first keyword is in line 7.
fn with_block(source: &str, keywords: &str) -> String {
    format!("t\nFITPARAMETER\n1 a 1 1\nTHEORY\nconst 1\nRUN {source}\n{keywords}\n")
}

/// The spectrum of a block whose runs have these histograms, in bins of `bin_ns`.
fn spectrum(keywords: &str, runs: &[&[&[u32]]], bin_ns: f64, corrected: bool) -> Result<Spectrum> {
    let msr = parse(with_block("r X NONE WKM", keywords))?;
    let runs: Vec<Arc<Run>> = runs.iter().map(|histograms| run(histograms, bin_ns)).collect();
    Spectrum::new(&msr, 0, &runs, Rules::new(&msr.settings, corrected))
}

fn run(histograms: &[&[u32]], bin_ns: f64) -> Arc<Run> {
    let counts = histograms.iter().map(|counts| counts.to_vec()).collect();
    Arc::new(Run::from_counts(Path::new("r"), Header::default(), bin_ns, counts))
}

#[track_caller]
fn assert_close(got: &[f64], wanted: &[f64]) {
    let is_close = |(got, wanted): (&f64, &f64)| (got - wanted).abs() <= 1e-13 * wanted.abs();
    assert!(got.len() == wanted.len() && got.iter().zip(wanted).all(is_close), "{got:?} is not {wanted:?}");
}

#[track_caller]
fn assert_says(error: &Error, line: usize, cause: &str) {
    assert!(
        error.line == Some(line) && error.cause.contains(cause),
        "wanted line {line}: {cause}\ngot {error}"
    );
}
