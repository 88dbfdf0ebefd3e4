//! An array of any integer type goes in; samples of 8 to 16 bits with the same values, or a refusal, come out.

use super::limits::Pace;
use super::samples::swap_pairs;
use crate::error::{Error, Result, refuse};
use isofold_types::{DType, Scalar, Shape, checked_size};
use std::io::Write;

/// How many samples are converted at a time.
const RUN: usize = 1 << 16;

/// An array to be written as an image, or as one plane of a video's frame.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    /// The type of the elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// The elements in C order, little-endian. They need no alignment.
    pub bytes: &'a [u8],
}

/// Calls `$function::<SIZE>` with the size of `$dtype`, so that its loop is compiled for that size.
macro_rules! by_size {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype.size() {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            4 => $function::<4>($($argument),*),
            _ => $function::<8>($($argument),*),
        }
    };
}

impl<'a> Plane<'a> {
    pub(crate) fn check_length(self) -> Result<()> {
        if checked_size(self.shape).map(|size| size * self.dtype.size()) != Some(self.bytes.len()) {
            refuse!("{} bytes are not an array of {} {}", self.bytes.len(), self.dtype, Shape(self.shape));
        }
        Ok(())
    }

    /// The depth to write: that of uint8 and uint16, and otherwise the lesser that holds every value.
    pub(super) fn least_bits(self, holder: &str) -> Result<usize> {
        Ok(if self.dtype == DType::U16 || self.used_bits(16, holder)? > 8 { 16 } else { 8 })
    }

    /// A number of bits, up to `limit`, that holds every value. `holder` is what has that limit.
    pub(crate) fn used_bits(self, limit: usize, holder: &str) -> Result<usize> {
        let (dtype, most) = (self.dtype, (1u64 << limit) - 1);
        let remedy = format!("clip and cast, as in uint{}(clip(x, 0, {most}))", limit.next_multiple_of(8));
        if dtype.is_float() {
            refuse!("{holder} holds whole numbers, not {dtype}; {remedy}");
        }
        if dtype == DType::Bool || (dtype.is_unsigned() && 8 * dtype.size() <= limit) {
            return Ok(8 * dtype.size());
        }
        let used = self.runs().fold(0, |used, run| used | by_size!(dtype, union(run)));
        let used = (u64::BITS - used.leading_zeros()) as usize;
        let negative = dtype.is_signed() && used == 8 * dtype.size();
        if used <= limit && !negative {
            return Ok(used);
        }
        let values = self.bytes.chunks_exact(dtype.size()).map(|bytes| Scalar::read(dtype, bytes));
        let outside = |value: &Scalar| !(0.0..=most as f64).contains(&value.to_f64());
        let (index, value) = values.enumerate().find(|(_, value)| outside(value)).expect("a bit was set");
        refuse!(
            "{holder} holds 0 to {most}, but the element at {} is {value}; {remedy}, or write .tif or .npy \
             to keep the values",
            Shape(&position(index, self.shape))
        )
    }

    /// Writes values that fit in `bits` bits, as one byte each or two. `true` is the largest value.
    pub(crate) fn write_samples(self, out: &mut impl Write, bits: usize, big_endian: bool) -> Result<()> {
        let wide = bits > 8;
        let swap = wide && big_endian;
        let unchanged = self.dtype != DType::Bool && self.dtype.size() == bits.div_ceil(8) && !swap;
        let mut samples = Vec::new();
        for run in self.runs() {
            if unchanged {
                out.write_all(run).map_err(Error::system)?;
                continue;
            }
            samples.resize(run.len() / self.dtype.size() * bits.div_ceil(8), 0);
            let white = (self.dtype == DType::Bool).then_some(u16::MAX >> (16 - bits));
            by_size!(self.dtype, narrow(run, &mut samples, wide, white));
            if swap {
                swap_pairs(&mut samples);
            }
            out.write_all(&samples).map_err(Error::system)?;
        }
        Ok(())
    }

    pub(super) fn runs(self) -> impl Iterator<Item = &'a [u8]> {
        let mut pace = Pace::default();
        self.bytes.chunks(RUN * self.dtype.size()).inspect(move |run| pace.pass(run.len()))
    }
}

impl std::fmt::Debug for Plane<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Plane({} {})", self.dtype, Shape(self.shape))
    }
}

fn word<const SIZE: usize>(element: &[u8; SIZE]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..SIZE].copy_from_slice(element);
    u64::from_le_bytes(bytes)
}

/// The bits that are set in any element.
fn union<const SIZE: usize>(run: &[u8]) -> u64 {
    run.as_chunks::<SIZE>().0.iter().fold(0, |used, element| used | word(element))
}

fn narrow<const SIZE: usize>(run: &[u8], samples: &mut [u8], wide: bool, white: Option<u16>) {
    let values = run.as_chunks::<SIZE>().0.iter().map(|element| match white {
        Some(white) => white * u16::from(element[0] != 0),
        None => word(element) as u16,
    });
    if wide {
        samples
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(pair, value)| *pair = value.to_le_bytes());
    } else {
        samples.iter_mut().zip(values).for_each(|(byte, value)| *byte = value as u8);
    }
}

/// The indices of the element that is `index`-th in C order.
fn position(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut position = vec![0; shape.len()];
    for (place, &len) in position.iter_mut().zip(shape).rev() {
        (*place, index) = (index % len, index / len);
    }
    position
}
