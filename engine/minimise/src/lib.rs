//! Minimises a sum of blocks, each with parameters of its own, and finds their errors.
//!
//! An [`Objective`] and its [`Parameter`]s go into a [`Minimiser`], whose methods bear the names of Minuit's
//! commands. The same objective gives the same bits on every machine.
//!
//! ```
//! use isofold_minimise::{Minimiser, Objective, Order, Parameter, Term};
//!
//! /// The chi-square of a constant, against readings with errors of 1.
//! struct Mean(Vec<f64>);
//!
//! impl Objective for Mean {
//!     type Error = std::convert::Infallible;
//!
//!     fn blocks(&self) -> Vec<Vec<usize>> {
//!         vec![vec![0]]
//!     }
//!
//!     fn evaluate(&mut self, values: &[f64], _: Order) -> Result<Vec<Term>, Self::Error> {
//!         let residuals = || self.0.iter().map(|reading| values[0] - reading);
//!         Ok(vec![Term {
//!             value: residuals().map(|r| r * r).sum(),
//!             gradient: vec![2.0 * residuals().sum::<f64>()],
//!             matrix: vec![2.0 * self.0.len() as f64],
//!         }])
//!     }
//! }
//!
//! let mut fit = Minimiser::new(Mean(vec![1.0, 2.0, 4.0, 5.0]), vec![Parameter::new(0.0, 1.0)], 1.0);
//! assert!(fit.migrad()?.converged());
//! assert!((fit.values()[0] - 3.0).abs() < 1e-3);
//! assert!((fit.minos(0)?.high - 0.5).abs() < 1e-3);
//! # Ok::<(), std::convert::Infallible>(())
//! ```

#![forbid(unsafe_code)]

mod covariance;
mod descent;
mod escape;
mod hessian;
mod layout;
mod migrad;
mod minimiser;
mod objective;
mod parameter;
mod problem;
mod profile;
mod quadratic;
mod simplex;
mod sparse;
mod status;
mod trust;

pub use minimiser::Minimiser;
pub use objective::{Objective, Order, Term};
pub use parameter::Parameter;
pub use status::{Calls, Failure, Minos, Status};
