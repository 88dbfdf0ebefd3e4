//! System and State XML.

use super::*;
use isofold_amoeba_formats::{Axes, Method, Polarization};

const BOX: &str = r#"<PeriodicBoxVectors><A x="2" y="0" z="0"/><B x=".5" y="3" z="0"/><C x="-1" y="1" z="4"/></PeriodicBoxVectors>"#;
const CELL: Cell = [[2.0, 0.0, 0.0], [0.5, 3.0, 0.0], [-1.0, 1.0, 4.0]];

/// Six atoms, one of each axis type. Atom `i` starts on line `8 + 5 * i`.
pub fn system_text() -> String {
    let particle = |index: usize| {
        let [z, x, y] = [1, 2, 3].map(|step| (index + step) % 6);
        format!(
            r#"<Particle axisType="{index}" charge="-.{index}5" damp=".3" multipoleAtomX="{x}" multipoleAtomY="{y}" multipoleAtomZ="{z}" polarity="1e-03" thole=".39">
<Dipole d0="1" d1="2" d2="3"/><Quadrupole q0="1" q1="2" q2="3" q3="4" q4="5" q5="6" q6="7" q7="8" q8="9"/>
<Covalent12><Cv v="{z}"/><Cv v="{x}"/></Covalent12><Covalent13/><Covalent14/><Covalent15><Cv v="{y}"/></Covalent15>
<PolarizationCovalent11><Cv v="{index}"/></PolarizationCovalent11><PolarizationCovalent12><Cv v="{z}"/></PolarizationCovalent12>
</Particle>
"#
        )
    };
    format!(
        r#"<?xml version="1.0" ?>
<System type="System" version="1">{BOX}
<Particles>{}<Particle mass="0"><TwoParticleAverageSite p1="0" p2="1"/></Particle></Particles>
<Forces><!-- <Force> --><Force name="AmoebaMultipoleForce" type="CustomCVForce"><Force type="HarmonicBondForce"/></Force>
<Force aEwald="4.5" cutoffDistance=".7" ewaldErrorTolerance=".0005" mutualInducedMaxIterations="80" mutualInducedTargetEpsilon="1e-06" name="a &amp; b" nonbondedMethod="1" polarizationType="2" type="AmoebaMultipoleForce" version="4">
<MultipoleParticleGridDimension d0="11" d1="12" d2="13"/><ExtrapolationCoefficients c1=".75" c0=".25"/>
<MultipoleParticles>
{}</MultipoleParticles></Force>
</Forces></System>
"#,
        r#"<Particle mass="1.5"/>"#.repeat(5),
        (0..6).map(particle).collect::<String>()
    )
}

pub fn state_text() -> String {
    format!(
        r#"<?xml version="1.0" ?>
<State time="0" type="State" version="1">{BOX}
<Positions><Position x=".1" y="-.2" z="3e-05"/>
<Position z="6" y="5" x="4"/></Positions>
<Velocities><Velocity x="9" y="9" z="9"/></Velocities></State>
"#
    )
}

#[test]
fn every_value_of_a_system_arrives() {
    let SystemFile { system, skipped, .. } = system(system_text()).unwrap();
    assert_eq!(skipped, ["CustomCVForce"]);
    let Method::Pme(pme) = system.method else { panic!("no PME") };
    assert_eq!((pme.cutoff, pme.tolerance, pme.alpha, pme.grid), (0.7, 5e-4, 4.5, [11, 12, 13]));
    assert_eq!((system.epsilon, system.max_iter, system.cell), (1e-6, 80, Some(CELL)));
    assert_eq!(system.polarization, Polarization::Extrapolated(vec![0.25, 0.75]));
    let axes = [
        Axes::ZThenX { atoms: [1, 2], chirality: Some(3) },
        Axes::Bisector([2, 3]),
        Axes::ZBisect([3, 4, 5]),
        Axes::ThreeFold([4, 5, 0]),
        Axes::ZOnly(5),
        Axes::None,
    ];
    assert_eq!(system.atoms.iter().map(|atom| atom.axes).collect::<Vec<_>>(), axes);
    let atom = &system.atoms[1];
    assert_eq!(
        [atom.mass, atom.charge, atom.damping, atom.polarizability, atom.thole],
        [1.5, -0.15, 0.3, 1e-3, 0.39]
    );
    assert_eq!((atom.dipole, atom.quadrupole[1]), ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]));
    assert_eq!((&atom.bonded, &atom.group), (&[vec![2, 3], vec![], vec![], vec![4]], &vec![1]));
}

