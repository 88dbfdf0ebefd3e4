//! What VDIF and GUPPI raw share: a choice of bands, a header made for them, and side words for lost data.

use crate::{Band, Header, Heaps, Observation, Overrides, Result, refuse};

/// The most bands that are read at once.
const MOST_BANDS: usize = 4096;
/// About the most that one band's chunk holds, where it has to be made.
pub(super) const MADE_CHUNK: usize = 8 << 20;
/// A recording may lack this many bytes more than it has. A wider gap is a fault, or another scan.
pub(super) const GAP_ALLOWANCE: u64 = 256 << 20;

/// Refuses the flags that only a gated DADA stream has use for.
pub(super) fn check_ungated(flags: &Overrides, format: &str) -> Result<()> {
    match flags.gating_flag() {
        Some(flag) => {
            refuse!("{flag} is for gated DADA streams, but this is {format}, which has no side words")
        }
        None => Ok(()),
    }
}

/// The numbers that `--bands` picks from `all`, which ascend, or else all of them.
pub(super) fn choose(all: impl Iterator<Item = usize> + Clone, flags: &Overrides) -> Result<Vec<usize>> {
    let chosen =
        if flags.bands.is_empty() { all.clone().take(MOST_BANDS + 1).collect() } else { flags.bands.clone() };
    if chosen.len() > MOST_BANDS {
        refuse!("at most {MOST_BANDS} bands are read at once: choose some with --bands");
    }
    for (place, band) in flags.bands.iter().enumerate() {
        if flags.bands[..place].contains(band) {
            refuse!("--bands names band {band} twice");
        }
        if all.clone().find(|number| number >= band) != Some(*band) {
            let mut shown: Vec<String> = all.clone().take(17).map(|number| number.to_string()).collect();
            if shown.len() == 17 {
                shown[16] = format!("... {}", all.last().unwrap_or(0));
            }
            refuse!("--bands asks for band {band}, but the recording has {}", shown.join(", "));
        }
    }
    Ok(chosen)
}

/// Blocks of one time step, so that a recording ends with a whole block wherever it ends.
pub(super) fn single_steps(heap_bytes: usize, polarisations: usize) -> Heaps {
    Heaps::new(polarisations * (heap_bytes + 8), heap_bytes)
}

/// The side word of a heap of [`single_steps`].
pub(super) fn side_word(heaps: &Heaps, is_lost: bool) -> [u8; 8] {
    (u64::from(is_lost) << heaps.lost_bit).to_le_bytes()
}

/// Gives an observation the DADA header that its outputs carry. `bits` is as recorded.
pub(super) fn add_header(observation: &mut Observation, format: &str, bits: usize) {
    observation.only_losses = true;
    let Observation { stream, bands, sample_rate, start, source, ra, dec, telescope, .. } = &*observation;
    let only = |value: fn(&Band) -> Option<f64>| {
        value(&bands[0]).filter(|&first| bands.iter().all(|band| value(band) == Some(first)))
    };
    let number = |value: Option<f64>| value.map(|value| value.to_string());
    let count = |count: usize| Some(count.to_string());
    let entries = [
        ("HEADER", Some("DADA".to_owned())),
        ("HDR_VERSION", Some("1.0".to_owned())),
        ("HDR_SIZE", count(Header::USUAL_SIZE)),
        ("INPUT_FORMAT", Some(format.to_owned())),
        ("TELESCOPE", telescope.clone()),
        ("SOURCE", source.clone()),
        ("RA", ra.clone()),
        ("DEC", dec.clone()),
        ("FREQ", number(only(|band| band.centre))),
        ("BW", number(only(|band| band.bandwidth))),
        ("UTC_START", start.map(|start| start.dada())),
        ("OBS_OFFSET", count(0)),
        ("TSAMP", number(sample_rate.map(|rate| 1e6 / rate))),
        ("NBIT", count(bits)),
        ("NDIM", count(1 + usize::from(stream.complex))),
        ("NPOL", count(stream.polarisations)),
        ("NCHAN", count(1)),
    ];
    for (key, value) in entries {
        value.inspect(|value| observation.header.set(key, value));
    }
}

/// The width in MHz of a band that has `rate` samples a second.
pub(super) fn width_of(rate: f64, complex: bool) -> f64 {
    rate / if complex { 1e6 } else { 2e6 }
}
