//! Reads radio telescopes' voltages, and writes their spectra. Nothing here needs a device.

mod record;
mod stream;

pub use record::{Products, Record};
pub use stream::{Encoding, Heaps, Stream};
