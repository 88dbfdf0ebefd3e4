//! A split plan and the caller's arrays go in; its rounds run one after another, and fill the results.

use super::division::Round;
use super::piece::{Goal, Piece, Source};
use super::{Runnable, SplitPlan, bins};
use crate::lock;
use crate::room::{Room, room, start_of};
use isofold_graph::plan::{Exact, Observer, Role};
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub(super) fn run<R: Runnable>(
    split: &SplitPlan<R>,
    parameters: &[u64],
    inputs: &[&[u8]],
    outputs: &mut [&mut [u8]],
    observer: &dyn Observer,
) -> Result<(), R::Error> {
    let buffers = &split.division.buffers;
    let own =
        buffers.iter().map(|buffer| (buffer.role == Role::Temporary).then(|| room(buffer.bytes(), observer)));
    let mut rooms = own.map(Option::transpose).collect::<Result<Vec<_>, _>>()?;
    let mut outputs: Vec<&mut [u8]> = outputs.iter_mut().map(|output| &mut **output).collect();
    let (mut readable, mut writable) = (vec![&[][..]; buffers.len()], BTreeMap::new());
    for (number, (buffer, room)) in buffers.iter().zip(&mut rooms).enumerate() {
        match buffer.role {
            Role::Input(argument) => readable[number] = inputs[argument],
            Role::Output(result) => _ = writable.insert(number, std::mem::take(&mut outputs[result])),
            Role::Temporary => {
                writable.extend(room.as_mut().map(|room| (number, start_of(room, buffer.bytes()))))
            }
        }
    }
    for round in split.division.steps.iter().flat_map(|step| &step.rounds) {
        let goals = round.iter().flatten().flat_map(|piece| &piece.goals);
        let mut written: BTreeMap<usize, &mut [u8]> =
            goals.filter_map(|(goal, _)| writable.remove_entry(&goal.buffer()?)).collect();
        let (failure, stopped) = (Mutex::new(None), AtomicBool::new(false));
        Run { split, parameters, readable: &readable, observer, failure, stopped }
            .round(round, &mut written)?;
        written.into_iter().for_each(|(buffer, bytes)| readable[buffer] = bytes);
    }
    Ok(())
}

impl Goal {
    fn buffer(self) -> Option<usize> {
        match self {
            Goal::Store(buffer) | Goal::Add(buffer) | Goal::Bins(buffer, _) => Some(buffer),
            Goal::Lent => None,
        }
    }
}

/// What the tasks of a round share.
struct Run<'a, R: Runnable> {
    split: &'a SplitPlan<R>,
    parameters: &'a [u64],
    readable: &'a [&'a [u8]],
    observer: &'a dyn Observer,
    /// The first, which is the cause of any other.
    failure: Mutex<Option<R::Error>>,
    stopped: AtomicBool,
}

/// What several pieces add to, by the number of its buffer.
#[derive(Default)]
struct Totals<'a> {
    counts: BTreeMap<usize, &'a mut [i64]>,
    sums: BTreeMap<usize, Vec<Exact>>,
}

