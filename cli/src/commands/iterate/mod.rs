//! `isofold iterate`: a step, its test and its sources go in; the last state comes out, with the reason for stopping.
//!
//! The arguments make a `problem`. A `single` run of it has a `follower` between its legs, and may leave a
//! `checkpoint`; with a stream among the sources it runs once for each of the `frames`.

mod checkpoint;
mod follower;
mod frames;
mod history;
mod init;
mod problem;
mod results;
mod single;
mod snapshots;

use crate::common::Common;
use crate::failure::Result;
use crate::interrupt;
use crate::monitor::Monitor;
use crate::numbers::{count, interval};
use crate::ranks::RankArgs;
use crate::report::Report;
use crate::resident;
use crate::sources::SourceArgs;
use crate::stream::{Run, StreamArgs};
use checkpoint::Checkpoint;
use problem::Problem;
use std::path::PathBuf;

const AFTER_HELP: &str = "\
STEP is written as for `eval`. u[-1,0] is a neighbour, by offset, and assigning to a source updates it for the next \
sweep. The test may use STEP's temporaries, and old(u), the value one sweep ago.

Examples:
  isofold iterate 'u = (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4' u=plate.npy \\
      --until 'max(abs(u - old(u))) < 1e-6' --out steady.npy --plot residual.svg
  isofold iterate 'u, p = 2*u - p + c*(u[-1] - 2*u + u[1]), u' u=string.npy p=string.npy c=0.25 \\
      --boundary fixed/reflect --max-iter 500 --out state.npz
  isofold iterate 'u = max([u[0,-1], u, u[0,1]], axis=0)' u=photos --boundary nearest --out wide
  isofold example helmholtz demo

Exit status: 0 converged, or there is no test; 3 not converged, and the result is still written.
Ctrl-C writes the state, and prints the command that continues from it.";

const WATCHING: &str = "Watching and resuming a run";

#[derive(Clone, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// One sweep, or @FILE to read it from a file
    #[arg(value_name = "STEP", allow_hyphen_values = true)]
    step: String,
    /// Stop when this holds after a sweep
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    until: Option<String>,
    /// Test only after every K-th sweep
    #[arg(long, value_name = "K", default_value = "1", value_parser = interval)]
    check_every: u64,
    /// The most sweeps; by default 1, or 10000 with --until
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    max_iter: Option<u64>,
    /// fixed (the default), fill[:V], valid, constant[:V], nearest, wrap, reflect or mirror; one for all axes or one
    /// for each, and LOW/HIGH for the two sides of an axis
    #[arg(long, value_name = "MODE[,MODE]...")]
    boundary: Option<String>,
    /// Write a result. Bare files take the assigned arrays in order, and an npz takes all; NAME may be a temporary
    #[arg(long, short, value_name = "[NAME=]FILE")]
    out: Vec<String>,
    /// Statements of `eval` that run once, before the sweeps; what they assign becomes a source
    #[arg(long, value_name = "CODE")]
    init: Option<String>,
    /// The grid, if no array gives it
    #[arg(long, value_name = "N[,N]...", value_delimiter = ',', value_parser = count::<usize>)]
    shape: Vec<usize>,
    /// Also show how a sweep runs, and its code
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    pub ranks: RankArgs,
    #[command(flatten)]
    stream: StreamArgs,
    /// Draw the residual, or else the step's values, against the sweeps
    #[arg(long, value_name = "FILE.svg", help_heading = WATCHING)]
    plot: Option<PathBuf>,
    /// Write the state on the way: to files numbered by sweep, in place of {} or before the extension, or to a Y4M
    #[arg(long, value_name = "FILE", help_heading = WATCHING)]
    snapshot: Option<String>,
    /// The sweeps between snapshots; by default 1
    #[arg(long, value_name = "K", requires = "snapshot", value_parser = interval, help_heading = WATCHING)]
    snapshot_every: Option<u64>,
    /// What a snapshot holds, as an expression of `eval` in the names that STEP assigns
    #[arg(long, value_name = "EXPR", requires = "snapshot", allow_hyphen_values = true, help_heading = WATCHING)]
    snapshot_of: Option<String>,
    /// Always write here all that --resume needs; by default only an unfinished run does, beside its first output
    #[arg(long, value_name = "FILE.npz", help_heading = WATCHING)]
    checkpoint: Option<String>,
    /// Continue from a checkpoint; --max-iter counts the earlier sweeps too
    #[arg(long, value_name = "FILE.npz", help_heading = WATCHING)]
    resume: Option<PathBuf>,
    #[command(flatten)]
    sources: SourceArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    interrupt::prepare();
    resident::keep_all();
    let choice = common.choice()?;
    let resumed = args.resume.as_deref().map(Checkpoint::open).transpose()?;
    let sources = args.sources.open(common)?;
    let monitor = Monitor::new(common.json);
    let problem = Problem::new(args, &sources.names(), resumed)?;
    sources.warn_of_unused(|source| problem.uses(source) || problem.restores(source), &monitor);
    problem.warn_of_resuming(&sources, &monitor);
    let given = sources.load(|source| problem.uses(source), &monitor)?;
    if !sources.has_stream(|source| problem.uses(source)) {
        return single::run(&problem, &sources, given, choice, common, &monitor);
    }
    let streams = sources.into_streams(|source| problem.uses(source));
    let destinations = problem.destinations.clone();
    frames::run(
        problem,
        Run { args: &args.stream, common, monitor: &monitor, choice, streams, values: given, destinations },
    )
}
