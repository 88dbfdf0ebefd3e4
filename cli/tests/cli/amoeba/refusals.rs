//! Bad input ends with status 2 and its cause, and changes no file.

use super::*;

#[test]
fn bad_systems_and_positions_are_named() {
    let folder = Folder::with_water();
    folder.write("pair.xml", pair_system());
    folder.write("clash.pdb", pair_models(&[0.002]));
    folder.write("solvent.xml", pair_system().replace("AmoebaVdwForce", "AmoebaGeneralizedKirkwoodForce"));
    folder.write("small.pdb", folder.text("water.pdb").replacen("19.080", "13.000", 1));
    folder.write("old.json", "old");
    let (before, cases) = (
        folder.listing(),
        [
            ("pair.xml water.pdb", "water.pdb has 648 atoms, but pair.xml has 2"),
            ("pair.xml trajectory.pdb", "trajectory.pdb, frame 0 has 648 atoms"),
            ("pair.xml clash.pdb", "atoms 0 (NA NA A 1) and 1 (=AR AR A 2) clash: they are 0.0020 nm apart"),
            ("solvent.xml water.pdb", "solvent.xml, line 2"),
            ("system.xml small.pdb", "cutoff"),
            ("water.pdb system.xml", "water.pdb: this is not XML"),
            ("system.xml system.xml", "not a <State>"),
            ("system.xml missing.pdb", "missing.pdb: "),
            ("system.xml water.pdb --epsilon -1", "above 0"),
            ("system.xml water.pdb --precision single", "double, mixed"),
            ("system.xml trajectory.pdb --potential points.csv", "--out FILE.npz"),
        ],
    );
    for (words, cause) in cases {
        folder.amoeba(&format!("{words} --out old.json --out new.csv")).fails(2, &[cause]);
    }
    assert_eq!((folder.listing(), folder.text("old.json")), (before, "old".into()));
}

#[test]
fn bad_points_and_outputs_are_named() {
    let folder = Folder::with_pair(&[0.5]);
    let files = [
        ("1 2\n3 4\n", "needs x, y and z"),
        ("x,y,z\n1,2,3\n1,,3\n", "point 1"),
        ("x (A),y (A),z (A)\n1,2,3\n", "in nm, or else three columns and no header; it has x_A, y_A, z_A\n"),
        ("1 2 3\n4 5 six\n", "row 2"),
        ("0.5 0 0\n", "atom 1"),
    ];
    for (text, cause) in files {
        folder.write("points.csv", text);
        folder.amoeba("pair.xml pair.pdb --potential points.csv").fails(2, &[cause]);
    }
    let outputs = [
        ("--potential points.csv --out ./points.csv", "would replace the input"),
        ("--out forces.txt", ".json, .npz, .csv or .tsv"),
        ("--out a.csv --out ./a.csv", "the same file"),
        ("--out nowhere/a.csv", "cannot write in"),
    ];
    for (words, cause) in outputs {
        folder.amoeba(&format!("pair.xml pair.pdb {words}")).fails(2, &[cause]);
    }
}

#[test]
fn no_device_takes_the_place_of_a_missing_one() {
    Folder::with_pair(&[0.5]).amoeba("pair.xml pair.pdb --device cuda:99").fails(1, &["cuda"]);
}
