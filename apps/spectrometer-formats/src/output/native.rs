//! Records go in; the header and the bytes that `gated_spectrometer`'s consumers read come out.

use super::grid::Grid;
use super::{Description, Sink};
use crate::{Header, Observation, Products, Record, Result, refuse};
use isofold_files::{Framing, RecordFile};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const _: () = assert!(cfg!(target_endian = "little"), "spectra are written as they lie in memory");

/// The counts that follow a record's spectra, once for each product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Each gate's samples and saturated samples.
    Current,
    /// Each gate's samples.
    Of2020,
}

/// The native form of an observation's records, for a file or a ring.
#[derive(Clone, Debug)]
pub struct Native {
    grid: Grid,
    input: Header,
    keys: Vec<(&'static str, String)>,
}

impl Native {
    /// Works out the keys that the header gains. Where `gated_spectrometer` has the layout, they are just its own.
    pub fn new(observation: &Observation, description: &Description) -> Native {
        let (grid, heaps) = (Grid::new(observation, description), observation.stream.heaps);
        let stokes = description.products == Products::Stokes;
        let mut keys = vec![
            ("fft_length", description.fft_length.to_string()),
            ("nchannels", grid.channels.to_string()),
            ("naccumulate", description.frames_per_record.to_string()),
            ("selected_side_channel", heaps.map_or(0, |heaps| heaps.selected_word).to_string()),
            ("selected_bit", heaps.map_or(0, |heaps| heaps.gate_bit).to_string()),
            ("output_bit_depth", "32".into()),
            ("full_stokes_output", if stokes { "yes" } else { "no" }.into()),
        ];
        if grid.products.len() == 2 {
            keys.push(("output_products", grid.products.join(",")));
        }
        if grid.complex {
            keys.push(("dc_channel", grid.axes[0].dc_channel.to_string()));
        }
        if description.taps > 1 {
            keys.push(("pfb_taps", description.taps.to_string()));
        }
        if grid.axes.len() > 1 || grid.axes[0].number > 0 {
            keys.push(("nbands", grid.axes.len().to_string()));
            keys.push(("band_numbers", runs(&grid.axes.iter().map(|axis| axis.number).collect::<Vec<_>>())));
        }
        Native { grid, input: observation.header.clone(), keys }
    }

    /// The header, and what the user should hear about it. `size` is that of a ring's buffer; a file's can grow.
    pub fn header(&self, size: Option<usize>) -> Result<(Vec<u8>, Vec<String>)> {
        let with_keys = |input: &Header| {
            let mut header = input.clone();
            header.append(&[]);
            self.keys.iter().for_each(|(key, value)| header.set(key, value));
            header
        };
        let (room, bare) = (size.unwrap_or(Header::USUAL_SIZE), without_comments(&self.input));
        let tight =
            |remedy: String| vec![format!("the output's header does not fit in {room} bytes, so {remedy}")];
        if let Some(bytes) = with_keys(&self.input).padded(room) {
            return Ok((bytes, Vec::new()));
        }
        if let Some(bytes) = with_keys(&bare).padded(room) {
            return Ok((bytes, tight("its comments are left out".into())));
        }
        if size.is_none() {
            let bytes = with_keys(&self.input).to_bytes();
            let notices = tight(format!("its HDR_SIZE is {}", bytes.len()));
            return Ok((bytes, notices));
        }
        let Some(bytes) = self.input.padded(room).or_else(|| bare.padded(room)) else {
            refuse!(
                "the input's header has {} bytes, and the output's buffer only {room}",
                bare.text().len()
            );
        };
        let lost: Vec<String> = self.keys.iter().map(|(key, value)| format!("{key} {value}")).collect();
        Ok((bytes, tight(format!("it lacks these keys: {}", lost.join(", ")))))
    }

    fn count_bytes(&self) -> usize {
        match self.grid.description.layout {
            Layout::Current => 32,
            Layout::Of2020 => 16,
        }
    }

    /// The bytes of one integration, with every band.
    pub fn record_bytes(&self) -> usize {
        self.grid.axes.len() * self.grid.products.len() * (8 * self.grid.channels + self.count_bytes())
    }

    /// Writes one integration: a record for each band.
    pub fn write(&self, records: &[Record], out: &mut dyn Write) -> io::Result<()> {
        self.pieces(records, |bytes| out.write_all(bytes))
    }

    pub(crate) fn pieces<E>(
        &self,
        records: &[Record],
        mut out: impl FnMut(&[u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.grid.check(records);
        records.iter().try_for_each(|Record { spectra, samples, saturated, .. }| {
            let counts = match self.grid.description.layout {
                Layout::Current => [samples[0], saturated[0], samples[1], saturated[1]],
                Layout::Of2020 => [samples[0], samples[1], samples[0], samples[1]],
            };
            out(bytemuck::cast_slice(spectra))?;
            out(&bytemuck::bytes_of(&[counts; 4])[..self.grid.products.len() * self.count_bytes()])
        })
    }
}

/// Numbers as a list such as `0-3,8`.
fn runs(numbers: &[usize]) -> String {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(",")
}

/// The same keys and values in as few bytes as they can have.
fn without_comments(header: &Header) -> Header {
    let mut text = Vec::new();
    for line in header.text().split(|byte| b"\r\n".contains(byte)) {
        let line = line.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii();
        let (key, value) = line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
        if !key.is_empty() {
            text.extend([key, b" ", value.trim_ascii(), b"\n"].concat());
        }
    }
    Header::parse(&text)
}

pub(super) struct NativeFile {
    native: Native,
    file: RecordFile,
    path: PathBuf,
    notices: Vec<String>,
}

impl NativeFile {
    pub(super) fn create(path: &Path, native: Native) -> Result<NativeFile> {
        let (header, notices) = native.header(None)?;
        let framing = Framing { header, record_bytes: native.record_bytes() as u64, tally: None };
        Ok(NativeFile { file: RecordFile::create(path, framing)?, native, path: path.into(), notices })
    }
}

impl Sink for NativeFile {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        self.native.pieces(records, |bytes| self.file.push(bytes))
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn finish(&mut self, _: &[Vec<u64>]) -> Result<()> {
        self.file.finish(&[])
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn paths(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}
