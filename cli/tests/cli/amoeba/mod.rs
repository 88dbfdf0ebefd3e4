//! `amoeba`, on an ion beside an atom that it polarizes, and on the example's water.

mod frame;
mod reference;
mod refusals;
mod trajectory;

use crate::{Folder, Outcome};
use serde_json::{Value, json};

const COULOMB: f64 = 138.93545764438198;
const POLARIZABILITY: f64 = 0.002;

/// Nothing is damped, so the results have closed forms.
fn pair_system() -> String {
    let particle = |index: usize, charge: f64, polarity: f64| {
        let zeros =
            |letter: char, count| (0..count).map(|at| format!(" {letter}{at}=\"0\"")).collect::<String>();
        format!(
            r#"<Particle axisType="5" charge="{charge}" damp="0" polarity="{polarity}" thole=".39"><Dipole{}/><Quadrupole{}/>
<Covalent12/><Covalent13/><Covalent14/><Covalent15/><PolarizationCovalent11><Cv v="{index}"/></PolarizationCovalent11></Particle>"#,
            zeros('d', 3),
            zeros('q', 9)
        )
    };
    format!(
        r#"<System><Particles><Particle mass="1"/><Particle mass="1"/></Particles><Forces>
<Force type="AmoebaVdwForce"/><Force type="CustomBondForce"/><Force type="CustomBondForce"/>
<Force type="AmoebaMultipoleForce" version="4" nonbondedMethod="0" polarizationType="0" mutualInducedMaxIterations="60"
mutualInducedTargetEpsilon="1e-8"><MultipoleParticles>{}{}</MultipoleParticles></Force></Forces></System>"#,
        particle(0, 1.0, 0.0),
        particle(1, 0.0, POLARIZABILITY)
    )
}

/// A model for each distance along x, in nm.
fn pair_models(distances: &[f64]) -> String {
    let atom = |label: &str, x: f64| format!("HETATM    1 {label:18}{:8.3}   0.000   0.000\n", 10.0 * x);
    let model =
        |&x: &f64| format!("MODEL\n{}{}ENDMDL\n", atom("NA    NA A   1", 0.0), atom("=AR   AR A   2", x));
    distances.iter().map(model).collect()
}

fn pair_energy(distance: f64) -> f64 {
    -0.5 * COULOMB * POLARIZABILITY / (distance * distance * distance * distance)
}

impl Folder {
    /// It holds `pair.xml` and `pair.pdb`.
    fn with_pair(distances: &[f64]) -> Folder {
        let folder = Folder::new();
        folder.write("pair.xml", pair_system());
        folder.write("pair.pdb", pair_models(distances));
        folder
    }

    /// It holds the example's files.
    fn with_water() -> Folder {
        let folder = Folder::new();
        folder.run(&["example", "amoeba"]).text();
        folder
    }

    fn amoeba(&self, words: &str) -> Outcome {
        self.run(&["amoeba"].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
    }

    fn array(&self, file: &str, key: &str) -> Vec<f64> {
        self.load(file).into_iter().find(|array| array.0 == key).expect(key).2
    }
}

fn flat(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(flat).collect())
}

/// By the relative L2 norm.
fn error(got: &Value, want: &Value) -> f64 {
    let (got, want) = (flat(got), flat(want));
    assert_eq!(got.len(), want.len());
    let squares: f64 = got.iter().zip(&want).map(|(got, want)| (got - want) * (got - want)).sum();
    (squares / want.iter().map(|want| want * want).sum::<f64>()).sqrt()
}

#[track_caller]
fn assert_near(got: &Value, want: &Value, tolerance: f64, what: &str) {
    assert!(error(got, want) < tolerance, "{what}: the error is {:e}", error(got, want));
}
