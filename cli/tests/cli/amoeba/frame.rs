//! One frame: its values, its files and its summary.

use super::*;

#[test]
fn an_ion_polarizes_an_atom_as_the_closed_forms_say() {
    let folder = Folder::with_pair(&[0.5]);
    folder.write("points.txt", "-1 0 0\n");
    let (dipole, pull) = (POLARIZABILITY / 0.25, 4.0 * pair_energy(0.5) / 0.5);
    let want = json!({
        "energy": pair_energy(0.5),
        "polarization_energy": pair_energy(0.5),
        "forces": [[-pull, 0, 0], [pull, 0, 0]],
        "induced_dipoles": [[0, 0, 0], [dipole, 0, 0]],
        "potential": [COULOMB * (1.0 - dipole / 2.25)],
    });
    for (precision, tolerance) in [("double", 1e-12), ("mixed", 1e-5)] {
        let words = format!("pair.xml pair.pdb --json --potential points.txt --precision {precision}");
        let report = folder.amoeba(&words).json();
        want.as_object()
            .unwrap()
            .iter()
            .for_each(|(key, want)| assert_near(&report[key], want, tolerance, key));
        assert_near(&report["system_moments"][1], &json!(48.0321 * (dipole - 0.25)), tolerance, "dipole");
        assert_eq!(report["not_computed"], json!(["AmoebaVdwForce", "CustomBondForce", "CustomBondForce"]));
        assert_eq!((&report["precision"], &report["device"]), (&json!(precision), &json!("cpu")));
    }
    let summary = folder.amoeba("pair.xml pair.pdb");
    for part in ["-2.222967", "not computed: AmoebaVdwForce, CustomBondForce (2)", "no cutoff", "(NA NA A 1)"]
    {
        assert!(summary.text().contains(part), "no {part} in:\n{}", summary.stdout);
    }
}

#[test]
fn points_come_in_several_forms() {
    let folder = Folder::with_pair(&[0.5]);
    folder.write("plain", "1 2 3\n4 5 6\n7 8 9.5\n");
    folder.write("named", "\u{feff}site;Z;Y;X\r\na;3;2;1\r\nb;6;5;4\r\nc;9,5;8;7\r\n");
    folder.write("units", "x (nm),y (nm),z (nm)\n1,2,3\n4,5,6\n7,8,9.5\n");
    folder.save("array.npy", &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.5], &[3, 3]);
    let potential = |file| {
        folder.amoeba(&format!("pair.xml pair.pdb --json --potential {file}")).json()["potential"].clone()
    };
    assert_near(&potential("plain")[0], &json!(COULOMB / 14f64.sqrt()), 1e-3, "the first point");
    for file in ["named", "units", "array.npy"] {
        assert_eq!(potential(file), potential("plain"), "{file}");
    }
}

#[test]
fn every_file_has_the_bits_of_the_report() {
    let folder = Folder::with_water();
    let outcome = folder
        .amoeba("system.xml water.pdb --json --potential points.csv --out a.json --out a.NPZ --out a.csv");
    let (mut report, saved) =
        (outcome.json(), serde_json::from_str::<Value>(&folder.text("a.json")).unwrap());
    assert_eq!(outcome.stderr, "");
    assert_eq!(
        report.as_object_mut().unwrap().shift_remove("files").unwrap(),
        json!(["a.json", "a.NPZ", "a.csv"])
    );
    assert!(report == saved);
    for key in [
        "energy",
        "forces",
        "induced_dipoles",
        "permanent_dipoles",
        "system_moments",
        "potential",
        "iterations",
    ] {
        assert!(folder.array("a.NPZ", key) == flat(&report[key]), "{key}");
    }
    let table = isofold_files::Source::open(folder.path("a.csv"), &Default::default()).unwrap();
    let column: Vec<f64> =
        table.read(&["force_y"]).unwrap()[0].values().map(|value| value.to_f64()).collect();
    assert!(column == flat(&report["forces"]).into_iter().skip(1).step_by(3).collect::<Vec<_>>());
    assert!(folder.text("a.csv").contains("\n1,\"H1 HOH A 1\","));
    // OpenMM 8.6.1's Reference platform gives this for the same files.
    assert_near(&report["energy"], &json!(-19773.967495), 1e-6, "the example's energy");
}

