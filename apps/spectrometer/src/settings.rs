//! What the user asks for goes in; either it is possible, or the reason why not comes out.

use crate::{Encoding, Heaps, Products, Stream};
use isofold::{Error, Result};

/// The weights of a frame's samples. Their squares sum to N, so noise has the same power under each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// All are 1.
    #[default]
    None,
    /// sin²(π n / N).
    Hann,
    /// 0.54 - 0.46 cos(2 π n / N).
    Hamming,
}

/// What a [`Spectrometer`](crate::Spectrometer) computes. Start from [`Settings::new`], then set the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The layout of the bytes.
    pub stream: Stream,
    /// N, the samples of a frame: from 2 to 2^27, or to 2^25 unless N (for real samples, N / 2) is 2^a 3^b 5^c 7^d.
    pub fft_length: usize,
    /// M, the frames of a record: from 1 to 2^40, with N M at most 2^60.
    pub frames_per_record: u64,
    /// Power by default. Stokes parameters need two polarisations.
    pub products: Products,
    /// None by default.
    pub window: Window,
    /// From 2 to 64 for a polyphase filterbank, which takes no `window`. The default, 1, is a bare FFT.
    pub taps: usize,
    /// Whether to drop the frames that straddle a switch or a loss, and count only the rest.
    pub whole_frames: bool,
    /// Whether records hold spectral kurtosis, which needs M of at least 2.
    pub kurtosis: bool,
    /// Whether to count how often each value of a sample occurs.
    pub histogram: bool,
    /// The bytes of host memory to aim for, beyond a few blocks, frames and records: 192 MiB by default. Divide it among
    /// spectrometers that run side by side. It changes no result.
    pub memory: usize,
}

/// Returns an error in the words given, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($words:tt)*) => {
        if !$condition {
            return Err(Error::input(format!($($words)*)));
        }
    };
}

impl Settings {
    /// The power of each polarisation, from a bare FFT.
    pub fn new(stream: Stream, fft_length: usize, frames_per_record: u64) -> Settings {
        Settings {
            stream,
            fft_length,
            frames_per_record,
            products: Products::Power,
            window: Window::None,
            taps: 1,
            whole_frames: false,
            kurtosis: false,
            histogram: false,
            memory: 192 << 20,
        }
    }

    /// The length of a spectrum.
    pub fn channels(&self) -> usize {
        if self.stream.complex { self.fft_length } else { self.fft_length / 2 + 1 }
    }

    /// Roughly the operations that so many bytes take, for [`Device::suited_to`](isofold::Device::suited_to).
    pub fn operations(&self, bytes: f64) -> f64 {
        let each = 4 + self.fft_length.max(2).ilog2() as usize / 2 + self.taps.min(64);
        bytes * 8.0 / self.stream.encoding.bits() as f64 * each as f64
    }

