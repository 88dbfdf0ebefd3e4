//! `isofold curve commit`: a KZG setup and blobs go in; a commitment to each blob comes out.

use super::answer;
use super::job::{Input, Job, explain};
use crate::failure::{Failure, Result, refuse};
use crate::report::Report;
use isofold_curves::kzg::Setup;
use isofold_curves::{Check, Error, Group, Point};
use std::hash::Hash;

/// A setup is held whole.
const MOST_POINTS: usize = 1 << 18;

#[derive(clap::Args)]
pub struct Args {
    /// trusted_setup.txt or its JSON form, or just its Lagrange points
    setup: String,
    /// Hex or bytes, with 32 big-endian bytes for each point of the setup; or a Beacon API reply with several blobs
    blob: String,
}

impl Args {
    pub fn inputs(&self) -> Vec<&String> {
        vec![&self.setup, &self.blob]
    }
}

pub fn run(args: &Args, job: &mut Job) -> Result<Report> {
    if job.dialect.group != Group::Bls12_381G1 {
        refuse!("commitments are in BLS12-381 G1, not {}; `curve msm` takes any group", job.dialect.group);
    }
    // A setup is always checked in full.
    let input = Input { check: Check::Subgroup, ..job.input(&args.setup)? };
    let (points, source) = (&input.points, &input.points.source);
    if points.size != 48 {
        refuse!(
            "{source}: a setup has compressed points, and these are {}; `curve convert` can change them",
            points.encoding
        );
    }
    if !points.count().is_power_of_two() || points.count() > MOST_POINTS {
        refuse!(
            "{source}: a setup has a power of two of points, up to 2^18, and this has {}",
            points.count()
        );
    }
    let size = 32 * points.count();
    let blobs = job.reader.blobs(&args.blob, size)?;
    job.compare(&format!("blobs in {}", blobs.source), |hasher| {
        blobs.bytes[..].hash(hasher);
        Ok(())
    })?;
    answer::of(job, &input, |job, device| {
        let (count, message) = (blobs.bytes.len() / size, format!("committing on {}", device.id()));
        job.monitor.begin(&message, (count > 1).then_some(count as u64));
        let setup = Setup::new(device, &points.bytes).map_err(|error| match error {
            Error::Point { .. } => explain(error, points, 0),
            other => Failure::from(other).about(source),
        })?;
        let share = job.share(count, 1);
        let commit = |(number, blob)| {
            if !share.contains(&number) {
                return Ok(Point::infinity(points.group));
            }
            job.monitor.reach(number as u64, || message.clone());
            let which = if count > 1 { format!(": blob {number}") } else { String::new() };
            setup.commit(blob).map_err(|error| Failure::from(error).about(format!("{}{which}", blobs.source)))
        };
        blobs.bytes.chunks(size).enumerate().map(commit).collect()
    })
}
