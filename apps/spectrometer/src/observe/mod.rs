//! One observation's [`Source`] goes in; a spectrometer for each band works on it; records come out, to [`Sink`]s.
//!
//! This is what the command and the Python package are built on. It may change in any release.

mod delivery;
mod digest;
mod remarks;
mod request;

pub use digest::Digest;
pub use remarks::{doubts, foreseen_shortfall};
pub use request::{Request, fastest};

use crate::{Settings, Spectrometer, Summary, Totals};
use delivery::Courier;
use isofold::{Device, ErrorKind};
use isofold_spectrometer_formats::output::Sink;
use isofold_spectrometer_formats::{Error, Result, Source};
use std::time::{Duration, Instant};

/// How far an observation has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The sums over the bands, but for the records, where one of each band counts as one.
    pub totals: Totals,
    /// The bytes of all the bands.
    pub bytes: u64,
    /// The time so far, without that spent waiting for a ring or a pipe to bring data.
    pub busy: Duration,
}

/// Follows an observation.
pub trait Watcher {
    /// Is told after each chunk.
    fn progress(&self, progress: Progress);

    /// Is told when a wait for a ring or a pipe begins, and when it ends.
    fn waiting(&self, is_waiting: bool);

    /// Is told what the user should hear.
    fn notice(&self, notice: &str);

    /// Whether to end once the record under way is whole.
    fn should_stop(&self) -> bool;
}

/// How an observation ended. The records before a failure have been written.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Its last state.
    pub progress: Progress,
    /// What was left over, in the band that had the most.
    pub left: Summary,
    /// For each band, if they were asked for, the counts by polarisation and then by value.
    pub histograms: Vec<Vec<u64>>,
    /// What went wrong first.
    pub failure: Option<Error>,
}

/// A spectrometer for each band, ready for any number of observations in turn.
pub struct Bank {
    settings: Settings,
    bands: Vec<Spectrometer>,
}

/// The error of a device as that of a file, so that a run has one kind.
fn failure(error: isofold::Error) -> Error {
    match error.kind() {
        ErrorKind::Input => Error::Input(error.to_string()),
        _ => Error::System(error.to_string()),
    }
}

impl Bank {
    /// Prepares the device. The bands share the settings' memory.
    pub fn new(device: &Device, settings: &Settings, bands: usize) -> Result<Bank> {
        let share = Settings { memory: settings.memory / bands, ..*settings };
        let bands = (0..bands).map(|_| Spectrometer::new(device, &share).map_err(failure));
        Ok(Bank { settings: *settings, bands: bands.collect::<Result<_>>()? })
    }

    /// What it was made for.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Reads a source to its end, and finishes the sinks if there was a record. They work on a thread of their own, so
    /// that the next bytes go to the device while records are written.
    pub fn observe(
        &mut self,
        source: &mut dyn Source,
        sinks: &mut [&mut dyn Sink],
        watcher: &dyn Watcher,
    ) -> Outcome {
        let observation = source.observation();
        assert!(observation.stream == self.settings.stream && observation.bands.len() == self.bands.len());
        let (mut outcome, began) = (Outcome::default(), Instant::now());
        let mut waited = Duration::ZERO;
        let (worked, delivered) = delivery::with_courier(sinks, self.bands.len(), |courier| {
            let mut report = |bank: &Bank, bytes: usize, wait: Duration| {
                waited += wait;
                outcome.progress = Progress {
                    totals: bank.totals(),
                    bytes: outcome.progress.bytes + bytes as u64,
                    busy: began.elapsed().saturating_sub(waited),
                };
                watcher.progress(outcome.progress);
            };
            self.bands.iter_mut().try_for_each(Spectrometer::reset).map_err(failure)?;
            let fed = self.feed(source, courier, watcher, &mut report);
            fed.and(self.finish(courier, &mut outcome))
        });
        source.notices().iter().for_each(|notice| watcher.notice(notice));
        outcome.progress.totals = self.totals();
        outcome.failure = worked.err().or(delivered.err());
        if outcome.progress.totals.records > 0 {
            for sink in sinks {
                outcome.failure = outcome.failure.or(sink.finish(&outcome.histograms).err());
            }
        }
        outcome.progress.busy = began.elapsed().saturating_sub(waited);
        outcome
    }

    fn feed(
        &mut self,
        source: &mut dyn Source,
        courier: &mut Courier,
        watcher: &dyn Watcher,
        report: &mut dyn FnMut(&Bank, usize, Duration),
    ) -> Result<()> {
        let (mut last_step, mut has_begun) = (None, false);
        while courier.is_wanted() {
            if last_step.is_none() && watcher.should_stop() {
                last_step = Some(self.end_of_record());
            }
            if last_step.is_some_and(|last| self.steps().all(|steps| steps >= last)) {
                break;
            }
            let waits = source.would_wait();
            if waits || !std::mem::replace(&mut has_begun, true) {
                for (band, spectrometer) in self.bands.iter_mut().enumerate() {
                    spectrometer.flush(&mut |record| courier.add(band, record)).map_err(failure)?;
                }
                courier.flush();
                report(self, 0, Duration::ZERO);
            }
            let asked = Instant::now();
            watcher.waiting(waits);
            let chunk = source.next();
            watcher.waiting(false);
            report(self, 0, if waits { asked.elapsed() } else { Duration::ZERO });
            let Some(chunk) = chunk? else { break };
            courier.spent().for_each(|record| self.bands[chunk.band].recycle(record));
            let emit = &mut |record| courier.add(chunk.band, record);
            self.bands[chunk.band].push(chunk.bytes, emit).map_err(failure)?;
            report(self, chunk.bytes.len(), Duration::ZERO);
            courier.flush_now_and_then();
            source.notices().iter().for_each(|notice| watcher.notice(notice));
        }
        Ok(())
    }

    fn finish(&mut self, courier: &mut Courier, outcome: &mut Outcome) -> Result<()> {
        for (band, spectrometer) in self.bands.iter_mut().enumerate() {
            let left = spectrometer.finish(&mut |record| courier.add(band, record)).map_err(failure)?;
            outcome.left.dropped_bytes = outcome.left.dropped_bytes.max(left.dropped_bytes);
            outcome.left.dropped_samples = outcome.left.dropped_samples.max(left.dropped_samples);
        }
        if self.settings.histogram {
            let histograms =
                self.bands.iter_mut().map(|band| Ok(band.histogram().map_err(failure)?.concat()));
            outcome.histograms = histograms.collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Each band's samples so far, in one polarisation.
    fn steps(&self) -> impl Iterator<Item = u64> {
        self.bands.iter().map(|band| band.totals().samples / self.settings.stream.polarisations as u64)
    }

    /// The steps that make the record under way whole.
    fn end_of_record(&self) -> u64 {
        let Settings { fft_length, frames_per_record, taps, .. } = self.settings;
        let overlap = ((taps - 1) * fft_length) as u64;
        match self.steps().max().unwrap_or(0).saturating_sub(overlap) {
            0 => 0,
            steps => steps.next_multiple_of(fft_length as u64 * frames_per_record) + overlap,
        }
    }

    fn totals(&self) -> Totals {
        let add = |sum: Totals, band: Totals| Totals {
            samples: sum.samples + band.samples,
            heaps: sum.heaps + band.heaps,
            lost_heaps: sum.lost_heaps + band.lost_heaps,
            saturated: sum.saturated + band.saturated,
            records: sum.records.min(band.records),
        };
        self.bands.iter().map(Spectrometer::totals).reduce(add).unwrap_or_default()
    }
}
