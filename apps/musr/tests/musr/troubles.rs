//! Starts and models that have no ordinary minimum: what is said, and what is written.

use crate::support::*;
use isofold_musr::{Fit, Options, Report, Setup};
use std::fs;

/// The report of a changed file on the data of the unchanged one, the result's text, and the objective of that.
fn changed(text: &str, commands: &str, changes: &[(&str, &str)], options: &Options) -> (Report, String, f64) {
    let (_folder, path) = written(text, commands);
    let text = changes.iter().fold(fs::read_to_string(&path).unwrap(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    let open = |text: &[u8]| Fit::new(&Setup::parse(text, &path).unwrap(), &cpu(), options).unwrap();
    let mut fit = open(text.as_bytes());
    let report = fit.run().unwrap();
    let result = fit.result_text(&report).unwrap();
    let again = open(&result).value().unwrap();
    (report, String::from_utf8(result).unwrap(), again)
}

fn histograms(commands: &str, changes: &[(&str, &str)]) -> (Report, String, f64) {
    changed(HISTOGRAMS, commands, changes, &Options::default())
}

/// The value, step and positive error on a parameter's line.
fn words<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    let line = text.lines().find(|line| line.split_whitespace().nth(1) == Some(name)).unwrap();
    line.split_whitespace().skip(2).take(3).collect()
}

#[track_caller]
fn assert_fails(report: &Report, result: &str, words: &str) {
    let reason = &report.failure.as_ref().expect("a failure").reason;
    assert!(!report.converged && reason.contains(words) && result.contains("DID NOT CONVERGE"), "{reason}");
    assert!(report.parameters.iter().all(|parameter| parameter.error.is_none()));
}

#[test]
fn a_likelihood_is_found_from_starts_that_rule_out_the_counts() {
    let commands = "MAX_LIKELIHOOD\nMIGRAD\nHESSE";
    for options in [Options::default(), corrected()] {
        let best = changed(HISTOGRAMS, commands, &[], &options).0;
        for (norm, background) in [("-500", "12"), ("0", "0"), ("900", "-100"), ("-900", "-12")] {
            let (norm, background) = (format!("N0_l {norm}"), format!("bkg_l {background}"));
            let changes = [("N0_l      900", &*norm), ("bkg_l     12", &*background)];
            let report = changed(HISTOGRAMS, commands, &changes, &options).0;
            assert!(report.converged && report.notes == best.notes, "{changes:?}: {:?}", report.notes);
            assert!((report.value - best.value).abs() < 1e-3, "{changes:?}");
            for (found, best) in report.parameters.iter().zip(&best.parameters) {
                assert_close(found.error.unwrap(), best.error.unwrap(), 0.01);
            }
        }
    }
}

#[test]
fn counts_that_stay_ruled_out_are_told_and_when_corrected_leave_no_minimum() {
    let changes = [("N0_r      800    1", "N0_r -800 0"), ("bkg_r     9      0.5", "bkg_r 0 0")];
    let (commands, place) = ("MAX_LIKELIHOOD\nMINIMIZE", "345 of the 345 points of RUN block 2");
    let report = histograms(commands, &changes).0;
    assert!(report.converged && report.notes.iter().any(|note| note.contains(place)), "{:?}", report.notes);
    assert!(report.defects.iter().any(|defect| defect.contains("not positive")));

    let (report, result, _) = changed(HISTOGRAMS, commands, &changes, &corrected());
    assert_fails(&report, &result, &format!("{place}; check N0"));
    assert_eq!(words(&result, "rate"), ["0.3", "0.02", "none"]);
}

#[test]
fn what_is_not_finite_at_the_start_is_named() {
    for (change, cause) in [
        (("gamma_mu * par3", "gamma_mu * par3 / 0"), "in RUN block 1 (line 25), fun1 is inf"),
        (("gamma_mu * par3", "par3 / (map1 - par7)"), "in RUN block 2 (line 31), fun1 is inf"),
        (("0.3    0.02  none 0 none", "-500 0"), "simplExpo(-500) of line 15 is too large"),
    ] {
        let held = [change, ("phase_r   200    1", "phase_r 200 0")];
        for commands in ["MINIMIZE", "MAX_LIKELIHOOD\nMIGRAD", "HESSE"] {
            let (report, result, _) = histograms(commands, &held);
            assert_fails(&report, &result, cause);
        }
    }
}

#[test]
fn a_fit_needs_more_points_than_free_parameters() {
    for commands in ["MINIMIZE", "SIMPLEX", "HESSE"] {
        let (report, result, _) = histograms(commands, &[("packing 5", "packing 400")]);
        assert_fails(&report, &result, "more points (8) than free parameters (9)");
        assert_eq!(words(&result, "field"), ["100", "0.1"]);
    }
}

#[test]
fn undetermined_parameters_keep_their_digits_and_steps() {
    let changes = [("THEORY\n", "10 twin 0.1 0.0123\nTHEORY\nsimplExpo 10\n")];
    let (report, result, again) = histograms("MINIMIZE\nMINOS", &changes);
    assert!(report.converged && (again - report.value).abs() < 0.1, "{again} after {}", report.value);
    assert_eq!(report.notes, ["not determined by the data (no effect, or fully correlated): rate, twin"]);
    for (number, step) in [(1, "0.02"), (9, "0.0123")] {
        let found = &report.parameters[number];
        assert_eq!((found.error, found.minos), (None, None));
        assert_eq!(words(&result, &found.name), [&found.value.to_string(), step, "none"]);
    }
}

#[test]
fn an_absurd_error_is_neither_reported_nor_written() {
    let changes = [
        ("THEORY\n", "10 faint 0.1 0.01\nTHEORY\n"),
        ("* par3", "* par3\nfun2 = 1e-8 * par10"),
        ("map1 fun1", "map1 fun1\n+\nconst fun2"),
        ("N0_l      900    1", "N0_l 900 0"),
    ];
    let (report, result, _) = histograms("HESSE", &changes);
    assert!(
        report.notes.iter().any(|note| note.starts_with("barely") && note.ends_with(": faint")),
        "{:?}",
        report.notes
    );
    assert_eq!((report.parameters[9].error, words(&result, "faint")), (None, vec!["0.1", "0.01", "none"]));
}

#[test]
fn written_values_give_the_minimum_after_a_simplex_and_with_strong_correlations() {
    let coarse = [("0.3    0.02", "0.5 1"), ("100    0.1", "101 5")];
    for commands in ["SIMPLEX", "FIX rate\nMINIMIZE\nRELEASE rate\nSIMPLEX"] {
        let (report, _, again) = histograms(commands, &coarse);
        assert!(report.converged && (again - report.value).abs() < 0.1, "{commands}: {again}");
    }
    // Far from its origin, a line's offset and slope are almost fully correlated.
    let (report, _, again) = changed(LINE, "MINIMIZE", &[("origin 0 ", "origin 3000 ")], &corrected());
    assert!(report.covariance.unwrap().global(1) > 0.99999 && report.parameters[1].error.is_some());
    assert!((again - report.value).abs() < 0.1, "{again} after {}", report.value);
}

#[test]
fn on_a_limit_minos_gives_the_error_and_the_step() {
    let (report, result, _) =
        histograms("MINIMIZE\nMINOS", &[("0.3    0.02  none 0 ", "0.4 0.02 none 0.31 ")]);
    let (rate, words) = (&report.parameters[1], words(&result, "rate"));
    assert!(rate.at_limit && rate.minos == Some([0.0, rate.error.unwrap()]), "{rate:?}");
    assert_eq!(words[1], format!("-{}", words[2]));
}
