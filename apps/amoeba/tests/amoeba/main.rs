//! The physics against what must hold of it and against OpenMM's recorded results, and every device against the processor.

mod bits;
mod physics;
mod reference;
mod refusals;
mod systems;

use isofold::Device;

fn cpu() -> Device {
    Device::open("cpu").unwrap()
}

/// The length of the difference, over that of `wanted`.
fn distance(found: &[[f64; 3]], wanted: &[[f64; 3]]) -> f64 {
    assert_eq!(found.len(), wanted.len());
    let pairs = || found.as_flattened().iter().zip(wanted.as_flattened());
    (pairs().map(|(a, b)| (a - b) * (a - b)).sum::<f64>() / pairs().map(|(_, b)| b * b).sum::<f64>()).sqrt()
}
