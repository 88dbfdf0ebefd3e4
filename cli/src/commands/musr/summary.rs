//! The library's report of a fit goes in; its tables and its JSON come out.

use super::numbers::{plain, rounded};
use super::profiles;
use crate::report::table;
use crate::values::real;
use isofold_musr::{Covariance, Estimate, Report, Share};
use serde_json::{Value, json};

/// The most free parameters whose covariance JSON lists.
const MOST_COVARIED: usize = 1000;

/// The objective, as the STATISTIC block has it.
pub fn score(name: &str, value: f64, ndf: i64) -> String {
    let ratio = if ndf > 0 {
        format!(", {name}/NDF = {}", rounded(value / ndf as f64, Some(1e-5)))
    } else {
        String::new()
    };
    format!("{name} = {}, NDF = {ndf}{ratio}", rounded(value, Some(0.01)))
}

/// The line that names the defects of musrfit that touch a result, if any do.
pub fn defects(defects: &[String]) -> String {
    match defects {
        [] => String::new(),
        _ => format!("As in musrfit, {}; --corrected mends this.\n", defects.join("; ")),
    }
}

pub fn parameters(report: &Report) -> String {
    let row = |(at, estimate): (usize, &Estimate)| {
        let Estimate { name, value, error, minos, .. } = estimate;
        let shown = |value: f64| rounded(value, *error);
        let error = if estimate.fixed { "fixed".into() } else { error.map_or(String::new(), shown) };
        let minos = minos.map(|[low, high]| format!("{} +{}", shown(low), shown(high)));
        let remarks = Vec::from_iter(minos.into_iter().chain(estimate.at_limit.then(|| "at a limit".into())));
        [(at + 1).to_string(), plain(name), shown(*value), error, remarks.join(", ")]
    };
    let estimates = || report.parameters.iter();
    let error = if estimates().any(|estimate| estimate.error.is_some()) { ">error" } else { ">" };
    let minos = if estimates().any(|estimate| estimate.minos.is_some()) { "MINOS" } else { "" };
    table([">no", "name", ">value", error, minos], estimates().enumerate().map(row))
}

/// The objective in parts: of each RUN block if that is wanted, and of each sector.
pub fn details(report: &Report, each_block: bool) -> String {
    let name = report.objective.name();
    let line = |label: String, value, expected: Option<f64>, ndf| {
        let expected = expected.map(|value| format!("; expected {name} = {}", rounded(value, Some(0.01))));
        format!("{label}: {}{}\n", score(name, value, ndf), expected.unwrap_or_default())
    };
    let blocks = |blocks: &[Share]| -> String {
        let block = |(at, share): (usize, &Share)| {
            line(format!("  RUN block {}", at + 1), share.value, share.expected, share.ndf)
        };
        blocks.iter().enumerate().filter(|_| each_block).map(block).collect()
    };
    let sectors = report.sectors.iter().map(|sector| {
        line(format!("Up to {} µs", sector.end), sector.value, sector.expected, sector.ndf)
            + &blocks(&sector.blocks)
    });
    blocks(&report.blocks) + &sectors.collect::<String>()
}

/// Everything but the device, so that it is the same on all of them.
pub fn facts(report: &Report) -> Value {
    let sectors = report.sectors.iter().map(|sector| {
        json!({
            "end": real(sector.end), "value": real(sector.value), "expected": sector.expected.map(real),
            "ndf": sector.ndf, "blocks": shares(&sector.blocks),
        })
    });
    let mut facts = brief(report);
    facts["covariance"] = report.covariance.as_ref().map_or(Value::Null, |matrix| covariance(report, matrix));
    facts["blocks"] = shares(&report.blocks);
    facts["sectors"] = sectors.collect();
    (facts["scans"], facts["contours"]) = profiles::json(report);
    facts
}

/// What a series keeps of each fit.
pub fn brief(report: &Report) -> Value {
    let parameters = report.parameters.iter().map(|estimate| {
        json!({
            "name": estimate.name, "value": real(estimate.value), "error": estimate.error.map(real),
            "minos": estimate.minos.map(|ends| ends.map(real)), "fixed": estimate.fixed, "at_limit": estimate.at_limit,
        })
    });
    json!({
        "title": report.title, "objective": report.objective.name(), "value": real(report.value), "ndf": report.ndf,
        "points": report.points, "expected": report.expected.map(real), "converged": report.converged,
        "failure": report.failure.as_ref().map(ToString::to_string), "parameters": Value::from_iter(parameters),
        "defects": report.defects, "notes": report.notes, "evaluations": report.evaluations,
        "numerics": report.numerics,
    })
}

fn shares(blocks: &[Share]) -> Value {
    let share = |share: &Share| json!({"value": real(share.value), "expected": share.expected.map(real), "ndf": share.ndf, "points": share.points});
    blocks.iter().map(share).collect()
}

fn covariance(report: &Report, matrix: &Covariance) -> Value {
    let free = matrix.free();
    if free.len() > MOST_COVARIED {
        return Value::Null;
    }
    let row = |&i: &usize| Value::from_iter(free.iter().map(|&j| real(matrix.get(i, j))));
    let names = free.iter().map(|&i| report.parameters[i].name.as_str());
    json!({"names": Value::from_iter(names), "matrix": Value::from_iter(free.iter().map(row))})
}
