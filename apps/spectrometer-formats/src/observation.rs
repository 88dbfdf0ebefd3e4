//! What is known of a recording, and what the command line says about it.

use crate::{Header, Result, Stream, Time, refuse};
use std::fmt::Display;

/// A stretch of the sky's spectrum that has a stream of its own.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Band {
    /// Its number in the recording: a VDIF thread or channel, a GUPPI coarse channel, or 0.
    pub number: usize,
    /// Its centre, in MHz.
    pub centre: Option<f64>,
    /// Its width in MHz, which is negative where the band is inverted.
    pub bandwidth: Option<f64>,
}

/// What is known of a recording.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// The layout of each band's bytes.
    pub stream: Stream,
    /// Whether the side words were made up to mark losses, so that nothing is in gate 1.
    pub only_losses: bool,
    /// At least one.
    pub bands: Vec<Band>,
    /// Samples a second, in one polarisation of one band.
    pub sample_rate: Option<f64>,
    /// The time of the first sample that is handed over.
    pub start: Option<Time>,
    /// The name of what was observed.
    pub source: Option<String>,
    /// Its right ascension as the recording writes it, usually `hh:mm:ss.s`.
    pub ra: Option<String>,
    /// Its declination as the recording writes it, usually `+dd:mm:ss.s`.
    pub dec: Option<String>,
    /// The telescope's name.
    pub telescope: Option<String>,
    /// The recording's DADA header, or one made to describe a recording of another format.
    pub header: Header,
    /// The bytes that each band will have, if they are known.
    pub bytes: Option<u64>,
    /// What the user should hear about the header. A [`Source`](crate::Source) repeats none of it.
    pub notices: Vec<String>,
}

impl Observation {
    /// One band, of which nothing else is known.
    pub fn new(stream: Stream) -> Observation {
        Observation {
            stream,
            only_losses: false,
            bands: vec![Band::default()],
            sample_rate: None,
            start: None,
            source: None,
            ra: None,
            dec: None,
            telescope: None,
            header: Header::default(),
            bytes: None,
            notices: Vec::new(),
        }
    }
}

/// What the user's flags say. Leave out their defaults: a header fills in what is `None`, and one that
/// contradicts the rest is refused.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Overrides {
    /// `--nbits`.
    pub bits: Option<usize>,
    /// `--input_polarizations`: 1 or 2. With 2, VDIF's threads or channels are taken in pairs.
    pub polarisations: Option<usize>,
    /// `--block_size`, in bytes.
    pub block_bytes: Option<usize>,
    /// `--speadheap_size`, in bytes.
    pub heap_bytes: Option<usize>,
    /// `--nsidechannelitems`.
    pub side_words: Option<usize>,
    /// `--selected_sidechannel`.
    pub selected_word: Option<usize>,
    /// `--selected_bit`.
    pub gate_bit: Option<u32>,
    /// `--lost_bit`.
    pub lost_bit: Option<u32>,
    /// The size of a ring's buffers, which is the block size if the stream is gated.
    pub ring_bytes: Option<usize>,
    /// Whether the stream is gated even if neither the header nor a flag shows it.
    pub gated: bool,
    /// `--sample_rate`, in samples a second.
    pub sample_rate: Option<f64>,
    /// `--centre_frequency`, in MHz.
    pub centre: Option<f64>,
    /// `--bandwidth`, in MHz.
    pub bandwidth: Option<f64>,
    /// `--bands`: the VDIF threads or channels, or the GUPPI coarse channels, to read. Empty means all.
    pub bands: Vec<usize>,
}

/// The value that a header's `key` and a `flag` agree on, or that only one of them gives.
pub(crate) fn agreed<T: Agree>(
    key: &str,
    header: Option<T>,
    flag: &str,
    given: Option<T>,
) -> Result<Option<T>> {
    match (header, given) {
        (Some(header), Some(given)) if !header.agrees(given) => {
            refuse!("the header's {key} gives {header}, but {flag} gives {given}")
        }
        _ => Ok(header.or(given)),
    }
}

/// A value that both a header and a flag can give.
pub(crate) trait Agree: Copy + Display {
    fn agrees(self, other: Self) -> bool;
}

impl Agree for usize {
    fn agrees(self, other: usize) -> bool {
        self == other
    }
}

/// Headers round their numbers, often to six figures.
impl Agree for f64 {
    fn agrees(self, other: f64) -> bool {
        (self - other).abs() <= 1e-5 * self.abs()
    }
}

/// The rate of samples that are `interval` apart, where a second is `second` in the same unit.
pub(crate) fn rate_of(interval: f64, second: f64) -> f64 {
    let rate = second / interval;
    // Few intervals are exact in binary, but their rates are whole.
    if (rate - rate.round()).abs() <= 1e-13 * rate { rate.round() } else { rate }
}

impl Overrides {
    /// Refuses numbers that no recording can have.
    pub fn check(&self) -> Result<()> {
        if let Some(rate) = self.sample_rate.filter(|rate| !(rate.is_finite() && *rate > 0.0)) {
            refuse!("--sample_rate is {rate}; it must be above 0");
        }
        if let Some(width) = self.bandwidth.filter(|width| !width.is_finite() || *width == 0.0) {
            refuse!("--bandwidth is {width}; it must be a number other than 0");
        }
        if let Some(centre) = self.centre.filter(|centre| !centre.is_finite()) {
            refuse!("--centre_frequency is {centre}; it must be a number");
        }
        Ok(())
    }

    /// A flag that was given and that only a gated stream has use for.
    pub(crate) fn gating_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--block_size", self.block_bytes.is_some()),
            ("--speadheap_size", self.heap_bytes.is_some()),
            ("--nsidechannelitems", self.side_words.is_some()),
            ("--selected_sidechannel", self.selected_word.is_some()),
            ("--selected_bit", self.gate_bit.is_some()),
            ("--lost_bit", self.lost_bit.is_some()),
        ];
        flags.into_iter().find_map(|(flag, given)| given.then_some(flag))
    }
}
