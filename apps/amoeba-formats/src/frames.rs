//! A file of positions in, one frame after another out.

use crate::error::Error;
use crate::input::Input;
use crate::xml::Xml;
use crate::{Cell, state_xml};
use std::path::Path;

/// Where the atoms are at one moment, in nm.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// In the file's order.
    pub positions: Vec<[f64; 3]>,
    /// The box, if the file gives one.
    pub cell: Option<Cell>,
}

/// The frames of a file, read one at a time. Nothing follows an error.
pub struct Frames(Option<Xml>);

impl Frames {
    /// Opens OpenMM's State XML, plain or gzipped.
    pub fn open(path: &Path) -> Result<Frames, Error> {
        let input = Input::open(path)?;
        if !input.head.contains(&b'<') {
            return Err(Error::new(path, "this is not XML"));
        }
        Ok(Frames(Some(Xml::new(input))))
    }
}

impl Iterator for Frames {
    type Item = Result<Frame, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = state_xml::next(self.0.as_mut()?).transpose();
        if !matches!(frame, Some(Ok(_))) {
            self.0 = None;
        }
        frame
    }
}
