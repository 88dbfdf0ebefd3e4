//! A grid's slices and this rank's arguments go in; a sweeper for the whole grid comes out, which holds one slice.
//!
//! Halos pass between neighbours alone. All ranks meet only at a test, and now and then to hear of a failure: a rank
//! that has failed goes on passing halos until then, so that none waits for it.

use super::halos::{Strip, exchanges};
use super::rows;
use super::slices::{Padding, Slices};
use crate::ranks::fetch::{Spread, Want, fetch_once};
use crate::ranks::forest::{Forest, Joiner};
use crate::ranks::lattice::Lattice;
use crate::ranks::{Blame, Bounds, Fault, Group, digest};
use crate::room;
use isofold_graph::plan::TILE;
use isofold_graph::stencil::{Failure, Leg, Sweeper, advance_on_host};
use isofold_types::Scalar;
use std::borrow::Cow;
use std::ops::Range;

/// The most sweeps for which a failure goes unheard.
const UNHEARD: u64 = 1024;

/// A part of this rank's halos.
struct Halo {
    strip: Strip,
    /// The rank that sends each run of it, with the run's bytes.
    senders: Vec<(usize, usize)>,
    bytes: Vec<u8>,
}

/// A stencil's fields, in slices on several ranks. Every rank must make each call on it.
pub struct RankedSweeper<'a> {
    group: &'a Group,
    slices: &'a Slices,
    /// The inputs that a fold or a finish may gather from, each of them whole.
    tables: Vec<&'a [u8]>,
    /// The cells of each rank.
    cells: Bounds,
    own: Option<Box<dyn Sweeper + 'a>>,
    /// The strips that make up this rank's parcel, and the bytes of it that go to each rank.
    strips: Vec<Strip>,
    parcel: Vec<u8>,
    sends: Vec<(usize, Range<usize>)>,
    halos: Vec<Halo>,
    /// This rank's, until the others hear of it.
    failure: Option<Fault>,
    unheard: u64,
}

fn fault(failure: Failure) -> Fault {
    Fault { blame: Blame::Device, message: failure.to_string() }
}

