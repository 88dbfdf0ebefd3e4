//! An observation and its outcome go in; what the user should hear of them comes out, in words.

use super::Outcome;
use crate::Settings;
use isofold_spectrometer_formats::Observation;

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What the user should hear before the work starts: the header's notices, and frequencies that look mistaken.
pub fn doubts(observation: &Observation) -> Vec<String> {
    /// In MHz. No receiver mixes down from higher.
    const HIGHEST_CENTRE: f64 = 1e7;
    let (band, mut doubts) = (&observation.bands[0], observation.notices.clone());
    if let Some(centre) = band.centre.filter(|centre| centre.abs() > HIGHEST_CENTRE) {
        doubts.push(format!("the centre frequency is {centre} MHz; was it given in Hz?"));
    }
    if let Some((width, rate)) = band.bandwidth.zip(observation.sample_rate) {
        let (kind, sampled) =
            if observation.stream.complex { ("complex", rate / 1e6) } else { ("real", rate / 2e6) };
        if (width.abs() - sampled).abs() > 0.01 * sampled {
            doubts.push(format!(
                "the bandwidth is {width} MHz, but {rate} {kind} samples a second span {sampled} MHz, so either the \
                 frequencies or the times will be wrong"
            ));
        }
    }
    doubts
}

/// Why there will be no record, where the length of the files shows that.
pub fn foreseen_shortfall(observation: &Observation, settings: &Settings) -> Option<String> {
    let (bytes, stream) = (observation.bytes?, settings.stream);
    let payload = stream.heaps.map_or(bytes, |heaps| {
        let held = heaps.block_bytes / (heaps.heap_bytes + 8 * heaps.side_words);
        bytes / heaps.block_bytes as u64 * (held * heaps.heap_bytes) as u64
    });
    let step_bits = (stream.encoding.bits() * stream.polarisations) << usize::from(stream.complex);
    let steps = payload.saturating_mul(8) / step_bits as u64;
    (steps < steps_of_first_record(settings)).then(|| too_short(observation, settings, steps, bytes))
}

fn steps_of_first_record(settings: &Settings) -> u64 {
    settings.fft_length as u64 * (settings.frames_per_record + settings.taps as u64 - 1)
}

/// `bytes` are those of a stream that has no whole block.
fn too_short(observation: &Observation, settings: &Settings, steps: u64, bytes: u64) -> String {
    let Settings { stream, fft_length: n, frames_per_record: m, .. } = *settings;
    match stream.heaps {
        Some(heaps) if steps == 0 && !observation.only_losses => format!(
            "it is too short for one record: it has {bytes} bytes of data, and a block takes {}",
            heaps.block_bytes
        ),
        _ => format!(
            "it is too short for one record: it has {steps} samples in each polarisation, and -n {n} -a {m} takes {}",
            steps_of_first_record(settings)
        ),
    }
}

impl Outcome {
    /// Why there is no record, if there is none.
    pub fn shortfall(&self, observation: &Observation, settings: &Settings) -> Option<String> {
        let totals = self.progress.totals;
        let steps = totals.samples / (settings.stream.polarisations * observation.bands.len()) as u64;
        (totals.records == 0).then(|| too_short(observation, settings, steps, self.left.dropped_bytes))
    }

    /// What was dropped at the end.
    pub fn leftovers(&self, settings: &Settings) -> Vec<String> {
        let (left, mut notices) = (self.left, Vec::new());
        if left.dropped_bytes > 0 {
            let bytes = counted(left.dropped_bytes, "byte");
            notices.push(match settings.stream.heaps {
                Some(heaps) => format!(
                    "the last block is cut off after {bytes} of {}, so it has no side words and is dropped",
                    heaps.block_bytes
                ),
                None => format!("the last sample is cut off after {bytes}, and is dropped"),
            });
        }
        if left.dropped_samples > 0 {
            let samples = counted(left.dropped_samples, "sample");
            notices.push(format!(
                "the last record is unfinished, and is dropped: {samples} in each polarisation"
            ));
        }
        notices
    }
}
