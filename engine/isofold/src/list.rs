//! Several devices as one. A list of names goes in; its members come out, and what `isofold_split` needs to drive them.

use crate::backend::{Backend, Compiled, Unit};
use crate::error::{Error, Result};
use isofold_cpu::Cpu;
use isofold_gpu::{Source, Target};
use isofold_graph::plan::{Observer, Plan};
use isofold_split::{Crew, Member, Runnable, SplitPlan, Worker};
use std::sync::{Arc, Mutex, PoisonError};

const MAX_MEMBERS: usize = 64;
const MAX_WEIGHT: usize = 10_000;

/// One member of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// Never a list.
    pub unit: Unit,
    /// Whether it was named as plain `cpu`.
    pub plain: bool,
    pub weight: usize,
}

impl Entry {
    /// Reads `NAME` or `NAME*WEIGHT`, which is one of the names in `list`.
    fn parse(text: &str, list: &str) -> Result<Entry> {
        let refuse = |cause: &str| Error::input(format!("in the list of devices {list:?}, {cause}"));
        let (name, weight) = text.split_once('*').unwrap_or((text, "1"));
        let (name, weight) = (name.trim(), weight.trim());
        if name.is_empty() {
            return Err(refuse("a name is empty"));
        } else if ["auto", "all"].iter().any(|word| name.eq_ignore_ascii_case(word)) {
            return Err(refuse(&format!("{name} is not one device; name each")));
        }
        let weight =
            weight.parse().ok().filter(|weight| (1..=MAX_WEIGHT).contains(weight)).ok_or_else(|| {
                refuse(&format!(
                    "the weight {weight:?} of {name} is not a whole number from 1 to {MAX_WEIGHT}"
                ))
            })?;
        Ok(Entry { unit: Unit::parse(name)?, plain: name.eq_ignore_ascii_case("cpu"), weight })
    }

    fn name(&self) -> String {
        if self.plain { "cpu".into() } else { self.unit.id() }
    }

    fn is_gpu(&self) -> bool {
        matches!(self.unit, Unit::Gpu(..))
    }
}

/// The members that a text names. Each different list is kept for good, so that a [`Unit`] can be `Copy`.
pub(crate) fn parse(list: &str) -> Result<&'static [Entry]> {
    static KNOWN: Mutex<Vec<&'static [Entry]>> = Mutex::new(Vec::new());
    let count = list.split(',').count();
    if count > MAX_MEMBERS {
        return Err(Error::input(format!(
            "a list of devices has {count} names, and the limit is {MAX_MEMBERS}"
        )));
    }
    let entries = list.split(',').map(|text| Entry::parse(text, list)).collect::<Result<Vec<_>>>()?;
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let at = known.iter().position(|&other| other == entries).unwrap_or(known.len());
    if at == known.len() {
        known.push(entries.leak());
    }
    Ok(known[at])
}

/// The text that [`parse`] takes.
pub(crate) fn id(entries: &[Entry]) -> String {
    let text = |entry: &Entry| {
        if entry.weight == 1 { entry.name() } else { format!("{}*{}", entry.name(), entry.weight) }
    };
    entries.iter().map(text).collect::<Vec<_>>().join(",")
}

impl Backend {
    fn entries(self) -> &'static [Entry] {
        if let Unit::List(entries) = self.unit { entries } else { &[] }
    }

    /// The members of a list, or else itself. The CPUs divide the threads by weight, and so do the GPUs, to be fed by.
    pub fn members(self) -> Vec<Backend> {
        let Unit::List(entries) = self.unit else { return vec![self] };
        let member = |(number, entry): (usize, &Entry)| {
            let alike = |entries: &[Entry]| -> u128 {
                entries
                    .iter()
                    .filter(|other| other.is_gpu() == entry.is_gpu())
                    .map(|other| other.weight as u128)
                    .sum()
            };
            let up_to =
                |end: usize| (self.threads as u128 * alike(&entries[..end]) / alike(entries)) as usize;
            Backend { unit: entry.unit, threads: (up_to(number + 1) - up_to(number)).max(1), ..self }
        };
        entries.iter().enumerate().map(member).collect()
    }

    /// What the cutting knows of a list's members.
    pub fn shares(self) -> Vec<Member> {
        let member =
            |entry: &Entry| Member { name: entry.name(), weight: entry.weight, remote: entry.is_gpu() };
        self.entries().iter().map(member).collect()
    }

    /// Threads to drive a list's members with. A GPU gets one even beyond the limit, since it only waits.
    pub fn crew(self) -> Result<Box<dyn Crew>> {
        let gpus = self.entries().iter().filter(|entry| entry.is_gpu()).count();
        let drivers = Backend { threads: self.threads.saturating_add(gpus), ..self }.cpu()?;
        // The pool grows to the most threads that one call has wanted, and no member alone wants them all.
        drivers.for_each(drivers.threads().min(4096), &|_| {});
        Ok(Box::new(Drivers(drivers)))
    }

    pub fn split(self, plan: &Plan) -> Result<SplitPlan<Compiled>> {
        let members = self.members();
        let compile = |worker: Worker, plan: Arc<Plan>| match worker {
            Worker::Member(member) => members[member].compile(plan),
            Worker::Host => Backend { unit: Unit::cpu(), ..self }.compile(plan),
        };
        SplitPlan::new(plan, &self.shares(), self.tuning, self.crew()?, compile)
    }
}

struct Drivers(Cpu);

impl Crew for Drivers {
    fn for_each(&self, tasks: usize, work: &(dyn Fn(usize) + Sync)) {
        self.0.for_each(tasks, work);
    }
}

impl Runnable for Compiled {
    type Error = Error;

    fn run(
        &self,
        parameters: &[u64],
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        observer: &dyn Observer,
    ) -> Result<()> {
        let inputs: Vec<Source> = inputs.iter().map(|bytes| Source::Host(bytes)).collect();
        let mut outputs: Vec<Target> = outputs.iter_mut().map(|bytes| Target::Host(bytes)).collect();
        Compiled::run(self, parameters, &inputs, &mut outputs, observer)
    }

    fn explain(&self, pass: usize) -> String {
        Compiled::explain(self, pass)
    }
}

#[doc(hidden)]
impl From<isofold_split::NoRoom> for Error {
    fn from(error: isofold_split::NoRoom) -> Error {
        Error::device(error)
    }
}
