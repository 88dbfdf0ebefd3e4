//! The flags that every command takes go in; open devices come out.

use crate::failure::{Result, refuse};
use crate::numbers;
use isofold::{Delivery, Device, Ranks};
use std::num::NonZero;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// auto, cpu, cpu:scalar, cpu:avx2, cpu:avx512, cpu:neon, cuda, cuda:N, opencl, opencl:N; a list such as
    /// cuda:0,cuda:1, to share the job; or all, to compare them
    #[arg(long, global = true, default_value = "auto")]
    device: String,
    /// The most CPU threads to use; by default, one for each core
    #[arg(long, global = true, value_name = "N", value_parser = numbers::some)]
    pub threads: Option<NonZero<usize>>,
    /// Print one JSON object instead of a table
    #[arg(long, global = true)]
    pub json: bool,
    /// Under `--mpi`.
    #[arg(skip)]
    pub ranks: Option<Ranks>,
}

/// What `--device` asks for.
pub enum Choice {
    One(Device),
    All,
}

impl Common {
    /// Opens the device that was named. A missing one is a failure: no other takes its place.
    /// Under `--mpi` the ranks share its work, and rank 0 gets its array results.
    pub fn choice(&self) -> Result<Choice> {
        Ok(match &self.ranks {
            Some(_) if self.is_all() => {
                refuse!("--device all compares the devices of one process; leave out --mpi")
            }
            Some(ranks) => Choice::One(self.limit(ranks.open(&self.device)?.delivering(Delivery::First))),
            None if self.is_all() => Choice::All,
            None => Choice::One(self.open(&self.device)?),
        })
    }

    /// Whether the devices are to be compared.
    pub fn is_all(&self) -> bool {
        self.device.trim().eq_ignore_ascii_case("all")
    }

    /// Whether the choice of a device is left to the command.
    pub fn is_auto(&self) -> bool {
        self.device.trim().eq_ignore_ascii_case("auto")
    }

    /// The same, with these threads unless `--threads` is given.
    pub fn or_threads(&self, threads: Option<NonZero<usize>>) -> Common {
        Common { threads: self.threads.or(threads), ..self.clone() }
    }

    /// The flags that ask for the same again.
    pub fn words(&self) -> Vec<String> {
        let device = (self.device != "auto").then(|| ["--device".into(), self.device.clone()]);
        let threads = self.threads.map(|threads| ["--threads".into(), threads.to_string()]);
        let switches = [(self.json, "--json"), (self.ranks.is_some(), "--mpi")]
            .map(|(is_on, flag)| is_on.then(|| flag.into()));
        device.into_iter().chain(threads).flatten().chain(switches.into_iter().flatten()).collect()
    }

    /// Opens any device for this process alone, with the number of threads that was asked for.
    pub fn open(&self, id: &str) -> Result<Device> {
        Ok(self.limit(Device::open(id)?))
    }

    fn limit(&self, device: Device) -> Device {
        match self.threads {
            Some(threads) => device.with_threads(threads.get()),
            None => device,
        }
    }
}

/// What `all` stands for: each instruction set of the CPU once, then every other device.
pub fn every_device() -> Vec<String> {
    isofold::devices().devices.into_iter().map(|device| device.id).filter(|id| id != "cpu").collect()
}
