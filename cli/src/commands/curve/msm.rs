//! `isofold curve msm`: points and as many scalars go in; the sum of their products comes out.

use super::answer;
use super::job::Job;
use super::slices::Slices;
use crate::failure::{Result, refuse};
use crate::report::{Report, counted};
use isofold_curves::Point;
use std::hash::Hash;

const HASHED_AT_ONCE: usize = 1 << 12;

#[derive(clap::Args)]
pub struct Args {
    /// Hex lines, JSON or packed bytes
    points: String,
    /// A big-endian integer of up to 256 bits for each point: hex lines, JSON or packed bytes
    scalars: String,
    /// Add the sum to this earlier result: 0x-hex or a file
    #[arg(long, value_name = "POINT")]
    onto: Option<String>,
}

impl Args {
    pub fn inputs(&self) -> Vec<&String> {
        [&self.points, &self.scalars].into_iter().chain(&self.onto).collect()
    }
}

pub fn run(args: &Args, job: &mut Job) -> Result<Report> {
    let input = job.input(&args.points)?;
    let (onto, scalars) = (job.onto(args.onto.as_deref(), &input)?, job.reader.scalars(&args.scalars)?);
    if scalars.count() != input.points.count() {
        refuse!(
            "the counts differ: {} has {}, and {} has {}",
            input.points.source,
            counted(input.points.count() as u64, "point"),
            scalars.source,
            counted(scalars.count() as u64, "scalar")
        );
    }
    job.compare(&format!("scalars in {}", scalars.source), |hasher| {
        for start in (0..scalars.count()).step_by(HASHED_AT_ONCE) {
            scalars.words(start..scalars.count().min(start + HASHED_AT_ONCE)).as_flattened().hash(hasher);
        }
        Ok(())
    })?;
    answer::of(job, &input, |job, device| {
        let mut total = onto;
        Slices::new(job, &input, device, true).each(&job.monitor, "multiplying", |start, table| {
            let part = table.msm(scalars.words(start..start + table.len()).as_flattened())?;
            total = Point::combine(table.group(), &[total, part])?;
            Ok(())
        })?;
        Ok(vec![total])
    })
}
