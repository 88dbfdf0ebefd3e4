//! The `isofold` command: arguments go in; a report, perhaps files, and an exit status come out.
//!
//! Each command is one file in [`commands`], which turns its arguments into a [`Report`]. The other modules are
//! what commands share.

#![forbid(unsafe_code)]

mod commands;
mod common;
mod compare;
mod failure;
mod monitor;
mod outputs;
mod report;
mod resident;
mod sources;
mod values;

use clap::Parser;
use commands::Command;
use common::Common;
use report::Report;
use std::process::ExitCode;

const AFTER_HELP: &str = "\
Examples:
  isofold example eval demo
  isofold eval 'sum(((y - model) / sigma)**2)' demo/measurements.csv
  isofold eval 'mean(float32(random(1e8, seed=1)))' --device all

Exit status: 0 done, 1 a device or the system failed, 2 bad usage or input.";

/// Fused map and reduce with the same bits on CPU SIMD, CUDA and OpenCL
#[derive(Parser)]
#[command(name = "isofold", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    match command.run(&common).and_then(|report: Report| report.print(common.json)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            report::tell("error", &failure);
            failure.status()
        }
    }
}
