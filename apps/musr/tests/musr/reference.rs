//! musrfit's own examples, against the oracle's figures in `expected.json`.

use crate::support::{assert_close, assert_near, cpu, displace, options};
use isofold::Device;
use isofold_musr::{Constants, Fit, Options, Recipe, Report, Setup, Simulation};
use serde_json::Value;
use std::fs;
use std::path::PathBuf;

fn folder() -> PathBuf {
    std::env::var_os("ISOFOLD_MUSR_REFERENCE").expect("ISOFOLD_MUSR_REFERENCE names a folder").into()
}

fn cases() -> serde_json::Map<String, Value> {
    let cases: serde_json::Map<_, _> =
        serde_json::from_slice(&fs::read(folder().join("expected.json")).unwrap()).unwrap();
    assert_eq!(cases.len(), 10);
    cases
}

fn old_constants() -> Options {
    options(|options| options.constants = Constants::Before2022)
}

/// A case, with HESSE and MINOS whichever of them it asks for.
fn open(name: &str, device: &Device) -> Fit {
    let text = fs::read_to_string(folder().join(name)).unwrap();
    let text = text.replace("\nHESSE", "").replace("\nMINOS", "").replace("\nSAVE", "\nHESSE\nMINOS\nSAVE");
    Fit::new(&Setup::parse(text, folder().join(name)).unwrap(), device, &old_constants()).unwrap()
}

/// The value, the HESSE error and the two MINOS errors of a free parameter.
fn expected(case: &Value, parameter: &str) -> Option<[f64; 4]> {
    serde_json::from_value(case["oracle"]["value_hesse_minos_low_minos_high"].get(parameter)?.clone())
        .unwrap()
}

/// The reports from the file's values, and from 5 errors away.
fn fits(name: &str, case: &Value, device: &Device) -> [Report; 2] {
    let mut fit = open(name, device);
    let near = fit.run().unwrap();
    let far = near.parameters.iter().zip([5.0, -5.0].into_iter().cycle()).map(|(parameter, errors)| {
        expected(case, &parameter.name).map_or(parameter.value, |[value, error, ..]| value + errors * error)
    });
    fit.set_values(&far.collect::<Vec<_>>()).unwrap();
    [near, fit.run().unwrap()]
}

