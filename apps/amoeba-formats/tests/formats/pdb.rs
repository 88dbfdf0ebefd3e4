//! PDB files.

use super::*;

fn cryst1([a, b, c]: [f64; 3], [alpha, beta, gamma]: [f64; 3]) -> String {
    format!("CRYST1{a:9.3}{b:9.3}{c:9.3}{alpha:7.2}{beta:7.2}{gamma:7.2} P 1           1\n")
}

/// `label` is columns 13 to 27.
fn atom(start: &str, label: &str, [x, y, z]: [f64; 3]) -> String {
    format!("{start:11} {label:15}   {x:8.3}{y:8.3}{z:8.3}  1.00  0.00\n")
}

/// Two models of two atoms. The second atom is on line 6.
pub fn text() -> String {
    let model = |x: f64| {
        let first = atom("ATOM      1", " OG  SER A  12", [x, -100.0, 1234.5]);
        format!(
            "MODEL        1\n{first}TER       2\n{}ENDMDL\n",
            atom("HETATM    3", "NA    NA B   1A", [0.0, 5.0, 2.5])
        )
    };
    format!(
        "REMARK   1 ATOM\n{}{}{}CONECT    1    3\nEND\n",
        cryst1([20.0, 30.0, 40.0], [90.0; 3]),
        model(10.0),
        model(20.0)
    )
}

#[test]
fn models_are_frames_and_a_box_holds_until_the_next() {
    let cell = Some([[2.0, 0.0, 0.0], [0.0, 3.0, 0.0], [0.0, 0.0, 4.0]]);
    let want = [1.0, 2.0].map(|x| (vec![[x, -10.0, 123.45], [0.0, 0.5, 0.25]], cell));
    for (from, to) in [("", ""), ("ENDMDL\n", ""), ("ENDMDL", "END"), ("MODEL        1\n", "")] {
        assert_eq!(frames(text().replace(from, to)), want, "{from}");
    }
    let sides = frames(text() + &text().replacen("20.000", "21.000", 1));
    assert_eq!(sides.iter().map(|frame| frame.1.unwrap()[0][0]).collect::<Vec<_>>(), [2.0, 2.0, 2.1, 2.1]);
    for bytes in as_saved(&text()) {
        assert_eq!(frames(bytes), want);
    }
}

#[test]
fn atoms_have_names_and_the_length_is_estimated() {
    with_file(text().repeat(10), |path| {
        let mut file = Frames::open(path).unwrap();
        file.nth(3).unwrap().unwrap();
        assert_eq!(
            [0, 1, 2].map(|atom| file.atom_name(atom)),
            [Some("OG SER A 12".into()), Some("NA NA B 1A".into()), None]
        );
        assert_eq!(file.estimated_count(), Some(20));
    });
}

#[test]
fn a_box_is_reduced_and_a_dummy_is_none() {
    let cell =
        |lengths, angles| read(cryst1(lengths, angles) + &atom("ATOM", " O", [0.0; 3])).map(|all| all.0[0].1);
    assert_eq!([[1.0; 3], [0.0; 3]].map(|lengths| cell(lengths, [90.0; 3]).unwrap()), [None; 2]);
    // B is (3, 3 √3, 0) before A is taken from it.
    let want = [[4.0, 0.0, 0.0], [-1.0, 27f64.sqrt(), 0.0], [0.0, 0.0, 5.0]];
    assert_cell(cell([40.0, 60.0, 50.0], [90.0, 90.0, 60.0]).unwrap(), want);
    refused(cell([20.0; 3], [150.0; 3]), "line 1: the box's angles leave it no volume");
    refused(cell([20.0, -1.0, 20.0], [90.0; 3]), "lengths");

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (lengths, angles) =
            ([(); 3].map(|()| random.u8(10..90).into()), [(); 3].map(|()| random.u8(65..115).into()));
        let [a, b, c] = cell(lengths, angles).unwrap().unwrap();
        let [x, y, z] = angles.map(|angle: f64| isofold_maths::Real::cos(angle.to_radians()));
        let volume =
            lengths.iter().product::<f64>() / 1e3 * (1.0 - x * x - y * y - z * z + 2.0 * x * y * z).sqrt();
        assert!((a[0] * b[1] * c[2] / volume - 1.0).abs() < 1e-12);
        assert!(a[0] >= 2.0 * b[0].abs().max(c[0].abs()) && b[1] >= 2.0 * c[1].abs(), "{a:?} {b:?} {c:?}");
    }
}

