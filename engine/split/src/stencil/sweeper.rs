//! Slices and a sweeper for each go in; one sweeper for the whole grid comes out.
//!
//! In each sweep a member takes its halos from the parcels of the last one, sweeps, and packs its next parcel. So
//! the members meet once for each sweep.

use super::halos::{Excerpt, Exchange, exchanges, overlaps};
use super::rows;
use super::slices::{Padding, Slices};
use crate::{Crew, NoRoom};
use isofold_graph::plan::TILE;
use isofold_graph::stencil::{Failure, Leg, Sweeper, advance_on_host};
use std::fmt::Write;
use std::ops::Range;

/// What [`Sweeper::measure`] gives.
type Rows = Result<Vec<u64>, Failure>;

/// A stencil's fields, in slices on several members. Only halos move.
pub struct SplitSweeper<'a> {
    slices: &'a Slices,
    inputs: Vec<&'a [u8]>,
    crew: Box<dyn Crew>,
    /// These three have an entry for each slice.
    cells: Vec<Range<usize>>,
    seats: Vec<Seat<'a>>,
    parcels: Vec<Vec<u8>>,
    /// Whether the fields have changed since the parcels were packed.
    stale: bool,
}

/// What only one slice's task touches.
struct Seat<'a> {
    sweeper: Box<dyn Sweeper + 'a>,
    exchange: Exchange,
    next_parcel: Vec<u8>,
    /// Room in which a halo is put together.
    halo: Vec<u8>,
}

