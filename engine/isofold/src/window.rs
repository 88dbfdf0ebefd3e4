//! Elements anywhere in a buffer on a GPU, for the bindings that lend us other libraries' arrays.

use crate::array::Blank;
use crate::error::{Error, Result};
use crate::{Arg, Array, Device, Layout};
use isofold_drivers::Buffer;

/// What a [`View`](crate::View) is for host memory. It can only be an argument, since an [`Array`] is dense.
#[derive(Clone, Debug)]
pub struct Window(Array);

impl Window {
    /// The buffer must be that of `device`.
    pub fn new(device: &Device, buffer: Buffer, layout: Layout) -> Result<Window> {
        let backend = device.backend();
        match backend.engine()? {
            Some(engine) if layout.fits(buffer.len()) => {
                Ok(Window(Blank::Resident(backend.unit, buffer.into(), engine).filled(layout)))
            }
            _ => Err(Error::input(format!("{layout:?} does not fit in {buffer:?}, for {}", device.id()))),
        }
    }
}

impl<'a> From<&'a Window> for Arg<'a> {
    fn from(window: &'a Window) -> Self {
        (&window.0).into()
    }
}
