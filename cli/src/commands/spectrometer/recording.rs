//! Files or standard input go in, as one observation; its records come out, from one device or checked on all.

use super::Run;
use super::status::{Level, Status};
use super::tally::{Tally, outline};
use crate::common::{Choice, every_device};
use crate::compare::{Trial, add_trials};
use crate::failure::{Failure, Result, refuse};
use crate::interrupt;
use crate::report::{Report, counted};
use isofold::Device;
use isofold_files::RecordFile;
use isofold_spectrometer::Settings;
use isofold_spectrometer::observe::{Bank, Digest, doubts, foreseen_shortfall};
use isofold_spectrometer_formats::{self as formats, Observation, Source};
use serde_json::json;
use std::time::Instant;

pub fn run(run: &mut Run, status: &Status) -> Result<Report> {
    let Choice::One(device) = run.common.choice()? else { return compare(run, status) };
    let mut source = open(run, status)?;
    let device = run.request.device_for(&device, source.observation());
    process(run, &mut *source, &device, status)
}

fn open(run: &Run, status: &Status) -> Result<Box<dyn Source + Send>> {
    Ok(formats::open(&run.flags.files, &run.overrides, status.abandon.clone())?)
}

/// What to call the input.
fn origin(run: &Run) -> String {
    let name = run.flags.files.first().map(|path| path.display().to_string());
    name.filter(|name| name != "-").unwrap_or("standard input".into())
}

/// Refuses a recording that is too short before its transform is planned, which can take long.
fn settings_for(run: &Run, observation: &Observation) -> Result<Settings> {
    let settings = run.request.settings_for(observation.stream).map_err(|error| error.at(origin(run)))?;
    if let Some(shortfall) = foreseen_shortfall(observation, &settings) {
        refuse!("{}: {shortfall}", origin(run));
    }
    Ok(settings)
}

fn process(run: &mut Run, source: &mut dyn Source, device: &Device, status: &Status) -> Result<Report> {
    let (observation, origin) = (source.observation(), origin(run));
    doubts(observation).iter().for_each(|notice| status.warn(notice));
    let settings = settings_for(run, observation)?;
    status.log(Level::Debug, &format!("{origin}: {}", outline(observation, &settings)));
    let opened = run.outputs.open(observation, &run.request.description(&origin))?;
    status.doing("preparing");
    let mut bank = Bank::new(device, &settings, observation.bands.len())?;
    let observed = opened.fill(&mut bank, source, status);

    let records = observed.outcome.progress.totals.records;
    let interrupted = |signal| Failure::Interrupted(signal, format!("after {}", counted(records, "record")));
    let failure =
        observed.outcome.failure.clone().map(Failure::from).or(interrupt::caught().map(interrupted));
    if let Some(shortfall) = observed.shortfall() {
        return Err(failure.unwrap_or(Failure::Input(format!("{origin}: {shortfall}"))));
    }
    match failure {
        // The records that were made are not all in the files.
        Some(failure) if failure.is_the_machines() => return Err(failure),
        Some(_) => {}
        None => observed.notices().iter().for_each(|notice| status.warn(notice)),
    }
    Ok(Report { failure, ..Tally::of(observed).report(&device.id()) })
}

/// Runs on every device, and then once more for the outputs, unless any bits differ.
fn compare(run: &mut Run, status: &Status) -> Result<Report> {
    if run.flags.files.is_empty() || run.flags.files.iter().any(|path| RecordFile::is_stream(path)) {
        refuse!("--device all reads the input once for each device, so it needs files");
    }
    let (mut trials, mut first) = (Vec::new(), None::<Digest>);
    for id in every_device() {
        let trial = match trial(run, &id, status) {
            Ok((digest, compile, run)) => {
                let difference = first.get_or_insert_with(|| digest.clone()).difference(&digest);
                Trial::Ran { compile, run, difference }
            }
            Err(Failure::Unsupported(reason)) if first.is_some() => Trial::Refused(reason),
            Err(failure) => return Err(failure),
        };
        trials.push((id, trial));
    }
    let differs = trials.iter().any(|(_, trial)| matches!(trial, Trial::Ran { difference: Some(_), .. }));
    let mut report = match differs {
        true => Report::new("Nothing was written.".into(), json!({})),
        false => process(run, &mut *open(run, status)?, &run.common.open("cpu")?, status)?,
    };
    report.text.push('\n');
    report.json["device"] = "all".into();
    add_trials(&mut report, &trials);
    Ok(report)
}

/// A device's records, and its seconds to prepare and to run.
fn trial(run: &Run, id: &str, status: &Status) -> Result<(Digest, f64, f64)> {
    let (mut source, device, began) = (open(run, status)?, run.common.open(id)?, Instant::now());
    let (observation, mut digest) = (source.observation().clone(), Digest::default());
    let settings = settings_for(run, &observation)?;
    run.outputs.try_files(&observation, &run.request.description(""))?;
    let mut bank = Bank::new(&device, &settings, observation.bands.len())?;
    let compile = began.elapsed().as_secs_f64();
    let outcome =
        status.follow(&observation, |watcher| bank.observe(&mut *source, &mut [&mut digest], watcher));
    if let Some(signal) = interrupt::caught() {
        return Err(Failure::Interrupted(signal, "nothing was written".into()));
    }
    outcome
        .failure
        .map_or(Ok((digest, compile, outcome.progress.busy.as_secs_f64())), |error| Err(error.into()))
}
