//! Each fit type and each way of naming data, on simulated files.

use crate::support::*;
use isofold::Real;
use isofold_musr::{Constants, Fit, Options, Setup, View};
use std::f64::consts::TAU;
use std::fs;

fn recovers(text: &str, commands: &str, options: &Options) {
    let mut fit = simulated(text, commands, options);
    let truth = fit.values().to_vec();
    displace(&mut fit, 3.0);
    assert_recovers(&fit.run().unwrap(), &truth);
}

/// The second block's background is given by `line`, in place of a parameter.
fn with_background(line: &str) -> String {
    HISTOGRAMS.replace("backgr.fit 9", line).replace("bkg_r     9      0.5", "bkg_r 9 0")
}

#[test]
fn every_fit_type_recovers_its_parameters() {
    for text in [HISTOGRAMS, ASYMMETRY, MU_MINUS, LINE, &LINE.replace("packing 1", "packing 3")] {
        recovers(text, "MINIMIZE", &corrected());
    }
    for text in [HISTOGRAMS, MU_MINUS] {
        recovers(text, "MAX_LIKELIHOOD\nMINIMIZE", &corrected());
    }
    recovers(HISTOGRAMS, "SCALE_N0_BKG FALSE\nMINIMIZE", &Options::default());
}

#[test]
fn a_histogram_is_the_decay_times_the_theory_plus_the_background() {
    for constants in [Constants::Since2022, Constants::Before2022] {
        let mut fit = simulated(HISTOGRAMS, "", &options(|options| options.constants = constants));
        let (report, curves) = (fit.evaluate().unwrap(), fit.curves(&View::default()).unwrap());
        let own = [(20.0, 900.0, 12.0), (200.0, 800.0, 9.0)];
        for ((curve, share), (phase, norm, background)) in curves.iter().zip(&report.blocks).zip(own) {
            let model = |t: f64| {
                let wave = Real::cos(TAU * (phase / 360.0 + 100.0 * constants.gamma() * t));
                norm * Real::exp(-t / constants.lifetime()) * (1.0 + 0.24 * Real::exp(-0.3 * t) * wave)
                    + background
            };
            let sum = |term: fn(f64, f64) -> f64| {
                curve.x.iter().zip(&curve.y).map(|(&t, &y)| 20.0 * term(y, model(t))).sum()
            };
            assert_close(share.value, sum(|y, m| (y - m) * (y - m) / y), 1e-11);
            assert_close(share.expected.unwrap(), sum(|y, m| (y - m) * (y - m) / m), 1e-11);
            assert_eq!((share.points, share.ndf), (345, 339));
        }
        assert_eq!((report.points, report.ndf, report.value), (690, 681, fit.value().unwrap()));
        assert!(!report.converged && report.failure.is_none() && report.evaluations == 0);
    }
}

#[test]
fn the_expected_likelihood_is_its_logarithmic_part() {
    let mut fit = simulated(MU_MINUS, "MAX_LIKELIHOOD", &Options::default());
    let curve = fit.curve(0, &View::default()).unwrap();
    let sum = curve.y.iter().zip(&curve.model).map(|(&y, &m)| 2.0 * y * Real::log(y / m)).sum();
    assert_close(fit.evaluate().unwrap().expected.unwrap(), sum, 1e-8);
}

#[test]
fn an_asymmetry_is_seen_through_alpha_and_beta() {
    let curve = simulated(ASYMMETRY, "", &corrected()).curve(0, &View::default()).unwrap();
    for (&t, &model) in curve.x.iter().zip(&curve.model) {
        let square = 0.16 * t * t;
        let p = 0.22 * (1.0 + 2.0 * (1.0 - square) * Real::exp(-square / 2.0)) / 3.0;
        let (forward, backward) = (1.0 + p, 1.2 * (1.0 - 0.95 * p));
        assert!((model - (forward - backward) / (forward + backward)).abs() < 1e-14, "at {t}");
    }
}

#[test]
fn added_runs_and_groups_with_their_own_time_zeros_are_fitted_from_files() {
    let added = "forward 2-4\nt0 100 90 104\nADDRUN absent_0415 PIM3 PSI PSI-BIN\naddt0 95 99 120\n";
    let (folder, path) = written(&HISTOGRAMS.replace("forward 2\n", added), "MINIMIZE");
    let mut fit = Fit::open(path, &cpu(), &Options::default()).unwrap();
    let files: Vec<_> = fit.data_files().iter().map(|file| file.canonicalize().unwrap()).collect();
    assert_eq!(
        files,
        ["fit-1.nemu", "fit-2.nemu"].map(|name| folder.path().join(name).canonicalize().unwrap())
    );
    let truth = fit.values().to_vec();
    assert_recovers(&fit.run().unwrap(), &truth);
}

