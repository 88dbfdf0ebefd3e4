//! `isofold curve`: files of elliptic-curve points go in; their sums, commitments or other encodings come out.

mod answer;
mod commit;
mod convert;
mod devices;
mod flags;
mod job;
mod msm;
mod shares;
mod slices;
mod sum;

use crate::common::Common;
use crate::failure::{Result, refuse};
use crate::ranks::{self, RankArgs};
use crate::report::Report;
use isofold_curves_formats::Reader;
use job::Job;

const AFTER_HELP: &str = "\
Examples:
  isofold example curve demo
  isofold curve sum update.json --bits block.json:sync_committee_bits
  isofold curve sum validators.json --indices committees.json --bits attestations.json
  isofold curve msm points.txt scalars.txt --curve bn254
  isofold curve commit trusted_setup.txt blob.bin
  isofold curve convert keys.txt --to blst --out keys.bin

A file may be `-` for standard input, and FILE:KEY picks a part of a JSON file.";

const CAUTION: &str =
    "Nothing here runs in constant time, and none of it has been audited: give it no secrets.";

#[derive(clap::Args)]
#[command(after_help = format!("{AFTER_HELP}\n\n{CAUTION}"))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub ranks: RankArgs,
    #[command(flatten)]
    flags: flags::Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add up points: all of them, or those that bits and indices select
    #[command(after_help = CAUTION)]
    Sum(sum::Args),
    /// Add up each point times its scalar
    #[command(after_help = CAUTION)]
    Msm(msm::Args),
    /// Commit to Ethereum blobs with a KZG setup, as EIP-4844 does
    #[command(after_help = CAUTION)]
    Commit(commit::Args),
    /// Check points, and write them in another encoding or format
    #[command(after_help = CAUTION)]
    Convert(convert::Args),
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let inputs = match &args.command {
        Command::Sum(args) => args.inputs(),
        Command::Msm(args) => args.inputs(),
        Command::Commit(args) => args.inputs(),
        Command::Convert(_) if args.ranks.mpi => {
            refuse!("`curve convert` writes one file in order, so it takes no --mpi")
        }
        Command::Convert(_) => vec![],
    };
    inputs.into_iter().try_for_each(|input| ranks::check_input(Reader::split(input).0))?;
    let mut job = Job::new(&args.flags, common)?;
    let report = match &args.command {
        Command::Sum(args) => sum::run(args, &mut job),
        Command::Msm(args) => msm::run(args, &mut job),
        Command::Commit(args) => commit::run(args, &mut job),
        Command::Convert(args) => convert::run(args, &mut job),
    };
    // What was taken from a file may explain a failure.
    job.tell_remarks();
    report
}
