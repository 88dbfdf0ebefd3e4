//! The options go in, spelled as `gated_spectrometer` has them; what they say to the libraries comes out.

use super::status::Level;
use crate::failure::{Result, refuse};
use crate::numbers::{count, interval, positive};
use clap::{Arg, ValueEnum};
use isofold_spectrometer::observe::Request;
use isofold_spectrometer::{Heaps, Products, Window};
use isofold_spectrometer_formats::Overrides;
use isofold_spectrometer_formats::output::{Format, Layout};
use isofold_spectrometer_formats::ring::Key;
use std::path::PathBuf;

/// Past the number of bands in any recording.
const MOST_BANDS: usize = 1 << 20;

/// Lets an option be spelled with hyphens too, and a named value in any letter case.
pub fn lenient(arg: Arg) -> Arg {
    let hyphened = arg.get_long().filter(|long| long.contains('_')).map(|long| long.replace('_', "-"));
    let has_values = arg.get_action().takes_values();
    arg.aliases(hyphened.map(|long| &*long.leak())).ignore_case(has_values).allow_negative_numbers(has_values)
}

#[derive(clap::Args, Clone)]
#[command(rename_all = "snake_case", mut_args = lenient)]
pub struct Flags {
    /// The DADA, VDIF or GUPPI raw files of one observation, in any order; - is standard input
    #[arg(value_name = "FILE", conflicts_with = "input_key")]
    pub files: Vec<PathBuf>,
    /// Read this PSRDADA ring instead, observation after observation
    #[arg(short, long, value_name = "KEY")]
    pub input_key: Option<Key>,
    /// End after this many of the ring's observations
    #[arg(long, value_name = "N", value_parser = interval, conflicts_with = "files")]
    pub observations: Option<u64>,
    /// The VDIF threads or channels, or the GUPPI coarse channels, to read, such as 0,4-7; by default all
    #[arg(long, value_name = "LIST", value_parser = bands)]
    bands: Option<Bands>,
    #[command(flatten)]
    pub spectra: Spectra,
    #[command(flatten)]
    pub stream: Layouts,
    #[command(flatten)]
    pub output: Output,
}

#[derive(clap::Args, Clone)]
#[group(skip)]
#[command(rename_all = "snake_case", next_help_heading = "Spectra")]
pub struct Spectra {
    /// The samples of a frame; real ones give N / 2 + 1 channels
    #[arg(short = 'n', long, value_name = "N", value_parser = count::<usize>, required = true)]
    fft_length: Option<usize>,
    /// The frames that a record sums
    #[arg(short = 'a', long, value_name = "M", value_parser = count::<u64>, required = true)]
    naccumulate: Option<u64>,
    /// The power of each polarisation, or I, Q, U and V
    #[arg(short = 'f', long, value_name = "PRODUCTS", default_value = "Power")]
    pub output_format: Detection,
    /// Weights for a frame's samples
    #[arg(long, default_value = "none")]
    window: Weights,
    /// Use a polyphase filterbank of this many taps
    #[arg(long, value_name = "T", default_value_t = 1, hide_default_value = true, value_parser = count::<usize>)]
    taps: usize,
    /// Drop the frames that straddle a switch of the diode or a lost heap
    #[arg(long)]
    whole_frames: bool,
    /// Add spectral kurtosis, which shows interference, to FITS and npz files and the plot
    #[arg(long)]
    pub kurtosis: bool,
    /// Count how often each value of the digitiser occurs
    #[arg(long)]
    histogram: bool,
    /// The noise diode's temperature, or one for each polarisation; gives the system temperature
    #[arg(long, value_name = "KELVIN[,KELVIN]", value_parser = temperatures)]
    tcal: Option<[f64; 2]>,
}

