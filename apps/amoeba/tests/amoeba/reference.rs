//! The nine cases that OpenMM's Reference platform recorded, in the folder that `ISOFOLD_AMOEBA_REFERENCE` names.

use crate::{cpu, distance};
use isofold::Device;
use isofold_amoeba::{Context, Precision};
use isofold_amoeba_formats::{Frames, read_system};
use serde_json::Value;
use std::io::Read;
use std::path::PathBuf;

const CASES: [&str; 9] = [
    "water_dimer",
    "water_cluster",
    "peptide",
    "peptide_direct",
    "peptide_extrapolated",
    "peptide_frames",
    "ion_water_pme",
    "peptide_pme",
    "water_pme",
];

fn file(case: &str, name: &str) -> PathBuf {
    let plain =
        PathBuf::from(std::env::var_os("ISOFOLD_AMOEBA_REFERENCE").expect("ISOFOLD_AMOEBA_REFERENCE"))
            .join(case)
            .join(name);
    if plain.exists() { plain } else { plain.with_file_name(format!("{name}.gz")) }
}

fn expected(case: &str) -> Value {
    let (bytes, mut text) = (std::fs::read(file(case, "expected.json")).unwrap(), Vec::new());
    let zipped = flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut text).is_ok();
    serde_json::from_slice(if zipped { &text } else { &bytes }).unwrap()
}

fn check(device: &Device) {
    for case in CASES {
        let (system, wanted) = (read_system(&file(case, "system.xml")).unwrap().system, expected(case));
        let frame = Frames::open(&file(case, "state.xml")).unwrap().next().unwrap().unwrap();
        let vectors = |key: &str| serde_json::from_value::<Vec<[f64; 3]>>(wanted[key].clone()).unwrap();
        let forces = vectors(if case == "peptide_frames" { "numerical_forces" } else { "forces" });
        for (precision, tolerance) in [(Precision::Double, 1e-6), (Precision::Mixed, 1e-4)] {
            let [mut context, mut on_cpu] =
                [device, &cpu()].map(|device| Context::new(device, &system, precision).unwrap());
            let found = context.evaluate(&frame.positions, frame.cell.as_ref()).unwrap();
            let errors = [
                (found.energy / wanted["energy"].as_f64().unwrap() - 1.0).abs(),
                (found.permanent_energy / wanted["permanent_energy"].as_f64().unwrap() - 1.0).abs(),
                distance(&found.forces, &forces),
                distance(&found.induced_dipoles, &vectors("induced_dipoles")),
                distance(
                    &context.permanent_dipoles(&frame.positions, frame.cell.as_ref()).unwrap(),
                    &vectors("lab_dipoles"),
                ),
            ];
            println!(
                "{case}, {precision:?}: {} steps, errors {:?}",
                found.iterations,
                errors.map(|error| format!("{error:.0e}"))
            );
            assert!(errors.iter().all(|&error| error < tolerance), "{case}, {precision:?}: {errors:?}");
            assert!(
                found == on_cpu.evaluate(&frame.positions, frame.cell.as_ref()).unwrap(),
                "{case}, {precision:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs ISOFOLD_AMOEBA_REFERENCE"]
fn reference_data_on_the_processor() {
    check(&Device::open("cpu:scalar").unwrap());
}

#[test]
#[ignore = "needs an OpenCL device, and ISOFOLD_AMOEBA_REFERENCE"]
fn reference_data_on_opencl() {
    check(&Device::open("opencl").unwrap());
}

#[test]
#[ignore = "needs an NVIDIA GPU, and ISOFOLD_AMOEBA_REFERENCE"]
fn reference_data_on_cuda() {
    check(&Device::open("cuda").unwrap());
}
