//! The commands. Each takes its own arguments and the common ones, and gives a report.

mod devices;
mod eval;

use crate::common::Common;
use crate::failure::Result;
use crate::report::Report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Evaluate a NumPy-like expression over npy, npz or CSV files
    Eval(eval::Args),
    /// List the devices, and say how to get the back ends that are missing
    Devices,
}

impl Command {
    pub fn run(&self, common: &Common) -> Result<Report> {
        match self {
            Command::Eval(args) => eval::run(args, common),
            Command::Devices => devices::run(common),
        }
    }
}
