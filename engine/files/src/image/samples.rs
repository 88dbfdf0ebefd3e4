//! Packed samples or palette indices go in; whole bytes of grey or colour come out.

use super::limits::{Pace, room};
use crate::error::{Result, refuse};
use crate::memory::Scratch;
use isofold_types::DType;

/// Gives a byte to each sample of 1, 2 or 4 bits. A row has `count` of them, high bits first, and fills whole bytes.
pub(super) fn unpack(packed: &[u8], count: usize, bits: usize) -> Result<Scratch> {
    let rows = packed.chunks_exact((count * bits).div_ceil(8));
    let (mut samples, mut pace) = (room(rows.len() * count)?, Pace::default());
    for (row, out) in rows.zip(samples.chunks_exact_mut(count)) {
        for (index, sample) in out.iter_mut().enumerate() {
            *sample = (row[index * bits / 8] << (index * bits % 8)) >> (8 - bits);
        }
        pace.pass(count);
    }
    Ok(samples)
}

/// Reverses the bytes of each 16-bit sample.
pub(super) fn swap_pairs(bytes: &mut [u8]) {
    for pair in bytes.as_chunks_mut().0 {
        *pair = u16::from_be_bytes(*pair).to_le_bytes();
    }
}

/// Without `channels` if there is only one.
pub(super) fn shape(height: usize, width: usize, channels: usize) -> Vec<usize> {
    if channels == 1 { vec![height, width] } else { vec![height, width, channels] }
}

/// What to tell the user of samples whose white is less than their type's largest value.
pub(super) fn range_warning(white: usize) -> String {
    format!("its values run from 0 to {white}, and are not rescaled")
}

/// The colours that a file's indices stand for.
pub(super) struct Palette {
    pub dtype: DType,
    /// 1 if every colour is an opaque grey, 4 if any is transparent, and otherwise 3.
    pub channels: usize,
    colours: Vec<u8>,
}

impl Palette {
    /// Takes red, green, blue and opacity as values of `dtype`, which is uint8 or uint16.
    pub(super) fn new(dtype: DType, colours: &[[u16; 4]]) -> Palette {
        let full = if dtype == DType::U8 { 255 } else { u16::MAX };
        let opaque = colours.iter().all(|colour| colour[3] == full);
        let grey = colours.iter().all(|[red, green, blue, _]| red == green && red == blue);
        let channels = match (opaque, grey) {
            (false, _) => 4,
            (true, false) => 3,
            (true, true) => 1,
        };
        let values = colours.iter().flat_map(|colour| &colour[..channels]);
        let colours = values.flat_map(|value| value.to_le_bytes().into_iter().take(dtype.size())).collect();
        Palette { dtype, channels, colours }
    }

    /// The bytes of one colour.
    pub(super) fn size(&self) -> usize {
        self.channels * self.dtype.size()
    }

    pub(super) fn paint(&self, indices: &[u8]) -> Result<Scratch> {
        let size = self.size();
        let (mut pixels, mut pace) = (room(indices.len() * size)?, Pace::default());
        for (&index, pixel) in indices.iter().zip(pixels.chunks_exact_mut(size)) {
            let start = usize::from(index) * size;
            let Some(colour) = self.colours.get(start..start + size) else {
                refuse!(
                    "a pixel has the index {index}, but the palette has {} colours",
                    self.colours.len() / size
                )
            };
            pixel.copy_from_slice(colour);
            pace.pass(size);
        }
        Ok(pixels)
    }

    /// Labels and false colours are kept in palettes, and there the indices are the data.
    pub(super) fn warning(&self) -> Option<String> {
        (self.channels > 1).then(|| "it has a palette; the array holds the colours, not their indices".into())
    }
}