/// How the bytes are laid out, and what they are samples of.
#[derive(clap::Args, Clone)]
#[group(skip)]
#[command(rename_all = "snake_case", next_help_heading = "The stream")]
pub struct Layouts {
    /// The bits of a sample: 8, 10, 12, 16, or 32 for floats
    #[arg(short = 'b', long, value_name = "BITS")]
    pub nbits: Option<usize>,
    /// One polarisation or two
    #[arg(short = 'p', long, value_name = "COUNT")]
    pub input_polarizations: Option<Polarisations>,
    /// The bytes of a block of heaps and side words, which is a ring's buffer
    #[arg(long, value_name = "BYTES", value_parser = count::<usize>)]
    pub block_size: Option<usize>,
    /// The bytes of a heap
    #[arg(long, value_name = "BYTES", value_parser = count::<usize>)]
    pub speadheap_size: Option<usize>,
    /// The 64-bit side words of each heap [default: 1]
    #[arg(short = 's', long, value_name = "N")]
    pub nsidechannelitems: Option<usize>,
    /// The side word that holds the flags [default: 0]
    #[arg(short = 'e', long, value_name = "INDEX")]
    pub selected_sidechannel: Option<usize>,
    /// Its bit that is set while the diode is on [default: 0]
    #[arg(short = 'B', long, value_name = "BIT", value_parser = clap::value_parser!(u32).range(..64))]
    pub selected_bit: Option<u32>,
    /// Its bit that marks a lost heap; in 2020 that was 63 [default: 3]
    #[arg(long, value_name = "BIT", value_parser = clap::value_parser!(u32).range(..64))]
    pub lost_bit: Option<u32>,
    /// Samples a second in each polarisation
    #[arg(long, value_name = "HZ", value_parser = positive)]
    pub sample_rate: Option<f64>,
    /// The middle of the band
    #[arg(long, value_name = "MHZ", aliases = ["center_frequency", "center-frequency"])]
    pub centre_frequency: Option<f64>,
    /// The width of the band, negative if it is inverted
    #[arg(long, value_name = "MHZ")]
    pub bandwidth: Option<f64>,
}

#[derive(clap::Args, Clone)]
#[group(skip)]
#[command(rename_all = "snake_case", next_help_heading = "Output")]
pub struct Output {
    /// A file, - for standard output, or a ring's key. With no other output, it is named by the local time
    #[arg(short, long, value_name = "FILE|KEY")]
    pub output_key: Option<PathBuf>,
    /// Whether -o is a file or a ring; profile discards the records of FILE, or of ten dummy blocks
    #[arg(long, value_name = "TYPE", default_value = "file")]
    pub output_type: OutputType,
    /// A further file to write; it may be repeated
    #[arg(long, value_name = "FILE")]
    pub out: Vec<PathBuf>,
    /// The format of the files; by default .fil, .fits, .npz and .svg choose theirs, and any other is native
    #[arg(long, value_name = "FORMAT")]
    pub file_format: Option<FileFormat>,
    /// Draw the spectra of both gates, and a waterfall
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// The layout of native records; that of 2020 has no counts of saturated samples
    #[arg(long, default_value = "current")]
    layout: Revision,
    /// Only 32 is possible
    #[arg(long, value_name = "BITS", default_value = "32", value_parser = ["32"], hide_possible_values = true)]
    output_bit_depth: String,
    /// Has no effect
    #[arg(long, value_name = "LEVEL")]
    input_level: Option<f64>,
    /// Has no effect
    #[arg(long, value_name = "LEVEL")]
    output_level: Option<f64>,
    /// The least important messages to show
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: Level,
    /// The time between lines of status, where standard error is not a terminal
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = positive)]
    pub log_every: f64,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
