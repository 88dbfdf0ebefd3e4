//! The plan for the whole arrays goes in; one rank's share of it comes out, as a [`RankedPlan`].
//!
//! Every rank makes the same plan and the same cuts, but only its own pieces. `rows` says where a buffer's rows lie,
//! `cut` makes steps of each pass, `run` carries them out, and `join` merges the ranks' parts of a line.
//! `origin` tells what a result is made from.

mod cut;
mod join;
mod origin;
mod rows;
mod run;

pub use origin::Origin;

use super::Worker;
use super::division::Division;
use crate::ranks::fetch::{Routes, Spread, Want};
use crate::ranks::lattice::Lattice;
use crate::ranks::{Bounds, Fault, digest};
use cut::{Cutter, Step};
use isofold_graph::plan::{Observer, Plan};
use isofold_types::Layout;
use std::sync::{Arc, OnceLock};

/// An argument of which each rank has some rows, dense and in C order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parts {
    /// That of the whole array.
    pub shape: Vec<usize>,
    /// The steps along the first axis that each rank has.
    pub rows: Bounds,
}

/// Which ranks get a result that has axes. Every rank gets a scalar.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// Each gets its own rows of those that are said to be in parts, and the whole of the others.
    #[default]
    Natural,
    /// Each gets the whole.
    Whole,
    /// Rank 0 gets the whole, and the others no rows.
    First,
    /// Each gets these rows if that is how many there are, and otherwise an even share.
    Rows(Option<Bounds>),
}

/// Where a plan's arguments lie, and where its results are to go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// This rank's number.
    pub rank: usize,
    /// How many there are.
    pub ranks: usize,
    /// For each argument, unless every rank has the whole of it.
    pub parts: Vec<Option<Parts>>,
    /// For each argument, whether this rank has it on its device.
    pub resident: Vec<bool>,
    /// The same on every rank.
    pub delivery: Delivery,
}

