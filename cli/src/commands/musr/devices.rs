//! `--device`, a file's back-end keyword and some work go in; the work is done where they say, and its result
//! comes out.

use crate::common::{Choice, Common, every_device};
use crate::compare::{Trial, add_trials, json_difference};
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::report::Report;
use isofold::Device;
use isofold_musr::{Backend, Cause, Setup};
use serde_json::Value;

/// What some work gave on one device.
pub struct Done<T> {
    pub result: T,
    /// All that must be the same on every device.
    pub facts: Value,
    /// Whether the time limit cut it short, so that its facts cannot be compared.
    pub is_late: bool,
    /// The seconds for reading and compiling, and for the rest.
    pub compile: f64,
    pub seconds: f64,
}

/// How each device fared, under `--device all`.
pub struct Trials(Vec<(String, Trial)>);

impl Trials {
    /// Adds them to a report, which fails if any bits differ.
    pub fn add_to(&self, report: &mut Report) {
        if !self.0.is_empty() {
            report.json["device"] = "all".into();
            add_trials(report, &self.0);
        }
    }
}

/// Does the work on the chosen device. Under `--device all` it is done on each, and the first gives the result.
pub fn run<T>(
    common: &Common,
    setup: &Setup,
    mut work: impl FnMut(&Device) -> Result<Done<T>>,
) -> Result<(Done<T>, Trials)> {
    let choice = match setup.backend().filter(|_| common.is_auto()) {
        Some(backend) => Choice::One(asked_for(backend, setup, common)?),
        None => common.choice()?,
    };
    if let Choice::One(device) = choice {
        return Ok((work(&device)?, Trials(Vec::new())));
    }
    let ran =
        |done: &Done<T>, difference| Trial::Ran { compile: done.compile, run: done.seconds, difference };
    let ids = every_device();
    let first = work(&common.open(&ids[0])?)?;
    let late = || Trial::Refused("the time limit has passed".into());
    let mut trials = vec![(ids[0].clone(), if first.is_late { late() } else { ran(&first, None) })];
    for id in ids[1..].iter().take_while(|_| !first.is_late && interrupt::caught().is_none()) {
        let trial = match common.open(id).and_then(|device| work(&device)) {
            _ if interrupt::caught().is_some() => break,
            Ok(done) if done.is_late => late(),
            Ok(done) => ran(&done, json_difference(&first.facts, &done.facts)),
            Err(Failure::Unsupported(reason)) => Trial::Refused(reason),
            Err(failure) => return Err(failure),
        };
        trials.push((id.clone(), trial));
    }
    Ok((first, Trials(trials)))
}

pub fn is_late(report: &isofold_musr::Report) -> bool {
    report.failure.as_ref().is_some_and(|failure| failure.cause == Cause::TimedOut)
}

/// Opens the device that the COMMANDS block names. No other takes its place.
fn asked_for(backend: Backend, setup: &Setup, common: &Common) -> Result<Device> {
    let (keyword, path) = (backend.keyword(), setup.path().display());
    let device = backend.device_name().map_err(Failure::from).and_then(|name| common.open(&name));
    device.map_err(|failure| {
        failure.reworded(|cause| {
            format!("{path}: COMMANDS asks for {keyword}: {cause}\n  --device cpu gives the same result without it")
        })
    })
}
