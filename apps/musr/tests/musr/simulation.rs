//! What is drawn, and what is written.

use crate::support::*;
use isofold_musr::data::Run;
use isofold_musr::{Fit, Options, Recipe, Setup, Simulation, View};
use std::fs;

fn simulate(text: &str, change: impl FnOnce(&mut Recipe)) -> isofold_musr::Result<Simulation> {
    let mut recipe = recipe(1);
    change(&mut recipe);
    Simulation::new(&setup(text, "MINIMIZE"), &cpu(), &corrected(), &recipe)
}

fn recovers(simulation: isofold_musr::Result<Simulation>) {
    let mut fit = simulation.unwrap().fit(&cpu(), &corrected()).unwrap();
    let truth = fit.values().to_vec();
    assert_recovers(&fit.run().unwrap(), &truth);
}

#[test]
fn a_seed_always_gives_the_same_counts() {
    let counts = |text, seed| simulate(text, |recipe| recipe.seed = seed).unwrap().counts();
    assert_eq!(
        [counts(HISTOGRAMS, 1), counts(HISTOGRAMS, 2), counts(ASYMMETRY, 1), counts(MU_MINUS, 1)],
        [3_814_338, 3_815_750, 19_566_261, 504_297]
    );
}

#[test]
fn files_hold_what_memory_does() {
    for text in [HISTOGRAMS, ASYMMETRY, MU_MINUS, LINE] {
        let (folder, simulation) =
            (tempfile::tempdir().unwrap(), simulate(text, |recipe| recipe.field = Some(12.5)).unwrap());
        let path = simulation.write(folder.path().join("my run #1.msr")).unwrap().remove(0);
        let mut from_files = Fit::open(path, &cpu(), &corrected()).unwrap();
        assert_eq!(from_files.value(), simulation.fit(&cpu(), &corrected()).unwrap().value());
        assert_eq!(from_files.headers()[0].field, Some(12.5));
    }
}

#[test]
fn a_signal_that_turns_within_a_packed_bin_is_recovered() {
    // A third of a period in each bin: its mean amplitude would be 17% lower.
    recovers(simulate(&HISTOGRAMS.replace("field     100", "field 1230"), |_| ()));
}

#[test]
fn raw_bins_follow_the_model_and_hold_only_background_before_t0() {
    let simulation = simulate(&HISTOGRAMS.replace("packing 5", "packing 40"), |_| ()).unwrap();
    let residuals = {
        let mut view = View::default();
        view.packing = Some(1);
        simulation.fit(&cpu(), &corrected()).unwrap().curve(0, &view).unwrap().residuals()
    };
    assert_close(
        residuals.iter().map(|residual| residual * residual).sum::<f64>() / residuals.len() as f64,
        1.0,
        0.2,
    );

    let folder = tempfile::tempdir().unwrap();
    let run = Run::open(&simulation.write(folder.path().join("fit.msr")).unwrap()[1], None).unwrap();
    assert_close(run.counts(1).unwrap()[..100].iter().sum::<f64>() / 100.0, 48.0, 0.05);
}

#[test]
fn real_data_give_the_shape_and_are_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let measured =
        simulate(MU_MINUS, |recipe| (recipe.bins, recipe.temperature) = (Some(1777), Some(4.2))).unwrap();
    let paths = measured.write(folder.path().join("real.msr")).unwrap();
    assert_eq!(measured.write(&paths[0]).unwrap(), paths);
    for path in &paths {
        fs::write(path, fs::read_to_string(path).unwrap().replace("Simulated by isofold: ", "")).unwrap();
    }
    let before = fs::read(&paths[1]).unwrap();

    let simulation =
        Simulation::new(&Setup::read(&paths[0]).unwrap(), &cpu(), &Options::default(), &Recipe::default())
            .unwrap();
    let run = Run::open(&simulation.write(folder.path().join("copy.msr")).unwrap()[1], None).unwrap();
    assert_eq!(
        (run.bin_ns(), run.histograms()[0].bins, &run.header().temperatures[..]),
        (4.0, 1777, &[4.2][..])
    );
    assert_refused(simulation.write(&paths[0]), "choose another name");
    assert_refused(simulation.write(folder.path().join("real.txt")), "real.nemu exists and is not simulated");
    assert_eq!(fs::read(&paths[1]).unwrap(), before);
}

#[test]
fn blocks_share_a_histogram_unless_they_disagree_about_it() {
    let shared = HISTOGRAMS.replace("forward 2", "forward 1");
    assert_refused(simulate(&shared, |_| ()), "line 30: histogram 1 is fitted twice, here and from line 25");
    recovers(simulate(
        &shared.replace("map 4", "map 4\nfit 0.1 3").replace("map 7", "map 7\nfit 3.1 7"),
        |_| (),
    ));
    let twins = shared.replace("map 7\nnorm 8\nbackgr.fit 9", "map 4\nnorm 5\nbackgr.fit 6");
    let blocks =
        simulate(&twins, |_| ()).unwrap().fit(&cpu(), &corrected()).unwrap().evaluate().unwrap().blocks;
    assert_eq!(blocks[0], blocks[1]);
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    assert_refused(simulate(&HISTOGRAMS.replace("bkg_l     12", "bkg_l -200"), |_| ()), "line 25: a bin at");
    assert_refused(simulate(&HISTOGRAMS.replace("N0_l      900", "N0_l 1e12"), |_| ()), "not from 0 to 1e9");
    assert_refused(simulate(HISTOGRAMS, |recipe| recipe.bins = Some(50)), "has 50 bins");
    assert_refused(simulate(HISTOGRAMS, |recipe| recipe.bins = Some(1 << 28)), "at most");
    assert_refused(simulate(&MU_MINUS.replace("0.05 6", "0 1e300"), |_| ()), "at most");
    assert_refused(simulate(HISTOGRAMS, |recipe| recipe.bin_ns = Some(0.0)), "bin width must be positive");
    assert_refused(simulate(LINE, |recipe| recipe.events = 1e3), "events is for asymmetry fits");
    assert_refused(simulate(LINE, |recipe| recipe.noise = f64::NAN), "noise must be positive");
}
