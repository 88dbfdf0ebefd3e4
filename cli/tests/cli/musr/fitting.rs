//! `musr fit`: its results, its files and each of its options.

use super::*;
use serde_json::json;

#[test]
fn a_fit_finds_the_truth_and_swaps_its_files() {
    let folder = experiment();
    let report = folder.musr("fit run.msr --json").json();
    assert_eq!(
        [&report["objective"], &report["ndf"], &report["converged"]],
        [&json!("chisq"), &json!(3495), &json!(true)]
    );
    for (at, truth) in [(0, 0.25), (1, 0.4), (2, 1.5), (5, 2500.0), (6, 25.0)] {
        let parameter = &report["parameters"][at];
        assert_near(number(&parameter["value"]), truth, 1e-3);
        assert_near(-number(&parameter["minos"][0]), number(&parameter["error"]), 0.02);
        assert_near(number(&parameter["minos"][1]), number(&parameter["error"]), 0.02);
    }
    let fixed = json!({"name": "Right", "value": 180.0, "error": null, "minos": null, "fixed": true, "at_limit": false});
    assert_eq!(report["parameters"][4], fixed);
    assert_eq!(report["covariance"]["names"], json!(["Asym", "Rate", "Freq", "N0", "Bkg"]));
    assert_near(
        number(&report["covariance"]["matrix"][3][3]).sqrt(),
        number(&report["parameters"][5]["error"]),
        1e-9,
    );
    assert_eq!(folder.listing(), ["MINUIT2.OUTPUT", "run.mlog", "run.msr", "run_0007.nemu"]);
    assert_eq!(folder.text("run.mlog"), MSR);
    assert_has(&folder.text("run.msr"), &["Freq        1.500", "STATISTIC", "NDF = 3495"]);
}

#[test]
fn a_person_gets_a_short_table() {
    let outcome = experiment().musr("fit run.msr");
    assert_has(
        outcome.text(),
        &["A precession\nConverged on cpu", " 3  Freq ", "fixed", "NDF = 3495", "Wrote run.msr, run.mlog"],
    );
    assert!(
        outcome.stdout.lines().count() < 16
            && outcome.stderr.is_empty()
            && !outcome.stdout.contains("--corrected")
    );
}

#[test]
fn chisq_only_gives_the_plain_sum_and_writes_nothing() {
    let folder = experiment();
    let chisq = |lifetime: f64| -> f64 {
        let term = |sign: f64, bin: usize, count: f64| {
            let t = (bin - T0) as f64 * BIN_US;
            let asymmetry = sign * 0.2 * Real::exp(-0.5 * t) * Real::cos(TAU * 1.48 * t);
            let miss = count - 4.0 * (2400.0 * Real::exp(-t / lifetime) * (1.0 + asymmetry) + 20.0);
            miss * miss / count
        };
        let side = |sign| {
            counts(sign, 0.4)
                .into_iter()
                .enumerate()
                .skip(51)
                .take(1750)
                .map(move |(bin, count)| term(sign, bin, count))
        };
        side(1.0).chain(side(-1.0)).sum()
    };
    for (flags, lifetime) in [
        ("-c", 2.1969811),
        ("--chisq-only --constants 2022", 2.1969811),
        ("-c --constants pre-2022", 2.197019),
    ] {
        assert_near(
            number(&folder.musr(&format!("fit run.msr --json {flags}")).json()["value"]),
            chisq(lifetime),
            1e-10,
        );
    }
    assert_eq!(folder.listing(), ["run.msr", "run_0007.nemu"]);
    assert_eq!(folder.text("run.msr"), MSR);
}

#[test]
fn a_defect_is_named_in_one_line_until_it_is_corrected() {
    let folder = || with_commands("MAX_LIKELIHOOD\nMINIMIZE\nHESSE");
    let lines =
        |flags| folder().musr(flags).text().lines().filter(|line| line.contains("--corrected")).count();
    assert_eq!([lines("fit run.msr"), lines("fit run.msr --corrected")], [1, 0]);
    let [plain, corrected] =
        ["fit run.msr --json", "fit run.msr --json --corrected"].map(|flags| folder().musr(flags).json());
    assert_eq!((&plain["objective"], &corrected["defects"]), (&json!("maxLH"), &json!([])));
    let error = |report: &Value| number(&report["parameters"][0]["error"]);
    assert_near(error(&corrected), error(&plain) * 2f64.sqrt(), 1e-3);
}

