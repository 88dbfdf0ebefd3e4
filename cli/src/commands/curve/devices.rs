//! `--device` and some work go in; the work is done there, or on every device, and its encoded points come out.

use super::job::{Input, Job};
use crate::common::{Choice, every_device};
use crate::compare::{Trial, add_trials};
use crate::failure::{Failure, Result};
use crate::report::Report;
use isofold::Device;
use isofold_curves::{Check, Point, Table};
use isofold_files::Block;
use std::time::Instant;

/// What some work gave, and where.
pub struct Done {
    /// The encoded points.
    pub bytes: Block,
    pub device: String,
    trials: Vec<(String, Trial)>,
}

impl Done {
    /// Whether every device gave the same.
    pub fn agrees(&self) -> bool {
        !self.trials.iter().any(|(_, trial)| matches!(trial, Trial::Ran { difference: Some(_), .. }))
    }

    /// Adds how each device fared, under `--device all`. The report fails if any differ.
    pub fn add_trials_to(&self, report: &mut Report) {
        if !self.trials.is_empty() {
            add_trials(report, &self.trials);
        }
    }
}

/// `work` gives points of `size` bytes. Under `--device all` the first device gives the result.
pub fn run(
    job: &mut Job,
    input: &Input,
    size: usize,
    work: impl Fn(&Job, &Device) -> Result<Block>,
) -> Result<Done> {
    job.tell_remarks();
    if let Choice::One(device) = &job.choice {
        let device = Table::device_for(
            &device.alone(),
            input.points.group,
            job.share(input.points.count(), 1).len(),
            input.check,
        );
        return Ok(Done { bytes: work(job, &device)?, device: device.id(), trials: Vec::new() });
    }
    let timed = |id: &str| {
        let (began, device) = (Instant::now(), job.common.open(id)?);
        warm_up(&device, input)?;
        let (compile, bytes) = (began.elapsed().as_secs_f64(), work(job, &device)?);
        Ok::<_, Failure>((bytes, compile, began.elapsed().as_secs_f64() - compile))
    };
    let ids = every_device();
    let (first, compile, run) = timed(&ids[0])?;
    let mut trials = vec![(ids[0].clone(), Trial::Ran { compile, run, difference: None })];
    for id in &ids[1..] {
        let trial = match timed(id) {
            Ok((bytes, compile, run)) => {
                let at = first.chunks(size).zip(bytes.chunks(size)).position(|(want, got)| want != got);
                Trial::Ran { compile, run, difference: at.map(|at| format!("result {at} is another point")) }
            }
            Err(Failure::Unsupported(reason)) => Trial::Refused(reason),
            Err(failure @ Failure::System(_)) => return Err(failure),
            // The first device took these points.
            Err(failure) => Trial::Ran { compile: 0.0, run: 0.0, difference: Some(failure.to_string()) },
        };
        trials.push((id.clone(), trial));
    }
    Ok(Done { bytes: first, device: "all".into(), trials })
}

/// Checks and adds one point, so that a GPU has its kernels before the clock starts.
fn warm_up(device: &Device, Input { points, check }: &Input) -> Result<()> {
    let bytes = Point::generator(points.group).encode(points.encoding)?;
    let table =
        Table::decode_with(device, points.group, points.encoding, &bytes, Check::Subgroup.min(*check))?;
    Ok(table.sum(isofold_curves::Selection::all()).map(drop)?)
}