#[value(rename_all = "verbatim")]
pub enum Detection {
    Power,
    Stokes,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
#[value(rename_all = "verbatim")]
pub enum Polarisations {
    #[value(alias = "1")]
    Single = 1,
    #[value(alias = "2")]
    Dual = 2,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum OutputType {
    File,
    Dada,
    Profile,
}

#[derive(ValueEnum, Clone, Copy)]
pub enum FileFormat {
    Native,
    #[value(alias = "fil")]
    Filterbank,
    Fits,
    Npz,
}

#[derive(ValueEnum, Clone, Copy)]
enum Weights {
    None,
    Hann,
    Hamming,
}

#[derive(ValueEnum, Clone, Copy)]
enum Revision {
    Current,
    #[value(name = "2020")]
    Of2020,
}

#[derive(Clone)]
struct Bands(Vec<usize>);

fn bands(text: &str) -> std::result::Result<Bands, String> {
    let mut bands = Vec::new();
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match [first, last].map(|number| number.trim().parse::<usize>()) {
            [Ok(first), Ok(last)] if first <= last && last - first < MOST_BANDS - bands.len() => {
                bands.extend(first..=last)
            }
            _ => return Err(format!("it must be a list such as 0,4-7, of at most {MOST_BANDS} bands")),
        }
    }
    Ok(Bands(bands))
}

fn temperatures(text: &str) -> std::result::Result<[f64; 2], &'static str> {
    let (x, y) = text.split_once(',').unwrap_or((text, text));
    if y.contains(',') {
        return Err("it must be one temperature, or two: one for each polarisation");
    }
    Ok([positive(x)?, positive(y)?])
}

impl From<FileFormat> for Format {
    fn from(format: FileFormat) -> Format {
        match format {
            FileFormat::Native => Format::Native,
            FileFormat::Filterbank => Format::Filterbank,
            FileFormat::Fits => Format::Fits,
            FileFormat::Npz => Format::Npz,
        }
    }
}

impl Flags {
    /// Refuses what is wrong whatever the input may be.
    pub fn request(&self) -> Result<Request> {
        let Spectra { fft_length, naccumulate, taps, whole_frames, kurtosis, histogram, tcal, .. } =
            self.spectra;
        let mut request = Request::new(fft_length.unwrap_or(0), naccumulate.unwrap_or(0));
        let settings = &mut request.settings;
        (settings.taps, settings.whole_frames) = (taps, whole_frames);
        (settings.kurtosis, settings.histogram, request.tcal) = (kurtosis, histogram, tcal);
        settings.products = match self.spectra.output_format {
            Detection::Power => Products::Power,
            Detection::Stokes => Products::Stokes,
        };
        settings.window = match self.spectra.window {
            Weights::None => Window::None,
            Weights::Hann => Window::Hann,
            Weights::Hamming => Window::Hamming,
        };
        request.layout = match self.output.layout {
            Revision::Current => Layout::Current,
            Revision::Of2020 => Layout::Of2020,
        };
        if settings.products == Products::Stokes
            && self.stream.input_polarizations == Some(Polarisations::Single)
        {
            refuse!("--output_format Stokes needs --input_polarizations Dual");
        }
        let usual = Heaps::new(0, 0);
        let gate = self.stream.selected_bit.unwrap_or(usual.gate_bit);
        if gate == self.stream.lost_bit.unwrap_or(usual.lost_bit) {
            refuse!(
                "bit {gate} cannot both be the gate and mark a loss; change --selected_bit or --lost_bit"
            );
        }
        request.check()?;
        Ok(request)
    }

    /// Only what the user typed, so that a header can give the rest.
    pub fn overrides(&self) -> Overrides {
        let mut overrides = self.stream.overrides();
        overrides.bands = self.bands.clone().map_or(Vec::new(), |bands| bands.0);
        overrides
    }
}

impl Layouts {
    pub fn overrides(&self) -> Overrides {
        let mut to = Overrides::default();
        (to.bits, to.polarisations) = (self.nbits, self.input_polarizations.map(|count| count as usize));
        (to.block_bytes, to.heap_bytes) = (self.block_size, self.speadheap_size);
        (to.side_words, to.selected_word) = (self.nsidechannelitems, self.selected_sidechannel);
        (to.gate_bit, to.lost_bit) = (self.selected_bit, self.lost_bit);
        (to.sample_rate, to.centre, to.bandwidth) = (self.sample_rate, self.centre_frequency, self.bandwidth);
        to
    }
}

/// The key that `-o` gives where the output is a ring.
pub fn output_ring(output_key: Option<&PathBuf>) -> Result<Key> {
    let Some(text) = output_key else { refuse!("--output_type dada needs the ring's key: give -o KEY") };
    Ok(text.to_string_lossy().parse()?)
}
