//! Trajectories: picking frames, and what is kept when one is bad.

use super::*;

const DISTANCES: [f64; 5] = [0.3, 0.4, 0.5, 0.6, 0.7];

fn column(report: &Value, key: &str) -> Value {
    report["frames"].as_array().unwrap().iter().map(|frame| frame[key].clone()).collect()
}

#[test]
fn frames_are_picked_as_in_python() {
    let folder = Folder::with_pair(&DISTANCES);
    let picks: [(&str, &[usize]); 5] =
        [(":", &[0, 1, 2, 3, 4]), ("1::2", &[1, 3]), (":4:3", &[0, 3]), ("3:99", &[3, 4]), ("2:3", &[2])];
    for (pick, frames) in picks {
        let report = folder.amoeba(&format!("pair.xml pair.pdb --json --frames {pick}")).json();
        assert_eq!(column(&report, "frame"), json!(frames));
        assert_near(
            &column(&report, "energy"),
            &frames.iter().map(|&at| pair_energy(DISTANCES[at])).collect(),
            1e-12,
            pick,
        );
    }
    for (pick, frame) in [("0", 0), ("3", 3), ("last", 4)] {
        let report = folder.amoeba(&format!("pair.xml pair.pdb --json --frames {pick}")).json();
        assert_eq!(report["frame"], frame);
        assert_near(&report["energy"], &json!(pair_energy(DISTANCES[frame])), 1e-12, pick);
    }
    folder.amoeba("pair.xml pair.pdb --frames 5").fails(2, &["has 5 frames", "no frame 5"]);
    for pick in ["-1", "::0", "3:3", "1:2:3:4"] {
        folder.amoeba(&format!("pair.xml pair.pdb --frames {pick}")).fails(2, &["STOP"]);
    }
}

#[test]
fn a_frame_has_the_same_bits_alone() {
    let folder = Folder::with_water();
    let all =
        folder.amoeba("system.xml trajectory.pdb --json --potential points.csv -o all.npz -o all.csv").json();
    let alone = folder
        .amoeba("system.xml trajectory.pdb --json --potential points.csv --frames 3 --threads 1")
        .json();
    for key in ["energy", "iterations", "system_moments"] {
        assert_eq!(all["frames"][3][key], alone[key], "{key}");
    }
    for key in ["energy", "forces", "induced_dipoles", "potential", "system_moments"] {
        let want = flat(&alone[key]);
        assert!(folder.array("all.npz", key).chunks(want.len()).nth(3).unwrap() == want, "{key}");
    }
    let table = folder.text("all.csv");
    assert!(table.starts_with("frame,energy,") && table.contains(&format!("\n3,{},", alone["energy"])));
}

#[test]
fn a_late_frame_that_is_bad_loses_no_earlier_one() {
    let (folder, whole) = (Folder::with_pair(&[]), pair_models(&DISTANCES[..3]));
    for (lost, cause) in [(12, "line 11: z belongs"), (62, "frame 2 has 1 atom, but pair.xml has 2")] {
        folder.write("pair.pdb", &whole[..whole.len() - lost]);
        let outcome = folder.amoeba("pair.xml pair.pdb --json --out kept.npz");
        assert_eq!(outcome.report(2)["complete"], false);
        assert!(
            outcome.stderr.contains(cause) && outcome.stderr.contains("2 earlier frames"),
            "{}",
            outcome.stderr
        );
        assert_near(
            &json!(folder.array("kept.npz", "energy")),
            &json!([0.3, 0.4].map(pair_energy)),
            1e-12,
            cause,
        );
        assert_eq!(folder.array("kept.npz", "forces").len(), 12);
    }
}

#[test]
fn a_clash_costs_only_its_own_frame() {
    let folder = Folder::with_pair(&[0.001, 0.5, 0.0]);
    let outcome = folder.amoeba("pair.xml pair.pdb --json --out all.npz --out all.csv");
    let report = outcome.report(2);
    assert_eq!(
        (column(&report, "converged"), &report["complete"]),
        (json!([false, true, false]), &json!(true))
    );
    assert!(
        outcome.stderr.contains("frame 0: atoms 0 (NA NA A 1) and 1")
            && outcome.stderr.contains("1 more frame")
    );
    let lost: Vec<bool> = folder.array("all.npz", "forces").iter().map(|force| force.is_nan()).collect();
    assert_eq!(lost, [[true; 6], [false; 6], [true; 6]].concat());
    assert!(folder.text("all.csv").ends_with("\n2,,,,,,,,,,0,clash\n"));
}

#[test]
fn frames_that_do_not_converge_are_kept() {
    let outcome = Folder::with_water().amoeba("system.xml trajectory.pdb --frames :2 --max-iter 1");
    assert_eq!((outcome.status, outcome.stdout.matches("not converged").count()), (Some(3), 2));
}

#[test]
#[ignore = "needs OpenCL"]
fn opencl_and_every_other_device_rescore_with_the_same_bits() {
    let report =
        Folder::with_water().amoeba("system.xml trajectory.pdb --frames :2 --device all --json").json();
    let devices = report["devices"].as_array().unwrap();
    assert!(devices.iter().all(|device| device["same"] == true), "{devices:?}");
    assert!(devices.iter().any(|device| device["id"] == "opencl:0"));
}
