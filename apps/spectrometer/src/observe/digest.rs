//! Records go in; enough to tell whether another run had the same bits comes out.

use crate::Record;
use isofold_spectrometer_formats::Result;
use isofold_spectrometer_formats::output::Sink;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The records for which a difference can be placed.
const PLACED: usize = 1 << 20;

/// A sink that keeps only hashes, which mean nothing to another process.
#[derive(Clone, Debug, Default)]
pub struct Digest {
    all: DefaultHasher,
    /// The hash after each of the first records.
    marks: Vec<u64>,
    histograms: Vec<Vec<u64>>,
}

impl Digest {
    /// Describes the first difference, if there is one.
    pub fn difference(&self, other: &Digest) -> Option<String> {
        if let Some(record) = self.marks.iter().zip(&other.marks).position(|(own, other)| own != other) {
            Some(format!("record {record} differs"))
        } else if self.all.finish() != other.all.finish() {
            Some("the later records differ".into())
        } else {
            (self.histograms != other.histograms).then(|| "the histogram differs".into())
        }
    }
}

impl Sink for Digest {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        for Record { index, spectra, samples, saturated, kurtosis, .. } in records {
            (index, samples, saturated).hash(&mut self.all);
            self.all.write(bytemuck::cast_slice(spectra));
            self.all.write(bytemuck::cast_slice(kurtosis));
        }
        if self.marks.len() < PLACED {
            self.marks.push(self.all.finish());
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        self.histograms = histograms.to_vec();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_of_one_zero_is_a_difference() {
        let digest = |values: &[f32]| {
            let (mut digest, mut record) = (Digest::default(), Record::default());
            for &value in values {
                record.spectra = vec![1.0, value];
                digest.write(std::slice::from_ref(&record)).unwrap();
            }
            digest
        };
        let difference = |values: &[f32]| digest(&[2.0, 0.0, 3.0]).difference(&digest(values));
        assert_eq!(difference(&[2.0, 0.0, 3.0]), None);
        assert_eq!(difference(&[2.0, -0.0, 3.0]).unwrap(), "record 1 differs");
        assert_eq!(difference(&[2.0, 0.0]).unwrap(), "the later records differ");
    }
}
