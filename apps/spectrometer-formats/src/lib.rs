//! Reads radio telescopes' voltages, and writes their spectra. Nothing here needs a device.

mod header;
mod input;
mod observation;
pub mod output;
mod record;
pub mod ring;
mod stream;
mod time;

pub use header::Header;
pub use input::{Chunk, Source, is_recording, open};
pub use isofold_files::{Error, Result};
pub use observation::{Band, Observation, Overrides};
pub use record::{Products, Record};
pub use stream::{Encoding, Heaps, Stream};
pub use time::Time;

use isofold_files::{quoted, refuse};
