//! A gated radio spectrometer.

mod backend;
mod cpu;
mod driver;
mod gpu;
mod pin;
mod settings;
mod simulator;
mod spectrometer;
mod unfused;
mod weights;

pub use isofold_spectrometer_formats::{Encoding, Heaps, Products, Record, Stream};
pub use pin::Pin;
pub use settings::{Settings, Window};
pub use simulator::{Signal, Simulator};
pub use spectrometer::{Spectrometer, Summary, Totals};

/// The version of the arithmetic. Records have the same bits in every release that has the same number.
pub const NUMERICS: u32 = 1;
