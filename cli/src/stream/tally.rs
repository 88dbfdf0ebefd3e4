//! Each frame's outcome goes in, in order; the written streams, and the report of the whole, come out.

use super::Done;
use crate::failure::{Failure, Result};
use crate::monitor::Monitor;
use crate::report::{Report, counted, duration, tell};
use isofold_files::{Encoded, FrameWriter};
use serde_json::json;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Tally {
    pub done: u64,
    pub failed: u64,
    unconverged: u64,
    /// A frame's failure: the system's, if there was such a one.
    worst: Option<Failure>,
    /// What ended the stream early.
    pub fatal: Option<Failure>,
    explanation: Option<String>,
    /// Where frames have run.
    devices: BTreeSet<String>,
    /// Why the last frame that failed did so.
    cause: String,
}

impl Tally {
    /// Writes a frame, or tells why not, and gives its facts and cells. An error ends the stream.
    pub fn deliver(
        &mut self,
        label: &str,
        outcome: Result<(Done, Vec<Encoded>)>,
        writers: &mut [FrameWriter],
        monitor: &Monitor,
    ) -> Result<(serde_json::Value, Vec<(String, String)>)> {
        let number = self.done + self.failed;
        let failure = match outcome {
            Ok((mut done, encoded)) => {
                match writers.iter_mut().zip(encoded).try_for_each(|(writer, frame)| writer.write(frame)) {
                    Ok(()) => {
                        self.done += 1;
                        self.unconverged += u64::from(!done.converged);
                        self.explanation = self.explanation.take().or(done.explanation);
                        self.devices.extend(done.facts["device"].as_str().map(String::from));
                        (done.facts["frame"], done.facts["source"]) = (json!(number), json!(label));
                        return Ok((done.facts, done.cells));
                    }
                    Err(error) if error.is_input() => error.into(),
                    Err(error) => return Err(error.into()),
                }
            }
            Err(interrupted @ Failure::Interrupted(..)) => return Err(interrupted),
            Err(failure) => failure,
        };
        let (message, brief) = (failure.to_string(), format!("{label}: the same"));
        let cause = message.strip_prefix(label).unwrap_or(&message);
        let is_new = std::mem::replace(&mut self.cause, cause.into()) != cause;
        monitor.suspend(|| tell("error", if is_new { &message } else { &brief }));
        let facts = json!({"frame": number, "source": label, "error": message});
        self.failed += 1;
        if !self.worst.as_ref().is_some_and(Failure::is_the_machines) {
            self.worst = Some(failure);
        }
        Ok((facts, Vec::new()))
    }

    /// Puts the videos in place, unless that would lose an older file for nothing, or frames of an input.
    pub fn commit(
        &self,
        writers: Vec<FrameWriter>,
        in_place: &[Option<String>],
        monitor: &Monitor,
    ) -> Result<()> {
        let is_whole = self.failed == 0 && self.fatal.is_none();
        if self.fatal.as_ref().is_some_and(Failure::is_the_machines) || (self.done == 0 && !is_whole) {
            return Ok(());
        }
        for (writer, input) in writers.into_iter().zip(in_place) {
            match input {
                Some(input) if !is_whole => {
                    monitor.warn(&format!("{input} is left as it was, since not every frame is done"))
                }
                _ => writer.commit()?,
            }
        }
        Ok(())
    }

    pub fn report(self, device: &str, seconds: f64) -> Report {
        let chosen = Vec::from_iter(self.devices).join(",");
        let device = if device == "auto" && !chosen.is_empty() { &chosen } else { device };
        let text = format!("Did {} on {device}, in {}", counted(self.done, "frame"), duration(seconds));
        let json = json!({"frames": [], "device": device, "done": self.done, "failed": self.failed, "seconds": seconds});
        let mut report = Report::new(text, json);
        self.explanation.inspect(|explanation| report.explain(explanation));
        let share = |count: u64| format!("{count} of {}", counted(self.done + self.failed, "frame"));
        let failed = self.worst.map(|worst| match worst.is_the_machines() {
            true => Failure::System(format!("{} failed", share(self.failed))),
            false => Failure::Input(format!("{} failed", share(self.failed))),
        });
        let unconverged =
            (self.unconverged > 0).then(|| format!("the test has not held in {}", share(self.unconverged)));
        report.failure = self.fatal.or(failed).or(unconverged.map(Failure::Unconverged));
        report
    }
}