#[test]
fn musrfits_options_work_in_both_spellings() {
    let long =
        "--keep-mn2-output --title-from-data-file --estimateN0 --per-run-block-chisq --use-no-of-threads 1";
    for flags in ["-k -t -e -p -u 1", long] {
        let folder = experiment();
        let outcome = folder.musr(&format!("fit run.msr {flags} --dump ascii --timeout -1"));
        assert_has(outcome.text(), &["Copper\n", "RUN block 2: chisq = "]);
        assert_eq!(
            folder.listing(),
            ["run-mn2.output", "run.mlog", "run.msr", "run_0.dat", "run_0007.nemu", "run_1.dat"]
        );
        assert!(folder.text("run.msr").starts_with("Copper"));
    }
    experiment().musr("fit run.msr --dump root").fails(2, &["--dump ascii"]);
}

#[test]
fn estimating_n0_improves_the_start() {
    let value = |flags| number(&edited(|msr| msr.replace("2400", "900")).musr(flags).json()["value"]);
    assert!(value("fit run.msr -c -e --json") < value("fit run.msr -c --json") / 10.0);
}

#[test]
fn a_fit_that_does_not_converge_has_status_3_and_is_written() {
    let folder = experiment();
    let outcome = folder.musr("fit run.msr --timeout 1e-9 --json --plot run.svg");
    assert_eq!(outcome.report(3)["converged"], false);
    assert_has(&outcome.stderr, &["not converged: MINIMIZE (line 38)"]);
    assert_has(&folder.text("run.msr"), &["DID NOT CONVERGE"]);
    assert_has(&folder.text("run.svg"), &["NOT CONVERGED"]);
}

#[test]
fn scans_contours_and_sectors_are_shown() {
    let folder = || with_commands("MINIMIZE\nCONTOURS 1 2 12\nMNPLOT\nSCAN 3 11 1.4 1.6\nSECTOR 2");
    let (shown, report) = (folder(), folder().musr("fit run.msr --json").json());
    let outcome = shown.musr("fit run.msr --plot run.svg");
    assert_has(
        outcome.text(),
        &["Scan of Freq from 1.400 to 1.600", "least at 1.500", "Contour of Asym", "Up to 2 µs"],
    );
    assert_eq!(outcome.stdout.matches('*').count(), 12, "only the contour is sketched");
    assert_has(&shown.text("run.svg"), &[">Scan<", ">Contour at one error<"]);
    assert_eq!([&report["scans"][0]["parameter"], &report["contours"][0]["parameters"][1]], ["Freq", "Rate"]);
    let reach = report["contours"][0]["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| number(&point[0]))
        .fold(0.0, f64::max);
    let asymmetry = &report["parameters"][0];
    assert_near(reach - number(&asymmetry["value"]), number(&asymmetry["error"]), 0.03);
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    let result = |flags: &str| {
        let report = experiment().musr(&format!("fit run.msr --json {flags}")).json();
        [&report["value"], &report["parameters"]].map(Value::to_string)
    };
    assert_eq!(result("--device cpu:scalar -u 1"), result("--threads 3"));
}

#[test]
fn the_files_back_end_is_used_unless_a_device_is_named() {
    assert_has(with_commands("OpenMP\nMINIMIZE").musr("fit run.msr").text(), &["on cpu"]);
    let folder = with_commands("CUDA\nMINIMIZE");
    let hidden =
        folder.command(&["musr", "fit", "run.msr"]).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    Outcome::from(hidden).fails(1, &["run.msr: COMMANDS asks for CUDA", "--device cpu"]);
    assert_eq!(folder.listing(), ["run.msr", "run_0007.nemu"]);
    assert_has(folder.musr("fit run.msr --device cpu").text(), &["on cpu"]);
}

#[test]
#[ignore = "needs an OpenCL device that is a CPU, such as PoCL"]
fn opencl_gives_the_same_bits_and_can_be_asked_for_in_the_file() {
    let report = with_commands("OpenCL-CPU").musr("fit run.msr -c --json").json();
    assert_has(report["device"].as_str().unwrap(), &["opencl"]);
    let folder = with_commands("MINIMIZE");
    let report = folder.musr("fit run.msr -c --device all --plot run.svg --json").json();
    let devices = report["devices"].as_array().unwrap();
    assert!(
        devices.iter().all(|device| device["same"] == true)
            && devices.iter().any(|device| device["id"] == "opencl:0")
    );
    assert_has(&folder.text("run.svg"), &["A precession"]);
    let late = folder.musr("fit run.msr --device all --timeout 1e-9 --json").report(3);
    assert_eq!(late["devices"], json!([{"id": "cpu:scalar", "refused": "the time limit has passed"}]));
}
