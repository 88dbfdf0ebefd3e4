//! `isofold bench amoeba`: a device goes in; the time of one evaluation of water, in several ways, comes out.

use super::{BUDGET, MOST_RUNS};
use crate::commands::example::water;
use crate::compare::best_time;
use crate::failure::{Result, refuse};
use crate::monitor::Monitor;
use crate::report::{Report, duration, table};
use isofold::Device;
use isofold_amoeba::{Context, Method, Polarization, Precision};
use serde_json::json;

/// Unit cells along a side, for 3,000 and 24,000 atoms. With no cutoff there are never more than the first.
const SIDES: [usize; 2] = [5, 10];
const MOST_SIZE: u8 = 20;
/// The evaluations that `auto` is chosen for.
const A_SIMULATION: usize = 1000;

pub(super) fn run(device: &Device, size: Option<u8>, monitor: &Monitor) -> Result<Report> {
    if size > Some(MOST_SIZE) {
        refuse!("--size is at most {MOST_SIZE} for AMOEBA");
    }
    let nearest = |size: u8| (water::SIDE..64).min_by_key(|side| (24 * side.pow(3)).abs_diff(1usize << size));
    let asked = size.and_then(nearest);
    let [side, large] = asked.map_or(SIDES, |side| [side; 2]);
    let device = Context::device_for(device, &water::system(large), A_SIMULATION);
    let mut cases = vec![
        ("no cutoff, mutual", side.min(SIDES[0]), Polarization::Mutual),
        ("PME, direct", side, Polarization::Direct),
        ("PME, extrapolated", side, Polarization::extrapolated()),
        ("PME, mutual", side, Polarization::Mutual),
        ("PME, mutual", large, Polarization::Mutual),
    ];
    cases.dedup();

    let (mut rows, mut kernels) = (Vec::new(), Vec::new());
    for (name, side, polarization) in cases {
        let (mut system, positions) = (water::system(side), water::positions(side, 0));
        system.polarization = polarization;
        if !name.starts_with("PME") {
            system.method = Method::NoCutoff;
        }
        for (width, precision) in [("double", Precision::Double), ("mixed", Precision::Mixed)] {
            let atoms = positions.len();
            monitor.begin(&format!("timing {name}, {atoms} atoms, {width}"), None);
            let mut context = Context::new(&device, &system, precision)?;
            let iterations = context.evaluate(&positions, None)?.iterations;
            let seconds =
                best_time(BUDGET, MOST_RUNS, || Ok(context.evaluate(&positions, None).map(drop)?))?;
            kernels.push(json!({
                "kernel": name, "precision": width, "atoms": atoms, "iterations": iterations, "seconds": seconds,
            }));
            let each = format!("{:.3}", seconds * 1e6 / atoms as f64);
            rows.push([
                name.into(),
                width.into(),
                atoms.to_string(),
                iterations.to_string(),
                duration(seconds),
                each,
            ]);
        }
    }
    let (id, threads) = (device.id(), device.threads());
    let on_threads = if id.starts_with("cpu") { format!(", threads: {threads}") } else { String::new() };
    let text = format!(
        "{id}{on_threads}; water, from positions to forces with no guess; best of several runs\n\n{}",
        table(["work", "precision", ">atoms", ">iterations", ">time", ">µs/atom"], rows)
    );
    Ok(Report::new(text, json!({"device": id, "threads": threads, "kernels": kernels})))
}
