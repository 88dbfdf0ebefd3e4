//! Fits muon spin spectra from musrfit's files, with musrfit's results and the same bits on every device.
//!
//! ```no_run
//! use isofold::Device;
//! use isofold_musr::{Fit, Options, Saving};
//!
//! let mut fit = Fit::open("8472_tf.msr", &Device::open("auto")?, &Options::default())?;
//! let report = fit.run()?;
//! println!("{} = {:.1}, NDF = {}", report.objective.name(), report.value, report.ndf);
//! fit.save(&report, &Saving::default())?;
//! # Ok::<(), isofold_musr::Error>(())
//! ```
//!
//! A [`Setup`] is a checked `.msr` file. A [`Fit`] adds its data, and runs its COMMANDS to give a [`Report`];
//! [`Fit::curves`] has what a plot shows. A [`Series`] fits one template to many runs. [`data`] reads the facilities'
//! files, and [`dks`] has three ready-made models on plain arrays. Times are in µs, and phases in degrees.
//!
//! By default musrfit's defects are reproduced, and [`Report::defects`] lists those that touch a fit.
//! [`Options::corrected`] mends them.
//!
//! # Without data
//!
//! A [`Simulation`] draws counts from a file's own model.
//!
//! ```
//! use isofold::Device;
//! use isofold_musr::{Options, Recipe, Setup, Simulation};
//!
//! let text = "A relaxing asymmetry
//! FITPARAMETER
//! 1 alpha      1.1   0.01
//! 2 asymmetry  0.25  0.01
//! 3 rate       0.4   0.1   none  0  none
//! THEORY
//! asymmetry 2
//! simplExpo 3
//! RUN sample PIM3 PSI PSI-BIN
//! fittype  2
//! alpha    1
//! forward  1
//! backward 2
//! fit      0.1 8
//! packing  20
//! COMMANDS
//! MINIMIZE
//! MINOS
//! ";
//! let (device, options) = (Device::open("cpu")?, Options::default());
//! let simulation = Simulation::new(&Setup::parse(text, "sample.msr")?, &device, &options, &Recipe::default())?;
//! let mut fit = simulation.fit(&device, &options)?;
//! fit.set_values(&[1.0, 0.2, 1.0])?;
//!
//! let rate = &fit.run()?.parameters[2];
//! assert!((rate.value - 0.4).abs() < 3.0 * rate.error.unwrap());
//! # Ok::<(), isofold_musr::Error>(())
//! ```

#![forbid(unsafe_code)]

mod commands;
pub mod dks;
mod error;
mod fit;
mod form;
mod misfit;
mod options;
mod plot;
mod problem;
mod report;
mod save;
mod series;
mod setup;
mod simulate;
mod sources;
mod theory;
mod view;

/// The data files of the muon facilities. Their errors convert into this crate's.
pub mod data {
    pub use isofold_musr_formats::Error;
    pub use isofold_musr_formats::data::{Column, Columns, Format, Header, Histogram, Run};
}

pub use error::{Error, Result};
pub use fit::Fit;
pub use options::{Constants, Options, Progress};
pub use report::{
    Cause, Contour, Covariance, Estimate, Failure, NUMERICS, Report, Scan, Sector, Share, Statistic,
};
pub use save::{Saved, Saving};
pub use series::{Member, Series, Source, Start};
pub use setup::{Backend, Setup};
pub use simulate::{Recipe, Simulation};
pub use view::{Curve, Kind, View};