    /// Refuses what is impossible or too large, and says why. It allocates nothing and opens no device.
    pub fn check(&self) -> Result<()> {
        let Settings { stream, fft_length: n, frames_per_record: m, taps, .. } = *self;
        check_stream(&stream)?;
        require!((2..=1 << 27).contains(&n), "the FFT length is {n}, but must be from 2 to 2^27");
        let smooth = |length: usize| isofold_fft_order::Shape::of(length).is_some();
        require!(
            n <= 1 << 25 || (smooth(n) && (stream.complex || n.is_multiple_of(2))),
            "the FFT length is {n}, but past 2^25 it must have no prime factor above 7, and be even for real samples"
        );
        require!((1..=1 << 40).contains(&m), "a record has {m} frames, but must have from 1 to 2^40");
        require!(
            m <= (1 << 60) / n as u64,
            "a record of {m} frames of {n} samples is too long: the limit is 2^60 samples"
        );
        require!((1..=64).contains(&taps), "the filterbank has {taps} taps, but must have from 1 to 64");
        require!(
            taps == 1 || self.window == Window::None,
            "a polyphase filterbank has a window of its own: ask for taps or for a window, not both"
        );
        require!(
            taps as u64 * n as u64 <= 1 << 27,
            "a filterbank of {taps} taps of {n} samples is too long: the limit is 2^27 samples"
        );
        let bytes = (taps * n) as u64 * (sample_bits(&stream) * stream.polarisations) as u64 / 8;
        require!(bytes <= 1 << 30, "a frame would read {bytes} bytes, but the limit is 2^30");
        if let Some(heaps) = stream.heaps {
            let (count, size) = (bytes / heaps.heap_bytes as u64, heaps.heap_bytes + 8 * heaps.side_words);
            let blocks = count / (heaps.block_bytes / size) as u64;
            require!(
                count <= 1 << 22 && blocks <= 1 << 18,
                "a frame would read {count} heaps in {blocks} blocks, but the limits are 2^22 heaps and 2^18 blocks"
            );
        }
        require!(
            self.products != Products::Stokes || stream.polarisations == 2,
            "Stokes parameters need two polarisations, but the stream has one"
        );
        require!(
            !self.kurtosis || m >= 2,
            "spectral kurtosis needs at least 2 frames in a record, but there is 1"
        );
        let spectra = self.products.names(stream.polarisations).len()
            + 2 * stream.polarisations * usize::from(self.kurtosis);
        let bytes = 8 * spectra as u64 * self.channels() as u64;
        require!(
            bytes <= 1 << 31,
            "the sums of a record with an FFT length of {n} would take {bytes} bytes, but the limit is 2^31"
        );
        Ok(())
    }
}

/// The bits of one sample of one polarisation.
pub(crate) fn sample_bits(stream: &Stream) -> usize {
    stream.encoding.bits() * (1 + usize::from(stream.complex))
}

pub(crate) fn check_stream(stream: &Stream) -> Result<()> {
    use Encoding::{F32, I8, I10, I12, I16};
    let Stream { encoding, polarisations, .. } = *stream;
    require!(
        matches!(encoding, I8 | I10 | I12 | I16 | F32),
        "the spectrometer cannot read {encoding:?} samples"
    );
    require!(
        matches!(polarisations, 1 | 2),
        "the stream has {polarisations} polarisations, but must have 1 or 2"
    );
    let Some(heaps) = stream.heaps else { return Ok(()) };
    let Heaps { block_bytes, heap_bytes, side_words, selected_word, gate_bit, lost_bit, .. } = heaps;
    require!(
        (1..=1 << 28).contains(&heap_bytes),
        "a heap has {heap_bytes} bytes, but must have from 1 to 2^28"
    );
    let bits = sample_bits(stream);
    require!(
        (8 * heap_bytes).is_multiple_of(bits),
        "a heap of {heap_bytes} bytes does not hold a whole number of {bits}-bit samples"
    );
    require!(
        (1..=1024).contains(&side_words),
        "a heap has {side_words} side words, but must have from 1 to 1024"
    );
    require!(
        selected_word < side_words,
        "side word {selected_word} is selected, but they are counted from 0 and a heap has {side_words}"
    );
    require!(gate_bit < 64, "the gate is bit {gate_bit}, but a side word has bits 0 to 63");
    require!(lost_bit < 64, "a loss is marked by bit {lost_bit}, but a side word has bits 0 to 63");
    require!(gate_bit != lost_bit, "bit {gate_bit} cannot both be the gate and mark a loss");
    require!(block_bytes as u64 <= 1 << 33, "a block has {block_bytes} bytes, but the limit is 2^33");
    let count = block_bytes / (heap_bytes + 8 * side_words);
    require!(
        count > 0,
        "a block of {block_bytes} bytes has no room for a heap of {heap_bytes} bytes and its {} of side words",
        8 * side_words
    );
    require!(
        count.is_multiple_of(polarisations),
        "a block of {block_bytes} bytes holds {count} heaps of {heap_bytes}, but two polarisations need an even number"
    );
    Ok(())
}
