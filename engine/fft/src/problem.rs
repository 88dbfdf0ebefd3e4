//! A kind of transform and a shape go in. They are checked, and the grids at its two ends come out.

use crate::{MAX_AXIS, MAX_GRID};
use isofold::{Array, DType, Error, Result};
use std::fmt;

/// NumPy's four transforms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

/// What is to be transformed, on whichever device.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub kind: Kind,
    /// Of the samples, for a real transform.
    pub shape: Vec<usize>,
    pub input: Grid,
    pub output: Grid,
}

/// One member of a batch, as it lies in memory.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub shape: Vec<usize>,
    pub complex: bool,
}

impl Problem {
    pub fn new(kind: Kind, shape: &[usize]) -> Result<Problem> {
        let refuse =
            |why: String| Err(Error::input(format!("{kind} cannot have the shape {shape:?}: {why}")));
        let size = shape.iter().fold(1usize, |size, &length| size.saturating_mul(length));
        if !(1..=3).contains(&shape.len()) {
            return refuse(format!("it has {} axes, and needs 1 to 3", shape.len()));
        } else if let Some(axis) = shape.iter().position(|&length| length == 0) {
            return refuse(format!("axis {axis} is empty"));
        } else if let Some(axis) = shape.iter().position(|&length| length > MAX_AXIS) {
            return refuse(format!("axis {axis} is longer than {MAX_AXIS}"));
        } else if size > MAX_GRID {
            return refuse(format!("it has more than {MAX_GRID} elements"));
        }
        let whole = |complex| Grid { shape: shape.to_vec(), complex };
        let mut half = whole(true);
        half.shape[shape.len() - 1] = shape[shape.len() - 1] / 2 + 1;
        let (input, output) = match kind {
            Kind::Fft | Kind::Ifft => (whole(true), whole(true)),
            Kind::Rfft => (whole(false), half),
            Kind::Irfft => (half, whole(false)),
        };
        Ok(Problem { kind, shape: shape.to_vec(), input, output })
    }

    pub fn is_inverse(&self) -> bool {
        matches!(self.kind, Kind::Ifft | Kind::Irfft)
    }

    /// The number of grids in slices of these lengths.
    pub fn batch_of_slices(&self, input: usize, output: usize) -> Result<usize> {
        let (grids, each) = (input / self.input.size(), self.input.size());
        let needed = grids.saturating_mul(self.output.size());
        if !input.is_multiple_of(each) {
            Err(Error::input(format!(
                "{self} takes a multiple of {each} elements, and the input has {input}"
            )))
        } else if output != needed {
            Err(Error::input(format!(
                "{self} makes {needed} elements of {input}, and the output has {output}"
            )))
        } else {
            Ok(grids)
        }
    }

    /// The number of grids in an array, and the shape of the result.
    pub fn batch_of_array(&self, input: &Array, dtype: DType) -> Result<(usize, Vec<usize>)> {
        let end = self.input.array_shape();
        match input.shape().strip_suffix(&end[..]) {
            Some(batch) if input.dtype() == dtype => {
                Ok((batch.iter().product(), [batch, &self.output.array_shape()].concat()))
            }
            _ => Err(Error::input(format!(
                "{self} takes an array of {dtype} whose shape ends in {end:?}, not one of {} {:?}",
                input.dtype(),
                input.shape()
            ))),
        }
    }
}

impl Grid {
    /// The number of elements.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn floats(&self) -> usize {
        self.size() << usize::from(self.complex)
    }

    /// In an array, the two parts of a complex number are one more axis.
    fn array_shape(&self) -> Vec<usize> {
        self.shape.iter().copied().chain(self.complex.then_some(2)).collect()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Fft => "an fft",
            Kind::Ifft => "an ifft",
            Kind::Rfft => "an rfft",
            Kind::Irfft => "an irfft",
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of shape {:?}", self.kind, self.shape)
    }
}
