//! `--mpi`: a command goes in on every rank; rank 0's report comes out, or any rank's failure, with one exit status.
//!
//! Every rank opens the same files and runs the same code. The library shares out the work, and brings array results
//! to rank 0, which alone writes and prints.

use crate::commands::Command;
use crate::common::Common;
use crate::failure::{Failure, Result, refuse};
use crate::interrupt;
use crate::report::Report;
use isofold::{Error, Ranks};
use std::ffi::OsString;
use std::sync::OnceLock;

#[derive(Clone, clap::Args)]
pub struct RankArgs {
    /// Share the job among the ranks that mpirun or srun has started
    #[arg(long, global = true)]
    pub mpi: bool,
}

/// This process's number, under `--mpi`.
static RANK: OnceLock<usize> = OnceLock::new();

/// Whether this is the process that writes and prints.
pub fn is_first() -> bool {
    RANK.get().is_none_or(|&rank| rank == 0)
}

/// Under `--mpi`, refuses an input that only one rank could read.
pub fn check_input(path: &str) -> Result<()> {
    let is_pipe = || path == "-" || std::fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir());
    if RANK.get().is_some() && is_pipe() {
        refuse!("{path}: under --mpi each rank opens the inputs itself, so they must be files, not pipes");
    }
    Ok(())
}

/// Makes a signal that has reached any rank count on all.
pub fn share_signal(common: &Common) -> Result<()> {
    if let Some(ranks) = &common.ranks {
        let caught = ranks.gather(interrupt::caught().as_slice())?;
        caught.concat().into_iter().take(1).for_each(interrupt::adopt);
    }
    Ok(())
}

/// Runs the command on this rank, and gives the exit status. `words` are its command line.
pub fn run(command: &Command, mut common: Common, words: &[OsString]) -> u8 {
    let ranks = match Ranks::world() {
        Ok(ranks) => ranks,
        Err(error) => return Failure::from(error).conclude(),
    };
    RANK.get_or_init(|| ranks.rank());
    common.ranks = Some(ranks.clone());
    let outcome = together(&ranks, || {
        ranks.compare(&shared_words(words))?;
        command.run(&common)
    });
    let print = |mut report: Report| {
        report.json["ranks"] = ranks.size().into();
        report.print(common.json)
    };
    let status = if is_first() {
        outcome.and_then(print).map_or_else(|failure| failure.announce(), |()| 0)
    } else {
        0
    };
    // A launcher ends the job at the first status that is not 0, so none may leave before rank 0 has spoken.
    ranks.gather(&[status]).map_or(1, |statuses| statuses[0][0])
}

/// Fails on every rank if it does on any.
fn together(ranks: &Ranks, work: impl FnOnce() -> Result<Report>) -> Result<Report> {
    let mut own = None;
    let outcome = ranks.together(|| {
        work().map_err(|failure| match own.insert(failure) {
            Failure::Input(cause) => Error::input(cause),
            other => Error::device(other),
        })
    });
    // The ranks may have heard of it within the library, which knows neither its kind nor what was added since.
    outcome.map_err(|shared| match (own, shared.to_string()) {
        (Some(own), heard) if own.to_string().contains(&heard) => own,
        (Some(own), heard) if heard.ends_with(&own.to_string()) => own.reworded(|_| heard),
        _ => shared.into(),
    })
}

/// All of the command line but what may differ from rank to rank.
fn shared_words(words: &[OsString]) -> Vec<String> {
    let (mut words, mut shared) = (words.iter().skip(1).map(|word| word.to_string_lossy()), Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=').unwrap_or((&word, "")) {
            ("--device" | "--threads", "") => _ = words.next(),
            ("--device" | "--threads", _) => {}
            _ => shared.push(format!("the argument `{word}`")),
        }
    }
    shared
}
