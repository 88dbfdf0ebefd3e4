//! This rank's arguments go in; its steps run, meeting the other ranks between them, and fill its results.

use super::cut::{Join, Sequel, Step};
use super::{Blank, Data, Local, RankedPlan};
use crate::plan::piece::{Goal, Piece, Source};
use crate::ranks::fetch::{Routes, Want};
use crate::ranks::{Fault, Group, digest};
use crate::room::{Room, room, start_of};
use isofold_graph::plan::{Observer, Role};
use isofold_types::DType;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

pub(super) type Result<T> = std::result::Result<T, Fault>;

impl<C> RankedPlan<C> {
    /// Runs on every rank at once. An argument in parts is this rank's part, and so is the room for such a result.
    pub fn run<L: Local<Compiled = C>>(
        &self,
        (group, local): (&Group, &L),
        parameters: &[u64],
        inputs: &[Data<L::Memory>],
        outputs: &mut [Blank<L::Memory>],
        observer: &dyn Observer,
    ) -> Result<()> {
        group.within(|| {
            let routes = self.meet(group, parameters)?;
            let mut rooms = self.rooms(observer)?;
            let mut outputs: Vec<Option<Blank<_>>> =
                outputs.iter_mut().map(|output| Some(output.lend())).collect();
            let (mut readable, mut writable) = (Vec::new(), BTreeMap::new());
            for (number, (buffer, room)) in self.division.buffers.iter().zip(&mut rooms).enumerate() {
                readable.push(if let Role::Input(argument) = buffer.role {
                    inputs[argument].lend()
                } else {
                    Data::Host(&[])
                });
                match (room, buffer.role) {
                    (Some((room, bytes)), _) => {
                        _ = writable.insert(number, Blank::Host(start_of(room, *bytes)))
                    }
                    (None, Role::Output(output)) => {
                        writable.extend(outputs[output].take().map(|blank| (number, blank)))
                    }
                    _ => {}
                }
            }
            let mut run = Run { plan: self, group, local, parameters, observer, readable };
            for (step, routes) in self.steps.iter().zip(routes) {
                run.step(step, routes, &mut writable)?;
            }
            run.hand_over(&routes[self.steps.len()], outputs)
        })
    }

    /// Checks that the ranks are about to do the same, and has them tell each other their wants if any has yet to hear.
    fn meet(&self, group: &Group, parameters: &[u64]) -> Result<&[Routes]> {
        let own = vec![digest(&(self.fingerprint, parameters)), self.routes.get().is_none().into()];
        let all = group.merge("run", own, |words, later| match words[0] == later[0] {
            true => Ok(vec![words[0], words[1] | later[1]]),
            false => Err(Fault::input("the ranks disagree: they were not given the same kernel".into())),
        })?;
        if all[1] != 0 {
            let rounds: Vec<&[Want]> =
                self.steps.iter().map(|step| &step.wants[..]).chain([&self.last_wants[..]]).collect();
            let routes = Routes::of(group, &rounds, &|buffer| self.spread(buffer))?;
            self.routes.get_or_init(|| routes);
        }
        Ok(self.routes.get().expect("this rank has asked for them"))
    }

    /// Room for this rank's part of each buffer that the caller has none for, with its size.
    fn rooms(&self, observer: &dyn Observer) -> Result<Vec<Option<(Room, usize)>>> {
        let own = |(number, buffer): (usize, &isofold_graph::plan::Buffer)| {
            let in_place =
                self.handovers.iter().any(|handover| handover.buffer == number && handover.in_place);
            if in_place || matches!(buffer.role, Role::Input(_)) {
                return Ok(None);
            }
            let len = self.bounds[number].as_ref().map_or(buffer.len, |bounds| bounds.of(self.seat.0).len());
            Ok(Some((room(len * buffer.dtype.size(), observer)?, len * buffer.dtype.size())))
        };
        self.division.buffers.iter().enumerate().map(own).collect()
    }
}

impl<'a, M> Data<'a, M> {
    fn lend(&self) -> Data<'a, M> {
        match *self {
            Data::Host(bytes) => Data::Host(bytes),
            Data::Device(memory) => Data::Device(memory),
        }
    }

    pub(super) fn on_host(&self) -> &'a [u8] {
        let Data::Host(bytes) = *self else {
            unreachable!("the ranks compute their temporaries on the host")
        };
        bytes
    }
}

