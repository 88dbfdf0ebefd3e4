//! `isofold musr`: musrfit's `.msr` files and muon data go in; fits, tables, plots and simulated counts come out.

mod devices;
mod export;
mod fit;
mod follow;
mod info;
mod numbers;
mod options;
mod profiles;
mod series;
mod simulate;
mod summary;

use crate::common::Common;
use crate::failure::Result;
use crate::report::Report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fit a .msr file, as musrfit does: it then holds the result, and the .mlog file the input
    Fit(fit::Args),
    /// Fit many runs from one template, and tabulate the parameters against temperature, field and energy
    Series(series::Args),
    /// Show the header and the histograms of data files
    Info(info::Args),
    /// Write a data file's histograms, with their times, as CSV or npz
    Export(export::Args),
    /// Draw counts from a .msr file's own model, and write them with a .msr file that fits them
    Simulate(simulate::Args),
}

impl Command {
    pub fn run(&self, common: &Common) -> Result<Report> {
        match self {
            Command::Fit(args) => fit::run(args, common),
            Command::Series(args) => series::run(args, common),
            Command::Info(args) => info::run(args, common),
            Command::Export(args) => export::run(args, common),
            Command::Simulate(args) => simulate::run(args, common),
        }
    }
}
