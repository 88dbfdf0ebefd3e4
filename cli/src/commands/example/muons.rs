//! Invented muon experiments: each gives a `.msr` file with rough starting values, and counts drawn from the truth.

use crate::failure::Result;
use isofold::Device;
use isofold_musr::{Options, Recipe, Setup, Simulation};
use std::path::Path;

const RULE: &str = "###############################################################";
/// The bin of time zero in every histogram.
const T0: usize = 200;

pub struct Experiment {
    title: &'static str,
    /// The data file, without `.nemu`.
    run: String,
    /// Each is a name, its true value, a starting value and a step.
    parameters: Vec<(String, f64, f64, f64)>,
    theory: &'static str,
    /// The lines of GLOBAL, and of each RUN block, that the grid does not decide.
    global: &'static str,
    blocks: Vec<String>,
    commands: &'static str,
    plot: String,
    bins: usize,
    bin_ns: f64,
    temperature: f64,
    field: f64,
}

fn named(parameters: &[(&str, f64, f64, f64)]) -> Vec<(String, f64, f64, f64)> {
    parameters.iter().map(|&(name, truth, start, step)| (name.into(), truth, start, step)).collect()
}

impl Experiment {
    /// The file that a user would start from.
    pub fn msr(&self) -> String {
        self.text(false)
    }

    /// Writes the data file, whose name ends in `.nemu`.
    pub fn write_counts(&self, path: &Path, device: &Device) -> Result<()> {
        let mut recipe = Recipe::default();
        recipe.seed = self.run.bytes().map(u64::from).sum();
        (recipe.bins, recipe.bin_ns, recipe.t0) = (Some(self.bins), Some(self.bin_ns), Some(T0 as f64));
        (recipe.temperature, recipe.field) = (Some(self.temperature), Some(self.field));
        let truth = Setup::parse(self.text(true), path)?;
        Ok(Simulation::new(&truth, device, &Options::default(), &recipe)?.write_data(path)?)
    }

    fn text(&self, is_true: bool) -> String {
        let Experiment { title, run, theory, global, commands, plot, .. } = self;
        // A simulation would take its header from any file that it found under the run's own name.
        let run = if is_true { "no-such-run" } else { run };
        let line = |(at, (name, truth, start, step)): (usize, &(String, f64, f64, f64))| {
            format!("{:>9} {name:<11} {:<9} {step:<11} none\n", at + 1, if is_true { truth } else { start })
        };
        let parameters: String = self.parameters.iter().enumerate().map(line).collect();
        let block =
            |lines| format!("RUN {run} MUE4 PSI WKM   (name beamline institute data-file-format)\n{lines}\n");
        let blocks = [
            format!(
                "FITPARAMETER\n#      No. Name       Value     Step        Pos_Error   Boundaries\n{parameters}"
            ),
            format!("THEORY\n{theory}\n"),
            format!("GLOBAL\n{global}\n"),
            self.blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
            format!("COMMANDS\n{commands}\n"),
            format!("PLOT {plot}\n"),
        ];
        let remark = if is_true { "" } else { " (simulated)" };
        format!("{title}{remark}\n{}", blocks.map(|block| format!("{RULE}\n{block}")).join("\n"))
    }

    /// Adds a ring of detectors, each with its own asymmetry, phase, N0 and background, and perhaps a fraction.
    fn with_ring(mut self, detectors: usize, norm: f64, has_fraction: bool) -> Experiment {
        for detector in 1..=detectors {
            let (first, wobble) = (self.parameters.len() + 1, (detector * 7 % 5) as f64);
            let angle = (360 * (detector - 1) / detectors) as f64;
            let own = [
                ("N0", norm * (96.0 + 2.0 * wobble) / 100.0, norm, norm / 100.0),
                ("Asym", (230.0 + 5.0 * wobble) / 1000.0, 0.2, 0.01),
                ("Phase", angle + 4.0 + wobble, angle, 1.0),
                ("Bkg", norm * (8.0 + wobble) / 1000.0, norm / 100.0, norm / 1000.0),
                ("Frac", 0.7, 0.6, 0.01),
            ];
            let own = named(&own[..4 + usize::from(has_fraction)]).into_iter();
            self.parameters.extend(
                own.map(|(name, truth, start, step)| (format!("{name}_{detector}"), truth, start, step)),
            );
            let fraction = if has_fraction { format!("   {}", first + 4) } else { String::new() };
            self.blocks.push(format!(
                "norm            {first}\nbackgr.fit      {}\nmap             {}   {}{fraction}\nforward         {detector}\n\
                 data            {}     {}\nt0              {T0}.0",
                first + 3,
                first + 1,
                first + 2,
                T0 + 10,
                self.bins - 1,
            ));
        }
        let runs: Vec<String> = (1..=detectors).map(|run| run.to_string()).collect();
        Experiment {
            plot: format!("0   (single histo plot)\nlifetimecorrection\nruns     {}", runs.join("   ")),
            ..self
        }
    }
}