impl<'a, M> Blank<'a, M> {
    fn lend(&mut self) -> Blank<'_, M> {
        match self {
            Blank::Host(bytes) => Blank::Host(bytes),
            Blank::Device(memory) => Blank::Device(memory),
        }
    }

    /// The first bytes of what is left. Room on the device is only ever taken whole.
    fn take(&mut self, len: usize) -> Blank<'a, M> {
        match self {
            Blank::Host(rest) => Blank::Host(rest.split_off_mut(..len).expect("room for every piece")),
            Blank::Device(memory) => Blank::Device(memory),
        }
    }

    pub(super) fn on_host(self) -> &'a mut [u8] {
        let Blank::Host(bytes) = self else {
            unreachable!("only a result that can stay has room on the device")
        };
        bytes
    }
}

pub(super) struct Run<'a, L: Local> {
    plan: &'a RankedPlan<L::Compiled>,
    pub group: &'a Group,
    local: &'a L,
    pub parameters: &'a [u64],
    observer: &'a dyn Observer,
    /// This rank's part of each buffer that has been written.
    pub readable: Vec<Data<'a, L::Memory>>,
}

pub(super) type Rooms<'a, M> = BTreeMap<usize, Blank<'a, M>>;

impl<'a, L: Local> Run<'a, L> {
    fn step(&mut self, step: &Step, routes: &Routes, writable: &mut Rooms<'a, L::Memory>) -> Result<()> {
        let bytes = |want: &Want| want.lattice.len() * self.dtype(want.buffer).size();
        let mut rooms: Vec<Room> =
            step.wants.iter().map(|want| Ok(room(bytes(want), &())?)).collect::<Result<_>>()?;
        let mut copies: Vec<&mut [u8]> =
            rooms.iter_mut().zip(&step.wants).map(|(room, want)| start_of(room, bytes(want))).collect();
        self.fetch(routes, step.wants.iter().zip(copies.iter_mut().map(|copy| &mut **copy)).collect())?;
        let fetched: Vec<&[u8]> = copies.into_iter().map(|copy| &*copy).collect();

        let (Sequel::Lines(first, second) | Sequel::Join(Join { results: first, sums: second, .. })) =
            &step.sequel;
        let mut written: Rooms<_> =
            first.iter().chain(second).filter_map(|buffer| writable.remove_entry(buffer)).collect();
        let rooms = written.iter_mut().map(|(&buffer, room)| (buffer, room.lend())).collect();
        match &step.sequel {
            Sequel::Lines(_, scattered) => self.lines(&step.pieces, scattered, &fetched, rooms)?,
            Sequel::Join(join) => self.join(&step.pieces, join, &fetched, rooms)?,
        }
        for (buffer, room) in written {
            if let Blank::Host(bytes) = room {
                self.readable[buffer] = Data::Host(bytes);
            }
        }
        Ok(())
    }

    pub(super) fn dtype(&self, buffer: usize) -> DType {
        self.plan.division.buffers[buffer].dtype
    }

    fn fetch(&self, routes: &Routes, wants: Vec<(&Want, &mut [u8])>) -> Result<()> {
        // Many ranks may want strided shares of one resident part, which then comes to the host only once.
        let copies: Vec<OnceCell<Vec<u8>>> = self.readable.iter().map(|_| OnceCell::new()).collect();
        let mut read = |buffer: usize, range: Range<usize>| {
            let memory = match self.readable[buffer] {
                Data::Host(bytes) => return Ok(Cow::Borrowed(&bytes[range])),
                Data::Device(memory) => memory,
            };
            let download = |range: Range<usize>| -> Result<Vec<u8>> {
                let mut bytes = crate::room::bytes(range.len())?;
                self.local.download(memory, range.start, &mut bytes).map(|()| bytes)
            };
            let whole = self.plan.division.held[&buffer].range.len() * self.dtype(buffer).size();
            match copies[buffer].get() {
                Some(copy) => Ok(Cow::Borrowed(&copy[range])),
                None if range.len() < whole / 2 => download(range).map(Cow::Owned),
                None => {
                    download(0..whole).map(|copy| Cow::Borrowed(&copies[buffer].get_or_init(|| copy)[range]))
                }
            }
        };
        routes.fetch(self.group, wants, &|buffer| self.plan.spread(buffer), &mut read)
    }

