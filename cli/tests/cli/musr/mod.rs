//! `musr`, on a precession whose counts are computed here, with no noise but rounding.

mod data;
mod fitting;
mod plots;
mod safety;
mod series;

use crate::{Folder, Outcome};
use isofold::Real;
use serde_json::Value;
use std::f64::consts::TAU;

const BINS: usize = 2000;
const T0: usize = 50;
const BIN_US: f64 = 0.004;

/// Its fit range holds 2 x 1,750 bins.
const MSR: &str = "\
A precession
###############################################################
FITPARAMETER
#      No. Name  Value  Step
        1 Asym   0.2    0.01
        2 Rate   0.5    0.1
        3 Freq   1.48   0.01
        4 Left   0      0
        5 Right  180    0
        6 N0     2400   10
        7 Bkg    20     1

THEORY
asymmetry   1
simplExpo   2
TFieldCos   map1  3

GLOBAL
fittype   0
fit       0.002   7.002
packing   1
data      50  1999
t0        50

RUN run_0007 MUE4 PSI WKM
norm        6
backgr.fit  7
map         4
forward     1

RUN run_0007 MUE4 PSI WKM
norm        6
backgr.fit  7
map         5
forward     2

COMMANDS
MINIMIZE
MINOS
SAVE
";

/// The counts of the left (1) or the right (-1) detector: 2,500 and 25 for each ns.
fn counts(sign: f64, rate: f64) -> Vec<f64> {
    let count = |bin: usize| {
        let t = (bin as f64 - T0 as f64) * BIN_US;
        let asymmetry = sign * 0.25 * Real::exp(-rate * t) * Real::cos(TAU * 1.5 * t);
        if bin < T0 { 100.0 } else { (1e4 * Real::exp(-t / 2.1969811) * (1.0 + asymmetry) + 100.0).round() }
    };
    (0..BINS).map(count).collect()
}

fn wkm(title: &str, temperature: f64, rate: f64) -> String {
    let histogram = |sign| counts(sign, rate).iter().map(|count| format!("{count}\n")).collect::<String>();
    format!(
        "Title: {title}\nTemp: {temperature}\nField: 110\nGroups: 2\nChannels: {BINS}\nResolution: {BIN_US}\n\n{}\n{}",
        histogram(1.0),
        histogram(-1.0)
    )
}

/// A folder with `run.msr`, changed as `edit` does, and its data.
fn edited(edit: impl FnOnce(&str) -> String) -> Folder {
    let folder = Folder::new();
    std::fs::remove_file(folder.path("table.csv")).unwrap();
    folder.write("run.msr", edit(MSR));
    folder.write("run_0007.nemu", wkm("Copper", 10.0, 0.4));
    folder
}

fn experiment() -> Folder {
    edited(str::to_owned)
}

fn with_commands(commands: &str) -> Folder {
    edited(|msr| msr.replace("MINIMIZE\nMINOS\nSAVE", commands))
}

impl Folder {
    /// Runs `isofold musr` with these words, none of which has a space.
    fn musr(&self, words: &str) -> Outcome {
        self.run(&Vec::from_iter(["musr"].into_iter().chain(words.split(' '))))
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn assert_near(got: f64, want: f64, share: f64) {
    assert!((got - want).abs() <= share * want.abs(), "{got} is not {want}");
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