#[test]
fn fixed_and_estimated_backgrounds_and_a_fitted_lifetime_work() {
    for options in [Options::default(), corrected()] {
        recovers(&with_background("backgr.fix 9"), "MINIMIZE", &options);
        recovers(&with_background("background 10 90"), "MINIMIZE", &options);
    }
    let text =
        HISTOGRAMS.replace("THEORY", "10 tau 1.9 0.01\nTHEORY").replace("norm 8", "norm 8\nlifetime 10");
    recovers(&text, "MINIMIZE", &corrected());
    recovers(&ASYMMETRY.replace("background 10 90 10 90", "backgr.fix 30 45"), "MINIMIZE", &corrected());
}

#[test]
fn fit_types_share_parameters_in_one_file() {
    let asymmetry = "RUN absent_0413 M20 TRIUMF MUD\nfittype 2\nmap 4\nalpha 10\nforward 1\nbackward 2\nt0 100 100\n\
                     data 110 2100 110 2100\nbackground 10 90 10 90\nRUN absent_0412 PIM3 PSI PSI-BIN\nmap 7";
    let text = HISTOGRAMS.replace("THEORY", "10 alpha 0.9 0.01\nTHEORY");
    let text = text.replace("RUN absent_0412 PIM3 PSI PSI-BIN\nmap 7", asymmetry);
    recovers(&text, "MINIMIZE", &corrected());
    let report = fitted(&text, "MAX_LIKELIHOOD");
    assert_eq!((report.objective.name(), report.expected), ("chisq", None));
    assert_eq!(
        report.blocks.iter().map(|block| block.expected.is_some()).collect::<Vec<_>>(),
        [true, false, true]
    );
}

#[test]
fn a_tabulated_theory_is_fitted() {
    let text = ASYMMETRY
        .replace("statGssKt 3", "dynGssKTLF 5 3 6")
        .replace("THEORY", "5 larmor 0.1 0\n6 hop 0.3 0.02\nTHEORY");
    recovers(&text, "MINIMIZE\nMINOS", &corrected());
}

#[test]
fn a_likelihood_fit_starts_from_a_model_that_is_negative() {
    let mut fit = simulated(MU_MINUS, "MAX_LIKELIHOOD\nMINIMIZE", &corrected());
    let truth = fit.values().to_vec();
    fit.set_values(&[&truth[..6], &[-3.0]].concat()).unwrap();
    assert!(fit.value().unwrap().is_finite());
    assert_recovers(&fit.run().unwrap(), &truth);
}

#[test]
fn defects_are_listed_only_where_they_touch_the_fit() {
    let defects =
        |text: &str, commands, options: Options| simulated(text, commands, &options).run().unwrap().defects;
    assert_eq!(defects(HISTOGRAMS, "MINIMIZE", Options::default()), [""; 0]);
    let (twice, likelihood) = (with_background("backgr.fix 9"), "MAX_LIKELIHOOD\nMINIMIZE");
    let listed = defects(&twice, likelihood, Options::default());
    assert!(listed.len() == 2 && listed[0].contains("twice") && listed[1].contains("√2"), "{listed:?}");
    assert_eq!(defects(&twice, likelihood, corrected()), [""; 0]);
}

#[test]
fn n0_is_estimated_and_the_title_taken_on_request() {
    let (_folder, path) = written(HISTOGRAMS, "MINIMIZE");
    let text = fs::read_to_string(&path).unwrap().replace("900", "90").replace("bkg_l     12", "bkg_l 1.2");
    let setup = Setup::parse(text.replace("Simulated by isofold: Two", "No"), &path).unwrap();
    let asked = options(|options| (options.estimate_n0, options.title_from_data) = (true, true));
    let mut fit = Fit::new(&setup, &cpu(), &asked).unwrap();
    assert_close(fit.values()[4], 900.0, 0.1);
    assert_close(fit.values()[5] / fit.values()[4], 12.0 / 900.0, 1e-12);
    let report = fit.run().unwrap();
    assert!(
        report.converged
            && fit.result_text(&report).unwrap().starts_with(b"Simulated by isofold: Two detectors\n")
    );
    assert_eq!(
        Fit::new(&setup, &cpu(), &Options::default()).unwrap().evaluate().unwrap().title,
        "No detectors"
    );
}

#[test]
fn missing_data_and_bad_values_are_refused_in_words() {
    let missing = || Fit::new(&setup(HISTOGRAMS, ""), &cpu(), &Options::default());
    assert_refused(missing(), "absent.msr, line 25");
    assert_refused(missing(), "absent_0412.bin");
    let mut fit = simulated(LINE, "", &Options::default());
    assert_refused(fit.set_values(&[1.0]), "3 parameters, not 1");
    assert_refused(fit.set_values(&[0.0, 1.0, f64::NAN]), "slope cannot be NaN");
}
