//! `--output_type profile` with no file: the options go in, ten dummy blocks are processed, and the speed comes out.

use super::Run;
use super::flags::Detection;
use super::simulate::blank;
use super::status::Status;
use super::tally::Tally;
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::report::Report;
use isofold_spectrometer::observe::{Bank, fastest};
use isofold_spectrometer::{Pin, Signal, Simulator};
use isofold_spectrometer_formats::{self as formats, Chunk, Observation, Source, ring};
use std::sync::Arc;

const BLOCKS: usize = 10;
/// The heaps of a block, where neither an option nor a ring gives its size: 2^28 samples, as at Effelsberg.
const HEAPS: usize = 1 << 16;

struct Dummies {
    observation: Observation,
    block: Arc<Vec<u8>>,
    left: usize,
}

impl Source for Dummies {
    fn observation(&self) -> &Observation {
        &self.observation
    }

    fn next(&mut self) -> formats::Result<Option<Chunk<'_>>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        Ok(Some(Chunk { band: 0, bytes: &self.block }))
    }
}

pub fn run(run: &mut Run, status: &Status) -> Result<Report> {
    let device = fastest(&run.one_device()?);
    let mut overrides = run.overrides.clone();
    if let (Some(key), None) = (run.flags.input_key, overrides.block_bytes) {
        overrides.ring_bytes = Some(ring::status(key)?.buffer_bytes);
    }
    if run.flags.spectra.output_format == Detection::Stokes {
        overrides.polarisations = Some(2);
    }
    let observation = blank(&overrides, HEAPS)?;
    let settings = run.request.settings_for(observation.stream)?;
    status.doing("preparing");
    let mut bank = Bank::new(&device, &settings, 1)?;
    let mut block = vec![0; observation.stream.heaps.map_or(0, |heaps| heaps.block_bytes)];
    Simulator::new(&device, &observation.stream, &Signal::default())?.fill(&mut block);
    let opened = run.outputs.open(&observation, &run.request.description("dummy blocks"))?;
    let mut source = Dummies { observation, block: Arc::new(block), left: BLOCKS };
    // As a ring's buffers would be.
    let _pin = Pin::new(&device, source.block.clone());
    let observed = opened.fill(&mut bank, &mut source, status);
    let interrupted =
        interrupt::caught().map(|signal| Failure::Interrupted(signal, "before the last block".into()));
    let failure = observed.outcome.failure.clone().map(Failure::from).or(interrupted);
    Ok(Report { failure, ..Tally::of(observed).report(&device.id()) })
}
