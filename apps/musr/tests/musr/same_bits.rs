//! Simulated counts and whole fits have the same bits everywhere.

use crate::support::*;
use isofold::Device;
use isofold_musr::{NUMERICS, Options, Report, Simulation};
use sha2::{Digest, Sha256};

/// For [`NUMERICS`] 2: a long likelihood fit, whose points form a grid, and a short asymmetry with a table.
const PINNED: [&str; 2] = ["7f18bec2e5320e40", "c7a1fa3a737b5e7f"];

fn hash(report: &Report) -> String {
    let (matrix, mut numbers) =
        (report.covariance.as_ref().unwrap(), vec![report.value, report.evaluations as f64]);
    for (number, found) in report.parameters.iter().enumerate() {
        numbers.extend(
            [found.value, matrix.get(0, number)]
                .into_iter()
                .chain(found.error)
                .chain(found.minos.into_iter().flatten()),
        );
    }
    let digest = Sha256::digest(numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>());
    digest[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn hashes(device: &Device) -> [String; 2] {
    let long = setup(&HISTOGRAMS.replace("packing 5", "packing 1"), "MAX_LIKELIHOOD\nMINIMIZE\nMINOS");
    let tabulated =
        ASYMMETRY.replace("statGssKt 3", "statGssKTLF 5 3").replace("THEORY", "5 larmor 0.1 0\nTHEORY");
    [long, setup(&tabulated, "MINIMIZE\nMINOS")].map(|setup| {
        // A kernel that only draws the data would add much to the time of compiling.
        let simulation = Simulation::new(&setup, &cpu(), &Options::default(), &recipe(7)).unwrap();
        let mut fit = simulation.fit(device, &Options::default()).unwrap();
        displace(&mut fit, 2.0);
        hash(&fit.run().unwrap())
    })
}

#[test]
fn whole_fits_are_pinned_on_every_cpu() {
    assert_eq!(NUMERICS, 2);
    for (name, threads, tuning) in
        [("cpu", 1, 0), ("cpu", 3, 1), ("cpu:scalar", 2, 0), ("cpu,cpu:scalar", 2, 2)]
    {
        assert_eq!(
            hashes(&Device::open(name).unwrap().with_threads(threads).with_tuning(tuning)),
            PINNED,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn whole_fits_are_pinned_on_opencl() {
    assert_eq!(hashes(&Device::open("opencl").unwrap()), PINNED);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn whole_fits_are_pinned_on_cuda() {
    assert_eq!(hashes(&Device::open("cuda").unwrap()), PINNED);
}
