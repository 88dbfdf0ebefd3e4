//! A ring goes in, observation after observation; each one's records come out, until a signal ends the run.

use super::Run;
use super::flags::Detection;
use super::outputs::on_signal;
use super::status::{Level, Status, losses};
use super::tally::{Observed, Tally, outline};
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::outputs::listed;
use crate::report::{Report, counted};
use isofold::Device;
use isofold_spectrometer::Pin;
use isofold_spectrometer::observe::{Bank, doubts, fastest};
use isofold_spectrometer_formats::ring::{Incoming, Key, Reader, Transfer};
use isofold_spectrometer_formats::{Encoding, Header, Observation, Source, Stream};
use std::sync::Arc;

pub fn run(run: &mut Run, key: Key, status: &Status) -> Result<Report> {
    let device = fastest(&run.one_device()?);
    interrupt::catch();
    let mut reader = Reader::open(key, on_signal())?;
    run.outputs.join_ring()?;
    run.overrides.ring_bytes = Some(reader.buffer_bytes());
    status.show_ring(reader.gauge());
    status.doing("preparing");
    let mut bank = prepare(run, &device).map_err(|failure| failure.about(format!("ring {key}")))?;
    let buffers = reader.buffers();
    let pins: Vec<Pin> =
        buffers.iter().map_while(|buffer| Pin::new(&device, Arc::new(buffer.clone()))).collect();
    if device.id().starts_with("cuda") && pins.len() < buffers.len() {
        status.warn(&format!("the driver will not pin all of ring {key}, so its blocks take an extra copy"));
    }
    status.log(Level::Info, &format!("ready on {}, and waiting for a header in ring {key}", device.id()));

    let (mut tally, mut skipped, mut failure) = (Tally::default(), 0, None);
    for number in 1..=run.flags.observations.unwrap_or(u64::MAX) {
        status.doing("waiting for a header");
        let Some(transfer) = reader.next_observation()? else { break };
        let name = format!("ring {key}, observation {number}");
        match observe(run, (&device, &mut bank), (&mut reader, &transfer), &name, status) {
            Ok(observed) => {
                if let Some(failure) = observed.outcome.failure {
                    return Err(failure.into());
                }
                conclude(&observed, &name, status);
                tally.add(observed);
            }
            // The telescope goes on, so its data must be taken away.
            Err(Failure::Input(cause)) => {
                status.log(Level::Error, &format!("{name} is skipped: {cause}"));
                status.doing("discarding an observation");
                reader.discard()?;
                skipped += 1;
                failure =
                    Some(Failure::Input(format!("{} skipped, the last because {cause}", were(skipped))));
            }
            Err(failure) => return Err(failure),
        }
    }
    let mut report = Report { failure, ..tally.report(&device.id()) };
    report.json["skipped"] = skipped.into();
    Ok(report)
}

fn were(count: u64) -> String {
    format!("{} {}", counted(count, "observation"), if count == 1 { "was" } else { "were" })
}

/// Does before any data flows what the options alone allow: it tries the outputs, and builds the kernels.
fn prepare(run: &mut Run, device: &Device) -> Result<Option<Bank>> {
    let description = run.request.description("");
    run.outputs.try_files(&Observation::new(Stream::new(Encoding::I8, 2)), &description)?;
    let mut guess = run.overrides.clone();
    let is_certain =
        [guess.bits, guess.polarisations, guess.heap_bytes, guess.side_words].iter().all(Option::is_some);
    if run.flags.spectra.output_format == Detection::Stokes {
        guess.polarisations = Some(2);
    }
    let mut attempt = || -> Result<Bank> {
        let observation = Observation::from_header(&Header::default(), &guess)?;
        let settings = run.request.settings_for(observation.stream)?;
        if is_certain {
            run.outputs.try_ring(&observation, &description)?;
        }
        Ok(Bank::new(device, &settings, 1)?)
    };
    match attempt() {
        // A header may yet give what is missing.
        Err(Failure::Input(_)) if !is_certain => Ok(None),
        result => result.map(Some),
    }
}

/// It fails before any data is read, or else the failure is in the outcome.
fn observe(
    run: &mut Run,
    (device, kept): (&Device, &mut Option<Bank>),
    (reader, transfer): (&mut Reader, &Transfer),
    name: &str,
    status: &Status,
) -> Result<Observed> {
    let origin = format!("ring {}", reader.key());
    let mut source = Incoming::new(reader, transfer, &run.overrides)?;
    let observation = source.observation();
    let settings = run.request.settings_for(observation.stream)?;
    status.log(Level::Info, &format!("{name}: {}", outline(observation, &settings)));
    status.log(
        Level::Debug,
        &format!("its header is {:?}", String::from_utf8_lossy(observation.header.text())),
    );
    doubts(observation).iter().for_each(|notice| status.warn(&format!("{name}: {notice}")));
    let opened = run.outputs.open(observation, &run.request.description(&origin))?;
    let bank = match kept.take().filter(|bank| *bank.settings() == settings) {
        Some(bank) => bank,
        None => Bank::new(device, &settings, 1)?,
    };
    Ok(opened.fill(kept.insert(bank), &mut source, status))
}

fn conclude(observed: &Observed, name: &str, status: &Status) {
    let notices = observed.shortfall().map_or_else(|| observed.notices(), |shortfall| vec![shortfall]);
    notices.iter().for_each(|notice| status.warn(&format!("{name}: {notice}")));
    let progress = observed.outcome.progress;
    let mut line = format!("{name} has ended: {}", counted(progress.totals.records, "record"));
    if let Some(losses) = losses(&observed.observation, progress) {
        line += &format!(", {losses}");
    }
    if !observed.files.is_empty() {
        line += &format!("; wrote {}", listed(observed.files.iter().map(|path| path.display().to_string())));
    }
    std::iter::once(line).chain(observed.findings()).for_each(|line| status.log(Level::Info, &line));
}