    /// Runs a piece. Its results go to `rooms` if their buffer is among those, and come back otherwise.
    pub(super) fn compute(
        &self,
        piece: &Piece,
        fetched: &[&[u8]],
        rooms: &mut Rooms<L::Memory>,
    ) -> Result<Vec<(Goal, Room, usize)>> {
        let mut packed = Vec::new();
        for source in &piece.sources {
            if let Source::Packed(packer) = source {
                packed.extend(self.compute(packer, fetched, &mut Rooms::new())?);
            }
        }
        let mut packed = packed.iter_mut();
        let inputs = piece.sources.iter().filter_map(|source| match source {
            Source::Window(buffer, range) => Some(match self.readable[*buffer] {
                Data::Host(bytes) => Data::Host(&bytes[range.clone()]),
                Data::Device(memory) => Data::Device(memory),
            }),
            Source::Packed(_) => packed.next().map(|(_, room, bytes)| Data::Host(start_of(room, *bytes))),
            Source::Fetched(want) => Some(Data::Host(fetched[*want])),
        });
        let inputs: Vec<Data<_>> = inputs.collect();
        let take = |&(goal, bytes): &(Goal, usize)| match goal {
            Goal::Store(buffer) => rooms.get_mut(&buffer).map(|room| room.take(bytes)),
            _ => None,
        };
        let given: Vec<Option<Blank<_>>> = piece.goals.iter().map(take).collect();
        let loose = piece.goals.iter().zip(&given).filter(|(_, given)| given.is_none());
        let mut own: Vec<_> = loose
            .map(|(&(goal, bytes), _)| Ok((goal, room(bytes, self.observer)?, bytes)))
            .collect::<Result<_>>()?;
        let mut spare = own.iter_mut().map(|(_, room, bytes)| Blank::Host(start_of(room, *bytes)));
        let mut outputs: Vec<Blank<_>> =
            given.into_iter().filter_map(|given| given.or_else(|| spare.next())).collect();
        self.local.run(
            &self.plan.compiled[piece.number],
            self.parameters,
            &inputs,
            &mut outputs,
            self.observer,
        )?;
        Ok(own)
    }

    fn lines(
        &self,
        pieces: &[Piece],
        scattered: &[usize],
        fetched: &[&[u8]],
        mut rooms: Rooms<L::Memory>,
    ) -> Result<()> {
        let counts =
            |buffer: &usize| Some((*buffer, bytemuck::cast_slice_mut(rooms.remove(buffer)?.on_host())));
        let mut totals: BTreeMap<usize, &mut [u64]> = scattered.iter().filter_map(counts).collect();
        let add = |total: &mut [u64], more: &[u64]| {
            total.iter_mut().zip(more).for_each(|(a, b)| *a = a.wrapping_add(*b))
        };
        for piece in pieces {
            for (goal, mut room, bytes) in self.compute(piece, fetched, &mut rooms)? {
                let Goal::Add(buffer) = goal else { unreachable!("lines are stored or scattered") };
                add(
                    totals.get_mut(&buffer).expect("a total for each"),
                    bytemuck::cast_slice(start_of(&mut room, bytes)),
                );
            }
        }
        for total in totals.into_values() {
            let all = self.group.merge("counts", total.to_vec(), |mut words, later| {
                add(&mut words, later);
                Ok(words)
            })?;
            total.copy_from_slice(&all);
        }
        Ok(())
    }

    /// Moves each output that was not computed where it is wanted.
    fn hand_over(&self, routes: &Routes, mut outputs: Vec<Option<Blank<L::Memory>>>) -> Result<()> {
        let mut rooms = Vec::new();
        for handover in self.plan.handovers.iter().filter(|handover| !handover.in_place) {
            let (buffer, room) =
                (handover.buffer, outputs[handover.output].take().expect("one buffer for each").on_host());
            if self.plan.bounds[buffer].is_some() {
                rooms.push(room);
            } else {
                room.copy_from_slice(
                    &self.readable[buffer].on_host()[handover.wanted.start * self.dtype(buffer).size()..]
                        [..room.len()],
                );
            }
        }
        self.fetch(routes, self.plan.last_wants.iter().zip(rooms).collect())
    }
}