impl<'a> RankedSweeper<'a> {
    /// Starts from what this rank has of the whole stencil's `inputs`. `parts` are the elements that each rank has of
    /// each, unless each has all. `start` makes the sweeper of this rank's slice from its own inputs.
    pub fn new(
        group: &'a Group,
        slices: &'a Slices,
        (inputs, parts): (&[&'a [u8]], &[Option<Bounds>]),
        padding: &'a mut Padding,
        start: impl FnOnce(&[&'a [u8]]) -> Result<Box<dyn Sweeper + 'a>, Fault>,
    ) -> Result<Self, Fault> {
        let fingerprint = digest(&(format!("{:?}", slices.whole), parts));
        group.merge("stencil", vec![fingerprint], |words, later| {
            let refusal = || {
                Fault::input("the ranks disagree: they were not given the same step and boundaries".into())
            };
            Some(words).filter(|words| words == later).ok_or_else(refusal)
        })?;
        padding.0.resize(1, Vec::new());
        let (buffers, mut tables) =
            (slices.gather(group, inputs, parts, &mut padding.0[0])?, inputs.to_vec());
        for buffer in (0..buffers.len()).filter(|&buffer| !slices.whole.is_grid(buffer)) {
            tables[slices.input(buffer)] = buffers[buffer];
        }
        let cells: Vec<Range<usize>> = slices.slices.iter().map(|slice| slice.stencil.cells()).collect();
        let mut lengths = vec![0; group.size()];
        slices.slices.iter().zip(&cells).for_each(|(slice, cells)| lengths[slice.member] = cells.len());
        let (own, rank_of) = (slices.of_rank(group.rank()), |slice: usize| slices.slices[slice].member);
        let (mut strips, mut sends, mut halos) = (Vec::new(), Vec::new(), Vec::new());
        let part = slices.slices[0].stencil.part.as_ref();
        for (slice, exchange) in
            part.map_or(vec![], |part| exchanges(&slices.whole, &cells, part.halo)).into_iter().enumerate()
        {
            let ours = exchange.receives.iter().flat_map(|(_, runs)| runs).filter(|run| Some(run.0) == own);
            sends.extend(ours.map(|(_, bytes)| (rank_of(slice), bytes.clone())));
            if Some(slice) == own {
                strips = exchange.sends;
                halos.extend(exchange.receives.into_iter().map(|(strip, runs)| Halo {
                    senders: runs.into_iter().map(|(slice, bytes)| (rank_of(slice), bytes.len())).collect(),
                    bytes: vec![0; strip.bytes],
                    strip,
                }));
            }
        }
        Ok(RankedSweeper {
            own: group.agree(own.map(|_| start(&buffers)).transpose())?,
            parcel: vec![0; strips.iter().map(|strip| strip.bytes).sum()],
            cells: Bounds::of_lengths(lengths),
            failure: None,
            unheard: 0,
            group,
            slices,
            tables,
            strips,
            sends,
            halos,
        })
    }

    /// Passes the halos, and then has this rank's sweeper do some work, unless it has none or has failed.
    fn sweep(&mut self, work: impl FnOnce(&mut dyn Sweeper) -> Result<Vec<u64>, Failure>) -> Vec<u64> {
        let mut own = self.own.as_deref_mut().filter(|_| self.failure.is_none());
        let mut rest = &mut self.parcel[..];
        let packed = own.as_deref_mut().map_or(Ok(()), |own| {
            self.strips.iter().try_for_each(|strip| {
                own.read(
                    strip.field,
                    strip.at,
                    rest.split_off_mut(..strip.bytes).expect("room for each strip"),
                )
            })
        });
        let sends: Vec<_> =
            self.sends.iter().map(|(rank, bytes)| (*rank, &self.parcel[bytes.clone()])).collect();
        let mut receives = Vec::new();
        for Halo { senders, bytes, .. } in &mut self.halos {
            let mut rest = &mut bytes[..];
            receives
                .extend(senders.iter().filter_map(|&(rank, len)| Some((rank, rest.split_off_mut(..len)?))));
        }
        self.group.exchange(&sends, &mut receives);
        self.unheard += 1;
        let Some(own) = own else { return vec![] };
        let unpack = |Halo { strip, bytes, .. }: &Halo| own.write(strip.field, strip.at, bytes);
        let unpacked = packed.and_then(|()| self.halos.iter().try_for_each(unpack));
        unpacked
            .and_then(|()| work(own))
            .map_err(|failure| self.failure = Some(fault(failure)))
            .unwrap_or_default()
    }

    fn hear(&mut self) -> Result<(), Fault> {
        self.unheard = 0;
        self.group.agree(self.failure.take().map_or(Ok(()), Err))
    }
}

impl Sweeper for RankedSweeper<'_> {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        if let Some(only) = self.own.as_mut().filter(|_| self.group.size() == 1) {
            return only.advance(leg);
        }
        let own = digest(&(&leg.parameters, &leg.scalars, leg.count, leg.limit, leg.every));
        self.group.merge("leg", vec![own], |words, later| {
            let refusal =
                || Fault::input("the ranks disagree: a scalar or the count of sweeps differs".into());
            Some(words).filter(|words| words == later).ok_or_else(refusal)
        })?;
        let (slices, tables) = (self.slices, self.tables.clone());
        advance_on_host(self, &slices.whole, &tables, leg)?;
        Ok(self.hear()?)
    }

    fn repeat(&mut self, sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        for _ in 0..sweeps {
            self.sweep(|own| own.repeat(1, parameters).map(|()| vec![]));
            if self.unheard >= UNHEARD {
                self.hear()?;
            }
        }
        Ok(())
    }

    /// It gives one row, that of the whole grid.
    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure> {
        let rows = self.sweep(|own| own.measure(tested, parameters, scalars));
        let (whole, sweep) = (&self.slices.whole, self.slices.whole.sweep(tested));
        let dtypes = sweep.cell.output_dtypes().split_off(whole.computed().count());
        if self.failure.is_some() && !dtypes.is_empty() {
            self.hear()?;
        } else if dtypes.is_empty() {
            return Ok(if self.unheard >= UNHEARD { self.hear().map(|()| vec![])? } else { vec![] });
        }
        let read = |buffer: usize, at: i64| {
            let dtype = whole.buffers[buffer].dtype;
            Scalar::read(dtype, &self.tables[self.slices.input(buffer)][at as usize * dtype.size()..])
        };
        let joiner =
            Joiner { folds: &sweep.folds, dtypes: &dtypes, is_ordered: true, parameters, read: &read };
        let (first, operations) =
            (self.cells.of(self.group.rank()).start / TILE, rows::operations(whole, tested));
        let starts = self.slices.slices[1..].iter().map(|slice| slice.stencil.cells().start / TILE);
        let levels = starts.map(usize::trailing_zeros).min().filter(|_| !operations.is_empty()).unwrap_or(0);
        let mut forest = Forest::default();
        for (number, row) in rows::climb(rows, &operations, levels).chunks(dtypes.len()).enumerate() {
            forest.push(&joiner, first + (number << levels), 1 << levels, row.to_vec());
        }
        let all = self
            .group
            .merge("test", forest.words(), |words, later| Ok(Forest::merge(&joiner, &words, later)))?;
        let root = Forest::root(&joiner, &all);
        self.unheard = 0;
        Ok(root)
    }

    fn undo(&mut self) {
        self.own.iter_mut().for_each(|own| own.undo());
    }

    /// `at` is a cell of the whole grid. Each rank may ask for other cells, or for none.
    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure> {
        let (whole, own) = (&self.slices.whole, &mut self.own);
        let (size, halo) =
            (whole.buffers[whole.fields[field].buffer].dtype.size(), self.slices.slices[0].stencil.halo());
        let want = Want { buffer: field, lattice: Lattice::run(at..at + bytes.len() / size) };
        let mut read = |_, range: Range<usize>| {
            let (mut copy, own) = (room::bytes(range.len())?, own.as_mut().expect("a rank that holds cells"));
            own.read(field, halo + range.start / size, &mut copy).map_err(fault)?;
            Ok(Cow::Owned(copy))
        };
        Ok(fetch_once(
            self.group,
            vec![(&want, bytes)],
            &|_| Spread { bounds: self.cells.clone(), size },
            &mut read,
        )?)
    }

    fn write(&mut self, _: usize, _: usize, _: &[u8]) -> Result<(), Failure> {
        Err("a field that lies on several ranks is replaced only by starting again".into())
    }

    fn explain(&self) -> String {
        let (rank, slices) = (self.group.rank(), self.slices.slices.len());
        let sent: usize = self.sends.iter().map(|(_, bytes)| bytes.len()).sum();
        let received: usize = self.halos.iter().map(|halo| halo.bytes.len()).sum();
        format!(
            "{slices} of {} ranks have a slice; rank {rank} has the cells {:?}, and for each sweep sends {sent} bytes and \
             receives {received}\n{}",
            self.group.size(),
            self.cells.of(rank),
            self.own.as_ref().map_or(String::new(), |own| own.explain())
        )
    }
}