fn check(name: &str, case: &Value, report: &Report) {
    assert!(report.converged && report.failure.is_none(), "{name}: {:?}", report.failure);
    assert_eq!(Some(report.ndf), case["musrfit"]["ndf"].as_i64(), "{name}");
    assert_eq!(report.objective.name(), case["musrfit"]["statistic"], "{name}");
    assert!(
        (report.value - case["oracle"]["minimum"].as_f64().unwrap()).abs() < 0.02,
        "{name}: {}",
        report.value
    );
    for found in &report.parameters {
        let Some([value, error, low, high]) = expected(case, &found.name) else {
            assert!(found.fixed, "{name}: {found:?}");
            continue;
        };
        let ([got_low, got_high], got) = (found.minos.unwrap_or_default(), found.error.unwrap_or_default());
        let errors_agree = [(got, error), (got_low, low), (got_high, high)]
            .map(|(got, want)| (got / want - 1.0).abs() < 0.03);
        let agrees = (found.value - value).abs() < 0.1 * error && errors_agree == [true; 3];
        assert!(agrees, "{name}: {found:?}, not {:?}", [value, error, low, high]);
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_give_the_oracles_objective() {
    for (name, case) in cases() {
        for (options, key) in
            [(old_constants(), "at_file_values"), (Options::default(), "at_file_values_current_constants")]
        {
            let report = Fit::open(folder().join(&name), &cpu(), &options).unwrap().evaluate().unwrap();
            assert_close(report.value, case["oracle"][key].as_f64().unwrap(), 1e-9);
            assert_eq!(Some(report.ndf), case["musrfit"]["ndf"].as_i64(), "{name}");
        }
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_give_musrfits_fits() {
    for (name, case) in cases() {
        fits(&name, &case, &cpu()).iter().for_each(|report| check(&name, &case, report));
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_lose_the_carry_over_when_corrected() {
    let name = "test-asy-MUD.msr";
    let fit = |corrected| {
        Fit::open(folder().join(name), &cpu(), &options(|o| o.corrected = corrected)).unwrap().run().unwrap()
    };
    let (plain, mended) = (fit(false), fit(true));
    assert!(plain.defects.iter().any(|defect| defect.contains("leftover")) && mended.defects.is_empty());
    assert!(
        (mended.value - cases()[name]["oracle"]["minimum_without_carry_over"].as_f64().unwrap()).abs() < 0.02
    );
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_are_saved_as_files_that_give_the_same_minimum() {
    for (name, case) in cases() {
        let mut fit = Fit::open(folder().join(&name), &cpu(), &old_constants()).unwrap();
        let report = fit.run().unwrap();
        let text = fit.result_text(&report).unwrap();
        // No value needs more decimals than musrfit gives it, which are those of its error.
        for line in String::from_utf8_lossy(&text).lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            let decimals = |at: usize| words[at].split_once('.').map(|(_, decimals)| decimals.len());
            let is_result =
                report.parameters.iter().any(|own| !own.fixed && words.get(1) == Some(&&*own.name));
            assert!(!is_result || decimals(2) == decimals(3), "{name}: {line}");
        }
        let saved = Setup::parse(text, folder().join(&name)).unwrap();
        let again = Fit::new(&saved, &cpu(), &old_constants()).unwrap().evaluate().unwrap();
        assert!(
            (again.value - case["oracle"]["minimum"].as_f64().unwrap()).abs() < 0.1,
            "{name}: {}",
            again.value
        );
        assert_eq!(again.ndf, report.ndf, "{name}");
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_are_simulated_in_their_own_shape() {
    let mended = options(|options| options.corrected = true);
    for (name, case) in cases() {
        let setup = Setup::read(folder().join(&name)).unwrap();
        let mut fit = Simulation::new(&setup, &cpu(), &mended, &Recipe::default())
            .unwrap()
            .fit(&cpu(), &mended)
            .unwrap();
        let report = fit.evaluate().unwrap();
        assert_eq!(Some(report.ndf), case["musrfit"]["ndf"].as_i64(), "{name}");
        let value = report.expected.filter(|_| report.objective.name() == "chisq").unwrap_or(report.value);
        assert!((value / report.points as f64 - 1.0).abs() < 0.35, "{name}: {value} for {}", report.points);
    }
}

/// The fit of a million bins at 1 GHz, from 5 errors away, and its true values.
fn high_field(device: &Device) -> (Report, Vec<f64>) {
    let setup = Setup::read(folder().join("without-data/test-histo-HAL9500.msr")).unwrap();
    let (mut recipe, options) = (Recipe::default(), options(|options| options.corrected = true));
    (recipe.bins, recipe.bin_ns) = (Some(409_600), Some(0.0244140625));
    let mut fit = Simulation::new(&setup, device, &options, &recipe).unwrap().fit(device, &options).unwrap();
    let truth = fit.values().to_vec();
    displace(&mut fit, 5.0);
    (fit.migrad().unwrap(), truth)
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_of_the_high_field_fit_are_recovered() {
    let (report, truth) = high_field(&cpu());
    assert_eq!((report.points, report.parameters.len(), report.ndf), (1_246_148, 84, 1_246_064));
    // With few counts in the late bins, maxLH lies a few per cent above NDF.
    assert_close(report.value, 1_286_508.7, 0.02);
    assert_near(&report, &truth);
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_of_the_negative_muon_fit_have_its_ndf() {
    let setup = Setup::read(folder().join("without-data/test-histo-muMinus.msr")).unwrap();
    let (mut recipe, options) = (Recipe::default(), Options::default());
    recipe.bin_ns = Some(0.025);
    let simulation = Simulation::new(&setup, &cpu(), &options, &recipe).unwrap();
    let report = simulation.fit(&cpu(), &options).unwrap().run().unwrap();
    assert_eq!((report.converged, report.ndf), (true, 230_264));
}

fn has_the_cpus_bits(name: &str) {
    let device = Device::open(name).unwrap();
    let unplaced = |mut report: Report| {
        assert!(report.device.starts_with(name) || report.device == "cpu");
        report.device.clear();
        format!(
            "{:?}",
            (&report.parameters, report.value, report.expected, &report.covariance, report.evaluations)
        )
    };
    for (name, case) in cases() {
        for (report, own) in fits(&name, &case, &device).into_iter().zip(fits(&name, &case, &cpu())) {
            check(&name, &case, &report);
            assert_eq!(unplaced(report), unplaced(own), "{name}");
        }
    }
    assert_eq!(unplaced(high_field(&device).0), unplaced(high_field(&cpu()).0));
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE, and an NVIDIA GPU"]
fn reference_data_on_cuda_give_the_cpus_bits() {
    has_the_cpus_bits("cuda");
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE, and an OpenCL device"]
fn reference_data_on_opencl_give_the_cpus_bits() {
    has_the_cpus_bits("opencl");
}
