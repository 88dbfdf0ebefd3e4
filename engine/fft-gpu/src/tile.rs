//! A leg and a device's limits go in; the share of each group and each thread comes out. `c/tile.h` has the terms.

use crate::Hooks;
use isofold_drivers::Info;
use isofold_fft_order::Shape;

/// The bytes of the elements in a tile, beyond which a multiprocessor would hold too few groups.
const TILE_BYTES: usize = 64 << 10;
/// The bytes of adjacent elements that make a strided access as fast as any.
const SEGMENT_BYTES: usize = 128;
/// The threads of a group whose width is free.
const USUAL_THREADS: usize = 128;
/// The elements that a thread may hold where that saves idle threads.
const SPARE_HELD: usize = 24;

/// What a group may use. It changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// At least 4.
    pub threads: usize,
    /// Bytes of local memory.
    pub local_bytes: usize,
}

impl Limits {
    /// Those of any NVIDIA card, whose OpenCL keeps a little local memory for itself.
    pub const USUAL: Limits = Limits { threads: 256, local_bytes: 47 << 10 };

    /// Those of a device.
    pub fn of(info: &Info) -> Limits {
        let Limits { threads, local_bytes } = Limits::USUAL;
        Limits { threads: threads.min(info.max_threads), local_bytes: local_bytes.min(info.local_memory) }
    }
}

/// How one leg is shared out.
#[derive(Clone, Debug)]
pub(crate) struct Tile {
    pub radices: Vec<usize>,
    pub length: usize,
    /// The products of the legs before and after.
    pub before: usize,
    pub after: usize,
    /// The bytes of a complex number.
    pub element_bytes: usize,
    /// Whether this leg untangles.
    pub real: bool,
    /// The sums of each channel; 0 unless this leg adds.
    pub planes: usize,
    pub members: usize,
    pub sides: usize,
    /// Whether neighbouring threads take neighbouring strands, when they load and when they store.
    pub in_across: bool,
    pub out_across: bool,
    /// The threads of a strand.
    pub team: usize,
    /// The strands of a group.
    pub width: usize,
}

impl Tile {
    pub fn new(shape: &Shape, number: usize, hooks: &Hooks, element_bytes: usize, limits: Limits) -> Tile {
        let (leg, after) = (&shape.legs[number], shape.columns(number));
        let (before, last) = (shape.length / leg.length / after, number + 1 == shape.legs.len());
        let (sums, real) = (hooks.sums.filter(|_| last), hooks.real && last);
        let in_across = sums.is_none() && (hooks.interleaved || !last);
        let turns_around = sums.is_none() && before > 1 && (real || leg.radices.len() > 1);
        let mut tile = Tile {
            radices: leg.radices.clone(),
            length: leg.length,
            before,
            after,
            element_bytes,
            real,
            planes: sums.map_or(0, |sums| sums.planes),
            members: sums.map_or(1, |sums| sums.members),
            sides: if real && before > 1 { 2 } else { 1 },
            in_across,
            out_across: in_across || turns_around,
            team: 1,
            width: 1,
        };
        let bundle = tile.bundle();
        let wanted = if tile.out_across { SEGMENT_BYTES / element_bytes } else { 1 };
        let room = (TILE_BYTES / (bundle * leg.length * element_bytes)).max(1);
        let units = wanted.min(1 << room.ilog2()).min(limits.threads / bundle).max(1);
        tile.team = tile.best_team((limits.threads / (units * bundle)).max(1));
        let filling = USUAL_THREADS.min(limits.threads) / (tile.team * bundle);
        tile.width = bundle * (filling / units).max(1) * units;
        tile
    }

    /// The team of at most `most` threads that leaves the fewest idle, without holding much more than a butterfly.
    fn best_team(&self, most: usize) -> usize {
        let largest = self.radices.iter().copied().max().unwrap_or(1);
        let most = most.min(self.length / largest);
        let holds = |team: usize| self.radices.iter().map(move |&radix| self.held_in(radix, team));
        let cost = |&team: &usize| {
            let excess = holds(team).max().unwrap_or(0).saturating_sub(largest.max(SPARE_HELD));
            (excess, team * holds(team).sum::<usize>())
        };
        (1..=most).rev().min_by_key(cost).unwrap_or(1)
    }

    /// The elements that a thread of a team holds in a stage of this radix.
    pub fn held_in(&self, radix: usize, team: usize) -> usize {
        (self.length / radix).div_ceil(team) * radix
    }

    /// The most elements that a thread holds.
    pub fn held(&self) -> usize {
        self.radices.iter().map(|&radix| self.held_in(radix, self.team)).fold(self.gathered(), usize::max)
    }

    pub fn threads(&self) -> usize {
        self.team * self.width
    }

    /// The strands of a unit.
    pub fn bundle(&self) -> usize {
        self.members * self.sides
    }

    /// The units of a group.
    pub fn units(&self) -> usize {
        self.width / self.bundle()
    }

    /// The units of a line, or of a run.
    pub fn line_units(&self) -> usize {
        if self.sides == 2 { self.before / 2 + 1 } else { self.before * self.after }
    }

    /// Whether the results are shared out anew after the last stage.
    pub fn gathers(&self) -> bool {
        self.real || self.planes > 0
    }

    /// The places that a unit shares out.
    pub fn items(&self) -> usize {
        if self.real && self.before == 1 { self.length / 2 + 1 } else { self.length }
    }

    /// The elements that a thread gathers.
    pub fn gathered(&self) -> usize {
        let slots = if self.gathers() { self.items().div_ceil(self.team * self.bundle()) } else { 0 };
        slots * (1 + usize::from(self.real)) * self.members
    }

    /// The exchanges through local memory. Each follows the stage of its number.
    pub fn exchanges(&self) -> usize {
        self.radices.len() - 1 + usize::from(self.gathers())
    }

    /// Whether the threads lie across the strands in a stage, or in the gathering that follows the last.
    pub fn is_across(&self, stage: usize) -> bool {
        if stage == self.exchanges() { self.out_across } else { self.in_across }
    }

    /// The product of the radices before a stage.
    pub fn rows(&self, stage: usize) -> usize {
        self.radices[..stage].iter().product()
    }

    /// The registers that a thread should be held to.
    pub fn registers(&self) -> usize {
        let words = (2 * self.held() + self.gathered() / self.members * self.planes) * self.element_bytes / 8;
        (words + words / 8 + 32).min(255)
    }
}
