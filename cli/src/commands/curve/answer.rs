//! Work that gives a few points goes in; the report comes out, with a line of hex for each.

use super::devices::{self, Done};
use super::job::{Input, Job};
use crate::failure::Result;
use crate::report::Report;
use isofold::Device;
use isofold_curves::Point;
use isofold_curves_formats::to_hex;
use isofold_files::Spool;
use serde_json::{Value, json};

/// The results are encoded as the input is. Standard output has nothing else, so that it can be another input.
pub fn of(
    job: &mut Job,
    input: &Input,
    work: impl Fn(&Job, &Device) -> Result<Vec<Point>>,
) -> Result<Report> {
    let size = input.points.size;
    let done = devices::run(job, input, size, |job, device| {
        let mut bytes = Spool::default();
        for point in job.join(input, work(job, device)?)? {
            bytes.push(&point.encode(input.points.encoding)?)?;
        }
        Ok(bytes.finish()?)
    })?;
    let results = done.bytes.chunks(size).map(to_hex);
    let mut report = Report::new(String::new(), facts(input, &done));
    if job.common.json {
        report.json["point"] = results.clone().next().into();
        report.json["points"] = results.collect();
    } else {
        report.text = results.map(|result| result + "\n").collect();
    }
    done.add_trials_to(&mut report);
    Ok(report)
}

/// The JSON keys of every `curve` command.
pub fn facts(Input { points, check }: &Input, done: &Done) -> Value {
    json!({
        "device": done.device,
        "curve": points.group.curve().to_lowercase(),
        "group": format!("g{}", points.group.degree()),
        "encoding": points.encoding.to_string(),
        "check": format!("{check:?}").to_lowercase(),
        "source": points.source,
        "count": points.count(),
    })
}
