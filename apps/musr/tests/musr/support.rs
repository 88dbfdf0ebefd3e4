//! Small `.msr` files, and their simulated data.

use isofold::Device;
use isofold_musr::{Fit, Options, Recipe, Report, Setup, Simulation};
use std::path::PathBuf;
use tempfile::TempDir;

/// Two detectors in a transverse field. COMMANDS is empty, and comes last.
pub const HISTOGRAMS: &str = "Two detectors
FITPARAMETER
# no name   value  step
1 asymmetry 0.24   0.01  none 0 0.33
2 rate      0.3    0.02  none 0 none
3 field     100    0.1
4 phase_l   20     1
5 N0_l      900    1
6 bkg_l     12     0.5
7 phase_r   200    1
8 N0_r      800    1
9 bkg_r     9      0.5
THEORY
asymmetry 1
simplExpo 2
TFieldCos map1 fun1
FUNCTIONS
fun1 = gamma_mu * par3
GLOBAL
fittype 0
t0      100
data    110 2100
fit     0.1 7
packing 5
RUN absent_0412 PIM3 PSI PSI-BIN
map 4
norm 5
backgr.fit 6
forward 1
RUN absent_0412 PIM3 PSI PSI-BIN
map 7
norm 8
backgr.fit 9
forward 2
COMMANDS
";

/// An asymmetry in zero field, between two groups.
pub const ASYMMETRY: &str = "Zero field
FITPARAMETER
1 alpha     1.2   0.01
2 asymmetry 0.22  0.01
3 width     0.4   0.01
4 beta      0.95  0
THEORY
asymmetry 2
statGssKt 3
RUN absent_0413 M20 TRIUMF MUD
fittype 2
alpha 1
beta 4
forward 1 3
backward 2 4
t0 100 103 96 101
background 10 90 10 90
data 110 2100 113 2103
fit 0.1 7
packing 10
COMMANDS
";

pub const MU_MINUS: &str = "Negative muons
FITPARAMETER
1 N0        5000  10
2 lifetime  0.76  0.01
3 asymmetry 0.05  0.01
4 rate      0.2   0.05
5 phase     30    2
6 frequency 2.7   0.01
7 bkg       40    1
THEORY
muMinusExpTF 1 2 3 4 5 6
+
const 7
RUN absent_0414 PIE3 PSI MUSR-ROOT
fittype 4
forward 1
fit 0.05 6
packing 2
COMMANDS
";

/// A straight line, whose errors and contours are known exactly.
pub const LINE: &str = "A line
FITPARAMETER
1 origin 0    0
2 offset 1.5  0.1
3 slope  -0.2 0.1
THEORY
polynom 1 2 3
RUN absent_line lab home ASCII
fittype 8
fit 0 10
packing 1
COMMANDS
";

pub fn cpu() -> Device {
    Device::open("cpu").unwrap().with_threads(1)
}

pub fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

pub fn corrected() -> Options {
    options(|options| options.corrected = true)
}

/// With bins of 4 ns.
pub fn recipe(seed: u64) -> Recipe {
    let mut recipe = Recipe::default();
    (recipe.seed, recipe.bin_ns) = (seed, Some(4.0));
    recipe
}

pub fn setup(text: &str, commands: &str) -> Setup {
    Setup::parse(format!("{text}{commands}\n"), "absent.msr").unwrap()
}

pub fn simulation(text: &str, commands: &str, options: &Options) -> Simulation {
    Simulation::new(&setup(text, commands), &cpu(), options, &recipe(1)).unwrap()
}

pub fn simulated(text: &str, commands: &str, options: &Options) -> Fit {
    simulation(text, commands, options).fit(&cpu(), options).unwrap()
}

/// The report of these commands, with the default options.
pub fn fitted(text: &str, commands: &str) -> Report {
    simulated(text, commands, &Options::default()).run().unwrap()
}

/// A folder with `fit.msr` and its data.
pub fn written(text: &str, commands: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = simulation(text, commands, &Options::default())
        .write(folder.path().join("fit.msr"))
        .unwrap()
        .remove(0);
    (folder, path)
}

/// Moves each free parameter by so many of its steps, up and down in turn.
pub fn displace(fit: &mut Fit, steps: f64) {
    let signs = [1.0, -1.0].into_iter().cycle();
    let moved = fit
        .values()
        .iter()
        .zip(fit.steps())
        .zip(signs)
        .map(|((value, step), sign)| value + sign * steps * step);
    fit.set_values(&moved.collect::<Vec<_>>()).unwrap();
}

/// The fit has converged within 4 errors of the truth.
pub fn assert_near(report: &Report, truth: &[f64]) {
    assert!(report.converged && report.failure.is_none(), "{:?}", report.failure);
    for (found, truth) in report.parameters.iter().zip(truth) {
        assert!((found.value - truth).abs() <= 4.0 * found.error.unwrap_or(0.0), "{found:?}, not {truth}");
    }
}

/// The same, with a statistic that fits its NDF.
pub fn assert_recovers(report: &Report, truth: &[f64]) {
    assert_near(report, truth);
    let ndf = report.ndf as f64;
    assert!((report.value - ndf).abs() < 4.0 * (2.0 * ndf).sqrt(), "{} for {ndf}", report.value);
}

#[track_caller]
pub fn assert_close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance * want.abs(), "{got} is not within {tolerance} of {want}");
}

#[track_caller]
pub fn assert_refused<T>(result: isofold_musr::Result<T>, words: &str) {
    let message = result.err().expect("a refusal").to_string();
    assert!(message.contains(words), "{message}");
}
