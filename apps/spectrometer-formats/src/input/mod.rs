//! Paths go in; their format is recognised, and each band's samples come out in order of time.

mod dada;

use crate::{Observation, Result};

/// The next bytes of one band, laid out as [`Observation::stream`] says and cut anywhere.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    /// The band's place in [`Observation::bands`].
    pub band: usize,
    /// Never empty.
    pub bytes: &'a [u8],
}

/// One observation, being read.
pub trait Source {
    /// What is known of it.
    fn observation(&self) -> &Observation;

    /// The next bytes, or `None` at the end or once a stop is requested. The bands take turns, so none
    /// gets more than a chunk ahead.
    fn next(&mut self) -> Result<Option<Chunk<'_>>>;

    /// Takes what the user should hear about the data read so far, such as that its last frame is cut off.
    fn notices(&mut self) -> Vec<String> {
        Vec::new()
    }
}
