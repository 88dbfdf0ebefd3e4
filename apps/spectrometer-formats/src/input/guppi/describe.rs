//! The first header of GUPPI raw, and the user's flags, go in; an [`Observation`] comes out.

use super::blocks::Blocks;
use crate::input::banded::{add_header, check_ungated, choose, width_of};
use crate::observation::{agreed, rate_of};
use crate::{Band, Encoding, Observation, Overrides, Result, Stream, Time, refuse};

/// The stream is plain, and its length unknown.
pub(super) fn describe(blocks: &Blocks, flags: &Overrides) -> Result<Observation> {
    let (cards, layout) = (&blocks.cards, blocks.layout);
    check_ungated(flags, "GUPPI raw")?;
    agreed("NBITS", Some(8), "--nbits", flags.bits)?;
    agreed("NPOL", Some(layout.polarisations), "--input_polarizations", flags.polarisations)?;
    let mut observation = Observation::new(Stream {
        complex: layout.complex,
        ..Stream::new(Encoding::I8, layout.polarisations)
    });
    if cards.polarisations_are_in_doubt()? {
        observation.notices.push(format!(
            "NPOL 2 is two polarisations to most writers, and one to some; it is read as {}, and --input_polarizations chooses",
            layout.polarisations
        ));
    }
    let rate = match cards.number("TBIN")? {
        Some(interval) if !(1e-15..1e15).contains(&interval) => {
            refuse!("the header's TBIN is {interval}, which is not an interval in seconds")
        }
        interval => interval.map(|seconds| rate_of(seconds, 1.0)),
    };
    observation.sample_rate = agreed("TBIN", rate, "--sample_rate", flags.sample_rate)?;
    observation.bands = bands(blocks, observation.sample_rate, flags)?;
    observation.start = start(blocks, observation.sample_rate)?;
    let text = |key| cards.name(key);
    (observation.source, observation.telescope) = (text("SRC_NAME"), text("TELESCOP"));
    (observation.ra, observation.dec) = (text("RA_STR"), text("DEC_STR"));
    add_header(&mut observation, "GUPPI", 8);
    Ok(observation)
}

/// `OBSFREQ` and `OBSBW`, like the flags, are of the whole band. Each of `NANTS` antennas has all of it.
fn bands(blocks: &Blocks, rate: Option<f64>, flags: &Overrides) -> Result<Vec<Band>> {
    let (cards, layout) = (&blocks.cards, blocks.layout);
    let antennas = cards.integer("NANTS")?.unwrap_or(1);
    if antennas == 0 || !(layout.channels as u64).is_multiple_of(antennas) {
        refuse!("the header's NANTS, {antennas}, does not divide its OBSNCHAN, {}", layout.channels);
    }
    let across = layout.channels / antennas as usize;
    let centre = agreed("OBSFREQ", cards.number("OBSFREQ")?, "--centre_frequency", flags.centre)?;
    let whole = agreed(
        "OBSBW",
        cards.number("OBSBW")?.filter(|&width| width != 0.0),
        "--bandwidth",
        flags.bandwidth,
    )?;
    let own = cards.number("CHAN_BW")?.filter(|&width| width != 0.0);
    let bandwidth =
        whole.map(|whole| whole / across as f64).or(own).or(rate.map(|rate| width_of(rate, layout.complex)));
    let band = |number: usize| {
        let place = (number % across) as f64 - (across - 1) as f64 / 2.0;
        Band {
            number,
            centre: centre.zip(bandwidth).map(|(centre, width)| centre + place * width),
            bandwidth,
        }
    };
    Ok(choose(0..layout.channels, flags)?.into_iter().map(band).collect())
}

/// `PKTIDX` counts from `SYNCTIME` where that is given. Otherwise it is `PKTSTART`, or 0, at the scan's start.
fn start(blocks: &Blocks, rate: Option<f64>) -> Result<Option<Time>> {
    let cards = &blocks.cards;
    let mut index = cards.integer("PKTIDX")?.unwrap_or(0);
    let sync = cards
        .get("PIPERBLK")
        .and(cards.get("SYNCTIME"))
        .and_then(Time::parse_unix)
        .filter(|time| time.unix() > 0.0);
    let mut origin = sync;
    if sync.is_none() {
        index = index.saturating_sub(cards.integer("PKTSTART")?.unwrap_or(0));
        let seconds = cards.number("STT_SMJD")?.unwrap_or(0.0) + cards.number("STT_OFFS")?.unwrap_or(0.0);
        // An offset may be negative, so the count starts a day early.
        let eve =
            cards.integer("STT_IMJD")?.and_then(|day| Time::parse_mjd(&day.checked_sub(1)?.to_string()));
        origin = eve.map(|eve| {
            eve.after(
                ((seconds * 1e12).round() as i128).saturating_add(86_400 * 10_i128.pow(12)).max(0) as u128,
                1e12,
            )
        });
    }
    if index == 0 {
        return Ok(origin);
    }
    let step = blocks.index_step.filter(|&step| step > 0);
    let samples = step.map(|step| u128::from(index) * blocks.layout.advance() as u128 / u128::from(step));
    Ok(origin.zip(samples.zip(rate)).map(|(origin, (samples, rate))| origin.after(samples, rate)))
}
