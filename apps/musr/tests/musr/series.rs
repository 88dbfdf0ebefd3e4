//! One template, many runs.

use crate::support::*;
use isofold_musr::{Fit, Options, Saving, Series, Setup, Simulation, Source, Start};
use std::fs;
use tempfile::TempDir;

/// Runs 98 to 101 at rising temperatures and rates, of which 100 is cut short, and the template `98_tf.msr`.
fn runs() -> (TempDir, Setup) {
    let folder = tempfile::tempdir().unwrap();
    for run in 98..102 {
        let (mut recipe, text) =
            (recipe(run), HISTOGRAMS.replace("rate      0.3", &format!("rate {}", rate(run))));
        (recipe.temperature, recipe.field) = (Some(run as f64 - 90.0), Some(100.0));
        let simulation =
            Simulation::new(&setup(&text, "MINIMIZE"), &cpu(), &Options::default(), &recipe).unwrap();
        simulation.write(folder.path().join(format!("gps21_{run:04}.msr"))).unwrap();
    }
    let broken = folder.path().join("gps21_0100.nemu");
    fs::write(&broken, &fs::read(&broken).unwrap()[..900]).unwrap();
    fs::rename(folder.path().join("gps21_0098.msr"), folder.path().join("098_tf.msr")).unwrap();
    let template = Setup::read(folder.path().join("098_tf.msr")).unwrap();
    (folder, template)
}

fn rate(run: u64) -> f64 {
    (run - 96) as f64 / 8.0
}

fn start_of(fit: &Fit) -> f64 {
    Fit::new(fit.setup(), &cpu(), &Options::default()).unwrap().values()[1]
}

#[test]
fn each_run_starts_from_the_last_good_one_and_a_bad_run_is_only_an_error() {
    let (_folder, template) = runs();
    let (mut series, mut start) =
        (Series::new(&template, &cpu(), &Options::default(), Start::Previous), rate(98));
    for run in 98..103 {
        let member = series.fit(&Source::Number(run));
        if run == 100 || run == 102 {
            assert_refused(member, &format!("gps21_0{run}"));
            continue;
        }
        let member = member.unwrap();
        let found = &member.report.parameters[1];
        assert!((found.value - rate(run)).abs() < 4.0 * found.error.unwrap(), "{found:?}");
        assert_eq!(
            (member.run, member.temperature, member.field),
            (Some(run), Some(run as f64 - 90.0), Some(100.0))
        );
        assert_eq!(start_of(&member.fit), std::mem::replace(&mut start, found.value));
    }
}

#[test]
fn files_give_what_numbers_do_and_can_start_from_the_template() {
    let (folder, template) = runs();
    let mut series = Series::new(&template, &cpu(), &Options::default(), Start::Template);
    let numbered = series.fit(&Source::Number(101)).unwrap();
    let named = series.fit(&Source::File(folder.path().join("gps21_0101.nemu"))).unwrap();
    assert_eq!(
        (start_of(&named.fit), named.report.parameters),
        (rate(98), numbered.report.parameters.clone())
    );
    let spaced = folder.path().join("my run.nemu");
    fs::copy(folder.path().join("gps21_0101.nemu"), &spaced).unwrap();
    assert_eq!(series.fit(&Source::File(spaced)).unwrap().report.value, numbered.report.value);
}

#[test]
fn members_are_saved_beside_the_template_and_never_over_it() {
    let (folder, template) = runs();
    let before = fs::read(template.path()).unwrap();
    fs::write(folder.path().join("099_tf.msr"), "an earlier fit").unwrap();
    let mut series = Series::new(&template, &cpu(), &Options::default(), Start::Previous);
    for (run, name) in [(98, "098_tf-98.msr"), (99, "099_tf.msr")] {
        let mut member = series.fit(&Source::Number(run)).unwrap();
        let path = member.fit.save(&member.report, &Saving::default()).unwrap().result.unwrap();
        assert_eq!(path, folder.path().join(name));
        assert!(
            (Fit::open(path, &cpu(), &Options::default()).unwrap().value().unwrap() - member.report.value)
                .abs()
                < 0.1
        );
    }
    assert_eq!(fs::read(template.path()).unwrap(), before);
    assert_eq!(fs::read(folder.path().join("099_tf.mlog")).unwrap(), b"an earlier fit");
}

#[test]
fn a_template_without_one_run_number_is_refused() {
    let fit = |text: &str| {
        Series::new(&setup(text, ""), &cpu(), &Options::default(), Start::Previous).fit(&Source::Number(5))
    };
    assert_refused(fit(LINE), "no run number");
    assert_refused(fit(&HISTOGRAMS.replacen("0412", "0411", 1)), "line 30: a template reads one run");
}