/// An argument's bytes.
pub enum Data<'a, M> {
    /// In the host's memory.
    Host(&'a [u8]),
    /// In the device's.
    Device(&'a M),
}

/// Room for a result.
pub enum Blank<'a, M> {
    /// In the host's memory.
    Host(&'a mut [u8]),
    /// In the device's.
    Device(&'a M),
}

/// One rank's device, which is [`Worker::Member`] 0, and its host.
pub trait Local {
    /// Bytes on the device.
    type Memory;
    /// A plan that is ready to run.
    type Compiled;

    /// Whether the device must copy what it reads from the host's memory.
    fn is_remote(&self) -> bool;

    /// Makes a plan ready.
    fn compile(&self, worker: Worker, plan: Arc<Plan>) -> Result<Self::Compiled, Fault>;

    /// Fills `outputs`. The host is given only its own memory.
    fn run(
        &self,
        compiled: &Self::Compiled,
        parameters: &[u64],
        inputs: &[Data<Self::Memory>],
        outputs: &mut [Blank<Self::Memory>],
        observer: &dyn Observer,
    ) -> Result<(), Fault>;

    /// Fills `bytes` from the device, from the byte `at` on.
    fn download(&self, memory: &Self::Memory, at: usize, bytes: &mut [u8]) -> Result<(), Fault>;
}

/// How one output gets from where it is computed to where it is wanted.
struct Handover {
    buffer: usize,
    output: usize,
    /// Whether those are the same on every rank.
    in_place: bool,
    /// Whether one piece on the device computes all that this rank gets.
    at_once: bool,
    /// This rank's elements.
    wanted: std::ops::Range<usize>,
}

/// One rank's pieces of a plan, compiled.
pub struct RankedPlan<C> {
    division: Division,
    compiled: Vec<C>,
    steps: Vec<Step>,
    /// For each of the division's buffers that lies in parts: the elements that each rank holds.
    bounds: Vec<Option<Bounds>>,
    handovers: Vec<Handover>,
    /// What the handovers fetch.
    last_wants: Vec<Want>,
    rows: Vec<Option<Bounds>>,
    seat: (usize, usize),
    /// Equal on ranks that have the same plan and cuts.
    fingerprint: u64,
    /// For each step and then the handovers. The first run learns them from the other ranks.
    routes: OnceLock<Vec<Routes>>,
}

impl<C> RankedPlan<C> {
    /// Cuts a plan with these `results`, without a word to the other ranks. `tuning` is as for a
    /// [`SplitPlan`](super::SplitPlan), and the same on every rank. So is `in_parts`, which says of each result
    /// whether [`Delivery::Natural`] cuts it.
    pub fn new(
        plan: &Plan,
        results: &[Layout],
        in_parts: &[bool],
        placement: &Placement,
        tuning: u64,
        local: &impl Local<Compiled = C>,
    ) -> Result<Self, Fault> {
        let mut cutter = Cutter::new(plan, results, in_parts, placement, tuning, local.is_remote());
        plan.passes.iter().enumerate().for_each(|(number, pass)| cutter.pass(number, pass.clone()));
        let handovers = cutter.handovers();
        let Cutter { division, steps, bounds, rows, .. } = cutter;
        let fetched =
            handovers.iter().filter(|handover| !handover.in_place && bounds[handover.buffer].is_some());
        let last_wants = fetched
            .map(|handover| Want { buffer: handover.buffer, lattice: Lattice::run(handover.wanted.clone()) });
        let compiled = division.plans.iter().map(|(worker, plan)| local.compile(*worker, plan.clone()));
        let Placement { rank, ranks, parts, delivery, .. } = placement;
        Ok(RankedPlan {
            fingerprint: digest(&(
                format!("{:?}{:?}", plan.buffers, plan.passes),
                results,
                in_parts,
                parts,
                delivery,
                tuning,
            )),
            compiled: compiled.collect::<Result<_, _>>()?,
            last_wants: last_wants.collect(),
            seat: (*rank, *ranks),
            routes: OnceLock::new(),
            division,
            steps,
            bounds,
            handovers,
            rows,
        })
    }

    /// The rows of a result that each rank gets, unless each gets the whole.
    pub fn rows(&self, result: usize) -> Option<&Bounds> {
        self.rows[result].as_ref()
    }

    /// Whether the room for a result may be on the device.
    pub fn can_stay(&self, result: usize) -> bool {
        self.handovers
            .iter()
            .any(|handover| handover.output == result && handover.in_place && handover.at_once)
    }

    /// All that it has compiled.
    pub fn pieces(&self) -> &[C] {
        &self.compiled
    }

    /// The elements that this rank visits in one run.
    pub fn elements(&self) -> u64 {
        self.division.plans.iter().map(|(_, plan)| plan.elements()).sum()
    }

    /// How a pass is shared, and what `code` says of each pass of this rank's largest piece.
    pub fn explain(&self, pass: usize, code: impl Fn(&C, usize) -> String) -> String {
        let Some(step) = self.steps.iter().find(|step| step.pass == pass) else { return String::new() };
        let (rank, plans) = (self.seat.0, &self.division.plans);
        let foreign = |want: &Want| {
            let Spread { bounds, size } = self.spread(want.buffer);
            (want.lattice.len() - want.lattice.within(&bounds.of(rank)).len()) * size
        };
        let received: usize = step.wants.iter().map(foreign).sum();
        let mut text = format!("{}, for which it receives {received} bytes\n", step.summary);
        if let Some(piece) = step.pieces.iter().max_by_key(|piece| plans[piece.number].1.elements()) {
            for pass in 0..plans[piece.number].1.passes.len() {
                text += &format!("{}\n", code(&self.compiled[piece.number], pass).trim_end());
            }
        }
        text
    }

    /// A buffer that every rank has counts as this rank's alone.
    fn spread(&self, buffer: usize) -> Spread {
        let (own, (rank, ranks)) = (self.division.buffers[buffer], self.seat);
        let alone = || Bounds::of_lengths((0..ranks).map(|other| if other == rank { own.len } else { 0 }));
        Spread { bounds: self.bounds[buffer].clone().unwrap_or_else(alone), size: own.dtype.size() }
    }
}
