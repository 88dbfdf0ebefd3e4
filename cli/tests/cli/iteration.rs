//! `iterate` on one grid: its results, its files and its exit status.

use crate::Folder;
use isofold::DType::{F32, F64, I64};
use serde_json::json;

/// It holds `u.npy`, a line of four floats, and `m.npy`, a matrix.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.save("u.npy", &[8f32, 16.0, 24.0, 32.0], &[4]);
    folder.save("m.npy", &[1i32, 2, 3, 4, 5, 6], &[2, 3]);
    folder
}

#[test]
fn the_report_says_why_the_loop_stopped() {
    let folder = folder();
    let halve =
        |more: &[&str]| folder.iterate(&[&["u = u / 2; sum(u)", "u.npy", "--out", "v.npy"], more].concat());
    let keys = ["iterations", "converged", "stop", "residual"];
    for (more, status, facts, first) in [
        (&[][..], 0, json!([1, false, "limit", null]), 4.0),
        (&["--max-iter", "0"], 0, json!([0, false, "limit", null]), 8.0),
        (&["--until", "max(u) < 5"], 0, json!([3, true, "converged", 4.0]), 1.0),
        (&["--until", "max(u) < 5", "--check-every", "2"], 0, json!([4, true, "converged", 2.0]), 0.5),
        (&["--until", "max(u) < 5", "--max-iter", "2"], 3, json!([2, false, "limit", 8.0]), 2.0),
        (&["--until", "max(u / 0) < 5"], 3, json!([1, false, "non-finite", "inf"]), 4.0),
    ] {
        let outcome = halve(more);
        let report = outcome.report(status);
        assert_eq!(json!(keys.map(|key| &report[key])), facts, "{more:?}");
        assert_eq!(outcome.stderr.lines().count(), usize::from(status == 3), "{}", outcome.stderr);
        assert_eq!(folder.load("v.npy")[0].2[0], first);
    }
    assert_eq!(halve(&[]).json()["values"], json!({"sum(u)": 40.0}));
}

#[test]
fn files_take_results_in_the_order_of_assignment() {
    let folder = folder();
    let step = ["n += 1; q = u + 1; p, u = u, 2 * u", "u.npy", "p=u.npy", "n=0"];
    let outs = ["a.npy", "q=q.npy", "u.npy", "all.npz", "n.csv"].map(|out| ["--out", out]).concat();
    folder.iterate(&[&step[..], &outs].concat()).json();
    let firsts = ["a.npy", "q.npy", "u.npy", "n.csv"].map(|file| folder.load(file)[0].2[0]);
    assert_eq!(firsts, [8.0, 9.0, 16.0, 1.0]);
    let all: Vec<_> = folder.load("all.npz").into_iter().map(|(name, dtype, _)| (name, dtype)).collect();
    assert_eq!(
        all,
        [("n", I64), ("p", F32), ("u", F32), ("q", F32)].map(|(name, dtype)| (name.into(), dtype))
    );
}

#[test]
fn a_step_that_assigns_no_source_writes_its_last_temporary() {
    let folder = folder();
    folder.iterate(&["a = m[0,1]; b = a - m", "m.npy", "--boundary", "valid", "--out", "b.npy"]).json();
    assert_eq!(folder.load("b.npy")[0].2, [1.0; 4]);
}

#[test]
fn init_makes_sources_and_keeps_numbers_plain() {
    let folder = folder();
    let init = "h = 1 / u.size; wide = float64(h); u = u[::-1]; unused = take(u, 99)";
    let outs = ["--out", "a=a.npy", "--out", "b=b.npy"];
    folder.iterate(&[&["a = u * h; b = u * wide", "u.npy", "--init", init], &outs[..]].concat()).json();
    assert_eq!(folder.load("a.npy"), [("a".into(), F32, vec![8.0, 6.0, 4.0, 2.0])]);
    assert_eq!(folder.load("b.npy")[0].1, F64);
    let ramp = folder.iterate(&["u = u[-1] + 1", "u=0", "--shape", "3", "--max-iter", "5"]);
    assert_eq!(ramp.values(), json!([[0, 1, 2]]));
}