impl<'a> SplitSweeper<'a> {
    /// Starts from the whole stencil's `inputs`. `start` makes the sweeper of the slice with a number, from its own.
    pub fn new<E: From<NoRoom> + Send>(
        slices: &'a Slices,
        inputs: &[&'a [u8]],
        padding: &'a mut Padding,
        crew: Box<dyn Crew>,
        start: impl Fn(usize, &[&'a [u8]]) -> Result<Box<dyn Sweeper + 'a>, E> + Sync,
    ) -> Result<Self, E> {
        let cells: Vec<Range<usize>> = slices.slices.iter().map(|slice| slice.stencil.cells()).collect();
        let exchanges = match &slices.slices[0].stencil.part {
            Some(part) => exchanges(&slices.whole, &cells, part.halo),
            None => vec![Exchange::default()],
        };
        padding.0.resize(cells.len(), Vec::new());
        let seats =
            crew.map(padding.0.iter_mut().zip(exchanges).enumerate(), |(slice, (padding, exchange))| {
                let sweeper = start(slice, &slices.inputs(slice, inputs, padding)?)?;
                let next_parcel = vec![0; exchange.sends.iter().map(|strip| strip.bytes).sum()];
                Ok(Seat { sweeper, exchange, next_parcel, halo: vec![] })
            });
        let seats = seats.into_iter().collect::<Result<Vec<_>, E>>()?;
        let parcels = seats.iter().map(|seat| seat.next_parcel.clone()).collect();
        Ok(SplitSweeper { slices, inputs: inputs.to_vec(), crew, cells, seats, parcels, stale: true })
    }

    /// Has every slice do some work and then pack its parcel. Gives the rows of them all, in order.
    fn round(&mut self, work: impl Fn(&mut Seat, &[Vec<u8>]) -> Rows + Sync) -> Rows {
        let parcels = &mut self.parcels;
        let rows = self.crew.map(self.seats.iter_mut(), |seat| {
            work(seat, parcels).and_then(|rows| seat.pack().map(|()| rows))
        });
        parcels
            .iter_mut()
            .zip(&mut self.seats)
            .for_each(|(parcel, seat)| std::mem::swap(parcel, &mut seat.next_parcel));
        Ok(rows.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn sweep(&mut self, sweep: impl Fn(&mut dyn Sweeper) -> Rows + Sync) -> Rows {
        if std::mem::take(&mut self.stale) {
            self.round(|_, _| Ok(vec![]))?;
        }
        self.round(|seat, parcels| seat.unpack(parcels).and_then(|()| sweep(&mut *seat.sweeper)))
    }

    /// For each slice that holds some of a field's bytes from the cell `at` on: the element of its buffer at which
    /// they start, and how many they are.
    fn portions(&self, field: usize, at: usize, bytes: usize) -> Vec<Option<(usize, usize)>> {
        let (whole, mut portions) = (&self.slices.whole, vec![None; self.cells.len()]);
        let size = whole.buffers[whole.fields[field].buffer].dtype.size();
        for (slice, cells) in overlaps(&self.cells, at..at + bytes / size) {
            let element = cells.start - self.cells[slice].start + self.slices.slices[slice].stencil.halo();
            portions[slice] = Some((element, cells.len() * size));
        }
        portions
    }
}

impl Seat<'_> {
    fn pack(&mut self) -> Result<(), Failure> {
        let mut rest = &mut self.next_parcel[..];
        self.exchange.sends.iter().try_for_each(|strip| {
            let bytes = rest.split_off_mut(..strip.bytes).expect("a parcel has room for its strips");
            self.sweeper.read(strip.field, strip.at, bytes)
        })
    }

    fn unpack(&mut self, parcels: &[Vec<u8>]) -> Result<(), Failure> {
        self.exchange.receives.iter().try_for_each(|(strip, runs)| {
            let bytes = |(slice, bytes): &Excerpt| &parcels[*slice][bytes.clone()];
            if let [only] = &runs[..] {
                return self.sweeper.write(strip.field, strip.at, bytes(only));
            }
            self.halo.clear();
            runs.iter().for_each(|run| self.halo.extend_from_slice(bytes(run)));
            self.sweeper.write(strip.field, strip.at, &self.halo)
        })
    }
}

impl Sweeper for SplitSweeper<'_> {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        if let [only] = &mut self.seats[..] {
            return only.sweeper.advance(leg);
        }
        let (slices, inputs) = (self.slices, self.inputs.clone());
        advance_on_host(self, &slices.whole, &inputs, leg)
    }

    fn repeat(&mut self, sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        let once = |member: &mut dyn Sweeper| member.repeat(1, parameters).map(|()| vec![]);
        (0..sweeps).try_for_each(|_| self.sweep(once).map(drop))
    }

    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Rows {
        let operations = rows::operations(&self.slices.whole, tested);
        let levels =
            self.cells[1..].iter().map(|cells| (cells.start / TILE).trailing_zeros()).min().unwrap_or(0);
        self.sweep(|member| {
            Ok(rows::climb(member.measure(tested, parameters, scalars)?, &operations, levels))
        })
    }

    fn undo(&mut self) {
        self.seats.iter_mut().for_each(|seat| seat.sweeper.undo());
        self.stale = true;
    }

    fn read(&mut self, field: usize, at: usize, mut bytes: &mut [u8]) -> Result<(), Failure> {
        let portions = self.portions(field, at, bytes.len()).into_iter().zip(&mut self.seats);
        let portions =
            portions.filter_map(|(own, seat)| Some((seat, own?.0, bytes.split_off_mut(..own?.1)?)));
        self.crew.map(portions, |(seat, at, bytes)| seat.sweeper.read(field, at, bytes)).into_iter().collect()
    }

    fn write(&mut self, field: usize, at: usize, mut bytes: &[u8]) -> Result<(), Failure> {
        self.stale = true;
        let portions = self.portions(field, at, bytes.len()).into_iter().zip(&mut self.seats);
        let portions = portions.filter_map(|(own, seat)| Some((seat, own?.0, bytes.split_off(..own?.1)?)));
        self.crew
            .map(portions, |(seat, at, bytes)| seat.sweeper.write(field, at, bytes))
            .into_iter()
            .collect()
    }

    fn explain(&self) -> String {
        let mut text = match self.seats.len() {
            1 => "too few tiles, or too long a reach, to split\n".to_string(),
            slices => format!("{slices} slices, which exchange halos through the host after every sweep\n"),
        };
        for (slice, seat) in self.slices.slices.iter().zip(&self.seats) {
            let (name, cells) = (&self.slices.members[slice.member].name, slice.stencil.cells());
            let received: usize = seat.exchange.receives.iter().map(|(strip, _)| strip.bytes).sum();
            let (sent, how) = (seat.next_parcel.len(), seat.sweeper.explain());
            let _ =
                writeln!(text, "\non {name}: cells {cells:?}; sends {sent} bytes and receives {received}");
            let _ = writeln!(text, "{}", how.trim_end());
        }
        text
    }
}