#[test]
fn the_first_of_alternate_locations_counts() {
    let labels = [
        " CB ASER A   1",
        " OG ASER A   1",
        " CB BSER A   1",
        " OG BSER A   1",
        " OG BSER A   2",
        " OG CSER A   2",
        " SG DCYS A   2",
    ];
    let text: String =
        (0..).zip(labels).map(|(x, label)| atom("ATOM", label, [f64::from(10 * x); 3])).collect();
    let (frames, warning) = read(text).unwrap();
    assert_eq!(frames[0].0, [[0.0; 3], [1.0; 3], [4.0; 3]]);
    assert!(warning.unwrap().contains("alternate locations"));
}

#[test]
fn serial_numbers_may_overflow() {
    let starts = ["ATOM  99999", "ATOM 100000", "ATOM  A0000", "ATOM  *****", "HETATMA0001"];
    let text: String = starts.map(|start| atom(start, " O   HOH A9999", [10.0; 3])).concat().repeat(20_001);
    assert!(frames(text)[0].0 == vec![[1.0; 3]; 100_005]);
}

#[test]
fn a_bad_record_is_refused_with_its_line() {
    for end in ["\n", "\r\n", "\r"] {
        refused(
            read(text().replace("  2.500", "    nan").replace('\n', end)),
            "line 6: z belongs in columns 47 to 54",
        );
    }
    refused(read(text().replace("HETATM    3", "HETATM     3 ")), "line 6: ");
    refused(
        read(text().replace("00  1.00  0.00", "")),
        "line 4: z belongs in columns 47 to 54, but the line ends",
    );
    refused(read(text() + &cryst1([9.0; 3], [90.0; 3])), "no atoms follow");
    refused(read("1 2 3\n"), "no ATOM or HETATM");
    refused(read("data_1ABC\nATOM 1 N N"), "mmCIF");
    refused(read(b"\0\0\x07\xcb\0\0\0\x09"), "XTC");
}

#[test]
fn elements_must_fit_the_masses() {
    // The first atom is bonded to all the others.
    let warning = |atoms: &[(&str, &str, f64)]| {
        let mut system = isofold_amoeba_formats::System::default();
        system.atoms.resize(atoms.len(), Default::default());
        system.atoms.iter_mut().zip(atoms).for_each(|(atom, given)| atom.mass = given.2);
        system.atoms[0].bonded[0] = (1..atoms.len()).collect();
        let record = |(name, element, _): &(&str, &str, f64)| {
            format!("{:76}{element}\n", atom("ATOM      1", name, [0.0; 3]).trim_end())
        };
        with_file(String::from_iter(atoms.iter().map(record)), |path| {
            let mut file = Frames::open(path).unwrap();
            file.next().unwrap().unwrap();
            file.order_warning(&system)
        })
    };
    let [light, heavy] = [1.008, 4.0].map(|mass| (" H", " H", mass));
    let sound: [&[_]; 4] = [
        &[(" O", " O", 15.999), light, (" D", " D", 2.014), (" M", "EP", 0.0)],
        &[(" C", " C", 3.035), heavy, heavy, heavy],
        &[(" O", " O", 0.0), (" H", " H", 0.0), ("CL", "Cl", 35.45)],
        &[(" NA", "", 22.99), ("HG", "", 200.6), (" U", " U", 238.0)],
    ];
    for atoms in sound {
        assert_eq!(warning(atoms), None, "{atoms:?}");
    }
    let unsound: [(&[_], _); 4] = [
        (&[(" H", " H", 15.999), light, (" O", " O", 1.008)], "atom 0 (H) is H, but has the mass 15.999"),
        (&[(" N", " N", 12.011), light], "atom 0 (N) is N"),
        (&[(" C", " C", 12.011), ("NA", "Na", 35.45), ("CL", "cl", 22.99)], "2 of 3"),
        (&[(" O", "", 1.008), (" H1", "", 15.999)], "atom 1 (H1) is H"),
    ];
    for (atoms, cause) in unsound {
        assert!(warning(atoms).is_some_and(|warning| warning.contains(cause)), "{atoms:?}");
    }
}