#[test]
fn snapshots_and_the_plot_follow_the_run() {
    let folder = folder();
    let run = ["g = m[0,1]; m = m + 1", "m.npy", "--until", "max(m) > 10", "--snapshot-every", "2"];
    folder.iterate(&[&run[..], &["--snapshot", "at/m.npy", "--plot", "r.svg"]].concat()).json();
    let firsts = [0, 2, 4].map(|sweep| folder.load(&format!("at/m-00000{sweep}.npy"))[0].2[0]);
    assert_eq!((firsts, folder.path("at").read_dir().unwrap().count()), ([1.0, 3.0, 5.0], 3));
    assert!(folder.text("r.svg").contains("Converged after 5 sweeps"));

    folder
        .iterate(&[&run[..], &["--snapshot", "g.y4m", "--snapshot-of", "uint8(g[:1, :2] + 64)"]].concat())
        .json();
    assert!(folder.text("g.y4m").ends_with("\nFRAME\n@@FRAME\nCDFRAME\nEF"));
}

#[test]
fn bad_input_is_named_before_any_file_changes() {
    let folder = folder();
    folder.write("old.npy", "old");
    let cases: [(&[&str], &str); 18] = [
        (&["u = u + m"], "(4,) and (2, 3)"),
        (&["u = u[0,1]"], "too many axes"),
        (&["u = u[1]", "--boundary", "wrp"], "unknown boundary mode \"wrp\""),
        (&["u = u[1]", "--boundary", "wrap,wrap"], "2 boundary modes"),
        (&["u = u[1]", "--check-every", "0"], "at least 1"),
        (&["u = u[1]", "--max-iter", "1.5"], "whole number"),
        (&["u = u[1]", "--until", "u < 1"], "a test is one bool"),
        (&["u = u[1]", "--init", "k = uu"], "--init: unknown name `uu`"),
        (&["u = u[1]", "--init", "u + 1"], "assigns nothing"),
        (&["u = u[1]", "--out", "new.npy"], "no result is left"),
        (&["u = u[1]", "--out", "z=new.npy"], "no result is named `z`"),
        (&["u = u[1]", "--out", "u=./old.npy"], "old.npy"),
        (&["u = u[1]", "--out", "missing/new.npz"], "cannot write in missing"),
        (&["u = u[1]", "--plot", "r.svg"], "nothing to draw"),
        (&["u = u[1]", "--snapshot", "u.png"], "a PNG file holds"),
        (&["u = u[1]", "--resume", "u.npy"], "no checkpoint"),
        (&["u = u[1]", "--checkpoint", "state"], "must end in .npz"),
        (&["u = take(u, int32(u))"], "out of"),
    ];
    for (arguments, cause) in cases {
        // A refusal that came only after the sweeps would never come.
        let limit = if arguments.contains(&"--max-iter") { &[][..] } else { &["--max-iter", "1e15"] };
        folder
            .iterate(&[arguments, &["u.npy", "m.npy", "--out", "old.npy"], limit].concat())
            .fails(2, &[cause]);
        assert_eq!(folder.text("old.npy"), "old");
        assert_eq!(folder.listing(), ["m.npy", "old.npy", "table.csv", "u.npy"]);
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn all_devices_agree_with_opencl_among_them() {
    let arguments =
        ["u = (u[-1] + u[1]) / 2.1", "u.npy", "--until", "norm(u - old(u)) < 1e-3", "--device", "all"];
    let report = folder().iterate(&arguments).json();
    let devices = report["devices"].as_array().unwrap();
    assert!(devices.iter().all(|device| device["same"] == true), "{report}");
    assert!(devices.iter().any(|device| device["id"] == "opencl:0") && report["iterations"] != 1, "{report}");
}

#[test]
fn a_step_that_assigns_to_no_source_runs_once() {
    let (folder, step) = (folder(), ["v = u / 8; v[-1] + v[1]", "u.npy", "--out", "v.npy"]);
    folder.iterate(&step).json();
    assert_eq!(folder.load("v.npy")[0].2, [0.0, 4.0, 6.0, 0.0]);
    let repeated = folder.iterate(&[&step[..], &["--max-iter", "3"]].concat());
    assert!(
        repeated.stderr.contains("its 3 sweeps would all be the same; write `u = ...`"),
        "{}",
        repeated.stderr
    );
    assert_eq!(folder.iterate(&["sum(u)", "u.npy", "--until", "max(u) < 0"]).report(3)["iterations"], 1);
}
