//! Errors mean what they say, and a global fit scales.

use crate::support::*;
use isofold_musr::{Options, Setup, Simulation};
use std::fmt::Write;

const SMALL: &str = "Few counts
FITPARAMETER
1 asymmetry 0.25 0.01
2 rate      0.5  0.05
3 N0        20   1
THEORY
asymmetry 1
simplExpo 2
RUN absent PIM3 PSI PSI-BIN
fittype 0
norm 3
backgr.fix 0
forward 1
fit 0 10
packing 20
COMMANDS
";

/// The mean and the width of the pulls of all parameters, over seeded fits.
fn pulls(text: &str, commands: &str, options: &Options) -> (f64, f64) {
    let (setup, mut pulls) = (setup(text, commands), Vec::new());
    for seed in 0..250 {
        let mut fit =
            Simulation::new(&setup, &cpu(), options, &recipe(seed)).unwrap().fit(&cpu(), options).unwrap();
        let (truth, report) = (fit.values().to_vec(), fit.migrad().unwrap());
        assert!(report.converged, "seed {seed}");
        pulls.extend(
            report
                .parameters
                .iter()
                .zip(truth)
                .filter_map(|(found, truth)| Some((found.value - truth) / found.error?)),
        );
    }
    let mean = pulls.iter().sum::<f64>() / pulls.len() as f64;
    (mean, (pulls.iter().map(|pull| (pull - mean) * (pull - mean)).sum::<f64>() / pulls.len() as f64).sqrt())
}

#[test]
fn likelihood_pulls_have_width_one_only_when_corrected() {
    let text = SMALL.replace("N0        20", "N0 400");
    let (mean, width) = pulls(&text, "MAX_LIKELIHOOD", &corrected());
    assert!(mean.abs() < 0.15 && (width - 1.0).abs() < 0.1, "{mean} ± {width}");
    assert_close(pulls(&text, "MAX_LIKELIHOOD", &Options::default()).1, width * 2f64.sqrt(), 0.01);
}

#[test]
fn asymmetry_pulls_have_width_one() {
    let text = ASYMMETRY.replace("background 10 90 10 90", "backgr.fix 20 25");
    let (mean, width) = pulls(&text, "", &corrected());
    assert!(mean.abs() < 0.15 && (width - 1.0).abs() < 0.1, "{mean} ± {width}");
}

#[test]
fn a_global_fit_of_300_runs_recovers_901_parameters() {
    let (mut parameters, mut runs) = (String::from("1 asymmetry 0.24 0.01\n"), String::new());
    for run in 0..300 {
        let (rate, [first, second, third]) =
            (0.2 + f64::from(run) / 300.0, [2, 3, 4].map(|own| own + 3 * run));
        writeln!(
            parameters,
            "{first} rate_{run} {rate} 0.02\n{second} N0_{run} 3000 10\n{third} bkg_{run} 10 0.3"
        )
        .unwrap();
        writeln!(
            runs,
            "RUN absent_{run} PIM3 PSI PSI-BIN\nmap {first}\nnorm {second}\nbackgr.fit {third}\nforward 1"
        )
        .unwrap();
    }
    let shared = "THEORY\nasymmetry 1\nstatGssKt map1\nGLOBAL\nfittype 0\nt0 20\nfit 0 10\npacking 25";
    let text = format!(
        "Many runs\nFITPARAMETER\n{parameters}{shared}\n{runs}COMMANDS\nMAX_LIKELIHOOD\nMINIMIZE\nHESSE\n"
    );
    let setup = Setup::parse(text, "absent.msr").unwrap();
    let mut fit =
        Simulation::new(&setup, &cpu(), &corrected(), &recipe(3)).unwrap().fit(&cpu(), &corrected()).unwrap();
    let truth = fit.values().to_vec();
    displace(&mut fit, 2.0);
    let report = fit.run().unwrap();
    assert_recovers(&report, &truth);
    // Blocks that share nothing are varied together, so the evaluations do not grow with the runs.
    assert!(
        report.evaluations < 60 && report.covariance.unwrap().free().len() == 901,
        "{}",
        report.evaluations
    );
}