#[test]
fn an_atoms_name_is_no_formula() {
    let folder = Folder::with_pair(&[0.5]);
    folder.amoeba("pair.xml pair.pdb -o atoms.csv").text();
    assert!(folder.text("atoms.csv").contains("\n1,\"'=AR AR A 2\","));
}

#[test]
fn a_solve_that_is_cut_short_writes_its_results_and_exits_with_3() {
    let folder = Folder::with_water();
    let outcome = folder.amoeba("system.xml water.pdb --json --max-iter 2 --out short.npz");
    let report = outcome.report(3);
    assert_eq!((&report["converged"], &report["iterations"]), (&json!(false), &json!(2)));
    assert!(outcome.stderr.starts_with("not converged: water.pdb") && outcome.stderr.contains("HOH A"));
    assert_eq!(folder.array("short.npz", "energy"), flat(&report["energy"]));
    assert_eq!(
        folder.amoeba("system.xml water.pdb --json --max-iter 2 --epsilon 0.1").json()["converged"],
        true
    );
}

#[test]
fn close_atoms_and_a_missing_box_are_warned_of() {
    let outcome = Folder::with_pair(&[0.08]).amoeba("pair.xml pair.pdb");
    assert_eq!(outcome.status, Some(0));
    assert!(
        outcome.stderr.contains("atoms 0 (NA NA A 1) and 1 (=AR AR A 2) are not bonded, and only 0.0800 nm")
    );

    let folder = Folder::with_water();
    folder.write("bare.pdb", folder.text("water.pdb").replace("CRYST1", "REMARK"));
    let [bare, boxed] = ["bare", "water"].map(|name| folder.amoeba(&format!("system.xml {name}.pdb --json")));
    assert!(bare.stderr.contains("bare.pdb has no box, so the system's is used"));
    assert_near(&bare.json()["forces"], &boxed.json()["forces"], 1e-12, "forces");
}

#[test]
fn the_bench_times_each_kind_in_both_precisions() {
    let report = Folder::new().run(&["bench", "amoeba", "--size", "6", "--device", "cpu", "--json"]).json();
    let kernels = report["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), 8);
    for kernel in kernels {
        let is_mutual = kernel["kernel"].as_str().unwrap().ends_with("mutual");
        assert!(kernel["atoms"] == 648 && (kernel["iterations"] != 0) == is_mutual, "{kernel}");
    }
}

#[test]
fn a_table_may_have_tabs() {
    for distances in [&[0.5][..], &[0.5, 0.6]] {
        let folder = Folder::with_pair(distances);
        folder.amoeba("pair.xml pair.pdb --out a.csv --out a.tsv").text();
        assert_eq!(folder.text("a.tsv"), folder.text("a.csv").replace(',', "\t"));
    }
}

#[test]
fn atoms_in_another_order_bring_a_warning() {
    let folder = Folder::with_water();
    let text = folder.text("water.pdb");
    let mut lines = Vec::from_iter(text.lines());
    let oxygen = lines.iter().position(|line| line.starts_with("HETATM")).unwrap();
    lines[oxygen..oxygen + 3].rotate_left(1);
    folder.write("hho.pdb", lines.join("\n"));
    let stderr = folder.amoeba("system.xml hho.pdb --max-iter 1").stderr;
    assert!(
        stderr.contains("warning: hho.pdb: atom 0 (H1 HOH A 1) is H, but has the mass 15.999"),
        "{stderr}"
    );
}

#[test]
fn a_virtual_site_keeps_its_force_with_a_warning() {
    let folder = Folder::with_pair(&[0.5]);
    let site = r#"mass="0"><TwoParticleAverageSite p1="0" p2="0" w1=".5" w2=".5"/></Particle></Particles>"#;
    folder.write("site.xml", pair_system().replace(r#"mass="1"/></Particles>"#, site));
    let [plain, with_site] =
        ["pair", "site"].map(|name| folder.amoeba(&format!("{name}.xml pair.pdb --json")));
    assert_eq!((&with_site.json()["forces"], plain.stderr.as_str()), (&plain.json()["forces"], ""));
    assert!(
        with_site.stderr.starts_with("warning: site.xml: particle 1 is a virtual site"),
        "{}",
        with_site.stderr
    );
}
