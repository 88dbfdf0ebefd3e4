//! A gated radio spectrometer, with the same bits on every device.
//!
//! A receiver's voltages go in, flagged with the state of its noise diode. One spectrum for each state comes out of
//! every integration: power or Stokes parameters, from a bare FFT, a window or a polyphase filterbank.
//!
//! A [`Stream`] gives the layout of the bytes, and [`Settings`] what to compute. A [`Spectrometer`] then takes the bytes
//! and hands over [`Record`]s. Here a [`Simulator`] stands in for the telescope, with a diode that adds a tenth to
//! the noise:
//!
//! ```
//! use isofold::Device;
//! use isofold_spectrometer::{Encoding, Heaps, Settings, Signal, Simulator, Spectrometer, Stream};
//!
//! // A block is 256 heaps of 4,096 bytes, and a side word for each.
//! let mut block = vec![0; 256 * (4096 + 8)];
//! let mut stream = Stream::new(Encoding::I8, 1);
//! stream.heaps = Some(Heaps::new(block.len(), 4096));
//!
//! let device = Device::open("cpu")?;
//! let mut signal = Signal::default();
//! (signal.diode, signal.half_period) = (0.1, 1 << 16);
//! let mut telescope = Simulator::new(&device, &stream, &signal)?;
//!
//! // Frames of 1,024 samples, and 4,096 frames to a record.
//! let mut spectrometer = Spectrometer::new(&device, &Settings::new(stream, 1024, 4096))?;
//! let mut records = Vec::new();
//! for _ in 0..4 {
//!     telescope.fill(&mut block);
//!     spectrometer.push(&block, &mut |record| records.push(record))?;
//! }
//! spectrometer.finish(&mut |record| records.push(record))?;
//!
//! let record = &records[0];
//! let power = |gate: usize| record.spectrum(0, gate)[1..].iter().sum::<f32>() / record.samples[gate] as f32;
//! let tsys_over_tcal = power(0) / (power(1) - power(0));
//! assert!((tsys_over_tcal - 10.0).abs() < 0.5);
//! # Ok::<(), isofold::Error>(())
//! ```
//!
//! `docs/spectrometer-maths.md` says what each number means, and `docs/internals/spectrometer.md` how it is made.

mod backend;
mod cpu;
mod driver;
mod gpu;
#[doc(hidden)]
pub mod observe;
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
