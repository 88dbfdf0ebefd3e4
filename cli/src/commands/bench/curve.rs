//! `isofold bench curve`: a device goes in; its rates for checking, adding and multiplying points come out.

use super::{BUDGET, MOST_RUNS};
use crate::compare::best_time;
use crate::failure::{Result, refuse};
use crate::monitor::Monitor;
use crate::report::{Report, duration, table};
use isofold::{Array, Device, Kernel};
use isofold_curves::{Check, Encoding, Group, Point, Selection, Table, progression};
use serde_json::json;

/// The logarithm of a table's points: on a processor, on a GPU, and at most.
const SIZES: [u8; 3] = [16, 20, 26];
/// Checking is timed on a part of the table, since it costs some hundred additions a point.
const CHECKED_SHARE: usize = 16;
const COMMITTEE: usize = 512;
const GROUPS: [(Group, Encoding); 3] = [
    (Group::Bls12_381G1, Encoding::Zcash),
    (Group::Bls12_381G2, Encoding::Zcash),
    (Group::Bn254G1, Encoding::Arkworks),
];

pub(super) fn run(device: &Device, size: Option<u8>, monitor: &Monitor) -> Result<Report> {
    let [on_cpu, on_gpu, most] = SIZES;
    if size > Some(most) {
        refuse!("--size is at most {most} for curves");
    }
    let device = Table::device_for(device, GROUPS[0].0, 1 << size.unwrap_or(on_gpu), Check::Subgroup);
    let id = device.id();
    let is_gpu =
        !id.starts_with("cpu") && isofold::devices().devices.iter().any(|info| info.id == id && info.is_gpu);
    let points = 1usize << size.unwrap_or(if is_gpu { on_gpu } else { on_cpu });
    let draw = |count: usize, below: usize| -> Result<Vec<u32>> {
        let kernel = Kernel::parse(&format!("uint32(random({count}, seed={count}) * {below})"), &[])?;
        let drawn: Array = kernel.run(&Device::open("cpu")?, ())?;
        Ok(bytemuck::pod_collect_to_vec(drawn.as_bytes().expect("it is on the host")))
    };
    let (bits, indices) = (draw(points / 32, u32::MAX as usize)?, draw(points, points)?);
    let mut scalars = draw(8 * points, u32::MAX as usize)?;
    scalars.iter_mut().skip(7).step_by(8).for_each(|top| *top >>= 2);
    let selected = bits.iter().map(|word| word.count_ones() as usize).sum();
    let committees: Vec<_> = indices.chunks(COMMITTEE).map(Selection::indices).collect();
    let (bits, scalars) = (device.upload(&bits[..])?, device.upload(&scalars[..])?);

    let (mut rows, mut kernels, mut method) = (Vec::new(), Vec::new(), "");
    for (group, encoding) in GROUPS {
        monitor.begin(&format!("making points of {group}"), None);
        let multiple = |factor: u64| Point::generator(group).times(&factor.into());
        let (first, step) = (multiple(0x9e37_79b9_7f4a_7c15), multiple(0x2545_f491_4f6c_dd1d));
        let (all, checked) = (progression(&device, &first, &step, points)?, points / CHECKED_SHARE);
        let bytes = progression(&device, &first, &step, checked)?.encode(encoding)?;
        let mut time = |name: &str, count: usize, work: &dyn Fn() -> isofold_curves::Result<()>| {
            monitor.begin(&format!("timing {name} on {group}"), None);
            work()?;
            let seconds = best_time(BUDGET, MOST_RUNS, || Ok(work()?))?;
            let (group, rate) = (group.to_string(), count as f64 / seconds);
            kernels.push(json!({
                "kernel": name, "group": group, "points": count, "seconds": seconds, "mpoint_per_s": rate / 1e6,
            }));
            rows.push([
                group,
                name.into(),
                count.to_string(),
                duration(seconds),
                format!("{:.3}", rate / 1e6),
            ]);
            Result::Ok(())
        };
        time("decompress and check", checked, &|| Table::decode(&device, group, encoding, &bytes).map(drop))?;
        time("sum under a bitmap", selected, &|| all.sum(Selection::bitmap(&bits)).map(drop))?;
        time("sums of 512 indices", points, &|| all.sums(&committees).map(drop))?;
        time("msm", points, &|| all.msm(&scalars).map(drop))?;
        method = all.method();
    }
    let threads = device.threads();
    let on_threads = if id.starts_with("cpu") { format!(", threads: {threads}") } else { String::new() };
    let text = format!(
        "{id} ({method}){on_threads}, 2^{} points a table; best of several runs\n\n{}",
        points.ilog2(),
        table(["group", "work", ">points", ">time", ">Mpoint/s"], rows)
    );
    Ok(Report::new(text, json!({"device": id, "threads": threads, "elements": points, "kernels": kernels})))
}