/// A magnet in zero field, seen by one pair of detectors.
pub fn zero_field() -> Experiment {
    Experiment {
        title: "An antiferromagnet in zero field",
        run: "magnet_0042".into(),
        parameters: named(&[
            ("Alpha", 1.06, 1.06, 0.0),
            ("Asym", 0.24, 0.2, 0.01),
            ("Fraction", 0.66, 0.6, 0.01),
            ("Phase", 0.0, 0.0, 0.0),
            ("Frequency", 2.35, 2.3, 0.05),
            ("Rate_T", 0.9, 1.0, 0.1),
            ("Rate_L", 0.08, 0.1, 0.01),
        ]),
        theory: "asymmetry      2\ninternFld      3     4     5     6     7   (fraction phase frequency Trate Lrate)",
        global: "fittype         2         (asymmetry fit)\nfit             0       7\npacking         25",
        blocks: vec![format!(
            "alpha           1\nforward         1\nbackward        2\nbackground      20      180     20      180\n\
             data            205     8191    205     8191\nt0              {T0}.0   {T0}.0"
        )],
        commands: "MINIMIZE\nMINOS\nCONTOURS 3 7\nSAVE",
        plot: "2   (asymmetry plot)\nruns     1".into(),
        bins: 8192,
        bin_ns: 1.25,
        temperature: 5.0,
        field: 0.0,
    }
}

/// DKS's Gaussian relaxation in a transverse field, by chi-square.
pub fn gauss() -> Experiment {
    gaussian("Gaussian relaxation, by chi-square", "gauss", 200.3, 0.35).with_ring(8, 2000.0, false)
}

/// The same by likelihood, with few counts.
pub fn gauss_likelihood() -> Experiment {
    let commands = "MAX_LIKELIHOOD\nSCALE_N0_BKG FALSE\nMINIMIZE\nHESSE";
    let experiment = gaussian("Gaussian relaxation, by likelihood", "sparse", 200.3, 0.35);
    Experiment { commands, ..experiment }.with_ring(8, 50.0, false)
}

fn gaussian(title: &'static str, run: &str, field: f64, sigma: f64) -> Experiment {
    Experiment {
        title,
        run: run.into(),
        parameters: named(&[("Field", field, 200.0, 0.1), ("Sigma", sigma, 0.3, 0.01)]),
        theory: "asymmetry   map1\nsimpleGss      2          (rate)\nTFieldCos   map2  fun1    (phase frequency)\n\n\
                 FUNCTIONS\nfun1 = par1 * gamma_mu",
        global: "fittype         0         (single histogram fit)\nfit             0       8\npacking         1",
        blocks: Vec::new(),
        commands: "SCALE_N0_BKG FALSE\nMINIMIZE\nHESSE",
        plot: String::new(),
        bins: 8192,
        bin_ns: 1.25,
        temperature: 20.0,
        field: 200.0,
    }
}

/// DKS's two Lorentzian lines, near 950 MHz in a million bins.
pub fn double_lorentz() -> Experiment {
    let experiment = Experiment {
        title: "Two Lorentzian lines in 7 T, by likelihood",
        run: "highfield".into(),
        parameters: named(&[
            ("Field_1", 70_012.0, 70_010.0, 1.0),
            ("Rate_1", 0.3, 0.4, 0.01),
            ("Field_2", 70_047.0, 70_050.0, 1.0),
            ("Rate_2", 0.6, 0.5, 0.01),
        ]),
        theory: "asymmetry   fun1\nsimplExpo      2          (rate)\nTFieldCos   map2  fun2    (phase frequency)\n+\n\
                 asymmetry   fun3\nsimplExpo      4          (rate)\nTFieldCos   map2  fun4    (phase frequency)\n\n\
                 FUNCTIONS\nfun1 = map1 * map3\nfun2 = par1 * gamma_mu\nfun3 = map1 * (1 - map3)\nfun4 = par3 * gamma_mu",
        global: "fittype         0         (single histogram fit)\nfit             0       7.9\npacking         1",
        blocks: Vec::new(),
        commands: "MAX_LIKELIHOOD\nSCALE_N0_BKG FALSE\nMINIMIZE\nHESSE",
        plot: String::new(),
        bins: 65_536,
        bin_ns: 0.125,
        temperature: 50.0,
        field: 70_000.0,
    };
    experiment.with_ring(16, 120.0, true)
}

/// The vortex lattice of a superconductor, whose runs from 101 on warm it through its transition at 30 K.
pub fn superconductor(run: u32) -> Experiment {
    let temperature = f64::from(run - 101) * 4.0 + 2.0;
    let reduced = temperature * temperature / 900.0;
    let density = (1.0 - reduced * reduced).max(0.0);
    let (field, sigma) = (200.0 - 2.5 * density, (0.01 + 0.36 * density * density).sqrt());
    let experiment = gaussian("A superconductor in 200 G", &format!("vortex_{run:04}"), field, sigma);
    let global =
        "fittype         0         (single histogram fit)\nfit             0       8\npacking         20";
    Experiment { temperature, global, commands: "MINIMIZE\nHESSE", ..experiment }.with_ring(2, 400.0, false)
}
