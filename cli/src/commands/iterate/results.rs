//! A loop's solution goes in; its labelled arrays, and the facts to report, come out.

use crate::failure::Result;
use crate::report::counted;
use crate::values::number;
use isofold::{Array, Device, Solution, Stop};
use serde_json::{Value, json};

/// The results with these names.
pub fn arrays(solution: &Solution, names: &[String]) -> Result<Vec<(String, Array)>> {
    names.iter().map(|name| Ok((name.clone(), solution.get(name)?.clone()))).collect()
}

/// The values of the last test, with their labels.
pub fn values(solution: &Solution) -> Result<Vec<(String, Array)>> {
    let host = Device::open("cpu")?;
    let labelled = solution.labels().iter().zip(solution.values());
    labelled.map(|(label, &value)| Ok((label.clone(), host.upload(value)?))).collect()
}

/// What must be the same on every device, besides the results.
pub fn measures(solution: &Solution) -> Result<Vec<(String, Array)>> {
    let sweeps = ("iterations".into(), Array::from(vec![solution.iterations]));
    let converged = ("converged".into(), Array::from(vec![solution.stop == Stop::Converged]));
    Ok([vec![sweeps, converged], values(solution)?].concat())
}

pub fn stop_name(stop: Stop) -> &'static str {
    match stop {
        Stop::Converged => "converged",
        Stop::Limit => "limit",
        Stop::NonFinite => "non-finite",
        _ => "interrupted",
    }
}

/// How a loop ended, for a program.
pub fn facts(solution: &Solution) -> Value {
    let values = solution.labels().iter().zip(solution.values());
    json!({
        "device": solution.device(),
        "iterations": solution.iterations,
        "converged": solution.stop == Stop::Converged,
        "stop": stop_name(solution.stop),
        "residual": solution.residual().map(number),
        "values": Value::from_iter(values.map(|(label, &value)| (label.clone(), number(value)))),
    })
}

/// Why a loop that has a test has not converged, if it ran its course.
pub fn shortfall(solution: &Solution, every: u64) -> Option<String> {
    let sweeps = solution.iterations;
    let residual =
        solution.residual().map_or(String::new(), |residual| format!("; the residual is {residual}"));
    match solution.stop {
        Stop::NonFinite => {
            Some(format!("a reduction in the test is infinite or NaN at sweep {sweeps}{residual}"))
        }
        Stop::Limit if (1..every).contains(&sweeps) => Some(format!(
            "the limit of {} comes before the first test, at sweep {every}",
            counted(sweeps, "sweep")
        )),
        Stop::Limit => {
            Some(format!("the test has not held by the limit of {}{residual}", counted(sweeps, "sweep")))
        }
        _ => None,
    }
}