impl<R: Runnable> Run<'_, R> {
    fn round(self, round: &Round, written: &mut BTreeMap<usize, &mut [u8]>) -> Result<(), R::Error> {
        let buffers = &self.split.division.buffers;
        let mut rest: BTreeMap<usize, &mut [u8]> =
            written.iter_mut().map(|(&at, bytes)| (at, &mut **bytes)).collect();
        let (mut totals, mut stores) = (Totals::default(), Vec::new());
        for task in round {
            let mut own = Vec::new();
            for &(goal, bytes) in task.iter().flat_map(|piece| &piece.goals) {
                match goal {
                    Goal::Store(buffer) => {
                        own.extend(rest.get_mut(&buffer).and_then(|rest| rest.split_off_mut(..bytes)))
                    }
                    Goal::Add(buffer) => {
                        if let Some(counts) = rest.remove(&buffer) {
                            counts.fill(0);
                            totals.counts.insert(buffer, bytemuck::cast_slice_mut(counts));
                        }
                    }
                    Goal::Bins(buffer, _) => {
                        totals.sums.entry(buffer).or_default().resize(buffers[buffer].len, Exact::default())
                    }
                    Goal::Lent => unreachable!("only a source lends its result"),
                }
            }
            stores.push(own.into_iter());
        }
        let totals = Mutex::new(totals);
        self.split.crew.map(round.iter().zip(stores), |(task, mut stores)| {
            let mut pieces = task.iter().take_while(|_| lock(&self.failure).is_none());
            if let Err(error) = pieces.try_for_each(|piece| self.piece(piece, &mut stores, &totals)) {
                lock(&self.failure).get_or_insert(error);
                self.stopped.store(true, Relaxed);
            }
        });
        for (buffer, sums) in &lock(&totals).sums {
            let (dtype, size) = (buffers[*buffer].dtype, buffers[*buffer].dtype.size());
            for (bytes, sum) in
                rest.remove(buffer).into_iter().flat_map(|bytes| bytes.chunks_mut(size)).zip(sums)
            {
                bytes.copy_from_slice(&sum.round(dtype).word().to_le_bytes()[..size]);
            }
        }
        lock(&self.failure).take().map_or(Ok(()), Err)
    }

    /// Runs a piece, and adds to the totals those of its results that `stores` does not take.
    fn piece<'s>(
        &self,
        piece: &Piece,
        stores: &mut impl Iterator<Item = &'s mut [u8]>,
        totals: &Mutex<Totals>,
    ) -> Result<(), R::Error> {
        let added = || piece.goals.iter().filter(|(goal, _)| !matches!(goal, Goal::Store(_)));
        let mut rooms =
            added().map(|&(_, bytes)| room(bytes, self.observer)).collect::<Result<Vec<_>, _>>()?;
        let mut spare = rooms.iter_mut();
        let outputs = piece.goals.iter().filter_map(|&(goal, bytes)| match goal {
            Goal::Store(_) => stores.next().map(|store| &mut *store),
            _ => spare.next().map(|room| start_of(room, bytes)),
        });
        self.compute(piece, &mut outputs.collect::<Vec<_>>())?;

        for (&(goal, bytes), room) in added().zip(&mut rooms) {
            let (words, totals): (&[i64], _) =
                (bytemuck::cast_slice(start_of(room, bytes)), &mut *lock(totals));
            match goal {
                Goal::Add(buffer) => {
                    let counts = totals.counts.get_mut(&buffer).expect("a total for each goal");
                    counts.iter_mut().zip(words).for_each(|(count, more)| *count = count.wrapping_add(*more));
                }
                Goal::Bins(buffer, shift) => {
                    let sums = totals.sums.get_mut(&buffer).expect("a total for each goal");
                    bins::gather(self.split.division.buffers[buffer].dtype, shift, words, sums);
                }
                Goal::Store(_) | Goal::Lent => unreachable!("nothing is added to these"),
            }
        }
        Ok(())
    }

    fn compute(&self, piece: &Piece, outputs: &mut [&mut [u8]]) -> Result<(), R::Error> {
        let mut packed = Vec::new();
        for source in &piece.sources {
            if let Source::Packed(packer) = source {
                let (_, bytes) = packer.goals[0];
                let mut room = room(bytes, self.observer)?;
                self.compute(packer, &mut [start_of(&mut room, bytes)])?;
                packed.push((room, bytes));
            }
        }
        let mut packed = packed.iter_mut();
        let inputs = piece.sources.iter().filter_map(|source| match source {
            Source::Window(buffer, bytes) => Some(&self.readable[*buffer][bytes.clone()]),
            Source::Packed(_) => packed.next().map(|(room, bytes)| &*start_of(room, *bytes)),
            Source::Fetched(_) => unreachable!("one process holds every buffer"),
        });
        let (observer, stopped, credit) = (self.observer, &self.stopped, piece.credit);
        let visits = self.split.division.plans[piece.number].1.elements();
        let relay = Relay { observer, stopped, credit, visits, visited: AtomicU64::new(0) };
        self.split.compiled[piece.number].run(self.parameters, &inputs.collect::<Vec<_>>(), outputs, &relay)
    }
}

/// Turns the elements that a piece visits into those of the whole plan, and stops it once any piece has stopped.
struct Relay<'a> {
    observer: &'a dyn Observer,
    stopped: &'a AtomicBool,
    credit: u64,
    visits: u64,
    visited: AtomicU64,
}

impl Observer for Relay<'_> {
    fn advance(&self, elements: u64) -> bool {
        let earned =
            |visited: u64| (u128::from(visited) * u128::from(self.credit) / u128::from(self.visits)) as u64;
        let before = self.visited.fetch_add(elements, Relaxed);
        let goes_on =
            !self.stopped.load(Relaxed) && self.observer.advance(earned(before + elements) - earned(before));
        self.stopped.fetch_or(!goes_on, Relaxed);
        goes_on
    }

    fn scratch(&self, bytes: usize) -> io::Result<Option<Room>> {
        self.observer.scratch(bytes)
    }
}
