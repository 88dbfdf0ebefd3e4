//! `devices`, `example` and `bench`.

use crate::Folder;
use serde_json::{Value, json};

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[test]
fn each_back_end_is_listed_or_explained() {
    let report = Folder::new().run(&["devices", "--json"]).json();
    assert_eq!([&report["devices"][0]["id"], &report["devices"][1]["id"]], ["cpu", "cpu:scalar"]);
    for backend in ["cuda", "opencl"] {
        let listed = items(&report["devices"]).iter().any(|device| device["id"] == format!("{backend}:0"));
        let explained = items(&report["unavailable"]).iter().any(|missing| {
            missing["backend"] == backend && missing["reason"] != "" && missing["remedy"] != ""
        });
        assert_ne!(listed, explained, "{report}");
    }
}

#[test]
fn the_example_is_the_file_in_the_repository() {
    let folder = Folder::new();
    folder.run(&["example", "eval"]).text();
    let kept = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/measurements.csv"))
        .unwrap();
    assert!(folder.text("measurements.csv").lines().eq(kept.lines()));
}

#[test]
fn an_example_replaces_a_file_only_when_forced() {
    let folder = Folder::new();
    folder.write("measurements.csv", "mine");
    folder.run(&["example", "eval"]).fails(2, &["already exists", "--force"]);
    folder.run(&["example", "evil"]).fails(2, &["eval, "]);
    assert_eq!(folder.text("measurements.csv"), "mine");
    folder.run(&["example", "eval", "--force"]).text();
    assert!(folder.text("measurements.csv").starts_with("t,y,model,sigma\n"));
}

#[test]
fn bench_counts_the_bytes_of_each_kernel() {
    let report = Folder::new().run(&["bench", "engine", "--size", "10", "--device", "cpu", "--json"]).json();
    assert_eq!((&report["device"], &report["elements"]), (&json!("cpu"), &json!(1024)));
    assert!(report["limits"]["read_gb_per_s"].is_f64() && report["limits"]["copy_gb_per_s"].is_f64());
    let bytes =
        |text: &str| &items(&report["kernels"]).iter().find(|row| row["kernel"] == text).unwrap()["bytes"];
    assert_eq!([bytes("sum(a)"), bytes("a * b + c")], [4096 + 4, 4 * 4096]);
}

#[test]
fn bench_counts_the_cells_of_each_loop() {
    let report = Folder::new().run(&["bench", "stencil", "--size", "10", "--device", "cpu", "--json"]).json();
    let column = |key: &str| json!(items(&report["kernels"]).iter().map(|row| &row[key]).collect::<Vec<_>>());
    assert_eq!(column("shape"), json!([[32, 32], [32, 32], [8, 8, 16], [32, 32], [32, 32]]));
    assert_eq!(column("bytes"), json!([12288, 12288, 12288, 2048, 2048]));
}

#[test]
fn bench_gives_a_rate_for_each_spectrometer() {
    let report =
        Folder::new().run(&["bench", "spectrometer", "--size", "16", "--device", "cpu", "--json"]).json();
    let kernels = items(&report["kernels"]);
    assert!(kernels.iter().any(|row| row["kernel"] == "12 bits, Stokes, N = 2^20"), "{report}");
    for key in ["gsample_per_s", "gsample_per_s_from_host"] {
        assert!(kernels.iter().all(|row| row[key].as_f64().unwrap() > 0.0), "{report}");
    }
}

#[test]
fn bench_gives_a_rate_for_each_job_on_curves() {
    let report = Folder::new().run(&["bench", "curve", "--size", "6", "--device", "cpu", "--json"]).json();
    let kernels = items(&report["kernels"]);
    assert!(kernels.iter().any(|row| row["kernel"] == "msm" && row["points"] == 64), "{report}");
    assert!(kernels.iter().all(|row| row["mpoint_per_s"].as_f64().unwrap() > 0.0), "{report}");
}