#[test]
fn old_versions_get_openmms_defaults() {
    let text = system_text().replace(r#"<ExtrapolationCoefficients c1=".75" c0=".25"/>"#, "");
    let of_version = |version: u32, text: &str| {
        system(text.replace(r#"version="4""#, &format!(r#"version="{version}""#)))
            .unwrap()
            .system
            .polarization
    };
    assert_eq!(of_version(2, &text), Polarization::extrapolated());
    assert_eq!(of_version(0, &text.replace(r#"polarizationType="2""#, "")), Polarization::Mutual);
}

#[test]
fn a_bad_system_is_refused_with_its_line_and_cause() {
    let changes = [
        (
            r#"type="AmoebaMultipoleForce""#,
            r#"type="NonbondedForce""#,
            "no AmoebaMultipoleForce (its forces: CustomCVForce, Nonb",
        ),
        ("</Forces>", r#"<Force type="AmoebaMultipoleForce"/></Forces>"#, "a second AmoebaMultipoleForce"),
        ("CustomCVForce", "AmoebaGeneralizedKirkwoodForce", "implicit solvent"),
        ("CustomCVForce", "HippoNonbondedForce", "HIPPO"),
        (r#"version="1""#, r#"version="2""#, "line 2: this <System> is of version 2"),
        (r#"version="4""#, r#"version="5""#, "line 5: this AmoebaMultipoleForce is of version 5"),
        (r#"<Particle mass="1.5"/>"#, "", "5 particles, but its AmoebaMultipoleForce has 6"),
        (r#"axisType="2""#, r#"axisType="6""#, "line 18: atom 2 has axis type 6"),
        (
            r#"multipoleAtomY="5""#,
            r#"multipoleAtomY="-1""#,
            "atom 2 has axis type 2, which needs a `multipoleAtomY`",
        ),
        (
            r#"multipoleAtomZ="2""#,
            r#"multipoleAtomZ="6""#,
            "line 13: atom 1 refers to atom 6, but the last is 5",
        ),
        (r#"<Cv v="1"/>"#, r#"<Cv v="-1"/>"#, "line 10: `v` is \"-1\""),
        (r#"thole=".39""#, r#"thole="0,39""#, "line 8: `thole` is \"0,39\""),
        (r#"thole=".39""#, r#"thole="nan""#, "not a finite number"),
        (r#"thole=".39""#, r#"thole=".39" thole=".4""#, "`thole` twice"),
        ("<Covalent13/>", "", "atom 0 has no <Covalent13>"),
        ("c1=", "c2=", "no gap"),
        (r#"nonbondedMethod="1""#, r#"nonbondedMethod="4""#, "`nonbondedMethod` is 4"),
        ("</Forces></System>", "", "cut off"),
        ("</Particles>", "</Forces>", "line 3: this is not valid XML"),
        ("<Forces>", &"<a>".repeat(100), "nested"),
    ];
    for (from, to, cause) in changes {
        refused(system(system_text().replacen(from, to, 1)), cause);
    }
    refused(system(state_text()), "a <State>, not a <System>");
    refused(system("ATOM <b>"), "not XML");
    refused(system(""), "empty");
    refused(system(format!("<System a=\"{}", " ".repeat(17 << 20))), "longer than 16 MiB");
}

#[test]
fn states_give_positions_and_boxes() {
    let want = (vec![[0.1, -0.2, 3e-5], [4.0, 5.0, 6.0]], Some(CELL));
    assert_eq!(frames(state_text().repeat(2)), [want.clone(), want]);
    refused(read(state_text().replace("Position", "Force")), "no positions");
    refused(read(state_text().replace(r#" y="5""#, "")), "line 4: <Position> has no `y`");
    refused(read(state_text().replace(r#"version="1""#, r#"version="2""#)), "this <State> is of version 2");
    refused(read(system_text()), "a <System>, not a <State>");
}

#[test]
fn xml_reads_alike_however_it_was_saved() {
    for bytes in as_saved(&system_text()) {
        assert_eq!(system(bytes).unwrap().system, system(system_text()).unwrap().system);
    }
    for bytes in as_saved(&state_text()) {
        assert_eq!(frames(bytes), frames(state_text()));
    }
}
