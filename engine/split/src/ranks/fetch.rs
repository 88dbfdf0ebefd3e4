//! What each rank wants of buffers that lie in parts goes in; the holders send it, and each want's room is filled.

use super::lattice::Lattice;
use super::{Bounds, Fault, Group};
use crate::room::words;
use std::borrow::Cow;
use std::ops::Range;

/// Where rank 0 alone receives, it takes one rank at a time, through a buffer of this many bytes. It may be filling a
/// mapped file, which a network card cannot be trusted to write to.
const FUNNEL: usize = 4 << 20;

/// Elements of one buffer, which a rank needs as a dense copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Want {
    pub buffer: usize,
    pub lattice: Lattice,
}

/// How a buffer lies among the ranks.
#[derive(Clone, Debug)]
pub(crate) struct Spread {
    /// The elements that each rank holds.
    pub bounds: Bounds,
    /// The bytes of one.
    pub size: usize,
}

/// Gives bytes of this rank's part of a buffer.
pub(crate) type Reader<'r, 'a> = &'r mut dyn FnMut(usize, Range<usize>) -> Result<Cow<'a, [u8]>, Fault>;

/// This rank's side of one round of fetching.
#[derive(Default)]
pub(crate) struct Routes {
    /// Each rank that wants elements which this one holds, with their numbers in its want.
    owed: Vec<(usize, Want, Range<usize>)>,
    /// The last rank that wants what another holds, if any does.
    last: Option<usize>,
}

/// Each rank that holds some of a want, with their numbers in it.
fn holders<'a>(want: &'a Want, spread: &'a Spread) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
    let (lattice, len) = (&want.lattice, want.lattice.len());
    let ranks = if len == 0 { 0..0 } else { spread.bounds.across(&lattice.span(&(0..len))) };
    ranks
        .map(|rank| (rank, lattice.within(&spread.bounds.of(rank))))
        .filter(|(_, numbers)| !numbers.is_empty())
}

impl Routes {
    /// The ranks tell each other what they want in each of some rounds.
    pub fn of(
        group: &Group,
        rounds: &[&[Want]],
        spread: &dyn Fn(usize) -> Spread,
    ) -> Result<Vec<Routes>, Fault> {
        let mut own = Vec::new();
        for (round, want) in
            rounds.iter().enumerate().flat_map(|(at, wants)| wants.iter().map(move |want| (at, want)))
        {
            if holders(want, &spread(want.buffer)).any(|(holder, _)| holder != group.rank()) {
                own.extend([round as u64, want.buffer as u64]);
                want.lattice.write(&mut own);
            }
        }
        let mut routes: Vec<Routes> = rounds.iter().map(|_| Routes::default()).collect();
        for (peer, wants) in group.gather("wants", &own)?.iter().enumerate() {
            let mut words = wants.iter().map(|&word| word as usize);
            while let (Some(round), Some(buffer), Some(lattice)) =
                (words.next(), words.next(), Lattice::read(&mut words))
            {
                let numbers = lattice.within(&spread(buffer).bounds.of(group.rank()));
                routes[round].last = Some(peer);
                if peer != group.rank() && !numbers.is_empty() {
                    routes[round].owed.push((peer, Want { buffer, lattice }, numbers));
                }
            }
        }
        Ok(routes)
    }

    /// Fills the room of each of this rank's wants.
    pub fn fetch<'a>(
        &self,
        group: &Group,
        wants: Vec<(&Want, &mut [u8])>,
        spread: &dyn Fn(usize) -> Spread,
        read: Reader<'_, 'a>,
    ) -> Result<(), Fault> {
        let mut own = |want: &Want, numbers: &Range<usize>| {
            let Spread { bounds, size } = spread(want.buffer);
            let (span, first) = (want.lattice.span(numbers), bounds.of(group.rank()).start);
            let bytes = read(want.buffer, (span.start - first) * size..(span.end - first) * size)?;
            if span.len() == numbers.len() {
                return Ok::<_, Fault>(Parcel::Run(bytes));
            }
            let (mut packed, len) = (words(numbers.len() * size)?, numbers.len() * size);
            let mut rest: &mut [u8] = bytemuck::cast_slice_mut(&mut packed);
            for run in want.lattice.runs(numbers.clone()) {
                let room = rest.split_off_mut(..run.len() * size).expect("room for every run");
                room.copy_from_slice(&bytes[(run.start - span.start) * size..][..room.len()]);
            }
            Ok(Parcel::Packed(packed, len))
        };
        let mut receives = Vec::new();
        for (want, mut rest) in wants {
            let spread = spread(want.buffer);
            for (holder, numbers) in holders(want, &spread) {
                let room =
                    rest.split_off_mut(..numbers.len() * spread.size).expect("room for the whole want");
                if holder == group.rank() {
                    room.copy_from_slice(own(want, &numbers)?.bytes());
                } else {
                    receives.push((holder, room));
                }
            }
        }
        let Some(last) = self.last else { return Ok(()) };
        let parcels: Vec<Parcel> =
            self.owed.iter().map(|(_, want, numbers)| own(want, numbers)).collect::<Result<_, _>>()?;
        let sends = self.owed.iter().zip(&parcels).map(|(owed, parcel)| (owed.0, parcel.bytes()));
        let longest = receives.iter().map(|(_, room)| room.len()).max().filter(|_| last == 0);
        let mut funnel = crate::room::bytes(longest.unwrap_or(0).min(FUNNEL))?;
        group.merge("fetch", vec![], |words, _| Ok(words))?;
        if last > 0 {
            group.exchange(&sends.collect::<Vec<_>>(), &mut receives);
            return Ok(());
        }
        for (_, bytes) in sends {
            bytes.chunks(FUNNEL).for_each(|chunk| group.exchange(&[(0, chunk)], &mut []));
        }
        for (holder, room) in receives {
            for chunk in room.chunks_mut(FUNNEL) {
                group.exchange(&[], &mut [(holder, &mut funnel[..chunk.len()])]);
                chunk.copy_from_slice(&funnel[..chunk.len()]);
            }
        }
        Ok(())
    }
}

/// [`Routes::fetch`], for wants that come only once.
pub(crate) fn fetch_once<'a>(
    group: &Group,
    wants: Vec<(&Want, &mut [u8])>,
    spread: &dyn Fn(usize) -> Spread,
    read: Reader<'_, 'a>,
) -> Result<(), Fault> {
    let list: Vec<Want> = wants.iter().map(|(want, _)| (*want).clone()).collect();
    Routes::of(group, &[&list], spread)?[0].fetch(group, wants, spread, read)
}

enum Parcel<'a> {
    Run(Cow<'a, [u8]>),
    Packed(Vec<u64>, usize),
}

impl Parcel<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Parcel::Run(bytes) => bytes,
            Parcel::Packed(words, len) => &bytemuck::cast_slice(words)[..*len],
        }
    }
}
