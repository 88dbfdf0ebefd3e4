//! A problem with a stream among its sources goes in; a loop runs for each frame; their totals come out.

use super::follower::Follower;
use super::problem::Problem;
use super::results;
use crate::failure::{Failure, Result, refuse};
use crate::interrupt;
use crate::report::Report;
use crate::sources::Value;
use crate::stream::{Done, Run};
use crate::values::abridged;
use isofold::{Device, Stop};
use serde_json::json;

pub fn run(problem: Problem, run: Run) -> Result<Report> {
    let args = &problem.args;
    let single = [
        ("--plot", args.plot.is_some()),
        ("--snapshot", args.snapshot.is_some()),
        ("--checkpoint", args.checkpoint.is_some()),
        ("--resume", args.resume.is_some()),
    ];
    if let Some((option, _)) = single.iter().find(|(_, given)| *given) {
        refuse!("{option} is for one loop, but {} is a stream of them", run.streams[0].path);
    }
    let (mut iterations, mut converged) = (0, args.until.is_some());
    let mut report = run.each_frame(
        move |device, given| solve(&problem, device, given),
        |facts| {
            iterations += facts["iterations"].as_u64().unwrap_or(0);
            converged &= facts["converged"] == true;
        },
    )?;
    report.json["iterations"] = json!(iterations);
    report.json["converged"] = json!(converged && report.failure.is_none());
    Ok(report)
}

fn solve(problem: &Problem, device: &Device, given: Vec<Value>) -> Result<Done> {
    let mut follower = Follower::new(problem, None);
    let solution = follower.solve(device, &problem.values(device, given)?)?;
    if let (Stop::Hook, Some(signal)) = (solution.stop, interrupt::caught()) {
        return Err(Failure::Interrupted(signal, String::new()));
    }
    let (results, has_test) = (results::arrays(&solution, &problem.results)?, problem.args.until.is_some());
    let mut cells = Vec::new();
    if has_test {
        cells.push(("sweeps".into(), solution.iterations.to_string()));
        cells.push(("stop".into(), results::stop_name(solution.stop).into()));
    }
    let values = solution.labels().iter().zip(solution.values());
    cells.extend(values.map(|(label, value)| (abridged(label), value.to_string())));
    Ok(Done {
        results,
        measures: results::measures(&solution)?,
        facts: results::facts(&solution),
        cells,
        converged: !has_test || solution.stop == Stop::Converged,
        explanation: follower.explanation,
    })
}
